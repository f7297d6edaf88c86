"""`equilibria` as users call it."""

import json
import math
import signal
from fractions import Fraction

import numpy as np
import pytest
import sympy
import z3
from hypothesis import given, settings

import mairl
from benchmarks.games import standard
from mairl.solvers import dispatch, search
from proofs_checks import strategies as cases

PENNIES = np.array([[1, -1], [-1, 1]])
CHICKEN = np.array([[6, 2], [7, 0]])
# Each player's payoff for its first action against the other two; its second action pays 0.
# Indifference reads q r = 1/2, p r = 1/2 and p q = 1/2, so each plays it with chance 1/sqrt(2).
_BOTH = np.array([[[1, -1], [-1, -1]], [[0, 0], [0, 0]]])
ROOT_TWO = [np.moveaxis(_BOTH, 0, player) for player in range(3)]


def solve(*payoffs, **options):
    problem = mairl.normal_form(*payoffs)
    return mairl.equilibria(problem.game, problem.reward, **options)


def mixes(result):
    """One-shot equilibria as text, like "1 0 | 1/3 2/3"."""
    return [" | ".join(" ".join(own[0].texts()) for own in each.policy) for each in result]


def random_payoffs(*shape, seed=0):
    return np.random.default_rng(seed).integers(1000, size=(len(shape), *shape))


def is_satisfiable(script):
    solver = z3.Solver()
    solver.from_string(script)
    return {"sat": True, "unsat": False}[str(solver.check())]


# Kinds of game that trip solvers. Each answer follows from the best responses by hand.
DIFFICULT = {
    "one action each": ([[4]], [[-1]], ["1 | 1"], 1),
    "a player with no choice who leaves the other indifferent": (
        [[1, 2, 3]],
        [[5, 5, 0]],
        ["1 | 1 0 0", "1 | 0 1 0"],
        1,
    ),
    "a segment": ([[0, 1], [0, 2]], [[0, 3], [1, 0]], ["0 1 | 1 0", "1/4 3/4 | 1 0"], 1),
    "repeated rows": (
        [[1, 0], [1, 0], [0, 1]],
        [[0, 1], [0, 1], [1, 0]],
        ["1/2 0 1/2 | 1/2 1/2", "0 1/2 1/2 | 1/2 1/2"],
        1,
    ),
    "an isolated point in weakly dominated actions": (
        [[1, 0], [0, 0]],
        [[1, 0], [0, 0]],
        ["1 0 | 1 0", "0 1 | 0 1"],
        2,
    ),
    "zero-sum, with a choice for both": (
        [[0, 0, 1], [0, 0, 1], [-1, -1, 0]],
        [[0, 0, -1], [0, 0, -1], [1, 1, 0]],
        ["1 0 0 | 1 0 0", "1 0 0 | 0 1 0", "0 1 0 | 1 0 0", "0 1 0 | 0 1 0"],
        1,
    ),
    "a tournament with a useless action": (
        [[0, 1, -1, 1], [-1, 0, 1, 1], [1, -1, 0, -1], [-1, -1, 1, 0]],
        [[0, -1, 1, -1], [1, 0, -1, -1], [-1, 1, 0, 1], [1, 1, -1, 0]],
        ["1/3 1/3 1/3 0 | 1/3 1/3 1/3 0"],
        1,
    ),
    "a decimal too long for a float": (
        [["1.00000000000000000001", 0], [0, 1]],
        [[0, 1], [1, 0]],
        [f"1/2 1/2 | {10**20}/{2 * 10**20 + 1} {10**20 + 1}/{2 * 10**20 + 1}"],
        1,
    ),
}


@pytest.mark.parametrize("kind", DIFFICULT)
def test_difficult_games(kind):
    row, column, expected, n_sets = DIFFICULT[kind]
    result = solve(row, column)
    assert mixes(result) == expected
    assert result.complete
    assert result.covers == "extreme equilibria"
    assert len(result.components) == n_sets
    assert all(each.gap == 0 and mairl.check(each.certificate).valid for each in result)


def test_equilibria_that_no_pivoting_path_reaches():
    from verify.equilibria.lemke_howson import exact_path
    from verify.equilibria.polytope import Polytope

    # Rock, paper, scissors among three actions, beside a fourth that is safe from all of them.
    row = np.array([[0, 9, 6, -9], [6, 0, 9, -8], [9, 6, 0, -7], [-9, -8, -7, 0]])
    sides = Polytope(row), Polytope(row)
    reached = {exact_path(sides, label) for label in range(8)}
    found = {tuple(tuple(own[0]) for own in each.policy) for each in solve(row, row.T)}
    assert reached < found
    assert len(found) == len(solve(row, row.T, method="supports"))


