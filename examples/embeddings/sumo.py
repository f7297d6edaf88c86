"""Policy embeddings of sumo wrestlers on MuJoCo: python sumo.py (see ring.py for the game)."""

import functools

import numpy as np
import ring
import study

from mairl.embeddings import InteractionGraph, Settings, Training

FULL = {
    "settings": Settings(
        size=16, steps=700, trial_share=0.15, steps_per_episode=24, learning_rate=5e-3
    ),
    "training": Training(rounds=60, shared_rounds=40, episodes=216, exploration=0.002),
    "test_matches": 2400,
}


def setting(wrestlers, brief, seed):
    rng, agents = np.random.default_rng(seed), 12 if brief else 240
    arena = ring.Ring(wrestlers, ring.random_styles(agents, rng))
    graph = InteractionGraph(arena.matches(study.round_robin(agents, 6000, rng), rng))
    split = graph.strong_split(shares=(4, 1, 1) if brief else (18, 1, 1), seed=seed)
    return study.Setting(
        split=split, arena=arena, test_arena=arena, **study.BRIEF if brief else FULL
    )


def population(brief):
    wrestlers = ring.train_wrestlers(1 if brief else 250, np.random.default_rng(0))
    return functools.partial(setting, wrestlers, brief)


if __name__ == "__main__":
    study.main("Sumo on MuJoCo", population, "sumo.png")
