"""The grid-world builder.

Cells are numbered width·y + x, with y from the bottom, and a state lists each agent's cell. In a
step all agents choose at once. First each move may slip, independently, which leaves that agent
where it is. Then agents that meet are bounced back. A reward is a weighted sum of features, each
an expectation over those outcomes.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from mairl.grids.motion import MOVES, neighbours, resolve
from verify.arguments import whole
from verify.bellman import require_product
from verify.errors import InputError, TooLarge, quoted, unknown_name
from verify.game import Game
from verify.integers import Integers, Mask
from verify.names import Names, is_whole
from verify.numbers import exact, for_people
from verify.play import as_policy
from verify.problem import Problem
from verify.rationals import Rationals
from verify.sparse import SparseRows

MAX_OUTCOMES = 20_000_000  # placements of the agents, times joint actions, times ways to slip
MAX_AGENTS = 8
_RULES = {"edges": ("stay", "forbid"), "collisions": ("meet", "meet-or-swap", "none")}


@dataclass(frozen=True, eq=False)
class GridWorld:
    """A board, its agents and its rules. `game`, `features` and `reward` follow from them.

    `goals` gives each agent a cell or a list of cells. No move enters `obstacles` or `walls`; an
    agent can still begin on an obstacle, so adding one leaves the states as they were, while walls
    have no states. `slips` gives the chance that a move fails, by `(cell, move)`, by `move` or for
    all (`"*"`); the most specific entry counts. With `edges="forbid"`, a move into a closed cell or
    off the board is not available. An `episodic` game ends when the first agent reaches its goal,
    and others may enter that cell with it. `weights` weighs the features into the reward.

    >>> world = GridWorld(3, 3, starts=[0, 2], goals=[8, 6])
    >>> world.game.shape, list(world.features)[:5]
    ((72, 4, 4), ['goal', 'arrival', 'collision', 'step', 'cell 0'])
    """

    width: int
    height: int
    starts: Sequence[int]
    goals: Sequence[Any]
    _: KW_ONLY
    discount: Any = Fraction(9, 10)
    obstacles: Sequence[int] = ()
    walls: Sequence[int] = ()
    slips: Mapping[Any, Any] = field(default_factory=dict)
    moves: Sequence[str] = ("left", "right", "up", "down")
    edges: str = "stay"
    collisions: str = "meet"
    episodic: bool = False
    weights: Mapping[str, Any] | None = None
    players: Sequence[str] | None = None

    def __post_init__(self) -> None:
        for name in ("width", "height"):
            self._set(name, whole(getattr(self, name), name))
        if not isinstance(self.episodic, int | np.bool_):
            raise InputError(f"episodic: expected True or False, got {quoted(self.episodic)}")
        for name, known in _RULES.items():
            if getattr(self, name) not in known:
                raise unknown_name("rule", getattr(self, name), known, name)
        self._set("moves", tuple(Names.of(self.moves, "moves")))
        for move in self.moves:
            Names(MOVES).position(move, "move", "moves")
        for name in ("starts", "obstacles", "walls"):
            self._set(name, self._cells(getattr(self, name), name))
        goals = [[goal] if is_whole(goal) else goal for goal in _listed(self.goals, "goals")]
        self._set("goals", tuple(self._cells(goal, "goals") for goal in goals))
        self._check_agents()
        self._set("slips", dict(self._checked_slips()))
        if self.weights is not None:
            self._set("weights", self._checked_weights(self.weights))

    def replace(self, **changes: Any) -> GridWorld:
        """This world with some arguments changed."""
        known = [each.name for each in dataclasses.fields(self)]
        for name in changes.keys() - known:
            raise unknown_name("argument", name, known, "replace")
        return dataclasses.replace(self, **changes)

    @property
    def n_agents(self) -> int:
        return len(self.starts)

    @cached_property
    def cells(self) -> Integers:
        """`cells[state, agent]`, in lexicographic order."""
        open_cells = np.setdiff1d(np.arange(self.width * self.height), self.walls)
        grids = np.meshgrid(*[open_cells] * self.n_agents, indexing="ij")
        placements = np.stack([grid.ravel() for grid in grids], axis=1)
        crowded = resolve(placements, placements, self._roomy, swaps_collide=False)[1]
        return placements[~crowded.any(axis=1)]

    def state(self, *cells: int) -> int:
        """The number of the state with the agents on these cells."""
        return self.game.states.position("-".join(map(str, cells)), "state", "cells")

    @cached_property
    def game(self) -> Game:
        rows, chances, reached, _ = self._outcomes
        shape = (len(self.cells) * len(self.moves) ** self.n_agents, len(self.cells))
        numbered = (self.width * self.height,) * self.n_agents
        codes = np.ravel_multi_index(tuple(self.cells.T), numbered)
        columns = codes.searchsorted(np.ravel_multi_index(tuple(reached.T), numbered))
        offered = self._neighbours != np.arange(len(self._neighbours))[:, None]
        offered |= (np.array(self.moves) == "stay") | (self.edges == "stay")
        offered |= ~offered.any(axis=1, keepdims=True)  # an agent that is shut in stays put
        return Game(
            SparseRows.from_entries(rows, columns, chances, shape),
            self.discount,
            actions=[self.moves] * self.n_agents,
            states=["-".join(map(str, cells)) for cells in self.cells.tolist()],
            players=self.players,
            start="-".join(map(str, self.starts)),
            terminal=self._on_goal(self.cells).any(axis=1) & bool(self.episodic),
            available=[offered[own] for own in self.cells.T],
        )

    @cached_property
    def features(self) -> Mapping[str, Rationals]:
        """Tables shaped like a reward, by name, each built when it is asked for.

        "goal" and "cell k" are 1 where the agent stands there; "arrival" and "collision" are the
        chances that it steps onto its goal or collides; "step" is always 1.
        """
        return _Features(self)

    @cached_property
    def reward(self) -> Rationals:
        """By default, 1 for standing on one's goal (arriving, if episodic) and -1 for colliding."""
        usual = {"arrival" if self.episodic else "goal": 1, "collision": -1}
        return self.reward_for(usual if self.weights is None else self.weights)

    def reward_for(self, weights: Mapping[str, Any]) -> Rationals:
        """The weighted sum of features. A weight is one number, or a list of one per agent."""
        total = Rationals.zeros((self.n_agents, *self.game.shape))
        for name, weight in self._checked_weights(weights).items():
            total += self.features[name] * weight.reshape(-1, *[1] * len(self.game.shape))
        return total

    def problem(self, policy: Any = None, *, title: str = "") -> Problem:
        return Problem(self.game, policy, self.reward, title=title)

    def paths(self, policy: Any) -> list[list[int]]:
        """Each agent's cells from the start, until play ends or repeats.

        Each takes its likeliest action, and no move slips.
        """
        tables = require_product(self.game, as_policy(self.game, policy))
        visited: list[int] = []
        state = self.state(*self.starts)
        while state not in visited:
            visited.append(state)
            if not self.game.terminal[state]:
                here, moves = self.cells[state], [own.floats[state].argmax() for own in tables]
                state = self.state(
                    *self._resolve(here[None], self._neighbours[here, moves][None])[0][0]
                )
        return self.cells[visited].T.tolist()

    @cached_property
    def _neighbours(self) -> Integers:
        closed = {*self.obstacles, *self.walls}
        return neighbours(self.width, self.height, tuple(self.moves), closed)

    @cached_property
    def _is_goal(self) -> Mask:
        return np.array([np.isin(np.arange(self.width * self.height), own) for own in self.goals])

    @property
    def _roomy(self) -> Mask:
        return (self._is_goal & bool(self.episodic)) | (self.collisions == "none")

    def _on_goal(self, cells: Integers) -> Mask:
        return self._is_goal[np.arange(self.n_agents), cells]

    def _resolve(self, here: Integers, aimed: Integers) -> tuple[Integers, Mask]:
        return resolve(here, aimed, self._roomy, swaps_collide=self.collisions == "meet-or-swap")

    @cached_property
    def _outcomes(self) -> tuple[Integers, Rationals, Integers, Mask]:
        """For each way that a step can go: its row, its chance, the cells reached, who collided."""
        joint = np.array(list(product(range(len(self.moves)), repeat=self.n_agents)))
        here, chosen = self.cells.repeat(len(joint), axis=0), np.tile(joint, (len(self.cells), 1))
        rows, aimed = np.arange(len(here)), self._neighbours[here, chosen]
        chances = Rationals(np.ones_like(rows))
        if not self.slips:
            return rows, chances, *self._resolve(here, aimed)
        odds = Rationals.stack([1 - self._failing, self._failing])
        for agent in range(self.n_agents):
            options = odds[:, here[rows, agent], chosen[rows, agent]]
            kept, slipped = np.nonzero(options.signs.T)
            rows, chances, aimed = rows[kept], chances[kept] * options[slipped, kept], aimed[kept]
            aimed[:, agent] = np.where(slipped, here[rows, agent], aimed[:, agent])
        return rows, chances, *self._resolve(here[rows], aimed)

    @cached_property
    def _failing(self) -> Rationals:
        """The chance that a move slips, [cell, move]."""
        slip, cells = self.slips.get, range(self.width * self.height)
        usual = [slip(move, slip("*", 0)) for move in self.moves]
        return Rationals.of(
            [[slip((cell, move), odds) for move, odds in zip(self.moves, usual)] for cell in cells]
        )

    def _feature(self, name: str) -> Rationals:
        rows, chances, reached, collided = self._outcomes
        game = self.game
        if name in ("arrival", "collision"):
            arrived = self._on_goal(reached) & ~self._on_goal(self.cells)[rows // game.n_joint]
            happened = chances[:, None].where(arrived if name == "arrival" else collided)
            table = happened.segment_sums(rows.searchsorted(np.arange(math.prod(game.shape) + 1)))
        else:
            if name.startswith("cell"):
                holds = self.cells == int(name.removeprefix("cell "))
            else:
                holds = self._on_goal(self.cells) | (name == "step")
            table = Rationals(holds.repeat(game.n_joint, axis=0).astype(np.int64))
        return table.transpose().reshape(self.n_agents, *game.shape).where(game.playable)

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _cells(self, given: Any, where: str) -> tuple[int, ...]:
        count = self.width * self.height
        for cell in (cells := _listed(given, where)):
            if not is_whole(cell) or not 0 <= cell < count:
                raise InputError(
                    f"{where}: expected cells from 0 to {count - 1}, got {quoted(cell)}"
                )
        return tuple(map(int, cells))

    def _check_agents(self) -> None:
        agents = self.n_agents
        if not agents or len(self.goals) != agents:
            raise InputError(
                f"goals: expected one for each start, and at least one agent;"
                f" got {agents} starts and {len(self.goals)} goals"
            )
        if agents > MAX_AGENTS:
            raise TooLarge(f"starts: {agents} agents are more than the limit of {MAX_AGENTS}")
        choices = self.width * self.height * len(self.moves) * (2 if self.slips else 1)
        if choices**agents > MAX_OUTCOMES:
            raise TooLarge(
                f"width and height: {agents} agents on {quoted(self.width)} by"
                f" {quoted(self.height)} cells pass the limit of {MAX_OUTCOMES:,} outcomes"
            )
        for where, cells in (("starts", self.starts), *(("goals", own) for own in self.goals)):
            for cell in set(cells) & set(self.walls):
                raise InputError(f"{where}: cell {cell} is a wall")
        for own in (own for own in self.goals if len(set(own)) < len(own)):
            raise InputError(f"goals: {list(own)} repeats a cell; (x, y) is cell width * y + x")
        if len(set(self.starts)) < agents and self.collisions != "none":
            raise InputError(f"starts: two agents share a cell in {list(self.starts)}")

    def _checked_slips(self) -> Iterator[tuple[Any, Fraction]]:
        if not isinstance(self.slips, Mapping):
            raise InputError(
                f'slips: expected a table such as {{"up": 0.5}}, got {quoted(self.slips)}'
            )
        for key, given in self.slips.items():
            is_pair = isinstance(key, tuple) and len(key) == 2
            if is_pair:
                self._cells(key[:1], "slips")
            if key != "*" and (move := key[1] if is_pair else key) not in self.moves:
                raise unknown_name("move", move, self.moves, "slips")
            if not 0 <= (chance := exact(given, f"slips[{quoted(key)}]")) <= 1:
                raise InputError(f"slips[{quoted(key)}]: {for_people(chance)} is not from 0 to 1")
            yield key, chance

    def _checked_weights(self, weights: Mapping[str, Any]) -> dict[str, Rationals]:
        if not isinstance(weights, Mapping):
            raise InputError(f"weights: expected a weight by feature name, got {quoted(weights)}")
        checked, known = {}, self.features
        for name, given in weights.items():
            if name not in known:
                raise unknown_name("feature", name, known, "weights")
            checked[name] = Rationals.of(given, f"weights.{name}")
            if checked[name].shape not in ((), (self.n_agents,)):
                raise InputError(
                    f"weights.{name}: expected a number, or one for each of {self.n_agents} agents,"
                    f" got {quoted(given)}"
                )
        return checked


class _Features(Mapping[str, Rationals]):
    def __init__(self, world: GridWorld) -> None:
        self._world = world
        cells = sorted(set(range(world.width * world.height)) - set(world.walls))
        names = ["goal", "arrival", "collision", "step", *(f"cell {cell}" for cell in cells)]
        self._names = dict.fromkeys(names)

    def __getitem__(self, name: str) -> Rationals:
        if name not in self._names:
            raise KeyError(str(unknown_name("feature", name, self._names, "features")))
        return self._world._feature(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _listed(given: Any, where: str) -> list[Any]:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"{where}: expected a list, got {quoted(given)}")
    return list(given)
