"""The lifting solver against FLINT's own."""

from fractions import Fraction

import flint
import numpy as np
import pytest

from verify import lifting, linear
from verify.errors import TooLarge
from verify.rationals import Rationals
from verify.sparse import SparseRows


def random_system(size, bits, right_bits, seed, band=None):
    rng = np.random.default_rng(seed)

    def draw(shape, bits):
        return rng.integers(-99, 100, shape).astype(object) * 2 ** max(bits - 7, 0) + rng.integers(
            9, size=shape
        )

    distance = np.abs(np.subtract.outer(range(size), range(size)))
    keep = distance <= band if band else rng.random((size, size)) < 0.2
    matrix = draw((size, size), bits) * keep + np.eye(size, dtype=object) * 2 ** (bits + 2)
    return matrix, draw((size, 2), right_bits)


def by_flint(matrix, right):
    solution = flint.fmpz_mat(matrix.tolist()).solve(flint.fmpz_mat(right.tolist()))
    return [[Fraction(int(x.p), int(x.q)) for x in row] for row in solution.tolist()]


@pytest.mark.parametrize(
    ("size", "bits", "right_bits", "band"),
    [
        (40, 7, 7, None),
        (40, 45, 7, None),
        (30, 200, 7, None),
        (30, 7, 900, None),
        (26, 1100, 9, 1),
        (170, 7, 7, None),
        (300, 7, 70, 1),
    ],
)
def test_lifting_alone_finds_the_solution(size, bits, right_bits, band, monkeypatch):
    monkeypatch.delattr(linear, "_by_flint")
    monkeypatch.setattr(linear, "_TINY", 0)
    matrix, right = random_system(size, bits, right_bits, size + bits, band)
    solution = linear.solve(SparseRows.from_dense(Rationals(matrix)), Rationals(right))
    assert solution.tolist() == by_flint(matrix, right)


def test_a_matrix_that_defeats_floats():
    hilbert = Rationals.of([[Fraction(1, i + j + 1) for j in range(45)] for i in range(45)])
    answer = Rationals.of([Fraction(k, 7) for k in range(45)])
    assert linear.solve(SparseRows.from_dense(hilbert), (hilbert * answer).sum(1)) == answer


@pytest.mark.parametrize("size", [3, 50])
def test_singular(size):
    matrix, right = random_system(size, 7, 7, 0)
    matrix[1] = 3 * matrix[0]
    with pytest.raises(ZeroDivisionError):
        linear.solve(SparseRows.from_dense(Rationals(matrix)), Rationals(right))


def test_past_the_limit_only_short_answers_are_found(monkeypatch):
    monkeypatch.setattr(linear, "MAX_ANSWER_BITS", 1000)
    monkeypatch.setattr(linear, "_SHORT_TRY", 1000)
    matrix, right = random_system(60, 20, 7, 0)
    system = linear.System(SparseRows.from_dense(Rationals(matrix)), limited=True)
    assert system.solve(Rationals(matrix @ right)) == right
    with pytest.raises(TooLarge, match="60 numbers"):
        system.solve(Rationals(right))


@pytest.mark.parametrize("bits", [5, 100, 3000, 20000])
def test_continued_fractions_recover_a_denominator(bits):
    fraction = Fraction(3 ** (bits * 5 // 8) + 1, 7 ** (bits // 3 + 1))
    precision = 2 * fraction.denominator.bit_length() + 40
    scaled = int(fraction * 2**precision) + 5
    assert lifting._denominator(scaled, precision, 8) == fraction.denominator
