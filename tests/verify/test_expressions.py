from fractions import Fraction

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from verify.errors import InputError, TooLarge
from verify.expressions import Expression
from verify.problem import read_parameters

VALUES = {"cost": Fraction(1, 2), "δ": Fraction(3)}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3 - cost", "5/2"),
        ("1 - 2 - 3", -4),
        ("12 / 2 / 3", 2),
        ("-δ^2", -9),
        ("2 ** 3 ** 2", 512),
        ("cost^-δ", 8),
        ("2 × (δ − 0.1)", "29/5"),
        ("1e2*cost", 50),
    ],
)
def test_values(text, value):
    assert Expression.of(text).evaluate(VALUES) == Fraction(value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3 -", "ends too soon"),
        ("2 cost", "unexpected 'cost'"),
        ("0,5", "with a point"),
        ("__import__('os')", r"unexpected '\('"),
        ("costs", "did you mean 'cost'"),
        ("1 / (δ - 3)", "divides by zero"),
        ("0 ^ -1", "divides by zero"),
        ("2 ^ cost", "not a whole number"),
    ],
)
def test_errors_name_the_place(text, cause):
    with pytest.raises(InputError, match=f"rule 2.*{cause}"):
        Expression.of(text, "rule 2").evaluate(VALUES, where="rule 2")


@pytest.mark.parametrize(
    "text",
    [
        "9^9^9",
        "(" * 500 + "1" + ")" * 500,
        "-" * 500 + "δ",
        "1e9999*" * 500 + "1",
        "1+" * 20000 + "1",
    ],
    ids=len,
)
def test_limits(text):
    with pytest.raises(TooLarge):
        Expression.of(text).evaluate(VALUES)


@given(st.text("0123456789.e+-*/^() δcost", max_size=14))
def test_any_text_gives_a_number_or_an_input_error(text):
    try:
        value = Expression.of(text).evaluate(VALUES)
    except InputError:
        return
    assert isinstance(value, Fraction)


def test_other_fields():
    x = sympy.Symbol("x")
    formula = Expression.of("(1 - x)^2 / 3 + cost").evaluate({**VALUES, "x": x}, sympy.Rational)
    assert sympy.expand(formula) == x**2 / 3 - 2 * x / 3 + sympy.Rational(5, 6)


def test_affine():
    assert Expression.of("δ * (x - 1) / 2 + y").affine(["x", "y"], VALUES) == (
        Fraction(-3, 2),
        {"x": Fraction(3, 2), "y": 1},
    )
    for text in ("x * x", "1 / x", "x ^ 2", "2 ^ x"):
        with pytest.raises(InputError, match=r"not linear in 'x'$"):
            Expression.of(f"y + {text}").affine(["x", "y"], VALUES)


def test_parameters_may_be_formulas_in_others():
    values, definitions = read_parameters({"net": "gross - 1", "gross": "2 * base", "base": 3})
    expression = Expression.of("net / 5", definitions=definitions)
    assert expression.evaluate(values) == 1
    assert expression.affine(["base"], values) == (Fraction(-1, 5), {"base": Fraction(2, 5)})
    assert expression.affine(["gross"], values) == (Fraction(-1, 5), {"gross": Fraction(1, 5)})
    with pytest.raises(InputError, match="a -> b -> a is circular"):
        read_parameters({"a": "b", "b": "a + 1"})
    with pytest.raises(TooLarge):
        read_parameters({f"p{k}": f"p{k + 1}" for k in range(5000)} | {"p5000": 1})
