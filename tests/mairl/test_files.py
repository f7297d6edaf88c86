import io
import json
import os
import unicodedata
import zipfile
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mairl
from benchmarks import games
from mairl import InputError, TooLarge
from proofs_checks import strategies as cases

STORED = Path(__file__).parents[1] / "stored"
FULL = """
title = "Tolls"
discount = "1 - hurry"
states = ["café", "road", "home"]
terminal = ["home"]
start = { "café" = "1/3", road = "2/3" }
players = ["driver", "warden"]
actions = { warden = ["wait", "fine"], driver = ["stay", "walk", "drive"] }
available.road.driver = ["walk", "drive"]
parameters = { hurry = 0.25, toll = 2, double = "2 * toll", luck = "1/2" }
rules = [
    { actions = ["stay", "*"], next = "café", reward = [0, 0] },
    { state = "road", actions = ["drive", "fine"], reward = ["-double", "toll"] },
    { state = "road", next = { home = "luck", road = "1 - luck" }, reward = [1, 0] },
    { actions = [["walk", "drive"], "*"], next = "road", reward = [-1, 0.5] },
]
policy.driver = { "café" = "walk", "*" = { walk = "luck", drive = "1 - luck" } }
policy.warden."*" = "fine"
"""


def changed(text, old, new):
    assert old in text
    return text.replace(old, new, 1)


def test_every_key_means_what_it_says():
    game, policy, reward = problem = mairl.loads(FULL)
    assert (game.discount, game.action_counts, problem.title) == (Fraction(3, 4), (3, 2), "Tolls")
    assert game.start == ["1/3", "2/3", 0]
    assert game.transitions.dense().reshape(3, 3, 2, 3)[1, 2, 1] == [0, "1/2", "1/2"]
    assert reward[:, 1, 2, 1] == [-4, 2] and reward[:, 0, 1, 0] == [-1, 0.5]
    assert policy[0][:2] == [[0, 1, 0], [0, 0.5, 0.5]]
    # On the road the driver earns (1 - 4)/2 a round, and play goes on with chance 3/4 * 1/2.
    assert mairl.certify(*problem).values[0][1] == Fraction(-3, 2) / Fraction(5, 8)
    assert problem.at(toll=3).reward[0, 1, 2, 1] == -6
    assert problem.at(double=1).reward[:, 1, 2, 1] == [-1, 2]
    assert len(problem.at(luck=1).game.transitions.data) < len(game.transitions.data)


@pytest.mark.parametrize("suffix", ["toml", "json", "npz"])
def test_expressions_survive_a_round_trip(suffix, tmp_path):
    problem = mairl.loads(FULL, toll=5)
    mairl.save(problem, path := tmp_path / f"tolls.{suffix}")
    again = mairl.load(path)
    assert again == problem and again.title == problem.title
    assert mairl.load(path, luck=1, toll=7, hurry=0.5) == problem.at(luck=1, toll=7, hurry=0.5)


@pytest.mark.parametrize("suffix", ["toml", "json", "npz"])
def test_files_of_format_1_still_open(suffix):
    stored = mairl.load(STORED / f"format-1.{suffix}")
    assert stored == mairl.loads(FULL) and stored.at(toll=9) == mairl.loads(FULL, toll=9)


def test_numeric_archives_of_format_1_still_open():
    stored = mairl.load(STORED / "format-1-numeric.npz")
    assert tuple(stored) == tuple(mairl.loads(FULL))


@given(
    st.booleans().flatmap(
        lambda joint: cases.problems(joint=joint, terminal=True, unavailable=True)
    )
    | cases.problems(states=1, discount=0),
    st.sampled_from(["toml", "json", "npz"]),
)
@settings(max_examples=60)
def test_any_problem_survives_a_round_trip(tmp_path_factory, problem, suffix):
    mairl.save(problem, path := tmp_path_factory.getbasetemp() / f"any.{suffix}")
    assert mairl.load(path) == problem


@pytest.mark.parametrize("suffix", ["toml", "json", "npz"])
def test_floats_and_long_numbers_survive(suffix, tmp_path):
    game, policy, reward = games.with_unrounded_floats(games.standard(20)).problem()
    for table in (reward, mairl.Rationals.of(reward) * Fraction(10**5000 + 1, 3)):
        mairl.save(
            problem := mairl.Problem(game, policy, table[:, :]), path := tmp_path / f"x.{suffix}"
        )
        assert mairl.load(path) == problem


