"""The LP solver, judged by its own proofs in plain fractions and by z3."""

import itertools
import random
from dataclasses import replace
from fractions import Fraction

import highspy
import numpy as np
import pytest
import z3

from verify.errors import InputError, Undecided
from verify.lp import LinearProgram, Solver
from verify.lp.highs import Proposer

TINY = Fraction(1, 10**12)


def dot(left, right):
    return sum(a * b for a, b in zip(left, right, strict=True))


def within(values, lower, upper, scale=1):
    return all(
        (low is None or value >= low * scale) and (high is None or value <= high * scale)
        for value, low, high in zip(values, lower, upper, strict=True)
    )


def assert_proven(matrix, limits, cost, solution):
    def holds(x, scale):
        rows = [dot(row, x) for row in matrix]
        return within(x, limits["lower"], limits["upper"], scale) and within(
            rows, limits["row_lower"], limits["row_upper"], scale
        )

    def most(weights, lower, upper):
        return sum(w * (high if w > 0 else low) for w, low, high in zip(weights, lower, upper) if w)

    def bound(cost):
        duals = solution.duals.tolist()
        rest = [c - dot(duals, [row[j] for row in matrix]) for j, c in enumerate(cost)]
        return most(duals, limits["row_lower"], limits["row_upper"]) + most(
            rest, limits["lower"], limits["upper"]
        )

    if solution.status == "infeasible":
        assert bound([0] * len(cost)) < 0
        return
    assert holds(solution.point.tolist(), 1)
    if solution.status == "unbounded":
        assert holds(solution.ray.tolist(), 0)
        assert dot(cost, solution.ray.tolist()) > 0
    else:
        assert solution.value == dot(cost, solution.point.tolist()) == bound(cost)


def random_program(rng, m, n, noise=0):
    """Small integers, so that ties and degenerate corners abound; `noise` then breaks them."""

    def number(zero=0.0):
        if rng.random() < zero:
            return Fraction(0)
        return Fraction(rng.randint(-3, 3), rng.choice([1, 1, 3])) + noise * rng.randint(-2, 2)

    def limits(centres):
        pairs = []
        for centre in centres:
            centre += number(zero=1 - 0.6 / len(centres))
            low, high = centre - abs(number(0.5)), centre + abs(number(0.5))
            pairs.append(rng.choice([(low, high), (low, None), (None, high), (None, None)]))
        return [low for low, _ in pairs], [high for _, high in pairs]

    matrix = [[number(zero=1 - min(0.6, 4 / n)) for _ in range(n)] for _ in range(m)]
    point = [number() for _ in range(n)]
    sides = (*limits([dot(row, point) for row in matrix]), *limits(point))
    costs = [[number(zero=zero) for _ in range(n)] for zero in (0.2, 0.8, 0.8)]
    return matrix, dict(zip(["row_lower", "row_upper", "lower", "upper"], sides)), costs


def statuses_proven(seeds, noise=0, size=7):
    seen = set()
    for seed in seeds:
        rng = random.Random(seed)
        matrix, limits, costs = random_program(
            rng, rng.randint(1, size), rng.randint(1, size), noise
        )
        program = LinearProgram.of(matrix, **limits)
        solver = Solver(replace(program, definitions=np.full(len(matrix), seed % 2 == 0)))
        for cost in costs:
            solution = solver.maximize(cost)
            assert_proven(matrix, limits, cost, solution)
            seen.add(solution.status)
    return seen


@pytest.mark.parametrize(
    "noise", [0, TINY, Fraction(1, 10**40), 10**30, Fraction(10**400)], ids=range(5)
)
def test_every_answer_carries_a_proof(noise):
    assert statuses_proven(range(40), noise) == {"optimal", "infeasible", "unbounded"}


def test_answers_stay_right_when_proposals_are_nonsense(monkeypatch):
    rng = np.random.default_rng(0)

    def nonsense(self, *_):
        m, n = self._program.matrix.shape
        return rng.permutation(np.append(np.ones(m), rng.choice([0, 2, 3], n))).astype(np.int8)

    monkeypatch.setattr(Proposer, "propose", lambda self, *_: (rng.random() < 0.7, nonsense(self)))
    monkeypatch.setattr(Proposer, "refine", lambda *_: None)
    assert len(statuses_proven(range(100, 140))) == 3


