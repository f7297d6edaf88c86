"""Estimates and inferences as text for people and as data for programs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import TYPE_CHECKING, Any

import numpy as np

from mairl.logs.ranges import span
from verify.errors import quoted

if TYPE_CHECKING:
    from mairl.logs.estimates import Estimate
    from mairl.logs.inference import Inference
    from mairl.logs.logit import Logit
    from mairl.logs.slack import LeastSlack

_SHOWN_STATES = 8
_SHOWN_ROWS = 60


def paragraphs(*parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, map("\n".join, parts)))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some(items: Sequence[str], total: int, most: int) -> str:
    return ", ".join(items[:most]) + f" and {total - most:,} more" * (total > most)


def level(delta: float) -> str:
    return f"{100 * (1 - delta):.10g}%" if delta > 1e-9 else f"1 - {delta:g}"


def _outward(low: float, high: float) -> str:
    first = Context(4, ROUND_FLOOR).create_decimal(repr(float(low)))
    return span(float(first), float(Context(4, ROUND_CEILING).create_decimal(repr(float(high)))))


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def gaps(estimate: Estimate) -> Iterator[str]:
    """What the log cannot tell."""
    game, unvisited, unplayed = estimate.game, estimate.unvisited, estimate.unplayed
    if unvisited:
        names = some([*map(quoted, unvisited[:10])], len(unvisited), 10)
        subject = f"State {names} was" if len(unvisited) == 1 else f"States {names} were"
        yield f"{subject} never seen in play, so the log says nothing of the policy there."
    if unplayed:
        named = [
            f"{quoted(action)} by {quoted(player)}" + f" in {quoted(state)}" * (game.n_states > 1)
            for player, state, action in unplayed[:4]
        ]
        yield (
            f"Deviations never played: {some(named, len(unplayed), 4)}. The log cannot tell how"
            " much worse they are."
        )
    if len(rows := np.flatnonzero(estimate.unseen_deviations)):
        yield (
            f"The next state is unknown after {counted(len(rows), 'joint action')} that one player"
            f" could bring about, such as {game.name_row(rows[0])}."
        )


def note_lines(notes: Sequence[str]) -> list[str]:
    return ["Notes"] * bool(notes) + [f"  - {note}" for note in notes]


def policy_lines(estimate: Estimate) -> list[str]:
    game, visits = estimate.game, estimate.visits
    live = np.flatnonzero(~game.terminal)
    shown = np.sort(live[np.argsort(-visits[live], kind="stable")[:_SHOWN_STATES]])
    rows = [["state", "player", "action", "count", "chance", f"{level(estimate.delta)} interval"]]
    for state in shown:
        for player, seen in enumerate(estimate.counts.actions):
            place = [game.states[state], game.players[player]]
            if not seen[state].any():
                rows.append([*place, "unknown", "0", "", ""])
            for action in np.flatnonzero(game.available[player][state] & seen[state].any()):
                name, count = game.actions[player][action], seen[state, action]
                ends = _outward(*estimate.intervals[player][state, action])
                rows.append([*place, name, f"{count:,}", f"{count / seen[state].sum():.4g}", ends])
    table = aligned([row[game.n_states == 1 :] for row in rows[: _SHOWN_ROWS + 1]])
    if len(shown) < len(live) or len(rows) > _SHOWN_ROWS + 1:
        table.append(f"  ... --json gives all {counted(len(live), 'state')} in full")
    return [f"Policy, from {counted(estimate.steps, 'step')}", *table]


def inference_text(result: Inference) -> str:
    parts = [policy_lines(result.estimate)]
    if result.least_slack is None:
        parts.append(["For reward ranges, give a game whose rewards have unknown parameters."])
    else:
        parts += [_range_lines(result), _slack_lines(result.least_slack, result.ranges.delta)]
        no_fit = [f"No logit fit: {result.no_logit}."]
        parts.append(_logit_lines(result.logit, result.ranges.delta) if result.logit else no_fit)
    return paragraphs(*parts, note_lines(result.notes))


def _range_lines(result: Inference) -> list[str]:
    ranges = result.ranges
    claim = "an equilibrium" + f" to within {ranges.slack:g}" * bool(ranges.slack)
    source = "the game's" if result.estimate.sample.known_transitions else "estimated"
    transitions = f", {source} transitions" * bool(result.estimate.game.discount)
    terms = f"{level(ranges.delta)} confidence{transitions}"
    has_unknowns = bool(result.least_slack and result.least_slack.parameters)
    if ranges.empty:
        subject = "No value of the unknowns makes" if has_unknowns else "The reward does not make"
        lines = [f"{subject} this play {claim} ({terms})."]
        if result.slack_needed:
            least = _outward(result.slack_needed, result.slack_needed).partition(" ")[0]
            lines.append(f"  The true policy needs a slack of at least {least}; see --slack.")
        return lines
    if not has_unknowns:
        return [f"The log does not rule out that the reward makes this play {claim} ({terms})."]
    rows = []
    for name, ends in ranges.items():
        given = [side for side, flag in zip(("lower", "upper"), ranges.from_bound[name]) if flag]
        subject = "both ends come" if len(given) == 2 else f"the {''.join(given)} end comes"
        rows.append([name, span(*ends, digits=14), f"({subject} from the bound)" * bool(given)])
    cut = ["  The search was cut short; with fewer unknowns or a bound, these may narrow."]
    title = f"Ranges, if play is {claim} ({terms})"
    return [title, *aligned(rows), *cut * (not ranges.complete)]


def _slack_lines(fit: LeastSlack, delta: float) -> list[str]:
    title = (
        f"Least slack of the logged frequencies: {'at least ' * fit.is_lower_bound}{fit.value:.4g}"
    )
    rows = [[name, span(*ends, digits=5)] for name, ends in fit.parameters.items()]
    if fit.interval and fit.intervals is not None:
        title += f" ({level(delta)} bootstrap interval: {span(*fit.interval, digits=4)})"
        for row in rows:
            row.append(f"({span(*fit.intervals[row[0]], digits=4)})")
    return [title, *aligned(rows)]


def _logit_lines(fit: Logit, delta: float) -> list[str]:
    units = f"clustered by {counted(fit.subjects, 'subject')}" if fit.subjects else "unclustered"
    spread = fit.precision_interval
    remark = (
        f"({span(*spread, digits=4)})" if spread else "(fixed, as no known reward sets a scale)"
    )
    rows = [["precision", f"{fit.precision:.4g}", remark]]
    for name, value in fit.parameters.items():
        ends = f"({span(*fit.intervals[name], digits=4)})"
        rows.append(
            [name, "-", "(not identified)"] if value is None else [name, f"{value:.5g}", ends]
        )
    lines = [f"Logit fit ({level(delta)} {fit.method} intervals, {units})", *aligned(rows)]
    if fit.precision <= 0:
        lines.append("  The precision is not positive: play does not favour the better actions.")
    if fit.left_out:
        lines.append(f"  Left out: {counted(fit.left_out, 'choice')} that lead to the unseen.")
    return lines


def estimate_data(estimate: Estimate) -> dict[str, Any]:
    game, live = estimate.game, np.flatnonzero(~estimate.game.terminal).tolist()

    def by_name(tables: Iterable[Any], *, where_seen: bool) -> dict[str, Any]:
        """As a game file lays out a policy. An unvisited state is None."""
        result = {}
        for player, table in enumerate(tables):
            names, cells, allowed = game.actions[player], table.tolist(), game.available[player]
            is_shown = (estimate.counts.actions[player].sum(axis=1) > 0) | (not where_seen)
            states = {
                game.states[s]: {
                    n: c for n, c, is_open in zip(names, cells[s], allowed[s]) if is_open
                }
                if is_shown[s]
                else None
                for s in live
            }
            is_bare = game.one_shot and game.states[0] == "s0"
            result[game.players[player]] = states["s0"] if is_bare else states
        return result

    return {
        "steps": estimate.steps,
        "delta": estimate.delta,
        "policy": by_name(estimate.policy, where_seen=True),
        "intervals": by_name(estimate.intervals, where_seen=False),
        "counts": by_name(estimate.counts.actions, where_seen=False),
        "unvisited": list(estimate.unvisited),
        "unplayed": [dict(zip(("player", "state", "action"), each)) for each in estimate.unplayed],
        "unseen_deviations": int(estimate.unseen_deviations.sum()),
        "notes": list(estimate.notes),
    }


def inference_data(result: Inference) -> dict[str, Any]:
    ranges = result.ranges
    return estimate_data(result.estimate) | {
        "ranges": {name: list(ends) for name, ends in ranges.items()},
        "empty": ranges.empty,
        "complete": ranges.complete,
        "from_bound": ranges.from_bound,
        "slack": ranges.slack,
        "slack_needed": result.slack_needed,
        "known_transitions": result.estimate.sample.known_transitions,
        "least_slack": result.least_slack and asdict(result.least_slack),
        "logit": result.logit and asdict(result.logit),
        "no_logit": result.no_logit,
    }
