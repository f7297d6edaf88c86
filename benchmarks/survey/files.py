"""The floor for reading is the bare parser on the same file (`tomllib`, `json`, `numpy.load`). For
writing it is `json.dump` of the same data, or `numpy.savez`, to a file that is then synced, as
ours are. Keep large games as `.npz`.
"""

import json
import os
import re
import tomllib
from functools import partial
from pathlib import Path

import numpy as np

import mairl
from benchmarks.survey import Floor, job
from benchmarks.survey.certifying import ONE_SHOT

TITLE = "Files"
WRITING = (
    "The floor is compiled, and starts from finished text. Ours gathers the rules, and puts each"
    " distinct number in lowest terms, in Python."
)
READING = (
    "Names are looked up and distributions checked, and each distinct number is parsed in Python,"
    " where the floor leaves it as text."
)
ARRAYS = "Every index and distribution is checked; fractions are summed exactly."
PARSERS = {
    "toml": lambda path: tomllib.loads(path.read_text()),
    "json": lambda path: json.loads(path.read_text()),
    "npz": lambda path: dict(np.load(path)),
    "nfg": lambda path: re.findall(r"\S+", path.read_text()),
}


def _problem(given):
    if isinstance(given, np.ndarray):
        return mairl.normal_form(*given)
    return mairl.Problem(*given.problem())


def _saved(given, kind):
    mairl.save(_problem(given), path := Path(f"game.{kind}"))
    return path


def _bare_write(given, kind):
    data = PARSERS[kind](_saved(given, kind))

    def write():
        with open("bare", "wb") as file:
            np.savez(file, **data) if kind == "npz" else file.write(json.dumps(data).encode())
            file.flush()
            os.fsync(file.fileno())

    return write


def saving(kind, **details):
    floor = Floor("the bare writer", partial(_bare_write, kind=kind))
    details |= {"reason": ARRAYS if kind == "npz" else WRITING}
    return job(f"`save`, .{kind}", covers="mairl.save mairl.dumps", floor=floor, **details)(
        lambda given: partial(mairl.save, _problem(given), f"game.{kind}")
    )


def loading(kind, **details):
    floor = Floor("the bare parser", lambda given: partial(PARSERS[kind], _saved(given, kind)))
    details |= {"reason": ARRAYS if kind == "npz" else READING}
    return job(f"`load`, .{kind}", covers="mairl.load mairl.loads", floor=floor, **details)(
        lambda given: partial(mairl.load, _saved(given, kind))
    )


TEXT, BINARY = (3, 50, 500), (30, 3000, 30_000)
NFG = {"sizes": (4, 4000, 40_000), "unit": "joint actions", "shapes": ONE_SHOT}
save_toml, load_toml = saving("toml", sizes=TEXT), loading("toml", sizes=TEXT)
save_json, load_json = saving("json", sizes=TEXT), loading("json", sizes=TEXT)
save_npz, load_npz = saving("npz", sizes=BINARY), loading("npz", sizes=BINARY)
save_nfg, load_nfg = saving("nfg", **NFG), loading("nfg", **NFG)


def _policy_file(arrays):
    game, policy, _ = arrays.problem()
    text = json.dumps(mairl.files.policy_document(game, policy))
    mairl.files.write_atomically(path := Path("policy.json"), text)
    return path


@job(
    "`load_policy`, .json",
    covers="mairl.files.load_policy mairl.files.policy_document mairl.files.write_atomically",
    sizes=(3, 300, 3000),
    floor=Floor("the bare parser", lambda arrays: partial(PARSERS["json"], _policy_file(arrays))),
    reason=READING,
)
def load_policy(arrays):
    return partial(mairl.files.load_policy, _policy_file(arrays), _problem(arrays))
