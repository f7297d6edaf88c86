"""The rules by which a Nash Q-learner picks one equilibrium of a stage game.

A learner solves a tiny game after every step, where NumPy's overhead would be all of the cost, so
this is plain Python on lists. Payoffs are `payoffs[player][joint action]`, in row-major order.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from mairl.solvers.stages import Actions
from mairl.solvers.sweeps import solve_stages
from verify.deadline import NEVER

Table = list[list[float]]
Choice = tuple[Table, list[float]]  # each player's probabilities, and each player's value

TIE = 1e-12


class StageRules:
    """The rules for stage games with these numbers of actions."""

    def __init__(self, counts: tuple[int, ...]) -> None:
        self.counts = counts
        self.profiles = list(product(*map(range, counts)))
        strides = [math.prod(counts[player + 1 :]) for player in range(len(counts))]
        self.alternatives = [
            [
                slice(joint - own * stride, joint + (count - own) * stride, stride)
                for own, count, stride in zip(profile, counts, strides)
            ]
            for joint, profile in enumerate(self.profiles)
        ]
        self.pure_mixes = [
            [[float(action == own) for action in range(count)] for own, count in zip(each, counts)]
            for each in self.profiles
        ]

    def welfare(self, payoffs: Table) -> Choice:
        """The pure equilibrium with the largest sum of payoffs; failing one, `first`."""
        sums = list(map(sum, zip(*payoffs)))
        for joint in sorted(range(len(sums)), key=sums.__getitem__, reverse=True):
            for own, line in zip(payoffs, self.alternatives[joint]):
                if max(own[line]) > own[joint] + TIE:
                    break
            else:
                return self.pure_mixes[joint], [own[joint] for own in payoffs]
        return self.first(payoffs)

    def first(self, payoffs: Table) -> Choice:
        """The end of the Lemke-Howson path that drops the first player's first action."""
        return self._valued(payoffs, next(self._equilibria(payoffs)))

    def second(self, payoffs: Table) -> Choice:
        """The first other equilibrium that the later labels lead to; failing one, `first`."""
        found = self._equilibria(payoffs)
        first = next(found)
        others = (
            each
            for each in found
            if max(math.dist(one, two) for one, two in zip(first, each)) > 1e-9
        )
        return self._valued(payoffs, next(others, first))

    def _equilibria(self, payoffs: Table) -> Iterator[Table]:
        """By label, for two players. For more, or if rounding spoils every path, a logit curve's."""
        found = None
        if len(self.counts) == 2:
            for label in range(sum(self.counts)):
                if (mixes := lemke_howson(payoffs, *self.counts, label=label)) is not None:
                    yield (found := mixes)
        if found is None:
            actions, available = Actions(self.counts), np.ones((1, sum(self.counts)), dtype=bool)
            table, rng = np.reshape(payoffs, (1, -1, *self.counts)), np.random.default_rng(0)
            with np.errstate(all="ignore"):
                play = solve_stages(actions, available, table, rng, NEVER)
            yield [
                own[0].tolist() for own in actions.split(actions.project(play.scores, available))
            ]

    def _valued(self, payoffs: Table, mixes: Table) -> Choice:
        chances = [(k, p) for k, p in enumerate(map(math.prod, product(*mixes))) if p]
        return mixes, [sum(own[k] * chance for k, chance in chances) for own in payoffs]


def lemke_howson(payoffs: Table, rows: int, columns: int, *, label: int) -> Table | None:
    """The end of one label's path, with ties broken lexicographically; None if rounding loses it.

    Labels number the rows, then the columns. A tableau has a column per label, then its right side.
    """
    first, second = map(_positive, payoffs)
    tableaux = (
        [[*second[j::columns], *_unit(j, columns), 1.0] for j in range(columns)],
        [[*_unit(i, rows), *first[i * columns : (i + 1) * columns], 1.0] for i in range(rows)],
    )
    slacks = range(rows, rows + columns), range(rows)
    bases = list(slacks[0]), list(slacks[1])
    side, entering = int(label >= rows), label
    for _ in range(100 * rows * columns):
        if (row := _pivot(tableaux[side], entering, slacks[side])) is None:
            return None
        bases[side][row], entering, side = entering, bases[side][row], 1 - side
        if entering == label:
            break
    else:
        return None
    mixes = []
    for tableau, basis, own in zip(tableaux, bases, reversed(slacks)):
        weights = {variable: line[-1] for variable, line in zip(basis, tableau) if line[-1] > TIE}
        mix = [weights.get(variable, 0.0) for variable in own]
        if not (total := sum(mix)):
            return None
        mixes.append([weight / total for weight in mix])
    return mixes


def _pivot(tableau: Table, entering: int, slacks: range) -> int | None:
    candidates = [k for k, line in enumerate(tableau) if line[entering] > TIE]
    if not candidates:
        return None
    for column in (-1, *slacks):
        if len(candidates) == 1:
            break
        ratios = [tableau[k][column] / tableau[k][entering] for k in candidates]
        least = min(ratios) + TIE
        candidates = [k for k, ratio in zip(candidates, ratios) if ratio <= least]
    row = candidates[0]
    size = tableau[row][entering]
    pivot = tableau[row] = [entry / size for entry in tableau[row]]
    for k, line in enumerate(tableau):
        if k != row and (factor := line[entering]):
            tableau[k] = [entry - factor * step for entry, step in zip(line, pivot)]
    return row


def _positive(payoff: list[float]) -> list[float]:
    shift = 1 - min(payoff)
    return [entry + shift for entry in payoff]


def _unit(position: int, size: int) -> list[float]:
    line = [0.0] * size
    line[position] = 1.0
    return line
