"""Episodes have 25 to 75 steps, 12 observed numbers and 2 continuous actions. The peer for
`embed` is the same encoder compiled by JAX and run on episodes that are already standardised and
padded. Ours also checks and standardises them, which leaves the two about level. The peer for IICR
is SciPy's `cdist` on each pair of agents. Logs are of the grudge game, with 40 agents of four
kinds; the floor for `--kinds` is `mairl infer` on the same file, which answers one question where
`--kinds` answers eight. Needs the extra `embeddings`.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import mairl
from benchmarks.episodes import mixed_log
from benchmarks.harness import Row, best_time, command_time
from mairl import embeddings
from mairl.embeddings.encoder import padded_sums, ratio

TITLE = "Policy embeddings and kinds of agent"
LONGEST = 75


def steering(count):
    rng = np.random.default_rng(0)
    gains, agents = rng.normal(size=(40, 12, 2)) / 3, np.arange(count) % 40
    seen = [rng.normal(size=(rng.integers(25, LONGEST + 1), 12)) for _ in agents]
    noisy = (o @ gains[k] + rng.normal(size=(len(o), 2)) for o, k in zip(seen, agents))
    return list(zip(seen, noisy)), agents


def padded_peer(model, episodes):
    import jax

    arrays = [np.zeros((len(episodes), LONGEST, *tail), np.float32) for tail in ((12,), (2,), ())]
    for k, (seen, done) in enumerate(episodes):
        for array, values in zip(arrays, (seen, done, 1)):
            array[k, : len(seen)] = values
    encode = jax.jit(lambda *batch: ratio(padded_sums(model.networks, *batch)))
    return lambda: encode(*arrays).block_until_ready()


def iicr_by_pairs(rows, agents):
    from scipy.spatial.distance import cdist

    groups = [rows[agents == k] for k in np.unique(agents)]
    means = np.array([[cdist(one, other).mean() for other in groups] for one in groups])
    return means.diagonal().mean() / means[~np.eye(len(means), dtype=bool)].mean()


def rows():
    models, training = [], steering(800)
    seconds = best_time(lambda: models.append(embeddings.fit(*training)), repeats=1)
    yield Row("fit with the defaults, 800 episodes", seconds, "a minute", 60, 1)
    for count in (1_000, 10_000):
        episodes, agents = steering(count)
        ours = best_time(lambda episodes=episodes: models[0].embed(episodes))
        theirs = best_time(padded_peer(models[0], episodes))
        yield Row(f"embed {count:,} episodes", ours, "JAX, padded", theirs, 1)
        data = (models[0].embed(episodes), agents)
        ours = best_time(lambda data=data: embeddings.iicr(*data))
        theirs = best_time(lambda data=data: iicr_by_pairs(*data))
        yield Row(f"IICR of {count:,} episodes", ours, "SciPy script", theirs, 2)

    problem = mairl.catalog.grudge()
    with tempfile.TemporaryDirectory() as folder:
        game, path = Path(folder, "grudge.toml"), Path(folder, "log.csv")
        mairl.save(problem, game)
        words = [sys.executable, "-m", "mairl", "infer", path, "--game", game]
        for episodes in (4_000, 40_000):
            mixed_log(episodes).save(path)
            ours, floor = (command_time([*words, *more], repeats=2) for more in (["--kinds"], []))
            yield Row(f"infer --kinds, {30 * episodes:,} steps", ours, "infer", floor, 1 / 4)