@pytest.mark.parametrize("seed", range(15))
def test_optimum_agrees_with_z3(seed):
    matrix, limits, (cost, *_) = random_program(random.Random(seed), 4, 4)
    limits |= {"lower": [-5] * 4, "upper": [5] * 4}
    x, oracle = z3.RealVector("x", 4), z3.Optimize()
    for row, low, high in zip(matrix, limits["row_lower"], limits["row_upper"]):
        activity = dot([z3.RealVal(entry) for entry in row], x)
        oracle.add(low is None or activity >= z3.RealVal(low))
        oracle.add(high is None or activity <= z3.RealVal(high))
    oracle.add([z3.And(each >= -5, each <= 5) for each in x])
    goal = oracle.minimize(dot([z3.RealVal(entry) for entry in cost], x))
    expected = Fraction(str(goal.value())) if oracle.check() == z3.sat else None
    assert Solver(LinearProgram.of(matrix, **limits)).minimize(cost).value == expected


def test_a_gap_below_every_tolerance_is_infeasible():
    limits = {"row_lower": [None, 1 + TINY], "row_upper": [1, None]}
    limits |= {"lower": [None] * 2, "upper": [None] * 2}
    solution = Solver(LinearProgram.of([[1, 1], [1, 1]], **limits)).find_point()
    assert solution.status == "infeasible"
    assert_proven([[1, 1], [1, 1]], limits, [0, 0], solution)


def test_beales_cycling_example_ends_without_highs(monkeypatch):
    monkeypatch.setattr(Proposer, "propose", lambda *_: (False, None))
    matrix = [["1/4", -8, -1, 9], ["1/2", -12, "-1/2", 3], [0, 0, 1, 0]]
    program = LinearProgram.of(matrix, row_upper=[0, 0, 1], lower=0)
    assert Solver(program).maximize(["3/4", -20, "1/2", -6]).value == Fraction(5, 4)


def test_independent_blocks_are_joined():
    """Two chains x0 <= x1 <= ... , each capped by a row of its own."""
    size = 120
    chain = np.eye(size, dtype=int) - np.eye(size, k=1, dtype=int)
    chain[-1, -2:] = 1
    matrix = np.kron(np.eye(2, dtype=int), chain)
    limits = {
        "row_upper": [0] * (size - 1) + [Fraction(2, 3)] + [0] * (size - 1) + [Fraction(2, 7)]
    }
    limits |= dict.fromkeys(["row_lower", "lower", "upper"], (None,) * 2 * size)
    solver, cost = Solver(LinearProgram.of(matrix, **limits)), [1] * (2 * size)
    assert solver.maximize(cost).value == size * (Fraction(1, 3) + Fraction(1, 7))
    assert_proven(matrix.tolist(), limits, cost, solver.maximize(cost))
    cost[-1] = -1000
    assert_proven(matrix.tolist(), limits, cost, solver.maximize(cost))


def test_a_time_limit_gives_no_answer():
    with pytest.raises(Undecided):
        Solver(LinearProgram.of([[1, 1]], row_upper=1), time_limit=0).maximize([1, 1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lower": 2, "upper": [3, 1]}, r"variables\[1\]: the lower limit 2 is above"),
        ({"row_upper": [1, 2]}, r"expected one number or shape \(1,\)"),
        ({"upper": float("nan")}, "finite number"),
    ],
)
def test_bad_limits_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        LinearProgram.of([[1, 1]], **arguments)


def test_a_breakdown_of_highs_is_retried_before_any_exact_pivot(monkeypatch):
    real, calls = highspy.Highs.run, itertools.count()
    monkeypatch.setattr(highspy.Highs, "run", lambda self: next(calls) and real(self))
    monkeypatch.setattr("verify.lp.ladder.Ladder._without_optimum", None)
    program = LinearProgram.of([[1, 1], [1, 3]], row_upper=[4, 6], lower=0)
    assert Solver(program).maximize([1, 2]).value == 5
