import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from mairl.embeddings import Episode, InteractionGraph, Match
from verify.errors import InputError


def graph_of(pairs):
    return InteractionGraph(
        Match(pair, (Episode([k], [0]), Episode([k], [1]))) for k, pair in enumerate(pairs)
    )


def components(graph, size):
    adjacent = np.zeros((size, size))
    for match in graph.matches:
        adjacent[match.agents] = 1
    return connected_components(adjacent, directed=False)[0]


PAIRS = st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), min_size=40, max_size=60)


@settings(max_examples=25)
@given(PAIRS, st.integers(0, 99))
def test_a_weak_split_parts_the_edges_and_keeps_agents_connected(pairs, seed):
    graph = graph_of([*pairs, *((k, (k + step) % 6) for k in range(6) for step in (1, 2, 3))])
    split = graph.weak_split(seed=seed)
    for one, other in itertools.combinations(split, 2):
        assert not set(one.edges) & set(other.edges)
    assert sum(len(part.matches) for part in split) == len(graph.matches)
    assert set(split.train.agents) == set(graph.agents)
    assert components(split.train, 8) == components(graph, 8)
    assert len(split.test.edges) == round(0.2 * len(graph.edges))


@pytest.mark.parametrize("seed", range(5))
def test_a_strong_split_hides_agents_from_every_earlier_part(seed):
    split = graph_of(itertools.permutations(range(25), 2)).strong_split(seed=seed)
    assert [len(part.subjects) for part in split] == [15, 5, 5]
    for earlier, later in itertools.combinations(split, 2):
        assert not set(later.subjects) & set(earlier.agents)
    for part in split:
        assert set(part.episodes()[1]) == set(part.subjects)
    assert len(split.test.episodes()[0]) == 5 * 24 * 2


def test_a_strong_split_of_one_seat_keeps_the_other():
    split = graph_of(itertools.product("abc", range(10))).strong_split(seat=1)
    assert set(split.train.episodes(seat=0)[1]) == set("abc")
    episodes, agents = split.test.episodes()
    assert len(set(agents)) == 2 and not set(agents) & set(split.train.agents)
    assert all(episode.actions == [1] for episode in episodes)
    assert set(split.test.opponents()) == {("a",), ("b",), ("c",)}


def test_splits_are_seeded():
    graph = graph_of(itertools.combinations(range(12), 2))
    assert graph.weak_split(seed=1).test.edges == graph.weak_split(seed=1).test.edges
    assert graph.weak_split(seed=1).test.edges != graph.weak_split(seed=2).test.edges


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda: graph_of([(0, k) for k in range(1, 9)]).weak_split(), "needed to keep"),
        (lambda: graph_of([(0, 1)]).strong_split(), "2 agents are too few"),
        (lambda: graph_of([(0, 1), (1, 2), (0, 2)]).strong_split(), "no train match"),
        (lambda: graph_of([(0, 1)]).weak_split(shares=(1, 1)), "train, validation, test"),
        (lambda: graph_of([(0, 1)]).episodes(seat=2), "seat 2"),
        (lambda: InteractionGraph([(0, 1)]), r"matches\[0\] must be a Match"),
        (lambda: Match((0, 1), ()), "needs 2 episodes, not 0"),
    ],
)
def test_refusals(work, message):
    with pytest.raises(InputError, match=message):
        work()


@pytest.mark.parametrize("sequence", [tuple, list, np.array])
def test_agents_may_come_in_any_sequence(sequence):
    graph = InteractionGraph([Match(sequence([1, 2, 4]), [None] * 3)])
    assert graph.opponents() == [(2, 4), (1, 4), (1, 2)]