def test_the_middle_of_each_convex_set_is_an_equilibrium():
    payoffs = np.random.default_rng(4).integers(2, size=(2, 5, 5))
    result = solve(*payoffs)

    def is_convex(group):
        middle = [sum(result[k].policy[player] for k in group) / len(group) for player in (0, 1)]
        return mairl.certify(result.game, middle, payoffs).is_nash

    assert len(result.convex_sets) > len(result.components)
    for group in result.convex_sets:
        assert is_convex(group)
        assert not any(is_convex([*group, k]) for k in range(len(result)) if k not in group)


def test_the_hard_games(shared):
    folder = shared / "games" / "hard"
    for name, listed in json.loads((folder / "extreme-equilibria.json").read_text()).items():
        game, _, reward = mairl.load(folder / name)
        expected = [" | ".join(map(" ".join, pair)) for pair in listed]
        assert sorted(mixes(mairl.equilibria(game, reward))) == sorted(expected), name


def test_counts_in_gambits_games(shared):
    for name, facts in json.loads((shared / "nfg" / "expected.json").read_text()).items():
        game, _, reward = mairl.load(shared / "nfg" / name)
        assert len(mairl.equilibria(game, reward, method="pure")) == facts["pure_equilibria"], name
        if "extreme_equilibria" in facts:
            assert len(mairl.equilibria(game, reward)) == facts["extreme_equilibria"], name


def test_an_irrational_equilibrium_is_exact_and_its_rounding_is_certified():
    result = solve(*ROOT_TWO)
    *pure, mixed = result
    assert result.complete
    assert mixes(pure) == ["1 0 | 1 0 | 1 0", "0 1 | 0 1 | 0 1"]
    assert pure[0].algebraic is None
    assert mixed.algebraic == (((sympy.sqrt(2) / 2, 1 - sympy.sqrt(2) / 2),),) * 3
    assert 0 < mixed.gap == mairl.certify(result.game, mixed.policy, ROOT_TWO).gap < 1e-18
    assert mairl.check(mixed.certificate).valid


def test_smt_lib_gives_a_second_opinion_on_completeness():
    assert not is_satisfiable(solve(*ROOT_TWO).to_smtlib())
    assert not is_satisfiable(solve(*ROOT_TWO, method="pure").to_smtlib())
    assert is_satisfiable(solve(*ROOT_TWO, limit=2).to_smtlib())


def test_a_continuum_is_never_called_complete():
    result = solve(*np.zeros((3, 2, 2, 2), int))
    assert len(result) == 27
    assert not result.complete
    assert result.stopped is None
    assert "19 supports" in result.notes[0]


def test_the_grudge_has_three_stationary_equilibria(grudge_file):
    game, _, reward = mairl.load(grudge_file)
    result = mairl.equilibria(game, reward)
    assert result.complete
    assert [each.policy[0][0, 0] for each in result] == [1, 0, Fraction(7, 9)]
    assert not is_satisfiable(result.to_smtlib())


@settings(max_examples=25)
@given(cases.problems(max_states=2, max_actions=2, max_players=2, terminal=True, unavailable=True))
def test_any_small_game_has_an_equilibrium_that_the_checker_accepts(problem):
    result = mairl.equilibria(problem.game, problem.reward, limit=4)
    assert result
    for each in result:
        assert mairl.certify(problem.game, each.policy, problem.reward).gap == each.gap <= 1e-9
    assert mairl.check(result[-1].certificate).valid


@pytest.mark.parametrize(
    "options", [{}, {"limit": 1}, {"concept": "correlated"}, {"method": "pure"}]
)
def test_unavailable_actions_are_neither_played_nor_feared(options):
    game = mairl.Game(np.ones((1, 3, 2, 1)), 0, available={"s0": {"p0": ["a1", "a2"]}})
    reward = [[[9, 9], [-1, -2], [-3, -4]], [[0, 9], [-1, -2], [0, 0]]]
    (only,) = mairl.equilibria(game, reward, **options)
    assert only.values.tolist() == [[-1], [-1]]


