"""Lemke and Howson's path for one tiny two-player game, in floats on plain lists.

Learning solves such games by the thousand, one at a time, where NumPy's overhead would be all of
the cost. Payoffs are `payoffs[player][joint action]`, in row-major order.
"""

from __future__ import annotations

Table = list[list[float]]

TIE = 1e-12


def lemke_howson(payoffs: Table, rows: int, columns: int, *, label: int) -> Table | None:
    """The end of one label's path, with ties broken lexicographically; None if rounding loses it.

    Labels number the rows, then the columns.
    """
    first, second = map(_positive, payoffs)
    of_rows, of_columns = range(rows), range(rows, rows + columns)
    tableaux = (
        _Tableau([second[j::columns] for j in range(columns)], of_rows, of_columns),
        _Tableau([first[i * columns : (i + 1) * columns] for i in of_rows], of_columns, of_rows),
    )
    side, entering = int(label >= rows), label
    for _ in range(100 * rows * columns):
        if (leaving := tableaux[side].pivot(entering)) is None:
            return None
        if leaving == label:
            mixes = [tableau.mix() for tableau in tableaux]
            return mixes if all(mixes) else None
        side, entering = 1 - side, leaving
    return None


class _Tableau:
    """A line for each basic variable: an entry for each of the others, then its right side."""

    def __init__(self, matrix: Table, actions: range, slacks: range) -> None:
        self.lines = [[*line, 1.0] for line in matrix]
        self.actions, self.slacks = actions, slacks
        self.basic, self.outside = list(slacks), list(actions)

    def pivot(self, entering: int) -> int | None:
        """Returns the variable that leaves."""
        lines, column = self.lines, self.outside.index(entering)
        if (row := self._leaving_row(column)) is None:
            return None
        size, lines[row][column] = lines[row][column], 1.0
        pivot = lines[row] = [entry / size for entry in lines[row]]
        for k, line in enumerate(lines):
            if k != row and (factor := line[column]):
                line[column] = 0.0
                lines[k] = [entry - factor * step for entry, step in zip(line, pivot)]
        self.outside[column], self.basic[row] = self.basic[row], entering
        return self.outside[column]

    def mix(self) -> list[float]:
        """Empty at the origin."""
        weights = {name: line[-1] for name, line in zip(self.basic, self.lines) if line[-1] > TIE}
        mix = [weights.get(action, 0.0) for action in self.actions]
        return [weight / total for weight in mix] if (total := sum(mix)) else []

    def _leaving_row(self, column: int) -> int | None:
        lines = self.lines
        candidates = [k for k, line in enumerate(lines) if line[column] > TIE]
        for slack in (None, *self.slacks):
            if len(candidates) <= 1:
                break
            if slack is None or slack in self.outside:
                term = -1 if slack is None else self.outside.index(slack)
                ratios = [lines[k][term] / lines[k][column] for k in candidates]
            else:  # a basic variable's column is a unit vector
                ratios = [(self.basic[k] == slack) / lines[k][column] for k in candidates]
            least = min(ratios) + TIE
            candidates = [k for k, ratio in zip(candidates, ratios) if ratio <= least]
        return candidates[0] if candidates else None


def _positive(payoff: list[float]) -> list[float]:
    shift = 1 - min(payoff)
    return [entry + shift for entry in payoff]
