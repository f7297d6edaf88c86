"""The exact LP solver: simplify, split into independent blocks, solve each, and put together.

Splitting matters beyond the time saved. Players' rewards are often unrelated, and a block's
numbers are then only as long as its own determinant.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from verify import integers
from verify.deadline import Deadline
from verify.errors import InputError
from verify.integers import Integers, Mask
from verify.lp.basis import Status
from verify.lp.ladder import Ladder
from verify.lp.matrices import components, dot, ones, quotient
from verify.lp.presolve import Step, Substitution, presolve, restore
from verify.lp.program import Limits, LinearProgram
from verify.lp.standard import Scaled, Standard, Triplets, zeros
from verify.numbers import Exact
from verify.rationals import Rationals

_LEAST_BLOCK = 100  # rows; smaller blocks are solved together, since each call has a fixed cost
_LEAST_LONG_BLOCK = 10  # the same, where long entries make the arithmetic cost more than the call

Piece = tuple[Integers, Scaled]


@dataclass(frozen=True, eq=False)
class Solution:
    """An exact answer, with what proves it. The vectors are worked out when first read.

    `point` is feasible: optimal, or the foot of `ray`. `duals` has a multiplier for each row,
    positive on an upper limit and negative on a lower one. They prove the optimum of the objective
    as maximised (so of its negative, for `minimize`), or that no point is feasible.
    """

    status: Status
    value: Exact | None
    _steps: Sequence[Step] = field(repr=False)
    _costs: Sequence[Rationals] = field(repr=False)  # before each step
    _row_scales: Rationals = field(repr=False)
    _n_columns: int = field(repr=False)
    _points: Sequence[Piece] = field(default=(), repr=False)
    _rays: Sequence[Piece] = field(default=(), repr=False)
    _duals: Sequence[Piece] = field(default=(), repr=False)

    @cached_property
    def point(self) -> Rationals:
        self._require("point", self.status != "infeasible")
        return restore(self._steps, _joined(self._points, self._n_columns), is_point=True)

    @cached_property
    def ray(self) -> Rationals:
        self._require("ray", self.status == "unbounded")
        return restore(self._steps, _joined(self._rays, self._n_columns), is_point=False)

    @cached_property
    def duals(self) -> Rationals:
        self._require("duals", self.status != "unbounded")
        duals = _joined(self._duals, len(self._row_scales)) * self._row_scales
        for step, cost in zip(self._steps[::-1], self._costs[::-1]):
            duals = step.duals(cost * int(self.status == "optimal"), duals)
        return duals

    def _require(self, part: str, present: bool) -> None:
        if not present:
            raise AttributeError(f"the program is {self.status}, so its solution has no {part}")


def _joined(pieces: Sequence[Piece], size: int) -> Rationals:
    """One vector from the blocks' vectors, each of which keeps its own denominator."""
    numerators, divisors = zeros(size), zeros(size) + 1
    for positions, piece in pieces:
        numerators[positions] = piece.numerators[: len(positions)]
        divisors[positions] = piece.denominator
    if len(pieces) == 1:
        return Rationals(numerators, pieces[0][1].denominator)
    return Rationals(numerators, 1, divisors)


class _Block:
    """Some rows and the columns that they use. Its variables are scaled by `unit`, to integers."""

    def __init__(self, matrix: Triplets, limits: Limits, members: Mask) -> None:
        n = matrix.shape[1]
        self.columns, self.rows = np.flatnonzero(members[:n]), np.flatnonzero(members[n:])
        own = limits[np.flatnonzero(members)]
        sides = [side.values.where(side.finite) for side in (own.lower, own.upper)]
        ends, self.unit = _lowest_terms(Rationals.stack(sides))
        part = matrix.part(members[n:], members[:n])
        self.ladder = Ladder(Standard(part, ends[0], ends[1], own.lower.finite, own.upper.finite))


