"""Questions about equilibria as SMT-LIB text. Variables are numbered, so no user's name enters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from verify.equilibria.algebraic import Algebraic
from verify.equilibria.blocks import onward
from verify.equilibria.polynomials import Terms
from verify.game import Game
from verify.numbers import integer_text
from verify.rationals import Rationals

if TYPE_CHECKING:
    from verify.equilibria.supports import AlgebraicPolicy


def number(value: Any) -> str:
    text = integer_text(abs(int(value.numerator)))
    if value.denominator != 1:
        text = f"(/ {text} {integer_text(int(value.denominator))})"
    return f"(- {text})" if value < 0 else text


def apply(operator: str, operands: Iterable[str]) -> str:
    """A sum, product or conjunction. The standard wants at least two operands."""
    given = list(operands) or [{"+": "0", "*": "1", "and": "true"}[operator]]
    return given[0] if len(given) == 1 else f"({operator} {' '.join(given)})"


def polynomial(terms: Terms, names: Sequence[str]) -> str:
    def monomial(powers: tuple[int, ...], factor: Any) -> str:
        repeated = (name for name, power in zip(names, powers) for _ in range(power))
        return apply("*", [number(factor), *repeated])

    return apply("+", (monomial(*term) for term in terms))


def differs(names: Sequence[str], values: Sequence[Algebraic]) -> str:
    """That the variables are not at this point."""

    def equals(name: str, value: Algebraic) -> str:
        if value.rational is not None:
            return f"(= {name} {number(value.rational)})"
        low, high = map(number, value.bracket())
        terms = [((power,), factor) for power, factor in enumerate(value.coefficients)]
        return f"(and (= {polynomial(terms, [name])} 0) (< {low} {name} {high}))"

    return f"(not {apply('and', map(equals, names, values))})"


def script(names: Iterable[str], facts: Iterable[str]) -> str:
    lines = [f"(declare-const {name} Real)" for name in names]
    return "\n".join([*lines, *(f"(assert {fact})" for fact in facts), ""])


def another_equilibrium(
    game: Game, reward: Rationals, known: Iterable[AlgebraicPolicy], *, pure: bool = False
) -> str:
    """A script that is unsatisfiable exactly when there is no (pure) equilibrium but the known.

    It states the definition, with values as unknowns, and shares nothing with the search.
    """
    slots = [
        (player, state, action)
        for player, available in enumerate(game.available)
        for state, action in np.argwhere(available).tolist()
    ]
    chances = [_chance(*slot) for slot in slots]
    values = [_value(*slot) for slot in np.ndindex(game.n_players, game.n_states)]
    facts = [f"(or (= {p} 0) (= {p} 1))" if pure else f"(>= {p} 0)" for p in chances]
    for player, state in np.ndindex(game.n_players, game.n_states):
        facts += _best_response(game, reward, player, state)
    facts += [differs(chances, [each[k][s][a] for k, s, a in slots]) for each in known]
    return (
        "; Is there a stationary equilibrium besides those excluded at the end?\n"
        "; p_i_s_a is the chance that player i plays action a in state s; v_i_s is its value.\n"
        f"(set-logic QF_NRA)\n{script([*chances, *values], facts)}(check-sat)\n"
    )


def _best_response(game: Game, reward: Rationals, player: int, state: int) -> Iterator[str]:
    open_actions = [np.flatnonzero(available[state]).tolist() for available in game.available]
    worth: dict[int, list[str]] = {action: [] for action in open_actions[player]}
    for picks in np.ndindex(*map(len, open_actions)):
        joint = [own[pick] for own, pick in zip(open_actions, picks)]
        others = [_chance(k, state, action) for k, action in enumerate(joint) if k != player]
        outcome = [number(reward[(player, state, *joint)])]
        outcome += [f"(* {number(p)} {_value(player, s)})" for s, p in onward(game, state, joint)]
        worth[joint[player]].append(apply("*", [*others, apply("+", outcome)]))
    yield f"(= {apply('+', (_chance(player, state, action) for action in worth))} 1)"
    for action, parts in worth.items():
        sides = f"{apply('+', parts)} {_value(player, state)}"
        yield f"(<= {sides})"
        yield f"(or (= {_chance(player, state, action)} 0) (= {sides}))"


def _chance(player: int, state: int, action: int) -> str:
    return f"p_{player}_{state}_{action}"


def _value(player: int, state: int) -> str:
    return f"v_{player}_{state}"
