from collections import Counter

import numpy as np
import pytest

from mairl.sampling import (
    FunctionSimulator,
    PettingZooSimulator,
    Simulator,
    adaptive_sampling,
    uniform_sampling,
)
from verify.errors import InputError
from verify.game import Game
from verify.play import JointPolicy

MOVES = ["cooperate", "defect"]
SHAPE = {"states": ["trust", "feud"], "actions": {"row": MOVES, "col": MOVES}, "discount": 0.5}
TRUE = np.array([[1, 0], [0, 1], [0, 1], [0, 1]] + [[0.25, 0.75]] * 4)


def step(state, actions, rng):
    if state == "trust":
        return "feud" if "defect" in actions else "trust"
    return "trust" if rng.random() < 0.25 else "feud"


def expert(state, rng):
    return ("cooperate", "cooperate") if state == "trust" else {"col": "defect", "row": "defect"}


def test_bulk_draws_keep_very_rare_outcomes():
    game = Game([[["0.9999999999999", "1e-13"]], [[0, 1]]], 0.5)
    counts = Simulator(game, "uniform").draw(
        np.array([10**15, 5]), np.array([3, 0]), np.random.default_rng(0)
    )
    assert counts.row_draws.tolist() == [10**15, 5]
    assert 60 < counts.transitions[0, 1] < 140


def test_correlated_experts_are_refused():
    with pytest.raises(InputError, match="one table per player"):
        Simulator(Game.simultaneous([2, 2]), JointPolicy([[0.5, 0], [0, 0.5]]))


@pytest.mark.parametrize("policy", [expert, [[[1, 0], [0, 1]]] * 2])
def test_a_function_is_called_once_for_each_sample(policy):
    calls = Counter()

    def counted(*given):
        calls["step"] += 1
        return step(*given)

    run = adaptive_sampling(FunctionSimulator(counted, policy, **SHAPE), epsilon=0.5, delta=0.1)
    assert run.reached and calls["step"] == run.counts.row_draws.sum()
    assert run.game.players == ("row", "col")
    assert run.game.transitions.dense().floats[7] == pytest.approx(TRUE[7], abs=0.05)
    assert run.policy[0] == [[1, 0], [0, 1]]


def test_bulk_functions_with_tuples_as_states():
    def walk(state, actions, times, rng):
        moved = rng.binomial(times, 0.3) * actions[0]
        return {(0, state[1] + 1): moved, state: times - moved}

    model = FunctionSimulator(
        walk,
        lambda state, times, rng: {(1,): times},
        states=[(0, 0), (0, 1), (0, 2)],
        actions=[2],
        discount=0.9,
        terminal=[(0, 2)],
        available=lambda state: [[1] if state == (0, 1) else [0, 1]],
        bulk=True,
    )
    run = adaptive_sampling(model, epsilon=0.001, delta=0.1)
    assert run.reached and not run.game.playable[1, 0]
    assert run.game.transitions.dense().floats[3] == pytest.approx([0, 0.7, 0.3], abs=1e-3)


@pytest.mark.parametrize(
    ("functions", "bulk", "message"),
    [
        ((lambda *_: "fued", expert), False, "unknown state 'fued'; did you mean 'feud'"),
        ((lambda *_: {1: 2}, expert), False, "cannot read"),
        ((step, lambda *_: "defect"), False, "an action per player"),
        ((step, lambda *_: ("defect", 3)), False, "unknown action 3"),
        ((lambda *_: {"feud": 10**6}, "uniform"), True, "sum to"),
    ],
)
def test_wrong_outputs_are_named(functions, bulk, message):
    with pytest.raises(InputError, match=message):
        uniform_sampling(FunctionSimulator(*functions, bulk=bulk, **SHAPE), delta=0.1, budget=50)


def grudge_env(*, ends=False):
    pettingzoo, spaces = pytest.importorskip("pettingzoo"), pytest.importorskip("gymnasium.spaces")

    class Grudge(pettingzoo.ParallelEnv):
        possible_agents = ("row", "col")

        def action_space(self, agent):
            return spaces.Discrete(2, start=5)

        def reset(self, seed=None, options=None):
            self.rng, self.mood, self.clock = np.random.default_rng(seed), "trust", 0
            self.agents = list(self.possible_agents)
            return dict.fromkeys(self.agents, 0), {}

        def state(self):
            return np.array([self.mood == "feud"], int)

        def step(self, actions):
            assert self.agents, "stepped after the episode ended"
            moves = [MOVES[actions[agent] - 5] for agent in self.agents]
            self.mood, self.clock = step(self.mood, moves, self.rng), self.clock + 1
            over, late = ends and moves == ["defect"] * 2, self.clock == 7
            parts = [dict.fromkeys(self.agents, value) for value in (0, 0, over, late, None)]
            self.agents = [] if over or late else self.agents
            return parts

    return Grudge()


