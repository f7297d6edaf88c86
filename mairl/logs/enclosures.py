"""Bounds on one player's advantages D(s, b) that hold for every model that the evidence allows.

Values are boxed by robust value iteration. An advantage is a difference of values, in which much
of their error cancels, so it is bounded a second time through V = (I - γP̂)^-1 (R̂ + e), where e(s)
is the error of one step. The proof is in docs/log-ranges.md.

Each reward travels with its negative, so one upper bound serves for both ends. Tables are
[others' actions, own action, reward, state].
"""

from __future__ import annotations

import numpy as np

from mairl.logs.laws import Choice, Evidence, averaging
from mairl.sampling.resolvent import Resolvent
from verify.integers import Floats, Mask

_MOST_STATES, _MOST_ENTRIES = 1500, 3e7  # of the dense influence matrix
_MOST_SWEEPS = 1000
_TOLERANCE = 0.02  # of a value's own uncertainty


class Enclosure:
    """`is_best_responding` assumes that every action seen is a best response.

    The player's value is then that of always taking its commonest action, whatever its own
    mixture is. Advantages are relative to that action, and those of the others seen are 0.
    """

    def __init__(self, evidence: Evidence, player: int, *, is_best_responding: bool) -> None:
        game, counts = evidence.game, evidence.actions[player].T
        self.discount, self.horizon = float(game.discount), float(1 / (1 - game.discount))
        self.terminal, self.visited = game.terminal, counts.any(axis=0)
        self.rows, self.others = evidence.rows(player), evidence.others(player)
        self.moves, self.own = evidence.moves.arranged(self.rows), evidence.choices[player]
        self.at_most: Mask = self.own.allowed & self.visited & (self.own.allowed.sum(axis=0) > 1)
        self.at_least: Mask = np.zeros_like(self.at_most)
        if is_best_responding:
            commonest = np.arange(len(counts))[:, None] == self.own.chances.argmax(axis=0)
            radii = np.where(self.visited, 0, self.own.radii)
            self.own = Choice(commonest.astype(float), radii, self.own.allowed)
            self.at_most &= ~commonest
            self.at_least = self.at_most & (counts > 0)
        if self.discount:
            self._prepare()

    def _prepare(self) -> None:
        """The matrices from values to differences of Q, and from one step's errors to those."""
        index = np.arange(self.rows.size).reshape(self.rows.shape)
        moves, (n_own, n_states) = self.discount * self.moves.chances, self.own.chances.shape
        followed = averaging(self.own.chances[:, None], index.swapaxes(0, 1), index.size) @ moves
        repeated = np.arange(followed.shape[0]).reshape(-1, 1, n_states).repeat(n_own, axis=1)
        differences = moves - followed[repeated.ravel()]
        self.differences = abs(differences)
        self.averaged = averaging(self.others.chances[:, None], index, index.size) @ differences
        # An unvisited state's value is known by its box alone, so the chain stops there.
        weights, columns = self.others.chances * self.visited, repeated[:, 0]
        self.chain = Resolvent(averaging(weights, columns, columns.size) @ followed)
        self.influence = None
        is_open = any(law.radii.any() for law in (self.own, self.others, self.moves))
        if is_open and n_states <= _MOST_STATES and n_own * n_states**2 <= _MOST_ENTRIES:
            self.influence = self.averaged @ self.chain.inverse
            self.influence_sizes = abs(self.influence)

    def advantages(self, rewards: Floats) -> tuple[Floats, Floats]:
        """The least and the greatest D[b, reward, s], for `rewards[reward, row of the game]`."""
        table = np.moveaxis(np.concatenate([rewards, -rewards])[:, self.rows], 0, 2)
        table = np.ascontiguousarray(table)
        if self.discount:
            relative = self._over_time(table)
        else:
            relative = self.others.greatest(table - self._followed(table)[:, None])
        middle, spread = _split(relative)
        high = relative + self.own.rise(-middle, spread)
        return -high[:, len(rewards) :], high[:, : len(rewards)]

    def _followed(self, table: Floats) -> Floats:
        return self.own.mean(table.swapaxes(0, 1))

    def _over_time(self, table: Floats) -> Floats:
        """Bound what each action is worth beyond the player's own frequencies."""
        discount, moves, others = self.discount, self.moves, self.others
        top = self._greatest_values(table)
        values, spread = _split(top)
        shift, doubt = _split(discount * moves.rise(values, spread))
        q = table + discount * moves.mean(values) + shift
        gains = q - self._followed(q)[:, None]
        gain_doubt = doubt * (1 - 2 * self.own.chances[:, None]) + self._followed(doubt)[:, None]
        gain_spread = np.maximum(gain_doubt, 0) + moves.shaped(self.differences @ spread.T)

        ahead = abs(self.averaged) @ spread.T
        if self.influence is not None:
            q_spread = discount * moves.mean(spread) + doubt
            step = (
                others.mean(self._followed(table + shift + doubt))
                + others.rise(self._followed(q), self._followed(q_spread))
                + self.own.rise(*_split(others.greatest(q + q_spread)))
            )
            earned, error = _split(np.where(self.visited, step, top))
            traced = self.influence @ earned.T + self.influence_sizes @ error.T
            ahead = np.minimum(ahead, traced - self.averaged @ values.T)
        ahead = ahead.reshape(len(table[0]), -1, len(top)).swapaxes(1, 2)
        averaged = others.mean(gains + gain_doubt) + ahead + others.rise(gains, gain_spread)
        return np.minimum(averaged, others.greatest(gains + gain_spread))

    def _sweep(self, table: Floats, values: Floats) -> Floats:
        ahead = self.moves.mean(values)
        if self.moves.radii.any():
            ahead += self.moves.rise(values)
        return self.own.greatest(self.others.greatest(table + self.discount * ahead))

    def _greatest_values(self, table: Floats) -> Floats:
        """Every iterate is an upper bound, so stopping early only leaves it looser."""
        reach = self.discount * self.horizon
        guess = self.chain.solve(self.others.mean(self._followed(table)).T).T
        swept = self._sweep(table, guess)
        top = swept + reach * (swept - guess).max(axis=1, keepdims=True)
        sizes = abs(table).max(axis=(0, 1, 3))
        top = np.where(self.terminal, 0, np.minimum(top, self.horizon * sizes[:, None]))
        for _ in range(_MOST_SWEEPS):
            swept = self._sweep(table, top)
            swept += reach * np.minimum((swept - top).max(axis=1, keepdims=True), 0)
            progress, top = top - swept, np.minimum(top, swept)
            if (reach * progress <= _TOLERANCE * _split(top)[1] + 1e-9 * sizes[:, None]).all():
                break
        return top


def _split(upper: Floats) -> tuple[Floats, Floats]:
    """Middles and half-widths, from the upper bounds for some rewards and for their negatives."""
    opposite = np.roll(upper, upper.shape[-2] // 2, axis=-2)
    return (upper - opposite) / 2, np.maximum(upper + opposite, 0) / 2