class TestUnits:
    SCALES = ((Fraction(1, 10**30), Fraction(1, 10**30)), (10**400, Fraction(3, 7)))

    @pytest.mark.parametrize("scales", SCALES, ids=["tiny", "apart"])
    @pytest.mark.parametrize("method", ["vertices", "lemke-howson", "supports", "path"])
    def test_one_shot(self, method, scales):
        payoffs = random_payoffs(3, 4, seed=5).astype(object)
        changed = [own * scale - 10**25 for own, scale in zip(payoffs, scales)]
        assert mixes(solve(*changed, method=method)) == mixes(solve(*payoffs, method=method))

    @pytest.mark.parametrize("scale", [Fraction(1, 10**12), 10**12])
    def test_a_markov_game_keeps_its_policy_and_its_gap_bound(self, scale):
        arrays = standard(10, seed=1)
        first, second = arrays.reward
        game, reward = arrays.game(), mairl.Rationals.of([first, second - 3 * first])
        (usual,), (scaled,) = (mairl.equilibria(game, each) for each in (reward, reward * scale))
        assert 0 < mairl.certify(game, scaled.policy, reward * scale).gap <= scaled.gap
        assert scaled.gap <= Fraction(min(1, 10 * scale), 10**9)
        assert np.allclose(scaled.policy[0].floats, usual.policy[0].floats, rtol=0, atol=1e-11)

    def test_a_constant_matters_where_play_can_end(self):
        """Staying pays r for ever, and leaving pays r once."""
        game = mairl.Game([[[1, 0], [0, 1]], [[0, 1], [0, 1]]], "1/2", terminal=[1])
        for pay, action in ((1, 0), (-1, 1)):
            (only,) = mairl.equilibria(game, np.full((1, 2, 2), pay))
            assert only.policy[0][0, action] == 1


class TestLargeGames:
    def test_the_default_gives_one_exact_equilibrium(self):
        result = solve(*random_payoffs(80, 80))
        assert (result.method, len(result), result.complete) == ("lemke-howson", 1, False)
        assert result[0].exact

    def test_a_game_that_dominance_makes_small_is_listed_in_full(self):
        row = -np.arange(60)[:, None].repeat(60, 1)
        row[:2, :2] = 10 * np.eye(2) + 5
        row[0, 2:] = 1
        assert (len(result := solve(row, row.T)), result.complete) == (3, True)

    def test_zero_sum_in_disguise_goes_to_the_linear_program(self):
        cycle = np.roll(np.eye(41, dtype=int), 1, axis=1)
        result = solve(cycle, 7 - 3 * cycle)
        assert result.method == "lp"
        assert result.value == ((Fraction(1, 41), Fraction(1, 41)),)

    def test_a_rational_equilibrium_is_recovered_from_floats(self):
        row, column = [[10**9 + 7, 0], [0, 10**9]], [[0, 123456789], [987654322, 0]]
        assert mixes(solve(row, column, method="path")) == mixes(solve(row, column))

    def test_a_zero_sum_value_is_enclosed(self):
        """Matching on the first action plays on, so v = (1 + v/2) / (2 + v/2), or v² + 3v = 2."""
        onward = np.zeros((2, 2, 2, 2), int)
        onward[..., 1], onward[0, 0, 0] = 1, [1, 0]
        game, wins = mairl.Game(onward, "1/2", terminal=[1]), np.array([np.eye(2, dtype=int)] * 2)
        for method in ("shapley", "supports"):
            (low, high), end = mairl.equilibria(game, [wins, -wins], method=method).value
            assert low**2 + 3 * low < 2 < high**2 + 3 * high
            assert high - low < 1e-9
            assert end == (0, 0)


class TestCorrelated:
    def test_the_best_correlated_equilibrium_of_chicken(self):
        (best,) = solve(CHICKEN, CHICKEN.T, concept="correlated")
        assert best.policy.table[0].texts().tolist() == [["1/2", "1/4"], ["1/4", "0"]]
        assert best.verdict.concept == "correlated"
        assert mairl.check(best.certificate).valid

    @pytest.mark.parametrize("objective", [[0, 1], {"p1": 1}, [[0, 1], [0, 0]]])
    def test_other_objectives(self, objective):
        (best,) = solve(CHICKEN, CHICKEN.T, concept="correlated", objective=objective)
        assert best.values.tolist() == [[2], [7]]

    def test_coarse_equilibria_allow_more(self):
        """In rock, paper, scissors, play that never ties is coarse but not correlated."""
        wins = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
        for concept, ties in (("coarse", 0), ("correlated", Fraction(1, 3))):
            (best,) = solve(wins, -wins, concept=concept, objective=-np.eye(3, dtype=int))
            assert np.trace(best.policy.table[0].fractions()) == ties


def test_logit_play_answers_itself():
    row = np.array([[9, -1], [-1, 1]])
    (soft,) = result = solve(row, -PENNIES, temperature=2)
    x, y = (own.floats[0] for own in soft.policy)
    assert math.isclose(math.log(x[0] / x[1]), (row[0] - row[1]) @ y / 2)
    assert math.isclose(math.log(y[0] / y[1]), x @ (PENNIES[:, 1] - PENNIES[:, 0]) / 2)
    assert (result.covers, result.value, soft.verdict.is_nash) == ("logit equilibria", None, False)


