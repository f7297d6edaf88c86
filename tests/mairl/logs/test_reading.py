"""Logs as people save them: the clean result, or a message with the place and the cause."""

import gzip
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mairl
from mairl import InputError
from mairl.logs import Log, distinct, read_log, reader, sheets, simulate
from mairl.sampling import layout
from proofs_checks import strategies as cases

GAME = layout(
    ["calm", "row", "über"],
    {"ann": ["wait", "go"], "bob": ["1", "2"]},
    "1/2",
    terminal=["über"],
    available={"row": {"bob": ["2"]}},
)
CLEAN = """\
episode,state,ann,bob
1,calm,wait,1
1,calm,go,2
1,row,go,2
1,über,,
2,calm,wait,1
2,calm,wait,2
"""
STEPS = {
    ("calm", "wait", "1", "calm"): 2,
    ("calm", "go", "2", "row"): 1,
    ("row", "go", "2", "über"): 1,
    ("calm", "wait", "2", None): 1,
}
HEADER, *ROWS = CLEAN.splitlines()


def named(tally):
    game, steps = tally.game, Counter()
    for state, actions, after, times in zip(
        tally.states, tally.actions, tally.next_states, tally.times
    ):
        joint = [names[action] for names, action in zip(game.actions, actions)]
        steps[game.states[state], *joint, game.states[after] if after >= 0 else None] += times
    return steps


def both_ways(source, game=GAME, columns=None):
    """The steps, on which the whole reading and the streaming one must agree."""
    whole = named(read_log(source, game, columns=columns).tally)
    assert named(reader.read_tally(source, game, columns, known_transitions=False)) == whole
    return whole


