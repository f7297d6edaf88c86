import csv
import subprocess
import sys
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.optimize import minimize

import mairl
from examples import grid_transfer
from mairl.catalog.grids import WORLDS
from mairl.feasible import priors
from mairl.grids import GridWorld
from mairl.transfer import Demonstration, Recovered, max_gap, max_margins, robust_margins, transfer
from proofs_checks import strategies as cases
from tests.mairl.test_parallel import executor  # noqa: F401

SOURCE, BLOCKED = WORLDS["grid"], WORLDS["grid-obstacle"]
ONE_SHOT = mairl.Game.simultaneous([2, 2])
BOTH_FIRST = [[1, 0], [1, 0]]


def cell_features(world):
    return {n: world.features[n] for n in world.features if n.startswith(("cell", "collision"))}


def draw(world, policy, rows):
    by_state = rows.reshape(world.game.n_states, -1).sum(axis=1)
    return mairl.Simulator(world.game, policy).draw(rows, by_state, np.random.default_rng(0))


@pytest.fixture(scope="module")
def expert():
    return mairl.equilibria(SOURCE.game, SOURCE.reward, method="nash-q")[0].policy


def test_max_gap_is_cloning(expert):
    chosen = max_gap(SOURCE.game, expert)
    assert chosen.margins == (2, 2)
    assert all(mairl.check(best.certificate).valid for best in chosen.optima)
    moved = transfer(BLOCKED.game, chosen, BLOCKED.reward, habit=expert)
    cloned = mairl.certify(BLOCKED.game, expert, BLOCKED.reward)
    assert moved.policy == expert
    assert (moved.gap, moved.start_gap) == (cloned.gap, cloned.start_gap) and moved.gap > 1


@pytest.mark.parametrize("share", [0, "1/2", 1])
def test_randomised_max_gap_is_the_projection(share):
    chosen = max_gap(ONE_SHOT, BOTH_FIRST, seed=3, share=share)
    centre = np.random.default_rng(3).integers(-1000, 1001, 8) / 1000
    least = 2 * float(Fraction(share))
    margins = {"type": "ineq", "fun": lambda r: [r[0] - r[2] - least, r[4] - r[5] - least]}
    nearest = minimize(
        lambda r: ((r - centre) ** 2).sum(), centre, bounds=[(-1, 1)] * 8, constraints=margins
    )
    assert chosen.reward.floats.ravel() == pytest.approx(nearest.x, abs=1e-5)


@settings(max_examples=20)
@given(cases.problems(max_players=2, terminal=True, unavailable=True))
def test_every_rule_returns_a_feasible_reward(problem):
    game, policy, reward = problem
    plain, random = max_gap(game, policy, bound=3), max_gap(game, policy, bound=3, seed=0)
    weighted = max_margins(game, policy, {"given": reward, "plain": plain.reward})
    for chosen in (plain, random, weighted):
        assert mairl.certify(game, policy, chosen.reward).gap == 0
    assert abs(plain.reward).max() <= 3 and abs(random.reward).max() <= 3


def test_the_sum_of_margins_finds_the_goals_and_transfers(expert):
    chosen = max_margins(SOURCE.game, expert, cell_features(SOURCE))
    assert {n: w for n, w in chosen.weights.items() if any(w)} == {
        "cell 8": (1, 0),
        "cell 6": (0, 1),
    }
    moved = transfer(BLOCKED.game, chosen, BLOCKED.reward, features=BLOCKED.features, habit=expert)
    assert moved.equilibrium.exact and moved.start_gap == 0
    assert mairl.check(moved.verdict.certificate).valid


def test_the_least_margin_fails_on_tied_paths(expert):
    known = [priors.features(cell_features(SOURCE)), priors.ball(1)]
    assert mairl.feasible_set(SOURCE.game, expert, prior=known, players=[0]).max_margin().value == 0


def test_the_true_reward_does_not_steer_the_equilibrium():
    sexes = [[[3, 0], [0, 2]], [[2, 0], [0, 3]]]
    one, other = (transfer(ONE_SHOT, sexes, [np.diag(d)] * 2) for d in ([9, -1], [-1, 9]))
    assert one.policy == other.policy and (one.gap, other.gap) == (0, 1)


def test_cycling_responses_fall_back_on_path_following():
    match = np.array([[2, 0], [0, 1]])
    moved = transfer(ONE_SHOT, [match, -match], [np.eye(2)] * 2)
    assert moved.policy[0].tolist() == [[Fraction(1, 3), Fraction(2, 3)]]
    assert moved.gap == Fraction(1, 9)


def test_a_second_environment_reveals_what_the_first_hides():
    """Nothing is risky in the first; in the second the expert gives up the prize to be safe."""
    game = mairl.Game.simultaneous([2])
    calm = Demonstration(game, [[1, 0]], {"prize": [[5, 0]], "risk": [[0, 0]]})
    stormy = Demonstration(game, [[0, 1]], {"prize": [[1, 0]], "risk": [[1, 0]]})
    alone, both = robust_margins([calm]), robust_margins([calm, stormy])
    assert alone.weights == {"prize": (1,), "risk": (0,)}
    assert both.weights == {"prize": (Fraction(1, 2),), "risk": (Fraction(-1, 2),)}


