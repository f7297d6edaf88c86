"""Batches give the same results in series, on a process pool and on a local Dask cluster."""

import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import pytest

import mairl
from benchmarks import games
from mairl.parallel import run_all, run_each
from tests.workers import square_but_die_once


@pytest.fixture(params=["processes", "dask"])
def executor(request):
    if request.param == "processes":
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            yield pool
        return
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client.get_executor()


def test_same_results_as_in_series_even_when_a_worker_is_killed(executor, tmp_path):
    game, policy, _ = games.standard(30).problem()
    rewards = [games.standard(30, seed=seed).reward for seed in range(5)]
    verdicts = mairl.certify_all(game, policy, rewards, executor=executor)
    assert [each.certificate for each in verdicts] == [
        mairl.certify(game, policy, r).certificate for r in rewards
    ]

    swept = mairl.sweep(mairl.catalog.grudge(), {"temptation": [8, 9]}, executor=executor)
    assert [(setting, str(verdict.gap)) for setting, verdict in swept] == [
        ({"temptation": 8}, "0"),
        ({"temptation": 9}, "60/49"),
    ]
    with pytest.raises(mairl.InputError, match="discount"):
        mairl.sweep(mairl.catalog.grudge(), {"patience": [0.5, 1]}, executor=executor)

    job = partial(square_but_die_once, tmp_path / "died")
    assert run_all(job, range(12), executor) == [k * k for k in range(12)]
    assert (tmp_path / "died").exists()


@pytest.mark.parametrize("concept", ["nash", "correlated"])
@pytest.mark.parametrize("name", ["pay", "stay", "mix", "half", "first", "discount"])
def test_a_sweep_follows_a_parameter_wherever_it_stands(name, concept):
    text = """
        players = ["me"]
        states = ["here", "there"]
        actions = { me = ["wait", "go"] }
        discount = 0.9
        start = { here = "first", there = "1 - first" }
        parameters = { pay = 5, stay = 0.5, mix = 0.5, half = "mix / 2", first = 1 }
        rules = [
            { state = "here", actions = ["go"], next = "there", reward = ["pay"] },
            { next = { here = "stay", there = "1 - stay" }, reward = [0] },
        ]
        policy = { me = { "*" = { wait = "half", go = "1 - half" } } }
    """
    options = {"concept": concept, "from_start": True}
    swept = mairl.sweep(mairl.loads(text), {name: ["1/5", "3/5"]}, **options)
    alone = [mairl.certify(mairl.loads(text, **setting), **options) for setting, _ in swept]
    assert [verdict.certificate for _, verdict in swept] == [each.certificate for each in alone]
    assert alone[0].gap != alone[1].gap


def test_results_come_one_by_one_and_closing_cancels_the_rest():
    started, release = [], threading.Event()

    def job(number):
        started.append(number)
        return number if number == 0 else release.wait()

    assert next(run_each(job, range(9))) == 0 and started == [0]
    with ThreadPoolExecutor(1) as pool:
        results = run_each(job, range(9), pool)
        assert next(results) == 0
        results.close()
        release.set()
    assert max(started) <= 1


def test_a_count_is_no_executor():
    with pytest.raises(mairl.InputError, match=r"executor: .* got 4"):
        run_all(abs, [1], 4)
