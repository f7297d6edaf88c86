"""The kinds in a log, as text for people and as data for programs."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from mairl.logs.ranges import span
from mairl.logs.wording import aligned, counted, level, note_lines, paragraphs, some

if TYPE_CHECKING:
    from mairl.embeddings.pairs import Kind, KindsInference
    from mairl.logs import Inference
    from verify.game import Game

_SHOWN_STATES, _SHOWN_AGENTS, _SHOWN_ACTIONS = 6, 4, 4


def _frequencies(game: Game, kind: Kind, state: int) -> dict[str, Fraction] | None:
    names, counts = game.actions[game.players.index(kind.player)], kind.counts[state].tolist()
    return {a: Fraction(n, sum(counts)) for a, n in zip(names, counts) if n} or None


def _kind_lines(game: Game, kind: Kind) -> list[str]:
    who = some(kind.agents[:_SHOWN_AGENTS], len(kind.agents), _SHOWN_AGENTS)
    title = (
        f"{counted(len(kind.agents), 'agent')} ({who})" if who else "everyone, as there are no ids"
    )
    visits, rows = kind.counts.sum(axis=1), []
    for state in np.sort(np.argsort(-visits, kind="stable")[:_SHOWN_STATES]):
        if chances := _frequencies(game, kind, state):
            likeliest = sorted(chances, key=lambda action: -chances[action])[:_SHOWN_ACTIONS]
            shown = [f"{action} {float(chances[action]):.3g}" for action in likeliest]
            play = some(shown, len(chances), _SHOWN_ACTIONS)
            rows.append([game.states[state], play, f"({counted(int(visits[state]), 'step')})"])
    hidden = int(np.count_nonzero(visits)) - len(rows)
    lines = aligned([row[game.n_states == 1 :] for row in rows])
    lines += [f"  ... and {counted(hidden, 'more state')}; see --json"] * bool(hidden)
    return [f"  {kind.name}: {title}", *(f"  {line}" for line in lines)]


def _finding(inference: Inference) -> str:
    ranges = inference.ranges
    if ranges.empty:
        return "no such reward explains this play; see --slack"
    parts = [
        f"{name}: {span(*ends, digits=14)}"
        + " (limited by the bound)" * any(ranges.from_bound[name])
        for name, ends in ranges.items()
    ]
    return "; ".join(parts) or "the game's reward is not ruled out"


def _pair_lines(result: KindsInference) -> list[str]:
    if not result.pairs:
        return ["No held-out episode is between placed agents; the log needs more play per agent."]
    first = next(iter(result.pairs[0].inferences.values()))
    if first.least_slack is None:
        return ["For reward ranges, give a game whose rewards have unknown parameters."]
    rows = []
    for player in result.pairs[0].inferences:
        seat = result.game.players.index(player)
        for pair in sorted(result.pairs, key=lambda pair: pair.kinds[seat].number):
            others = ", ".join(kind.name for kind in pair.kinds if kind.player != player)
            finding = _finding(pair.inferences[player])
            rows.append([pair.kinds[seat].name, others, f"{pair.episodes:,}", finding])
    slack = f" to within {first.ranges.slack:g}" * bool(first.ranges.slack)
    return [
        f"Ranges, if a kind best responds{slack}, from the other"
        f" {counted(len(result.held_out), 'episode')} ({level(result.delta)} confidence per pair)",
        *aligned([["kind", "against", "episodes", "ranges"], *rows]),
    ]


def notes(result: KindsInference) -> list[str]:
    found = [
        f"The agents of {kind.name} do not all play alike, so its pairs' ranges are not assured."
        for kinds in result.kinds.values()
        for kind in kinds
        if kind.is_mixed
    ]
    found += [
        f"Too little play to place as {player}, so left out: {some(agents, len(agents), 10)}."
        for player, agents in result.unplaced.items()
        if agents
    ]
    return [*found, *result.notes]


def text(result: KindsInference) -> str:
    kinds = [kind for of_seat in result.kinds.values() for kind in of_seat]
    lines = [line for kind in kinds for line in _kind_lines(result.game, kind)]
    title = f"Kinds, from {counted(len(result.choosing), 'episode')}"
    return paragraphs([title, *lines], _pair_lines(result), note_lines(notes(result)))


def data(result: KindsInference) -> dict[str, Any]:
    game = result.game
    live = np.flatnonzero(~game.terminal).tolist()
    kinds = [kind for of_seat in result.kinds.values() for kind in of_seat]
    pairs = [
        {
            "kinds": {kind.player: kind.name for kind in pair.kinds},
            "episodes": pair.episodes,
            "inferences": {player: one.to_dict() for player, one in pair.inferences.items()},
        }
        for pair in result.pairs
    ]
    ranges: dict[str, dict[str, Any]] = {}
    for pair in result.pairs:
        for kind in (kind for kind in pair.kinds if kind.player in pair.inferences):
            others = ", ".join(other.name for other in pair.kinds if other is not kind)
            found = pair.inferences[kind.player].ranges
            ranges.setdefault(kind.name, {})[others] = None if found.empty else dict(found)
    return {
        "kinds": [
            {"name": k.name, "player": k.player, "agents": list(k.agents), "mixed": k.is_mixed}
            for k in kinds
        ],
        "policy": {k.name: {game.states[s]: _frequencies(game, k, s) for s in live} for k in kinds},
        "ranges": ranges,
        "pairs": pairs,
        "unplaced": {player: list(agents) for player, agents in result.unplaced.items()},
        "episodes": {"choosing": len(result.choosing), "held_out": len(result.held_out)},
        "delta": result.delta,
        "notes": notes(result),
    }
