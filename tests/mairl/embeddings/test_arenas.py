"""Episodes from Markov games, PettingZoo and logs."""

import numpy as np
import pytest

import mairl
from mairl import embeddings
from mairl.embeddings.arenas import choose
from verify.errors import InputError


@pytest.mark.parametrize("seat", [0, 1])
def test_an_arena_earns_the_exact_value(seat):
    problem, rng = mairl.catalog.grudge(), np.random.default_rng(0)
    policy = np.array([[[0.9, 0.1], [0.3, 0.7]], [[0.6, 0.4], [0.8, 0.2]]])
    population = {"other": policy[1 - seat]}
    arena = embeddings.GameArena(problem.game, population, problem.reward, horizon=70, seat=seat)
    rollout = arena.play(lambda states, _: choose(policy[seat][states], rng), ["other"] * 3000, rng)
    exact = mairl.certify(problem.game, policy, problem.reward).values[seat, 0]
    returns = rollout.learner.rewards @ 0.9 ** np.arange(70)
    assert returns.mean() == pytest.approx(float(exact), abs=4 * returns.std() / 3000**0.5)
    assert np.mean([e.actions[0] for e in rollout.opponents]) == pytest.approx(
        policy[1 - seat][0, 1], abs=0.03
    )


def test_episodes_end_at_a_terminal_state():
    transitions = np.broadcast_to(np.array([[0.75, 0.25], [0, 1]])[:, None, None], (2, 1, 1, 2))
    game = mairl.Game(transitions, 0.5, start=[1, 0], terminal=[1])
    arena = embeddings.GameArena(game, {0: [[1], [1]]}, np.ones((2, 2, 1, 1)), horizon=60)
    rollout = arena.play(lambda states, _: 0 * states, [0] * 3000, np.random.default_rng(0))
    lengths = [len(episode.actions) for episode in rollout.opponents]
    assert lengths == rollout.learner.rewards.sum(axis=1).tolist()
    assert np.mean(lengths) == pytest.approx(4, abs=0.25)
    with pytest.raises(InputError, match="unknown agent 'x'"):
        arena.play(None, ["x"], None)


LOG = {
    "episode": [1, 1, 2],
    "state": ["trust", "trust", "trust"],
    "row": ["cooperate", "defect", "cooperate"],
    "col": ["cooperate", "cooperate", "defect"],
    "row_id": ["ann", "ann", "bob"],
}


def test_matches_from_a_log():
    graph = embeddings.from_log(LOG, mairl.catalog.grudge())
    assert [match.agents for match in graph.matches] == [("ann", "col"), ("bob", "col")]
    assert [match.returns for match in graph.matches] == [(3 + 5, 3 + 0), (0, 5)]
    episodes, _ = graph.episodes(seat=0)
    assert [episode.actions.tolist() for episode in episodes] == [[0, 1], [0]]


def test_a_log_must_say_who_played():
    with pytest.raises(InputError, match="ids such as 'row_id'"):
        embeddings.from_log({key: LOG[key] for key in ("episode", "state", "row", "col")})
    with pytest.raises(InputError, match="'row' changes midway"):
        embeddings.from_log(LOG | {"row_id": ["ann", "bob", "bob"]})


@pytest.fixture(scope="module")
def speaker_listener():
    return pytest.importorskip("mpe2.simple_speaker_listener_v4")


def test_parallel_and_turn_based_environments_give_the_same_matches(speaker_listener):
    population = {
        "s": lambda colour, _: int(colour.argmax()),
        "l": lambda _, rng: int(rng.integers(5)),
    }
    one, other = (
        embeddings.from_pettingzoo(make(max_cycles=6), population, [("s", "l")], seed=3).matches[0]
        for make in (speaker_listener.parallel_env, speaker_listener.env)
    )
    assert [episode.observations.shape for episode in one.episodes] == [(6, 3), (6, 11)]
    assert np.array_equal(one.episodes[1].observations, other.episodes[1].observations)
    assert one.returns == pytest.approx(other.returns) and one.returns[0] < 0
    with pytest.raises(InputError, match="name an agent for each"):
        embeddings.from_pettingzoo(speaker_listener.env(), population, [("s",)])


def test_continuous_actions_are_clipped_for_the_environment_alone(speaker_listener):
    environment = speaker_listener.parallel_env(max_cycles=3, continuous_actions=True)
    population = {"still": lambda *_: np.zeros(5, np.float32)}
    arena = embeddings.PettingZooArena(environment, population, learner="speaker_0")
    loud = np.float32([[2, -1, 0.5]])
    rollout = arena.play(lambda *_: loud, ["still"], np.random.default_rng(0))
    assert rollout.learner.actions[0, 0].tolist() == [2, -1, 0.5]
    assert rollout.opponents[0].observations[-1, -3:].tolist() == [1, 0, 0.5]
