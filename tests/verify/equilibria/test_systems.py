from fractions import Fraction

import numpy as np
import pytest
import sympy
from flint import fmpq, fmpq_mpoly_ctx

from verify.deadline import NEVER
from verify.equilibria import systems
from verify.equilibria.algebraic import Algebraic
from verify.equilibria.systems import System, by_bisection, by_z3, solve

x, y = fmpq_mpoly_ctx.get(("x", "y")).gens()
HALF = fmpq(1, 2)


def system(equations, inequalities=()):
    def terms(polynomials):
        return [[(tuple(map(int, powers)), c) for powers, c in p.terms()] for p in polynomials]

    return System(terms(equations), terms(inequalities), terms([x, 1 - x, y, 1 - y]))


def points(solutions):
    assert solutions.decided
    return {(point[0].to_sympy(), point[2].to_sympy()) for point in solutions.points}


SOLVERS = [lambda s: by_bisection(s, 4, NEVER), lambda s: by_z3(s, 20, NEVER)]


@pytest.mark.parametrize("solver", SOLVERS, ids=["bisection", "z3"])
class TestRegularSystems:
    def test_two_irrational_solutions(self, solver):
        found = points(solver(system([x + y - 1, 8 * x * y - 1])))
        low, high = (2 - sympy.sqrt(2)) / 4, (2 + sympy.sqrt(2)) / 4
        assert found == {(low, high), (high, low)}

    def test_a_root_on_the_corner_of_many_boxes_comes_once(self, solver):
        solutions = solver(system([x - y, 4 * x * y - 1]))
        assert solutions.points == ((Algebraic.of(Fraction(1, 2)),) * 4,)

    def test_a_probability_of_exactly_zero_is_outside_the_support(self, solver):
        assert points(solver(system([x + y - HALF, x * y]))) == set()

    @pytest.mark.parametrize(("margin", "count"), [(0, 1), (fmpq(1, 10**40), 0)])
    def test_an_inequality_is_decided_exactly(self, solver, margin, count):
        tight = system([x - y, 2 * x * y - 1], [2 * x * x - 1 - margin])
        assert len(points(solver(tight))) == count


def test_bisection_and_z3_agree_on_random_quadratics():
    random, monomials, total = np.random.default_rng(0), [x**0, x, y, x * y, x * x, y * y], 0
    for _ in range(25):
        shift = [fmpq(int(k), 7) for k in random.integers(1, 7, 2)]
        f, g, h = (
            sum(int(c) * m for c, m in zip(row, monomials)).compose(
                4 * (x - shift[0]), 4 * (y - shift[1])
            )
            for row in random.integers(-9, 10, (3, 6))
        )
        first, second = (solver(system([f, g], [h])) for solver in SOLVERS)
        assert second.decided
        assert set(first.points) == set(second.points)
        total += len(first.points)
    assert total > 10


def test_a_root_too_long_to_name_is_enclosed(monkeypatch):
    monkeypatch.setattr(systems, "BITS", 0)
    ((first, *_),) = by_bisection(system([x**3 - y**3, 2 * x * y**2 - 1]), 1, NEVER).points
    assert first.rational is None
    assert abs(2 * first.rounded(300) ** 3 - 1) < Fraction(1, 10**299)
    # A tie is never settled by an enclosure.
    tied = system([x**3 - y**3, 2 * x * y**2 - 1], [x - y])
    assert by_bisection(tied, 1, NEVER) is None


def test_a_double_root_is_left_to_z3():
    tangent = system([x + y - 1, 4 * x * y - 1])
    assert by_bisection(tangent, 1, NEVER) is None
    assert points(solve(tangent, 40, NEVER)) == {(sympy.S.Half, sympy.S.Half)}


@pytest.mark.parametrize(("nudge", "count"), [(fmpq(1, 10**30), 2), (fmpq(-1, 10**30), 0)])
def test_roots_closer_than_floats_can_tell(nudge, count):
    assert len(solve(system([x + y - 1, 4 * x * y - 1 + nudge]), 40, NEVER).points) == count


def test_a_continuum_is_flagged_and_has_one_member_listed():
    solutions = solve(system([4 * x * y - 1]), 40, NEVER)
    ((a, b),) = points(solutions)
    assert solutions.endless
    assert sympy.simplify(4 * a * b) == 1


def test_inequalities_alone_can_pin_one_point():
    solutions = solve(system([], [x - y, y - x, 3 * x - 1, 1 - 3 * y]), 40, NEVER)
    assert points(solutions) == {(sympy.Rational(1, 3),) * 2}
    assert not solutions.endless


def test_an_algebraic_number_reads_the_same_in_every_form():
    root = Algebraic((1, -3, 0, 1), 1)
    truth = 2 * sympy.cos(4 * sympy.pi / 9)
    assert str(root) == "CRootOf(1*x**3 - 3*x + 1, 1)"
    assert abs(root.to_sympy().evalf(30) - truth.evalf(30)) < 1e-25
    assert abs(sympy.Rational(root.rounded(50)) - truth.evalf(70)) < 1e-50
    low, high = root.bracket()
    assert -1.87 < low < float(root) < high < 1.53
