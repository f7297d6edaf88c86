"""The theorems of docs/guarantee.md against exact linear programs over whole feasible sets."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import sampling_coverage as oracle
from mairl.sampling import (
    Counts,
    Simulator,
    adaptive_sampling,
    guarantee,
    layout,
    value_spread,
    worst_row_error,
)
from proofs_checks import strategies as cases
from verify.game import Game

GAMES = oracle.hard_games()
PENNIES = "matching pennies (γ = 0)"


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize("rule", ["uniform", "adaptive"])
def test_no_claim_fails_on_hard_games(name, rule):
    _, worst, failed = oracle.trial((name, rule, 0))
    assert not failed
    assert worst <= oracle.EPSILON


def test_the_failure_rate_is_below_delta_and_catches_the_printed_rule():
    def rate(rule):
        return np.mean([oracle.trial((PENNIES, rule, seed))[2] for seed in range(12)])

    assert rate("adaptive") <= oracle.DELTA
    assert rate("printed") > 0.8


@settings(max_examples=15)
@given(
    cases.problems(max_actions=2, max_players=2, terminal=True, unavailable=True),
    st.sampled_from([100, 10**4, 10**7]),
)
def test_the_epsilon_reached_on_a_budget_holds_in_any_game(problem, budget):
    truth = problem.game, problem.policy
    run = adaptive_sampling(Simulator(*truth), delta=1e-3, budget=budget)
    gaps = oracle.guaranteed_gaps(truth, (run.game, run.policy))
    assert all(gap <= most for gap, most in zip(gaps.values(), oracle.claims(run.guarantee)))


def farthest_law(counts, radius, target):
    """The law on the way from the frequencies to one outcome at the very edge of the KL ball."""
    total = int(counts.sum())
    seen = np.array([Fraction(int(count), total) for count in counts])
    q, vertex, used = counts / total, np.eye(len(counts), dtype=int)[target], counts > 0
    low, high = 0.0, 1.0
    for _ in range(40):
        share = (low + high) / 2
        divergence = q[used] @ np.log(q[used] / ((1 - share) * q + share * vertex)[used])
        low, high = (share, high) if divergence <= radius else (low, share)
    share = Fraction(int(low * 10**9), 10**9)
    return (1 - share) * seen + share * vertex


def counts_and_worst_truth(seed):
    """Random counts, and a true model that uses up every radius, mostly in one direction."""
    rng = np.random.default_rng(seed)
    n_states = int(rng.integers(1, 4))
    actions = [(2,), (2, 2), (1, 2), (2, 1, 2)][rng.integers(4)]
    terminal = [n_states - 1] if n_states > 1 and rng.random() < 0.3 else None
    frame = layout(n_states, actions, rng.choice(["0", "0.5", "0.9"]), terminal=terminal)
    scale, randomness = 10 ** rng.uniform(2, 6), rng.choice([0, 0.3, 1])

    def draw(size, total):
        support = (rng.random(size) < randomness) | (np.arange(size) == rng.integers(size))
        weights = rng.exponential(size=size) ** 2 * support
        return rng.multinomial(total, weights / weights.sum())

    rows = [draw(n_states, int(scale * rng.uniform(1, 3))) * live for live in frame.playable.flat]
    at_state = (scale * rng.choice([1, 1000]) * ~frame.terminal).astype(int)
    played = tuple(np.array([draw(size, total) for total in at_state]) for size in actions)
    rows = np.array(rows)
    counts = Counts.from_entries(frame, *rows.nonzero(), rows[rows > 0], played)
    radii, favourite = counts.radii(0.1), rng.integers(n_states)

    def pushed(seen, radius, target):
        return farthest_law(seen, radius, target) if seen.any() else np.eye(len(seen), dtype=int)[0]

    transitions = [
        pushed(seen, radius, favourite if rng.random() < 0.6 else rng.integers(n_states))
        for seen, radius in zip(rows, radii.rows)
    ]
    policy = [
        [pushed(seen, radius, rng.integers(len(seen))).tolist() for seen, radius in zip(*player)]
        for player in zip(played, radii.players)
    ]
    table = np.array(transitions, object).reshape(*frame.shape, n_states).tolist()
    return counts, (Game(table, frame.discount, terminal=terminal), policy)


def test_both_bounds_hold_at_the_edge_of_the_radii_and_come_close(monkeypatch):
    closest = 0
    for seed in range(24):
        counts, truth = counts_and_worst_truth(seed)
        gaps = oracle.guaranteed_gaps(truth, (counts.estimated_game(), counts.estimated_policy()))
        bounds = [guarantee(counts, delta=0.1, rule=rule) for rule in ("worst-row", "occupancy")]
        with monkeypatch.context() as patch:  # the shortcut for large games
            patch.setattr(value_spread, "MOST_STATES_COMPARED", 0)
            bounds.append(guarantee(counts, delta=0.1))
        for bound in bounds:
            for (claim, gap), most in zip(gaps.items(), oracle.claims(bound)):
                assert gap <= most, (seed, claim)
        assert bounds[1].epsilon <= bounds[2].epsilon * (1 + 1e-6) <= bounds[0].epsilon * (1 + 1e-5)
        closest = max(closest, max(gaps.values()) / (bounds[1].epsilon or 1))
    assert closest > 0.5


@pytest.mark.parametrize("name", [PENNIES, "leak of 1/10"])
def test_members_of_the_outer_set_are_near_equilibria(name):
    game, policy = GAMES[name]
    run = adaptive_sampling(Simulator(game, policy), epsilon=0.05, delta=0.1)
    [worst] = oracle.worst_gaps((run.game, run.policy), [(game, policy)], run.slack)
    assert run.slack / 2 < worst <= (1 / (1 - game.discount) + 1) * run.slack


def test_worst_row_formulas_by_hand():
    # H = 2: eps_P = 2 (sqrt(2 * 0.5 * 0.005 * 8) + 4 * 0.01) / (1 - 0.1)
    transitions, policy = worst_row_error(0.01, 0.005, 0.01, 0, 0.5)
    assert transitions == pytest.approx(2 * 0.24 / 0.9)
    assert policy == pytest.approx(2 * 8 * 0.01)
    assert worst_row_error(np.inf, 0, 1, 1, 0.5) == (4, 4)
    assert worst_row_error(np.inf, np.inf, 0, 0, 0) == (0, 0)
