"""`equilibria`: check the request, pick a method, run it within its budget, and report."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mairl.progress import progress
from mairl.solvers import exact_methods, float_methods
from mairl.solvers.results import EPSILON, Equilibria, Equilibrium
from mairl.solvers.search import Enough, Search
from verify.arguments import above_zero, at_least_zero, whole
from verify.bellman import as_concept
from verify.deadline import Deadline, OutOfTime
from verify.errors import InputError, Undecided, unknown_name
from verify.game import Game
from verify.play import JointPolicy, as_reward
from verify.problem import Problem, unpacked

TIMEOUT = 60  # seconds

# Where "auto" stops trying for a complete list. Each takes up to about half the default budget.
MAX_BASES = math.comb(38, 19)  # ways to choose a basis of a best-response polytope
MAX_SUPPORTS = 7000
MAX_SUPPORT_STATES = 8

METHODS: dict[str, Callable[[Search], None]] = {
    "vertices": exact_methods.vertices,
    "lemke-howson": exact_methods.lemke_howson,
    "lp": exact_methods.linear_program,
    "pure": exact_methods.pure,
    "supports": exact_methods.supports,
    "path": float_methods.path,
    "shapley": float_methods.shapley,
    "logit": float_methods.logit,
    "entropy": float_methods.logit,
    "nash-q": float_methods.nash_q,
}
_SOFT = ("logit", "entropy")
_OPTION_OWNERS = {
    "temperature": _SOFT,
    **dict.fromkeys(("episodes", "rule", "recency"), ("nash-q",)),
}
_ADJECTIVES = {"nash": "Nash", "correlated": "correlated", "coarse": "coarse correlated"}


def equilibria(
    game: Game | Problem,
    reward: Any = None,
    *,
    method: str = "auto",
    concept: str = "nash",
    limit: int | None = None,
    timeout: Any = TIMEOUT,
    epsilon: Any = EPSILON,
    seed: int = 0,
    objective: Any = None,
    temperature: Any = None,
    episodes: int | None = None,
    rule: str | None = None,
    recency: int | None = None,
) -> Equilibria:
    """Find equilibria, each one certified: all of them in a small game, one in a large game.

    A `Problem` may stand for the game and the reward. `method` is "auto" or one of `METHODS`.
    `concept` is "nash", "correlated" or "coarse"; in a one-shot game the last two maximise
    `objective`, a weight per player or a table over joint actions (by default the sum of the
    payoffs). The search ends after `limit` equilibria, after `timeout` seconds (None for never) or
    on Ctrl-C, and keeps what it found. An equilibrium that is not rational comes with a proven gap
    of at most `epsilon`. `temperature` is for "logit" and "entropy"; `episodes`, `rule` and
    `recency` are for "nash-q".

    >>> sexes = [[[3, 0], [0, 2]], [[2, 0], [0, 3]]]
    >>> found = equilibria(Game.simultaneous([2, 2]), sexes)
    >>> len(found), found.complete, found[2].policy[0].tolist()
    (3, True, [[Fraction(3, 5), Fraction(2, 5)]])
    """
    game, _, reward = unpacked(game, None, reward)
    reward, concept = as_reward(game, reward), as_concept(concept)
    _ = reward.numerators  # reads floats exactly once, and not again for each slice
    temperature = None if temperature is None else above_zero(temperature, "temperature")
    given = {"objective": objective, "temperature": temperature}
    given |= {"episodes": episodes, "rule": rule, "recency": recency}
    options = {name: value for name, value in given.items() if value is not None}
    method = _checked_method(method, game, concept, options)
    search = Search(
        game,
        reward,
        concept,
        above_zero(epsilon, "epsilon"),
        None if limit is None else whole(limit, "limit", 1),
        whole(seed, "seed", 0),
        as_deadline(timeout),
        options,
    )
    stationary = "" if game.one_shot else "stationary "
    search.covers = f"{stationary}{_ADJECTIVES[concept]} equilibria"
    stopped = None
    try:
        with (
            search.deadline.minding_interrupts(),
            progress(total=limit, description="equilibria") as bar,
        ):
            search.on_found = bar.update
            _choose(search) if method == "auto" else _run(search, method)
    except Enough:
        stopped = "limit"
    except OutOfTime:
        stopped = "timeout"
    except KeyboardInterrupt:
        stopped = "interrupt"
    except Undecided as reason:
        stopped = "timeout" if search.deadline.expired else "undecided"
        search.notes.append(str(reason))
    return _result(search, stopped)


def _run(search: Search, method: str) -> None:
    search.method = method
    METHODS[method](search)


def _choose(search: Search) -> None:
    game = search.game
    if search.concept != "nash":
        if game.one_shot:
            return _run(search, "lp")
        search.notes.append("this is a Nash equilibrium, and so a correlated one of both kinds")
        return _one(search)
    if search.limit == 1:
        return _one(search)
    if game.one_shot and game.n_players == 2:
        if _has_few_vertices(search):
            return _run(search, "vertices")
        search.notes.append("too large to list every equilibrium; the method 'vertices' tries to")
        return _one(search)
    if not _has_few_supports(game):
        return _one(search)
    # Small blocks of states keep a search short only while each has few equilibria.
    choices = np.concatenate([available.sum(axis=1) for available in game.available])
    search.is_brief = math.prod(2**count - 1 for count in choices.tolist()) > MAX_SUPPORTS
    # Keep some time back, so that a search that finds nothing is not the last word.
    whole, search.deadline = search.deadline, search.deadline.share(0.8)
    try:
        _run(search, "supports")
    except OutOfTime:
        if not search.found:
            search.deadline = whole
            _one(search)
        raise


def _one(search: Search) -> None:
    """The quickest way to a single equilibrium."""
    game = search.game
    if game.one_shot and game.n_players == 2:
        return _run(search, "lp" if search.is_zero_sum else "lemke-howson")
    if game.one_shot:
        search.method = "pure"
        if exact_methods.has_pure_equilibrium(search):
            return
    if search.is_zero_sum:
        _run(search, "shapley")
    if not search.found:
        _run(search, "path")


def _has_few_vertices(search: Search) -> bool:
    from verify.equilibria.bimatrix import undominated

    def is_few(n_rows: int, n_columns: int) -> bool:
        return math.comb(n_rows + n_columns, n_rows) <= MAX_BASES

    row, column = search.payoffs
    if is_few(*row.shape):
        return True
    return row.size <= 200**2 and is_few(*map(len, undominated(row, column, search.deadline)))


def _has_few_supports(game: Game) -> bool:
    from verify.equilibria.supports import support_count

    is_short = np.count_nonzero(~game.terminal) <= MAX_SUPPORT_STATES
    return bool(is_short) and support_count(game) <= MAX_SUPPORTS


def _result(search: Search, stopped: str | None) -> Equilibria:
    found = tuple(sorted(search.found.values(), key=_simplest_first))
    result = Equilibria(
        search.game,
        search.reward,
        found,
        search.method,
        search.complete and stopped is None,
        search.covers,
        stopped,
        attempt=None if found else search.attempt,
        residual=search.residual,
        notes=tuple(search.notes),
    )
    is_product = bool(found) and not isinstance(found[0].policy, JointPolicy)
    if is_product and search.method not in _SOFT and search.is_zero_sum:
        from mairl.solvers.values import value_bounds

        best = min(found, key=lambda each: each.gap)
        result = dataclasses.replace(result, value=value_bounds(search, best))
    return result


def _simplest_first(equilibrium: Equilibrium) -> tuple[int, list[float]]:
    policy = equilibrium.policy
    tables = [policy.table] if isinstance(policy, JointPolicy) else policy
    chances = np.concatenate([own.floats.ravel() for own in tables])
    return int(np.count_nonzero(chances)), (-chances).tolist()


def _checked_method(given: object, game: Game, concept: str, options: dict[str, Any]) -> str:
    method = str(given).lower().replace("_", "-")
    if method != "auto" and method not in METHODS:
        raise unknown_name("method", given, ["auto", *METHODS], "method")
    if method == "auto" and "temperature" in options:
        method = "logit"
    if concept != "nash" and method not in ("auto", "lp"):
        raise InputError(f"concept: {concept!r} is found by the method 'lp', not by {method!r}")
    for option, owners in _OPTION_OWNERS.items():
        if option in options and method not in owners:
            raise InputError(f"{option}: only the method {' or '.join(map(repr, owners))} uses it")
    if "objective" in options and (concept == "nash" or not game.one_shot):
        raise InputError(
            "objective: it chooses among correlated equilibria of a one-shot game only"
        )
    return method


def as_deadline(timeout: Any) -> Deadline:
    if timeout is None or (isinstance(timeout, float) and timeout == math.inf):
        return Deadline()
    seconds = at_least_zero(timeout, "timeout")
    return Deadline(float(seconds) if seconds < 10**9 else None)
