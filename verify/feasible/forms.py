"""Three ways to write the equilibrium conditions on one player's reward R.

implicit   D(s,b) <= 0, where D is the advantage of action b against the others' policy
matrix     M R >= 0, where M = (π - π̃)(I - γPπ)⁻¹ and π̃ has the player take b
explicit   R = (V - γPV) - A(s,a_i) + Z, where A >= 0 is 0 on the player's support,
           and Z averages to 0 against the others' policy

The explicit form is often printed without Z, and is then too small: matching pennies needs it.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from verify import bellman, linear
from verify.errors import InputError, TooLarge, quoted
from verify.feasible.experts import Expert, Incentives
from verify.feasible.space import Space
from verify.game import Game
from verify.lp.matrices import column_range, transpose
from verify.numbers import for_people
from verify.play import as_reward
from verify.rationals import Rationals

_MOST_MATRIX_ENTRIES = 2_000_000


@dataclass(frozen=True)
class Decomposition:
    """A reward in the explicit form: `shaping - penalty + free`, each shaped like a reward."""

    potential: Rationals  # V[player, s]
    penalties: tuple[Rationals, ...]  # A[s, own action], by player
    free: Rationals
    game: Game = field(repr=False)

    @property
    def shaping(self) -> Rationals:
        game, zero = self.game, Rationals.zeros(self.game.shape)
        by_state = (game.n_states, *[1] * game.n_players)
        tables = [
            v.reshape(by_state) - bellman.action_values(game, zero, v) for v in self.potential
        ]
        return Rationals.stack(tables).where(game.playable)

    @property
    def penalty(self) -> Rationals:
        game, zero = self.game, Rationals.zeros(self.game.shape)
        tables = [zero + own.reshape(game.axis_shape(k)) for k, own in enumerate(self.penalties)]
        return Rationals.stack(tables).where(game.playable)

    @property
    def reward(self) -> Rationals:
        return self.shaping - self.penalty + self.free


def advantages(expert: Expert, reward: Any) -> tuple[Rationals, ...]:
    game, table = expert.game, as_reward(expert.game, reward)
    return tuple(
        bellman.Deviations(game, expert.policy, player).advantages(table[player])
        for player in range(game.n_players)
    )


def matrix_form(rows: Incentives, space: Space) -> Rationals:
    """Eliminate V between the value rows and the advantage rows."""
    size = space.size // space.shape[0]
    if len(rows.advantages) * size > _MOST_MATRIX_ENTRIES:
        raise TooLarge(f"the matrix would have {len(rows.advantages):,} rows of {size:,} entries")

    on_reward = (space.first + rows.player * size, size)
    on_values = (int(rows.value_columns[0]), len(rows.value_columns))
    values, gains = rows.values.matrix, rows.advantages.matrix
    identity = Rationals(np.eye(len(rows.value_columns), dtype=np.int64))
    by_state = column_range(gains, *on_values) @ linear.solve(
        column_range(values, *on_values), identity
    )
    through_values = transpose(column_range(values, *on_reward)) @ by_state.transpose()
    return through_values.transpose() - column_range(gains, *on_reward).dense()


def _own_policies(expert: Expert) -> tuple[Rationals, ...]:
    if expert.concept != "nash" or not expert.is_exact:
        raise InputError("the explicit form describes Nash equilibria only")
    return bellman.require_product(expert.game, expert.policy)


def decompose(expert: Expert, reward: Any) -> Decomposition:
    """V is the value, A is -D, and Z is what remains. Players outside the set have Z alone."""
    _own_policies(expert)
    game, table = expert.game, as_reward(expert.game, reward)
    chosen = np.isin(np.arange(game.n_players), expert.players)
    potential = bellman.evaluate(game, expert.joint, table).where(chosen[:, None])
    penalties = tuple(-gains * int(keep) for gains, keep in zip(advantages(expert, table), chosen))
    for player, own in enumerate(penalties):
        for state, action in np.argwhere(own.signs < 0)[:1]:
            raise InputError(
                f"reward: it has no explicit form, as {quoted(game.players[player])} gains"
                f" {for_people(-own[state, action])} by {quoted(game.actions[player][action])}"
                f" in state {quoted(game.states[state])}"
            )
    rest = Decomposition(potential, penalties, Rationals.zeros(table.shape), game).reward
    return Decomposition(potential, penalties, table - rest, game)


def compose(expert: Expert, potential: Any, penalties: Any, free: Any) -> Rationals:
    """Penalties on the support are ignored, and `free` loses its average, so any parts will do."""
    game, policies = expert.game, _own_policies(expert)
    shape = (game.n_players, game.n_states)
    values = Rationals.zeros(shape) if potential is None else _shaped(potential, shape, "potential")
    extra = as_reward(game, np.zeros(shape[:1] + game.shape, dtype=int) if free is None else free)
    if penalties is not None and (
        not hasattr(penalties, "__len__") or len(penalties) != game.n_players
    ):
        raise InputError(f"penalties: expected a table for each of {game.n_players} players")
    costs = []
    for player, policy in enumerate(policies):
        where = f"penalties[{player}]"
        cost = policy * 0 if penalties is None else _shaped(penalties[player], policy.shape, where)
        if (cost.signs < 0).any():
            raise InputError(f"{where}: must be at least 0, got {for_people(cost.min())}")
        mean = bellman.Deviations(game, policies, player).option_values(extra[player])[:, 0]
        costs.append(cost.where(policy.signs == 0) + mean * int(player in expert.players))
    return Decomposition(values.where(~game.terminal), tuple(costs), extra, game).reward


def _shaped(given: Any, shape: tuple[int, ...], where: str) -> Rationals:
    table = Rationals.of(given, where)
    if table.shape != shape:
        raise InputError(f"{where}: expected shape {shape}, got {table.shape}")
    return table
