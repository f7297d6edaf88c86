"""Runs that a release wrote must keep opening, and a write must never leave half a file."""

import os
from fractions import Fraction
from pathlib import Path

import pytest

from mairl import Game
from mairl.sampling import Simulator, adaptive_sampling, load_run

STORED = Path(__file__).parents[2] / "stored" / "run-1.json"
GAME = Game(
    [
        [[["1/2", "1/4", "1/4"], [0, 1, 0]], [[1, 0, 0], [0, "1/2", "1/2"]]],
        [[[1, 0, 0], [0, 1, 0]], [["1/3", "2/3", 0], [0, 0, 1]]],
        [[[0, 0, 1]] * 2] * 2,
    ],
    "3/4",
    states=["café", "road", "home"],
    actions={"driver": ["stay", "drive"], "warden": ["wait", "=fine"]},
    terminal=["home"],
    start={"café": "1/3", "road": "2/3"},
    available={"road": {"driver": ["drive"]}},
)
POLICY = [[["1/2", "1/2"], [0, 1], [1, 0]], [["1/4", "3/4"], ["1/2", "1/2"], [1, 0]]]


def test_a_stored_run_opens_whole_and_goes_on():
    run = load_run(STORED)
    assert (run.method, run.rule, run.stopped_by, run.seed) == ("uniform", "worst-row", "budget", 7)
    assert (run.target, run.delta, run.bound) == (0.5, 0.05, Fraction(3, 2))
    assert [each.samples for each in run.history] == [0, 96, 880, 8000]
    assert (run.epsilon, run.guarantee.transitions) == (12, 10.034338379702566)
    assert run.game.replace(transitions=GAME.transitions) == GAME
    assert run.game.transitions.dense()[0] == ["0.507", "0.245", "0.248"]
    assert run.policy[1][:2] == [["0.246", "0.754"], ["0.495", "0.505"]]
    model = Simulator(GAME, POLICY)
    assert adaptive_sampling(model, epsilon=1, delta=0.05, resume=STORED).reached


def test_an_interrupted_checkpoint_leaves_the_old_run(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    load_run(STORED).save(path := tmp_path / "run.json")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        adaptive_sampling(Simulator(GAME, POLICY), epsilon=1, delta=0.05, checkpoint=path)
    assert load_run(path).samples == 8000
    assert list(tmp_path.iterdir()) == [path]
