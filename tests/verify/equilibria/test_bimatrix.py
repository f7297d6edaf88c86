import itertools
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq_mat
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from verify.deadline import NEVER, Deadline, OutOfTime
from verify.equilibria import lemke_howson, polytope, tableaux
from verify.equilibria.bimatrix import extreme_equilibria
from verify.equilibria.connections import connected_sets, convex_sets
from verify.equilibria.linear_programs import minimax
from verify.equilibria.polytope import Polytope
from verify.errors import Undecided


def vertices_by_brute_force(payoffs):
    """Every vertex of {(y, v): y a mix, payoffs @ y <= v}, from every set of tight constraints."""
    n_rows, size = payoffs.shape
    constraints = [[-int(k == j) for k in range(size)] + [0] for j in range(size)]
    constraints += [[*map(int, row), -1] for row in payoffs]
    found = {}
    for tight in itertools.combinations(constraints, size):
        system = fmpq_mat([*tight, [1] * size + [0]])
        if system.det() != 0:
            point = system.solve(fmpq_mat([[0]] * size + [[1]]))
            slack = (fmpq_mat(constraints) * point).entries()
            if max(slack) <= 0:
                mix = tuple(Fraction(int(p.p), int(p.q)) for p in point.entries()[:-1])
                found[mix] = {i for i in range(n_rows) if slack[size + i] == 0}
    return found


def by_brute_force(row, column):
    def support(mix):
        return {action for action, chance in enumerate(mix) if chance}

    xs, ys = vertices_by_brute_force(column.T), vertices_by_brute_force(row)
    return sorted((x, y) for x in xs for y in ys if support(x) <= ys[y] and support(y) <= xs[x])


def is_equilibrium(row, column, pair):
    x, y = (np.array(mix, object) for mix in pair)
    against_y, against_x = row.astype(object) @ y, x @ column.astype(object)
    is_mixed = x.sum() == y.sum() == 1 and min(*x, *y) >= 0
    return is_mixed and x @ against_y == max(against_y) and against_x @ y == max(against_x)


@st.composite
def games(draw):
    """Small games full of ties, some of them broken by far less than floats can see."""
    shape = (2, draw(st.integers(1, 5)), draw(st.integers(1, 5)))
    entries = st.integers(0, draw(st.sampled_from([1, 2, 9, 999])))
    coarse = draw(arrays(object, shape, elements=entries, fill=st.nothing()))
    scale = draw(st.sampled_from([1, 2**20, 2**50, 10**30, 10**400]))
    payoffs = coarse * scale + draw(arrays(object, shape, elements=st.integers(-1, 1))) * (
        scale > 1
    )
    return payoffs if scale > 2**50 else payoffs.astype(np.int64)


@settings(max_examples=120, derandomize=True, deadline=None)
@given(games())
def test_every_extreme_equilibrium_comes_exactly_once(payoffs):
    assert sorted(extreme_equilibria(*payoffs)) == by_brute_force(*payoffs)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(games())
def test_lemke_howson_ends_at_an_extreme_equilibrium(payoffs):
    row, column = payoffs
    extreme, sides = by_brute_force(row, column), (Polytope(column.T), Polytope(row))
    assert lemke_howson.lemke_howson(row, column) in extreme
    for label in (0, sum(row.shape) - 1):
        assert lemke_howson.exact_path(sides, label) in extreme


@settings(max_examples=25, derandomize=True, deadline=None)
@given(games())
def test_minimax_mixes_are_an_equilibrium(payoffs):
    assert is_equilibrium(payoffs[0], -payoffs[0], minimax(payoffs[0]))


@pytest.mark.parametrize("scale", [1, 10**30])
def test_ties_that_the_scattered_weights_leave_open(monkeypatch, scale):
    monkeypatch.setattr(tableaux, "SCATTER", 2)  # all weights are then equal
    for payoffs in np.random.default_rng(0).integers(2, size=(8, 2, 5, 5)).astype(object):
        payoffs[:, 0, 0] *= scale
        assert sorted(extreme_equilibria(*payoffs)) == by_brute_force(*payoffs)