@pytest.fixture
def saved(tmp_path):
    def save(content, name="log.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def lines(*rows):
    return "\n".join(rows) + "\n"


def with_steps(order):
    numbered = [f"{row},{step}" for row, step in zip(ROWS, (1, 2, 3, 4, 9, 10))]
    return lines(HEADER + ",step", *(numbered[k] for k in order))


SAME = {
    "clean": CLEAN,
    "byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR alone": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "title rows": "Session 4, room B,,\n,,,\n\n" + CLEAN,
    "blank rows": lines(HEADER, "", ROWS[0], ",,,", " , ,,", *ROWS[1:], "", ",,,"),
    "padding": CLEAN.replace(",", " , "),
    "all quoted": lines(*('"' + row.replace(",", '","') + '"' for row in (HEADER, *ROWS))),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in rows": lines(HEADER, *(row + "," for row in ROWS)),
    "an index column": lines("," + HEADER, *(f"{k},{row}" for k, row in enumerate(ROWS))),
    "a column of notes": lines(HEADER + ",notes", *(row + ',"a, b\nc"' for row in ROWS)),
    "short last cells": CLEAN.replace("über,,", "über"),
    "NA for blank": CLEAN.replace("über,,", "über,NA,#N/A"),
    "floats": CLEAN.replace(",1\n", ",1.0\n").replace(",2\n", ",2.00\n").replace("\n2,", "\n2.0,"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "wide digits": CLEAN.replace("1,row", "\uff11,row"),
    "two files joined": lines(HEADER, *ROWS[:4], HEADER, *ROWS[4:]),
    "interleaved episodes": lines(HEADER, *(ROWS[k] for k in (0, 4, 1, 5, 2, 3))),
    "falling ids": CLEAN.replace("\n1,", "\nzeta,"),
    "steps in order": with_steps(range(6)),
    "steps shuffled": with_steps((5, 2, 0, 4, 3, 1)),
    "capital headings": lines("Episode,STATE,ann,bob", *ROWS),
}


@pytest.mark.parametrize("game", [GAME, None], ids=["with a game", "without"])
@pytest.mark.parametrize("name", SAME)
def test_the_same_log_saved_another_way(saved, name, game):
    assert both_ways(saved(SAME[name]), game) == STEPS


def test_a_games_spelling_stands_for_capitals(saved):
    assert both_ways(saved(CLEAN.title().replace("Über,,", "Über,Go,1"))) == STEPS
    path = saved(CLEAN.replace("1,calm,wait", "1,CALM,Wait"))
    assert both_ways(path, None) == STEPS
    assert read_log(path).notes == ("'CALM' is read as 'calm'.", "'Wait' is read as 'wait'.")
    assert read_log({"episode": [1, 1], "me": ["Cd", "cd"]}).game.actions == (("Cd", "cd"),)


FAULTS = {
    CLEAN.replace("row,go", "row,og"): "line 4: column 'ann': unknown action 'og'",
    "title\n\n" + CLEAN.replace("1,row", "\n1,roww"): "line 7: .*'roww'; did you mean 'row'",
    CLEAN.replace("row,go,2", "row,go,"): "line 4: the action of 'bob' is blank",
    CLEAN.replace("calm,go,2", "calm,,"): "line 3: the actions are blank",
    CLEAN.replace("row,go,2", "row,go,1"): "line 4: 'bob' cannot play '1' in 'row'",
    CLEAN.replace("1,row", ",row"): "line 4: the episode is blank",
    CLEAN.replace("1,row", "#REF!,row"): "line 4: the episode is '#REF!'",
    CLEAN + "Total,,,\n": "line 8: the state is blank",
    CLEAN.replace("row,go,2", "row,go,2,5"): "line 4: the row has more cells .* '5'",
    CLEAN.replace("row,go", 'row,"go'): "line 4: a stray or unclosed quotation mark",
    with_steps((0, 1, 2, 2)): "line 5: its episode already has a step 3",
    with_steps(range(6)).replace(",9", ",noon"): "line 6: the step must be a whole number.*noon",
    CLEAN.replace("bob", "bert"): "no column is called 'bob'.*--column bob=NAME",
    CLEAN.replace("episode", "run"): "no column is called 'episode'",
    CLEAN.replace("episode", "state"): "two columns are called 'state'",
    CLEAN.encode("cp1252"): "line 5 is not UTF-8",
    lines(HEADER, *[ROWS[0]] * 200).encode() + b"1,\xfcber,,\n": "line 202 is not UTF-8",
    CLEAN.encode("utf-16"): "line 1 is not UTF-8",
    HEADER: "a header, but no steps",
    "": "the file is empty",
}


@pytest.mark.parametrize("content", FAULTS, ids=FAULTS.values())
def test_a_fault_is_named_with_its_line(saved, content):
    with pytest.raises(InputError, match=f"log.csv.*{FAULTS[content]}"):
        mairl.estimate(saved(content), GAME)


def test_what_is_no_log(saved, tmp_path):
    sources = {
        saved(b"PK", "log.xlsx"): "save its sheet as CSV",
        saved(b"text", "log.csv.gz"): "cannot read it",
        saved(b"text", "log.parquet"): "cannot read it",
        tmp_path / "absent.csv": "No such file",
        tmp_path: "Is a directory",
        saved("1,calm,wait,1\n1,calm,go,2\n"): "no column is called 'state'",
        3: "expected a path or a data frame",
    }
    for source, message in sources.items():
        with pytest.raises(InputError, match=message):
            read_log(source)


def test_a_column_of_measurements_is_not_a_player():
    frame = {"episode": [1] * 3000, "state": ["s"] * 3000, "speed": np.arange(3000) / 7}
    with pytest.raises(mairl.TooLarge, match="'speed' has 3,000 different values"):
        mairl.estimate(frame)


def test_other_sources(saved, tmp_path):
    frame = pl.read_csv(CLEAN.encode())
    frame.write_parquet(tmp_path / "log.parquet")
    zipped, odd = saved(gzip.compress(CLEAN.encode()), "log.csv.gz"), saved(CLEAN, "log[1]*.csv")
    typed = frame.cast({"state": pl.Categorical, "episode": pl.UInt8, "bob": pl.Float64})
    files = (zipped, odd, tmp_path / "log.parquet")
    for source in (
        frame,
        frame.lazy(),
        typed,
        frame.to_dict(as_series=False),
        frame.to_dicts(),
        *files,
    ):
        assert both_ways(source) == STEPS


def test_a_pandas_frame(saved):
    pandas = pytest.importorskip("pandas")
    frame = pandas.read_csv(saved(CLEAN))
    assert both_ways(frame) == both_ways(frame.set_index("episode")) == STEPS


def test_columns_by_other_names(saved):
    rows = [f"x,{row},{who}" for row, who in zip(ROWS, "ppppqq")]
    path = saved(lines("lab,run,where,first,second,who", *rows))
    columns = {"episode": ["lab", "run"], "state": "where", "ann_id": "who"}
    for players in ({"actions": ["first", "second"]}, {"ann": "first", "bob": "second"}):
        assert both_ways(path, columns=columns | players) == STEPS
    log = read_log(path, columns=columns | {"ann": "first", "bob": "second"})
    assert (log.episode_names, log.agent_names) == (["x, 1", "x, 2"], ("p", "q"))
    assert log.agents.tolist() == [[0, -1]] * 3 + [[1, -1]] * 2
    with pytest.raises(InputError, match="unknown column 'wher'; did you mean 'where'"):
        read_log(path, GAME, columns={"state": "wher"})
    with pytest.raises(InputError, match="unknown role 'stat'"):
        read_log(saved(CLEAN), GAME, columns={"stat": "step"})


def test_no_transition_is_counted_across_a_gap_or_into_another_episode(saved):
    log = read_log(saved(with_steps((0, 2, 4, 5))), GAME)
    assert log.next_states.tolist() == [-1, -1, 0, -1]
    assert "skip a number in 1 place" in log.notes[0]


def test_an_episode_may_end_with_a_state_alone(saved):
    steps = both_ways(saved(lines(HEADER, "1,calm,go,2", "1,row,,")))
    assert steps == {("calm", "go", "2", "row"): 1}


def test_orderly_logs_are_streamed(saved, monkeypatch):
    monkeypatch.setattr(reader, "_read_whole", None)
    for name in ("clean", "steps in order", "semicolons", "a column of notes"):
        assert (
            named(reader.read_tally(saved(SAME[name]), GAME, None, known_transitions=False))
            == STEPS
        )


@settings(max_examples=15)
@given(cases.problems(terminal=True, unavailable=True), st.randoms(use_true_random=False))
def test_a_simulated_log_reads_back_in_any_order(problem, random):
    game = problem.game
    log = simulate(game, problem.policy, episodes=12, steps=4, tremble=0.5)
    frame = log.to_frame().with_columns(step=pl.int_range(pl.len()).over("episode"))
    assert both_ways(frame, game) == named(log.tally)
    order = random.sample(range(len(log)), len(log))
    is_last = np.append(np.diff(log.episodes) > 0, True)
    expected = named(replace(log, next_states=np.where(is_last, -1, log.next_states)).tally)
    for rows in (frame, frame[order]):
        assert both_ways(rows.drop("next_state"), game) == expected


def test_awkward_names_stay_text_and_read_back(tmp_path):
    names = ["=1+1", "'=2", "-3", "+x", "NA", 'say "hi", then', "@home", "1.0", "1"]
    game = layout(names, {"=me": names, "you": ["A", "a"]}, 0)
    log = simulate(game, "uniform", episodes=300).with_agents(["=cmd", "b"])
    log.save(tmp_path / "log.csv")
    cells = pl.read_csv(tmp_path / "log.csv", has_header=False, infer_schema=False).to_numpy()
    assert {cell for cell in cells.ravel() if cell[0] in "=+@-"} == {"-3"}
    assert both_ways(tmp_path / "log.csv", game) == named(log.tally)
    assert read_log(tmp_path / "log.csv", game).agent_names == ("=cmd", "b")


def test_selecting_and_joining_episodes(saved):
    log = read_log(saved(CLEAN), GAME).with_agents([["a", "b"], ["c", "a"]])
    first, second = log.select([0]), log.select(np.array([False, True]))
    assert (second.episode_names, second.starts.tolist()) == (["2"], [0, 2])
    joined = Log.concatenate([second, first])
    assert named(joined.tally) == STEPS
    assert joined.to_frame()["ann_id"].to_list() == ["c", "c", "a", "a", "a"]
    with pytest.raises(InputError, match="positions below 2"):
        log.select([2])


def four_steps(**columns):
    return {"episode": [1] * 4, "state": ["calm"] * 4, "ann": ["go"] * 4, "bob": [1] * 4} | columns


@pytest.mark.parametrize(
    "ids", [["1", "1", "1 ", "1 "], ["1", "1", "1.0", "1.0"], ["a", "a ", "a ", "a "], [*"11１１"]]
)
@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_an_id_respelled_midway_is_one_episode(ids, kind):
    steps = both_ways(pl.DataFrame(four_steps(episode=ids)).cast({"episode": kind}))
    assert steps == {("calm", "go", "1", "calm"): 3, ("calm", "go", "1", None): 1}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"episode": ["1", "1", "NA", "NA"]}, "row 2: the episode is 'NA'"),
        ({"episode": ["a", "a", "#REF!", "#REF!"]}, "row 2: the episode is '#REF!'"),
        ({"episode": [1.0, 1.0, np.nan, np.nan]}, "row 2: the episode is 'NaN'"),
        ({"step": [0.5, 1.5, 2.5, 3.5]}, "row 0: the step must be a whole number"),
        ({"ann": [["go"]] * 4}, "column 'ann' holds List"),
        ({"state": ["NA"] * 4}, "'NA' counts as that unless a game has the name"),
    ],
)
def test_streaming_lets_no_fault_through(columns, message):
    with pytest.raises(InputError, match=message):
        mairl.estimate(four_steps(**columns), GAME)


