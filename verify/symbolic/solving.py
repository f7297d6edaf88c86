"""(I - γP)V = r over polynomials. The answer is V = U/Δ, where Δ > 0 in every valid game.

Δ is a positive multiple of det(I - γP), and every eigenvalue of γP lies inside the unit circle.
So a gain has the sign of its numerator, and nothing needs cancelling until it is shown.

If P is plain numbers, Δ = Σ c_k γ^k is its characteristic polynomial reversed, and U = Σ u_k γ^k
with u_k = P u_(k-1) + c_k r. Otherwise Bareiss's elimination works on the sparse rows.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from flint import fmpq_mat, fmpz_mat

from verify.deadline import Deadline
from verify.symbolic.ratios import Field, Polynomial, Ratio, common_bottom

Flows = Sequence[Mapping[int, Ratio]]  # P, by rows
Vectors = list[list[Polynomial]]


def solve(
    field: Field, discount: Ratio, flows: Flows, rewards: list[list[Ratio]], deadline: Deadline
) -> tuple[list[list[Ratio]], Ratio]:
    """U for each reward vector, and Δ."""
    bottom = common_bottom((each for vector in rewards for each in vector), field.one.top)
    rights = [[each.top * (bottom / each.bottom) for each in vector] for vector in rewards]
    is_plain = all(chance.is_constant for row in flows for chance in row.values())
    if is_plain and (discount.is_constant or discount in field.unknowns.values()):
        tops, determinant = _by_matrices(field, discount, flows, rights)
        cleared = field.one.top
    else:
        tops, determinant, cleared = _by_elimination(field, discount, flows, rights, deadline)
    bottom *= cleared
    return [[Ratio(top, bottom) for top in vector] for vector in tops], Ratio(determinant, cleared)


def _by_matrices(
    field: Field, discount: Ratio, flows: Flows, rights: Vectors
) -> tuple[Vectors, Polynomial]:
    """The right sides are split by monomial into columns of numbers."""
    size, ring = len(flows), field.ring
    chances = fmpq_mat(size, size)
    for state, row in enumerate(flows):
        for target, chance in row.items():
            chances[state, target] = chance.constant
    entries = [[each.to_dict() for each in vector] for vector in rights]
    columns = sorted(
        {(k, powers) for k, own in enumerate(entries) for each in own for powers in each}
    )
    cells = [entries[k][state].get(powers, 0) for state in range(size) for k, powers in columns]
    right = fmpq_mat(size, len(columns), cells)
    if discount.is_constant:
        identity = fmpq_mat(size, size, [int(k % (size + 1) == 0) for k in range(size * size)])
        layers, coefficients = [(identity - chances * discount.constant).solve(right)], [1]
    else:
        layers, coefficients = _adjugate_series(chances, right)
    powers_of_discount = [discount.top**power for power in range(len(coefficients))]
    tops = [[field.zero.top] * size for _ in rights]
    steps = [each.monoms()[0] for each in powers_of_discount]
    for column, (k, powers) in enumerate(columns):
        monomial = ring.from_dict({powers: 1})
        for state in range(size):
            series = {step: layer[state, column] for step, layer in zip(steps, layers)}
            tops[k][state] += ring.from_dict(series) * monomial
    return tops, ring.from_dict(dict(zip(steps, coefficients)))


def _adjugate_series(chances: Any, right: Any) -> tuple[list[Any], list[Any]]:
    """The u_k and the c_k, all times one positive number that makes them whole."""
    size = chances.nrows()
    (whole, scale), (first, right_scale) = chances.numer_denom(), right.numer_denom()
    coefficients = whole.charpoly().coeffs()[::-1]
    layers, layer = [], fmpz_mat(size, first.ncols())
    for power in range(size):
        layer = whole * layer + first * coefficients[power]
        layers.append(layer * scale ** (size - power))
    return layers, [c * right_scale * scale ** (size - k) for k, c in enumerate(coefficients)]


def _by_elimination(
    field: Field, discount: Ratio, flows: Flows, rights: Vectors, deadline: Deadline
) -> tuple[Vectors, Polynomial, Polynomial]:
    """Also gives the product of the denominators that were cleared from the rows.

    A row that a pivot misses is left alone, and `behind` keeps the last pivot that it met.
    """
    size, zero, one = len(flows), field.zero.top, field.one.top
    rows, cleared = {}, one
    for state, flow in enumerate(flows):
        ratios = {target: -discount * chance for target, chance in flow.items()}
        ratios[state] = field.one + ratios.get(state, field.zero)
        bottom = common_bottom(ratios.values(), one)
        rows[state] = {k: each.top * (bottom / each.bottom) for k, each in ratios.items()}
        rows[state] |= {size + k: vector[state] * bottom for k, vector in enumerate(rights)}
        cleared *= bottom
    behind, pivot, finished = dict.fromkeys(rows, one), one, []
    while rows:  # no principal minor vanishes, so any diagonal entry will do: take a short row
        state = min(rows, key=lambda state: sum(map(len, rows[state].values())))
        chosen = rows.pop(state)
        if behind[state] is not pivot:
            chosen = {k: each * pivot / behind[state] for k, each in chosen.items()}
        pivot = chosen.pop(state)
        finished.append((state, pivot, chosen))
        for other, row in rows.items():
            if (factor := row.pop(state, None)) is not None:
                for k in row.keys() | chosen.keys():
                    deadline.check()
                    crossed = row.get(k, zero) * pivot - chosen.get(k, zero) * factor
                    row[k] = crossed / behind[other]
                behind[other] = pivot
    tops = [[zero] * size for _ in rights]
    for k, vector in enumerate(tops):
        for state, diagonal, row in reversed(finished):
            deadline.check()
            known = sum((each * vector[j] for j, each in row.items() if j < size), zero)
            vector[state] = (row[size + k] * pivot - known) / diagonal
    return tops, pivot, cleared