def test_ill_conditioned_payoffs():
    hilbert = np.array([[27720 // (i + j + 1) for j in range(6)] for i in range(6)])
    powers = np.array([[(-1) ** i * (j + 2) ** (3 * i) for j in range(6)] for i in range(6)])
    assert sorted(extreme_equilibria(hilbert, powers)) == by_brute_force(hilbert, powers)


def test_pure_coordination_has_an_equilibrium_for_each_set_of_actions():
    found = list(extreme_equilibria(np.eye(8, dtype=int), np.eye(8, dtype=int)))
    assert len(set(found)) == len(found) == len(connected_sets(found)) == 2**8 - 1


def test_indifferent_players_give_one_connected_set():
    found = list(extreme_equilibria(*np.zeros((2, 7, 9), int)))
    assert connected_sets(found) == convex_sets(found) == (tuple(range(63)),)


def test_connected_sets_are_joined_through_shared_mixes():
    a, b, c = ((Fraction(k),) for k in range(3))
    assert connected_sets([(a, a), (c, c), (b, b), (a, b)]) == ((0, 2, 3), (1,))
    assert convex_sets([(a, a), (c, c), (b, b), (a, b)]) == ((0, 3), (1,), (2, 3))


@pytest.mark.parametrize("transposed", [False, True])
def test_more_labels_than_fit_a_machine_word(transposed):
    """Rows tangent to a parabola: only rows 34 and 35 leave the column player indifferent."""
    k = np.arange(70)
    row = np.stack([-(k**2), -((69 - k) ** 2)], axis=1)
    column = np.stack([k, 69 - k], axis=1)
    half = Fraction(1, 2)
    x = tuple(half * (action in (34, 35)) for action in k.tolist())
    if transposed:
        assert list(extreme_equilibria(column.T, row.T)) == [((half, half), x)]
    else:
        assert list(extreme_equilibria(row, column)) == [(x, (half, half))]


def test_a_generic_game_has_an_odd_number_whichever_polytope_is_walked():
    row, column = np.random.default_rng(0).integers(10**6, size=(2, 12, 12))
    found = set(extreme_equilibria(row, column))
    assert len(found) % 2 == 1
    assert found == {(x, y) for y, x in extreme_equilibria(column.T, row.T)}
    assert all(is_equilibrium(row, column, pair) for pair in found)


def test_the_float_error_bound_holds():
    random = np.random.default_rng(1)
    for noise in (10**12, 10**6, 100):
        matrix = np.outer(*random.integers(1, 10**6, (2, 6))) + random.integers(noise, size=(6, 6))
        top = int(matrix.max())
        bases = tableaux.Bases(4, np.array([[0, 1, 2, 3, 10, 11]]), np.arange(4, 10)[None])
        with np.errstate(all="ignore"):
            guess, error = tableaux.float_tableaux(
                tableaux.Columns(matrix / top), bases, bases.nonbasic
            )
        full = np.hstack([matrix, top * np.eye(6, dtype=int), np.full((6, 1), top)])
        basis, rest = full[:, bases.basic[0]], full[:, [*range(4, 10), 12]]
        truth = fmpq_mat(basis.tolist()).solve(fmpq_mat(rest.tolist())).transpose().entries()
        worst = max(abs(float(t) - g) for t, g in zip(truth, guess.ravel()))
        assert worst <= error[0]
        assert noise < 10**12 or error[0] < 1e-8


def test_one_equilibrium_of_a_large_game_without_a_pure_one():
    random = np.random.default_rng(2)
    row = random.integers(1000, size=(60, 60))
    column = random.integers(1000, size=(60, 60)) - row
    assert not ((row == row.max(axis=0)) & (column == column.max(axis=1)[:, None])).any()
    assert is_equilibrium(row, column, lemke_howson.lemke_howson(row, column))


def test_the_walk_stops_for_time_and_for_memory(monkeypatch):
    payoffs = np.random.default_rng(3).integers(1000, size=(2, 12, 12))
    with pytest.raises(OutOfTime):
        list(extreme_equilibria(*payoffs, Deadline(0)))
    monkeypatch.setattr(polytope, "MAX_WAITING", 1000)
    with pytest.raises(Undecided, match="memory"):
        list(extreme_equilibria(*payoffs, NEVER))


def test_division_orders_the_closest_short_ratios_as_integers_do():
    top = tableaux.SHORT - 1
    values = np.array([[top, top - 1, top - 1], [-top, 1 - top, 0], [top - 1, 1, 2], [0, 0, 1]])
    entries = np.array(
        [[top - 1, top - 2, top - 2], [top - 1, top - 2, 1], [top - 1, 1, 2], [3, 5, 1]]
    )
    _, least = tableaux._least_quotients(values, entries, entries > 0)
    ratios = [list(map(Fraction, *line)) for line in zip(values.tolist(), entries.tolist())]
    assert least.tolist() == [[ratio == min(line) for ratio in line] for line in ratios]
