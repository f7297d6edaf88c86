"""Kinds of agent, and their rewards. None of this needs JAX."""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import mairl
from mairl import embeddings
from mairl.embeddings.mixture import Tallies, log_evidence_of_differences
from mairl.logs import Log
from verify.errors import InputError


def play(policies, sizes, steps, seed):
    rng, kinds = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes)
    states = rng.integers(len(policies[0]), size=(len(kinds), steps))
    actions = rng.random(states.shape) < np.array(policies)[kinds[:, None], states]
    return list(zip(states, actions.astype(int))), kinds


@pytest.mark.parametrize("seed", range(3))
def test_planted_kinds_are_found_with_their_number(seed):
    policies = [[0.1, 0.9, 0.5], [0.9, 0.1, 0.5], [0.5, 0.5, 0.1], [0.5, 0.5, 0.9]]
    episodes, planted = play(policies, [40, 20, 10, 3], 200, seed)
    kinds = embeddings.find_kinds(episodes, range(73), seed=seed)
    assert kinds.labels.tolist() == planted.tolist()
    assert kinds.policies[..., 1] == pytest.approx(np.array(policies), abs=0.12)
    assert kinds.members(3) == [70, 71, 72]


@pytest.mark.parametrize("seed", range(3))
def test_one_kind_is_not_split(seed):
    episodes, _ = play([[0.3, 0.6]], [60], 30, seed)
    assert len(embeddings.find_kinds(episodes, range(60))) == 1


def test_the_number_of_kinds_can_be_fixed():
    episodes, _ = play([[0.0], [0.2], [1.0]], [6, 5, 4], 200, 0)
    assert embeddings.find_kinds(episodes, range(15), kinds=2).sizes == (11, 4)
    with pytest.raises(InputError, match="only 15 agents"):
        embeddings.find_kinds(episodes, range(15), kinds=16)
    with pytest.raises(InputError, match="give the observations as integers"):
        embeddings.find_kinds([([0.5], [0])], "a")


def test_the_score_of_a_partition_by_algebra():
    tallies = Tallies(np.array([0, 0, 1]), np.zeros(3, int), np.array([0, 0, 1]), (2, 1, 2))
    together = 1 / 2 * 3 / 4 * 1 / 6
    apart = (1 / 2 * 3 / 4) * (1 / 2) * 2 * (1 / 2 * 1 / 4)
    assert tallies.score(np.array([0, 0])) == pytest.approx(math.log(together))
    assert tallies.score(np.array([0, 1])) == pytest.approx(math.log(apart))


@pytest.mark.parametrize("chance", [0.05, 0.5, 0.8])
def test_evidence_of_differences_has_mean_at_most_one_among_like_agents(chance):
    earlier, mean = np.array([[5, 0], [0, 5]]), 0
    for ones in itertools.product(range(7), repeat=2):
        weight = math.prod(math.comb(6, k) * chance**k * (1 - chance) ** (6 - k) for k in ones)
        later = np.array([[6 - k, k] for k in ones])
        mean += weight * math.exp(log_evidence_of_differences(earlier, later, np.zeros(2, int)))
    assert 0 < mean <= 1
    assert log_evidence_of_differences(earlier, 4 * earlier, np.zeros(2, int)) > math.log(1000)


LOYAL, TEMPTED, SHAKY = [[1, 0], [0, 1]], [[0, 1], [0, 1]], [[0.8, 0.2], [0, 1]]


@pytest.fixture(scope="module")
def problem():
    return mairl.catalog.grudge()


@pytest.fixture(scope="module")
def log(problem):
    rng, logs = np.random.default_rng(0), []
    rows, columns = {"abcd": LOYAL, "ef": TEMPTED}, {"uvw": LOYAL, "xy": SHAKY}
    for seed, (row, column) in enumerate(itertools.product(rows, columns)):
        part = mairl.simulate(
            problem.game, [rows[row], columns[column]], episodes=200, steps=20, seed=seed
        )
        logs.append(
            part.with_agents(np.transpose([rng.choice([*ids], 200) for ids in (row, column)]))
        )
    return Log.concatenate(logs)


