"""Re-checking a certificate, with the standalone checker."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from fractions import Fraction
from operator import ne
from typing import Any

from verify import certificates, checker
from verify.errors import InputError, quoted
from verify.numbers import Exact
from verify.problem import Problem
from verify.verdict import headline, worded


@dataclass(frozen=True)
class Check:
    """Whether a certificate is `valid`; then its `claim`, else the `reason`."""

    valid: bool
    kind: str
    claim: dict[str, Any] = field(default_factory=dict)
    reason: str | None = None
    _words: str = field(default="", compare=False)  # for a claim about a set of rewards

    def __bool__(self) -> bool:
        return self.valid

    def __repr__(self) -> str:
        if not self.valid:
            return f"Not valid: {self.reason}."
        if self._words:
            return self._words
        claim = self.claim
        epsilon = _number(claim["epsilon"])
        lines = [headline(claim["is_nash"], claim["concept"], claim["from_start"], epsilon)]
        for key, label in (("gap", "gap over all states"), ("start_gap", "gap from the start")):
            if claim[key] is not None:
                low, high = claim[key] if self.kind == "enclosure" else [claim[key]] * 2
                lines.append(f"{label}: {worded((_number(low), _number(high)))}")
        return "\n  ".join(["Valid. The certificate proves:", *lines])


def check(certificate: Any, problem: Problem | None = None) -> Check:
    """Check a result, a certificate or its file; with `problem`, also that it is about that.

    A false proof gives a result that is false. What is no certificate at all raises InputError.
    """
    if not isinstance(problem, Problem | None):
        raise InputError(
            f"problem: expected a Problem, got a {type(problem).__name__};"
            " make one with mairl.load or mairl.Problem(game, policy, reward)"
        )
    certificate = getattr(certificate, "certificate", certificate)
    if isinstance(certificate, str) and certificate.lstrip().startswith("{"):
        raise InputError("certificate: got JSON text; pass json.loads(text), or a file's path")
    is_path = isinstance(certificate, str | os.PathLike)
    try:
        data = checker.read(certificate) if is_path else certificate
        claim = checker.check(data)
    except checker.Unreadable as error:
        place = certificate if is_path else "certificate"
        if isinstance(error.__cause__, json.JSONDecodeError):
            hint = "a certificate is JSON, as `mairl certify FILE --certificate OUT` writes it"
            raise InputError(f"{place}: unreadable: {error}; {hint}") from None
        raise InputError(f"{place}: unreadable: {error}") from None
    except checker.FalseProof as error:
        return Check(False, data["kind"], reason=str(error))
    if problem is not None and (part := _difference(data, problem)):
        return Check(False, data["kind"], reason=f"the proof holds, but it is about {part}")
    if "scopes" not in data:
        return Check(True, data["kind"], claim)
    from mairl.feasible.statements import assumptions, statement

    if problem is not None:
        claim["assumed"] = [text for text, is_own in assumptions(data, problem) if not is_own]
    return Check(True, data["kind"], claim, _words=statement(data, claim, problem))


def _difference(certificate: dict[str, Any], problem: Problem) -> str | None:
    """The first part of the problem that the certificate states otherwise."""
    if "scopes" in certificate:  # about a set of rewards, whose first expert is the one compared
        from mairl.feasible.statements import has_other_reward

        part = _difference(certificate["scopes"][0]["experts"][0], problem)
        return part or ("another reward" if has_other_reward(certificate, problem) else None)
    game = checker.Game(certificates.game_block(problem.game))
    theirs = _meaning(checker.Game(certificate["game"]))
    for name, part in _meaning(game).items():
        if part != theirs[name]:
            if name == "transitions":
                name += f" from {_first_state(problem, part, theirs[name])}"
            return f"another game, which differs in its {name}"
    if problem.policy is not None and "policy" in certificate:
        own = certificates.policy_block(problem.game, problem.policy)
        pair = (_rows(game.read_policy(each)) for each in (own, certificate["policy"]))
        if state := _first_state(problem, *pair):
            return f"another policy, which differs in {state}"
    if problem.reward is not None and "reward" in certificate:
        own = certificates.reward_block(problem.game, problem.reward)
        tables = map(game.read_reward, (own, certificate["reward"]))
        for player, mine, other in zip(problem.game.players, *tables):
            if state := _first_state(problem, _rows(mine), _rows(other)):
                return f"another reward, which differs for {quoted(player)} in {state}"
    return None


def _first_state(problem: Problem, mine: list[Any], theirs: list[Any]) -> str:
    """The first state in which two tables differ, in words; empty if there is none."""
    differing = (state for state, *rows in zip(problem.game.states, mine, theirs) if ne(*rows))
    return next((f"state {quoted(state)}" for state in differing), "")


def _rows(rows: list[checker.Scaled]) -> list[list[Fraction]]:
    return [[Fraction(top, bottom) for top in tops] for tops, bottom in rows]


def _meaning(game: checker.Game) -> dict[str, Any]:
    """What a game block says, however its numbers are spelled and its successors ordered."""
    moves = [
        [sorted((t, Fraction(p, total)) for t, p in zip(*row) if p) for row in rows]
        for rows, total in game.moves
    ]
    return {
        **{name: getattr(game, name) for name in ("players", "states", "actions", "discount")},
        "start": game.start and _rows([game.start]),
        "terminal states or available actions": game.playable,
        "transitions": moves,
    }


def _number(text: str) -> Fraction:
    return Exact.ratio(*checker.ratio(text))
