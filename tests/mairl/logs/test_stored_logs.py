"""Logs that a release wrote must keep opening, and a write must never leave half a file."""

import os
from pathlib import Path

import pytest

from mairl.logs import read_log

STORED = Path(__file__).parents[2] / "stored"
SUFFIXES = ["csv", "csv.gz", "parquet"]
ROWS = [
    ("0", "café", "drive", "wait", "café", "ada", "bo, jr"),
    ("0", "café", "stay", "wait", "home", "ada", "bo, jr"),
    ("1", "café", "stay", "=fine", "road", "bo, jr", "ada"),
    ("1", "road", "drive", "=fine", "home", "bo, jr", "ada"),
    ("2", "road", "drive", "=fine", "home", "ada", "cy"),
]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_stored_log_opens_whole(suffix):
    log = read_log(STORED / f"log-1.{suffix}")
    assert log.game.players == ("driver", "warden")
    assert log.to_frame().rows() == ROWS


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_interrupted_write_leaves_the_old_log(suffix, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    log, path = read_log(STORED / "log-1.csv"), tmp_path / f"log.{suffix}"
    log.save(path)
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        log.select([0]).save(path)
    assert read_log(path).to_frame().rows() == ROWS
    assert list(tmp_path.iterdir()) == [path]
