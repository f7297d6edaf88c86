"""Policy embeddings in a Markov game, against the exact best response: python dilemma.py

The game is the catalogue's prisoner's dilemma, repeated, with the last round as the state. Each
agent is a noisy relative of one of six classic strategies: its log-odds of cooperating in each
state are +2 or -2, as the strategy says, plus a standard normal number of its own.
"""

import functools
import itertools

import numpy as np
import script
import study
from memory_one import repeated
from scipy.special import expit, logsumexp

import mairl
from mairl.embeddings import (
    Baselines,
    Episode,
    GameArena,
    InteractionGraph,
    Match,
    Settings,
    Training,
)
from mairl.embeddings.arenas import choose
from mairl.embeddings.groups import sums_by
from mairl.embeddings.identification import Scorer
from verify.bellman import evaluate
from verify.play import as_policy, joint_table

HORIZON = 60  # 0.9 ** 60 leaves out 0.2% of a return, which the exact values keep
STRATEGIES = {  # the move at the start, and after cc, cd, dc and dd, its own move first
    "always cooperate": "ccccc",
    "always defect": "ddddd",
    "tit for tat": "ccdcd",
    "grim": "ccddd",
    "win-stay lose-shift": "ccddc",
    "suspicious tit for tat": "dcdcd",
}
FULL = {
    "settings": Settings(
        size=16,
        encoder=(32,),
        decoder=(32, 32),
        groups=24,
        references=5,
        learning_rate=0.02,
        steps=1000,
        patience=1000,
        trial_share=0.15,
    ),
    "training": Training(rounds=60, shared_rounds=10, episodes=216, hidden=(32, 32), passes=1),
    "test_matches": 4800,
}


def table(cooperation):
    return np.stack([cooperation, 1 - cooperation], axis=-1)


def ceilings(problem, opponents):
    """Exact values from the start, by trying all 32 pure policies: one is a best response."""
    game, reward = problem.game, problem.reward
    pure = table(np.array(list(itertools.product((0, 1), repeat=game.n_states))))
    values = np.zeros((len(pure), len(opponents)))
    for k, j in np.ndindex(values.shape):
        joint = joint_table(game, as_policy(game, [pure[k], opponents[j]]))
        values[k, j] = (evaluate(game, joint, reward[0]) * game.start).sum()
    return {
        "best single pure policy, in hindsight": values.mean(axis=1).max(),
        "exact best response": values.max(axis=0).mean(),
    }


def bayes_scorer(leanings, episodes):
    """The best that any method can do on average: Bayes' rule, from how the agents are drawn."""
    counts = Baselines.fitted(episodes).counts(episodes)
    noise = np.linspace(-4, 4, 41)
    logs = np.log(table(expit(leanings[..., None] + noise)))  # [strategy, state, noise, action]

    def log_chance(seen):  # up to a constant
        fits = np.einsum("...sa,ksna->...ksn", seen.reshape(*seen.shape[:-1], -1, 2), logs)
        return logsumexp(logsumexp(fits - noise**2 / 2, axis=-1).sum(axis=-1), axis=-1)

    def score(enrolled, agents, queries):
        known = sums_by(counts[enrolled], agents)
        return np.transpose([log_chance(counts[queries] + own) - log_chance(own) for own in known])

    return Scorer(score, len(counts))


def setting(brief, seed):
    rng, count = np.random.default_rng(seed), 12 if brief else 240
    problem, memory = repeated(mairl.catalog.prisoners_dilemma(), discount="9/10")
    leanings = [[2 if move == "c" else -2 for move in moves] for moves in STRATEGIES.values()]
    cooperation = expit(np.resize(leanings, (count, 5)) + rng.normal(size=(count, 5))).round(3)
    rows, columns = table(cooperation[:, memory[0]]), table(cooperation[:, memory[1]])
    arena = GameArena(problem.game, dict(enumerate(columns)), problem.reward, horizon=HORIZON)

    pairings = study.round_robin(count, 6000, rng)
    row, column = np.transpose(pairings)
    first, second = arena.play(lambda s, lanes: choose(rows[row[lanes], s], rng), column, rng)
    # Both seats' episodes go to one encoder, so the row player's states are seen as the column's.
    mirror = np.argsort(memory[1])[memory[0]]
    episodes = zip(map(Episode, mirror[first.observations], first.actions), second)
    graph = InteractionGraph(map(Match, pairings, episodes))
    split = graph.strong_split(shares=(4, 1, 1) if brief else (18, 1, 1), seed=seed)
    return study.Setting(
        split=split,
        arena=arena,
        test_arena=arena,
        outcome=who_defected_more,
        reference_returns=ceilings(problem, columns[list(split.test.subjects)]),
        best_scorer=functools.partial(bayes_scorer, np.array(leanings)[:, memory[1]]),
        label=lambda k: f"{k}: {list(STRATEGIES)[k % len(STRATEGIES)]}",
        **study.BRIEF if brief else FULL,
    )


def who_defected_more(match):
    """In this game, the player who defects more often scores more."""
    first, second = (episode.actions.sum() for episode in match.episodes)
    return "win" if first > second else "loss" if first < second else "draw"


def population(brief):
    return functools.partial(setting, brief)


if __name__ == "__main__":
    script.run(study.main, "Repeated prisoner's dilemma", population, "dilemma.png")
