"""One extreme equilibrium of a two-player one-shot game, by complementary pivoting.

From the pair of origins, drop one label and pivot in the two best-response polytopes by turns,
each time on the label just picked up, until the dropped one returns (Lemke and Howson, 1964).
Path lengths differ wildly between labels, so half of the pivots follow one path to its end and
half try the others with a growing allowance.

Paths are followed in floats, with the right sides slightly perturbed against ties, and the last
bases are solved exactly. If floats keep failing, one path is followed with exact pivots.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import Any

import numpy as np

from verify.deadline import NEVER, Deadline
from verify.equilibria.bimatrix import Pair
from verify.equilibria.labels import members
from verify.equilibria.polytope import Polytope
from verify.equilibria.tableaux import Array

Pivot = Callable[[int], int]  # from the entering variable to the leaving one
FIRST_ALLOWANCE = 16
FLOAT_FAILURES = 8


def lemke_howson(row: Array, column: Array, deadline: Deadline = NEVER, *, seed: int = 0) -> Pair:
    """An exact equilibrium, for integer payoffs indexed [row action, column action]."""
    sides = Polytope(column.T), Polytope(row)
    for bases in islice(_float_ends(sides, deadline, seed), FLOAT_FAILURES):
        if bases and (pair := _equilibrium_at(sides, bases)):
            return pair
    return exact_path(sides, 0, deadline)


def exact_path(sides: tuple[Polytope, Polytope], label: int, deadline: Deadline = NEVER) -> Pair:
    """The end of one label's path under the lexicographic rule, which cannot cycle."""
    first, second = _ExactWalker(sides[0]), _ExactWalker(sides[1])
    for _ in _path(sides, (first.pivot, second.pivot), label):
        deadline.check()
    return sides[0].feasible_mix(first.basis), sides[1].feasible_mix(second.basis)


def _path(
    sides: tuple[Polytope, Polytope], pivots: tuple[Pivot, Pivot], label: int
) -> Iterator[None]:
    """Pivot along the path of `label`, in the first polytope's numbering, pausing after each."""
    n_labels, shifts = sides[0].n_labels, (0, sides[1].dimension)
    side, entering = int(label >= sides[0].dimension), label
    while True:
        leaving = pivots[side]((entering + shifts[side]) % n_labels)
        side, entering = 1 - side, (leaving - shifts[side]) % n_labels
        if entering == label:
            return
        yield


def _float_ends(
    sides: tuple[Polytope, Polytope], deadline: Deadline, seed: int
) -> Iterator[tuple[int, int] | None]:
    """The bases at which paths end, soonest first; None for a path that floats lost."""
    random = np.random.default_rng(seed)
    columns = [np.ascontiguousarray(side.floats.T) for side in sides]
    limits: list[Any] = [1 + _nudge(side.floats) * random.random(side.n_rows) for side in sides]

    def follow(label: int) -> Iterator[tuple[int, int] | None]:
        first, second = map(_FloatWalker, columns, limits)
        visited = None  # Brent's test for a cycle
        for step, _ in enumerate(_path(sides, (first.pivot, second.pivot), label), 1):
            deadline.check()
            if visited == (first.basis, second.basis):
                raise FloatingPointError
            if step.bit_count() == 1:
                visited = first.basis, second.basis
            yield None
        yield first.basis, second.basis

    labels = random.permutation(sides[0].n_labels).tolist()

    def scouts() -> Iterator[tuple[int, int] | None]:
        for doublings in count():
            for label in labels[1:]:
                yield from islice(follow(label), FIRST_ALLOWANCE << doublings)

    while True:
        try:
            with np.errstate(all="raise", under="ignore"):
                steps = zip(follow(labels[0]), scouts(), strict=False)
                end = next(bases for both in steps for bases in both if bases)
        except (FloatingPointError, np.linalg.LinAlgError):
            end = None
        yield end
        random.shuffle(labels)


def _nudge(matrix: Array) -> float:
    """Far below the usual difference of payoffs, which one huge penalty makes tiny."""
    steps = np.abs(np.diff(matrix[:50], axis=0))
    return max(1e-8 * float(np.median(steps[steps > 0])), 1e-15) if steps.any() else 1e-9


def _equilibrium_at(sides: tuple[Polytope, Polytope], bases: tuple[int, int]) -> Pair | None:
    if bases[0] == sides[0].origin:
        return None
    try:
        x, y = sides[0].mix(bases[0]), sides[1].mix(bases[1])
    except ZeroDivisionError:
        return None
    return (x, y) if x and y else None


class _FloatWalker:
    """Pivots by solving the support's block afresh, so a step costs little in a huge game."""

    def __init__(self, columns: Array, limits: Array) -> None:
        self._columns, self._limits = columns, limits
        self._support: list[int] = []
        self._tight: list[int] = []
        self.basis = (1 << len(columns)) - 1

    def pivot(self, entering: int) -> int:
        dimension, support, tight = len(self._columns), self._support, self._tight
        lines = np.zeros((2, len(self._limits)))
        lines[0] = self._limits
        if entering < dimension:
            lines[1] = self._columns[entering]
        else:
            lines[1, entering - dimension] = 1
        if support:
            used = self._columns[support]
            top = np.linalg.solve(used[:, tight].T, lines[:, tight].T).T
            lines -= top @ used
            lines[:, tight] = top
        row = int((lines[1] / np.maximum(lines[0], 1e-300)).argmax())
        leaving = support[tight.index(row)] if row in tight else dimension + row
        if leaving < dimension:
            support.remove(leaving)
        else:
            tight.append(row)
        if entering < dimension:
            support.append(entering)
        else:
            tight.remove(entering - dimension)
        self.basis ^= 1 << entering | 1 << leaving
        return leaving


class _ExactWalker:
    def __init__(self, polytope: Polytope) -> None:
        self._polytope, self.basis = polytope, polytope.origin

    def pivot(self, entering: int) -> int:
        neighbours, _ = self._polytope.pivots(np.array([self.basis], self._polytope.bit.dtype))
        earlier = self.basis
        self.basis = int(neighbours[0, list(members(earlier)).index(entering)])
        return (self.basis & ~earlier).bit_length() - 1
