import numpy as np
import pytest

import mairl
from mairl.catalog.grids import WORLDS
from mairl.solvers.nash_q import RULES, nash_q_learning
from mairl.solvers.pivoting import lemke_howson
from mairl.solvers.stage_rules import StageRules
from verify.deadline import Deadline

SEXES = [[3.0, 0.0, 0.0, 2.0], [1.0, 0.0, 0.0, 4.0]]


@pytest.mark.parametrize("largest", [1, 2, 100])
def test_every_label_ends_in_an_equilibrium(largest):
    rng = np.random.default_rng(largest)
    for _ in range(100):
        rows, columns = rng.integers(1, 6, size=2)
        first, second = payoffs = rng.integers(largest + 1, size=(2, rows, columns)) / largest
        for label in range(rows + columns):
            x, y = lemke_howson(payoffs.reshape(2, -1).tolist(), rows, columns, label=label)
            assert max(first @ y) <= x @ first @ y + 1e-12
            assert max(x @ second) <= x @ second @ y + 1e-12


def test_each_rule_picks_what_it_says():
    rules = StageRules((2, 2))
    assert rules.first(SEXES).values == [3, 1]
    assert rules.second(SEXES).values == rules.welfare(SEXES).values == [2, 4]
    before = rules.welfare([[9.0, 0, 0, 0]] * 2)
    assert rules.steady(SEXES, before).values == [3, 1]
    assert rules.steady([[3.0, 0, 4, 2], SEXES[1]], before).values == [2, 4]


def test_three_players_without_a_pure_equilibrium():
    a, b, c = np.indices((2, 2, 2))
    payoffs = np.array([a == b, b == c, c != a], float).reshape(3, -1).tolist()
    assert np.ravel(StageRules((2, 2, 2)).welfare(payoffs).mixes) == pytest.approx([0.5] * 6)


def test_the_published_q_values_are_learned():
    world = WORLDS["hu-wellman-1"]
    learned = nash_q_learning(world.game, world.reward, recency=30)
    opening = learned.q_values[:, world.state(0, 2)]
    assert opening[:, 1, 0] == pytest.approx([95.059601] * 2, abs=1e-3)
    assert opening[:, 2, 2] == pytest.approx([97.0299] * 2, abs=1e-3)
    assert 35_000 < learned.steps < 45_000


def test_the_step_is_the_running_mean():
    """Halfway between two ends that pay 0 and 8, Q is the discounted share of the better end."""
    transitions = np.zeros((4, 1, 4))
    transitions[0, 0, 1:3], transitions[1:, 0, 3] = [0.25, 0.75], 1
    game = mairl.Game(transitions, 0.5, terminal=[3])
    learned = nash_q_learning(game, [[[0], [0], [8], [0]]], episodes=20_000)
    assert learned.q_values.ravel() == pytest.approx([3, 0, 8, 0], abs=0.06)


@pytest.mark.parametrize("name", ["grid", "hu-wellman-1"])
def test_what_is_learned_is_certified(name):
    world = WORLDS[name]
    [found] = mairl.equilibria(world.game, world.reward, method="nash-q")
    assert found.exact


def test_too_little_learning_is_reported_with_its_gap():
    world = WORLDS["grid"]
    found = mairl.equilibria(world.game, world.reward, method="nash-q", episodes=20)
    assert not found.converged and found.attempt.gap > 1


@pytest.mark.parametrize("rule", RULES)
def test_a_seed_fixes_the_run(rule):
    world = WORLDS["hu-wellman-2"]
    one, same, other = (
        nash_q_learning(world.game, world.reward, episodes=50, rule=rule, seed=seed).q_values
        for seed in (1, 1, 2)
    )
    assert np.array_equal(one, same) and not np.array_equal(one, other)


def test_a_passed_deadline_keeps_what_was_learned():
    world = WORLDS["grid"]
    assert nash_q_learning(world.game, world.reward, deadline=Deadline(0)).steps == 0


@pytest.mark.parametrize("option", [{"rule": "frist"}, {"episodes": 0}, {"recency": 0.5}])
def test_bad_options(option):
    with pytest.raises(mairl.InputError, match=next(iter(option))):
        nash_q_learning(WORLDS["grid"].game, WORLDS["grid"].reward, **option)