@pytest.mark.parametrize("form", ["{}_id", "{}Id", "{} agent", "agent_{}", "id_{}", "{}_agent_id"])
@pytest.mark.parametrize("game", [GAME, None])
def test_usual_headings_of_ids_and_next_states(form, game):
    frame = four_steps(nextState=["row"] * 4) | {form.format("ann"): [*"ppqq"]}
    log = read_log(frame, game)
    assert (log.game.players, log.agent_names) == (("ann", "bob"), ("p", "q"))
    assert named(log.tally) == {("calm", "go", "1", "row"): 4}


@pytest.mark.parametrize(("title", "role"), [("Round", "step"), ("new_state", "next_state")])
def test_an_unread_column_that_could_change_the_transitions_is_noted(title, role):
    frame = four_steps(**{title: [4, 3, 2, 1]})
    for notes in (read_log(frame, GAME).notes, mairl.estimate(frame, GAME).tally.notes):
        (note,) = notes
        assert f"'{title}' is not read" in note
        assert f"--column {role}=" in note


def test_a_log_is_not_saved_as_a_workbook_or_used_empty(tmp_path):
    log = read_log(four_steps(), GAME)
    with pytest.raises(InputError, match="a log is written as"):
        log.save(tmp_path / "log.xlsx")
    with pytest.raises(InputError, match="no steps"):
        mairl.estimate(log.select([]))


