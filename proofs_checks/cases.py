"""One claim on one case."""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal

import gmpy2
import numpy as np
from hypothesis.errors import UnsatisfiedAssumption

from proofs_checks import chance, prover
from proofs_checks.arithmetic import array, number
from proofs_checks.claims import Claim, ClaimError, described
from proofs_checks.model import Model
from proofs_checks.statements import Closeness, Failure, PremiseUnmet, all_of
from proofs_checks.strategies import Pair
from verify.deadline import Deadline
from verify.errors import InputError, Undecided
from verify.problem import Problem
from verify.rationals import Rationals

_SECONDS_PER_GAME = 20  # for z3 to settle every reward


@dataclass(frozen=True)
class Outcome:
    """`arguments` are kept only on failure. `risk` is the chance that a simulation misled."""

    kind: Literal["held", "failed", "unmet", "undecided"]
    remarks: tuple[str, ...] = ()
    closeness: Closeness | None = None
    failure: Failure | None = None
    arguments: Sequence[Any] = ()
    risk: float = 0.0
    by_z3: bool = False


def as_arguments(drawn: Iterable[Any]) -> list[Any]:
    """Drawn values as a claim takes them: models, and numbers that are ready to compute with."""
    return [
        _converted(part) for each in drawn for part in (each if isinstance(each, Pair) else [each])
    ]


def _converted(value: Any) -> Any:
    if isinstance(value, Problem):
        return Model.of(value)
    if isinstance(value, Rationals):
        return array(value)
    if type(value) in (tuple, list):
        return type(value)(map(_converted, value))
    return number(value) if isinstance(value, Fraction) else value


def fingerprint(arguments: Sequence[Any]) -> bytes | None:
    """The same for equal cases, so that none counts twice; None if that cannot be told."""
    try:
        content = pickle.dumps(list(map(_content, arguments)))
    except (pickle.PicklingError, AttributeError, TypeError):
        return None
    return hashlib.blake2b(content, digest_size=12).digest()


def _content(value: Any) -> Any:
    if isinstance(value, Model):
        game, policy = value.layout, [value.joint] if value.is_correlated else value.pi
        start = game.start and game.start.tolist()
        tables = _text(value.P, value.R, *policy)
        return f"{game.shape} {value.gamma} {start} {tables}", game.playable.tobytes()
    if isinstance(value, np.ndarray):
        return value.shape, _text(value)
    return value


def _text(*tables: Any) -> str:
    return repr([table.ravel().tolist() for table in tables])


def judge(claim: Claim, arguments: Sequence[Any], seed: int = 0) -> Outcome:
    """The outcome on these arguments or, if the claim asks, on the worst of all rewards."""
    outcome = evaluate(claim, arguments, chance.Simulation(seed))
    if not claim.every_reward or outcome.kind == "failed":
        return outcome
    try:
        finding = ask_z3(claim, prover.free_rewards(arguments), Deadline(_SECONDS_PER_GAME))
    except Undecided as error:
        return Outcome("undecided", (str(error),))
    if isinstance(finding, Outcome):
        return finding
    if not finding.premise_possible:
        return Outcome("unmet")
    return Outcome("held", closeness=outcome.closeness)


def ask_z3(claim: Claim, build: prover.Builder, deadline: Deadline) -> Outcome | prover.Finding:
    """A failure that exact arithmetic has confirmed, or z3's finding that there is none."""
    try:
        finding = prover.decide(claim.function, build, deadline)
    except Undecided:
        raise
    except (Exception, SystemExit) as error:
        raise ClaimError(f"on symbols, {_described(claim, error)}") from error
    if finding.arguments is None:
        return finding
    outcome = evaluate(claim, finding.arguments, chance.Simulation())
    if outcome.kind != "failed":
        raise Undecided("z3's counterexample was not confirmed in exact arithmetic")
    return replace(outcome, by_z3=True)


def evaluate(claim: Claim, arguments: Sequence[Any], simulation: chance.Simulation) -> Outcome:
    token = chance.current.set(simulation)
    try:
        with gmpy2.context(trap_inexact=True):  # which a float times a rational would be
            statement = all_of(claim.function(*arguments))
        if not statement.holds:
            failure = statement.failure()
            return Outcome("failed", failure=failure, arguments=arguments, risk=simulation.risk)
        if statement.is_empty:
            return Outcome("unmet")
        remarks = tuple(sorted(statement.remarks()))
        closeness = max(statement.closeness(), default=None)
        return Outcome("held", remarks, closeness, risk=simulation.risk)
    except (PremiseUnmet, UnsatisfiedAssumption):
        return Outcome("unmet")
    except Undecided as error:
        return Outcome("undecided", (str(error),))
    except (Exception, SystemExit) as error:
        case = ", ".join(" ".join(repr(each).split())[:200] for each in arguments)
        raise ClaimError(f"{_described(claim, error)} (on {case})") from error
    finally:
        chance.current.reset(token)


def _described(claim: Claim, error: BaseException) -> str:
    file = claim.function.__code__.co_filename
    if isinstance(error, gmpy2.InexactResultError):
        advice = InputError("a float would round the result; write Fraction(1, 2) for 0.5 or 1/2")
        error = advice.with_traceback(error.__traceback__)
    if isinstance(error, AssertionError):
        return f"{described(error, file)}; return or yield what you claim, in place of assert"
    return described(error, file)
