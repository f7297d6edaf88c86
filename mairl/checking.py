"""Re-checking a certificate, with the standalone checker."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from verify import certificates, checker
from verify.errors import InputError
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
        raise InputError(
            f"{certificate if is_path else 'certificate'}: unreadable: {error}"
        ) from None
    except checker.FalseProof as error:
        return Check(False, data["kind"], reason=str(error))
    if problem is not None and (part := _difference(data, problem)):
        return Check(False, data["kind"], reason=f"the proof holds, but its {part} is not this one")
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
        return part or ("reward" if has_other_reward(certificate, problem) else None)
    game = checker.Game(certificates.game_block(problem.game))
    if _meaning(game) != _meaning(checker.Game(certificate["game"])):
        return "game"
    if problem.policy is not None and "policy" in certificate:
        own = certificates.policy_block(problem.game, problem.policy)
        if _rows(game.read_policy(own)) != _rows(game.read_policy(certificate["policy"])):
            return "policy"
    if problem.reward is not None and "reward" in certificate:
        own = certificates.reward_block(problem.game, problem.reward)
        pairs = zip(game.read_reward(own), game.read_reward(certificate["reward"]))
        if any(_rows(mine) != _rows(theirs) for mine, theirs in pairs):
            return "reward"
    return None


def _rows(rows: list[checker.Scaled]) -> list[list[Fraction]]:
    return [[Fraction(top, bottom) for top in tops] for tops, bottom in rows]


def _meaning(game: checker.Game) -> tuple[Any, ...]:
    """What a game block says, however its numbers are spelled and its successors ordered."""
    moves = [
        [sorted((t, Fraction(p, total)) for t, p in zip(*row) if p) for row in rows]
        for rows, total in game.moves
    ]
    start = game.start and _rows([game.start])
    return game.players, game.states, game.actions, game.discount, start, game.playable, moves


def _number(text: str) -> Fraction:
    return Exact.ratio(*checker.ratio(text))
