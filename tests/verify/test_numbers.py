import pickle
import sys
import time
from decimal import Decimal
from fractions import Fraction

import flint
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from verify.errors import InputError, TooLarge
from verify.numbers import Exact, exact, for_people, to_decimal, to_text
from verify.rationals import Rationals


@pytest.mark.parametrize(
    ("value", "meaning"),
    [
        (0.1, Fraction(1, 10)),
        (1e22, 10**22),
        (1e-300, Fraction(1, 10**300)),
        (0.123456789012345, Fraction(123456789012345, 10**15)),
        (1 / 3, Fraction(1, 3)),
        (-22 / 7, Fraction(-22, 7)),
        (123456 / 999983, Fraction(123456, 999983)),
        (0.1 + 0.2, Fraction(0.1 + 0.2)),
        (np.pi, Fraction(np.pi)),
        (np.float32(0.1), Fraction(1, 10)),
        (np.float32(1 / 3), Fraction(1, 3)),
        (np.float32(np.e), Fraction(float(np.float32(np.e)))),
        ("0.3333333333333333", Fraction(3333333333333333, 10**16)),
        (" -1 / 3 ", Fraction(-1, 3)),
        ("−2.5e-1", Fraction(-1, 4)),
        (".5", Fraction(1, 2)),
        (Decimal("0.1"), Fraction(1, 10)),
        (flint.fmpq(1, 3), Fraction(1, 3)),
    ],
)
def test_the_rule(value, meaning):
    assert exact(value) == meaning
    assert Rationals.of([value, 1]).tolist() == [meaning, 1]
    if isinstance(value, float | np.floating):
        assert Rationals.of(np.full(40, value)).tolist() == [meaning] * 40


@given(st.integers(-(10**9), 10**9), st.integers(1, 10**6))
def test_a_printed_float_is_read_back_as_its_fraction(top, bottom):
    value = top / bottom
    assert float(exact(value)) == value
    if abs(value) < 100 and len(Decimal(repr(value)).as_tuple().digits) > 15:
        assert exact(value) == Fraction(top, bottom)


@given(
    st.lists(
        st.floats(allow_nan=False, allow_infinity=False) | st.decimals(-9, 9, places=3).map(float),
        min_size=17,
        max_size=30,
    )
)
def test_arrays_follow_the_same_rule(values):
    assert Rationals.of(np.array(values)).tolist() == list(map(exact, values))


def test_long_arrays_miss_no_decimal_or_fraction():
    rng = np.random.default_rng(0)
    unrounded = rng.normal(size=2000) * 10.0 ** rng.integers(-12, 12, 2000)
    edges = ("9.99999999999999", "9.999999999999998", "1.00000000000001")
    values = [
        *unrounded,
        *(float(f"{x:.15g}") for x in unrounded),
        *rng.integers(-(10**7), 10**7, 2000) / rng.integers(1, 2 * 10**6, 2000),
        *(float(f"{digits}e{power}") for power in range(-12, 17) for digits in edges),
    ]
    assert Rationals.of(np.array(values)).tolist() == list(map(exact, values))


def test_numpy_integers_do_not_overflow():
    assert exact(np.int64(2**62)) * 4 == 2**64
    assert exact(Fraction(np.int64(2**62))) * 4 == 2**64
    assert (Rationals.of(np.full(100, 2**63 + 1, dtype=np.uint64)) * 4).sum() == 400 * (2**63 + 1)
    assert Rationals.of([2**60 + 1, 0.5]).tolist() == [2**60 + 1, Fraction(1, 2)]


@pytest.mark.parametrize(
    "value", [True, None, float("nan"), float("inf"), "1/0", "1,5", "", "0x10", 1j]
)
def test_other_things_are_refused_by_place(value):
    with pytest.raises(InputError, match=r"reward\[1\]"):
        Rationals.of([1, value], "reward")


@pytest.mark.parametrize(
    "text", ["1e10000000", "1e-10000000", "1e" + "9" * 5000, "1" * 2_000_000], ids=len
)
def test_giants_are_refused_before_they_are_built(text):
    start = time.process_time()
    with pytest.raises(TooLarge):
        exact(text)
    assert time.process_time() - start < 2  # building the first takes several times that


def test_long_fractions_print_without_lifting_the_limit():
    limit, number = sys.get_int_max_str_digits(), Exact(10**9000 + 1, 3 * 10**8999)
    assert str(number) == f"{number}" == "1" + "0" * 8999 + "1/3" + "0" * 8999
    assert repr(number).startswith("Fraction(1000")
    assert exact(to_text(number)) == pickle.loads(pickle.dumps(number)) == number
    assert for_people(number) == "about 3.333333333 (18,001 digits in full)"
    assert sys.get_int_max_str_digits() == limit


def test_decimals_at_any_magnitude():
    assert f"{Exact(60, 49):.3f} {Exact(1, 8):>5} {Exact(10**400, 3):.1e}" == "1.224   1/8 3.3e+399"
    assert to_decimal(Fraction(10**400, 3)) == "3.33333e+399"
    assert to_decimal(Fraction(-2, 3 * 10**400)) == "-6.66667e-401"
    assert for_people(Fraction(60, 49)) == "60/49 (1.22449)"


def test_float32_by_a_plain_reading_of_the_rule():
    rng = np.random.default_rng(0)
    ratios = rng.integers(-999, 999, 1000) / rng.integers(1, 1500, 1000)
    decimals = [
        float(f"{x:.4g}") for x in rng.normal(size=1000) * 10.0 ** rng.integers(-30, 30, 1000)
    ]
    values = np.concatenate([rng.normal(size=1000), ratios, decimals]).astype(np.float32)

    def meaning(value):
        if len(Decimal(str(value)).normalize().as_tuple().digits) <= 6:
            return Fraction(str(value))
        near = Fraction(float(value)).limit_denominator(1000)
        return near if np.float32(near) == value else Fraction(float(value))

    table = Rationals.of(values)
    np.testing.assert_allclose(table.floats, [float(meaning(x)) for x in values], rtol=4 * 2.0**-53)
    for value, ours in zip(values, table.tolist()):
        # Above 4, several fractions may round to one float32.
        assert ours == meaning(value) or (abs(value) > 4 and np.float32(ours) == value)
