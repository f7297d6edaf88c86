"""The standard game through each file format, at the usual size and at ten times that. The floor
is the bare parser on the same file (`tomllib`, `json`, `numpy.load`). A load also looks up every
name, checks every distribution, and refuses a key that appears twice.
"""

import importlib.util
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import mairl
from benchmarks import games
from benchmarks.harness import Row, best_time, command_time
from benchmarks.survey.files import PARSERS

TITLE = "Files"
SIZES = {"toml": (100, 1000), "json": (300, 3000), "npz": (10_000, 100_000)}


def markov_rows(folder: Path, kind: str) -> Iterator[Row]:
    path = folder / f"game.{kind}"
    for states in SIZES[kind]:
        mairl.save(mairl.Problem(*games.standard(states).problem()), path)
        ours, bare = (best_time(partial(read, path)) for read in (mairl.load, PARSERS[kind]))
        yield Row(f"load .{kind}, {states:,} states", ours, "bare parser", bare, 1 / 3)
    in_python = best_time(lambda: mairl.certify(*mairl.load(path), width=1e-9), repeats=2)
    imports = command_time([sys.executable, "-c", "import scipy.sparse"], repeats=3)
    words = [sys.executable, "-m", "mairl", "certify", path, "--width", "1e-9"]
    command = command_time(words, repeats=2, allowed=(1,))
    yield Row(
        "`mairl certify --width` on that file",
        command,
        "the call and SciPy's import",
        in_python + imports,
        1 / 3,
    )


def nfg_rows(folder: Path) -> Iterator[Row]:
    path, has_peer = folder / "game.nfg", importlib.util.find_spec("pygambit")
    for side in (64, 200):
        problem = mairl.normal_form(*np.random.default_rng(0).integers(1000, size=(2, side, side)))
        saving, reading, writing = best_time(partial(mairl.save, problem, path)), None, None
        if has_peer:
            import pygambit

            reading = best_time(partial(pygambit.read_nfg, str(path)))
            writing = best_time(
                partial(pygambit.read_nfg(str(path)).to_nfg, str(folder / "peer.nfg"))
            )
        yield Row(f"save .nfg, {side} x {side}", saving, "pygambit", writing)
        yield Row(
            f"load .nfg, {side} x {side}", best_time(partial(mairl.load, path)), "pygambit", reading
        )


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for kind in SIZES:
            yield from markov_rows(Path(folder), kind)
        yield from nfg_rows(Path(folder))
