"""A sumo game on MuJoCo, our small stand-in for RoboSumo, and wrestlers trained to play it.

Two balls of equal mass and strength slide in a shrinking ring, each driven by a continuous force.
A ball whose centre leaves the ring loses; after `HORIZON` steps the bout is drawn. There are no
legs to learn to walk on, which is what makes a population affordable on one core.

The wrestlers are one network, trained by PPO in self-play. Each has a private *style* that changes
what it is paid for besides winning, and the network reads the style, so each plays differently.
"""

import mujoco
import numpy as np
from mujoco import rollout

from mairl.embeddings import Episode, Experience, Match, Rollout, Space, Training
from mairl.embeddings.conditioning import Policy
from mairl.embeddings.ppo import Learner, new_actor_critic

HORIZON, SUBSTEPS = 40, 2
RADII = np.linspace(1.0, 0.45, HORIZON)
OBSERVATIONS, ACTIONS = Space.vector("observations", 12), Space.vector("actions", 2)
STYLES = ("closing in", "holding the centre", "circling", "speed", "effort")

_BALL = """<body><geom type="sphere" size="0.2" mass="1" condim="1" solref="0.1 0.5"/>
  <joint name="{0}x" type="slide" axis="1 0 0" damping="1"/>
  <joint name="{0}y" type="slide" axis="0 1 0" damping="1"/></body>"""
_MOTORS = "".join(f'<motor joint="{j}" gear="2"/>' for j in ("ax", "ay", "bx", "by"))
_WORLD = f"""<mujoco><option timestep="0.05" gravity="0 0 0"/>
  <worldbody>{_BALL.format("a")}{_BALL.format("b")}</worldbody><actuator>{_MOTORS}</actuator>
</mujoco>"""


def observe(positions, velocities):
    """What each ball sees, with the x axis pointing at the other, and that axis.

    Positions and velocities are complex numbers, [seat, bout].
    """
    apart = positions[::-1] - positions
    axis = apart / np.abs(apart)
    vectors = (
        np.stack([positions, velocities, velocities[::-1], positions[::-1]], -1) / axis[..., None]
    )
    distances = np.abs(np.stack([apart, positions, positions[::-1]], -1))
    return np.concatenate([vectors.real, vectors.imag, distances], -1), axis


def fight(acts, bouts, rng):
    """The experience of each seat in `bouts` bouts. A win pays 1 and a loss -1."""
    model = mujoco.MjModel.from_xml_string(_WORLD)
    data = mujoco.MjData(model)
    bearings = 2 * np.pi * rng.random(bouts) + [[0], [np.pi]] + rng.uniform(-0.7, 0.7, (2, bouts))
    starts = rng.uniform(0.3, 0.7, (2, bouts)) * np.exp(1j * bearings)
    states = np.zeros((bouts, 9))  # time, positions, velocities
    states[:, 1:5] = starts.T.copy().view(float)

    shape = (2, bouts, HORIZON)
    seen, done = OBSERVATIONS.zeros(*shape), ACTIONS.zeros(*shape)
    rewards, alive, lanes = np.zeros(shape), np.zeros(shape[1:], dtype=bool), np.arange(bouts)
    for t in range(HORIZON):
        moving = states[:, 1:].copy().view(complex).T
        views, axis = observe(moving[:2], moving[2:])
        seen[:, lanes, t, :-1], seen[:, lanes, t, -1], alive[lanes, t] = views, t / HORIZON, True
        for seat, act in enumerate(acts):
            done[seat, lanes, t] = act(seen[seat, lanes, t], lanes)
        forces = done[:, lanes, t] @ [1, 1j] * axis
        controls = (forces / np.maximum(np.abs(forces), 1)).T.copy().view(float)
        states = rollout.rollout(model, data, states, controls[:, None], nstep=SUBSTEPS)[0][:, -1]

        out = np.abs(states[:, 1:5].copy().view(complex).T) > RADII[t]
        rewards[:, lanes, t] = out[::-1].astype(float) - out
        lanes, states = lanes[~out.any(axis=0)], states[~out.any(axis=0)]
        if not len(lanes):
            break
    return [Experience(seen[seat], done[seat], rewards[seat], alive) for seat in range(2)]


def style_pay(experience, styles):
    """What a wrestler's style adds to its reward at each step."""
    seen = experience.observations
    forward, sideways, apart, from_centre = seen[..., 1], seen[..., 5], seen[..., 8], seen[..., 9]
    effort = np.minimum(np.linalg.norm(experience.actions, axis=-1), 1)
    features = np.stack(
        [0.7 - apart, 0.5 - from_centre, sideways, np.hypot(forward, sideways) - 0.5, effort - 0.7],
        -1,
    )
    overshoot = np.maximum(np.linalg.norm(experience.actions, axis=-1) - 1, 0) ** 2
    return 0.06 * np.einsum("btk,bk->bt", features, styles) - 0.02 * overshoot


def random_styles(count, rng):
    return rng.uniform(-1, 1, (count, len(STYLES)))


def train_wrestlers(rounds, rng, *, bouts=128):
    """A policy of observation and style."""
    training = Training(rounds=rounds, exploration=0.002)
    networks = new_actor_critic(rng, OBSERVATIONS, ACTIONS, len(STYLES), training)
    learner = Learner(networks, 0.97, training)
    for _ in range(rounds):
        policy = Policy(learner.networks["actor"], 1.0)
        styles = [random_styles(bouts, rng) for _ in range(2)]
        sides = fight([policy.given(style, rng) for style in styles], bouts, rng)
        both, both_styles = Experience(*map(np.concatenate, zip(*sides))), np.concatenate(styles)
        paid = both._replace(rewards=both.rewards + style_pay(both, both_styles))
        learner.learn(paid, both_styles, rng)
    return Policy(learner.networks["actor"], 1.0)


def episodes_of(experience):
    return [Episode(o[on], a[on]) for o, a, _, on in zip(*experience)]


class Ring:
    """An arena of wrestlers, numbered as the rows of `styles`."""

    observations, actions, discount = OBSERVATIONS, ACTIONS, 1.0

    def __init__(self, policy, styles):
        self._policy, self._styles = policy, styles

    def _acting(self, wrestlers, rng):
        return self._policy.given(self._styles[np.asarray(wrestlers)], rng)

    def play(self, act, opponents, rng):
        mine, theirs = fight([act, self._acting(opponents, rng)], len(opponents), rng)
        return Rollout(mine, episodes_of(theirs))

    def matches(self, pairings, rng):
        sides = fight([self._acting(seat, rng) for seat in zip(*pairings)], len(pairings), rng)
        episodes = zip(*map(episodes_of, sides))
        returns = zip(*(side.rewards.sum(axis=1) for side in sides))
        return list(map(Match, pairings, episodes, returns))
