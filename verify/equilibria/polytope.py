"""A player's best-response polytope, and a walk over its vertices.

With payoffs M[own action, other's action] made non-negative, the polytope is {y >= 0 : M y <= 1}.
A point other than 0 is a multiple of a mixed action of the other player. Its labels are its zero
variables: the actions that y leaves out, then the best responses to it. A basis is named by the
mask of its nonbasic variables.

The walk is breadth first over the lexicographically feasible bases, which reach every vertex of a
degenerate polytope too. Each batch of pivots is decided in floats with a proven error bound; what
that leaves open goes to int64, and the rest to big integers.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from verify.deadline import Deadline
from verify.equilibria import tableaux
from verify.equilibria.labels import Masks, distinct, members, singletons, unpack, without
from verify.equilibria.tableaux import Array, Bases, Columns
from verify.errors import Undecided
from verify.numbers import Exact

Mix = tuple[Fraction, ...]

BATCH_ENTRIES = 2**17  # tableau entries in one batch: about the size of the cache
MAX_WAITING = 2**30  # bytes of bases that may wait for their turn


@dataclass(frozen=True)
class Vertices:
    """Bases, and the labels of their vertices. The two differ where a vertex is degenerate."""

    bases: Masks
    labels: Masks


class Polytope:
    """The best-response polytope of the player with these integer payoffs."""

    def __init__(self, payoffs: Array) -> None:
        self.n_rows, self.dimension = payoffs.shape
        self.n_labels = self.n_rows + self.dimension
        if not -(2**62) < payoffs.min() <= payoffs.max() < 2**62:
            payoffs = payoffs.astype(object)
        # Shifting a column changes no best response, and scaling it only scales a variable.
        matrix = payoffs - payoffs.min(axis=0)
        matrix[:, (matrix == 0).all(axis=0)] = 1
        self._units = np.gcd.reduce(matrix, axis=0)
        self._matrix = matrix // self._units
        self._twins = _blank_repeated_rows(self._matrix)
        self.floats = np.asarray(self._matrix / self._matrix.max(axis=0), float)
        self.bit = singletons(self.n_labels)
        self.origin = (1 << self.dimension) - 1
        self._skips_floats = False  # while most vertices are degenerate, and int64 will do

    def walk(
        self, deadline: Deadline, *, keep: Callable[[Masks], Masks] | None = None
    ) -> Iterator[Vertices]:
        """Every vertex but 0, in batches; a degenerate one may come more than once.

        `keep` confines the walk to the bases that it picks from a sorted array.
        """
        level = behind = np.array([self.origin], self.bit.dtype)
        batch = max(1, BATCH_ENTRIES // (self.n_rows * self.dimension))
        bytes_each = 8 if self.n_labels <= 64 else 40 + self.n_labels // 7
        while len(level):
            known = np.sort(np.concatenate([behind, level]))
            ahead, waiting = [], 0
            for start in range(0, len(level), batch):
                deadline.check()
                bases = level[start : start + batch]
                neighbours, labels = self.pivots(bases)
                if bases[0] != self.origin:
                    yield Vertices(bases, labels)
                ahead.append(without(distinct(neighbours), known))
                waiting += len(ahead[-1]) * bytes_each
                if waiting > MAX_WAITING:
                    raise Undecided("the vertices do not fit in memory")
            behind, level = level, distinct(np.concatenate(ahead))
            if keep is not None:
                level = keep(level)

    def pivots(self, masks: Masks) -> tuple[Masks, Masks]:
        """For each basis, its neighbour along each nonbasic variable, and its labels."""
        neighbours = np.empty((len(masks), self.dimension), masks.dtype)
        labels, n_long = masks.copy(), 0
        for places, bases in self._by_size(masks):
            rows, proven = self._float_pivots(bases)
            for which, exact in self._exact_tableaux(bases, np.flatnonzero(~proven)):
                n_long += len(which) * (exact.dtype == object)
                rows[which] = tableaux.lexicographic_ratio_test(exact, bases[which])
                at_zero = self.bit[bases.basic[which]] * (exact[:, -1] == 0)
                labels[places[which]] |= at_zero.sum(axis=1)
            leaving = np.take_along_axis(bases.basic, rows, 1)
            neighbours[places] = masks[places, None] ^ self.bit[bases.nonbasic] ^ self.bit[leaving]
        self._skips_floats = not n_long and bool(np.mean(labels != masks) > 0.5)
        for original, twins in self._twins.items():
            labels[(labels & self.bit[self.dimension + original]) != 0] |= twins << self.dimension
        return neighbours, labels

    def screen(self, masks: Masks) -> tuple[Array, Array]:
        """Which would-be bases are proven regular, and which of those are proven infeasible."""
        regular, infeasible = np.empty((2, len(masks)), bool)
        for places, bases in self._by_size(masks):
            with np.errstate(all="ignore"):
                values, error = tableaux.float_tableaux(
                    self._float_columns, bases, bases.nonbasic[:, :0]
                )
            regular[places] = np.isfinite(error)
            infeasible[places] = (values[:, 0] < -error[:, None]).any(axis=1)
        return regular, infeasible

    def mix(self, basis: int) -> Mix | None:
        """The exact mixed action at a regular basis, or None if the basis is infeasible."""
        support = list(members(~basis & self.origin))
        block = self._matrix[list(members(basis >> self.dimension))][:, support]
        numerators, scale = tableaux.solve_exactly(block, np.ones((len(support), 1), int))
        point = np.array([int(each) for each in numerators.entries()], object)
        if point.min() < 0 or (self._matrix[:, support] @ point).max() > scale:
            return None
        units = self._units[support].astype(object)
        weights = point * (math.lcm(*units) // units)
        mix, total = [Fraction(0)] * self.dimension, weights.sum()
        for action, weight in zip(support, weights):
            mix[action] = Exact.ratio(weight, total)
        return tuple(mix)

    def feasible_mix(self, basis: int) -> Mix:
        mix = self.mix(basis)
        assert mix is not None, "exact pivots reach feasible bases only"
        return mix

    def for_other(self, masks: Masks) -> Masks:
        """The same labels as the other player's polytope numbers them."""
        return (masks >> self.dimension) | ((masks & self.origin) << self.n_rows)

    def _by_size(self, masks: Masks) -> Iterator[tuple[Array, Bases]]:
        is_nonbasic = unpack(masks, self.n_labels)
        sizes = is_nonbasic[:, self.dimension :].sum(axis=1)
        variables = np.argsort(is_nonbasic, axis=1, kind="stable")
        for size in np.flatnonzero(np.bincount(sizes)).tolist():
            places = np.flatnonzero(sizes == size)
            chosen = variables[places]
            yield places, Bases(size, chosen[:, : self.n_rows], chosen[:, self.n_rows :])

    def _float_pivots(self, bases: Bases) -> tuple[Array, Array]:
        if self._skips_floats:
            return np.empty(bases.nonbasic.shape, np.intp), np.zeros(len(bases), bool)
        with np.errstate(all="ignore"):
            guess = tableaux.float_tableaux(self._float_columns, bases, bases.nonbasic)
            return tableaux.float_ratio_test(*guess)

    def _exact_tableaux(self, bases: Bases, which: Array) -> Iterator[tuple[Array, Array]]:
        if len(which) and self._small_columns is not None:
            with np.errstate(all="ignore"):
                exact, right = tableaux.small_tableaux(self._small_columns, bases[which])
            if right.any():
                yield which[right], exact
            which = which[~right]
        if len(which):
            yield which, tableaux.big_tableaux(self._columns, bases[which])

    @cached_property
    def _columns(self) -> Columns:
        return Columns(self._matrix)

    @cached_property
    def _float_columns(self) -> Columns:
        return Columns(self.floats)

    @cached_property
    def _small_columns(self) -> Columns | None:
        is_small = self._matrix.max() < tableaux.SMALL
        return Columns(self._matrix.astype(float)) if is_small else None


def _blank_repeated_rows(matrix: Array) -> dict[int, int]:
    """Zero each repeat of a row, which would only cause ties; give each original its repeats."""
    first: dict[tuple[int, ...], int] = {}
    twins: dict[int, int] = {}
    for place, row in enumerate(matrix.tolist()):
        original = first.setdefault(tuple(row), place)
        if original != place:
            twins[original] = twins.get(original, 0) | 1 << place
            matrix[place] = 0
    return twins
