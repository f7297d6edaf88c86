"""Speakers and listeners for mpe2's `simple_speaker_listener_v4`.

The speaker sees which of three landmarks is the goal and says one of three words; the listener
hears the word and moves. Each agent has a language, one of the six ways to name the landmarks.
Each listener also has private habits: a spot near the landmark where it prefers to stand, and a
cost for each move. The listeners are one network that reads the habits, trained by gradient
descent through the dynamics.

mpe2 plays one episode at a time, which is too slow to train on. Training therefore runs on the
equations below, many episodes at once; a test checks them against mpe2 step by step. The test
agents' episodes, and every return that is reported, come from mpe2 itself.
"""

from dataclasses import dataclass

import jax
import numpy as np

from mairl.embeddings import Episode, Experience, Rollout, Space
from mairl.embeddings.backend import Descent
from mairl.embeddings.networks import forward, log_softmax, namespace, new_network

HORIZON, WORDS, MOVES = 25, 3, 5
ONE_HOT = np.eye(WORDS, dtype=np.float32)
COLOURS = 0.15 + 0.5 * ONE_HOT
FORCES = np.float32([[0, 0], [-5, 0], [5, 0], [0, -5], [0, 5]])
FARTHEST_SPOT, DEAREST_MOVE = 0.3, 0.05


def listener_view(velocity, landmarks, heard):
    """`landmarks` is [episode, 3, 2], relative to the listener."""
    parts = [velocity, landmarks.reshape(-1, 6), heard]
    return namespace(*parts).concatenate(parts, axis=1)


def with_distances(views):
    """The views, and the distance to each landmark.

    Every method that studies the listeners gets these three numbers. Without them the encoder
    learns where a listener stands, but not which word took it to which landmark.
    """
    landmarks = views[..., 2:8].reshape(*views.shape[:-1], 3, 2)
    return np.concatenate([views, np.linalg.norm(landmarks, axis=-1)], axis=-1)


def advance(velocity, landmarks, force):
    return 0.75 * velocity + 0.1 * force, landmarks - 0.1 * velocity[:, None]


def scatter(count, rng):
    """Where the landmarks lie at the start, seen from the listener."""
    return np.float32(rng.uniform(-1, 1, (count, 3, 2)) - rng.uniform(-1, 1, (count, 1, 2)))


def random_habits(count, rng):
    return np.float32(rng.uniform(-1, 1, (count, 2 + MOVES)))


def _loss(network, batch):
    """A listener's cost. A move is sampled, and its gradient passes through its probabilities."""
    xp, (habits, landmarks, goals, noise) = jax.numpy, batch

    def step(state, inputs):
        (velocity, landmarks), (gumbel, audible) = state, inputs
        view = listener_view(velocity, landmarks, goals * audible)
        logs = log_softmax(forward(network, view, habits))
        chances, chosen = xp.exp(logs), jax.nn.one_hot((logs + gumbel).argmax(axis=1), MOVES)
        moves = chances + jax.lax.stop_gradient(chosen - chances)
        velocity, landmarks = advance(velocity, landmarks, moves @ FORCES)
        miss = (landmarks * goals[..., None]).sum(axis=1) + FARTHEST_SPOT * habits[:, :2]
        effort = chances * (DEAREST_MOVE * habits[:, 2:] + 0.02 * logs)
        return (velocity, landmarks), (miss**2).sum(axis=1) + effort.sum(axis=1)

    start = (xp.zeros_like(landmarks[:, 0]), landmarks)
    return jax.lax.scan(step, start, (noise, xp.arange(HORIZON) > 0))[1].mean()


def train_listeners(steps, rng, *, episodes=96):
    """A network of view and habits, for the language in which word k names landmark k."""
    network = new_network(rng, (11, 2 + MOVES), (64, 64), MOVES, output_scale=0.1)
    descent = Descent(_loss, network)
    for step in range(steps):
        goals = ONE_HOT[rng.integers(WORDS, size=episodes)]
        noise = np.float32(rng.gumbel(size=(HORIZON, episodes, MOVES)))
        batch = (random_habits(episodes, rng), scatter(episodes, rng), goals, noise)
        descent.step(batch, 0.005 * (1.02 - step / steps))
    return descent.parameters


def speaker(language):
    """The behaviour of a speaker who names landmark k by the word `language[k]`."""
    return lambda colour, _: int(language[np.argmax(colour)])


@dataclass(frozen=True)
class Listeners:
    """Listeners numbered from 0, and an arena for a new speaker on the equations above."""

    network: dict
    languages: np.ndarray
    habits: np.ndarray

    observations, actions, discount = Space.vector("observations", 3), Space("actions", WORDS), 1.0

    def moves(self, listeners, views):
        meant = np.take_along_axis(views[:, 8:11], self.languages[listeners], axis=1)
        understood = np.hstack([views[:, :8], meant])
        return forward(self.network, understood, self.habits[listeners]).argmax(axis=1)

    def behaviour(self, listener):
        return lambda view, _: int(self.moves([listener], view[None])[0])

    def play(self, act, opponents, rng):
        """The speaker trains on one word an episode, which it then repeats."""
        lanes = np.arange(len(opponents))
        goals = rng.integers(3, size=len(lanes))
        words = act(COLOURS[goals], lanes)
        returns, episodes = self.listen(np.array(opponents), words, goals, scatter(len(lanes), rng))
        steps = (COLOURS[goals], words, returns, np.ones(len(lanes), dtype=bool))
        return Rollout(Experience(*(column[:, None] for column in steps)), episodes)

    def listen(self, listeners, words, goals, landmarks):
        """The returns, and the listeners' episodes."""
        velocity, heard = np.zeros_like(landmarks[:, 0]), np.zeros_like(ONE_HOT[words])
        returns, history = np.zeros(len(words)), []
        for _ in range(HORIZON):
            views = listener_view(velocity, landmarks, heard)
            moves, heard = self.moves(listeners, views), ONE_HOT[words]
            velocity, landmarks = advance(velocity, landmarks, FORCES[moves])
            returns -= (landmarks[np.arange(len(goals)), goals] ** 2).sum(axis=1)
            history.append((with_distances(views), moves))
        return returns, list(map(Episode, *(np.stack(part, axis=1) for part in zip(*history))))
