"""Reading a log: whole, or as a tally in one streaming pass.

The streaming pass is only a shortcut. It takes rows that are already in order and faultless, and
leaves everything else, with every message, to the whole reading.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from mairl.logs.columns import Columns, Roles, expected_headings, find_roles
from mairl.logs.decoding import BLANK, MISSING, Decoder
from mairl.logs.log import Log, Tally
from mairl.logs.sheets import SURPLUS, Sheet, open_sheet
from verify.errors import InputError, quoted
from verify.game import Game
from verify.integers import Integers, Mask
from verify.problem import Problem

_FOLLOWING, _IRREGULAR = "following", "irregular"
_UNTIDY = r"^[ #]| $|[^ -~]|\.0$"  # an id that the whole reading would respell or refuse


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
    streamed = _stream(sheet, roles, game)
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


def _stream(sheet: Sheet, roles: Roles, game: Game | None) -> Tally | None:
    if len(roles.episode) > 1:
        return None
    filled = pl.any_horizontal(pl.col(*roles.read, SURPLUS).is_not_null())
    cells, keys = sheet.cells.filter(filled), [pl.col(*roles.play, SURPLUS)]
    if roles.episode:
        episode = pl.col(roles.episode[0])
        irregular, goes_on = episode.is_null(), episode == episode.shift(-1)
        is_linked = bool(roles.state and not roles.next_state)
        if is_linked:
            keys.append(pl.when(goes_on).then(pl.col(str(roles.state)).shift(-1)).alias(_FOLLOWING))
            roles = replace(roles, next_state=_FOLLOWING)
        if is_linked or roles.step:
            irregular |= _may_be_split(sheet, roles.episode[0], goes_on)
        if roles.step:
            step = _whole_numbers(sheet, roles.step)
            irregular |= step.is_null() | (goes_on & (step.diff(-1) != -1))
        keys.append(irregular.alias(_IRREGULAR))
    with suppress(InputError):
        frame = sheet.collect(cells.group_by(keys).len())
        if roles.episode and frame[_IRREGULAR].any():
            return None
        decoder = Decoder(sheet, roles, frame, trace=False)
        steps = decoder.steps(game)
        acted = steps.actions[:, 0] != BLANK
        is_final = steps.game.terminal[steps.states]
        if len(steps) == len(frame) and acted.any() and (acted | is_final).all():
            times = frame["len"].cast(pl.Int64).to_numpy()[acted]
            return Tally(**vars(steps.take(acted)), times=times)
    return None


def _whole_numbers(sheet: Sheet, key: str) -> pl.Expr:
    """The column as integers, with null for any other cell."""
    cells, kind = pl.col(key), sheet.cells.collect_schema()[key]
    if kind.is_float():
        return pl.when(cells == cells.round()).then(cells.cast(pl.Int64, strict=False))
    return (cells if kind.is_integer() else cells.cast(pl.String)).cast(pl.Int64, strict=False)


def _may_be_split(sheet: Sheet, key: str, goes_on: pl.Expr) -> pl.Expr:
    """Where the ids fail to show, by rising, that each episode's rows are together."""
    numbers = _whole_numbers(sheet, key)
    if not sheet.collect(sheet.cells.head(1).select(numbers)).to_series().has_nulls():
        return numbers.is_null() | (~goes_on & (numbers.shift(-1) <= numbers))
    text = pl.col(key).cast(pl.String)
    length = text.str.len_bytes()
    next_length = length.shift(-1)
    falls = (next_length < length) | ((next_length == length) & (text.shift(-1) < text))
    return falls | text.is_in(MISSING) | text.str.contains(_UNTIDY)


