"""Lemke and Howson's path for one tiny two-player game, in floats on plain lists.

Learning and value iteration solve such games by the thousand, one at a time, where NumPy's overhead
would be all of the cost. Payoffs are `payoffs[player][joint action]`, in row-major order.
"""

from __future__ import annotations

Table = list[list[float]]

TIE = 1e-12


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