@given(
    st.lists(
        st.text(min_size=1).map(str.strip).filter(lambda s: s not in ("", "*")),
        min_size=2,
        max_size=2,
        unique_by=lambda s: unicodedata.normalize("NFC", s),
    )
)
@settings(max_examples=60)
def test_any_name_stays_text(names):
    problem = mairl.normal_form(
        np.eye(2), np.eye(2), actions=[names, names], players=names
    ).replace(title=names[0])
    for format in ("toml", "json", "nfg"):
        assert mairl.loads(mairl.dumps(problem, format), format) == problem


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", " \t\n\n"),
        lambda text: text.replace('"walk"', '" walk "', 2).replace('"1/3"', '" 1 / 3"'),
        lambda text: text.replace("café", unicodedata.normalize("NFD", "café"), 2),
        lambda text: text.replace("discount", "Discount").replace("next", "NEXT"),
    ],
)
def test_files_as_editors_save_them(resave, tmp_path):
    (path := tmp_path / "Tolls.TOML").write_bytes(resave(FULL).encode())
    assert mairl.load(path) == mairl.loads(FULL)


@pytest.mark.parametrize(
    ("written", "meaning"),
    [
        ("0.1", "1/10"),
        ("0.3333333333333333", "1/3"),
        ("0.333333333333333333", "0.333333333333333333"),
        ("1e400", 10**400),
    ],
)
def test_bare_decimals(written, meaning):
    as_json = json.dumps({"players": ["p"], "actions": {"p": ["a"]}, "rules": [{"reward": [77]}]})
    texts = {
        "toml": "players = ['p']\nactions.p = ['a']\nrules = [{reward = [77]}]",
        "json": as_json,
        "nfg": 'NFG 1 R "" { "p" } { 1 } 77',
    }
    for format, text in texts.items():
        assert mairl.loads(text.replace("77", written), format).reward.item() == Fraction(meaning)


def test_rounded_rows_are_closed_and_the_result_says_so():
    problem = mairl.loads(changed(FULL, '"1/3", road = "2/3"', "0.3333333333, road = 0.6666666666"))
    assert problem.game.start == ["0.3333333333", "0.6666666667", 0]
    assert mairl.certify(*problem).notes[0].startswith("start: ")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("discount", "discont", "unknown key 'discont'; did you mean 'discount'"),
        ('"1 - hurry"', "1", "discount: .* got 1"),
        ('"1 - hurry"', "nan", "discount: .* got nan"),
        ('"1 - hurry"', '"1 - hury"', "discount: unknown parameter 'hury'; did you mean 'hurry'"),
        ('discount = "1 - hurry"', "", "`discount` is missing"),
        ('title = "Tolls"', "format = 2", "reads format 1, not 2"),
        (
            'next = "road"',
            'next = "raod"',
            "rule 4, next: unknown state 'raod'; did you mean 'road'",
        ),
        ('next = "road", ', "", r"none gives `next` for state 'café', actions \['walk', 'wait'\]"),
        (", reward = [1, 0]", ", reward = [1]", r"rule 3, reward: expected a list of 2.*got \[1\]"),
        (", reward = [0, 0]", "", "none gives `reward` for state 'café'"),
        ('state = "road", actions', 'state = "home", actions', "rule 2: can never apply.*terminal"),
        ('["drive", "fine"]', '["stay", "fine"]', "rule 2: can never apply.*unavailable"),
        ('["stay", "*"]', '"*"', "rule 2: can never apply.*earlier rules"),
        ('"1 - luck" }, reward', '"luck/2" }, reward', "rule 3, next: .*sum to 3/4"),
        ('luck = "1/2"', "luck = 2", "rule 3, next: .*-1 is negative"),
        ("toll = 2", "toll = 1e99999999", "parameters.toll: the exponent of '1e99999999'"),
        ("toll = 2", "toll = true", "parameters.toll: expected a number, got True"),
        ("toll = 2", "toll = 2020-01-01", "parameters.toll: expected a number"),
        ('"1/3"', "1/3", "line 6.*needs quotes"),
        ('"café" = "walk", ', '"home" = "walk", ', "policy.driver.home: a terminal state"),
        ('"*" = { walk', '"*" = { stay', "state 'road', action 'stay': not available"),
        ('policy.warden."*" = "fine"', "", "none is given for player 'warden'"),
        ('warden."*"', "warden.road", "policy.warden: nothing is given for state 'café'"),
        ("discount", "gamma", "did you mean 'discount'"),
        ('next = "road"', 'next_state = "road"', "did you mean 'next'"),
        ('next = "road"', 'next = "*"', "rule 4, next: write out the names"),
        ('next = "road"', "next = [0, 1, 0]", "rule 4, next: expected one state, or a table"),
        ('next = "road"', "next = { road = 50, home = 50 }", "percentages"),
        ('next = "road"', 'next = { road = "0.9999999" }', "sum to 1 - 1e-07, not 1"),
        ("[1, 0]", "[1, toll]", "formulas.*need quotes"),
        ("0.25", ".25", "a 0 before the point"),
        ('"stay", "walk", "drive"', "0.5, 1.5", "as a name it needs quotes"),
        ("warden = [", "wardn = [", "unknown player 'wardn'"),
    ],
)
def test_bad_files_name_the_place_and_the_value(old, new, message):
    with pytest.raises(InputError, match=message):
        mairl.loads(changed(FULL, old, new))