def test_a_step_that_spells_the_header_is_kept(saved):
    path = saved(lines("episode,left,right", "1,left,right", "2,right,right", "3,left,left"))
    game = layout(1, {"left": ["left", "right"], "right": ["left", "right"]}, 0)
    assert sum(both_ways(path, game).values()) == sum(both_ways(path, None).values()) == 3


@pytest.mark.parametrize("kind", [pl.Int64, pl.UInt8, pl.Float64, pl.String, pl.Categorical])
def test_distinct_rows_are_numbered_as_a_dictionary_would(kind, monkeypatch):
    monkeypatch.setattr(distinct, "_SLOT_BITS", 8)
    cells = pl.DataFrame(np.random.default_rng(0).integers(20, size=(20_000, 3)), schema=[*"abc"])
    cells = cells.select(pl.all().replace(7, None).cast(pl.String).cast(kind))
    numbering, known = distinct.Distinct("rows", [*"abc"]), {}
    batches = cells.with_columns(numbering.fingerprint).iter_slices(3000)
    numbers = np.concatenate([numbering.numbers(batch) for batch in batches])
    assert numbers.tolist() == [known.setdefault(row, len(known)) for row in cells.rows()]
    assert numbering.frame.rows() == cells[numbering.origins].rows() == list(known)


@pytest.mark.parametrize("dropped", [["next_state"], ["step"], ["next_state", "step"], []])
def test_agents_are_counted_alike_across_batches(dropped, monkeypatch):
    monkeypatch.setattr(sheets, "_BATCH_ROWS", 37)
    rng = np.random.default_rng(0)
    log = simulate(GAME, "uniform", episodes=60, steps=5)
    frame = (
        log.with_agents(rng.choice([*"pqr", ""], (60, 2)))
        .to_frame()
        .with_columns(
            step=pl.int_range(pl.len()).over("episode"), episode=pl.col("episode") * 37 % 61
        )
    )
    expected = Counter(frame.select("bob_id", "state", "bob").rows())
    whole = read_log(frame.drop(dropped), GAME).tally
    monkeypatch.setattr(reader, "_read_whole", None)
    streamed = reader.read_tally(frame.drop(dropped), GAME, None, known_transitions=False)
    assert named(streamed) == named(whole)
    for tally in (streamed, whole):
        names, found = [*tally.agent_names, ""], Counter()
        for agent, state, action, times in zip(*tally.choices(1)):
            found[names[agent], GAME.states[state], GAME.actions[1][action]] += times
        assert found == expected
