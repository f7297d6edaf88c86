"""IICR, identification, the baselines and the projection."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

from mairl import embeddings
from mairl.embeddings.clustering import kmeans
from mairl.embeddings.identification import leave_one_out_error
from verify.errors import InputError


def test_iicr_by_algebra():
    # D(a, a) = 1, D(b, b) = 2, D(a, b) = (10 + 14 + 8 + 12) / 4
    assert embeddings.iicr([[0], [2], [10], [14]], "aabb") == pytest.approx(1.5 / 11)


def test_iicr_with_unequal_numbers_of_episodes():
    rows, agents = np.random.default_rng(0).normal(size=(150, 3)), np.array([*"abbcccbcac" * 15])

    def distance(i, j):
        return np.mean([math.dist(x, y) for x in rows[agents == i] for y in rows[agents == j]])

    within = np.mean([distance(i, i) for i in "abc"])
    between = np.mean([distance(i, j) for i, j in itertools.permutations("abc", 2)])
    assert embeddings.iicr(rows, agents) == pytest.approx(within / between)


def test_shuffled_labels_give_one_less_the_share_of_self_distances():
    agents = np.arange(400) // 4
    assert embeddings.shuffled_iicr(np.eye(100)[agents], agents) == pytest.approx(3 / 4, abs=0.02)


def test_identification_error_of_two_gaussians():
    agents = np.arange(8000) % 2
    rows = np.random.default_rng(0).normal(2 * agents)[:, None]
    error = embeddings.identification_error(rows, agents, shots=500, rounds=2)
    assert error == pytest.approx(stats.norm.cdf(-1), abs=0.015)


def test_constant_features_score_chance():
    assert embeddings.identification_error(np.ones((40, 2)), np.arange(40) % 4) == 3 / 4


def test_recognising_the_pairing_earns_nothing():
    pairing = np.arange(120) // 10  # two agents with six opponents each
    rows, agents = np.eye(12)[pairing], pairing // 6
    assert embeddings.identification_error(rows, agents, shots=5) < 0.35
    assert embeddings.identification_error(
        rows, agents, shots=5, opponents=pairing
    ) == pytest.approx(0.5, abs=0.1)


def test_leave_one_out_does_not_count_the_query_in_its_own_mean():
    # 4 is 4 from its partner and 3 from the others' mean; with itself counted, it would be 2.
    assert leave_one_out_error(np.array([[0.0], [4], [7], [7]]), np.array([0, 0, 1, 1])) == 1 / 4


def test_whitening_evens_out_the_spread_within_agents():
    rng, agents = np.random.default_rng(0), np.arange(2000) % 4
    noise = rng.normal(size=(2000, 2)) @ [[3, 1], [0, 1]]
    matrix = embeddings.whitening(noise + agents[:, None], agents, shrinkage=0)
    assert np.cov((noise @ matrix).T) == pytest.approx(np.eye(2), abs=0.02)


def test_baseline_features_by_counting():
    episodes = [([0, 0, 1, 0], [1, 1, 0, 0]), ([1], [1])]
    baselines = embeddings.Baselines.fitted(episodes)
    assert baselines.counts(episodes).tolist() == [[1, 2, 1, 0], [0, 0, 0, 1]]
    assert baselines.mean_features(episodes).tolist() == [[0.75, 0.25, 0.5, 0.5], [0, 1, 0, 1]]
    assert baselines.frequencies(episodes)[0].tolist() == [3 / 8, 5 / 8, 3 / 4, 1 / 4]
    score = baselines.scorer(episodes).score(np.array([0]), np.array([0]), np.array([1]))
    assert score.item() == pytest.approx(math.log(1 / 4))


def test_continuous_steps_are_counted_in_cells():
    episode = ([[0.0], [0.1], [9.0]], [5.0, 5.0, -5.0])
    counts = embeddings.Baselines.fitted([episode], cells=2, action_cells=2).counts([episode])
    assert sorted(counts[0]) == [0, 0, 1, 2]


def test_kmeans_finds_separate_groups_and_no_more_than_there_are():
    centres, labels = kmeans(np.array([[0.0], [2], [50], [52], [99]]), 3)
    assert centres[labels, 0].tolist() == [1, 1, 51, 51, 99]
    assert len(kmeans(np.array([[1.0], [1], [2]]), 3)[0]) == 2


def test_projection_keeps_the_distances_in_a_plane():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(9, 2)) @ rng.normal(size=(2, 6))
    points, shares = embeddings.project(rows)
    assert math.dist(*points[:2]) == pytest.approx(math.dist(*rows[:2]))
    assert shares.sum() == pytest.approx(1) and shares[0] > shares[1]


def test_plot_keeps_names_as_text(tmp_path):
    pytest.importorskip("matplotlib")
    names = [r"$\oops$", "_hidden"]
    axes = embeddings.plot_projection([[0], [1]], names, path=tmp_path / "plot.svg")
    assert [text.get_text() for text in axes.get_legend().get_texts()][1].endswith("_hidden")
    assert b"oops" in (tmp_path / "plot.svg").read_bytes()


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda: embeddings.iicr([[0], [1]], "aa"), "every episode is by 'a'"),
        (lambda: embeddings.iicr([[1], [1]], "ab"), "all the embeddings are equal"),
        (lambda: embeddings.iicr([[1], [np.nan]], "ab"), "row 1"),
        (lambda: embeddings.whitening([[1], [2]], "ab", shrinkage=2), "at most 1, got 2"),
        (lambda: embeddings.Baselines.fitted([([1e200], [0])]), "hold 1e.200 at step 0"),
        (lambda: embeddings.Match((1, 2), ([], []), [0]), "needs 2 returns, not 1"),
        (lambda: embeddings.Match([[1], [2]], ([], [])), "names or numbers"),
        (lambda: embeddings.InteractionGraph(None), "matches must be a list"),
        (lambda: embeddings.from_pettingzoo(dict, {}, []), "must be a PettingZoo environment"),
        (lambda: embeddings.GameArena("grudge", {}, 0, horizon=1), "game must be a Game"),
        (lambda: embeddings.condition("grudge", None, [], []), "arena must be an Arena"),
        (lambda: embeddings.find_kinds([([0], [0])], "a", model="a.npz"), "must be a Model"),
        (lambda: embeddings.iicr([[1], [2]], "abc"), "3 entries, but 2"),
        (lambda: embeddings.identification_error(np.eye(4), "aabb"), "shots=5 needs 6"),
    ],
)
def test_refusals(work, message):
    with pytest.raises(InputError, match=message):
        work()
