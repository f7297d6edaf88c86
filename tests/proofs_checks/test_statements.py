"""Comparisons, enclosures, existence and probabilities, against values worked out by hand."""

import itertools
import math
from fractions import Fraction

import pytest
import sympy

from proofs_checks import (
    Draws,
    above,
    all_of,
    array,
    at_least,
    at_most,
    below,
    equal,
    exists,
    exp,
    iff,
    log,
    probability,
    probability_ever,
    sqrt,
)
from verify.errors import InputError, Undecided

HALF, THIRD = Fraction(1, 2), Fraction(1, 3)


def test_a_failure_shows_the_worst_entry_with_its_sides_in_order():
    failure = at_least([[1, 0], [-2, 5]], HALF).failure()
    assert (failure.left, failure.relation, failure.right, failure.index) == (
        -2,
        ">=",
        HALF,
        (1, 0),
    )
    assert "at_least([[1, 0], [-2, 5]], HALF)" in failure.source


def test_connectives():
    yes, no = at_most(1, 1), below(1, 1)
    assert [bool(each) for each in (yes & no, yes | no, ~no, above(2, 1))] == [False, *[True] * 3]
    assert iff(no, False) and iff([yes, True], yes) and not iff(yes, no)


def test_closeness_is_the_ratio_of_the_sides():
    assert max(at_most([1, 3, 0], [4, 4, 0]).closeness())[0] == Fraction(3, 4)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: at_most(1, math.sqrt(2)), "is a float"),
        (lambda: at_most(array([1, 2]) * 0.5, 1), "is a float"),
        (lambda: at_most([1, 2], [[1, 2], [3, 4]]), "same number of axes"),
        (lambda: all_of(None), "must return or yield"),
        (lambda: all_of(3), "expected a statement"),
        (lambda: Draws([HALF, THIRD], 3), "sum to 1"),
        (lambda: exists(lambda x: at_most(x * x, 1), x=1), "linear"),
        (lambda: exists(lambda x: at_most(abs(x), 1), x=1), "linear"),
        (lambda: exists(lambda x: below(x, 1), x=1), "linear"),
    ],
)
def test_what_could_mislead_is_refused(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_enclosures_separate_what_floats_cannot():
    tiny = Fraction(1, 10**30)
    assert below(sqrt(2), sqrt(2 + tiny)) and below(log(1 + tiny), tiny)
    assert not at_most(exp(tiny), 1 + tiny)
    value = log(3) * sqrt(5) - 1 / exp(THIRD)
    truth = sympy.log(3) * sympy.sqrt(5) - sympy.exp(sympy.Rational(-1, 3))
    assert sympy.Rational(str(value.low)) < truth.evalf(120) < sympy.Rational(str(value.high))


def test_enclosures_never_guess():
    assert sqrt(Fraction(4, 9)) == Fraction(2, 3) and log(1) == 0
    with pytest.raises(Undecided):
        bool(at_most(sqrt(2) * sqrt(2), 2))
    assert not at_most([sqrt(2) * sqrt(2), 3], 2)


def test_exists():
    def sums_to(total):
        return exists(
            lambda x, y: equal(x.sum() + y, total),
            such_that=lambda x, y: [at_most(x, THIRD), at_most(y, 0)],
            x=3,
            y=(),
        )

    assert sums_to(1)
    failure = sums_to(1 + Fraction(1, 10**20)).failure()
    assert (failure.left, failure.right) == (1, 1 + Fraction(1, 10**20))


def test_probabilities_against_every_sequence():
    law = [HALF, THIRD, 0, Fraction(1, 6)]

    def leads(counts):
        return counts[1] > counts[0]

    at_end = ever = 0
    for path in itertools.product(range(4), repeat=5):
        flags = [leads([path[:n].count(k) for k in range(4)]) for n in range(1, 6)]
        at_end += flags[-1] * math.prod(law[k] for k in path)
        ever += any(flags) * math.prod(law[k] for k in path)
    assert probability(leads, Draws(law, 5)) == at_end
    assert probability_ever(leads, Draws(law, 5)) == ever


def test_a_simulated_probability_encloses_the_truth():
    coin = Draws([HALF, HALF], 200)
    truth = Fraction(sum(math.comb(400, k) for k in range(206, 401)), 2**400)
    estimate = probability(lambda one, two: one[0] + two[0] > 205, coin, coin)
    assert estimate.low < truth < estimate.high < estimate.low + Fraction(1, 10)
