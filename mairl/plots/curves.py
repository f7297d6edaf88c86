"""The gap against a parameter, and a sampler's guarantee against its samples."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mairl.parallel import run_all
from mairl.plots import canvas
from mairl.plots.canvas import BLUE, COLOURS, DASHES, GREY, INK, PALE, RED, Window
from verify.errors import InputError, TooLarge
from verify.gap import certify
from verify.numbers import exact, to_float
from verify.problem import Problem
from verify.symbolic.conditions import conditions
from verify.symbolic.intervals import RealSet
from verify.symbolic.model import as_field, at_values

if TYPE_CHECKING:
    from mairl.sampling import Run

Gaps = tuple[float, float]  # over all states, and from the start
_STEPS = 24
_SMALL_STATES = 30  # up to which the exact set is found too, and bends get more points
_HALVINGS, _BEND = 3, 0.004  # a bend is a share of the picture's height


def draw_gap(
    problem: Problem,
    axes: Any,
    unknown: str,
    over: Any,
    *,
    concept: str,
    from_start: bool,
    executor: Executor | None,
) -> None:
    if problem.policy is None or problem.reward is None:
        raise InputError("plot: the gap needs a policy and a reward")
    field = as_field(problem, unknown)
    name, own = field.names[0], exact(field.point[0])
    solution, valid = RealSet(()), RealSet()
    if is_small := problem.game.n_states <= _SMALL_STATES:
        try:
            result = conditions(problem, name, concept=concept, from_start=from_start)
            solution, valid = result.solution, result.domain.ranges[0]
        except TooLarge:
            is_small = False
    chosen = canvas.windows(over, [name]).get(name)
    low, high = chosen or _window(problem, name, own, solution, valid)
    ends = [exact(end.low) if end.is_rational else exact(end.decimal(9)) for end in solution.ends]
    grid = [low + (high - low) * Fraction(k, _STEPS) for k in range(_STEPS + 1)]
    first = {x for x in (*grid, *ends, own) if low <= x <= high}
    measure = partial(_gaps, problem, name, concept)
    places, gaps = _curve(measure, first, _HALVINGS * is_small, executor)
    if np.isnan(gaps[:, 0]).all():
        try:
            certify(*at_values(problem, {name: places[0]}), concept=concept)
        except InputError as error:
            if chosen is None:
                raise
            raise InputError(f"over: no game in this window is valid ({error})") from None
    x = np.array(places, dtype=float)
    axes.plot(
        x,
        gaps[:, 0],
        color=BLUE,
        linewidth=2,
        zorder=3,
        label="gap" + " over all states" * (problem.game.n_states > 1),
    )
    top = _top(gaps[[x in first for x in places]])
    if not np.allclose(gaps[:, 0], gaps[:, 1], atol=1e-3 * top, equal_nan=True):
        axes.plot(x, gaps[:, 1], "--", color=RED, linewidth=2, zorder=4, label="gap from the start")
    axes.set(xlim=(float(low), float(high)), ylim=(-0.04 * top, 1.08 * top), ylabel="gap")
    axes.set(xlabel=canvas.text(name), title="The most that anyone gains by deviating")
    _shade(axes, solution, "an equilibrium" + " from the start" * from_start)
    if own in places:
        canvas.mark_own(axes, own, gaps[places.index(own), 0], f"this game: {canvas.number(own)}")
    canvas.legend(axes)


def draw_progress(runs: Sequence[Run], axes: Any) -> None:
    for number, run in enumerate(runs):
        rounds = [each for each in run.history if each.samples and each.epsilon > 0]
        samples, epsilons = [r.samples for r in rounds], [r.epsilon for r in rounds]
        same = sum(other.method == run.method for other in runs) > 1
        label = f"{run.method}{f', run {number + 1}' * same}: {run.samples:,} samples"
        style = {"color": COLOURS[number % len(COLOURS)], "linestyle": DASHES[number % len(DASHES)]}
        axes.plot(
            samples,
            epsilons,
            linewidth=2,
            marker="o",
            markevery=[-1] * bool(rounds),
            label=label,
            **style,
        )
    for target in sorted({run.target for run in runs if run.target}):
        axes.axhline(target, color=GREY, linewidth=1, linestyle=":", label=f"target {target:g}")
    axes.set(xscale="log", yscale="log", xlabel="samples", ylabel="proven error in the gap, ε")
    axes.set_title("The guarantee as samples grow")
    canvas.legend(axes)


def _curve(
    measure: Callable[[Fraction], Gaps],
    first: set[Fraction],
    halvings: int,
    executor: Executor | None,
) -> tuple[list[Fraction], Any]:
    """The gaps at the first places, and at more where the curve bends or the game stops."""
    found: dict[Fraction, Gaps] = {}
    wanted, top = sorted(first), None
    for _ in range(halvings + 1):
        found.update(zip(wanted, run_all(measure, wanted, executor, description="gap")))
        places = sorted(found)
        gaps = np.array([found[x] for x in places])
        if not np.isfinite(gaps).any():
            break
        heights = np.minimum(gaps / (top := top or _top(gaps)), 2)
        shares = np.array(
            [[(b - a) / (c - a)] for a, b, c in zip(places, places[1:], places[2:])], float
        )
        chords = heights[:-2] + shares * (heights[2:] - heights[:-2])
        bends = np.pad((abs(heights[1:-1] - chords) > _BEND).any(axis=1), 1)
        halved = bends[1:] | bends[:-1] | np.diff(np.isnan(gaps[:, 0]))
        wanted = [(places[k] + places[k + 1]) / 2 for k in np.flatnonzero(halved)]
    return places, gaps


def _top(gaps: Any) -> Any:
    """A discount near 1 can send the gap up without limit, which would flatten all the rest."""
    canvas.require_drawable([np.nanmax(gaps)])
    return min(np.nanmax(gaps), 4 * np.nanquantile(gaps[:, 0], 0.85) or np.inf) or 1


def _window(
    problem: Problem, name: str, own: Fraction, solution: RealSet, valid: RealSet
) -> Window:
    ends = [
        end and exact(end.decimal(9))
        for end in (valid.intervals[0].lower, valid.intervals[-1].upper)
    ]
    written = problem.template.discount.text if problem.parameters else None
    if ends == [None, None] and name in ("discount", written):
        ends = [Fraction(0), Fraction(1)]
    return canvas.window([own, *(exact(end.decimal(3)) for end in solution.ends)], *ends)


def _gaps(problem: Problem, name: str, concept: str, value: Fraction) -> Gaps:
    """NaN where the game is not valid."""
    try:
        changed = at_values(problem, {name: value})
        largest = float(np.abs(np.asarray(changed.reward, float)).max())
        width = exact(largest * 1e-6) if 0 < largest * 1e-6 < np.inf else None
        verdict = certify(*changed, concept=concept, width=width)
    except TooLarge:
        raise
    except InputError:
        return np.nan, np.nan
    perfect, start = verdict.perfect_bounds, verdict.start_bounds or verdict.perfect_bounds
    return to_float(*perfect[0].as_integer_ratio()), to_float(*start[0].as_integer_ratio())


def _shade(axes: Any, solution: RealSet, what: str) -> None:
    left, right = axes.get_xlim()
    beyond = 2 * left - right, 2 * right - left
    if solution:
        written = canvas.intervals(solution)
        label = f"{what}: {written}" if len(written) < 50 else what
        axes.fill([], [], facecolor=PALE, label=label)
    for each in solution.intervals:
        low = left if each.lower is None else np.clip(float(each.lower), *beyond)
        high = right if each.upper is None else np.clip(float(each.upper), *beyond)
        axes.axvspan(low, high, color=PALE, linewidth=4 * each.is_point, zorder=0)
        for end, is_closed in ((each.lower, each.low_closed), (each.upper, each.high_closed)):
            if end is not None and left <= float(end) <= right:
                style = {"markerfacecolor": INK if is_closed else "white", "clip_on": False}
                axes.plot(float(end), 0, "o", color=INK, markersize=6, zorder=5, **style)
