"""Policy embeddings of sumo wrestlers on MuJoCo: python sumo.py (see ring.py for the game)."""

import functools

import numpy as np
import ring
import script
import study

from mairl.embeddings import InteractionGraph, Settings, Training

FULL = {
    "settings": Settings(
        size=16, steps=700, trial_share=0.15, steps_per_episode=24, learning_rate=5e-3
    ),
    "training": Training(rounds=45, shared_rounds=65, episodes=216, passes=4, exploration=0.002),
    "test_matches": 2400,
}


def club(wrestlers, agents, bouts, rng):
    """An arena of new agents, and their bouts among themselves."""
    arena = ring.Ring(wrestlers, ring.random_styles(agents, rng))
    return arena, InteractionGraph(arena.matches(study.round_robin(agents, bouts, rng), rng))


def setting(wrestlers, brief, seed):
    rng, agents = np.random.default_rng(seed), 12 if brief else 240
    (arena, graph), crowd = (club(wrestlers, agents, bouts, rng) for bouts in (6000, 1500))
    split = graph.strong_split(shares=(4, 1, 1) if brief else (18, 1, 1), seed=seed)
    sizes = study.BRIEF if brief else FULL
    return study.Setting(split=split, arena=arena, test_arena=arena, crowd=crowd, **sizes)


def population(brief):
    wrestlers = ring.train_wrestlers(1 if brief else 250, np.random.default_rng(0))
    return functools.partial(setting, wrestlers, brief)


if __name__ == "__main__":
    script.run(study.main, "Sumo on MuJoCo", population, "sumo.png")
