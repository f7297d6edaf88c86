"""What a checked certificate about a feasible set proves, and whether it fits a given problem."""

from __future__ import annotations

from typing import Any

from verify import checker
from verify.errors import InputError
from verify.feasible import priors
from verify.feasible.space import Space
from verify.numbers import Exact, for_people
from verify.problem import Problem


def statement(claim: dict[str, Any]) -> str:
    """The checker's summary of an `lp` or `inclusion` certificate, in words."""
    lines = ["Valid. The certificate proves:"]
    if "holds" in claim:
        lines.append(f"the set is {'' if claim['holds'] else 'not '}inside the outer set")
    lines += [_answer(answer) for answer in claim.get("answers", ())[:20]]
    lines += (
        [f"and {len(claim['answers']) - 20:,} more"] if len(claim.get("answers", ())) > 20 else []
    )
    given = f", given: {', '.join(dict.fromkeys(claim['priors']))}" * bool(claim["priors"])
    return "\n  ".join([*lines, f"for the rewards that explain {'; '.join(claim['play'])}{given}"])


def _answer(answer: dict[str, Any]) -> str:
    question = answer["question"]
    if answer["proof"] == "farkas":
        return "no slack gives the set a member" if question == "slack" else "the set is empty"
    if question == "member":
        return "the set has a member"
    if question.endswith("mum"):
        subject = f"the {question} of {answer['of'] or 'the stated target'}"
    else:
        subject = f"the {'greatest' if question.endswith('margin') else 'least'} {question}"
    if answer["value"] is None:
        return f"{subject} has no bound"
    return f"{subject} is {for_people(Exact.ratio(*checker.ratio(answer['value'])))}"


def has_other_reward(certificate: dict[str, Any], problem: Problem) -> bool:
    """Whether the certificate's parameters enter the reward otherwise than in the problem."""
    stated = [each for each in certificate["scopes"][0]["priors"] if each["kind"] == "features"]
    if not stated or problem.reward is None:
        return False
    names = tuple(stated[0]["features"])
    space = Space(problem.game, problem.game.playable, names, 0)
    try:
        (own,) = priors.parameters(problem, names).records(space)
    except InputError:
        return True

    def meaning(record: dict[str, Any]) -> list[checker.Terms]:
        tables = [record["offset"], *(record["features"][name] for name in names)]
        return [checker.coefficients(table, "features", space.size) for table in tables]

    return meaning(own) != meaning(stated[0])