def _lowest_terms(values: Rationals) -> Scaled:
    numerators, denominator = values.common()
    shared = math.gcd(denominator, int(np.gcd.reduce(numerators, axis=None, initial=0)))
    return Scaled(numerators.astype(object) // shared, denominator // shared)


class Solver:
    """Optimises any number of objectives over one program, each from where the last one ended.

    `time_limit` is in seconds for each call, past which `Undecided` is raised.
    """

    def __init__(
        self, program: LinearProgram, *, time_limit: float | None = None, simplify: bool = True
    ) -> None:
        self.program, self.time_limit = program, time_limit
        self._lock = threading.Lock()  # the blocks keep their bases between calls
        self.reduced, self._steps = presolve(program) if simplify else (program, [])
        matrix, self._row_scales = integer_rows(self.reduced)
        rows, scales = self.reduced.row_limits, self._row_scales
        scaled = Limits(rows.lower * scales, rows.upper * scales)
        limits = Limits.concatenate([self.reduced.limits, scaled])
        self._blocks = [_Block(matrix, limits, members) for members in _blocks(matrix)]

    def maximize(self, objective: Any) -> Solution:
        return self._solve(self._read(objective), 1)

    def minimize(self, objective: Any) -> Solution:
        return self._solve(-self._read(objective), -1)

    def find_point(self) -> Solution:
        """Any feasible point, or a proof that there is none."""
        return self._solve(Rationals.zeros(self.program.shape[1]), 1)

    def ceiling(self, objective: Any, *, enough: Fraction | None = None) -> Fraction | None:
        """A proven bound just above the maximum, for the price of a float solve.

        It is None if HiGHS sees no optimum, and mostly if some variable lacks a limit. The
        solve may stop early, with any bound that is at most `enough`.
        """
        deadline = Deadline(self.time_limit)
        cost, value, _ = self._presolved(self._read(objective))
        blocks = [block for block in self._blocks if cost.numerators[block.columns].any()]
        for block in blocks:
            whole, scale = _lowest_terms(cost[block.columns])
            left = None
            if enough is not None and block is blocks[-1]:
                left = (enough - value) * scale * block.unit
            with self._lock:
                most = block.ladder.ceiling(whole, deadline, left)
            if most is None:
                return None
            value += most / (scale * block.unit)
        return value

    def _read(self, objective: Any) -> Rationals:
        cost, n = Rationals.of(objective, "objective"), self.program.shape[1]
        if cost.shape != (n,):
            raise InputError(f"objective: expected shape ({n},), got {cost.shape}")
        return cost

    def _presolved(self, cost: Rationals) -> tuple[Rationals, Fraction, list[Rationals]]:
        """The cost in the reduced program, its constant part, and the cost before each step."""
        costs, value = [], Fraction(0)
        for step in self._steps:
            costs.append(cost)
            if isinstance(step, Substitution):
                value += dot(cost, step.offset)
            cost = step.objective(cost)
        return cost, value, costs

    def _solve(self, cost: Rationals, sign: int) -> Solution:
        deadline = Deadline(self.time_limit)
        cost, value, costs = self._presolved(cost)
        common = (self._steps, costs, self._row_scales, len(cost))
        points: list[Piece] = []
        duals: list[Piece] = []
        rays: list[Piece] = []
        for block in self._blocks:
            # Once there is a ray, the other blocks need only be feasible.
            whole, scale = _lowest_terms(cost[block.columns] * int(not rays))
            with self._lock:
                outcome = block.ladder.maximize(np.append(whole, zeros(len(block.rows))), deadline)
            if outcome.duals is not None:
                duals.append((block.rows, _over(outcome.duals, scale)))
            if outcome.point is None:
                return Solution("infeasible", None, *common, _duals=duals[-1:])
            point = _over(outcome.point, block.unit)
            points.append((block.columns, point))
            if outcome.ray is not None:
                rays.append((block.columns, outcome.ray))
            used = np.flatnonzero(whole)
            if len(used):
                gain = int(whole[used] @ point.numerators[used])
                value += Exact.ratio(gain, point.denominator * scale)
        if rays:
            return Solution("unbounded", None, *common, _points=points, _rays=rays)
        return Solution("optimal", Exact(sign * value), *common, _points=points, _duals=duals)


def _over(vector: Scaled, divisor: int) -> Scaled:
    return Scaled(vector.numerators, vector.denominator * divisor)


def integer_rows(program: LinearProgram) -> tuple[Triplets, Rationals]:
    """The matrix with each row scaled to coprime integers, and the positive scales."""
    matrix = program.matrix
    tops, divisors = matrix.data.over_segments(matrix.indptr)
    tops = integers.narrowed(tops)
    shared = np.abs(integers.segment_reduce(np.gcd, tops, matrix.indptr, 1))
    values = (tops // integers.spread(shared, matrix.indptr)).astype(object)
    scales = quotient(ones(len(shared)), Rationals(shared, matrix.data.denominator, divisors))
    columns = matrix.indices.astype(np.int64)
    return Triplets(matrix.row_of_entry, columns, values, matrix.shape), scales


def _blocks(matrix: Triplets) -> list[Mask]:
    """Groups of columns and rows that share no entry. Small groups are merged."""
    m, n = matrix.shape
    is_long = matrix.row_sizes.max(initial=0) > integers.LIMIT
    least = _LEAST_LONG_BLOCK if is_long else _LEAST_BLOCK
    if m < 2 * least:
        return [np.ones(n + m, dtype=bool)]
    labels = components(matrix.rows, matrix.columns, matrix.shape)
    large = np.bincount(labels[n:], minlength=n + m) >= least
    few_left = np.count_nonzero(~large[labels[n:]]) < least
    groups = np.where(large[labels], labels, large.argmax() if few_left else -1)
    return [groups == group for group in np.unique(groups)]