def place(env, state):
    env.mood = "feud" if state[0] else "trust"


@pytest.mark.parametrize("set_state", [place, None])
def test_an_environment_gives_the_true_transitions(set_state):
    model = PettingZooSimulator(
        grudge_env(), [[[1, 0], [0, 1]]] * 2, states=[[0], [1]], discount=0.5, set_state=set_state
    )
    run, again = (uniform_sampling(model, delta=0.1, budget=5000) for _ in range(2))
    assert run.samples == 5000 and run.game == again.game
    assert run.game.transitions.dense().floats[:8, :2] == pytest.approx(TRUE, abs=0.08)
    assert adaptive_sampling(model, epsilon=1, delta=0.1, budget=10**5).reached


def test_termination_and_states_that_rollouts_never_reach():
    model = PettingZooSimulator(
        grudge_env(ends=True), lambda *_: (5, 5), states=[[0], [1], [2]], discount=0.5
    )
    with pytest.raises(InputError, match="budget"):
        adaptive_sampling(model, epsilon=1, delta=0.1)
    run = adaptive_sampling(model, epsilon=1, delta=0.1, budget=2000)
    assert not run.reached and run.unsampled_rows[2].all()
    assert run.game.transitions.dense()[3].tolist() == [0, 0, 0, 1]


def test_a_setter_that_does_nothing_is_caught():
    model = PettingZooSimulator(
        grudge_env(), "uniform", states=[[1], [0]], discount=0.5, set_state=lambda *_: None
    )
    with pytest.raises(InputError, match="set_state: asked for"):
        uniform_sampling(model, delta=0.1, budget=100)


def test_functions_may_change_the_state_that_they_are_given():
    def advance(state, actions, rng):
        state[0] = (state[0] + 1) % 3
        return state

    model = FunctionSimulator(advance, "uniform", states=[[0], [1], [2]], actions=[1], discount=0.5)
    run = uniform_sampling(model, delta=0.1, budget=60)
    assert run.game.transitions.dense() == [[0, 1, 0], [0, 0, 1], [1, 0, 0]]

    def place_and_spoil(env, state):
        place(env, state)
        state[0] = 0

    model = PettingZooSimulator(
        grudge_env(), "uniform", states=[[0], [1]], discount=0.5, set_state=place_and_spoil
    )
    run = uniform_sampling(model, delta=0.1, budget=5000)
    assert run.game.transitions.dense().floats[:8, :2] == pytest.approx(TRUE, abs=0.08)


@pytest.mark.parametrize(
    "offered",
    [
        [[6], [5, 6]],
        {"col": range(5, 7), "row": {6}},
        [np.array([0, 1], np.int8), np.ones(2, np.int8)],
        [[False, True], np.ones(2, bool)],
    ],
)
def test_available_actions_as_lists_or_masks_and_an_expert_by_name(offered):
    expert = {"col": [[1, 0]] * 2, "row": [[0, 1]] * 2}
    model = PettingZooSimulator(
        grudge_env(), expert, states=[[0], [1]], discount=0.5, available=lambda _: offered
    )
    assert [own[0].tolist() for own in model.layout.available] == [[False, True], [True, True]]
    policy = uniform_sampling(model, delta=0.1, budget=50).policy
    assert [own[0].tolist() for own in policy] == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"available": lambda _: [[5, 5], [5]]}, "appears twice"),
        ({"available": lambda _: None}, "a list per player"),
        ({"available": [[5], [5]]}, "available: expected a function"),
        ({"set_state": True}, "set_state: expected a function"),
        ({"expert": [[[1, 0]]] * 2}, "a row for each of 2 states"),
    ],
)
def test_wrong_arguments_for_an_environment_are_named(options, message):
    settings = {"expert": "uniform", "states": [[0], [1]], "discount": 0.5} | options
    with pytest.raises(InputError, match=message):
        PettingZooSimulator(grudge_env(), **settings)
