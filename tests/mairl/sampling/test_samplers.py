import json
from fractions import Fraction

import numpy as np
import pytest

from benchmarks import games
from mairl.sampling import (
    Counts,
    Simulator,
    adaptive_sampling,
    guarantee,
    layout,
    load_run,
    plan,
    printed_rounds,
    printed_total,
    uniform_sampling,
)
from verify import mixtures
from verify.errors import InputError
from verify.game import Game

SAMPLERS = [uniform_sampling, adaptive_sampling]
FEUD = [["1/4", "3/4"]] * 2
GRUDGE = Game([[[[1, 0], [0, 1]], [[0, 1], [0, 1]]], [FEUD, FEUD]], "0.9", states=["trust", "feud"])
GRIM = [[[1, 0], [0, 1]]] * 2
PENNIES = Game.simultaneous([2, 2])


def grudge():
    return Simulator(GRUDGE, GRIM)


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("rule", ["worst-row", "occupancy"])
def test_a_run_stops_just_inside_its_target(sampler, rule):
    run = sampler(grudge(), epsilon=0.1, delta=0.05, bound=3, rule=rule)
    assert run.reached and run.stopped_by == "guarantee"
    assert 0.095 < run.epsilon <= 0.1
    assert run.guarantee == guarantee(run.counts, delta=0.05, bound=3, rule=rule)
    samples = [each.samples for each in run.history]
    assert samples == sorted(set(samples)) and samples[-1] == run.samples
    assert all(each.epsilon > 0.1 for each in run.history[:-1])


def test_estimates_are_exact_ratios_and_unsampled_rows_are_marked():
    run = adaptive_sampling(grudge(), epsilon=0.5, delta=0.1)
    seen = run.counts.transitions.toarray()[7].tolist()
    assert run.game.transitions.dense()[7].tolist() == [Fraction(n, sum(seen)) for n in seen]
    assert list(run.policy) == GRIM
    # No single deviation reaches (defect, defect) in trust, or (cooperate, cooperate) in a feud.
    assert np.argwhere(run.unsampled_rows).tolist() == [[0, 1, 1], [1, 0, 0]]
    assert run.game.states == GRUDGE.states


def test_uniform_is_uniform_and_adaptive_needs_fewer():
    uniform, adaptive = (each(grudge(), epsilon=0.1, delta=0.1) for each in SAMPLERS)
    assert len({*uniform.counts.row_draws, *uniform.counts.state_draws}) == 1
    assert adaptive.samples < uniform.samples / 10


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_seeds_decide_the_run(sampler):
    first, again, other = (sampler(grudge(), epsilon=1, delta=0.1, seed=s) for s in (3, 3, 4))
    assert first.game == again.game != other.game


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("budget", [0, 1, 7, 1000, 10**6, 10**12 + 1])
def test_a_budget_is_spent_exactly(sampler, budget):
    run = sampler(grudge(), epsilon=1e-6, delta=0.1, budget=budget)
    assert (run.samples, run.reached, run.stopped_by) == (budget, False, "budget")
    assert 1e-6 < run.epsilon <= 20
    assert sampler(grudge(), delta=0.1, budget=budget).samples == budget


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_rounds_hardly_grow_and_an_impossible_target_ends(sampler):
    rounds = [len(sampler(grudge(), epsilon=e, delta=0.1).history) for e in (1, 1e-4)]
    assert rounds[1] <= rounds[0] + 3
    run = sampler(grudge(), epsilon=1e-30, delta=0.1)
    assert (run.reached, run.stopped_by) == (False, "limit")
    assert run.epsilon < 1e-4


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_nothing_is_drawn_when_nothing_is_needed(sampler):
    assert sampler(grudge(), epsilon=20, delta=0.1).samples == 0
    run = sampler(Simulator(Game.simultaneous([1, 1]), "uniform"), epsilon=0.1, delta=0.1)
    assert (run.samples, run.epsilon) == (0, 0)


def test_terminal_states_and_unavailable_actions_are_never_drawn():
    transitions = np.random.default_rng(0).dirichlet([1] * 3, (3, 2, 3))
    game = Game(transitions, 0.8, terminal=[2], available={1: {1: [1, 2]}})
    for sampler in SAMPLERS:
        run = sampler(Simulator(game, "uniform"), epsilon=0.1, delta=0.1)
        assert run.reached
        assert np.array_equal(run.counts.row_draws > 0, game.playable.ravel())
        assert run.counts.state_draws[2] == run.counts.actions[1][1, 0] == 0


def test_adaptive_needs_fewer_where_play_mixes_slowly():
    arrays = games.chain(30, discount=Fraction(99, 100))
    model = Simulator(arrays.game(), arrays.policy)
    uniform, adaptive = (each(model, epsilon=1, delta=0.1).samples for each in SAMPLERS)
    assert adaptive < uniform


def test_sparse_solves_agree_with_dense_ones(monkeypatch):
    arrays = games.chain(40)
    run = adaptive_sampling(Simulator(arrays.game(), arrays.policy), epsilon=1, delta=0.1)
    monkeypatch.setattr(mixtures, "_DENSE_STATES", 0)
    assert guarantee(run.counts, delta=0.1).epsilon == pytest.approx(run.epsilon, rel=1e-4)


def test_the_outer_set_holds_the_true_reward_that_the_recovered_set_misses():
    run = adaptive_sampling(Simulator(PENNIES, "uniform"), epsilon=0.1, delta=0.1)
    match = np.array([[1, -1], [-1, 1]])
    assert [match, -match] in run.outer_set()
    assert [match, -match] not in run.recovered_set()
    assert [2 * match, -match] not in run.outer_set()
    dominant = np.array([[1, 1], [-1, -1]])
    assert [dominant, -match] not in run.outer_set()