def test_unreadable_files(tmp_path):
    contents = {
        "a.toml": (FULL.encode("latin-1"), "a.toml: line 4 is not UTF-8"),
        "b.json": (b'{"players": 1, "players": 2}', "'players' appears twice"),
        "c.json": (b"[" * 100_000, "nest too deeply"),
        "d.toml": (b"", "`players` is missing"),
        "e.npz": (b"hello", "not a whole .npz"),
        "f.txt": (b"", "must end in"),
    }
    for name, (content, message) in contents.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=message):
            mairl.load(tmp_path / name)


@pytest.mark.parametrize(("players", "states"), [(28, 1), (24, 1), (1, 10_000)])
def test_wildcards_cannot_expand_past_memory(players, states):
    names = [f"s{k}" for k in range(states)]
    document = {
        "discount": 0.5,
        "states": names,
        "players": list(range(players)),
        "actions": {k: ["a", "b"] for k in range(players)},
        "rules": [{"next": dict.fromkeys(names, f"1/{states}")}],
    }
    with pytest.raises(TooLarge):
        mairl.loads(json.dumps(document), "json")


def test_an_archive_of_floats_is_closed_and_loses_its_zeros(tmp_path):
    game = mairl.Game(np.tile([0.25, 0.75], (2, 1, 1)), 0.5)
    mairl.save(mairl.Problem(game), path := tmp_path / "floats.npz")
    np.savez(path, **dict(np.load(path)) | {"transitions": np.array([0, 1, 0.25, 0.7499999999])})
    rows = mairl.load(path).game.transitions
    assert (rows.indices.tolist(), rows.data) == ([1, 0, 1], [1, "1/4", "3/4"])


def test_too_many_matches_are_refused_before_any_is_made():
    names = [f"a{k}" for k in range(2000)]
    rules = [{"actions": [names[k:], "*"], "reward": [k, 0]} for k in range(200, 0, -1)]
    document = {"players": ["p", "q"], "actions": {"p": names, "q": names}, "rules": rules}
    with pytest.raises(TooLarge, match="wildcards match"):
        mairl.loads(json.dumps(document), "json")


def test_the_discount_can_be_set_without_a_parameter(cli, tmp_path):
    expected = mairl.loads(FULL, hurry=0.5, toll=3)
    assert tuple(mairl.loads(FULL, discount=0.5, toll=3)) == tuple(expected)
    assert mairl.Problem(*mairl.loads(FULL, toll=3)).at(discount="1/2").game == expected.game
    (path := tmp_path / "decoy.toml").write_text(
        changed(FULL, "toll = 2", "toll = 2, discount = 1"), "utf-8"
    )
    assert "nothing in" in cli("certify", path, "--set", "discount=0.1").err
    assert cli("certify", path, "--set", "toll=1", "--set", "double=1").err == ""


def test_a_whole_game_file_can_give_the_policy(tmp_path):
    problem = mairl.loads(FULL)
    mairl.save(problem.at(luck=1), path := tmp_path / "other.json")
    assert mairl.files.load_policy(path, problem).policy == problem.at(luck=1).policy
    with pytest.raises(InputError, match="its players are not the game's"):
        mairl.files.load_policy(path, mairl.catalog.grudge())


def test_a_users_own_arrays(tmp_path):
    arrays = games.standard(4, (2, 3))
    dense = arrays.transitions.toarray().reshape(4, 2, 3, 4)
    own = {"policy_0": arrays.policy[0], "policy_1": arrays.policy[1]}
    np.savez(
        path := tmp_path / "own.npz", transitions=dense, discount=0.9, reward=arrays.reward, **own
    )
    assert mairl.load(path) == mairl.Problem(*arrays.problem())
    np.savez(path, transitions=dense.astype(object), discount=0.9)
    with pytest.raises(InputError, match="plain arrays"):
        mairl.load(path)


@pytest.mark.parametrize("name", ["format-1.npz", "format-1-numeric.npz"])
def test_damaged_archives_are_refused(name, tmp_path):
    arrays, path = dict(np.load(STORED / name)), tmp_path / "damaged.npz"
    damaged = [{key: value for key, value in arrays.items() if key != lost} for lost in arrays]
    damaged += [arrays | {key: value[1:]} for key, value in arrays.items()]
    damaged += [arrays | {key: arrays[key] + 1} for key in ("indices", "indptr")]
    for each in damaged:
        np.savez(path, **each)
        with pytest.raises(InputError):
            mairl.load(path)
    with zipfile.ZipFile(path, "w") as archive:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**15,)}
        np.lib.format.write_array_header_1_0(claim := io.BytesIO(), header)
        archive.writestr("transitions.npy", claim.getvalue())
    with pytest.raises(InputError):
        mairl.load(path)


def test_an_interrupted_write_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    (path := tmp_path / "game.toml").write_text("old")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        mairl.save(mairl.catalog.grudge(), path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
