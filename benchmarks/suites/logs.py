"""Logs of ten million steps, in episodes of ten, beside `polars.read_csv` on the same file.

`infer` does everything and prints it: the policy, the ranges, the least slack and the logit fit.
The grudge game is played with trembles. The 72-state game is the standard one with one unknown,
in a fully mixed equilibrium. We know of no other tool that gives such ranges, so they stand beside
the exact ranges of the true game, which have no uncertainty to deal with.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

import mairl
from benchmarks.harness import Row, best_time, command_time, isolated
from benchmarks.log_games import planted
from mairl.feasible import priors
from mairl.logs import confidence_ranges

TITLE = "Logs"
GRUDGE = Path(__file__).parents[2] / "examples" / "grudge.toml"
PLAY: dict[str, Any] = {"steps": 10, "start": "uniform"}
EPISODES = 1_000_000
READING = "Polars reading it"
quick = partial(best_time, repeats=3)


def report(path: Path, problem: Any = None, **options: Any) -> str:
    return repr(mairl.infer(path, problem or mairl.load(GRUDGE), bound=1000, **options))


def beside_reading(job: str, path: Path, work: Any) -> Row:
    return Row(job, quick(work), READING, quick(partial(pl.read_csv, path)), 1 / 2)


def grudge_rows(path: Path) -> Iterator[Row]:
    game, policy, _ = mairl.load(GRUDGE)
    log = mairl.simulate(game, policy, tremble=0.1, episodes=EPISODES, **PLAY)
    log.save(path)
    frame = log.to_frame()
    yield beside_reading("`infer`, grudge", path, partial(report, path))
    yield beside_reading("`estimate`, no game", path, lambda: repr(mairl.estimate(path)))
    command = [sys.executable, "-m", "mairl", "infer", path, "--game", GRUDGE, "--bound", 10]
    script = [sys.executable, "-c", f"import polars; polars.read_csv({str(path)!r})"]
    ours, floor = (command_time(words, repeats=3) for words in (command, script))
    yield Row("`mairl infer`, grudge", ours, "a script that reads it with Polars", floor, 1 / 2)
    if measured := isolated(report, path):
        yield Row("`infer`, peak memory", measured[1], "limit", 2, 1, "GB")
    rng = np.random.default_rng(0)
    ids = {name: rng.integers(200, size=EPISODES).repeat(10) for name in ("row_id", "col_id")}
    for name, table in [
        ("no `next_state`", frame.drop("next_state")),
        ("`step` and 200 agent ids", frame.with_columns(step=np.arange(len(log)) % 10, **ids)),
    ]:
        table.write_csv(path)
        yield beside_reading(f"`infer`, grudge, {name}", path, partial(report, path))


def larger_rows(path: Path) -> Iterator[Row]:
    problem, features = planted(72, 1)
    mairl.simulate(problem.game, problem.policy, episodes=EPISODES, **PLAY).save(path)
    work = partial(report, path, problem, features=features)
    yield beside_reading("`infer`, 72 states", path, work)
    for states, unknowns in ((72, 1), (72, 4)):
        problem, features = planted(states, unknowns)
        game, policy, reward = problem
        visits = np.full(states, 10**6)
        counts = mairl.Simulator(game, policy).draw(
            np.zeros(states * 16, int), visits, np.random.default_rng(0)
        )
        ours = quick(partial(confidence_ranges, counts, problem, features=features))
        job = f"`confidence_ranges`, {states} states, {unknowns} unknown{'s' * (unknowns > 1)}"
        rewards = partial(
            mairl.feasible_set, game, policy, prior=priors.features(features, offset=reward)
        )
        exact = best_time(lambda rewards=rewards: dict(rewards().ranges()), repeats=1)
        yield Row(job, ours, "exact ranges of the true game", exact)


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        yield from grudge_rows(Path(folder) / "log.csv")
        yield from larger_rows(Path(folder) / "log.csv")