def test_learning_that_falls_short_is_reported_as_not_converged(grudge_file):
    game, _, reward = mairl.load(grudge_file)
    learned = mairl.equilibria(game, reward, method="nash-q", episodes=300)
    assert learned.converged
    assert learned[0].exact
    game, _, reward = standard(10).problem()
    early = mairl.equilibria(game, reward, method="nash-q", episodes=2)
    assert (len(early), early.converged) == (0, False)
    assert early.attempt.gap >= mairl.certify(game, early.attempt.policy, reward).gap > 1
    assert "did not converge" in repr(early)


class TestStopping:
    @pytest.mark.parametrize(
        ("payoffs", "method"),
        [(random_payoffs(30, 30), "vertices"), (random_payoffs(6, 6, 6), "supports")],
    )
    def test_a_time_out_keeps_what_was_found(self, payoffs, method, monkeypatch):
        def then_run_out(self, key, equilibrium):
            keep(self, key, equilibrium)
            self.deadline._end = 0

        keep = search.Search.keep
        monkeypatch.setattr(search.Search, "keep", then_run_out)
        result = solve(*payoffs, method=method)
        assert (len(result), result.complete, result.stopped) == (1, False, "timeout")

    def test_no_time_is_not_no_equilibrium(self):
        result = solve(PENNIES, -PENNIES, method="pure", timeout=None)
        assert (len(result), result.complete) == (0, True)
        result = solve(PENNIES, -PENNIES, timeout=0)
        assert (len(result), result.complete, result.converged) == (0, False, False)

    @pytest.mark.parametrize("is_swallowed", [False, True])
    def test_ctrl_c_keeps_what_was_found(self, monkeypatch, is_swallowed):
        def then_interrupt(self, key, equilibrium):
            keep(self, key, equilibrium)
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                if not is_swallowed:
                    raise

        keep, earlier = search.Search.keep, signal.signal(signal.SIGINT, signal.default_int_handler)
        monkeypatch.setattr(search.Search, "keep", then_interrupt)
        try:
            result = solve(CHICKEN, CHICKEN.T)
            assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        finally:
            signal.signal(signal.SIGINT, earlier)
        assert (len(result), result.complete, result.stopped) == (1, False, "interrupt")

    def test_a_limit(self):
        result = solve(CHICKEN, CHICKEN.T, limit=2)
        assert (len(result), result.complete, result.stopped) == (2, False, "limit")

    def test_a_search_that_runs_out_with_nothing_falls_back_on_one_equilibrium(self, monkeypatch):
        def stuck(_):
            raise dispatch.OutOfTime

        monkeypatch.setitem(dispatch.METHODS, "supports", stuck)
        result = solve(*ROOT_TWO)
        assert (len(result), result.complete, result.stopped) == (1, False, "timeout")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "vertexes"}, "did you mean 'vertices'"),
        ({"method": "vertices"}, "3-player one-shot game"),
        ({"method": "lp"}, "zero-sum"),
        ({"method": "shapley"}, "opposed"),
        ({"method": "logit"}, "temperature"),
        ({"method": "pure", "temperature": 1}, "only the method 'logit' or 'entropy'"),
        ({"method": "pure", "concept": "coarse"}, "'lp'"),
        ({"temperature": -1}, "temperature: must be above 0, got -1"),
        ({"objective": [1, 1, 1]}, "correlated"),
        ({"concept": "correlated", "objective": [1, 1]}, "each of 3 players"),
        ({"limit": 0}, "limit"),
        ({"limit": 1.5}, "limit"),
        ({"seed": -1}, "seed"),
        ({"timeout": -1}, "timeout"),
        ({"timeout": float("nan")}, "timeout"),
        ({"epsilon": 0}, "epsilon"),
    ],
)
def test_a_bad_request_is_named(options, message):
    with pytest.raises(mairl.InputError, match=message):
        solve(*ROOT_TWO, **options)


@pytest.mark.parametrize("penalty", [10**10, 10**30])
def test_a_prohibitive_penalty_does_not_drown_the_other_rewards(penalty):
    rng = np.random.default_rng(0)
    game = mairl.Game(rng.dirichlet(np.ones(12), size=(12, 3, 3)), "9/10")
    reward = rng.integers(-9, 10, size=(2, 12, 3, 3)).astype(object)
    reward[0, 0, 0, 0] = reward[1, 3, 1, 1] = -penalty
    (found,) = mairl.equilibria(game, reward, limit=1)
    assert mairl.certify(game, found.policy, reward).gap <= 1e-9


def test_the_default_cuts_short_a_list_that_ties_make_endless():
    world = mairl.grids.GridWorld(3, 1, starts=[0, 2], goals=[2, 0], obstacles=[1])
    result = mairl.equilibria(world.problem())
    assert (result.stopped, result.complete) == ("limit", False) and len(result) < 200
    assert "'supports' would go on" in repr(result)
