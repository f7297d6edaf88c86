"""The standard game through each file format, at the usual size and at ten times that. The floor
for reading is the bare parser on the same file (`tomllib`, `json`, `numpy.load`), and for writing
it is `json.dumps` of the same data, or `numpy.savez`. JSON is furthest from its floor, because that
parser is compiled while each rule's names and numbers are checked, or written, in Python. A save
also waits for the disk, and a load checks every distribution. Keep large games as `.npz`.
"""

import importlib.util
import json
import sys
import tempfile
import tomllib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import mairl
from benchmarks import games
from benchmarks.harness import Row, best_time, command_time, isolated

TITLE = "Files"
SIZES = {"toml": (100, 1000), "json": (300, 3000), "npz": (10_000, 100_000)}
PARSERS: dict[str, Callable[[Path], Any]] = {
    "toml": lambda path: tomllib.loads(path.read_text()),
    "json": lambda path: json.loads(path.read_text()),
    "npz": lambda path: dict(np.load(path)),
}


def load_quietly(path: Path) -> None:
    mairl.load(path)


def markov_rows(folder: Path, kind: str) -> Iterator[Row]:
    path, loads = folder / f"game.{kind}", []
    for states in SIZES[kind]:
        arguments = games.standard(states).problem()
        saving = best_time(lambda: mairl.save(mairl.Problem(*arguments), path))  # noqa: B023
        data = PARSERS[kind](path)
        write = (
            partial(np.savez, folder / "bare", **data)
            if kind == "npz"
            else partial(json.dumps, data)
        )
        yield Row(f"save .{kind}, {states:,} states", saving, "bare writer", best_time(write))
        loads.append(best_time(partial(mairl.load, path)))
        yield Row(
            f"load .{kind}, {states:,} states",
            loads[-1],
            "bare parser",
            best_time(partial(PARSERS[kind], path)),
            1 / 3,
        )
    peak = isolated(load_quietly, path)
    assert peak is not None
    note = f"time grew {loads[1] / loads[0]:.0f}x; the file has {path.stat().st_size / 1e6:.0f} MB"
    yield Row("memory for that", peak[1], unit="GB", note=note)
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
