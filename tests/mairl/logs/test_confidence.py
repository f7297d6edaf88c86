"""The ranges against exact arithmetic on the true game.

Most tests set each radius to the true divergence of the counts. That is the narrowest event on
which the proof claims anything, so no slack in the radii can hide a fault.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import rel_entr

import mairl
from benchmarks import games
from benchmarks.log_games import planted
from mairl import catalog
from mairl.feasible import priors
from mairl.logs import confidence_ranges, enclosures
from mairl.logs.enclosures import Enclosure
from mairl.logs.laws import Evidence, Moves
from mairl.logs.programs import maximize
from mairl.logs.ranges import find_ranges
from mairl.logs.rewards import RewardModel
from mairl.sampling import Counts, resolvent
from proofs_checks import strategies as cases
from verify.bellman import Deviations

SHAPES = {"terminal": True, "unavailable": True}


def narrowest(counts, game, policy, known):
    evidence = Evidence.within(counts, game, 0.05, known)
    choices = [
        replace(law, radii=divergences(law.chances.T, own.floats, law.radii))
        for law, own in zip(evidence.choices, policy)
    ]
    moves = evidence.moves
    radii = divergences(moves.chances.toarray(), game.transitions.floats.toarray(), moves.radii)
    return replace(evidence, choices=tuple(choices), moves=Moves(moves.chances, radii))


def divergences(seen, true, radii):
    """Rounding aside, a law without doubt or without data keeps its radius."""
    exact = np.maximum(rel_entr(seen, true).sum(axis=1), 0) + 1e-15
    return np.where(np.isinf(radii) | (radii == 0), radii, exact)


def draw(game, policy, visits, seed=0):
    rows = np.where(game.playable.ravel(), visits, 0)
    states = np.where(game.terminal, 0, visits)
    return mairl.Simulator(game, policy).draw(rows, states, np.random.default_rng(seed))


def assert_encloses(evidence, problem, is_best_responding):
    game, policy, reward = problem
    for player in range(game.n_players):
        enclosure = Enclosure(evidence, player, is_best_responding=is_best_responding)
        low, high = enclosure.advantages(reward[player].floats.reshape(1, -1))
        true = Deviations(game, policy, player).advantages(reward[player]).floats.T
        asked = enclosure.at_most
        assert (low[:, 0] <= true + 1e-9)[asked].all()
        assert (true <= high[:, 0] + 1e-9)[asked].all()


def assert_contains(ranges, exact):
    assert not ranges.empty
    for name, (low, high) in ranges.items():
        true_low, true_high = exact[name]
        assert low is None or (true_low is not None and low <= true_low)
        assert high is None or (true_high is not None and true_high <= high)


@settings(max_examples=60)
@given(st.data(), st.booleans(), st.booleans(), st.sampled_from([3, 100, 100_000]))
def test_true_advantages_are_enclosed(data, known, is_equilibrium, scale):
    kind = "feasible" if is_equilibrium else "general"
    problem = data.draw(cases.problems(reward=kind, max_states=4, **SHAPES))
    counts = data.draw(cases.counts(problem.game, problem.policy, scale=scale))
    assert_encloses(narrowest(counts, *list(problem)[:2], known), problem, is_equilibrium)


@pytest.mark.parametrize("visits", [5, 300, 10**6])
@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize("is_large", [True, False])
def test_advantages_are_enclosed_for_real_draws(visits, known, is_large, monkeypatch):
    if is_large:  # the path of games too large for dense matrices
        monkeypatch.setattr(enclosures, "_MOST_STATES", 0)
        monkeypatch.setattr(resolvent, "_DENSE_STATES", 0)
    problem = mairl.Problem(*games.standard(6, (2, 3), seed=visits).problem())
    counts = draw(problem.game, problem.policy, visits)
    assert_encloses(narrowest(counts, problem.game, problem.policy, known), problem, False)


def test_stopping_value_iteration_at_once_is_sound(monkeypatch):
    monkeypatch.setattr(enclosures, "_MOST_SWEEPS", 0)
    problem = mairl.Problem(*games.chain(8).problem())
    counts = draw(problem.game, problem.policy, 50)
    assert_encloses(narrowest(counts, problem.game, problem.policy, False), problem, False)


@settings(max_examples=20)
@given(st.data(), st.booleans(), st.integers(1, 3), st.sampled_from([0, 0, 0.5]), st.booleans())
def test_ranges_contain_the_exact_ranges(data, known, size, slack, is_bounded):
    problem = data.draw(cases.problems(reward="feasible", bound=5, **SHAPES))
    game, policy, reward = problem
    features = {f"f{k}": data.draw(cases.rewards(game)) for k in range(size)}
    counts, bound = draw(game, policy, data.draw(st.sampled_from([10, 10**5]))), is_bounded * 20
    model = RewardModel.of(problem, None, features, None, bound or None)
    ranges = find_ranges(narrowest(counts, game, policy, known), model, 0.05, slack)
    prior = priors.features(features, offset=reward)
    exact = mairl.feasible_set(game, policy, prior=prior, bound=bound or None, slack=slack).ranges()
    assert_contains(ranges, exact)


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(
    ("name", "unknown"),
    [
        ("matching-pennies", ["prize"]),
        ("grudge", ["temptation"]),
        ("entry", ["monopoly", "duopoly"]),
        ("tit-for-tat", ["temptation", "reward"]),
    ],
)
def test_ranges_close_in_on_the_exact_ones(name, unknown, known):
    problem = catalog.get(name)
    counts = draw(problem.game, problem.policy, 10**13)
    ranges = confidence_ranges(counts, problem, unknown=unknown, bound=50, known_transitions=known)
    exact = mairl.feasible_set(problem, unknown=unknown, bound=50).ranges()
    assert_contains(ranges, exact)
    for parameter in unknown:
        assert ranges[parameter] == pytest.approx(tuple(exact[parameter]), abs=1e-3)


def test_width_does_not_grow_with_patience():
    """Errors in the values cancel in an advantage; bounding them alone would cost the horizon."""
    widths = []
    for discount in (Fraction(1, 2), Fraction(999, 1000)):
        problem, features = planted(6, 1, discount=discount)
        counts = draw(problem.game, problem.policy, 10**8)
        low, high = confidence_ranges(counts, problem, features=features)["x0"]
        assert low <= 0 <= high
        widths.append(high - low)
    assert widths[1] < 4 * widths[0]


@pytest.mark.parametrize("name", ["matching-pennies", "entry"])
def test_misses_are_rarer_than_delta_and_the_frequencies_alone_miss(name):
    problem = catalog.get(name)
    unknown = {"matching-pennies": "prize", "entry": "monopoly"}[name]
    truth, misses, plain_misses = problem.parameters[unknown], 0, 0
    model = RewardModel.of(problem, unknown, None, None, None)
    for seed in range(60):
        counts = draw(problem.game, problem.policy, 2000, seed)
        ranges = confidence_ranges(counts, problem, unknown=unknown, delta=0.2)
        misses += ranges.empty or not ranges[unknown][0] <= truth <= ranges[unknown][1]
        plain = find_ranges(Evidence.at_face_value(problem.game, counts.actions), model, 0.2, 0)
        plain_misses += plain.empty or not plain[unknown][0] <= truth <= plain[unknown][1]
    assert misses <= 12
    assert plain_misses > 50


def test_no_data_gives_only_the_bound(grudge_file):
    problem = mairl.load(grudge_file)
    nothing = Counts.empty(problem.game)
    assert confidence_ranges(nothing, problem)["temptation"] == (None, None)
    ranges = confidence_ranges(nothing, problem, bound=10)
    assert (ranges["temptation"], ranges.from_bound["temptation"]) == ((-10, 10), (True, True))


@pytest.mark.parametrize("unit", [Fraction(1, 10**30), 10**30])
def test_ranges_do_not_depend_on_units(unit):
    problem = catalog.get("tit-for-tat")
    counts = draw(problem.game, problem.policy, 10**6)
    scaled = problem.at(punishment=unit, sucker=0)
    one, other = (
        confidence_ranges(counts, each, unknown=["temptation", "reward"])["reward"]
        for each in (problem.at(punishment=1, sucker=0), scaled)
    )
    assert [end / unit for end in other] == pytest.approx(one, rel=1e-5)


def test_rounding_among_redundant_features_sets_no_end():
    problem = catalog.get("matching-pennies")
    parts = np.random.default_rng(0).integers(1, 10**6, (2, *problem.reward.shape))
    tables = (mairl.Rationals(each, 10**7 + 19) for each in (*parts, parts.sum(axis=0)))
    features = dict(zip(("a", "b", "both"), tables))
    log = mairl.simulate(problem.game, problem.policy, episodes=1000)
    result = mairl.infer(log, problem, features=features, bound=10)
    assert result.ranges["both"] == result.least_slack.parameters["both"] == (None, None)


def test_only_the_named_players_are_explained():
    problem = catalog.get("matching-pennies")
    counts = draw(problem.game, [[[0.9, 0.1]], [[0.5, 0.5]]], 10**5)
    assert confidence_ranges(counts, problem).empty
    low, high = confidence_ranges(counts, problem, players=0)["prize"]
    assert 0.9 < low < 1 < high < 1.1


@pytest.mark.parametrize("seed", range(4))
def test_rows_brought_in_as_needed_give_the_full_optimum(seed):
    from scipy.optimize import linprog

    rng = np.random.default_rng(seed)
    limits = np.column_stack([-rng.random(500), rng.normal(size=(500, 3))])
    objective, box = rng.normal(size=3), np.repeat([[-np.inf], [np.inf]], 3, axis=1)
    expected = linprog(-objective, limits[:, 1:], -limits[:, 0], bounds=(None, None))
    assert maximize(objective, limits, box).value == pytest.approx(-expected.fun)
