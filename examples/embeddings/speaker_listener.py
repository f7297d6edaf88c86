"""Policy embeddings of listeners on mpe2: python speaker_listener.py (see particles.py)."""

import functools
from dataclasses import replace

import numpy as np
import particles
import script
import study
from mpe2 import simple_speaker_listener_v4
from pettingzoo.utils import BaseParallelWrapper

from mairl import embeddings
from mairl.embeddings import Episode, InteractionGraph, Match, Settings, Training

FULL = {
    "settings": Settings(
        size=16,
        decoder=(32, 32),
        steps=1800,
        trial_share=0.1,
        patience=800,
        learning_rate=5e-3,
        references=7,
        groups=6,
        contrast="softmax",
    ),
    "training": Training(
        rounds=100, shared_rounds=5, episodes=216, batch=216, passes=8, exploration=0.05
    ),
    "test_matches": 144,
}


class WithDistances(BaseParallelWrapper):
    """Adds to the listener's observation, as `particles.with_distances` does."""

    def reset(self, seed=None, options=None):
        return self._extended(*super().reset(seed, options))

    def step(self, actions):
        return self._extended(*super().step(actions))

    def _extended(self, seen, *rest):
        return seen | {"listener_0": particles.with_distances(seen["listener_0"])}, *rest


def new_environment():
    return WithDistances(simple_speaker_listener_v4.parallel_env(max_cycles=particles.HORIZON))


def reached_goal(match):
    """Whether the landmark nearest to the listener at the end is the speaker's goal."""
    colour, view = (episode.observations[-1] for episode in match.episodes)
    return np.argmin(view[-3:]) == np.argmax(colour)


def simulated(listeners, languages, rng):
    """Every speaker's match with every listener, on the fast equations."""
    speaker, listener = np.indices((len(languages), len(listeners.habits))).reshape(2, -1)
    goals = rng.integers(3, size=len(speaker))
    words = languages[speaker, goals]
    _, heard = listeners.listen(listener, words, goals, particles.scatter(len(goals), rng))
    said = (
        part[:, None].repeat(particles.HORIZON, 1) for part in (particles.COLOURS[goals], words)
    )
    agents = [(f"speaker {s}", k) for s, k in zip(speaker, listener.tolist())]
    episodes = zip(map(Episode, *said), heard)
    return InteractionGraph(map(Match, agents, episodes))


def setting(network, brief, seed):
    rng, (n_speakers, n_listeners) = np.random.default_rng(seed), (8, 12) if brief else (48, 240)
    spoken, known = (rng.random((n, 3)).argsort(axis=1) for n in (n_speakers, n_listeners))
    listeners = particles.Listeners(network, known, particles.random_habits(n_listeners, rng))
    shares = (4, 1, 1) if brief else (18, 1, 1)
    split = simulated(listeners, spoken, rng).strong_split(shares=shares, seat=1, seed=seed)

    environment = new_environment()
    behaviours = {f"speaker {k}": particles.speaker(words) for k, words in enumerate(spoken)}
    behaviours |= {k: listeners.behaviour(k) for k in split.test.subjects}
    pairings = [match.agents for match in split.test.matches]
    test = embeddings.from_pettingzoo(environment, behaviours, pairings, seed=seed)

    natives = {f"native {k}": particles.speaker(known[k]) for k in split.test.subjects}
    pairings = [(f"native {k}", k) for k in split.test.subjects] * (1 if brief else 12)
    at_home = embeddings.from_pettingzoo(environment, behaviours | natives, pairings, seed=seed)
    fluent = np.mean([match.returns[0] for match in at_home.matches])

    sizes = study.BRIEF if brief else FULL
    small = replace(sizes["settings"], encoder=(16,), decoder=(16,), steps=5 if brief else 300)
    speakers = embeddings.fit(*split.train.episodes(seat=0), weight=0.1, settings=small, seed=seed)
    return study.Setting(
        split=split._replace(test=InteractionGraph(test.matches, subjects=split.test.subjects)),
        arena=listeners,
        test_arena=embeddings.PettingZooArena(environment, behaviours, learner="speaker_0"),
        seat=1,
        outcome=reached_goal,
        partner_model=speakers,
        reference_returns={"a speaker of the listener's language": fluent},
        label=lambda k: f"{k}: {''.join('ABC'[word] for word in known[k])}",
        **sizes,
    )


def population(brief):
    network = particles.train_listeners(2 if brief else 2000, np.random.default_rng(0))
    return functools.partial(setting, network, brief)


if __name__ == "__main__":
    script.run(study.main, "Speaker and listener on mpe2", population, "speaker_listener.png")
