"""Results in words."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from proofs_checks.model import size_text
from verify.play import JointPolicy
from verify.problem import Problem

if TYPE_CHECKING:
    from proofs_checks.results import Counterexample, Result

_MOST_ROWS = 12  # of a game that is shown in full


def evidence(result: Result) -> str:
    """What the status rests on, in one line."""
    if result.error:
        return result.error
    if (found := result.counterexample) is not None:
        sizes = [size_text(p.game.n_states, p.game.action_counts) for p in found.problems.values()]
        simulated = [f"by simulation, wrong with chance at most {found.error_rate:.0e}"]
        return "; ".join([str(found.failure), *sizes[:1], *simulated * bool(found.error_rate)])
    shapes = " and for ".join(proof.shape for proof in result.proofs)
    parts = [f"by z3 for {shapes}"] * bool(shapes)
    what = "games, each with every reward," if result.every_reward else "cases"
    parts.append(f"{result.met:,} of {result.cases:,} {what} met the premise and held")
    parts += [f"{count:,} with {remark}" for remark, count in result.remarks.items()]
    parts += [f"{result.undecided:,} undecided"] * bool(result.undecided)
    if result.tightness is not None:  # rounded down, so that 1 means attained
        parts.append(f"tightness {math.floor(result.tightness * 1000) / 1000:g}")
    return "; ".join(parts + [f"not proved for {reason}" for reason in result.unproved])


def details(result: Result) -> Iterator[str]:
    yield f"{result.name}: {result.status}"
    if result.statement:
        yield f"  {result.statement}"
    yield f"  {evidence(result)}"
    if result.counterexample is not None:
        yield from (f"  {line}" for line in counterexample(result.counterexample))


def counterexample(found: Counterexample) -> Iterator[str]:
    if found.failure.source:
        yield f"at: {found.failure.source}"
    if found.by_z3:
        yield "found by z3, which knows the premises given to assume but not a strategy's options"
    yield from case(found)


def case(found: Counterexample) -> Iterator[str]:
    yield from (f"{name} = {value}" for name, value in found.values.items())
    for name, problem in found.problems.items():
        yield f"{name}: discount {problem.game.discount}"
        yield from (f"  {line}" for line in _game(problem))


def _game(problem: Problem) -> Iterator[str]:
    """A row for each state and joint action, by index as in the claim."""
    game, policy, reward = problem
    if game.n_states * game.n_joint > _MOST_ROWS:
        yield f"{size_text(game.n_states, game.action_counts)}: see its game file"
        return
    steps = game.transitions.dense().reshape(*game.shape, -1)
    columns = {} if reward is None else {"R": reward.transpose(*range(1, reward.ndim), 0)}
    if game.n_states > 1:
        columns["P"] = steps
    if isinstance(policy, JointPolicy):
        columns["joint"] = policy.table[..., None]
    rows = [["s", "a", *columns]]
    for index in map(tuple, np.argwhere(game.playable).tolist()):
        numbers = (_listed(table[index].tolist()) for table in columns.values())
        rows.append([str(index[0]), _listed(index[1:]), *numbers])
    yield from aligned(rows)
    for i, own in enumerate(policy if isinstance(policy, tuple) else ()):
        yield f"pi[{i}] = {', '.join(map(_listed, own.tolist()))}"
    if game.start is not None:
        yield f"mu = {_listed(game.start.tolist())}"


def _listed(numbers: Sequence[object]) -> str:
    return str(numbers[0]) if len(numbers) == 1 else f"({', '.join(map(str, numbers))})"


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def table(results: Sequence[Result]) -> str:
    return "\n".join(aligned([[each.name, each.status, evidence(each)] for each in results]))


def totals(results: Sequence[Result]) -> str:
    statuses = [result.status for result in results]
    counts = (f"{statuses.count(status)} {status}" for status in sorted(set(statuses)))
    caveat = ' "Survived" is evidence, not a proof.' * ("survived" in statuses)
    caveat += ' "Proved" holds only for the stated shape of game.' * ("proved" in statuses)
    return f"{', '.join(counts)}.{caveat}"
