"""The state graph: what the policy plays in each state, and where play can go from there."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from mairl.plots import canvas
from mairl.plots.canvas import BLUE, GREY, HALO, INK, PALE
from verify.game import Game
from verify.play import JointPolicy, Policy, joint_table
from verify.problem import Problem
from verify.sparse import SparseRows

MOST_STATES = 12
_MOST_DETOURS = 40  # arrows that only a deviation takes
_MOST_LABELS = 30
_MOST_PLAYERS = 4
_LINE = 0.19  # inches, which are the units here


@dataclass(frozen=True)
class _Box:
    centre: complex
    half: complex  # of its width and height

    def holds(self, points: Any) -> Any:
        offsets = points - self.centre
        margin = self.half + 0.04 + 0.04j
        return (abs(offsets.real) < margin.real) & (abs(offsets.imag) < margin.imag)

    def edge(self, direction: complex) -> complex:
        reach = max(abs(direction.real) / self.half.real, abs(direction.imag) / self.half.imag)
        return self.centre + direction / reach


def draw(problem: Problem, axes: Any, *, resize: bool) -> None:
    game, policy = problem.game, problem.policy
    chances = _Chances(game, policy)
    shown = _nearest_states(game, chances)
    labels = {state: _describe(game, policy, state) for state in shown}
    boxes = _layout(labels)
    for state, (title, *lines) in labels.items():
        _draw_box(axes, boxes[state], title, lines, is_terminal=bool(game.terminal[state]))
    played = {(s, t): p for s in shown for t, p in chances.played(s).items() if t in boxes}
    detours = [(s, t) for s in shown for t in chances.possible(s) if t in boxes]
    detours = [pair for pair in detours if pair not in played]
    notes = [f"{len(shown)} of {game.n_states:,} states"] * (len(shown) < game.n_states)
    if policy is not None and len(detours) > _MOST_DETOURS:
        detours, notes = [], [*notes, "without deviations"]
    arrows = [_arrow(boxes[source], boxes[target]) for source, target in played]
    _draw_arrows(axes, arrows, BLUE, linewidths=[1 + 1.2 * float(p) for p in played.values()])
    for points, (source, target) in zip(arrows, played if len(played) <= _MOST_LABELS else ()):
        place = points[len(points) // 2 if source == target else len(points) * 2 // 5]
        label, style = canvas.number(played[source, target]), {"bbox": HALO, "size": 9, "zorder": 4}
        axes.text(place.real, place.imag, label, ha="center", va="center", **style)
    arrows = [_arrow(boxes[source], boxes[target]) for source, target in detours]
    _draw_arrows(axes, arrows, GREY, linewidths=1, linestyles="--")
    if played:
        axes.plot([], [], color=BLUE, linewidth=2, label="under the policy, with its chance")
    if detours:
        label = "possible" if policy is None else "only after a deviation"
        axes.plot([], [], "--", color=GREY, linewidth=1, label=label)
    title = canvas.text(problem.title, 70) or "States" + " and policy" * (policy is not None)
    axes.set_title(title + f" ({', '.join(notes)})" * bool(notes))
    axes.set(aspect="equal")
    axes.set_axis_off()
    axes.margins(0.02)
    if resize:  # so that a unit is an inch, and the boxes fit their text
        axes.get_figure().set_layout_engine("none")
        axes.get_figure().set_size_inches(1.04 * axes.dataLim.size)
        axes.set_position((0, 0, 1, 1))
    canvas.legend(axes)


class _Chances:
    """The next states of one state at a time, so that a large game costs little."""

    def __init__(self, game: Game, policy: Policy | None) -> None:
        self.game, self.joint = game, None if policy is None else joint_table(game, policy)

    def possible(self, state: int) -> list[int]:
        rows = state * self.game.n_joint + np.flatnonzero(self.game.playable[state])
        steps = self.game.transitions
        return (
            []
            if self.game.one_shot
            else np.unique(steps.indices[steps.entries_of(rows)[0]]).tolist()
        )

    def played(self, state: int) -> dict[int, Fraction]:
        if self.joint is None or self.game.terminal[state] or self.game.one_shot:
            return {}
        weights = self.joint[state].ravel()
        used = np.flatnonzero(weights.signs)
        rows = self.game.transitions.take(state * self.game.n_joint + used)
        flows = rows.data * weights[used[rows.row_of_entry]]
        shape = 1, self.game.n_states
        totals = SparseRows.from_entries(np.zeros_like(rows.indices), rows.indices, flows, shape)
        return dict(zip(totals.indices.tolist(), totals.data.tolist()))


def _nearest_states(game: Game, chances: _Chances) -> list[int]:
    """All states if they are few, and else the first that the policy reaches."""
    if game.n_states <= MOST_STATES:
        return list(range(game.n_states))
    found = [0] if game.start is None else np.flatnonzero(game.start.signs)[:MOST_STATES].tolist()
    for following in (chances.played, chances.possible):
        for state in found:
            found += [target for target in following(state) if target not in found][
                : MOST_STATES - len(found)
            ]
        if len(found) > 2:
            break
    return found


def _describe(game: Game, policy: Policy | None, state: int) -> list[str]:
    title = "the game" if game.one_shot else canvas.text(game.states[state], 28)
    if game.start is not None and game.start[state]:
        title += (
            " (start)" if game.start[state] == 1 else f" (start {canvas.number(game.start[state])})"
        )
    if game.terminal[state] or policy is None:
        return [title] + ["the end"] * bool(game.terminal[state])
    if isinstance(policy, JointPolicy):
        table, lines = policy.table[state], []
        for joint in map(tuple, np.argwhere(table.signs)[: _MOST_PLAYERS + 1]):
            names = (canvas.text(own[action], 16) for own, action in zip(game.actions, joint))
            lines.append(f"{', '.join(names)}: {canvas.number(table[joint])}")
    else:
        seats = zip(game.players, game.actions, policy)
        lines = [
            f"{canvas.text(name, 16)}: {_mixture(own, table[state])}" for name, own, table in seats
        ]
    return [title, *lines[:_MOST_PLAYERS]] + ["…"] * (len(lines) > _MOST_PLAYERS)


def _mixture(actions: Any, chances: Any) -> str:
    used = np.lexsort((-chances.floats, -chances.signs))[: chances.signs.sum()].tolist()
    if len(used) == 1:
        return canvas.text(actions[used[0]], 20)
    parts = [f"{canvas.text(actions[k], 14)} {canvas.number(chances[k])}" for k in sorted(used[:3])]
    return ", ".join(parts + ["…"] * (len(used) > 3))


def _layout(labels: dict[int, list[str]]) -> dict[int, _Box]:
    """Clockwise round an ellipse, which grows until no two boxes crowd each other."""
    halves = {
        state: complex(
            max(_width(lines[0], "bold", 10), *map(_width, lines)) + 0.3, _LINE * len(lines) + 0.18
        )
        / 2
        for state, lines in labels.items()
    }
    count = len(labels)
    widest, tallest = (max(getattr(h, part) for h in halves.values()) for part in ("real", "imag"))
    ring = -np.exp(-2j * np.pi * np.arange(count) / count) * (count > 1)
    ring = ring.real + 0.8j * ring.imag
    apart = (ring[:, None] - ring)[~np.eye(count, dtype=bool)]
    room = np.maximum(abs(apart.real) / (2 * widest + 1.1), abs(apart.imag) / (2 * tallest + 0.8))
    centres = ring / room.min(initial=1e9) * (1.15 if count > 2 else 1.1)
    return {state: _Box(centre, halves[state]) for state, centre in zip(labels, centres)}


def _width(line: str, weight: str = "normal", size: int = 9) -> float:
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(weight=weight, size=size)
    return float(text_to_path.get_text_width_height_descent(line, font, ismath=False)[0]) / 72


def _draw_box(axes: Any, box: _Box, title: str, lines: list[str], *, is_terminal: bool) -> None:
    from matplotlib.patches import FancyBboxPatch

    corner, size = box.centre - box.half, 2 * box.half
    style: dict[str, Any] = {
        "boxstyle": "round,pad=0,rounding_size=0.1",
        "edgecolor": INK,
        "zorder": 3,
    }
    fill = "#EEEEEE" if is_terminal else PALE
    axes.add_patch(
        FancyBboxPatch((corner.real, corner.imag), size.real, size.imag, facecolor=fill, **style)
    )
    for number, line in enumerate([title, *lines]):
        height = box.centre.imag + _LINE * (len(lines) / 2 - number)
        font = {"size": 9} if number else {"size": 10, "weight": "bold"}
        axes.text(box.centre.real, height, line, ha="center", va="center", zorder=4, **font)


def _arrow(source: _Box, target: _Box) -> Any:
    """Points along it, as complex numbers."""
    along = np.linspace(0, 1, 400)
    if source is target:  # a circle on the outer side
        outward = source.centre / abs(source.centre) if source.centre else 1j
        points = source.edge(outward) + outward * (0.17 - 0.27 * np.exp(2j * np.pi * along))
    else:  # bent to its left, so that the way back is a different curve
        span = target.centre - source.centre
        points = (
            source.centre + span * along + 0.6j * span * along * (1 - along) / max(1, abs(span) / 3)
        )
    return points[~(source.holds(points) | target.holds(points))]


def _draw_arrows(axes: Any, arrows: list[Any], colour: str, **style: Any) -> None:
    from matplotlib.collections import LineCollection, PolyCollection

    shafts, heads = [], []
    for points in arrows:
        shaft = points[abs(points - points[-1]) > 0.1]
        heading = (points[-1] - shaft[-1]) / abs(points[-1] - shaft[-1])
        head = points[-1] + heading * np.array([0, -0.14 + 0.055j, -0.14 - 0.055j])
        shafts.append(np.column_stack([shaft.real, shaft.imag])[::-4])
        heads.append(np.column_stack([head.real, head.imag]))
    if arrows:
        axes.add_collection(LineCollection(shafts, colors=colour, zorder=2, **style))
        axes.add_collection(PolyCollection(heads, facecolors=colour, linewidths=0, zorder=2))
