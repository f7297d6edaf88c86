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
