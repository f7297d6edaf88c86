"""Many certifications at once, in series or on any executor."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import isqrt
from typing import Any

from mairl.parallel import run_all
from verify.errors import InputError, quoted
from verify.game import Game
from verify.gap import Certifier
from verify.names import tidy
from verify.problem import Problem
from verify.verdict import Verdict

_LEAST_BATCHES = 16  # enough to keep a few workers even


def certify_all(
    game: Game,
    policy: Any,
    rewards: Iterable[Any],
    *,
    concept: str = "nash",
    executor: Executor | None = None,
    **options: Any,
) -> list[Verdict]:
    """A verdict for each reward. The other options are those of `certify`."""
    certifier = Certifier(game, policy, concept=concept)
    return _in_batches(partial(certifier.certify, **options), list(rewards), executor)


def sweep(
    problem: Problem,
    values: Mapping[str, Iterable[Any]],
    *,
    concept: str = "nash",
    executor: Executor | None = None,
    **options: Any,
) -> list[tuple[dict[str, Any], Verdict]]:
    """Each combination of the parameters' values, with its verdict."""
    for name, given in values.items():
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise InputError(f"values: expected a list for {name}, got {quoted(given)}")
    settings = [dict(zip(values, each)) for each in product(*values.values())]
    in_play = problem.template.play_names | {"discount"}
    moves_reward_only = in_play.isdisjoint(map(tidy, values))
    shared = Certifier(problem, concept=concept) if moves_reward_only else None
    job = partial(_certify_at, problem, shared, concept, options)
    return list(zip(settings, _in_batches(job, settings, executor)))


def _in_batches(
    job: Callable[[Any], Verdict], cases: list[Any], executor: Executor | None
) -> list[Verdict]:
    # More cases get more batches, for a cluster, and longer ones, each of which shares its work.
    count = max(_LEAST_BATCHES, isqrt(len(cases)) // 3)
    size = 1 if executor is None else -(-len(cases) // count) or 1
    batches = [cases[first : first + size] for first in range(0, len(cases), size)]
    parcels = run_all(partial(_each, job), batches, executor)
    return [verdict for parcel in parcels for verdict in parcel.verdicts]


def _each(job: Callable[[Any], Verdict], cases: Sequence[Any]) -> _Parcel:
    return _Parcel(list(map(job, cases)))


@dataclass
class _Parcel:
    """Verdicts that travel in one piece. Dask would send each small array as a message part."""

    verdicts: list[Verdict]

    def __getstate__(self) -> bytes:
        return pickle.dumps(self.verdicts, pickle.HIGHEST_PROTOCOL)

    def __setstate__(self, packed: bytes) -> None:
        self.verdicts = pickle.loads(packed)


def _certify_at(
    problem: Problem,
    shared: Certifier | None,
    concept: str,
    options: dict[str, Any],
    setting: dict[str, Any],
) -> Verdict:
    changed = problem.at(**setting)
    return (shared or Certifier(changed, concept=concept)).certify(changed.reward, **options)