def _read_whole(sheet: Sheet, roles: Roles, game: Game | None, *, known_transitions: bool) -> Log:
    cells = [pl.col(*roles.play, SURPLUS).cast(pl.String).cast(pl.Categorical)]
    when = {key: f"when {key}" for key in (*roles.episode, roles.step) if key}
    cells += [_tidied(pl.col(key)).alias(name) for key, name in when.items()]
    frame = sheet.collect(sheet.cells.select(cells))
    timing = frame.select(pl.col(name).alias(key) for key, name in when.items())
    decoder = Decoder(sheet, roles, frame, dated=[timing[key] for key in roles.episode])
    steps = decoder.steps(game)
    if when and len(steps) < len(frame):
        timing = timing[decoder.origins]
    episodes, names = _episodes(decoder, timing)
    order, is_linked, notes = _order(decoder, timing, episodes)
    if order is not None:
        steps, episodes = steps.take(order), episodes[order]
        decoder.origins = decoder.origins[order]
    if roles.next_state is None:
        steps.next_states[:-1] = np.where(is_linked, steps.states[1:], BLANK)
    acted, is_last = steps.actions[:, 0] != BLANK, np.append(np.diff(episodes) != 0, True)
    is_outcome = is_last & ~np.roll(is_last, 1)  # the state in which an episode was cut off
    decoder.refuse(
        ~acted & ~is_outcome & ~steps.game.terminal[steps.states],
        lambda _: "the actions are blank, but the state is neither terminal nor an episode's last",
    )
    if not acted.any():
        raise InputError(f"{sheet.name}: no row of the log has any actions")
    if not acted.all():
        steps, decoder.origins = steps.take(acted), decoder.origins[acted]
        kept, episodes = np.unique(episodes[acted], return_inverse=True)
        names = names.gather(kept)
    if known_transitions:
        decoder.refuse(steps.impossible, steps.contradiction)
    steps = replace(steps, notes=steps.notes + notes)
    return Log(**vars(steps), episodes=episodes, episode_names=names.to_list())


def _tidied(cells: pl.Expr) -> pl.Expr:
    return cells.cast(pl.String).str.strip_chars().str.strip_suffix(".0").replace("", None)


def _episodes(decoder: Decoder, timing: pl.DataFrame) -> tuple[Integers, pl.Series]:
    """Each row's episode, numbered by first appearance, and their names."""
    keys, size = decoder.roles.episode, len(decoder.origins)
    if not keys:
        return np.arange(size), pl.Series(np.arange(size))
    ids = timing.select(pl.concat_str(keys, separator=", ") if len(keys) > 1 else keys).to_series()
    runs = ids.rle().struct.unnest().with_columns(pl.col("value").str.normalize("NFKC"))
    is_absent = runs["value"].is_in(MISSING) | runs["value"].str.contains(r"^#[A-Z/0]+[!?]$")
    decoder.refuse(
        np.repeat(is_absent.fill_null(True).to_numpy(), runs["len"].to_numpy()),
        lambda row: (
            f"the episode is {quoted(ids[row]) if ids[row] else 'blank'}; give its id on every row"
        ),
    )
    names = runs["value"].unique(maintain_order=True)
    codes = np.arange(len(runs), dtype=np.int32)
    if len(names) < len(runs):
        codes = runs["value"].replace_strict(names, codes[: len(names)]).to_numpy()
    return np.repeat(codes, runs["len"].to_numpy()), names


def _order(
    decoder: Decoder, timing: pl.DataFrame, episodes: Integers
) -> tuple[Integers | None, Mask, tuple[str, ...]]:
    """The rows in order of play (None if they are), and which of those lead on to the next."""
    roles, goes_on = decoder.roles, np.diff(episodes) == 0
    if roles.step is None or not roles.episode:
        if (np.diff(episodes) >= 0).all():
            return None, goes_on, ()
        order = np.argsort(episodes, kind="stable")
        return order, np.diff(episodes[order]) == 0, ()
    text = timing[roles.step]
    numbers = text.str.replace(r"[.,]0{1,2}$", "").cast(pl.Int64, strict=False)
    decoder.refuse(
        numbers.is_null().to_numpy(),
        lambda row: f"the step must be a whole number, got {quoted(text[row] or '')}",
    )
    steps = numbers.to_numpy()
    is_sorted = np.where(goes_on, np.diff(steps) > 0, np.diff(episodes) > 0).all()
    order = np.arange(len(steps)) if is_sorted else np.lexsort((steps, episodes))
    goes_on, strides = np.diff(episodes[order]) == 0, np.diff(steps[order])
    is_repeat = np.zeros(len(steps), dtype=bool)
    is_repeat[order[1:]] = goes_on & (strides == 0)
    decoder.refuse(
        is_repeat,
        lambda row: (
            f"its episode already has a step {steps[row]}; if episodes share an id, name"
            " all the columns that tell them apart, as in --column episode=session,episode"
        ),
    )
    gaps = int((goes_on & (strides > 1)).sum()) * (roles.next_state is None)
    notes = (f"The steps skip a number in {gaps:,} places; no transition is counted there.",)
    return None if is_sorted else order, goes_on & (strides == 1), notes * bool(gaps)
