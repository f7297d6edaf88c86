"""The values of two parameters at which the policy is an equilibrium.

If the reward is linear in them this is a polygon, with exact corners from linear programs.
Otherwise its sides are curves, and the corners come from resultants of their polynomials.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import fmpq_poly

from mairl.plots import canvas
from mairl.plots.canvas import BLUE, GREY, INK, PALE, Window
from verify.numbers import exact
from verify.symbolic.conditions import Conditions
from verify.symbolic.intervals import RealSet
from verify.symbolic.logic import Constraint
from verify.symbolic.ratios import Field, Key, Polynomial, univariate, variables
from verify.symbolic.reals import Real, real_roots

if TYPE_CHECKING:
    from verify.feasible.polyhedra import Polyhedron

Point = tuple[Fraction, ...]
Tables = Mapping[Constraint, Any]  # the coefficients of each, in floats
_PIXELS = 500
_ORDERS = ((0, 1), (1, 0))  # the coordinate that is rational, and the other
_MOST_CURVES, _MOST_DEGREE = 12, 8  # for which corners are sought


def clipped(polygon: list[Point], normal: Sequence[Fraction], limit: Fraction) -> list[Point]:
    """The part of a convex polygon where normal . x <= limit."""
    excess = [sum(a * x for a, x in zip(normal, point)) - limit for point in polygon]
    kept = []
    for k, point in enumerate(polygon):
        if excess[k] * excess[k - 1] < 0:
            share = excess[k] / (excess[k] - excess[k - 1])
            kept.append(tuple(x + share * (y - x) for x, y in zip(point, polygon[k - 1])))
        kept += [point] * (excess[k] <= 0)
    return list(dict.fromkeys(kept))


def draw_polygon(
    shape: Polyhedron, axes: Any, own: Sequence[Fraction] | None, over: Mapping[str, Window]
) -> None:
    marks = [*shape.vertices, *([own] if own else [])]
    limits = [over.get(n) or canvas.window(p[k] for p in marks) for k, n in enumerate(shape.names)]
    (left, right), (bottom, top) = limits
    _frame(axes, shape.names, limits, "Feasible rewards" + ": there are none" * shape.is_empty)
    if not shape.is_empty:
        # A wider frame keeps its own sides out of sight, so that every drawn side is a true one.
        xs, ys = (2 * left - right, 2 * right - left), (2 * bottom - top, 2 * top - bottom)
        polygon: list[Point] = [(xs[0], ys[0]), (xs[1], ys[0]), (xs[1], ys[1]), (xs[0], ys[1])]
        opposite = [(tuple(-a for a in normal), -limit) for normal, limit in shape.equations]
        for normal, limit in (*shape.facets, *shape.equations, *opposite):
            polygon = clipped(polygon, normal, limit)
        label = "feasible" + ", and unbounded" * (not shape.is_bounded)
        corners = np.array(polygon, dtype=float).reshape(-1, 2).T
        if len(polygon) > 2:
            axes.fill(*corners, facecolor=PALE, edgecolor=BLUE, linewidth=2, label=label)
        else:
            axes.plot(*corners, color=BLUE, linewidth=3, label=label)
        canvas.mark_corners(axes, () if shape.lines else shape.vertices)
    _finish(axes, own)


def draw_curved(result: Conditions, axes: Any, over: Mapping[str, Window]) -> None:
    domain, own = result.domain, list(map(exact, result.model.field.point))
    constraints = [*domain.constraints, *(each.constraint for each in result.needed)]
    curves = _factors(result.model.field, constraints)
    corners = list(_corners([key.polynomial for key in curves], constraints))
    limits = []
    for k, (name, valid) in enumerate(zip(result.unknown, domain.ranges)):
        ends = (valid.intervals[0].lower, valid.intervals[-1].upper)
        marks = [own[k], *(float(corner[k]) for corner in corners)]
        limits.append(over.get(name) or canvas.window(marks, *(e and float(e) for e in ends)))
    title = "Where the policy is an equilibrium" + " from the start" * result.from_start
    _frame(axes, result.unknown, limits, title)
    # Cell centres never fall on the domain's edge, where a side would be drawn twice.
    steps = (np.arange(-1, _PIXELS + 1) + 0.5 + 1e-4) / _PIXELS
    x, y = (float(low) + float(high - low) * steps for low, high in limits)
    tables = {each: _table(each.polynomial) for each in constraints}
    is_valid = _all_hold({each: tables[each] for each in domain.constraints}, x, y)
    inside = _all_hold(tables, x, y)
    if not is_valid[1:-1, 1:-1].all():
        axes.contourf(x, y, ~is_valid, [0.5, 2], colors="#E4E4E4", zorder=0)
        axes.fill(
            [],
            [],
            facecolor="#E4E4E4",
            label="not a valid game" + ", as assumed" * bool(result.assumed),
        )
    if inside.any():
        axes.contourf(x, y, inside, [0.5, 2], colors=PALE, zorder=1)
        axes.fill([], [], facecolor=PALE, edgecolor=BLUE, label="an equilibrium")
    sides = [_draw_side(axes, key.polynomial, on, tables, x, y) for key, on in curves.items()]
    if not inside.any() and (any(sides) or corners):
        style = {"color": BLUE, "linewidth": 2} if any(sides) else {"color": INK, "linewidth": 0}
        axes.plot([], [], marker="o" * (not any(sides)), label="an equilibrium", **style)
    elif not inside.any():
        axes.text(
            0.5, 0.9, "no region in this window", ha="center", color=GREY, transform=axes.transAxes
        )
    strict = [each for each in constraints if each.relation in (">", "!=")]
    canvas.mark_corners(axes, corners, [c for c in corners if _vanishes_at(strict, c)])
    _finish(axes, own)


def _frame(axes: Any, names: Sequence[str], limits: Sequence[Window], title: str) -> None:
    x, y = (tuple(map(float, pair)) for pair in limits)
    axes.set(xlabel=canvas.text(names[0], 60), ylabel=canvas.text(names[1], 50), title=title)
    axes.set(xlim=x, ylim=y)


def _finish(axes: Any, own: Sequence[Fraction] | None) -> None:
    if own:
        canvas.mark_own(axes, own[0], own[1], f"this game: ({', '.join(map(canvas.number, own))})")
    canvas.legend(axes, 3)


def _factors(field: Field, constraints: Sequence[Constraint]) -> dict[Key, list[Constraint]]:
    """Each curve, with the constraints that vanish on it."""
    curves: dict[Key, list[Constraint]] = {}
    for each in constraints:
        for factor, _ in field.factor(each.polynomial)[1]:
            curves.setdefault(Key(factor), []).append(each)
    return curves


def _table(polynomial: Polynomial) -> Any:
    """Its coefficients over a positive constant, in floats, which only shade the picture."""
    table = np.zeros([max(0, int(degree)) + 1 for degree in polynomial.degrees()])
    tops = fmpq_poly(polynomial.coeffs()).numer().coeffs()
    largest = int(max(map(abs, tops), default=1))
    for powers, top in zip(polynomial.monoms(), tops):
        table[tuple(map(int, powers))] = int(top) / largest
    return table


def _on_grid(table: Any, x: Any, y: Any) -> Any:
    across, up = (np.vander(*pair, increasing=True) for pair in zip((x, y), table.shape))
    return up @ (across @ table).T


def _all_hold(tables: Tables, x: Any, y: Any) -> Any:
    holds = np.full((len(y), len(x)), all(each.relation != "==" for each in tables))
    for each, table in tables.items():
        if each.relation != "!=" and holds.any():
            holds &= _on_grid(table, x, y) >= 0
    return holds


def _draw_side(
    axes: Any, curve: Polynomial, vanishing: list[Constraint], tables: Tables, x: Any, y: Any
) -> bool:
    """The parts of a curve on which the constraints hold. Those that vanish on it hold there."""
    from contourpy import contour_generator

    others = [c for c in tables if c.polynomial and c not in vanishing and c.relation != "!="]
    if any(each.relation == "==" for each in others):
        return False
    is_open = any(each.relation in (">", "!=") for each in vanishing)
    style = {"color": BLUE, "linewidth": 2, "linestyle": ":" if is_open else "-", "zorder": 3}
    drawn = False
    for line in contour_generator(x, y, _on_grid(_table(curve), x, y)).lines(0):
        (across, up), on = np.array(line).T, np.arange(len(line))
        for each in others:
            if len(on):
                on = on[np.polynomial.polynomial.polyval2d(across[on], up[on], tables[each]) >= 0]
        if len(on):
            is_on = np.isin(np.arange(len(line)), on)
            axes.plot(across, np.where(is_on, up, np.nan), clip_on=False, **style)
            drawn = not is_open
    return drawn


def _corners(curves: list[Polynomial], constraints: list[Constraint]) -> Iterator[tuple[Real, ...]]:
    """Where two curves meet on the region's edge, if at least one coordinate is rational."""
    if len(curves) > _MOST_CURVES or any(c.total_degree() > _MOST_DEGREE for c in curves):
        return
    found: list[tuple[Real, ...]] = []
    for (first, second), (fixed, free) in (
        (p, o) for p in combinations(curves, 2) for o in _ORDERS
    ):
        if free not in variables(first) + variables(second):
            continue
        for root in real_roots(univariate(first.resultant(second, free))):
            if root.is_rational:
                meeting = [Constraint(first, "=="), Constraint(second, "==")]
                values = _slice([*meeting, *constraints], fixed, root.low)
                for end in values.ends:
                    corner = (root, end) if fixed == 0 else (end, root)
                    if corner not in found:
                        found.append(corner)
                        yield corner


def _vanishes_at(constraints: list[Constraint], corner: tuple[Real, ...]) -> bool:
    fixed = 0 if corner[0].is_rational else 1
    lines = (univariate(c.polynomial.subs({fixed: corner[fixed].low})) for c in constraints)
    return any(corner[1 - fixed].sign_of(line) == 0 for line in lines)


def _slice(constraints: list[Constraint], fixed: int, value: Any) -> RealSet:
    """The other coordinate's values, strict inequalities taken as weak."""
    values = RealSet()
    for each in constraints:
        if each.relation != "!=":
            line = univariate(each.polynomial.subs({fixed: value}))
            values = values.where(line, "==" if each.relation == "==" else ">=")
    return values
