"""The exact methods of `verify.equilibria`, each feeding a `Search`."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from mairl.solvers.rounding import closed_row
from mairl.solvers.search import Enough, Search
from mairl.solvers.units import Units
from verify.errors import InputError
from verify.play import JointPolicy
from verify.rationals import Rationals

if TYPE_CHECKING:
    from verify.equilibria.supports import AlgebraicPolicy, SolvedPolicy

ROUNDED_DIGITS = 20  # of an irrational probability, unless the target needs more
BRIEF_LIST = 10
QUICK_ACTIONS = 10  # below which enumeration ends before a time limit could matter
TOO_LONG = "some equilibria are only enclosed: their algebraic numbers are too long to be found"


def vertices(search: Search) -> None:
    from verify.equilibria.bimatrix import extreme_equilibria

    _require_two_player_one_shot(search)
    search.covers = "extreme equilibria"
    row, column = search.payoffs
    if min(row.shape) >= QUICK_ACTIONS:  # so that stopping early leaves something
        _first_equilibrium(search)
    for pair in extreme_equilibria(row, column, search.deadline):
        _keep_mixes(search, pair)
    search.complete = True


def lemke_howson(search: Search) -> None:
    _require_two_player_one_shot(search)
    _first_equilibrium(search)


def linear_program(search: Search) -> None:
    if not search.game.one_shot:
        raise InputError(
            "method: 'lp' needs a one-shot game; use 'shapley' for a zero-sum Markov game"
        )
    if search.concept != "nash":
        return _correlated(search)
    if not search.is_zero_sum:
        raise InputError(
            "method: 'lp' finds Nash equilibria of two-player zero-sum games, and this is not one;"
            " leave the method out, or ask for the concept 'correlated'"
        )
    from verify.equilibria.linear_programs import minimax

    _keep_mixes(search, minimax(search.payoffs[0], search.deadline))


def pure(search: Search) -> None:
    search.covers = "pure equilibria" if search.game.one_shot else "pure stationary equilibria"
    for policy in _pure_policies(search):
        if equilibrium := search.if_exact(policy):
            search.keep(len(search.found), equilibrium)
    search.complete = True


def supports(search: Search) -> None:
    from verify.equilibria.supports import SupportSearch

    enumeration = SupportSearch(search.game, search.standard, search.deadline)
    try:
        for roots in enumeration:
            if all(p.rational is not None for own in roots for row in own for p in row):
                search.keep_exact(roots, tuple(map(Rationals.of, _rounded(roots, 0))))
            else:
                _keep_irrational(search, roots)
            if search.is_brief and enumeration.continua and len(search.found) >= BRIEF_LIST:
                search.notes.append("the list was cut short; the method 'supports' would go on")
                raise Enough
    finally:
        if count := enumeration.continua:
            search.notes.append(
                f"on {count} support{'s' * (count > 1)} solutions kept coming, as they do from a"
                " continuum of equilibria; one member of each is listed"
            )
    search.complete = not enumeration.continua


def has_pure_equilibrium(search: Search) -> bool:
    """For a one-shot game; the first one is kept."""
    if policy := next(_pure_policies(search), None):
        _keep_one_shot(search, policy)
    return policy is not None


def _pure_policies(search: Search) -> Iterator[tuple[Rationals, ...]]:
    from verify.equilibria.pure import pure_candidates

    game = search.game
    reward = search.reward if game.one_shot else search.standard  # floats need the units
    for actions in pure_candidates(game, reward, search.deadline):
        yield tuple(
            Rationals((own[:, None] == np.arange(count)).astype(np.int64))
            for count, own in zip(game.action_counts, actions)
        )


def _first_equilibrium(search: Search) -> None:
    from verify.equilibria import lemke_howson as pivoting

    if not has_pure_equilibrium(search):
        row, column = search.payoffs
        _keep_mixes(search, pivoting.lemke_howson(row, column, search.deadline, seed=search.seed))


def _keep_mixes(search: Search, mixes: Sequence[Sequence[Fraction]]) -> None:
    """Keep a one-shot equilibrium that is given over the available actions."""
    policy = []
    for mix, actions, count in zip(mixes, search.open_actions, search.game.action_counts):
        denominator = math.lcm(*(chance.denominator for chance in mix))
        row = np.zeros((1, count), np.int64 if denominator < 2**62 else object)
        row[0, actions] = [p.numerator * (denominator // p.denominator) for p in mix]
        policy.append(Rationals(row, denominator))
    _keep_one_shot(search, tuple(policy))


def _keep_one_shot(search: Search, policy: tuple[Rationals, ...]) -> None:
    """The tables are in lowest terms, so their numerators name them."""
    search.keep_exact(tuple(tuple(own.numerators[0].tolist()) for own in policy), policy)


def _keep_irrational(search: Search, roots: SolvedPolicy) -> None:
    from verify.equilibria.algebraic import Algebraic

    digits = ROUNDED_DIGITS
    while True:
        policy = _rounded(roots, digits)
        if min(p for own in policy for row in own for p in row) >= 0:
            equilibrium = search.enclose(policy)
            if equilibrium.gap <= search.target:
                break
        search.deadline.check()
        digits *= 2
    if all(isinstance(p, Algebraic) for own in roots for row in own for p in row):
        equilibrium = dataclasses.replace(equilibrium, roots=cast("AlgebraicPolicy", roots))
    elif TOO_LONG not in search.notes:
        search.notes.append(TOO_LONG)
    search.keep(roots, equilibrium)


def _rounded(roots: SolvedPolicy, digits: int) -> list[list[list[Fraction]]]:
    return [[closed_row([p.rounded(digits) for p in row]) for row in own] for own in roots]


def _correlated(search: Search) -> None:
    from verify.equilibria.linear_programs import best_correlated

    game, open_actions = search.game, np.ix_(*search.open_actions)
    worth = Units.of(game, _worth(search, search.options.get("objective"))).steps[0][open_actions]
    chances = best_correlated(
        search.payoffs,
        Rationals(worth),
        coarse=search.concept == "coarse",
        deadline=search.deadline,
    )
    numerators, denominator = chances.common()
    table = np.zeros(game.shape, numerators.dtype)
    table[0][open_actions] = numerators
    search.keep_exact(0, JointPolicy(Rationals(table, denominator)))


def _worth(search: Search, objective: Any) -> Rationals:
    """What a correlated equilibrium should maximise, by state and joint action."""
    game = search.game
    if isinstance(objective, dict):
        weights = {
            game.players.find(name, "player", "objective"): w for name, w in objective.items()
        }
        objective = [weights.get(player, 0) for player in range(game.n_players)]
    given = Rationals.of([1] * game.n_players if objective is None else objective, "objective")
    if given.shape == (game.n_players,):
        worth: Rationals = (search.reward * given.reshape(-1, *[1] * len(game.shape))).sum(0)
        return worth
    if given.shape not in (game.shape, game.action_counts):
        raise InputError(
            f"objective: expected a weight for each of {game.n_players} players, or a table of"
            f" shape {game.action_counts}; got shape {given.shape}"
        )
    return given.reshape(game.shape)


def _require_two_player_one_shot(search: Search) -> None:
    game = search.game
    if game.n_players != 2 or not game.one_shot:
        kind = "one-shot" if game.one_shot else "Markov"
        raise InputError(
            f"method: {search.method!r} needs a two-player one-shot game, and this is a"
            f" {game.n_players}-player {kind} game; use 'supports' or 'path'"
        )
