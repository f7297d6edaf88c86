"""Questions that one linear program answers, and their answers with proofs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from verify.certificates import header
from verify.errors import InputError
from verify.feasible.experts import Incentives
from verify.feasible.records import Record, vector_record
from verify.feasible.space import Block, Columns, Condition
from verify.feasible.system import System
from verify.integers import Integers
from verify.lp import Limits, Solution
from verify.lp.basis import Status
from verify.lp.matrices import combine_rows, ones, scatter, selection, with_column
from verify.numbers import Exact, to_text
from verify.rationals import Rationals

Reasons = tuple[tuple[Condition, Exact], ...]

_PROOFS = {"optimal": "optimum", "infeasible": "farkas", "unbounded": "ray"}


@dataclass(frozen=True)
class Member:
    """A reward, and the values of the set's parameters that go with it."""

    reward: Rationals
    parameters: dict[str, Exact]


@dataclass(frozen=True, eq=False)
class Question:
    """`terms` is the target of a maximum or a minimum, or the centre of a distance."""

    kind: str
    terms: Rationals | None = None

    def record(self) -> Record:
        return {"kind": self.kind, "terms": [] if self.terms is None else vector_record(self.terms)}


class Proof(NamedTuple):
    """An optimum found without the system's solver: all columns, and the leveled rows' duals."""

    point: Rationals
    duals: Rationals


@dataclass(frozen=True, eq=False, repr=False)
class Optimum:
    """The exact answer to a question. `value` is None unless `status` is "optimal".

    Where it is "unbounded", `reward` is a member and `ray` a direction that gains for ever.
    """

    status: Status
    value: Exact | None
    question: Question
    system: System
    solution: Solution | Proof
    note: str = ""

    @cached_property
    def point(self) -> Rationals | None:
        """All the system's columns."""
        if isinstance(self.solution, Proof):
            return self.solution.point
        return None if self.status == "infeasible" else self.system.vector(self.solution.point)

    @cached_property
    def direction(self) -> Rationals | None:
        """All the ray's columns."""
        if isinstance(self.solution, Proof) or self.status != "unbounded":
            return None
        return self.system.vector(self.solution.ray)

    @cached_property
    def member(self) -> Member | None:
        return None if self.point is None else Member(*self.system.space.read(self.point))

    @property
    def reward(self) -> Rationals | None:
        return self.member.reward if self.member else None

    @property
    def parameters(self) -> dict[str, Exact]:
        return self.member.parameters if self.member else {}

    @cached_property
    def ray(self) -> Member | None:
        return None if self.direction is None else Member(*self.system.space.read(self.direction))

    @cached_property
    def multipliers(self) -> Rationals | None:
        return None if self.status == "unbounded" else self.system.multipliers(self.solution.duals)

    @cached_property
    def reasons(self) -> Reasons:
        """The conditions that prove the bound, each with the weight that it has in the proof."""
        return () if self.multipliers is None else reasons(self.system, self.multipliers)

    @cached_property
    def binding(self) -> tuple[Condition, ...]:
        """The conditions among `reasons` that restrict, as against those that define."""
        if self.multipliers is None:
            return ()
        rows = np.flatnonzero((self.multipliers.signs != 0) & ~self.system.background)
        return tuple(map(self.system.condition, rows))

    @cached_property
    def certificate(self) -> Record:
        """The proof, as JSON data that `mairl.check` and the standalone checker accept."""
        return certificate(self.system, [self.claim()])

    def claim(self) -> Record:
        vectors = {}
        if self.point is not None:
            vectors["point"] = self.point
        if self.direction is not None:
            vectors["ray"] = self.direction
        elif self.multipliers is not None:
            empty = self.status == "infeasible"
            vectors["multipliers"] = (
                self.multipliers if empty else terse(self.system, self.multipliers)
            )
        return claim(self.question, _PROOFS[self.status], self.value, **vectors)

    def __repr__(self) -> str:
        subject = self.question.kind
        if subject in ("maximum", "minimum") and self.question.terms is not None:
            subject += f" of {self.system.space.formula(self.question.terms, most=3)}"
        if self.value is None:
            return f"{subject}: " + ("no bound" if self.member else "none, as the set is empty")
        shown = self.system.shown
        at = ", ".join(f"{name} = {shown(value)}" for name, value in self.parameters.items())
        lines = [
            "a member" if subject == "member" else f"{subject}: {shown(self.value)}",
            at and f"  at {at}",
            self.note and f"  {self.note}",
        ]
        return "\n".join(filter(None, lines))


