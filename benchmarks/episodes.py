"""Seeded episodes, embeddings, matches and mixed logs, in the shapes that the survey tries."""

import itertools
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

import mairl
from mairl.embeddings import Episode, Match, Settings, Space
from mairl.embeddings.encoder import new_weigher
from mairl.embeddings.model import Model, Trial
from mairl.embeddings.networks import new_network


@dataclass(frozen=True)
class Play:
    episodes: list[Episode]
    agents: Any
    observations: Space
    actions: Space

    @cached_property
    def model(self) -> Model:
        """Of the default size. It is untrained, which costs the same to use and needs no JAX."""
        rng, sizes = np.random.default_rng(0), Settings()
        seen, done = self.observations.size, self.actions.size
        networks = {
            "encoder": new_network(rng, (seen, done), sizes.encoder, sizes.size),
            "decoder": new_network(rng, (seen, sizes.size), sizes.decoder, done),
            "weigher": new_weigher(rng, self.observations, sizes.encoder[0], sizes.size),
        }
        if not self.actions.discrete:
            networks["decoder"]["log_deviation"] = np.zeros(done, np.float32)
        run, spaces = Trial(0.1, 0, 0, 0, 0, 0), (self.observations, self.actions)
        return Model("hybrid", run, (), 0, *spaces, networks, np.zeros(sizes.size))


def play(count, *, steps=50, each=None, width=12, states=None, ragged=False):
    """About `count` x 50 steps by up to 20 agents of four kinds, or `each` episodes an agent."""
    rng, count = np.random.default_rng(0), max(16, count * 50 // steps * 12 // width)
    lengths = np.ceil(steps * rng.lognormal(-1.1, 1.5, count)) if ragged else np.full(count, steps)
    lengths = lengths.astype(int)
    agents = np.arange(count) % (count // each if each else min(20, count // 8))
    kinds = np.repeat(agents % 4, lengths)
    if states:
        seen = rng.integers(states, size=len(kinds))
        done = np.where(
            rng.random(len(seen)) < 0.7, (seen + kinds) % 4, rng.integers(4, size=len(seen))
        )
        spaces = Space("observations", states), Space("actions", 4)
    else:
        seen = rng.standard_normal((len(kinds), width))
        done = seen[:, :2] * kinds[:, None] + rng.standard_normal((len(kinds), 2))
        spaces = Space.vector("observations", width), Space.vector("actions", 2)
    spans = itertools.pairwise([0, *np.cumsum(lengths).tolist()])
    return Play([Episode(seen[a:b], done[a:b]) for a, b in spans], agents, *spaces)


_LENGTHS = {
    "long episodes": {"steps": 1000},
    "short episodes": {"steps": 5},
    "ragged episodes": {"ragged": True},
    "many agents": {"each": 8},
}
TABULAR = {
    "20 states": partial(play, states=20),
    "1,000 states": partial(play, states=1000),
    **{name: partial(play, states=20, **options) for name, options in _LENGTHS.items()},
}
PLAY = {
    "continuous": play,
    "20 states": TABULAR["20 states"],
    "1,000 states": TABULAR["1,000 states"],
    **{name: partial(play, **options) for name, options in _LENGTHS.items()},
    "wide observations": partial(play, width=240),
}


def rows(count, *, agents=10, width=32):
    """Embeddings, and whose they are."""
    rng, owners = np.random.default_rng(0), np.arange(count) % agents
    return rng.normal(size=(agents, width))[owners] + rng.normal(size=(count, width)), owners


ROWS = {
    "10 agents": rows,
    "2 agents": partial(rows, agents=2),
    "many agents": lambda count: rows(count, agents=count // 8),
    "wide rows": partial(rows, width=256),
}


def matches(count, *, agents, seats=2, episodes=([0], [0])):
    """Among agents drawn at random, with outcomes by rank."""
    rng = np.random.default_rng(0)
    steps = rng.integers(1, agents // seats, (count, seats))
    seated = (rng.integers(agents, size=(count, 1)) + steps.cumsum(axis=1)) % agents
    own = itertools.cycle(episodes)
    return [
        Match(who, tuple(itertools.islice(own, seats)), who) for who in map(tuple, seated.tolist())
    ]


def mixed_log(episodes, *, steps=30, agents=10):
    """The grudge game, with two kinds in each seat and so many `agents` of a kind."""
    from mairl.logs import Log

    rng, game, logs = np.random.default_rng(0), mairl.catalog.grudge().game, []
    for row, column in itertools.product((0, 1), (2, 3)):
        policy = [[[trust, 1 - trust], [0, 1]] for trust in (1 - row, 1.25 - column / 8)]
        log = mairl.simulate(game, policy, episodes=episodes // 4, steps=steps, seed=len(logs))
        ids = rng.integers(agents, size=(episodes // 4, 2)) + agents * np.array([row, column])
        logs.append(log.with_agents(ids))
    return Log.concatenate(logs)


LOGS = {
    "40 agents": mixed_log,
    "long episodes": lambda count: mixed_log(max(16, count // 20), steps=600, agents=2),
    "short episodes": lambda count: mixed_log(6 * count, steps=5),
    "many agents": lambda count: mixed_log(count, agents=count // 20),
}
