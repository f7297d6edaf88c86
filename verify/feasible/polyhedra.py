"""The corners and faces of a small set, or of a large set's shadow on a few targets.

A shadow is grown from inside. For each facet of the hull of the points found so far, an LP either
confirms it for the whole set or gives a point or a ray beyond it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from verify.errors import TooLarge
from verify.feasible.cones import Cone, Vector, dot, primitive
from verify.feasible.optima import Member
from verify.feasible.system import System
from verify.lp.matrices import combine_rows, scatter, selection, stack
from verify.lp.presolve import presolve, restore
from verify.lp.program import Limits
from verify.numbers import Exact
from verify.rationals import Rationals
from verify.sparse import SparseRows

Point = tuple[Exact, ...]
HalfSpace = tuple[Point, Exact]

MOST_TARGETS = 8
FEW_PARAMETERS = 3  # for which the corners are few, whatever the size of the game
_MOST_VARIABLES = 60


@dataclass(frozen=True)
class Polyhedron:
    """All averages of `vertices`, plus `rays` taken forwards and `lines` taken either way.

    In two dimensions the vertices run counter-clockwise. Where there are lines, a vertex stands
    for all the points that they reach from it.
    """

    names: tuple[str, ...]
    vertices: tuple[Point, ...]
    rays: tuple[Point, ...] = ()
    lines: tuple[Point, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not self.vertices

    @property
    def is_bounded(self) -> bool:
        return not (self.rays or self.lines)

    @cached_property
    def _hull(self) -> Cone:
        generators: list[tuple[Fraction | int, ...]] = [
            (1, *vertex) for vertex in sorted(self.vertices)
        ]
        generators += [(0, *ray) for ray in self.rays]
        return _cone(
            len(self.names) + 1,
            map(primitive, generators),
            (primitive((0, *v)) for v in self.lines),
        )

    @cached_property
    def facets(self) -> tuple[HalfSpace, ...]:
        """Pairs (normal, limit), for normal.x <= limit. None of them can be spared."""
        corners = [primitive((1, *vertex)) for vertex in self.vertices]
        real = (row for row in self._hull.rays if any(dot(row, c) == 0 for c in corners))
        return tuple(sorted(map(_half_space, real)))

    @cached_property
    def equations(self) -> tuple[HalfSpace, ...]:
        """Pairs (normal, limit), for normal.x = limit."""
        return () if self.is_empty else tuple(map(_half_space, self._hull.lines))

    def __contains__(self, point: Sequence[Fraction | int]) -> bool:
        row = primitive((1, *Rationals.of(point, "point").tolist()))
        on_planes = not self.is_empty and not any(dot(line, row) for line in self._hull.lines)
        return on_planes and all(dot(facet, row) >= 0 for facet in self._hull.rays)

    def __repr__(self) -> str:
        lines = [f"Polyhedron over {', '.join(self.names)}" + ", empty" * self.is_empty]
        for label in ("vertices", "rays", "lines"):
            if points := getattr(self, label):
                shown = [f"({', '.join(map(str, point))})" for point in points[:12]]
                lines.append(
                    f"  {label}: {', '.join(shown)}"
                    + f", ... ({len(points):,})" * (len(points) > 12)
                )
        return "\n".join(lines)


def _half_space(row: Vector) -> HalfSpace:
    normal = primitive(-entry for entry in row[1:])
    scale = next(Fraction(new, -old) for new, old in zip(normal, row[1:]) if old)
    return tuple(map(Exact, normal)), Exact(row[0] * scale)


def _negated(row: Vector) -> Vector:
    return tuple(-entry for entry in row)


def _cone(dimension: int, inequalities: Iterable[Vector], equations: Iterable[Vector]) -> Cone:
    cone = Cone(dimension)
    for row in equations:
        cone.cut(row)
        cone.cut(_negated(row))
    for row in inequalities:
        cone.cut(row)
    return cone


def _polyhedron(
    names: Sequence[str], rays: Iterable[Vector], lines: Iterable[Vector]
) -> Polyhedron:
    """From the generators of the cone over it, whose first coordinate is 1 at the polyhedron."""
    rays = sorted(rays)
    vertices = sorted(tuple(Exact.ratio(x, ray[0]) for x in ray[1:]) for ray in rays if ray[0])
    if not vertices:
        return Polyhedron(tuple(names), ())
    if len(names) == 2:
        (x, y), rest = vertices[0], vertices[1:]
        rest.sort(key=lambda v: (v[0] == x, (v[1] - y) / (v[0] - x or 1)))
        vertices[1:] = rest
    directions = [tuple(map(Exact, ray[1:])) for ray in rays if not ray[0]]
    both_ways = [tuple(map(Exact, line[1:])) for line in lines]
    return Polyhedron(tuple(names), tuple(vertices), tuple(directions), tuple(both_ways))


def _from_hull(names: Sequence[str], hull: Cone) -> Polyhedron:
    cone = _cone(hull.dimension, sorted(hull.rays), hull.lines)
    return _polyhedron(names, cone.rays, cone.lines)


def project(system: System, targets: Sequence[Rationals]) -> Polyhedron:
    names = [system.space.formula(target) for target in targets]
    if len(targets) > MOST_TARGETS:
        raise TooLarge(f"project: {len(targets)} targets are more than the limit of {MOST_TARGETS}")
    shadow = SparseRows.from_dense(Rationals.stack([system.padded(target) for target in targets]))
    hull, confirmed = Cone(len(targets) + 1), set()

    def generator(weight: int, vector: Rationals) -> Vector:
        return primitive((weight, *(shadow @ solver.vector(vector)).tolist()))

    if system.is_empty:
        return Polyhedron(tuple(names), ())
    solver = system.quickest
    hull.cut(generator(1, solver.maximize(Rationals.zeros(system.n_columns)).point))
    while True:
        faces = [*hull.lines, *map(_negated, hull.lines), *hull.rays]
        face = next((face for face in faces if face not in confirmed), None)
        if face is None:
            return _from_hull(names, hull)
        best = solver.maximize(combine_rows(-Rationals.of(face[1:]), shadow))
        if best.value is None:
            hull.cut(generator(0, best.ray))
        elif best.value > face[0]:
            hull.cut(generator(1, best.point))
        else:
            confirmed.add(face)


def whole(system: System) -> Polyhedron:
    """The set itself: over its parameters if it has any, else over the playable entries."""
    space, count = system.space, len(system.space.parameters)
    columns = np.arange(count) if count else space.first + space.live
    if 0 < count <= FEW_PARAMETERS:
        return project(system, [space.linear(name, "target") for name in space.parameters])
    program, steps = presolve(system.program)
    n = program.shape[1]
    if n > _MOST_VARIABLES:
        raise TooLarge(
            f"the set has {n:,} unknowns, too many to list its corners (the limit is"
            f" {_MOST_VARIABLES}); project it on two or three targets"
        )
    matrix = stack([selection(np.arange(n), n), program.matrix], n).dense()
    limits = Limits.concatenate([program.limits, program.row_limits])

    def rows(mask: np.ndarray, ends: Rationals, sign: int) -> list[Vector]:
        return [
            primitive((sign * ends[k], *(matrix[k] * -sign).tolist())) for k in np.flatnonzero(mask)
        ]

    fixed, lower, upper = limits.fixed, limits.lower, limits.upper
    inequalities = rows(upper.finite & ~fixed, upper.values, 1) + rows(
        lower.finite & ~fixed, lower.values, -1
    )
    cone = _cone(n + 1, [(1,) + (0,) * n, *sorted(inequalities)], rows(fixed, upper.values, 1))

    def seen(generator: Vector) -> Vector:
        vector = Rationals.of(generator[1:]) / (generator[0] or 1)
        full = restore(steps, vector, is_point=generator[0] > 0)
        return primitive((int(generator[0] > 0), *full[columns].tolist()))

    names = space.parameters or [space.name(position) for position in space.live]
    rays, lines = list(map(seen, cone.rays)), list(map(seen, cone.lines))
    if system.has_helpers and any(ray[0] for ray in rays):  # some corners now lie inside
        return _from_hull(names, _cone(len(names) + 1, sorted(set(rays)), lines))
    return _polyhedron(names, rays, lines)


def corners(system: System) -> tuple[list[Member], list[Rationals]]:
    """The members at the set's vertices, and the rewards' directions in which it has no end."""
    shape, space = whole(system), system.space

    def member(coordinates: Point, *, is_point: bool) -> Member:
        values = Rationals.of(coordinates)
        if system.reduced:
            return Member(*space.read(system.reduced.at(values, is_point=is_point)))
        return Member(scatter(space.size, (space.live, values)).reshape(space.shape), {})

    directions = [member(ray, is_point=False).reward for ray in shape.rays + shape.lines]
    directions += [-line for line in directions[len(shape.rays) :]]
    return [member(vertex, is_point=True) for vertex in shape.vertices], directions
