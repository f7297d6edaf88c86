"""The double description method: from the inequalities of a cone to its generators.

The cone {x : a.x >= 0 for every row a} is the set of sums of its lines and of non-negative
multiples of its extreme rays. Rows are added one at a time. A row that cuts a line turns it into a
ray; any other row keeps the rays on its side and joins each adjacent pair that it separates. Two
rays are adjacent when no third is tight on all the rows that both are tight on. By polarity the
same routine finds facets from generators. All vectors are integer, so nothing is rounded.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from operator import mul

from verify.errors import TooLarge

Vector = tuple[int, ...]

MOST_RAYS = 5_000


def dot(left: Sequence[int], right: Sequence[int]) -> int:
    return sum(map(mul, left, right))


def primitive(vector: Iterable[Fraction | int]) -> Vector:
    """The shortest integer vector in the same direction."""
    entries = list(vector)
    scale = math.lcm(*(entry.denominator for entry in entries))
    whole = [entry.numerator * (scale // entry.denominator) for entry in entries]
    divisor = math.gcd(*whole) or 1
    return tuple(entry // divisor for entry in whole)


def _combine(a: int, left: Vector, b: int, right: Vector) -> Vector:
    return primitive(a * x + b * y for x, y in zip(left, right, strict=True))


class Cone:
    """The whole space at first; each `cut` intersects it with a half-space."""

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension
        self.lines: list[Vector] = [
            tuple(int(i == j) for j in range(dimension)) for i in range(dimension)
        ]
        # Each extreme ray, with a bit set for every cut that it is tight on.
        self.rays: dict[Vector, int] = {}
        self.cuts = 0

    def cut(self, row: Vector) -> None:
        """Keep the points with row.x >= 0."""
        bit = 1 << self.cuts
        self.cuts += 1
        crossing = next((line for line in self.lines if dot(row, line)), None)
        if crossing is None:
            self._cut_rays(row, bit)
        else:
            self._cut_line(row, bit, crossing)

    def _cut_line(self, row: Vector, bit: int, crossing: Vector) -> None:
        self.lines.remove(crossing)
        if dot(row, crossing) < 0:
            crossing = tuple(-entry for entry in crossing)
        height = dot(row, crossing)

        def onto_plane(vector: Vector) -> Vector:
            return _combine(height, vector, -dot(row, vector), crossing)

        self.lines = [onto_plane(line) for line in self.lines]
        self.rays = {onto_plane(ray): tight | bit for ray, tight in self.rays.items()}
        self.rays[crossing] = bit - 1

    def _cut_rays(self, row: Vector, bit: int) -> None:
        sides = [(ray, tight, dot(row, ray)) for ray, tight in self.rays.items()]
        kept = {ray: tight if side else tight | bit for ray, tight, side in sides if side >= 0}
        inside = [entry for entry in sides if entry[2] > 0]
        outside = [entry for entry in sides if entry[2] < 0]
        needed = self.dimension - len(self.lines) - 2
        for lost, lost_tight, depth in outside:
            near = [t for t in self.rays.values() if (t & lost_tight).bit_count() >= needed]
            for ray, tight, height in inside:
                shared = tight & lost_tight
                if shared.bit_count() >= needed and sum(t & shared == shared for t in near) == 2:
                    kept[_combine(height, lost, -depth, ray)] = shared | bit
            if len(kept) > MOST_RAYS:
                raise TooLarge(
                    f"the set has too many corners to list (the work passed {MOST_RAYS:,}); "
                    "project it on two or three parameters, or narrow it with a prior"
                )
        self.rays = kept
