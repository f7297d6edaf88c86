"""`explain`: from a problem or a result to the working behind it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from mairl.teaching import tables, verdicts, working
from mairl.teaching.documents import Block, Heading, Paragraph
from mairl.teaching.formats import Explanation
from verify.errors import InputError
from verify.game import Game
from verify.gap import certify
from verify.problem import Problem
from verify.symbolic.conditions import Conditions, conditions
from verify.symbolic.model import Model
from verify.symbolic.wording import equilibrium
from verify.verdict import Verdict

_MOST_RANGES = 6


def explain(
    subject: Any,
    policy: Any = None,
    reward: Any = None,
    *,
    unknown: Any = None,
    assume: Any = (),
    concept: str = "nash",
    from_start: bool = False,
) -> Explanation:
    """The working that a textbook would show, as `.text`, `.markdown`, `.latex` or `.html`.

    The subject is a problem, or a game with its policy and reward; with `unknown`, those
    parameters stay symbols. Or it is a result: a verdict, an equilibrium, conditions, or a
    feasible set or one of its optima, ranges or conflicts, whose certificate is told as a weighted
    sum of inequalities. A certificate itself will do too.
    """
    if isinstance(subject, Game | Problem):
        problem = as_problem(subject, policy, reward)
        if unknown is not None:
            options = {"assume": assume, "concept": concept, "from_start": from_start}
            return explain(conditions(problem, unknown, **options))
        if assume:
            raise InputError("assume: it narrows the unknown parameters, so name some")
        width = None if problem.game.n_states <= verdicts.MOST_EXACT_STATES else "1e-9"
        return _numeric(
            problem, certify(*problem, concept=concept, from_start=from_start, width=width)
        )
    given = [each is not None for each in (policy, reward, unknown)]
    if any(given) or concept != "nash" or assume or from_start:
        raise InputError("explain: a result already holds its question, so it takes no options")
    if isinstance(subject, Verdict):
        return _numeric(verdicts.problem_of(subject), subject)
    if isinstance(subject, Conditions):
        title = _title(subject.model.problem, f"When is the policy {equilibrium(subject.concept)}?")
        return Explanation(title, list(_symbolic(subject)))
    if isinstance(subject, dict):
        return explain_certificate(subject)
    return _other_result(subject)


def explain_certificate(certificate: Any) -> Explanation:
    """Check a certificate, given as data or as a path, and tell what it proves."""
    from mairl.teaching import stored

    found, count = stored.results(certificate, 2 * _MOST_RANGES)
    told = list(map(explain, found))
    if count == 1:
        return told[0]
    blocks = [block for each in told for block in (Heading(each.title), *each.blocks)]
    return Explanation(
        "What the certificate proves", [*blocks, *tables.left_out(count - len(told), "claim")]
    )


def as_problem(subject: Game | Problem, policy: Any, reward: Any) -> Problem:
    if isinstance(subject, Game):
        return Problem(subject, policy, reward)
    changes = {"policy": policy, "reward": reward}
    changes = {part: given for part, given in changes.items() if given is not None}
    return subject.replace(**changes) if changes else subject


def _title(problem: Problem, question: str) -> str:
    return f"{problem.title}: {question[0].lower()}{question[1:]}" if problem.title else question


def _numeric(problem: Problem, verdict: Verdict) -> Explanation:
    if working.fits(problem.game):
        blocks = working.numeric(Model(problem, (), verdict.concept), verdict)
    else:
        blocks = verdicts.summary(problem, verdict)
    return Explanation(
        _title(problem, f"Is the policy {equilibrium(verdict.concept)}?"), list(blocks)
    )


def _symbolic(result: Conditions) -> Iterator[Block]:
    model = result.model
    if working.fits(model.game):
        yield from working.Working(model).steps()
    else:
        yield Heading("The game")
        yield tables.introduction(tables.Entries.of_model(model))
        yield Paragraph("It is too large to work through, so this gives only the outcome.")
    yield from verdicts.conditions(result)


def _other_result(subject: Any) -> Explanation:
    from mairl.feasible import Conflict, FeasibleSet, Optimum, Range, Ranges
    from mairl.solvers.results import Equilibria, Equilibrium
    from mairl.teaching import proofs

    if isinstance(subject, Equilibrium):
        return explain(subject.verdict)
    if isinstance(subject, Equilibria):
        raise InputError("explain: pick one equilibrium of the list, as in explain(found[0])")
    if isinstance(subject, FeasibleSet):
        found = subject.conflict()
        if found is None and not subject.parameters:
            raise InputError("explain: ask the set a question first, such as .range(target)")
        subject = subject.ranges() if found is None else found
    if isinstance(subject, Conflict):
        return Explanation("Why no reward is feasible", list(proofs.conflict(subject)))
    if isinstance(subject, Optimum):
        statement = repr(subject).partition("\n")[0]
        return Explanation(f"The {statement}", list(proofs.optimum(subject)))
    if not isinstance(subject, Range | Ranges):
        raise InputError(
            f"explain: expected a problem, a verdict, conditions, or a feasible set or its answer;"
            f" got an object of type {type(subject).__name__}"
        )
    ranges = [subject] if isinstance(subject, Range) else list(subject.values())
    if ranges and ranges[0].empty:
        return Explanation("Why no reward is feasible", list(proofs.optimum(ranges[0].lowest)))
    blocks: list[Block] = []
    for own in ranges[:_MOST_RANGES]:
        blocks += [Paragraph(f"{own}.", True), *proofs.ends(own.name, own.lowest, own.highest)]
    blocks += tables.left_out(len(ranges) - _MOST_RANGES, "range")
    return Explanation("Which rewards explain the policy?", blocks)
