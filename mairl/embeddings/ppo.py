"""Proximal policy optimisation of a policy π(a | o, z) that also reads a context z.

The clipped objective of Schulman et al. (2017) with generalised advantage estimates. The critic
also sees the time, as episodes end at a horizon that the observation need not show.

A policy with a poor context learns faster from one with a good context than from rewards. It
plays, and raises the likelihood of what that teacher would have done (Ross et al., 2011).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mairl.embeddings.checks import Floats, Integers, settle, share
from mairl.embeddings.encoder import Networks
from mairl.embeddings.episodes import Space
from mairl.embeddings.networks import (
    Array,
    entropy,
    forward,
    log_probability,
    namespace,
    new_network,
)

# (observations, the numbers of the episodes that they belong to) -> actions
Act = Callable[[Array, Integers], Array]

_CLIP = 0.2


@dataclass(frozen=True, kw_only=True)
class Training:
    """How long and how a policy is trained."""

    rounds: int = 60
    shared_rounds: int = 10  # before those, without a context, for policies that are compared
    episodes: int = 128  # in a round
    hidden: tuple[int, ...] = (64, 64)
    learning_rate: float = 3e-3
    passes: float = 2  # over the steps of a round
    batch: int = 512
    trace: float = 0.9  # the λ of generalised advantage estimation
    exploration: float = 0.01  # the weight of entropy, which falls to 0 with the learning rate

    def __post_init__(self) -> None:
        counts = "rounds shared_rounds episodes batch"
        settle(self, counts=counts, widths="hidden", positives="learning_rate passes")
        for name in ("trace", "exploration"):
            object.__setattr__(self, name, share(getattr(self, name), name))


class Experience(NamedTuple):
    """Episodes side by side, [episodes, horizon, ...]; `alive` is False after an episode's end."""

    observations: Array
    actions: Array
    rewards: Floats
    alive: Array


def new_actor_critic(
    rng: np.random.Generator, observations: Space, actions: Space, context: int, training: Training
) -> Networks:
    """Networks that ignore the context until they are trained on one that is not zero."""
    inputs, hidden = (observations.size, context), training.hidden
    actor = new_network(rng, inputs, hidden, actions.size, output_scale=0.01)
    critic = new_network(rng, (*inputs, 1), hidden, 1, output_scale=0.1)
    actor["input1"][:] = critic["input1"][:] = 0
    if not actions.discrete:
        actor["log_deviation"] = np.full(actions.size, -0.5, np.float32)
    return {"actor": actor, "critic": critic}


def advantages(rewards: Floats, values: Floats, discount: float, trace: float) -> Floats:
    """A_t = δ_t + γλ A_{t+1}, with δ_t = r_t + γ V_{t+1} - V_t; r and V are 0 after the end."""
    result = rewards - values
    result[:, :-1] += discount * values[:, 1:]
    for t in reversed(range(rewards.shape[1] - 1)):
        result[:, t] += discount * trace * result[:, t + 1]
    return result


def _loss(networks: Networks, job: tuple[tuple[Array, ...], float]) -> Array:
    (observations, contexts, times, actions, old_logs, gains, targets), exploration = job
    xp, actor = namespace(gains), networks["actor"]
    outputs = forward(actor, observations, contexts)
    ratios = xp.exp(log_probability(actor, outputs, actions) - old_logs)
    gain = xp.minimum(ratios * gains, xp.clip(ratios, 1 - _CLIP, 1 + _CLIP) * gains).mean()
    errors = forward(networks["critic"], observations, contexts, times)[:, 0] - targets
    return (errors**2).mean() / 2 - gain - exploration * entropy(actor, outputs).mean()


def _disagreement(networks: Networks, job: tuple[tuple[Array, ...], float]) -> Array:
    (observations, contexts, advice), _ = job
    actor = networks["actor"]
    return -log_probability(actor, forward(actor, observations, contexts), advice).mean()


class _Rounds:
    """Descent on each round's steps, at a rate that falls over `training.rounds`."""

    def __init__(self, loss: Callable[..., Array], networks: Networks, training: Training) -> None:
        from mairl.embeddings.backend import Descent

        self.networks, self._training = networks, training
        self._descent, self._round = Descent(loss, networks), 0

    def _descend(self, columns: tuple[Array, ...], rng: np.random.Generator) -> None:
        training, count = self._training, len(columns[0])
        fading = max(1 - self._round / training.rounds, 0.02)
        batches = max(1, round(training.passes * count / training.batch))
        for rows in np.resize(rng.permutation(count), (batches, training.batch)):
            job = (tuple(column[rows] for column in columns), training.exploration * fading)
            self._descent.step(job, training.learning_rate * fading)
        self.networks, self._round = self._descent.parameters, self._round + 1


class Pupil(_Rounds):
    """Improves an actor by a teacher's advice on the actor's own play."""

    def __init__(self, networks: Networks, training: Training) -> None:
        super().__init__(_disagreement, {"actor": networks["actor"]}, training)

    def learn(
        self, experience: Experience, contexts: Floats, teacher: Act, rng: np.random.Generator
    ) -> None:
        episode, time = np.nonzero(experience.alive)
        seen = experience.observations[episode, time]
        self._descend((seen, contexts.astype(np.float32)[episode], teacher(seen, episode)), rng)


class Learner(_Rounds):
    """Improves an actor and a critic from rounds of their own play."""

    def __init__(self, networks: Networks, discount: float, training: Training) -> None:
        super().__init__(_loss, networks, training)
        self._discount = discount
        self._unit = 0.0  # of reward, from the first round that pays

    def branch(self) -> Learner:
        """A copy that goes on from this round, with Adam started afresh: its old estimates would
        give far too long steps to weights that have had no gradient, as those of a zero context."""
        twin = Learner(self.networks, self._discount, self._training)
        twin._round, twin._unit = self._round, self._unit
        return twin

    def learn(self, experience: Experience, contexts: Floats, rng: np.random.Generator) -> None:
        training, (actor, critic) = self._training, (self.networks[k] for k in ("actor", "critic"))
        episode, time = np.nonzero(experience.alive)
        observations, actions = (
            experience.observations[episode, time],
            experience.actions[episode, time],
        )
        contexts = contexts.astype(np.float32)[episode]
        times = (2 * time[:, None] / experience.alive.shape[1] - 1).astype(np.float32)

        values = np.zeros(experience.alive.shape, np.float32)
        values[episode, time] = forward(critic, observations, contexts, times)[:, 0]
        rewards = (experience.rewards * experience.alive).astype(np.float32)
        if not self._unit:
            to_go = advantages(rewards, np.zeros_like(values), self._discount, 1)[episode, time]
            self._unit = float(np.sqrt((to_go**2).mean()))
        rewards /= self._unit or 1
        gains = advantages(rewards, values, self._discount, training.trace)[episode, time]
        targets = values[episode, time] + gains
        gains = (gains - gains.mean()) / (gains.std() + 1e-8)
        logs = log_probability(actor, forward(actor, observations, contexts), actions)
        self._descend((observations, contexts, times, actions, logs, gains, targets), rng)
