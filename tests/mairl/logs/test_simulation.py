import numpy as np
import pytest
from scipy.stats import chi2

import mairl
from benchmarks import games
from mairl import InputError, catalog
from mairl.logs import simulate


def assert_fits(counts, chances):
    """Pearson's test of each row's counts, at a level of one in a million."""
    expected = counts.sum(axis=1, keepdims=True) * chances
    assert not counts[chances == 0].any()
    statistic = ((counts - expected)[expected > 0] ** 2 / expected[expected > 0]).sum()
    assert statistic < chi2.isf(1e-6, (expected > 0).sum() - expected.any(axis=1).sum())


@pytest.mark.parametrize("shape", [{"episodes": 8000}, {"episodes": 2, "steps": 40_000}])
def test_play_follows_the_policy_and_the_transitions(shape):
    game, policy, _ = games.standard(5, (2, 3)).problem()
    log = simulate(game, policy, tremble=0.3, **shape)
    first, second = (0.7 * own + 0.3 / own.shape[1] for own in policy)
    joint = np.bincount(log.rows).reshape(5, -1)
    assert_fits(joint, (first[:, :, None] * second[:, None]).reshape(5, -1))
    assert_fits(log.counts.transitions.toarray(), game.transitions.floats.toarray())
    goes_on = np.diff(log.episodes) == 0
    assert (log.next_states[:-1] == log.states[1:])[goes_on].all()
    assert len(log) == pytest.approx(80_000, rel=0.05)


def test_correlated_play_is_drawn_jointly_and_then_noticed():
    problem = catalog.get("chicken")
    log = simulate(problem.game, problem.policy, episodes=5000)
    assert_fits(np.bincount(log.rows, minlength=4)[None], problem.policy.table.floats.reshape(1, 4))
    assert any("correlated" in note for note in mairl.estimate(log).notes)


@pytest.mark.parametrize("episodes", [5, 500])
def test_play_stops_at_a_terminal_state(episodes):
    game = mairl.Game([[[0.8, 0.2]], [[0, 1]]], 0.5, terminal=[1])
    log = simulate(game, "uniform", episodes=episodes, steps=10**12)
    assert not log.states.any()
    assert np.flatnonzero(log.next_states).tolist() == (log.starts[1:] - 1).tolist()


def test_the_seed_and_the_start_decide(grudge_file):
    game, policy, _ = mairl.load(grudge_file)
    one, same, other = (
        simulate(game, policy, episodes=50, start="feud", seed=seed) for seed in (1, 1, 2)
    )
    assert one.to_frame().equals(same.to_frame())
    assert not one.to_frame().equals(other.to_frame())
    assert one.states[one.starts[:-1]].all()
    assert not simulate(game, policy, episodes=50).states.any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"episodes": 0}, "episodes: expected a whole number"),
        ({"episodes": 10**9}, "limit of 200,000,000 steps"),
        ({"steps": 2.5}, "steps: expected a whole number"),
        ({"tremble": 2}, "between 0 and 1"),
        ({"start": "fued"}, "did you mean 'feud'"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_arguments(grudge_file, options, message):
    game, policy, _ = mairl.load(grudge_file)
    with pytest.raises(InputError, match=message):
        simulate(game, policy, **{"episodes": 5} | options)


def test_a_problem_stands_for_its_game_and_policy(grudge_file):
    game, policy, _ = problem = mairl.load(grudge_file)
    one, other = (
        simulate(*given, episodes=9, tremble=0.3) for given in ([problem], [game, policy])
    )
    assert one.to_frame().equals(other.to_frame())
    assert mairl.Simulator(problem).fingerprint == mairl.Simulator(game, policy).fingerprint
    with pytest.raises(InputError, match="policy: give"):
        simulate(game, episodes=1)


def test_a_log_with_every_next_state_hides_no_ending():
    game = mairl.Game([[[1, 0]], [[0, 1]]], "1/2", terminal=[1])
    frame = simulate(game, "uniform", episodes=3, steps=2).to_frame()
    assert not mairl.estimate(frame, game).notes
    assert "add a next_state column" in mairl.estimate(frame.drop("next_state"), game).notes[0]
