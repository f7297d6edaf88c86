"""Reading a log: every row of it, or only its tally."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from mairl.logs.columns import Columns, Roles, expected_headings, find_roles
from mairl.logs.decoding import BLANK, DATED, Column, Decoder, read_agents
from mairl.logs.distinct import Distinct
from mairl.logs.episodes import number_episodes, order_of_play, read_steps
from mairl.logs.log import Log, Steps, Tally
from mairl.logs.sheets import SURPLUS, Places, Sheet, open_sheet
from mairl.logs.streaming import stream
from verify.errors import InputError
from verify.game import Game
from verify.integers import Integers
from verify.problem import Problem


def read_log(source: Any, game: Any = None, *, columns: Columns | None = None) -> Log:
    """The log in a CSV or Parquet file, or in a data frame.

    Without a game, the names of states, players and actions are taken from the log. `columns`
    maps a role ("episode", "step", "state", "next_state", a player, "PLAYER_id") to its column.
    """
    game = as_game(game)
    if isinstance(source, Log):
        if game is None or _same_names(game, source.game):
            is_same = game in (None, source.game)
            return source if is_same else replace(source, game=game, names_from_log=False)
        source = source.to_frame()
    return _read_whole(*_open(source, game, columns), game, known_transitions=False)


def read_tally(
    source: Any, game: Game | None, columns: Columns | None, *, known_transitions: bool
) -> Tally:
    """The log's distinct steps. With `known_transitions`, one that cannot happen is a fault."""
    if isinstance(source, Log):
        if not len(source):
            raise InputError("log: it has no steps")
        tally = read_log(source, game).tally
        for step in np.flatnonzero(tally.impossible)[:1] if known_transitions else ():
            raise InputError(f"log: {tally.contradiction(step)}")
        return tally
    sheet, roles = _open(source, game, columns)
    streamed = stream(sheet, roles, game)
    if streamed is None or (known_transitions and streamed.impossible.any()):
        return _read_whole(sheet, roles, game, known_transitions=known_transitions).tally
    return streamed


def as_game(given: Any) -> Game | None:
    if not isinstance(given, Game | Problem | None):
        raise InputError(f"game: expected a Game or a Problem, got a {type(given).__name__}")
    return given.game if isinstance(given, Problem) else given


def _same_names(one: Game, other: Game) -> bool:
    names = [(game.states, game.players, game.actions) for game in (one, other)]
    return names[0] == names[1] and np.array_equal(one.playable, other.playable)


def _open(source: Any, game: Game | None, columns: Columns | None) -> tuple[Sheet, Roles]:
    sheet = open_sheet(source, expected_headings(game, columns))
    return sheet, find_roles(sheet, game, columns)


def _read_whole(sheet: Sheet, roles: Roles, game: Game | None, *, known_transitions: bool) -> Log:
    steps, timing, places = _rows(sheet, roles, game)
    episodes, names = _episodes(timing.select(roles.episode), len(steps), places)
    numbers = read_steps(timing[roles.step], places) if roles.episode and roles.step else None
    order, is_linked, gaps = order_of_play(episodes, numbers, places)
    if order is not None:
        steps, episodes, places = steps.take(order), episodes[order], places.take(order)
    if roles.state and not roles.next_state:
        steps.next_states[:-1] = np.where(is_linked, steps.states[1:], BLANK)
        note = f"The steps skip a number in {gaps:,} places; no transition is counted there."
        steps = replace(steps, notes=steps.notes + (note,) * bool(gaps))
    if not (acted := steps.actions[:, 0] != BLANK).all():
        is_last = np.append(np.diff(episodes) != 0, True)
        is_outcome = is_last & ~np.roll(is_last, 1)  # the state in which an episode was cut off
        places.refuse(
            ~acted & ~is_outcome & ~steps.game.terminal[steps.states],
            lambda _: (
                "the actions are blank, but the state is neither terminal nor an episode's last"
            ),
        )
        if not acted.any():
            raise InputError(f"{sheet.name}: no row of the log has any actions")
        steps, places, episodes = steps.take(acted), places.take(acted), episodes[acted]
        is_played = np.bincount(episodes, minlength=len(names)) > 0
        episodes, names = (np.cumsum(is_played) - 1)[episodes], names.filter(is_played)
    names = names.cast(pl.String) if roles.episode else names
    log = Log(**vars(steps), episodes=episodes, episode_names=names.to_list())
    if known_transitions and log.tally.impossible.any():
        places.refuse(log.impossible, log.contradiction)
    return log


def _rows(sheet: Sheet, roles: Roles, game: Game | None) -> tuple[Steps, pl.DataFrame, Places]:
    """The rows that are no blanks or headers: as steps, their cells that say when, their places."""
    play = Distinct("play", [*roles.play, SURPLUS, DATED])
    ids = {key: Distinct(key, [key]) for key in roles.agents if key}
    is_filled = (pl.col(key).cast(pl.String).str.strip_chars() != "" for key in roles.episode)
    query = sheet.cells.with_columns(pl.any_horizontal(False, *is_filled).alias(DATED))
    numberings, parts, timings = [play, *ids.values()], [], []
    for batch in sheet.batches(query.with_columns(each.fingerprint for each in numberings)):
        parts.append([each.numbers(batch) for each in numberings])
        timings.append(batch.select(roles.timing))
    codes, *id_codes = map(np.concatenate, zip(*parts))
    decoder = Decoder(Places(sheet, play.origins), roles, play.frame)
    steps, timing = decoder.steps(game), pl.concat(timings)
    places = Places(sheet, np.arange(len(codes), dtype=np.int32))
    if not decoder.kept.all():
        rows = decoder.kept[codes]
        codes, places = (np.cumsum(decoder.kept) - 1)[codes[rows]], places.take(rows)
        id_codes, timing = (
            [own[rows] for own in id_codes],
            timing.filter(rows) if roles.timing else timing,
        )
    columns = [
        Column.of(each.frame.to_series()).take(own) for each, own in zip(ids.values(), id_codes)
    ]
    steps, (names, agents) = steps.take(codes), read_agents(columns)
    if names:
        by_key, nobody = dict(zip(ids, agents)), np.broadcast_to(np.int32(BLANK), len(codes))
        seats = np.array([by_key[key] if key else nobody for key in roles.agents]).T
        steps = replace(steps, agents=seats, agent_names=names)
    return steps, timing, places


def _episodes(ids: pl.DataFrame, size: int, places: Places) -> tuple[Integers, pl.Series]:
    """Each row's episode, and the episodes' names. Without ids, every row is one."""
    if not ids.width:
        return np.arange(size), pl.Series(np.arange(size))
    changes = pl.any_horizontal(pl.all().ne_missing(pl.all().shift()), pl.row_index() == 0)
    firsts = ids.select(changes.arg_true()).to_series().to_numpy()
    codes, names = number_episodes(ids[firsts], places.take(firsts))
    return np.repeat(codes, np.diff(firsts, append=size)), names
