"""Conditions in words, for people."""

from __future__ import annotations

from typing import TYPE_CHECKING

from verify.symbolic.formulas import Formula, Inequality
from verify.symbolic.intervals import RealSet, is_short, worded
from verify.symbolic.reals import Real

if TYPE_CHECKING:
    from verify.symbolic.conditions import Conditions, Implication
    from verify.symbolic.deviations import Condition

LONG = 400  # characters of a formula that anyone will read
MOST_LINES = 48


def subject(result: Conditions) -> str:
    return equilibrium(result.concept) + " from the start" * result.from_start


def equilibrium(concept: str) -> str:
    kind = {"nash": "Nash", "coarse": "coarse correlated"}.get(concept, concept)
    return f"a {kind} equilibrium"


def summary(result: Conditions) -> str:
    lines = [headline(result)]
    if len(result.unknown) == 1:
        lines += [f"  {note}" for note in root_notes(result.solution, result.unknown[0])]
    lines += [f"  {line(result, each)}" for each in result.needed[:MOST_LINES]]
    if (more := len(result.needed) - MOST_LINES) > 0:
        lines.append(f"  and {more:,} more; `needed` has them all, and so has --json")
    if valid := validity(result):
        lines.append(f"  among valid games{' as assumed' * bool(result.assumed)}: {valid}")
    return "\n".join(lines)


def headline(result: Conditions) -> str:
    names = " and ".join(filter(None, [", ".join(result.unknown[:-1]), result.unknown[-1]]))
    policy = "Under the assumptions, the policy" if result.assumed else "The policy"
    if not result.needed:
        return f"{policy} is {subject(result)} for every valid {names}."
    if len(result.unknown) > 1:
        return f"{policy} is {subject(result)} exactly when:"
    if not result.solution:
        return f"{policy} is not {subject(result)} for any {names}."
    return f"{policy} is {subject(result)} exactly when {membership(names, result.solution)}."


def membership(name: str, values: RealSet) -> str:
    if all(each.is_point for each in values.intervals):
        return f"{name} = {' or '.join(map(worded, values.ends))}"
    return f"{name} is in {values}"


def line(result: Conditions, condition: Condition) -> str:
    inequality = condition.inequality
    shown = shortened(inequality)
    if len(result.unknown) == 1 and inequality.left.degree != 1:
        values = condition.narrow(result.domain.ranges[0])
        exactly = membership(result.unknown[0], values) if values else "never"
        shown = f"{shown}, so {exactly}" if 0 < inequality.size <= LONG and values else exactly
    elif not inequality.left.factors:
        shown = "never"
    return f"{condition.describe(with_state=result.model.game.n_states > 1)}: {shown}"


def validity(result: Conditions) -> str:
    domain = result.domain
    ranges = zip(result.unknown, domain.ranges)
    parts = [membership(name, values) for name, values in ranges if values != RealSet()]
    return ", ".join(parts + [shortened(domain.written(each)) for each in domain.linked])


def shortened(formula: Formula | Inequality) -> str:
    if formula.size <= LONG:
        return repr(formula)
    if isinstance(formula, Inequality):
        relation = formula.relation.replace("==", "=")
        return f"{shortened(formula.left)} {relation} {shortened(formula.right)}"
    return f"(a formula of degree {formula.degree}, about {formula.size:,} characters long)"


def root_notes(values: RealSet, name: str) -> list[str]:
    """What each end is, if it is not a short fraction."""
    return [_root_note(end, name) for end in values.ends if not (end.is_rational and is_short(end))]


def implication(result: Implication) -> str:
    if result.holds is None:
        return "Undecided: z3 gave no answer in the time allowed."
    if result.point is None:
        return "Yes: it follows. No certificate backs this; the question exports as SMT-LIB."
    place = ", ".join(f"{n} = {worded(x)}" for n, x in zip(result.question.names, result.point))
    return f"No: it fails at {place}."


def _root_note(end: Real, name: str) -> str:
    if is_short(end):
        return f"{worded(end)} is about {end.decimal()}"
    polynomial = end.polynomial
    if (polynomial.height_bits() // 3 + len(name)) * polynomial.degree() > LONG // 3:
        kind = f"a root of a polynomial of degree {polynomial.degree()}"
        return f"{worded(end)} is {'a long fraction' if end.is_rational else kind}"
    if end.is_rational:
        return f"{worded(end)} is {end.algebraic}"
    text = str(polynomial).replace("+ (-", "- ").replace(")", "").replace("^", "**")
    return f"{worded(end)} is a root of {text.replace('x', name)}"
