"""Rules that pick one reward from a feasible set.

The *margin* of an action that the expert never takes is what it would lose, -D(s, b). A player's
conditions involve only its own reward, so each rule is an exact LP for each player.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from mairl.feasible import FeasibleSet, Optimum, feasible_set, priors
from mairl.solvers.wording import short
from mairl.transfer.demonstrations import Demonstration
from verify.arguments import at_least_zero, whole
from verify.bellman import require_product
from verify.errors import InputError, quoted, unknown_name
from verify.game import Game
from verify.lp import Limit
from verify.numbers import Exact, exact, for_people, to_decimal
from verify.play import as_policy, as_reward
from verify.rationals import Rationals

RANDOM_LEVELS = 1000  # a random reward is uniform on the multiples of bound / RANDOM_LEVELS
_NO_MARGIN = (
    "at a margin of 0, no weights explain the play strictly; a feature may be missing, or an"
    " estimated or rounded expert may need slack"
)


@dataclass(frozen=True, eq=False, repr=False)
class Recovered:
    """A chosen reward, in the game that it was recovered from.

    `margins` is what the rule maximised for each player; 0 means that nothing explains its play
    strictly. `weights[feature]` has a weight per player, if features were given. `optima` are the
    LP answers, each with a certificate.
    """

    game: Game
    reward: Rationals
    margins: tuple[Fraction, ...]
    weights: Mapping[str, tuple[Fraction, ...]] | None = None
    optima: tuple[Optimum, ...] = ()

    def reward_in(self, game: Game, features: Mapping[str, Any] | None = None) -> Rationals:
        """The reward in another game: from its `features`, or the same table if there are none."""
        if self.weights is None:
            if (game.shape, game.states) != (self.game.shape, self.game.states):
                raise InputError(
                    "game: a reward without features carries over only to the same states and"
                    f" actions; it has shape {self.game.shape} and this game {game.shape}"
                )
            return as_reward(game, self.reward)
        if game.n_players != self.game.n_players:
            raise InputError(f"game: expected {self.game.n_players} players, got {game.n_players}")
        return _weighted(game, self.weights, features)

    def __repr__(self) -> str:
        lines = ["Recovered reward"]
        weights = (self.weights or {}).items()
        for k, (player, margin) in enumerate(zip(self.game.players, self.margins)):
            terms = [f"{name}: {short(own[k], 12)}" for name, own in weights if own[k]]
            lines.append("; ".join([f"  {player}: margin {to_decimal(margin)}", *terms]))
        if weights and not all(self.margins):
            lines.append(f"  note: {_NO_MARGIN}")
        return "\n".join(lines)


def max_gap(
    game: Game, policy: Any, *, bound: Any = 1, seed: int | None = None, share: Any = 1
) -> Recovered:
    """Max Gap: the least margin is as large as |R| <= `bound` allows.

    With a `seed` it is randomised: of the rewards whose margins are all at least `share` times
    that best, the one nearest in the 2-norm to a random bounded reward. `share=0` is the plain
    projection on the feasible set. For a pure expert, Max Gap pays `bound` for the expert's action
    and `-bound` for any other, so it is behaviour cloning under another name.
    """
    play = require_product(game, as_policy(game, policy))
    size, part = at_least_zero(bound, "bound"), exact(share, "share")
    if not 0 <= part <= 1:
        raise InputError(f"share: must be from 0 to 1, got {for_people(part)}")
    if seed is None and part != 1:
        raise InputError("share: it belongs to the randomised form, so give a seed too")
    seed = None if seed is None else whole(seed, "seed", 0)
    shape = (game.n_players, *game.shape)
    unused = [(own.signs == 0) & mask for own, mask in zip(play, game.available)]
    reward, margins, optima = Rationals.zeros(shape), [], []
    for player, mask in enumerate(unused):
        margin = Fraction(0)
        if mask.any() and part:
            optima.append(feasible_set(game, play, bound=size, players=[player]).max_margin())
            margin = optima[-1].value or margin
            reward += as_reward(game, optima[-1].reward).where(_only(game, player))
        margins.append(Exact(margin * part))
    if seed is not None:
        levels = np.random.default_rng(seed).integers(-RANDOM_LEVELS, RANDOM_LEVELS + 1, shape)
        # R has these margins exactly when it stays feasible with them paid for unused actions.
        paid = Rationals.stack(
            [
                Rationals(game.playable * mask.reshape(game.axis_shape(player))) * margin
                for player, (mask, margin) in enumerate(zip(unused, margins))
            ]
        )
        shifted = feasible_set(game, play, prior=priors.bounds(paid - size, paid + size))
        optima.append(shifted.nearest(Rationals(levels, RANDOM_LEVELS) * size + paid, norm=2))
        reward = as_reward(game, optima[-1].reward) - paid
    return Recovered(game, reward, tuple(margins), None, tuple(optima))


def max_margins(
    game: Game, policy: Any, features: Mapping[str, Any], *, slack: Any = 0, prior: Any = None
) -> Recovered:
    """The largest sum of margins, for a reward that is a weighted sum of `features`.

    Each player has its own weights, of 1-norm at most 1. The sum, unlike the least margin, is not
    forced to 0 by good actions that tie. An estimated mixed expert needs some `slack`. `prior`
    adds conditions that each player's weights must meet, such as `priors.parameter_bounds`.
    """
    return robust_margins([Demonstration(game, policy, features, slack)], prior=prior)


def robust_margins(demonstrations: Sequence[Demonstration], *, prior: Any = None) -> Recovered:
    """As `max_margins`, with weights that must explain every one of several demonstrations.

    They may differ in dynamics, states and expert, but have the same players and feature names.
    The reward returned is that of the first.
    """
    shown = _checked(demonstrations)
    game, names = shown[0].game, list(shown[0].features)
    tables = [{name: each.features[name] for name in names} for each in shown]
    known = (priors.ball(1), *priors.as_priors(prior))
    optima, margins = [], []
    for player in range(game.n_players):
        first, *others = (
            feasible_set(
                each.game,
                each.policy,
                prior=priors.features(own),
                slack=each.slack,
                players=[player],
            )
            for each, own in zip(shown, tables)
        )
        rewards = reduce(_sharing_weights, others, first.given(*known))
        if any(_has_margins(each, player) for each in shown):
            best = rewards.max_margin(total=True)
            margins.append(best.value or Exact(0))
        else:
            best = rewards.nearest(Rationals.zeros((game.n_players, *game.shape)))
            margins.append(Exact(0))
        if best.status == "infeasible":
            raise InputError(
                f"prior: no reward meets it and explains {quoted(game.players[player])}'s play;"
                " widen it, or allow more slack"
            )
        optima.append(best)
    weights = {name: tuple(best.parameters[name] for best in optima) for name in names}
    reward = _weighted(game, weights, tables[0])
    return Recovered(game, reward, tuple(margins), weights, tuple(optima))


def _sharing_weights(one: FeasibleSet, other: FeasibleSet) -> FeasibleSet:
    return one.intersection(other, on="parameters")


def _has_margins(shown: Demonstration, player: int) -> bool:
    """Whether some action is both unused and subject to a condition."""
    own = require_product(shown.game, as_policy(shown.game, shown.policy))[player]
    slack = shown.slack[player] if isinstance(shown.slack, list | tuple | np.ndarray) else 0
    limited = Limit.of(slack, own.shape, "slack", np.inf).finite
    return bool(((own.signs == 0) & shown.game.available[player] & limited).any())


def _only(game: Game, player: int) -> Any:
    return (np.arange(game.n_players) == player).reshape(-1, *[1] * len(game.shape))


def _weighted(
    game: Game, weights: Mapping[str, Sequence[Fraction]], features: Mapping[str, Any] | None
) -> Rationals:
    if not isinstance(features, Mapping):
        raise InputError(
            f"features: this reward needs the new game's features by name, got {quoted(features)}"
        )
    reward = Rationals.zeros((game.n_players, *game.shape))
    for name, own in weights.items():
        if any(own):
            if name not in features:
                raise unknown_name("feature", name, features, "features")
            column = Rationals.of(own).reshape(-1, *[1] * len(game.shape))
            try:
                reward += as_reward(game, features[name]) * column
            except InputError as error:
                cause = str(error).removeprefix("reward: ")
                raise InputError(f"feature {quoted(name)}: {cause}") from None
    return reward


def _checked(demonstrations: Sequence[Demonstration]) -> list[Demonstration]:
    shown = list(demonstrations) if isinstance(demonstrations, Sequence) else []
    if not shown or not all(isinstance(each, Demonstration) for each in shown):
        raise InputError(
            f"demonstrations: expected a list of Demonstration, got {quoted(demonstrations)}"
        )
    for number, each in enumerate(shown):
        if not isinstance(each.features, Mapping) or not each.features:
            raise InputError(f"features: expected tables by name, got {quoted(each.features)}")
        for name in (name for name in each.features if not isinstance(name, str)):
            raise InputError(f"features: a name must be text, got {quoted(name)}")
        as_policy(each.game, each.policy)
        if each.game.n_players != shown[0].game.n_players:
            raise InputError(f"demonstrations[{number}]: its number of players is not the first's")
        for name in sorted(set(each.features) ^ set(shown[0].features)):
            raise InputError(
                f"demonstrations[{number}]: the feature {quoted(name)} is in only one of it and"
                " the first"
            )
    return shown
