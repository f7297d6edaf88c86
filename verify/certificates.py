"""Writing certificates. docs/certificates.md specifies them, and `checker.py` reads them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from verify.game import Game
from verify.numbers import to_text
from verify.play import JointPolicy, Policy
from verify.rationals import Rationals

if TYPE_CHECKING:
    from verify.verdict import Verdict
    from verify.witness import Witness

Json = dict[str, Any]
VERSION = 1


def header(kind: str) -> Json:
    return {"format": "mairl-certificate", "version": VERSION, "kind": kind}


def game_block(game: Game) -> Json:
    rows = game.transitions
    entries = list(map(list, zip(rows.indices.tolist(), rows.data.texts().tolist())))
    bounds = rows.indptr.tolist()
    listed = [
        entries[begin:end] if playable else []
        for begin, end, playable in zip(bounds, bounds[1:], game.playable.ravel().tolist())
    ]
    available = None
    if not game.all_playable:
        available = [(mask & ~game.terminal[:, None]).tolist() for mask in game.available]
    return {
        "players": list(game.players),
        "states": list(game.states),
        "actions": [list(own) for own in game.actions],
        "discount": to_text(game.discount),
        "start": None if game.start is None else game.start.texts().tolist(),
        "terminal": np.flatnonzero(game.terminal).tolist(),
        "available": available,
        "transitions": [listed[k : k + game.n_joint] for k in range(0, len(listed), game.n_joint)],
    }


def policy_block(game: Game, policy: Policy) -> Json:
    def rows(table: Rationals) -> Any:
        return table.reshape(game.n_states, -1).where(~game.terminal[:, None]).texts().tolist()

    if isinstance(policy, JointPolicy):
        return {"joint": rows(policy.table)}
    return {"product": [rows(own) for own in policy]}


def reward_block(game: Game, reward: Rationals) -> Any:
    return reward.reshape(game.n_players, game.n_states, -1).texts().tolist()


def vector_block(vector: Rationals) -> Json:
    numerators, denominator = vector.common()
    # Reading decimal digits takes quadratic time, so long integers go in hexadecimal.
    write = hex if max(denominator, int(np.abs(numerators).max(initial=0))) > 10**40 else str
    return {"numerators": list(map(write, numerators.tolist())), "denominator": write(denominator)}


def gap_certificate(
    game: Game, policy: Policy, reward: Rationals, verdict: Verdict, witnesses: Sequence[Witness]
) -> Json:
    intervals = {"gap": verdict.perfect_bounds, "start_gap": verdict.start_bounds}
    is_exact = all(each is None or each[0] == each[1] for each in intervals.values())
    claim: Json = {
        "concept": verdict.concept,
        "epsilon": to_text(verdict.epsilon),
        "from_start": verdict.from_start,
        "is_nash": verdict.is_nash,
    }
    for name, interval in intervals.items():
        if interval is None:
            claim[name] = None
        else:
            claim[name] = to_text(interval[0]) if is_exact else list(map(to_text, interval))
    return {
        **header("gap" if is_exact else "enclosure"),
        "claim": claim,
        "game": game_block(game),
        "policy": policy_block(game, policy),
        "reward": reward_block(game, reward),
        "witnesses": [
            {"values": vector_block(each.values), "best_values": vector_block(each.best_values)}
            for each in witnesses
        ],
    }
