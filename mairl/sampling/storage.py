"""Runs as JSON files: the settings, the game's layout, the counts and the history."""

from __future__ import annotations

import json
import os
from dataclasses import astuple
from typing import Any

import numpy as np

from mairl.files.disk import read_text, write_atomically
from mairl.sampling.counts import Counts, layout
from mairl.sampling.run import Round, Run
from mairl.sampling.worst_row import Guarantee
from verify.arguments import positive, probability, whole
from verify.errors import InputError, quoted
from verify.game import Game
from verify.integers import Integers
from verify.numbers import exact, to_text

FORMAT = 1
_KIND = "sampling run"
_WORDS = {
    "method": ("uniform", "adaptive"),
    "rule": ("occupancy", "worst-row", "printed"),
    "stopped_by": ("guarantee", "budget", "limit", "printed rule", "nothing"),
}


def save_run(run: Run, path: str | os.PathLike[str]) -> None:
    game, seen = run.counts.game, run.counts.transitions.tocoo()
    document = {
        "format": FORMAT,
        "kind": _KIND,
        **{name: getattr(run, name) for name in (*_WORDS, "target", "delta", "seed", "source")},
        "bound": to_text(run.bound),
        "samples": run.samples,
        "history": [[each.samples, *astuple(each.guarantee)] for each in run.history],
        "layout": {
            "states": game.states,
            "actions": game.actions,
            "discount": to_text(game.discount),
            "players": game.players,
            "start": None if game.start is None else game.start.texts().tolist(),
            "terminal": np.flatnonzero(game.terminal).tolist(),
            "available": [mask.tolist() for mask in game.available],
        },
        "actions": [own.tolist() for own in run.counts.actions],
        "transitions": [seen.row.tolist(), seen.col.tolist(), seen.data.tolist()],
    }
    write_atomically(path, json.dumps(document, separators=(",", ":")) + "\n")


def load_run(path: str | os.PathLike[str]) -> Run:
    """Read a run that `Run.save` wrote."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected a run or the path of one, got {quoted(path)}")
    try:
        return _run(json.loads(read_text(path)))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except KeyError as error:
        raise InputError(f"{path}: the key {error} is missing from the saved run") from None
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: not a readable sampling run ({error})") from None


def _run(document: Any) -> Run:
    if not isinstance(document, dict) or document.get("kind") != _KIND:
        raise InputError(f'not a saved run, which has "kind": "{_KIND}"')
    if document["format"] != FORMAT:
        raise InputError(f"format {quoted(document['format'])} is unknown; expected {FORMAT}")
    for key, known in _WORDS.items():
        if document[key] not in known:
            raise InputError(f"{key}: expected one of {known}, got {quoted(document[key])}")
    counts = _counts(layout(**document["layout"]), document)
    history = tuple(
        Round(whole(samples, "history", 0), Guarantee(*(float(exact(x, "history")) for x in parts)))
        for samples, *parts in document["history"]
    )
    if not history or not counts.samples == document["samples"] == history[-1].samples:
        raise InputError(
            f"the counts add up to {counts.samples}, which is not what samples and history say"
        )
    positive(document["bound"], "bound")
    return Run(
        counts=counts,
        history=history,
        target=None if document["target"] is None else positive(document["target"], "target"),
        delta=probability(document["delta"], "delta"),
        bound=exact(document["bound"], "bound"),
        seed=whole(document["seed"], "seed", 0),
        source=document["source"],
        **{key: document[key] for key in _WORDS},
    )


def _counts(game: Game, document: dict[str, Any]) -> Counts:
    actions = tuple(_naturals(table, "actions") for table in document["actions"])
    if [own.shape for own in actions] != [mask.shape for mask in game.available]:
        raise InputError("actions: the counts do not have the shape of the layout")
    for own, available in zip(actions, game.available):
        if own[~available].any() or (own.sum(axis=1) != actions[0].sum(axis=1)).any():
            raise InputError("actions: these counts cannot come from draws of joint actions")
    rows, next_states, times = _naturals(document["transitions"], "transitions")
    counts = Counts.from_entries(game, rows, next_states, times, actions)
    for row in rows[~game.playable.ravel()[rows]][:1]:
        raise InputError(f"transitions: {game.name_row(row)} cannot be played")
    return counts


def _naturals(values: Any, key: str) -> Integers:
    array = np.array(values)
    if array.size and (array.dtype.kind != "i" or array.min() < 0):
        raise InputError(f"{key}: counts must be whole numbers, none negative")
    return array.astype(np.int64)
