"""Best-response diagrams for two players, in a one-shot game or in one state of a Markov game.

In a state, the payoffs are the action values Q under the policy. With two actions each, the
diagram has both players' best responses, which cross at the equilibria. Otherwise it shows one
player's best action against each mixture of the other's two or three actions.
"""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import cycle, pairwise, product
from operator import mul, sub
from typing import Any

import numpy as np

from mairl.plots import canvas
from mairl.plots.canvas import BLUE, COLOURS, DASHES, HALO, INK, PALE, RED
from mairl.plots.regions import Point, clipped
from mairl.teaching.documents import counted
from verify import bellman
from verify.errors import InputError
from verify.play import JointPolicy, joint_table
from verify.problem import Problem
from verify.rationals import Rationals

_ZERO, _ONE = Fraction(0), Fraction(1)
_HATCHES = ("", "//", "..", "xx", "\\\\", "oo")
_TRIANGLE = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])


@dataclass(frozen=True)
class Side:
    """`payoffs[own action][other's action]`, and the chances that the policy gives its actions."""

    name: str
    actions: list[str]
    payoffs: list[list[Fraction]]
    chances: list[Fraction] | None

    def lead(self, chance: Fraction) -> Fraction:
        """What the first action gains over the second, if the other's first has this chance."""
        (a, b), (c, d) = self.payoffs
        return chance * (a - c) + (1 - chance) * (b - d)

    def turns(self) -> list[Fraction]:
        """0, 1 and the other's chance between them, if any, at which the best response changes."""
        first, last = self.lead(_ZERO), self.lead(_ONE)
        return [_ZERO, *([first / (first - last)] if first * last < 0 else []), _ONE]

    def accepts(self, own: Fraction, other: Fraction) -> bool:
        lead = self.lead(other)
        return lead == 0 or own == (lead > 0)


def draw(problem: Problem, axes: Any, state: Any, player: Any) -> None:
    game = problem.game
    if game.n_players != 2:
        raise InputError(f"responses: the diagram is for two players, not {game.n_players}")
    if state is None:
        state = 0 if game.start is None else int(game.start.floats.argmax())
    position = game.states.find(state, "state", "state")
    sides = [_side(problem, position, seat) for seat in range(2)]
    counts = [len(side.actions) for side in sides]
    seat = (
        int(counts[1] not in (2, 3))
        if player is None
        else game.players.find(player, "player", "player")
    )
    if counts == [2, 2] and player is None:
        _draw_square(axes, *sides)
    elif counts[1 - seat] in (2, 3):
        (_draw_lines if counts[1 - seat] == 2 else _draw_triangle)(
            axes, sides[seat], sides[1 - seat]
        )
    else:
        raise InputError(
            f"responses: the other player must have 2 or 3 actions, and the players have {counts}"
        )
    place = f" in {canvas.text(game.states[position])}" * (game.n_states > 1)
    axes.set_title(f"Best responses{place}", pad=12)
    canvas.legend(axes)


def _side(problem: Problem, state: int, seat: int) -> Side:
    game, policy, reward = problem
    if reward is None or game.terminal[state]:
        raise InputError(
            "responses: " + ("there is no reward" if reward is None else "the state is terminal")
        )
    payoffs = reward[seat]
    if game.n_states > 1 and game.discount:
        if policy is None:
            raise InputError("responses: what an action is worth in a state depends on a policy")
        values = bellman.evaluate(game, joint_table(game, policy), payoffs)
        payoffs = bellman.action_values(game, payoffs, values)
    own, other = (np.flatnonzero(game.available[k][state]) for k in (seat, 1 - seat))
    table = payoffs[state].transpose() if seat else payoffs[state]
    is_product = policy is not None and not isinstance(policy, JointPolicy)
    return Side(
        canvas.text(game.players[seat], 24),
        [canvas.text(game.actions[seat][action], 24) for action in own],
        table[np.ix_(own, other)].tolist(),
        policy[seat][state][own].tolist() if is_product else None,
    )


def _draw_square(axes: Any, row: Side, column: Side) -> None:
    axes.set(xlim=(-0.06, 1.06), ylim=(-0.06, 1.06), aspect="equal")
    axes.set_xlabel(f"chance that {row.name} plays {row.actions[0]}")
    axes.set_ylabel(f"chance that {column.name} plays {column.actions[0]}")
    corners = list(product(column.turns(), row.turns()))
    edges = [((a, y), (b, y)) for a, b in pairwise(column.turns()) for y in row.turns()]
    edges += [((x, a), (x, b)) for a, b in pairwise(row.turns()) for x in column.turns()]
    styles = [(row, 1, BLUE, "-", 4.5), (column, -1, RED, "--", 2.5)]
    for side, order, colour, dash, width in styles:
        line = {"color": colour, "linestyle": dash, "linewidth": width}
        axes.plot([], [], label=f"best for {side.name}", **line)
        if not side.lead(_ZERO) and not side.lead(_ONE):  # anything is best
            axes.fill([0, 1, 1, 0], [0, 0, 1, 1], color=colour, alpha=0.15, linewidth=0)
        for edge in edges:
            middle = [(a + b) / 2 for a, b in zip(*edge)]
            if side.accepts(*middle[::order]):
                axes.plot(*np.array(edge, dtype=float).T, **line)
    crossings = [(x, y) for x, y in corners if row.accepts(x, y) and column.accepts(y, x)]
    axes.plot([], [], "o", color=INK, markersize=5, label="best for both")
    canvas.mark_corners(axes, crossings)
    if row.chances and column.chances:
        canvas.mark_own(axes, row.chances[0], column.chances[0], "the policy")