def test_saving_and_resuming(tmp_path):
    path = tmp_path / "run.json"
    first = adaptive_sampling(grudge(), epsilon=0.1, delta=0.1, budget=10**5, checkpoint=path)
    loaded = load_run(path)
    assert (loaded.game, loaded.policy, loaded.history) == (first.game, first.policy, first.history)
    by_file, by_value = (
        adaptive_sampling(grudge(), epsilon=0.1, delta=0.1, resume=each) for each in (path, first)
    )
    assert by_file.reached and by_file.game == by_value.game
    assert by_file.history[: len(first.history)] == first.history
    assert (by_file.counts.transitions - first.counts.transitions).min() >= 0
    done = adaptive_sampling(grudge(), epsilon=0.1, delta=0.1, resume=by_file)
    assert done.history == by_file.history


def test_a_resumed_run_does_not_replay_its_draws():
    model = Simulator(Game.simultaneous([50, 2]), "uniform")
    first = uniform_sampling(model, delta=0.1, budget=10, seed=1)
    second = uniform_sampling(model, delta=0.1, budget=20, seed=1, resume=first)
    assert not np.array_equal(second.counts.actions[0], 2 * first.counts.actions[0])


@pytest.mark.parametrize(
    ("game", "policy"), [(GRUDGE, "uniform"), (GRUDGE.replace(discount=0.5), GRIM)]
)
def test_a_run_of_another_model_cannot_be_resumed(game, policy):
    run = uniform_sampling(grudge(), delta=0.1, budget=100)
    with pytest.raises(InputError, match="resume"):
        uniform_sampling(Simulator(game, policy), delta=0.1, budget=200, resume=run)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2"),
        ({"kind": "gap"}, "not a saved"),
        ({"samples": 3}, "add up to"),
        ({"transitions": [[0], [0], [-1]]}, "none negative"),
        ({"transitions": [[99], [0], [1]]}, "not a readable"),
        ({"actions": [[[1, 0], [0, 0]], [[2, 0], [0, 0]]]}, "joint actions"),
        ({"layout": 3}, "not a readable"),
        ({"delta": 2}, "delta"),
    ],
)
def test_damaged_files_are_refused(tmp_path, change, message):
    path = tmp_path / "run.json"
    uniform_sampling(grudge(), delta=0.1, budget=100).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        load_run(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"epsilon": 0}, "epsilon: must be above 0"),
        ({"epsilon": None}, "epsilon, a budget"),
        ({"epsilon": float("nan")}, "finite"),
        ({"delta": 1}, "delta: must lie"),
        ({"bound": -1}, "bound: must be above 0"),
        ({"budget": 1.5}, "budget: expected a whole"),
        ({"seed": -1}, "seed"),
        ({"rule": "worst_row"}, "did you mean 'worst-row'"),
        ({"rule": "printed"}, "pi_min"),
        ({"resume": "absent.json"}, "absent.json"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(InputError, match=message):
        uniform_sampling(grudge(), **{"epsilon": 1, "delta": 0.1} | change)


def test_the_printed_rule_and_its_published_numbers():
    grid = {"n_states": 72, "action_counts": (4, 4), "discount": 0.9, "epsilon": 1, "delta": 0.1}
    assert printed_rounds(**grid) == 207_950_425
    assert printed_rounds(**grid, halve=False) == 48_989_830
    assert printed_total(**grid) / (72 * 16) == pytest.approx(2.0e7, rel=0.02)
    pennies = {"epsilon": 0.1, "delta": 0.1, "pi_min": 0.5}
    assert printed_rounds(1, (2, 2), 0, expert_draws=4, **pennies) == 4
    run = uniform_sampling(Simulator(PENNIES, "uniform"), rule="printed", **pennies)
    assert run.counts.state_draws.tolist() == [14]
    assert (run.stopped_by, run.reached) == ("printed rule", False)


@pytest.mark.parametrize("seed", [0, 2])
def test_the_plan_brackets_uniform_runs(seed):
    rng = np.random.default_rng(seed)
    random = Game(rng.dirichlet([1] * 3, (3, 2, 2)), 0.7), "uniform"
    fixed = Game(np.eye(3)[rng.integers(3, size=(3, 2, 2))], 0.7), [[[1, 0]] * 3] * 2
    settings = {"epsilon": 10.0**-seed, "delta": 0.1, "bound": 2}
    blind = plan(layout(3, (2, 2), 0.7), **settings)
    most, least = (plan(*model, seed=seed, **settings) for model in (random, fixed))
    assert blind.adaptive is None and most.adaptive < most.uniform
    assert 0.8 * blind.uniform_at_most < most.uniform <= blind.uniform_at_most < blind.printed
    assert blind.uniform_at_least <= least.uniform < 1.1 * blind.uniform_at_least


def test_counting_steps():
    counts = Counts.of(GRUDGE, [0, 0, 0], [[0, 0], [0, 1], [0, 1]], [0, 1, -1])
    assert counts.samples == 5
    assert counts.estimated_policy()[1] == [["1/3", "2/3"], ["1/2", "1/2"]]
    assert counts.unsampled_states.tolist() == [False, True]
    assert np.isinf(counts.radii(0.1).players[:, 1]).all()
    with pytest.raises(InputError, match="step 0: 2 is not among 0 to 1"):
        Counts.of(GRUDGE, [0], [[0, 2]])


def test_wrong_counts_and_unknowns_say_what_to_pass():
    with pytest.raises(InputError, match=r"counts: expected .*Counts\.of"):
        guarantee(np.ones((8, 2)), delta=0.1)
    with pytest.raises(InputError, match=r"priors\.parameters"):
        uniform_sampling(grudge(), delta=0.1, budget=10).outer_set(unknown=["temptation"])
