"""Exact arrays against NumPy arrays of Fractions."""

import operator
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from verify.rationals import Rationals
from verify.sparse import SparseRows

SHAPE = (7, 9)  # large enough to stay in int64


@st.composite
def pairs(draw, shape=SHAPE):
    """The same numbers as Rationals and as Fractions, near the sizes where int64 gives out."""
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    size = 2 ** draw(st.sampled_from([2, 30, 31, 32, 61, 62]))
    tops = rng.integers(-size, size, shape) * rng.integers(0, 2, shape)
    bottom = draw(st.sampled_from([1, 6, 2**40 + 1, 10**30]))
    divisors = draw(
        st.none() | st.sampled_from([4, 2**33]).map(lambda n: rng.integers(1, n, shape))
    )
    if divisors is not None and draw(st.booleans()):  # long ones, which take another route
        divisors = (2**1000 + divisors.astype(object) % 3) * divisors
    below = bottom * (1 if divisors is None else divisors.astype(object))
    return Rationals(tops, bottom, divisors), np.vectorize(Fraction, "O")(
        tops.astype(object), below
    )


@given(
    pairs(),
    pairs() | pairs((9,)) | pairs((7, 1)),
    st.sampled_from([operator.add, operator.sub, operator.mul]),
)
def test_arithmetic(left, right, operation):
    assert operation(left[0], right[0]).tolist() == operation(left[1], right[1]).tolist()
    assert (
        operation(Fraction(2, 3), left[0]).tolist() == operation(Fraction(2, 3), left[1]).tolist()
    )
    assert operation(left[0], 2**40).tolist() == operation(left[1], 2**40).tolist()


@given(pairs(), st.sampled_from(["sum", "max", "min", "argmax"]), st.sampled_from([None, 0, 1, -1]))
def test_reductions(pair, name, axis):
    ours, theirs = (np.asarray(getattr(array, name)(axis)).tolist() for array in pair)
    assert ours == theirs


@given(pairs())
def test_other_views(pair):
    ours, theirs = pair
    values, codes = ours.distinct()
    assert sorted(values) == sorted(set(theirs.flat))
    assert np.array(values)[codes].tolist() == theirs.tolist()
    tops, bottom = ours.common()
    assert (tops.astype(object) * Fraction(1, bottom)).tolist() == theirs.tolist()
    np.testing.assert_allclose(
        np.asarray(ours, float), theirs.astype(float), rtol=5e-16, atol=1e-300
    )
    assert ours[3, 4] == theirs[3, 4]
    assert ours == Rationals.of(ours.texts()) == theirs.tolist()
    assert ours != ours + Fraction(1, 10**40)


@given(pairs(), pairs((9,)), pairs((9, 2)))
def test_sparse_products(matrix, vector, columns):
    keep = np.arange(7)[:, None] % 3 != 0  # leaves the first and last rows empty
    sparse, dense = SparseRows.from_dense(matrix[0].where(keep)), matrix[1] * keep
    assert sparse.dense().tolist() == dense.tolist()
    for ours, theirs in (vector, columns):
        assert (sparse @ ours).tolist() == (dense @ theirs).tolist()


def test_zeros_add_nothing_to_a_common_denominator():
    tops, bottom = Rationals(np.array([1, 0, 1]), 1, np.array([2, 10**9 + 7, 3])).common()
    assert (tops.tolist(), bottom) == ([3, 0, 2], 6)


def test_products_of_huge_numbers():
    left, right = [3**3000, -(5**2000), 0], [7**2000, 1 - 2**4000, 2]
    assert Rationals.of(left) * Rationals.of(right) == [a * b for a, b in zip(left, right)]
    assert (Rationals.of(left) * right[0]).tolist() == [a * right[0] for a in left]


def test_entries_at_one_place_add_up():
    data = Rationals.of(["1/2", "1/3", 5])
    matrix = SparseRows.from_entries([2, 2, 0], [1, 1, 0], data, (3, 2))
    assert matrix.dense() == [[5, 0], [0, 0], [0, "5/6"]]


@pytest.mark.parametrize("power", [-400, -300, 0, 300, 400])
def test_scaled_floats_reach_any_magnitude(power):
    unit = Fraction(10) ** power
    floats, exponent = Rationals.of([3 * unit, -unit]).scaled_floats()
    assert 0.25 <= floats[0] <= 1
    assert [float(Fraction(x) * Fraction(2) ** exponent / unit) for x in floats] == pytest.approx(
        [3, -1]
    )
