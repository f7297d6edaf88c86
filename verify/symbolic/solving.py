"""(I - γP)V = r over polynomials. The answer is V = U/Δ, where Δ > 0 in every valid game.

Δ is a positive multiple of det(I - γP), and every eigenvalue of γP lies inside the unit circle.
So a gain has the sign of its numerator, and nothing needs cancelling until it is shown.

If P is plain numbers, Δ = Σ c_k γ^k is its characteristic polynomial reversed, and U = Σ u_k γ^k
with u_k = P u_(k-1) + c_k r. Each row keeps its own denominator, since a common one can be as long
as all of them together. Otherwise Bareiss's elimination works on the sparse rows.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from flint import fmpq_mat, fmpz, fmpz_mat, fmpz_poly, nmod_mat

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
        tops, determinant = _by_matrices(field, discount, flows, rights, deadline)
        cleared = field.one.top
    else:
        tops, determinant, cleared = _by_elimination(field, discount, flows, rights, deadline)
    bottom *= cleared
    return [[Ratio(top, bottom) for top in vector] for vector in tops], Ratio(determinant, cleared)


def _by_matrices(
    field: Field, discount: Ratio, flows: Flows, rights: Vectors, deadline: Deadline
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
        identity = fmpq_mat(_diagonal([1] * size))
        layers, coefficients = [(identity - chances * discount.constant).solve(right)], [1]
    else:
        layers, coefficients = _adjugate_series(chances, right, deadline)
    powers_of_discount = [discount.top**power for power in range(len(coefficients))]
    tops = [[field.zero.top] * size for _ in rights]
    steps = [each.monoms()[0] for each in powers_of_discount]
    for column, (k, powers) in enumerate(columns):
        deadline.check()
        monomial = ring.from_dict({powers: 1})
        for state in range(size):
            series = {step: layer[state, column] for step, layer in zip(steps, layers)}
            tops[k][state] += ring.from_dict(series) * monomial
    return tops, ring.from_dict(dict(zip(steps, coefficients)))


def _adjugate_series(chances: Any, right: Any, deadline: Deadline) -> tuple[list[Any], list[Any]]:
    """The u_k and the c_k, all times one positive number that makes them whole."""
    size, width = chances.nrows(), right.ncols()
    rows = [fmpq_mat([row]).numer_denom() for row in chances.tolist()]
    whole, scales = fmpz_mat([row.entries() for row, _ in rows]), [scale for _, scale in rows]
    coefficients = _determinant(whole, scales, deadline)
    first, right_scale = (_diagonal(scales) * right).numer_denom()
    layers, layer = [], fmpz_mat(size, width)
    for coefficient in coefficients[:size]:
        deadline.check()
        entries = (whole * layer + first * coefficient).entries()
        layer = fmpz_mat(size, width, [x // scales[k // width] for k, x in enumerate(entries)])
        layers.append(layer)
    return layers, [coefficient * right_scale for coefficient in coefficients]


def _determinant(whole: Any, scales: list[Any], deadline: Deadline) -> list[Any]:
    """The coefficients of det(D - γN), where D is diagonal and P = D⁻¹N, from their residues.

    No eigenvalue of P is above 1 in size, so no coefficient is above 2^size det D.
    """
    size, product = len(scales), math.prod(scales)
    diagonal, known, modulus, prime = _diagonal(scales), fmpz_poly(), fmpz(1), 2**62
    while modulus <= product << size + 1:
        deadline.check()
        if residue := int(product % (prime := _prime_below(prime))):
            chances = nmod_mat(diagonal, prime).solve(nmod_mat(whole, prime))
            missing = (chances.charpoly() * residue - known) * pow(int(modulus % prime), -1, prime)
            known += fmpz_poly(list(map(int, missing.coeffs()))) * modulus
            modulus *= prime
    return [known[k] - modulus * (2 * known[k] > modulus) for k in range(size, -1, -1)]


@cache
def _prime_below(number: int) -> int:
    return next(each for each in range(number - 1, 1, -1) if fmpz(each).is_prime())


def _diagonal(entries: Sequence[Any]) -> Any:
    matrix = fmpz_mat(len(entries), len(entries))
    for k, entry in enumerate(entries):
        matrix[k, k] = entry
    return matrix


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
