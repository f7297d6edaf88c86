"""How errors in the transitions, policy and reward carry over to rewards and values, exactly.

Error propagation. Let R be feasible for (P, pi), with values V, Q and advantages D. Put
u(s, b) = sum_k pi^_-i(k|s) Q(s, b, k) - V(s), and c = u where pi^_i(b|s) > 0, else max(u, 0). Then
R^ = R + gamma (P - P^) V - c is feasible for (P^, pi^), and entry by entry

    |R - R^| <= gamma |(P - P^) V| + TV(pi_-i, pi^_-i) span Q(s, b, .)
                + |D(s, b)| 1{pi_i(b|s) = 0 < pi^_i(b|s)}.

Simulation lemma. V^ - V = sum w^ (R^ - R + gamma (P^ - P) V), with w^ the occupancy under P^.
"""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from mairl.sampling.simulator import product_policy
from verify.arguments import Number, positive
from verify.bellman import OBEY, Deviations, Evaluator, action_values, own_first
from verify.errors import InputError, quoted
from verify.game import Game
from verify.gap import Case, Certifier
from verify.numbers import exact, for_people
from verify.play import as_reward
from verify.rationals import Rationals
from verify.witness import exact_witness


@dataclass(frozen=True)
class Propagation:
    reward: Rationals  # feasible for the other game and policy
    bound: Rationals  # on the change of each entry, shaped like a reward
    distance: Fraction  # the largest change of an entry


@dataclass(frozen=True)
class SimulationBound:
    value_change: Rationals  # [player, s]: the policy's value in the other model less that here
    value_bound: Rationals  # on its size
    gap: Fraction  # the policy's Nash gap here
    gap_bound: Fraction


def propagate_error(
    game: Game,
    policy: Any,
    reward: Any,
    other_game: Game,
    other_policy: Any,
    *,
    bound: Number | None = None,
) -> Propagation:
    """Move a feasible reward into the feasible set of another game and policy.

    With `bound`, the result is scaled back within it, which at most doubles the distance.
    """
    true, other = product_policy(game, policy), product_policy(other_game, other_policy)
    _require_comparable(game, other_game)
    table = as_reward(game, reward)
    here, there = Certifier(game, true), Certifier(other_game, other)
    parts = map(_moved, here.deviations, there.deviations, table, here.evaluate(table), other)
    moved, error = (Rationals.stack(each).where(game.playable) for each in zip(*parts))
    if bound is not None:
        positive(bound, "bound")
        if (size := abs(table).max()) > (limit := exact(bound)):
            raise InputError(f"bound: the reward reaches {for_people(size)}, above {quoted(bound)}")
        if (size := abs(moved).max()) > limit:
            moved, error = moved * (limit / size), error + abs(moved) * (1 - limit / size)
    return Propagation(moved, error, abs(moved - table).max())


def _moved(
    true: Deviations, other: Deviations, reward: Rationals, values: Rationals, other_own: Rationals
) -> tuple[Rationals, Rationals]:
    game, player = true.game, true.player
    q = action_values(game, reward, values)
    averaged = true.option_values(q).sum(1)
    advantages = (averaged - values[:, None]).where(game.available[player])
    for state, action in np.argwhere(advantages.signs > 0)[:1].tolist():
        raise InputError(
            f"reward: it is not feasible; {quoted(game.players[player])} gains"
            f" {for_people(advantages[state, action])} by {quoted(game.actions[player][action])}"
            f" in state {quoted(game.states[state])}"
        )
    shift = q - action_values(other.game, reward, values)
    excess = other.option_values(q).sum(1) - values[:, None]
    correction = excess.where((other_own.signs > 0) | (excess.signs > 0))
    playable = own_first(game.playable, player)
    deviations = (true.own_first(q) - averaged[:, :, None]).where(playable)
    variation = abs(true.weights - other.weights).sum(2) / 2
    slack = variation * (deviations.max(2) - deviations.min(2))
    slack = slack - advantages.where(other_own.signs > 0)
    shape = game.axis_shape(player)
    return reward + shift - correction.reshape(shape), abs(shift) + slack.reshape(shape)


def simulation_bound(
    game: Game, policy: Any, reward: Any, other_game: Game, other_reward: Any
) -> SimulationBound:
    """Bound a policy's values and Nash gap by the errors of another model.

    Each error counts by its occupancy in the other model. If the policy is no equilibrium there,
    `gap_bound` also holds what the best deviations gain there.
    """
    certifier = Certifier(game, product_policy(game, policy))
    here, there = as_reward(game, reward), as_reward(other_game, other_reward)
    _require_comparable(game, other_game)

    def errors(other: Evaluator, player: int, values: Rationals) -> tuple[Rationals, Rationals]:
        """The values in the other model, and a bound on their distance from these."""
        step = action_values(other_game, there[player] - here[player], values)
        step = step - action_values(game, Rationals.zeros(game.shape), values)
        return other(there[player]), other(abs(step))

    case, following = Case(certifier, here), Evaluator(other_game, certifier.joint)
    changes, sizes, gaps, limits = [], [], [], []
    for player, deviations in enumerate(certifier.deviations):
        values, search = case.values(player), case.floats[player]
        best = exact_witness(deviations, here[player], values, search.within(search.unit / 10**9))
        moved, size = best_moved, best_size = errors(following, player, values)
        if (best.plan != OBEY).any():
            deviating = Evaluator(other_game, deviations.following(best.plan))
            best_moved, best_size = errors(deviating, player, best.best_values)
        gain_there = best_moved - moved
        changes.append(moved - values)
        sizes.append(size)
        gaps.append(best.gap[1])
        limits.append((gain_there.where(gain_there.signs > 0) + size + best_size).max())
    return SimulationBound(Rationals.stack(changes), Rationals.stack(sizes), max(gaps), max(limits))


def _require_comparable(game: Game, other: Game) -> None:
    if game.shape != other.shape or not np.array_equal(game.playable, other.playable):
        raise InputError(
            f"other_game: it needs the same states and available actions; got shapes"
            f" {game.shape} and {other.shape}"
        )
    if game.discount != other.discount:
        raise InputError(
            f"other_game: its discount is {for_people(other.discount)},"
            f" not {for_people(game.discount)}"
        )
