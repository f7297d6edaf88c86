from fractions import Fraction

import highspy
import pulp
import pytest

import mairl
from benchmarks.suites.feasible import job
from mairl.feasible import feasible_set


@pytest.fixture
def model(grudge_file):
    model = feasible_set(mairl.load(grudge_file), unknown="temptation").to_pulp()
    model.problem.setObjective(-model.parameters["temptation"])
    return model


def test_a_float_answer_comes_back_exact(model):
    best = model.solve()
    assert best.parameters["temptation"] == -best.value == Fraction(111, 13)
    assert mairl.check(best.certificate).valid


def test_users_constraints_and_integers_count(model):
    thirds = model.problem.add_variable("thirds", 0, None, "Integer")
    model.problem += 3 * model.parameters["temptation"] == thirds
    best = model.solve()
    assert best.parameters == {"temptation": Fraction(25, 3), "thirds": 25}
    assert "not certified" in repr(best)
    assert mairl.check(best.certificate).valid
    model.problem += model.reward[0, 0, 1, 0] <= 2.5
    model.problem.sense = pulp.LpMaximize
    assert model.solve().parameters["temptation"] == 0


def test_a_solver_that_is_wrong_by_a_trace_is_caught(model):
    model.problem += model.parameters["temptation"] >= 8.53846153847
    assert model.solve().status == "infeasible"


def test_wrong_integers_are_not_passed_off_as_an_answer(model):
    model.parameters["temptation"].cat = pulp.LpInteger
    model.parameters["temptation"].varValue = 9
    with pytest.raises(mairl.Undecided):
        model.certify()


@pytest.mark.parametrize("format", ["lp", "mps"])
def test_exported_files_have_the_same_optimum(format, tmp_path):
    arrays, weights = job(4)
    rewards = feasible_set(arrays.game(), arrays.policy, bound=1, slack="1/8")
    model, path = rewards.to_pulp(), tmp_path / f"model.{format}"
    model.problem.setObjective(model.expression(weights))
    path.write_text(model.dumps(format))
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(path))
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(float(rewards.minimize(weights).value))


@pytest.mark.parametrize("bound", [10**20, 10**30])
def test_numbers_too_large_for_a_float_solver(bound):
    game = mairl.Game.simultaneous([2, 2])
    known = mairl.priors.known({(0, (0, 0)): bound})
    model = mairl.feasible_set(game, [[1, 0], [1, 0]], prior=known).to_pulp()
    model.problem.setObjective(-model.reward[0, 0, 1, 0])
    assert model.solve().value == -bound
    model.problem += model.problem.add_variable("k", 0, 1, "Integer") <= model.reward[0, 0, 1, 0]
    with pytest.raises(mairl.InputError, match="larger unit"):
        model.solve()


def test_what_pulp_cannot_take_is_an_input_error():
    def model(bound=1):
        return feasible_set(mairl.Game.simultaneous([2, 2]), "uniform", bound=bound).to_pulp()

    for cause, attempt in {
        "1e308": lambda: model(10**400),
        "solver": lambda: model().solve("cbc"),
        "time_limit": lambda: model().solve(time_limit=-1),
        "format": lambda: model().dumps([]),
    }.items():
        with pytest.raises(mairl.InputError, match=cause):
            attempt()