def reasons(system: System, multipliers: Rationals) -> Reasons:
    rows = np.flatnonzero(multipliers.signs)
    return tuple(zip(map(system.condition, rows), multipliers[rows].tolist()))


def terse(system: System, multipliers: Rationals) -> Rationals:
    """Without the multipliers of one-variable rows, which the checker finds for itself."""
    return multipliers.where(np.diff(system.program.matrix.indptr) != 1)


def claim(question: Question, proof: str, value: Fraction | None, **vectors: Rationals) -> Record:
    return {
        "question": question.record(),
        "proof": proof,
        "value": None if value is None else to_text(value),
        **{name: vector_record(vector) for name, vector in vectors.items()},
    }


def certificate(system: System, claims: Sequence[Record]) -> Record:
    if not system.is_exact:
        raise InputError("smoothed play rests on rounded logarithms, so it has no certificate")
    return {**header("lp"), "claims": list(claims), **system.record()}


def answer(system: System, question: Question, objective: Rationals, sign: int = 1) -> Optimum:
    """The largest value of `objective`, or the least if `sign` is -1."""
    solution = system.maximize(system.padded(objective * sign))
    value = None if solution.value is None else Exact(sign * solution.value)
    return Optimum(solution.status, value, question, system, solution)


def any_member(system: System) -> Optimum:
    return answer(system, Question("member"), Rationals.zeros(0))


def extreme(system: System, terms: Rationals, sign: int) -> Optimum:
    return answer(system, Question("maximum" if sign > 0 else "minimum", terms), terms, sign)


def sum_of(columns: Integers) -> Rationals:
    return scatter(int(columns.max(initial=-1)) + 1, (columns, ones(len(columns))))


def max_margin(system: System, *, total: bool) -> Optimum:
    """The margin of an unused action is what it loses, -D. Maximise the least, or their sum."""
    unused = [
        (rows, np.flatnonzero(rows.unused & rows.advantages.limits.upper.finite))
        for rows in system.incentives
    ]
    if not any(len(chosen) for _, chosen in unused):
        raise InputError("max_margin: the policy uses every action, so there is no margin to widen")
    if total:
        places = np.concatenate(
            [start + own for start, (_, own) in zip(system.starts[1::2], unused)]
        )
        weights = scatter(system.starts[-1], (places, -ones(len(places))))
        best = answer(
            system, Question("total margin"), combine_rows(weights, system.program.matrix)
        )
    else:
        columns = Columns(system.n_columns)
        margin = columns.take(1)
        blocks = [_margin_rows(rows, chosen, int(margin[0])) for rows, chosen in unused]
        best = answer(system.extended(blocks, columns), Question("margin"), sum_of(margin))
    if best.status == "unbounded":
        return replace(best, note="Scaling a reward scales its margins: add bound= or priors.ball.")
    if best.value == 0:
        advice = "" if total else " If good actions tie, maximise the sum with total=True."
        return replace(best, note=f"No reward in the set explains the play strictly.{advice}")
    return best


def _margin_rows(rows: Incentives, chosen: Integers, margin: int) -> Block:
    matrix = with_column(rows.advantages.matrix.take(chosen), margin, rows.scales[chosen])
    limits = Limits.of(None, 0, (len(chosen),), "margin")
    return Block(matrix, limits, partial(_describe_margin, rows.advantages, chosen))


def _describe_margin(advantages: Block, chosen: Integers, row: int) -> Condition:
    condition = advantages.describe(chosen[row])
    return replace(condition, kind="margin", text=f"{condition}, and even loses the margin")


def least_slack(system: System) -> Optimum:
    columns = Columns(system.n_columns)
    slack = columns.take(1)
    relaxed = replace(
        system, incentives=tuple(r.relaxed_by(int(slack[0])) for r in system.incentives)
    )
    floor = Block(
        selection(slack, columns.count), Limits.of(0, None, (1,), "slack"), _describe_floor
    )
    return answer(relaxed.extended([floor], columns), Question("slack"), sum_of(slack), -1)


def _describe_floor(row: int) -> Condition:
    return Condition("slack", "the slack is at least 0")
