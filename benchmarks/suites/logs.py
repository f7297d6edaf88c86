"""Logs of ten million steps, in episodes of ten, beside `polars.read_csv` on the same file.

`infer` does everything and prints it: the policy, the ranges, the least slack and the logit fit.
The grudge game is played with trembles. The 72-state game is the standard one with one unknown,
in a fully mixed equilibrium. We know of no other tool that gives such ranges, so they stand beside
the exact ranges of the true game, which have no uncertainty to deal with.

With `step` and agent ids, few rows are alike, so counting them costs more than parsing them.
`read_log` keeps and checks every row, and `simulate` has to play the steps before it writes them.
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
from mairl.logs import confidence_ranges, read_log

TITLE = "Logs"
GRUDGE = Path(__file__).parents[2] / "examples" / "grudge.toml"
PLAY: dict[str, Any] = {"steps": 10, "start": "uniform"}
EPISODES = 1_000_000
READING = "Polars reading it"
quick = partial(best_time, repeats=3)


def report(path: Path, problem: Any = None, **options: Any) -> str:
    return repr(mairl.infer(path, problem or mairl.load(GRUDGE), bound=1000, **options))


def beside_reading(job: str, path: Path, work: Any, target: float | None = 1 / 2) -> Row:
    return Row(job, quick(work), READING, quick(partial(pl.read_csv, path)), target)


def grudge_rows(path: Path) -> Iterator[Row]:
    game, policy, _ = problem = mairl.load(GRUDGE)
    play = partial(mairl.simulate, game, policy, tremble=0.1, **PLAY)
    log = play(episodes=EPISODES)
    frame = log.to_frame()
    ours, floor = (
        quick(lambda: play(episodes=EPISODES).save(path)),
        quick(partial(frame.write_csv, path)),
    )
    yield Row("`simulate` and save, grudge", ours, "Polars writing it", floor)
    yield beside_reading("`infer`, grudge", path, partial(report, path))
    yield beside_reading("`estimate`, no game", path, lambda: repr(mairl.estimate(path)))
    yield beside_reading("`read_log`, every row kept", path, partial(read_log, path, problem), None)
    command = [sys.executable, "-m", "mairl", "infer", path, "--game", GRUDGE, "--bound", 10]
    script = [sys.executable, "-c", f"import polars; polars.read_csv({str(path)!r})"]
    ours, floor = (command_time(words, repeats=3) for words in (command, script))
    yield Row("`mairl infer`, grudge", ours, "a script that reads it with Polars", floor, 1 / 2)
    if measured := isolated(report, path):
        yield Row("`infer`, peak memory", measured[1], "limit", 2, 1, "GB")
    rng = np.random.default_rng(0)
    ids = {name: rng.integers(200, size=EPISODES).repeat(10) for name in ("row_id", "col_id")}
    for name, table, target in [
        ("no `next_state`", frame.drop("next_state"), 1 / 2),
        (
            "`step` and 200 agent ids",
            frame.with_columns(step=np.arange(len(log)) % 10, **ids),
            1 / 2,
        ),
        ("a tenth of the rows", frame.head(len(log) // 10), None),
    ]:
        table.write_csv(path)
        yield beside_reading(f"`infer`, grudge, {name}", path, partial(report, path), target)


def larger_rows(path: Path) -> Iterator[Row]:
    problem, features = planted(72, 1)
    mairl.simulate(problem.game, problem.policy, episodes=EPISODES, **PLAY).save(path)
    work = partial(report, path, problem, features=features)
    yield beside_reading("`infer`, 72 states", path, work)
    for states, unknowns in ((72, 1), (720, 1), (72, 4)):
        problem, features = planted(states, unknowns)
        game, policy, reward = problem
        visits = np.full(states, 10**6)
        counts = mairl.Simulator(game, policy).draw(
            np.zeros(states * 16, int), visits, np.random.default_rng(0)
        )
        ours = quick(partial(confidence_ranges, counts, problem, features=features))
        job = f"`confidence_ranges`, {states} states, {unknowns} unknown{'s' * (unknowns > 1)}"
        if states > 72:
            yield Row(job, ours)
            continue
        rewards = partial(
            mairl.feasible_set, game, policy, prior=priors.features(features, offset=reward)
        )
        exact = best_time(lambda rewards=rewards: dict(rewards().ranges()), repeats=1)
        yield Row(job, ours, "exact ranges of the true game", exact)


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        yield from grudge_rows(Path(folder) / "log.csv")
        yield from larger_rows(Path(folder) / "log.csv")
