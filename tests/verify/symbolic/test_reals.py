import pytest
import sympy
from flint import fmpq, fmpz_poly
from hypothesis import given, settings
from hypothesis import strategies as st

from verify.symbolic.intervals import SIGNS, RealSet
from verify.symbolic.reals import Real, between, real_roots

X = sympy.Symbol("x")
factors = st.lists(st.integers(-9, 9), min_size=1, max_size=5).map(fmpz_poly).filter(bool)
polynomials = st.tuples(factors, factors, st.integers(1, 2)).map(lambda f: f[0] * f[1] ** f[2])


def as_sympy(polynomial):
    return sympy.Poly([int(c) for c in reversed(polynomial.coeffs())], X)


@settings(max_examples=40)
@given(polynomials)
def test_roots_are_sympys(polynomial):
    found = sorted(real_roots(polynomial))
    brackets = as_sympy(polynomial).intervals(eps=1e-9)
    assert list(map(float, found)) == pytest.approx([float(b[0]) for b, _ in brackets], abs=1e-8)
    assert [float(root.algebraic) for root in found] == pytest.approx(list(map(float, found)))


@settings(max_examples=60)
@given(polynomials, polynomials, st.sampled_from(list(SIGNS)), st.sampled_from(list(SIGNS)))
def test_sets_hold_the_points_that_satisfy_them(first, second, relation, other_relation):
    one, other = RealSet().where(first, relation), RealSet().where(second, other_relation)
    both = one.where(second, other_relation)
    assert both == one & other
    for number in (fmpq(k, 6) for k in range(-20, 21)):
        signs = [(value > 0) - (value < 0) for value in (first(number), second(number))]
        inside = signs[0] in SIGNS[relation], signs[1] in SIGNS[other_relation]
        assert (Real.of(number) in both) == all(inside)
        assert (Real.of(number) in one - other) == (inside == (True, False))


def test_roots_that_agree_to_sixty_places_are_told_apart():
    two, nearly = fmpz_poly([-2, 0, 1]), fmpz_poly([-(2 * 10**60 + 1), 0, 10**60])
    (sliver,) = (
        RealSet().where(fmpz_poly([0, 1]), ">").where(two, ">").where(-nearly, ">=").intervals
    )
    assert (sliver.low_closed, sliver.high_closed) == (False, True)
    assert 2 < between(sliver.lower, sliver.upper).low ** 2 < 2 + fmpq(1, 10**60)


def test_a_double_root_is_an_isolated_point():
    touching = -(fmpz_poly([-2, 0, 1]) ** 2) * fmpz_poly([1, 1])
    assert repr(RealSet().where(touching, ">=")) == "(-oo, -1] or {sqrt(2)}"
    assert repr(RealSet().where(touching, ">")) == "(-oo, -sqrt(2)) or (-sqrt(2), -1)"
