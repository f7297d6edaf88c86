"""Games with many actions, solved among a few of them at a time.

A Newton step is cubic in the number of actions, yet an equilibrium seldom plays many. So the game
is solved with only some actions open, and those that would do better against that play are added,
until none is left (the double-oracle method).
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from mairl.solvers.polish import proven_exact
from mairl.solvers.responses import evaluate
from mairl.solvers.search import Search
from mairl.solvers.stages import StageGames
from verify.game import Game
from verify.integers import Floats, Integers, Mask
from verify.play import Policy
from verify.rationals import Rationals

FEW_ACTIONS = 100  # of all players together, up to which nothing is gained
FIRST_ACTIONS = 4  # for each player and state


def among_few_actions(search: Search, method: Callable[[Search], None]) -> None:
    """Run a method that finds one equilibrium; on the whole game only if it must."""
    game = search.game
    if sum(game.action_counts) <= FEW_ACTIONS:
        return method(search)
    model = StageGames.of(game, search.standard.floats)
    actions, is_kept = model.actions, np.zeros(sum(game.action_counts), bool)
    play = actions.softmax(np.zeros(model.available.shape), model.available)
    count, states = FIRST_ACTIONS, np.arange(game.n_states)
    is_kept |= _best_actions(model, play, is_kept, count)
    while is_kept.sum() <= len(is_kept) // 2:
        kept = [np.flatnonzero(is_kept[block]) for block in actions.blocks]
        trial = search.trial(_restricted(game, kept), search.reward[:, *np.ix_(states, *kept)])
        method(trial)
        if not trial.found:
            break
        [found] = trial.found.values()
        policy = _widened(game, found.policy, kept)
        if search.keep_if_close(
            (found.exact and proven_exact(search, policy)) or search.enclose(policy)
        ):
            return
        play, count = np.hstack([own.floats for own in policy]), count + count // 2
        is_kept |= _best_actions(model, play, is_kept, count)
    method(search)


def _best_actions(model: StageGames, play: Floats, is_kept: Mask, count: int) -> Mask:
    """The actions that, in some state, are among a player's `count` best that are not yet kept."""
    worth = model.actions.averaged(model.payoffs(evaluate(model, play)), play)
    worth = np.where(model.available & ~is_kept, worth, -np.inf)
    chosen = np.zeros_like(is_kept)
    for block in model.actions.blocks:
        chosen[block][np.argsort(-worth[:, block], axis=1)[:, :count]] = True
    return chosen


def _restricted(game: Game, kept: list[Integers]) -> Game:
    rows = np.ravel_multi_index(np.ix_(np.arange(game.n_states), *kept), game.shape)
    return game.replace(
        transitions=game.transitions.take(np.ravel(rows)),
        actions=[len(own) for own in kept],
        available=[available[:, own] for available, own in zip(game.available, kept)],
    )


def _widened(game: Game, policy: Policy, kept: list[Integers]) -> tuple[Rationals, ...]:
    assert isinstance(policy, tuple)
    tables = []
    for table, own, count in zip(policy, kept, game.action_counts):
        numerators, denominator = table.common()
        wide = np.zeros((game.n_states, count), numerators.dtype)
        wide[:, own] = numerators
        tables.append(Rationals(wide, denominator))
    return tuple(tables)