@pytest.fixture(scope="module")
def result(log, problem):
    return embeddings.infer_kinds(log, problem, unknown=["temptation"], players=["row"])


def test_each_kind_gets_its_own_range(result):
    members = {p: ["".join(kind.agents) for kind in kinds] for p, kinds in result.kinds.items()}
    assert members == {"row": ["abcd", "ef"], "col": ["uvw", "xy"]}
    threshold = Fraction(111, 13)
    low, high = result.pair(2, 1).ranges["row"]["temptation"]
    assert 6 < low <= threshold and (high is None or high > 12)
    assert threshold <= result.pair(1, 1).ranges["row"]["temptation"][1]
    rewards = result.pair(2, 1).feasible_set("row", unknown=["temptation"])
    assert tuple(rewards.range("temptation")) == (threshold, None)
    assert not any(kind.is_mixed for kinds in result.kinds.values() for kind in kinds)


def test_the_episodes_that_choose_are_not_those_that_estimate(log, problem, result):
    assert sorted([*result.choosing, *result.held_out]) == list(range(log.n_episodes))
    assert sum(pair.episodes for pair in result.pairs) == len(result.held_out)
    flipped = np.where(
        np.isin(log.episodes, result.held_out)[:, None], 1 - log.actions, log.actions
    )
    other = embeddings.infer_kinds(
        replace(log, actions=flipped), problem.game, known_transitions=False
    )
    for kind, same in zip(result.kinds["col"], other.kinds["col"], strict=True):
        assert kind.agents == same.agents and np.array_equal(kind.counts, same.counts)
    assert other.pair(2, 1).policy[0].tolist() == [[1, 0], [1, 0]]


def test_too_few_kinds_are_noticed(log, problem):
    with ThreadPoolExecutor(2) as pool:
        forced = embeddings.infer_kinds(log, problem.game, kinds={"row": 1}, executor=pool)
    assert [kind.is_mixed for kind in (*forced.kinds["row"], *forced.kinds["col"])] == [
        True,
        False,
        False,
    ]
    assert "The agents of row 1 do not all play alike" in repr(forced)


def test_an_agent_with_too_little_play_is_left_out(log, problem):
    brief = mairl.simulate(problem.game, [LOYAL, LOYAL], episodes=2, steps=1).with_agents(
        ["a", "z"]
    )
    found = embeddings.infer_kinds(Log.concatenate([log, brief]), problem.game)
    assert found.unplaced == {"row": (), "col": ("z",)}


def test_a_seat_without_ids_is_one_kind(log, problem):
    found = embeddings.infer_kinds(log.to_frame().drop("col_id"), problem.game, kinds=2)
    assert [kind.agents for kind in found.kinds["col"]] == [()]
    assert len(found.pairs) == 2


def test_command_line(cli, log, grudge_file, tmp_path):
    log.save(path := tmp_path / "log.csv")
    words = ("infer", path, "--game", grudge_file, "--unknown", "temptation", "--bound", 15)
    data = cli(*words, "--kinds", "--json").json
    assert data["kinds"][1] == {
        "name": "row 2",
        "player": "row",
        "agents": ["e", "f"],
        "mixed": False,
    }
    assert data["policy"]["row 2"]["trust"] == {"defect": "1"}
    assert Fraction(data["ranges"]["row 2"]["col 1"]["temptation"][0]) <= Fraction(111, 13)
    assert data["ranges"]["col 1"]["row 2"] is None  # nothing explains trusting a defector
    assert "row 2: 2 agents (e, f)" in cli("infer", path, "--kinds", 2).out
    for more, message in [
        (["--kinds", "0"], "got 0"),
        (["--kinds", "9"], "player 'row': kinds is 9"),
        (["--kinds", "--symmetric"], "seat by seat"),
    ]:
        outcome = cli(*words, *more)
        assert outcome.code == 2 and message in outcome.err
