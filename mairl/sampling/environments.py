"""A generative model from a PettingZoo parallel environment with finitely many states."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from heapq import heapreplace
from itertools import islice
from typing import Any

import numpy as np

from mairl.progress import progress
from mairl.sampling.counts import Counts
from mairl.sampling.labels import Labels, bound_to, labelled_game, require_function
from verify.arguments import Number
from verify.errors import InputError, quoted
from verify.integers import Integers

END = "(end)"  # the one terminal state, listed after the user's
_BATCH = 1000  # steps between two updates of the progress bar
_EXPLORATION = 0.2
_LONGEST_EPISODE = 20  # times the states; then a rollout starts again, in case it is trapped


class PettingZooSimulator:
    """Samples an environment whose agents have `Discrete` actions and all finish together.

    `states` counts or lists the values of `observe(env)`, by default `env.state()`; they must
    determine the law of what happens next. Termination leads to one added state, `END`. The expert
    is `expert(state, rng) -> actions`, or a policy table for `states`.

    With `set_state(env, state)`, any row can be drawn at will. Without it the environment is rolled
    out from `reset`, steering towards the rows that are wanted; a run then needs a budget.
    """

    def __init__(
        self,
        env: Any,
        expert: Any,
        *,
        states: Any,
        discount: Number,
        observe: Callable[[Any], Any] | None = None,
        set_state: Callable[[Any, Any], None] | None = None,
        available: Callable[[Any], Any] | None = None,
    ) -> None:
        if hasattr(env, "agent_iter"):
            raise InputError(
                "env: its agents take turns; pass the environment's parallel_env(), or"
                " pettingzoo.utils.aec_to_parallel(env)"
            )
        if isinstance(env, type) or not hasattr(env, "possible_agents"):
            raise InputError(f"env: expected a PettingZoo parallel environment, got {quoted(env)}")
        for name, function in (("observe", observe), ("set_state", set_state)):
            if function is not None:
                require_function(function, name)
        self._env, self._set_state = env, set_state
        self._observe = observe or _state_of
        self._agents = list(env.possible_agents)
        self.needs_budget = set_state is None
        actions = {agent: _actions(env, agent) for agent in self._agents}
        values = list(Labels(states, "state").values)
        if isinstance(expert, list | tuple | np.ndarray):
            expert = [_with_end(table, len(values)) for table in expert]
        elif isinstance(expert, Mapping):
            expert = {str(agent): _with_end(own, len(values)) for agent, own in expert.items()}
        self._labelled = labelled_game(expert, [*values, END], actions, discount, [END], available)
        self.layout = self._labelled.game
        self._end = len(values)

    def draw(self, rows: Integers, states: Integers, rng: np.random.Generator) -> Counts:
        seen: Counter[tuple[int, int]] = Counter()
        steps = (self._rolled_out if self._set_state is None else self._placed)(rows, rng)
        with progress(total=sum(rows.tolist() + states.tolist()), description="this round") as bar:
            while batch := list(islice(steps, _BATCH)):
                seen.update(batch)
                bar.update(len(batch))
            actions = self._labelled.expert_counts(states, rng, bar)
        row_of, next_states = np.array(list(seen), np.int64).reshape(-1, 2).T
        return Counts.from_entries(self.layout, row_of, next_states, list(seen.values()), actions)

    def _placed(self, rows: Integers, rng: np.random.Generator) -> Iterator[tuple[int, int]]:
        assert self._set_state is not None
        running = False
        for row in np.flatnonzero(rows).tolist():
            state, joint = self._labelled.row_values(row)
            place = bound_to(partial(self._set_state, self._env), state)
            for _ in range(rows[row]):
                if not running:
                    self._reset(rng)
                place()
                if self._position() != row // self.layout.n_joint:
                    found = quoted(self._observe(self._env))
                    raise InputError(f"set_state: asked for {quoted(state)}, but got {found}")
                after, running = self._step(joint)
                yield row, after

    def _rolled_out(self, rows: Integers, rng: np.random.Generator) -> Iterator[tuple[int, int]]:
        game, joints = self.layout, self._labelled.joints
        playable = [np.flatnonzero(mask) for mask in game.playable.reshape(game.n_states, -1)]
        # For each state, a heap of its joint actions that has the one most wanted on top.
        heaps = [
            sorted(zip((-wanted[own]).tolist(), own.tolist()))
            for wanted, own in zip(rows.reshape(game.n_states, -1), playable)
        ]
        state, steps_left, total = 0, 0, sum(rows.tolist())
        for done in range(0, total, _BATCH):
            for chance, pick in rng.random((min(_BATCH, total - done), 2)).tolist():
                if steps_left == 0:
                    self._reset(rng)
                    state, steps_left = self._position(), _LONGEST_EPISODE * game.n_states
                surplus, joint = (heap := heaps[state])[0]
                if surplus >= 0 or chance < _EXPLORATION:
                    joint = heap[int(pick * len(heap))][1]
                else:
                    heapreplace(heap, (surplus + 1, joint))
                after, running = self._step(joints[joint])
                yield state * len(joints) + joint, after
                state, steps_left = after, (steps_left - 1) * running

    def _reset(self, rng: np.random.Generator) -> None:
        self._env.reset(seed=int(rng.integers(2**32)))

    def _position(self) -> int:
        return self._labelled.states.find(self._observe(self._env), "the environment")

    def _step(self, joint: tuple[Any, ...]) -> tuple[int, bool]:
        """The next state, and whether the episode goes on. A truncated step still counts."""
        _, _, terminated, truncated, _ = self._env.step(dict(zip(self._agents, joint)))
        ended = [agent for agent in self._agents if terminated.get(agent, True)]
        if len(ended) == len(self._agents):
            return self._end, False
        if ended:
            raise InputError(f"env: {quoted(ended[0])} terminated before the other agents did")
        return self._position(), not any(truncated.values())


def _state_of(env: Any) -> Any:
    try:
        return env.state()
    except (NotImplementedError, AttributeError, TypeError) as error:  # some hide it with a dict
        raise InputError(
            f"env: state() gave {quoted(error)}; pass observe=, a function of env"
        ) from error


def _actions(env: Any, agent: Any) -> list[int]:
    space = env.action_space(agent)
    if type(space).__name__ != "Discrete":
        raise InputError(f"env: {quoted(agent)} needs Discrete actions, not {quoted(space)}")
    return list(range(int(space.start), int(space.start + space.n)))


def _with_end(table: Any, n_states: int) -> Any:
    """A policy table with a placeholder row for the added state."""
    rows = list(table) if np.iterable(table) else []
    if len(rows) not in (n_states, n_states + 1):
        raise InputError(
            f"expert: expected one function for all agents, or for each a table with a row for each"
            f" of {n_states} states; got {quoted(table)}"
        )
    return [*rows, rows[0]][: n_states + 1]
