"""Best-response diagrams for two players, in a one-shot game or in one state of a Markov game.

In a state, the payoffs are the action values Q under the policy. With two actions each, the
diagram has both players' best responses, which cross at the equilibria. Otherwise it shows one
player's best action against each mixture of the other's two or three actions.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise, product
from typing import Any

import numpy as np

from mairl.plots import canvas
from mairl.plots.canvas import BLUE, COLOURS, DASHES, HALO, INK, PALE, RED
from mairl.plots.regions import Point, clipped
from verify import bellman
from verify.errors import InputError
from verify.play import JointPolicy, joint_table
from verify.problem import Problem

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
    axes.set(xlabel=f"chance that {other.name} plays {other.actions[0]}", xlim=(0, 1))
    axes.set_ylabel(f"worth to {side.name}")
    canvas.require_drawable(worth for row in side.payoffs for worth in row)
    kinks: dict[Fraction, Fraction] = {}
    for k, (name, (first, second)) in enumerate(zip(side.actions, side.payoffs)):
        style = {"color": COLOURS[k % len(COLOURS)], "linestyle": DASHES[k % len(DASHES)]}
        best = _where_best(side, k, [(_ONE, _ZERO), (_ZERO, _ONE)])
        label = f"playing {name}" if best or len(side.actions) <= len(COLOURS) else None
        axes.plot([0, 1], [float(second), float(first)], label=label, **style)
        kinks |= {x: x * first + (1 - x) * second for x, _ in best}
    envelope: Any = np.array(sorted(kinks.items()), dtype=float).T
    axes.plot(*envelope, color=PALE, linewidth=9, zorder=0, label="the best")
    canvas.mark_corners(axes, [(x, y) for x, y in sorted(kinks.items()) if 0 < x < 1])
    if other.chances:
        chance = float(other.chances[0])
        canvas.mark_own(axes, chance, np.interp(chance, *envelope), "the policy")


def _draw_triangle(axes: Any, side: Side, other: Side) -> None:
    simplex: list[Point] = [tuple(Fraction(j == k) for j in range(3)) for k in range(3)]
    regions = {name: _where_best(side, k, simplex) for k, name in enumerate(side.actions)}
    for k, (name, region) in enumerate(item for item in regions.items() if item[1]):
        points = np.array(region, dtype=float) @ _TRIANGLE
        style = {"facecolor": (COLOURS[k % len(COLOURS)], 0.3), "edgecolor": (INK, 0.45)}
        axes.fill(
            *points.T, hatch=_HATCHES[k % len(_HATCHES)], label=f"{side.name} plays {name}", **style
        )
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


def _where_best(side: Side, action: int, mixtures: Sequence[Point]) -> list[Point]:
    """The corners of the other's mixtures against which this action is a best response."""
    region = list(mixtures)
    for rival in side.payoffs:
        region = clipped(region, [b - a for a, b in zip(side.payoffs[action], rival)], _ZERO)
    return region
