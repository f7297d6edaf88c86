"""Equilibria in words, with the user's own names."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from verify.numbers import for_people, to_decimal, to_text
from verify.play import JointPolicy

if TYPE_CHECKING:
    from mairl.solvers.results import Equilibria, Equilibrium

SHOWN_EQUILIBRIA = 100
SHOWN_STATES = 20
SHOWN_LENGTH = 60  # of an exact algebraic number

_ENDINGS = {
    "timeout": "The time limit was reached.",
    "interrupt": "The search was interrupted.",
    "undecided": "The search could not go on.",
}


def report(result: Equilibria) -> str:
    lines = [_headline(result)]
    shown = 0
    groups = result.components or (tuple(range(len(result))),)
    is_grouped = result.components is not None and len(groups) < len(result)
    for number, group in enumerate(groups, 1):
        if is_grouped and shown < SHOWN_EQUILIBRIA:
            lines += ["", f"Connected set {number}"]
        for position in group[: max(0, SHOWN_EQUILIBRIA - shown)]:
            title = "Equilibrium" if len(result) == 1 else f"Equilibrium {position + 1}"
            lines += [""] * (not is_grouped)
            lines += ["  " * is_grouped + line for line in describe(result[position], title)]
        shown += len(group)
    if shown > SHOWN_EQUILIBRIA:
        lines += ["", f"... and {shown - SHOWN_EQUILIBRIA:,} more"]
    if result.attempt is not None:
        lines += ["", *describe(result.attempt, "Last policy")]
    remarks = [*_value(result), *(f"Note: {note}." for note in result.notes)]
    if claims := unchecked(result):
        remarks.append(
            f"Computed exactly, but with no certificate to check: {' and '.join(claims)}."
        )
    return "\n".join([*lines, *[""] * bool(remarks), *remarks])


def unchecked(result: Equilibria) -> list[str]:
    """The claims that the standalone checker cannot confirm."""
    claims = {
        "completeness": result.complete,
        "the irrational numbers": any(each.roots for each in result),
        "optimality": bool(result) and isinstance(result[0].policy, JointPolicy),
    }
    return [claim for claim, is_made in claims.items() if is_made]


def describe(equilibrium: Equilibrium, title: str) -> list[str]:
    game = equilibrium.game
    quality = "exact" if equilibrium.exact else f"gap at most {_upwards(equilibrium.gap)}"
    if equilibrium.roots is not None:
        quality = f"irrational; once rounded, {quality}"
    lines = [f"{title} ({quality})"]
    live = np.flatnonzero(~game.terminal).tolist()
    for state in live[:SHOWN_STATES]:
        play = _play(equilibrium, state)
        if game.n_states == 1:
            lines += [f"  {each}" for each in play]
        else:
            lines.append(f"  in {game.states[state]}: {'; '.join(play)}")
    if len(live) > SHOWN_STATES:
        lines.append(f"  ... and {len(live) - SHOWN_STATES:,} more states")
    if game.one_shot:
        payoffs = (f"{name} {short(own[0])}" for name, own in zip(game.players, equilibrium.values))
        lines.append(f"  payoffs: {', '.join(payoffs)}")
    return lines


def _headline(result: Equilibria) -> str:
    count, method = len(result), f"(method: {result.method})"
    things = result.covers.replace("equilibria", "equilibrium") if count == 1 else result.covers
    words = f"{count:,} {things}" if count else f"No {things}"
    if result.components is not None and (sets := len(result.components)) < count:
        words += f" in {sets:,} connected set{'s' * (sets > 1)}"
    if result.complete:
        return f"{words}, {'and no others' if count else 'as proven'} {method}."
    ending = _ENDINGS.get(result.stopped or "", "" if count else "The method did not converge.")
    return f"{words} found; there may be {'more' if count else 'some'} {method}. {ending}".strip()


def _play(equilibrium: Equilibrium, state: int) -> list[str]:
    game, policy = equilibrium.game, equilibrium.policy
    if isinstance(policy, JointPolicy):
        table = policy.table[state]
        joints = [tuple(joint) for joint in np.argwhere(table.signs).tolist()]
        names = (", ".join(own[a] for own, a in zip(game.actions, joint)) for joint in joints)
        return [f"{name}: {short(table[joint])}" for name, joint in zip(names, joints)]
    parts = []
    for player, (name, actions, own) in enumerate(zip(game.players, game.actions, policy)):
        used = np.flatnonzero(own[state].signs).tolist()
        chances = (
            f"{actions[a]} {_chance(equilibrium, player, state, a, own[state, a])}" for a in used
        )
        parts.append(f"{name} plays {actions[used[0]] if len(used) == 1 else ', '.join(chances)}")
    return parts


def _chance(
    equilibrium: Equilibrium, player: int, state: int, action: int, chance: Fraction
) -> str:
    if equilibrium.roots is None:
        return short(chance) if equilibrium.exact else to_decimal(chance)
    root = equilibrium.roots[player][state][action]
    if root.rational is not None:
        return short(root.rational)
    degree = root.degree
    text = str(root) if degree == 2 else ""
    return (
        f"{to_decimal(chance)} ({text if 0 < len(text) <= SHOWN_LENGTH else f'of degree {degree}'})"
    )


def _value(result: Equilibria) -> list[str]:
    if result.value is None:
        return []
    game, lines = result.game, []
    states = np.flatnonzero(~game.terminal if game.start is None else game.start.signs).tolist()
    for state in states[:SHOWN_STATES]:
        low, high = result.value[state]
        size = (
            for_people(low)
            if low == high
            else f"{to_decimal(low, 12)} (enclosed to {_upwards(high - low)})"
        )
        place = "" if game.n_states == 1 else f" in {game.states[state]}"
        lines.append(f"Value to {game.players[0]}{place}: {size}")
    return lines


def short(number: Fraction, length: int = 30) -> str:
    text = to_text(number)
    return text if len(text) <= length else f"about {to_decimal(number)}"


def _upwards(bound: Fraction) -> str:
    """A bound in a few digits, never rounded down."""
    return to_decimal(bound * Fraction(1005, 1000), 3)
