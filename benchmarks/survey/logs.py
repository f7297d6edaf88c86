"""A log has 15 steps for each entry of the game's transitions, which is half a million at 720
states, in episodes of ten. Reports are printed, and there is one unknown. The formats hold logs of
the standard game of 72 states.
"""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import mairl
from benchmarks import games
from benchmarks.survey import Floor, job
from benchmarks.survey.floors import FLOAT_VALUES
from mairl.logs import Log, confidence_ranges, read_log

TITLE = "Logs"
SIZES = (7, 72, 720)
FINDING = "Finding the header and reading the names take 10 to 30 ms at any length."
ENCLOSING = (
    "Each of some ten points tried takes a robust value iteration per player, and up to 1,500"
    " states its errors are traced through an S x S inverse."
)


def _episodes(arrays):
    return 3 * arrays.transitions.nnz // 2


def _playing(arrays, episodes=None):
    game, policy, _ = arrays.problem()
    return partial(mairl.simulate, game, policy, episodes=episodes or _episodes(arrays), steps=10)


def _saved(arrays):
    if not (path := Path(f"{arrays.transitions.nnz}.csv")).exists():
        _playing(arrays)().save(path)
    return path


def _unknown(arrays):
    feature = np.random.default_rng(1).integers(-9, 10, arrays.reward.shape)
    return {"problem": mairl.Problem(*arrays.problem()), "features": {"x": feature}}


def _lookups(arrays):
    edges, rng = np.cumsum(arrays.transitions.data), np.random.default_rng(0)
    return lambda: edges.searchsorted(edges[-1] * rng.random(10 * _episodes(arrays)))


@job(
    "`simulate`",
    covers="mairl.simulate",
    sizes=SIZES,
    floor=Floor("one draw and one search per step by NumPy", _lookups),
    reason="It also looks up each step's state and actions, and puts the steps in episodes' order.",
)
def simulate(arrays):
    return _playing(arrays)


def _writing(arrays):
    return partial(_playing(arrays)().to_frame().write_csv, "floor.csv")


@job(
    "saving a log",
    covers="Log.save Log.to_frame",
    sizes=SIZES,
    floor=Floor("Polars writing a ready frame", _writing),
    reason="It builds the frame first, and waits until the file is on the disk.",
)
def save(arrays):
    return partial(_playing(arrays)().save, "log.csv")


READING = Floor("Polars reading it", lambda arrays: partial(pl.read_csv, _saved(arrays)))


@job(
    "`read_log`",
    covers="mairl.logs.read_log",
    sizes=SIZES,
    floor=READING,
    reason=f"{FINDING} It then checks each episode, and turns every row into indices.",
)
def read(arrays):
    return partial(read_log, _saved(arrays), arrays.game())


def _grouping(arrays):
    rows = pl.scan_csv(_saved(arrays))
    return rows.group_by(pl.exclude("episode")).len().collect


COUNTING = Floor("Polars counting its distinct steps", _grouping)


@job(
    "`estimate`, no game",
    covers="mairl.estimate",
    sizes=SIZES,
    floor=COUNTING,
    reason=f"{FINDING} Without a game, it also examines 20,000 rows to tell the players.",
)
def estimate(arrays):
    path = _saved(arrays)
    return lambda: repr(mairl.estimate(path))


@job(
    "`infer`",
    covers="mairl.infer",
    sizes=SIZES,
    floor=COUNTING,
    reason=f"Logs this short are soon counted, and the ranges take the time. {ENCLOSING}",
)
def infer(arrays):
    path, options = _saved(arrays), _unknown(arrays)
    return lambda: repr(mairl.infer(path, **options))


@job(
    "`confidence_ranges`",
    covers="mairl.logs.confidence_ranges",
    sizes=SIZES,
    floor=FLOAT_VALUES,
    reason=ENCLOSING,
)
def ranges(arrays):
    model, (rows, states) = mairl.Simulator(*arrays.problem()[:2]), arrays.transitions.shape
    counts = model.draw(np.full(rows, 10**5), np.full(states, 10**6), np.random.default_rng(0))
    return partial(confidence_ranges, counts, **_unknown(arrays), known_transitions=False)


def _copying(arrays):
    log = _playing(arrays)()
    columns = [log.states, log.next_states, log.episodes, *log.actions.T, *log.actions.T]

    def halves():
        is_odd = log.episodes % 2 == 1
        return [np.concatenate([column[is_odd], column[~is_odd]]) for column in columns]

    return halves


@job(
    "selecting and joining episodes",
    covers="Log.select Log.with_agents Log.concatenate",
    sizes=SIZES,
    floor=Floor("the same on bare arrays", _copying),
    reason="It also gives every step its agents, and numbers agents and episodes afresh.",
)
def editing(arrays):
    log, names = _playing(arrays)(), [f"agent {k}" for k in range(len(arrays.actions))]
    is_odd = np.arange(log.n_episodes) % 2 == 1
    return lambda: Log.concatenate([log.with_agents(names).select(k) for k in (is_odd, ~is_odd)])


def _stored(suffix, change=lambda frame: frame):
    def make(steps):
        frame, path = (
            change(_playing(games.standard(72), steps // 10)().to_frame()),
            f"log.{suffix}",
        )
        if suffix == "parquet":
            frame.write_parquet(path)
        else:
            frame.write_csv(path, compression="gzip" if suffix == "csv.gz" else "uncompressed")
        return path

    return make


def _with_ids(frame):
    ids = {f"p{k}_id": pl.format("s{}", pl.col("episode").hash(k) % 200) for k in range(2)}
    return frame.with_columns(step=pl.row_index() % 10, **ids)


FORMATS = {
    "CSV": _stored("csv"),
    "gzipped CSV": _stored("csv.gz"),
    "Parquet": _stored("parquet"),
    "no next state": _stored("csv", lambda frame: frame.drop("next_state")),
    "steps and ids": _stored("csv", _with_ids),
    "episodes in words": _stored(
        "csv",
        lambda f: f.drop("next_state").with_columns(
            pl.format("run {}", "episode").alias("episode")
        ),
    ),
    "shuffled rows": _stored(
        "csv", lambda f: _with_ids(f).sample(fraction=1, shuffle=True, seed=0)
    ),
}


def _count_file(path):
    rows = (pl.scan_parquet if path.endswith("parquet") else pl.scan_csv)(path)
    return rows.group_by(pl.col(r"^(state|p\d|next_state)$")).len().collect


@job(
    "`estimate`, by format",
    covers="mairl.estimate",
    sizes=(20_000, 200_000, 2_000_000),
    floor=Floor(COUNTING.name, _count_file),
    reason=f"{FINDING} The floor ignores steps and ids, and never has to sort the rows.",
    unit="steps",
    shapes=FORMATS,
)
def formats(path):
    return partial(mairl.estimate, path, games.standard(72).game())
