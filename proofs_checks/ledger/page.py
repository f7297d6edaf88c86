"""The ledger as a page of the manual."""

from __future__ import annotations

import html
import inspect
import re
from collections.abc import Iterator, Sequence

from proofs_checks import wording
from proofs_checks.claims import Claim
from proofs_checks.ledger import CLAIMS, SECTIONS
from proofs_checks.results import Result

_INTRODUCTION = """\
# The ledger

<!-- Written by `python -m proofs_checks --page docs/ledger.md`. Edit proofs_checks/ledger/. -->

This toolkit builds on "On Multi-Agent Inverse Reinforcement Learning" by Freihaut and Ramponi, and
owes its questions to that paper. Here each numbered result is put on trial, as printed and as
repaired. The statements and their numbers are those of **an early version**, in our words. Later
versions may differ, and nothing here is a verdict on them. The rest of the toolkit uses the
repaired statements.

| status | means |
| --- | --- |
| refuted | an exact counterexample, found by search and shown below |
| proved | by z3, for all games of the stated shape; larger games were only searched |
| survived | no counterexample among the cases tried, which is evidence and not a proof |

A one-state game is a repeated game, so a proof for that shape says nothing about transitions.

Tightness is how near a bound came to failing: 1 means that it was attained. To run one entry and
save its counterexample as a game file, use `python -m proofs_checks NAME`. The notation is that of
[claims](claims.md#the-model)."""


def render(results: Sequence[Result]) -> str:
    """The page, from a result for every claim of the ledger."""
    by_name = {result.name: result for result in results}
    rows = [
        f"| [{name}](#{name.replace('.', '')}) | {', '.join(claim.also)}"
        f" | {_status(by_name[name])} |"
        for name, claim in CLAIMS.items()
    ]
    summary = "\n".join(["| claim | also | status |", "| --- | --- | --- |", *rows])
    blocks = [_INTRODUCTION, "## Summary", wording.totals(results), summary]
    for module, claims in SECTIONS.items():
        title, *introduction = (inspect.getdoc(module) or "").split("\n\n")
        blocks += [f"## {title}", *map(_escaped, introduction)]
        for claim in claims:
            blocks += _entry(claim, by_name[claim.name])
    return "\n\n".join(blocks) + "\n"


def _status(result: Result) -> str:
    shapes = " and for ".join(proof.shape for proof in result.proofs)
    return f"{result.status} for {shapes}" if shapes else result.status


def _entry(claim: Claim, result: Result) -> Iterator[str]:
    yield f"### {claim.name}"
    yield f"> {_escaped(claim.statement)}"
    yield from map(_escaped, (claim.__doc__ or "").split("\n\n")[1:])
    yield f"**{result.status.capitalize()}**: {_escaped(wording.evidence(result))}."
    if result.counterexample is not None:
        yield "\n".join(["```text", *wording.case(result.counterexample), "```"])


def _escaped(text: str) -> str:
    """Plain text as Markdown. What stands between backticks is code already."""
    parts = text.split("`")
    parts[::2] = [
        re.sub(r"([\\*_\[\]])", r"\\\1", html.escape(part, quote=False)) for part in parts[::2]
    ]
    return "`".join(parts)