def test_an_estimated_mixed_expert_needs_slack():
    game = mairl.Game.simultaneous([3, 2])
    wins = np.array([[1, -1], [-1, 1], [-1, -1]])
    features = {"win": [wins, np.zeros((3, 2))]}
    simulator = mairl.Simulator(game, [[0.5, 0.5, 0], [0.5, 0.5]])
    counts = simulator.draw(np.ones(6, int), np.array([2001]), np.random.default_rng(0))
    strict = robust_margins([Demonstration.from_counts(counts, features, slack=0)])
    loose = robust_margins([Demonstration.from_counts(counts, features)])
    assert strict.weights["win"][0] == 0 and loose.weights["win"][0] > 0.5
    assert loose.margins[1] == 0


def test_conditions_on_unsampled_rows_are_dropped():
    """One agent walks right along three cells; the step out of cell 1 is never sampled."""
    world = GridWorld(3, 1, [0], [2], moves=["left", "right"])
    counts = draw(world, [[[0, 1]] * 3], np.array([1, 1, 1, 0, 1, 1]))
    [slack] = Demonstration.from_counts(counts, cell_features(world)).slack
    assert slack.tolist() == [[None, None], [None, None], [None, 0]]


def test_without_samples_nothing_is_claimed(expert):
    counts = draw(SOURCE, expert, np.zeros(1152, int))
    chosen = robust_margins([Demonstration.from_counts(counts, cell_features(SOURCE))])
    assert chosen.margins == (0, 0) and not chosen.reward.signs.any()


def test_bad_arguments_are_named():
    first = {"first": [[[1, 1], [0, 0]], [[1, 0], [1, 0]]]}
    chosen, zero = max_margins(ONE_SHOT, BOTH_FIRST, first), np.zeros((2, 2, 2))
    negative = priors.parameter_bounds({"first": (None, -1)})
    shown = [Demonstration(ONE_SHOT, BOTH_FIRST, own) for own in (first, {"other": zero})]
    calls = {
        "needs the new game's features": lambda: transfer(ONE_SHOT, chosen, zero),
        "unknown feature 'first'": lambda: chosen.reward_in(ONE_SHOT, {"frist": zero}),
        "feature 'first': expected shape": lambda: chosen.reward_in(ONE_SHOT, {"first": [1, 2]}),
        "a name must be text": lambda: max_margins(ONE_SHOT, BOTH_FIRST, {1: zero}),
        "timeout: must be": lambda: transfer(ONE_SHOT, zero, zero, timeout=-1),
        "same states": lambda: max_gap(ONE_SHOT, BOTH_FIRST).reward_in(SOURCE.game),
        "share: must be": lambda: max_gap(ONE_SHOT, BOTH_FIRST, seed=0, share=2),
        "bound: must be": lambda: max_gap(ONE_SHOT, "uniform", bound=-1),
        "no reward meets it": lambda: max_margins(ONE_SHOT, BOTH_FIRST, first, prior=negative),
        "tables by name": lambda: max_margins(ONE_SHOT, BOTH_FIRST, [zero]),
        "only one of": lambda: robust_margins(shown),
        "list of Demonstration": lambda: robust_margins([]),
    }
    for message, call in calls.items():
        with pytest.raises(mairl.InputError, match=message):
            call()


def test_the_quick_experiment(tmp_path):
    script = Path(__file__).parents[3] / "examples" / "grid_transfer.py"
    subprocess.run([sys.executable, script, "--out", tmp_path, "--quick"], check=True, timeout=280)
    assert [path.read_bytes()[1:4] for path in tmp_path.glob("*.png")] == [b"PNG"] * 3
    with open(tmp_path / "transfer.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["environment", "method", "samples", "seed", "gap"]
    assert len({tuple(row.values())[:4] for row in rows}) == len(rows) == 3 * 3 * 2 * 2
    final = [row for row in rows if (row["environment"], row["samples"]) == ("obstacle", "1152")]
    cloning, widest, prior = (
        sum(float(row["gap"]) for row in final if row["method"] == method)
        for method in ("cloning", "max-gap", "prior")
    )
    assert prior <= cloning / 10 and widest == cloning > 0


def test_a_habit_carries_over_to_a_game_that_lacks_some_of_its_actions():
    """With nothing at stake the habit is kept, except in cell 0, from which "right" is closed."""
    old = GridWorld(2, 2, [0], [3], edges="forbid", moves=["left", "right", "up", "down", "stay"])
    new, habit = old.replace(obstacles=[1]), np.eye(5, dtype=int)[None, [1, 2, 1, 4]]
    [played] = transfer(new.game, 0 * new.reward, new.reward, habit=habit).policy
    assert played == [[0, 0, "1/2", 0, "1/2"], *habit[0, 1:].tolist()]


def test_a_recovered_reward_prints_briefly_and_says_when_it_explains_nothing(expert):
    long = Recovered(ONE_SHOT, None, (1, 2), {"x": (Fraction(10**40 + 1, 3 * 10**40), 0)})
    assert repr(long).splitlines()[1:] == ["  p0: margin 1; x: about 0.333333", "  p1: margin 2"]
    blind = max_margins(SOURCE.game, expert, {"cell 4": SOURCE.features["cell 4"]})
    assert blind.margins == (0, 0) and "a feature may be missing" in repr(blind)


@cache
def brief_experiment(workers=None):
    return grid_transfer.measure(grid_transfer.Size(1, (144,), (100,), 1), 3, workers)


def test_the_experiment_gives_the_same_results_on_any_executor(executor):  # noqa: F811
    assert brief_experiment(executor) == brief_experiment()
    assert all(brief_experiment()[0].values())
