"""The examples run, in brief, and their simulators are right."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mairl
from mairl.embeddings.networks import new_network

FOLDER = Path(__file__).parents[3] / "examples" / "embeddings"


@pytest.fixture
def example(monkeypatch):
    """Imports an example, or skips if it needs a package that is not installed."""
    monkeypatch.syspath_prepend(FOLDER)

    def load(name, *needs):
        for package in needs:
            pytest.importorskip(package)
        return importlib.import_module(name)

    return load


@pytest.mark.parametrize(
    ("name", "needs"), [("dilemma", "jax"), ("speaker_listener", "mpe2"), ("sumo", "mujoco")]
)
def test_a_population_prints_its_table_and_draws_its_plot(
    example, name, needs, tmp_path, monkeypatch, capsys
):
    population = example(name, "jax", "optax", "matplotlib", needs).population
    monkeypatch.setattr(sys, "argv", [name, "--brief", "-o", str(tmp_path / "plot.png")])
    example("study").main(name, population, "unused.png")
    printed = capsys.readouterr().out
    for row in ("action counts, likelihood", "shuffled labels", "majority class", "offline"):
        assert f"| {row} |" in printed
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_seeds_on_a_dask_cluster_give_the_same_as_in_series(example):
    distributed = pytest.importorskip("distributed")
    study, build = example("study", "jax", "optax"), example("dilemma").population(brief=True)
    # A worker thread shares this process's compiled code, but its jobs and results are serialised.
    options = {"processes": False, "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(host="127.0.0.1", n_workers=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        apart = study.experiment(build, [0, 1], executor=client.get_executor())
    in_series = study.experiment(build, [0, 1])
    np.testing.assert_equal([one[:-1] for one in apart], [one[:-1] for one in in_series])
    assert apart[0].table != apart[1].table


def test_a_closed_pipe_ends_an_example_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    line = [sys.executable, "-c", "import script; script.run(print, 'a table')"]
    done = subprocess.run(line, cwd=FOLDER, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_the_fast_equations_are_those_of_mpe2(example):
    particles, rng = example("particles", "jax", "optax", "mpe2"), np.random.default_rng(0)
    network = new_network(rng, (11, 7), (16,), 5)
    language = np.array([2, 0, 1])
    listeners = particles.Listeners(network, language[None], particles.random_habits(1, rng))
    environment = example("speaker_listener").new_environment()
    population = {"speaker": particles.speaker(language), 0: listeners.behaviour(0)}
    moves = set()
    for match in mairl.embeddings.from_pettingzoo(
        environment, population, [("speaker", 0)] * 12
    ).matches:
        spoken, heard = match.episodes
        goal, landmarks = spoken.observations[:1].argmax(1), heard.observations[:1, 2:8]
        returns, (episode,) = listeners.listen(
            [0], language[goal], goal, landmarks.reshape(1, 3, 2)
        )
        assert np.allclose(particles.COLOURS[goal], spoken.observations)
        assert np.allclose(episode.observations, heard.observations, atol=1e-4)
        assert returns[0] == pytest.approx(match.returns[0], rel=1e-4)
        moves |= set(heard.actions)
    assert len(moves) >= 3


def test_a_wrestler_who_flees_loses(example):
    ring = example("ring", "mujoco")

    def flee(seen, _):
        return np.tile([-1.0, 0.0], (len(seen), 1))

    def hold_the_centre(seen, _):
        return -3 * seen[:, [0, 4]] - 2 * seen[:, [1, 5]]

    for seat, acts in enumerate([(flee, hold_the_centre), (hold_the_centre, flee)]):
        sides = ring.fight(acts, 20, np.random.default_rng(0))
        assert sides[seat].rewards.sum(axis=1).tolist() == [-1] * 20
        assert np.array_equal(sides[0].rewards, -sides[1].rewards)


def test_the_ceiling_is_the_value_of_the_best_response(example):
    dilemma = example("dilemma")
    stage = mairl.catalog.prisoners_dilemma(temptation=5, reward=3, punishment=1, sucker=0)
    problem, memory = dilemma.repeated(stage, discount="9/10")
    tit_for_tat, sucker = dilemma.table(np.array([[1, 1, 0, 1, 0], [1] * 5])[:, memory[1]])
    ceiling = dilemma.ceilings(problem, [tit_for_tat, sucker])["exact best response"]
    assert ceiling == pytest.approx((3 * 10 + 5 * 10) / 2)


def test_planted_kinds_and_rewards_are_recovered(example):
    mixed, problem = example("mixed_log"), mairl.catalog.grudge()
    log, planted = mixed.planted_log(problem.game, episodes=400, seed=7)
    result = mairl.embeddings.infer_kinds(log, problem, unknown="temptation", players="row")
    assert len(result.pairs) == 4
    for pair in result.pairs:
        (row,), (column,) = ({planted[agent] for agent in kind.agents} for kind in pair.kinds)
        policy = [mixed.ROWS[row], mixed.COLUMNS[column]]
        rewards = mairl.feasible_set(problem, policy, unknown=["temptation"], players=["row"])
        exact, found = rewards.range("temptation"), pair.ranges["row"]["temptation"]
        assert found[0] is None or found[0] <= exact.low
        assert found[1] is None or exact.high <= found[1]


def test_laboratory_subjects_are_better_forecast_by_kind(example, shared, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["laboratory", str(shared / "data" / "FRD2012.csv")])
    example("laboratory").main()
    printed = capsys.readouterr().out
    words = printed.partition("log loss per choice:")[2].split()
    assert printed.startswith(f"{72 + 52 + 64 + 90} subjects")
    assert float(words[4]) < float(words[0])
