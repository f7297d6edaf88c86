"""The losses and the encoder against algebra and plain loops. None of this needs JAX."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

from mairl.embeddings import imitation_loss, triplet_loss
from mairl.embeddings.batches import Sampler
from mairl.embeddings.encoder import episode_sums, padded_sums, ratio
from mairl.embeddings.episodes import Steps
from mairl.embeddings.losses import Losses
from mairl.embeddings.networks import draw, entropy, forward, new_network
from mairl.embeddings.ppo import advantages


@pytest.mark.parametrize(
    ("positive", "negative", "expected"),
    [
        ([3, 4], [0, 5], 1 / 4),
        ([0, 1], [1 + math.log(3), 0], 1 / 16),  # (1 + 3)^-2
        ([1 + math.log(3), 0], [0, 1], 9 / 16),  # (1 + 1/3)^-2
        ([3, 4], [5, 12], (1 + math.exp(13 - 5)) ** -2),  # norms are not squared
        ([0, 1], [0, 1e6], 0),
        ([0, 1e6], [0, 1], 1),
    ],
)
def test_triplet_loss(positive, negative, expected):
    reference = np.array([7.0, -2.0])
    loss = triplet_loss(reference, reference + positive, reference + negative)
    assert loss == pytest.approx(expected, rel=1e-9)


def passes_embedding_through(size):
    """A decoder whose output is its embedding, where that is positive."""
    zeros, identity = np.zeros(size), np.eye(size)
    layers = {"input0": np.zeros((1, size)), "input1": identity, "output": identity}
    return layers | {"bias0": zeros, "output_bias": zeros}


def test_discrete_imitation_is_a_mean_that_ignores_padding():
    actions, counts = np.array([[0, 1, 1]]), np.array([[2.0, 1.0, 0.0]])
    embedding = np.log([[3.0, 1.0]])  # so the chances are 3/4 and 1/4
    loss = imitation_loss(passes_embedding_through(2), 0 * actions, actions, counts, embedding)
    assert loss == pytest.approx([-(2 * math.log(3 / 4) + math.log(1 / 4)) / 3])


def test_continuous_imitation_is_gaussian():
    decoder = passes_embedding_through(2) | {"log_deviation": np.log([0.5, 2.0])}
    actions, mean = np.array([[[0.0, 1.0], [3.0, -1.0]]]), np.array([[1.0, 2.0]])
    loss = imitation_loss(decoder, np.zeros((1, 2), int), actions, np.ones((1, 2)), mean)
    assert loss == pytest.approx([-stats.norm.logpdf(actions, mean, [0.5, 2]).sum() / 2])
    assert entropy(decoder, mean) == pytest.approx(stats.norm.entropy(0, [0.5, 2]).sum())


def test_actions_are_drawn_as_often_as_their_chances():
    logits = np.tile(np.log([0.6, 0.3, 0.1]), (20000, 1))
    shares = np.bincount(draw({}, logits, np.random.default_rng(0))) / 20000
    assert shares == pytest.approx([0.6, 0.3, 0.1], abs=0.015)
    assert entropy({}, logits[0]) == pytest.approx(stats.entropy([0.6, 0.3, 0.1]))


def networks_for(pooling, rng):
    networks = {
        "encoder": new_network(rng, (4, 3), (6, 5), 2),
        "decoder": new_network(rng, (4, 2), (5,), 3),
    }
    return networks | (
        {"weigher": new_network(rng, (4,), (3,), 2)} if pooling == "weighted" else {}
    )


def embedded_by_loop(networks, episode):
    """The definition, on concatenated one-hot vectors."""
    net, total, mass = networks["encoder"], 0, 0
    for seen, done in zip(*episode):
        x = np.concatenate([np.eye(4)[seen], np.eye(3)[done]])
        h = np.maximum(x @ np.vstack([net["input0"], net["input1"]]) + net["bias0"], 0)
        value = np.maximum(h @ net["layer1"] + net["bias1"], 0) @ net["output"] + net["output_bias"]
        weight = 1
        if "weigher" in networks:
            weight = np.exp(4 * np.tanh(forward(networks["weigher"], np.eye(4)[[seen]])[0] / 4))
        total, mass = total + weight * value, mass + weight
    return total / mass


def flat(episodes):
    steps = Steps.of(episodes)
    return Steps(steps.observations[:, 0], steps.actions[:, 0], steps.starts)


@pytest.mark.parametrize("pooling", ["mean", "weighted"])
def test_encoder_follows_its_definition_at_any_length(pooling):
    rng = np.random.default_rng(0)
    networks = networks_for(pooling, rng)
    episodes = [(rng.integers(4, size=n), rng.integers(3, size=n)) for n in (1, 7, 4200, 2, 30)]
    expected = [embedded_by_loop(networks, episode) for episode in episodes]
    assert ratio(episode_sums(networks, flat(episodes))) == pytest.approx(
        np.array(expected), rel=1e-3
    )


@pytest.mark.parametrize("pooling", ["mean", "weighted"])
def test_batch_losses_are_the_means_over_all_triplets(pooling):
    rng = np.random.default_rng(1)
    networks = networks_for(pooling, rng)
    agents = np.array([0, 0, 1, 1, 1, 2])  # too few, enough and one to fill a group of three
    episodes = [(rng.integers(4, size=n), rng.integers(3, size=n)) for n in (3, 9, 1, 20, 5, 4)]
    imitations, triplets, softmaxes = [], [], []
    for k in range(5):
        others = [episodes[j] for j in range(6) if agents[j] == agents[k] and j != k]
        r = embedded_by_loop(networks, map(np.concatenate, zip(*others)))
        chances = np.exp(forward(networks["decoder"], episodes[k][0], r[None]))
        chances /= chances.sum(axis=1, keepdims=True)
        imitations.append(-np.log(chances[np.arange(len(chances)), episodes[k][1]]).mean())
        nearness = [np.exp(-np.linalg.norm(r - embedded_by_loop(networks, e))) for e in episodes]
        softmaxes.append(-np.log(nearness[k] / (nearness[k] + (agents != agents[k]) @ nearness)))
        for j in np.flatnonzero(agents != agents[k]):
            p, n = (embedded_by_loop(networks, episodes[i]) for i in (k, j))
            triplets.append((1 + np.exp(np.linalg.norm(r - n) - np.linalg.norm(r - p))) ** -2)
    batch = Sampler(flat(episodes), agents, np.arange(6), 64).draw(3, 3, rng)
    expected = np.mean(imitations), np.mean(triplets)
    assert Losses().both(networks, batch) == pytest.approx(expected, rel=1e-4)
    hybrid, softmax = Losses(), Losses("softmax", imitates=False)
    assert hybrid(networks, (batch, 0.5)) == pytest.approx(expected @ np.array([1, 0.5]), rel=1e-4)
    assert softmax(networks, (batch, 0.5)) == pytest.approx(np.mean(softmaxes), rel=1e-4)


@pytest.mark.parametrize("states", [4, 100_000])  # a table to merge steps in, or one too large
def test_blocks_count_every_step_of_every_episode_once(states):
    rng = np.random.default_rng(0)
    episodes = [rng.integers((states, 3), size=(n, 2)).T for n in (2048, 1, 5000, 1143, 7)]
    totals = np.zeros(len(episodes))
    for seen, done, some, counts in flat(episodes).blocks():
        totals[some] += counts @ (3.0 * seen + done)
    assert totals.tolist() == [(3 * seen + done).sum() for seen, done in episodes]


def test_groups_hold_distinct_episodes_of_one_agent_and_only_chosen_ones():
    agents, rng = np.arange(20) % 2, np.random.default_rng(0)
    sampler = Sampler(flat([([k], [0]) for k in range(20)]), agents, np.arange(8), 4)
    seen = set()
    for _ in range(200):
        for group in sampler.draw(2, 3, rng).observations[..., 0].T:
            seen.add(tuple(group))
    expected = [itertools.permutations(range(first, 8, 2), 3) for first in (0, 1)]
    assert seen == set(itertools.chain(*expected))


def test_a_long_episode_is_sampled_without_bias():
    rng = np.random.default_rng(0)
    values = rng.integers(11, size=300) ** 2 // 10
    steps = flat([(values, 0 * values)] * 2)
    batch = Sampler(steps, np.zeros(2, int), np.arange(2), 4).draw(5000, 2, rng)
    totals = (batch.observations * batch.counts).sum(axis=-1)
    assert batch.counts.shape[-1] == 4
    assert totals.mean() == pytest.approx(values.sum(), rel=0.02)


def test_repeated_steps_are_counted():
    steps = flat([([0, 3, 0], [1, 1, 1])] * 2)
    batch = Sampler(steps, np.zeros(2, int), np.arange(2), 9).draw(1, 2, np.random.default_rng(0))
    assert batch.counts.tolist() == [[[2, 1]], [[2, 1]]]


def test_padding_counts_for_nothing():
    rng = np.random.default_rng(0)
    networks, seen, done = (
        networks_for("weighted", rng),
        np.array([[1, 2, 3]]),
        np.array([[0, 2, 1]]),
    )
    padded = ratio(padded_sums(networks, seen, done, np.array([[1.0, 1.0, 0.0]])))
    assert padded[0] == pytest.approx(embedded_by_loop(networks, ([1, 2], [0, 2])), rel=1e-5)


def test_advantages_by_algebra():
    rewards, values = np.array([[1.0, 2.0, 4.0]]), np.array([[3.0, 5.0, 1.0]])
    errors = [1 + 5 / 2 - 3, 2 + 1 / 2 - 5, 4 - 1]
    expected = [errors[0] + errors[1] / 4 + errors[2] / 16, errors[1] + errors[2] / 4, errors[2]]
    assert advantages(rewards, values, 0.5, 0.5).tolist() == [expected]