def _draw_lines(axes: Any, side: Side, other: Side) -> None:
    from matplotlib.collections import LineCollection

    axes.set(xlabel=f"chance that {other.name} plays {other.actions[0]}", xlim=(0, 1))
    axes.set_ylabel(f"worth to {side.name}")
    canvas.require_drawable(worth for row in side.payoffs for worth in row)
    regions = _where_best(side)
    named = _named(regions) if len(side.actions) > len(COLOURS) else range(len(side.actions))
    lines = [[(0, float(second)), (1, float(first))] for first, second in side.payoffs]
    for k, colour, dash in zip(named, COLOURS, cycle(DASHES)):
        axes.plot(*zip(*lines[k]), color=colour, linestyle=dash, label=f"playing {side.actions[k]}")
    if others := [line for k, line in enumerate(lines) if k not in named]:
        style: dict[str, Any] = {"colors": "#BBBBBB", "linewidths": 0.6, "zorder": 1}
        axes.add_collection(LineCollection(others, label=counted(len(others), "other"), **style))
        axes.autoscale_view()
    kinks = {
        x: x * side.payoffs[k][0] + y * side.payoffs[k][1]
        for k, region in regions.items()
        for x, y in region
    }
    envelope: Any = np.array(sorted(kinks.items()), dtype=float).T
    axes.plot(*envelope, color=PALE, linewidth=9, zorder=0, label="the best")
    canvas.mark_corners(axes, [(x, y) for x, y in sorted(kinks.items()) if 0 < x < 1])
    if other.chances:
        chance = float(other.chances[0])
        canvas.mark_own(axes, chance, np.interp(chance, *envelope), "the policy")


def _draw_triangle(axes: Any, side: Side, other: Side) -> None:
    from matplotlib.collections import PolyCollection

    regions = _where_best(side)
    shapes = {k: np.array(region, dtype=float) @ _TRIANGLE for k, region in regions.items()}
    for k, colour, hatch in zip(_named(regions), COLOURS, _HATCHES):
        style = {"facecolor": (colour, 0.3), "edgecolor": (INK, 0.45), "hatch": hatch}
        axes.fill(*shapes.pop(k).T, label=f"{side.name} plays {side.actions[k]}", **style)
    if shapes:
        plain: dict[str, Any] = {"facecolor": "white", "edgecolor": (INK, 0.45), "zorder": 0}
        axes.add_collection(PolyCollection(list(shapes.values()), **plain))
        axes.fill([], [], label=counted(len(shapes), "other"), **plain)
    meetings = {point for region in regions.values() for point in region if all(point)}
    for point in sorted(meetings) if len(meetings) <= 3 else ():
        place, label = (
            np.array(point, dtype=float) @ _TRIANGLE,
            ", ".join(map(canvas.number, point)),
        )
        axes.plot(*place, "o", color=INK, markersize=5)
        axes.annotate(f"({label})", place, xytext=(9, 7), textcoords="offset points", bbox=HALO)
    for corner, action, height in zip(_TRIANGLE, other.actions, (-0.05, -0.05, 0.04)):
        axes.text(
            corner[0], corner[1] + height, f"{other.name}: {action}", ha="center", va="center"
        )
    if other.chances:
        x, y = np.array(other.chances, dtype=float) @ _TRIANGLE
        canvas.mark_own(axes, x, y, f"the policy of {other.name}")
    axes.set(xlim=(-0.15, 1.15), ylim=(-0.1, 0.93), aspect="equal")
    axes.set_axis_off()


def _where_best(side: Side) -> dict[int, list[Point]]:
    """For each action that is ever best, the corners of the mixtures against which it is.

    Its region is cut down, by the best rival at a corner, until it is best at every corner.
    """
    from gmpy2 import mpq  # many times faster than Fraction

    payoffs = [[mpq(*worth.as_integer_ratio()) for worth in row] for row in side.payoffs]
    floats = Rationals.of(side.payoffs).scaled_floats()[0]
    simplex = [tuple(map(mpq, row)) for row in np.eye(floats.shape[1], dtype=int).tolist()]

    @cache
    def best_at(point: Point) -> list[int]:
        rough = floats @ np.array(point, dtype=float)
        near = np.flatnonzero(rough >= rough.max() - 1e-12).tolist()
        if len(near) == 1:
            return near
        worths = [sum(map(mul, payoffs[k], point)) for k in near]
        most = max(worths)
        return [k for k, worth in zip(near, worths) if worth == most]

    regions = {}
    for action, own in enumerate(payoffs):
        region = simplex
        while lost := next((point for point in region if action not in best_at(point)), None):
            region = clipped(region, list(map(sub, payoffs[best_at(lost)[0]], own)), mpq(0))
        if region:
            regions[action] = [
                tuple(Fraction(int(x.numerator), int(x.denominator)) for x in point)
                for point in region
            ]
    return regions


def _named(regions: dict[int, list[Point]]) -> list[int]:
    """As many actions as there are colours: those with the widest regions."""

    def width(action: int) -> tuple[bool, float]:
        corners = np.array(regions[action], dtype=float)
        return len(corners) >= corners.shape[1], np.ptp(corners, axis=0).prod()

    return sorted(sorted(regions, key=width, reverse=True)[: len(COLOURS)])
