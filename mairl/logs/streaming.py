"""A log's tally in one pass, without holding its rows.

This is only a shortcut. It takes rows that are already in order and faultless, and leaves
everything else, with every message, to the whole reading.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import polars as pl

from mairl.logs.columns import Roles
from mairl.logs.decoding import BLANK, Column, Decoder, read_agents
from mairl.logs.distinct import Distinct
from mairl.logs.episodes import number_episodes, whole_numbers
from mairl.logs.log import Choices, Tally
from mairl.logs.sheets import SURPLUS, Places, Sheet
from verify.errors import InputError
from verify.game import Game

_FOLLOWING, _GOES_ON, _IRREGULAR = "following", "goes on", "irregular"


def stream(sheet: Sheet, roles: Roles, game: Game | None) -> Tally | None:
    try:
        return _stream(sheet, roles, game)
    except InputError:
        return None


def _stream(sheet: Sheet, roles: Roles, game: Game | None) -> Tally | None:
    query = sheet.cells.filter(pl.any_horizontal(pl.col(*roles.read, SURPLUS).is_not_null()))
    is_linked = bool(roles.episode and roles.state and not roles.next_state)
    is_ordered = bool(is_linked or (roles.episode and roles.step))
    irregular = pl.any_horizontal(False, *(pl.col(key).is_null() for key in roles.episode))
    if is_ordered:
        goes_on = pl.all_horizontal(
            pl.col(k).eq_missing(pl.col(k).shift(-1)) for k in roles.episode
        )
        query = query.with_columns(goes_on.alias(_GOES_ON))
    if is_ordered and roles.step:
        step = whole_numbers(roles.step, sheet.cells.collect_schema()[roles.step])
        query = query.with_columns(step=step)
        irregular |= pl.col("step").is_null() | (pl.col(_GOES_ON) & (pl.col("step").diff(-1) != -1))
    if is_linked:
        query = query.with_columns(pl.col(str(roles.state)).shift(-1).alias(_FOLLOWING))
        roles = replace(roles, next_state=_FOLLOWING)

    # Ids are counted seat by seat, since few rows have the same agents in all seats.
    play = Distinct("play", [*roles.play, SURPLUS, *[_GOES_ON] * is_linked])
    seats = {
        seat: Distinct(f"seat {seat}", list(dict.fromkeys(filter(None, (key, roles.state, own)))))
        for seat, (key, own) in enumerate(zip(roles.agents, roles.actions))
        if key
    }
    counters, last_rows = [play, *seats.values()], []
    query = query.with_columns(irregular.alias(_IRREGULAR), *(c.fingerprint for c in counters))
    for batch in sheet.batches(query):
        if batch[_IRREGULAR].any():
            return None
        for counter in counters:
            counter.count(batch)
        if is_ordered:
            is_last = ~batch[_GOES_ON]
            last_rows.append(pl.DataFrame([batch[key].filter(is_last) for key in roles.episode]))

    nowhere = Places(sheet, None)
    if is_ordered:
        ids = pl.concat(last_rows)
        if len(number_episodes(ids, nowhere)[1]) < len(ids):
            return None
    frame = play.frame
    if is_linked:
        frame = frame.with_columns(pl.when(_GOES_ON).then(_FOLLOWING))
    decoder = Decoder(nowhere, roles, frame)
    steps = decoder.steps(game)
    acted = steps.actions[:, 0] != BLANK
    is_whole = decoder.kept.all() and acted.any()
    if not (is_whole and (acted | steps.game.terminal[steps.states]).all()):
        return None
    frames = {seat: counter.frame for seat, counter in seats.items()}
    names, agents = read_agents([Column.of(frame.to_series()) for frame in frames.values()])
    by_subject = {}
    for (seat, frame), who in zip(frames.items(), agents):
        states, own = decoder.choices(frame, steps.game, seat, is_given=game is not None)
        table = np.stack([who, states, own, seats[seat].times])
        by_subject[seat] = Choices(*table[:, (own >= 0) & ~steps.game.terminal[states]])
    steps = replace(steps.take(acted), agent_names=names)
    return Tally.of(steps, play.times[acted], by_subject if names else {})
