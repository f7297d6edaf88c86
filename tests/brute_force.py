"""The gap by its definition, with none of the product's solvers: try every deviation."""

from fractions import Fraction
from itertools import product

import numpy as np


def gauss(matrix, right):
    rows = [[*map(Fraction, row), Fraction(value)] for row, value in zip(matrix, right)]
    for column in range(len(rows)):
        pivot = next(k for k in range(column, len(rows)) if rows[k][column])
        rows[column], rows[pivot] = rows[pivot], rows[column]
        lead = rows[column] = [entry / rows[column][column] for entry in rows[column]]
        rows = [r if r is lead else [a - r[column] * b for a, b in zip(r, lead)] for r in rows]
    return [row[-1] for row in rows]


def joint_chances(game, policy):
    """A dict per state, from joint action to chance."""
    joint = list(np.ndindex(game.action_counts))
    if hasattr(policy, "table"):
        return [dict(zip(joint, row.ravel())) for row in policy.table.fractions()]
    tables = [own.tolist() for own in policy]
    return [
        {a: np.prod([own[s][k] for own, k in zip(tables, a)]) for a in joint}
        for s in range(game.n_states)
    ]


class BruteForce:
    def __init__(self, game, policy, reward):
        self.game, self.states = game, range(game.n_states)
        self.moves = game.transitions.dense().reshape(*game.shape, -1).fractions()
        self.reward, self.play = reward.fractions(), joint_chances(game, policy)

    def values(self, player, play=None):
        matrix, earned = [], []
        for s, chances in enumerate(play or self.play):
            chances = {} if self.game.terminal[s] else chances
            flow = [sum(p * self.moves[s][a][t] for a, p in chances.items()) for t in self.states]
            matrix.append([(s == t) - self.game.discount * flow[t] for t in self.states])
            earned.append(sum(p * self.reward[player][s][a] for a, p in chances.items()))
        return gauss(matrix, earned)

    def swapped(self, player, state, swap):
        """Play in one state when the player, told c, plays swap[c]."""
        chances = {}
        for a, p in self.play[state].items():
            moved = (*a[:player], swap[a[player]], *a[player + 1 :])
            chances[moved] = chances.get(moved, 0) + p
        return chances

    def options(self, player, state, concept):
        count = self.game.action_counts[player]
        allowed = np.flatnonzero(self.game.available[player][state]).tolist()
        swaps = [[b] * count for b in allowed] + [range(count)] * (concept == "coarse")
        if concept == "correlated":
            told = {a[player] for a, p in self.play[state].items() if p}
            swaps = product(*(allowed if c in told else [c] for c in range(count)))
        return [self.swapped(player, state, swap) for swap in swaps]

    def gains(self, concept="nash"):
        """gains[player][state]"""
        found = []
        for player in range(self.game.n_players):
            plays = product(*(self.options(player, s, concept) for s in self.states))
            best = map(max, zip(*(self.values(player, play) for play in plays)))
            found.append([w - v for w, v in zip(best, self.values(player))])
        return found

    def gains_of(self, deviation):
        """What a named deviation really gains, from each state."""
        player, play = self.game.players.index(deviation.player), list(self.play)
        actions = self.game.actions[player]
        for name, move in deviation.strategy.items():
            state = self.game.states.index(name)
            swap = [move.get(told, told) if isinstance(move, dict) else move for told in actions]
            play[state] = self.swapped(player, state, list(map(actions.index, swap)))
        return [w - v for w, v in zip(self.values(player, play), self.values(player))]
