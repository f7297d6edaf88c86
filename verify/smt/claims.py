"""The claim "this policy is within ε of an equilibrium", written out for an SMT solver.

The text holds the game's own numbers and no answer of ours. It asks for V, the policy's values,
and any W that no deviation improves on. The least such W is the best response's value, so the text
is satisfiable exactly when the gap is at most ε.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from verify import bellman
from verify.arguments import require_start
from verify.game import Game
from verify.numbers import exact
from verify.play import as_policy, as_reward
from verify.rationals import Rationals
from verify.smt.text import constant, declaration, script, total


def nash_smtlib(
    game: Game,
    policy: Any,
    reward: Any,
    *,
    epsilon: Any = 0,
    concept: str = "nash",
    from_start: bool = False,
) -> str:
    """SMT-LIB text that is satisfiable exactly when `certify` with these arguments says yes."""
    play, table = as_policy(game, policy), as_reward(game, reward)
    concept = bellman.as_concept(concept)
    if concept == "nash":
        bellman.require_product(game, play)
    require_start(game.start, from_start)
    limit = constant(exact(epsilon, "epsilon"))
    declarations: list[str] = []
    claims: list[str] = []
    for i, name in enumerate(game.players):
        for s, state in enumerate(game.states):
            declarations.append(declaration(f"v{i}_{s}", f"value to {name} in {state}"))
            declarations.append(declaration(f"w{i}_{s}", "at least the best response's value"))
        claims += _bellman(bellman.Deviations(game, play, i, concept), table[i], declarations)
        gains = [f"(- w{i}_{s} v{i}_{s})" for s in range(game.n_states)]
        if from_start and game.start is not None:
            gains = [total(zip(game.start.tolist(), gains))]
        claims += [f"(<= {gain} {limit})" for gain in gains]
    return script(f"sat exactly if the {concept} gap is at most {limit}", declarations, claims)


def _bellman(
    deviations: bellman.Deviations, reward: Rationals, declarations: list[str]
) -> Iterator[str]:
    game, i, steps = deviations.game, deviations.player, deviations.game.transitions
    indptr, symbols = steps.indptr.tolist(), [f"w{i}_{s}" for s in steps.indices.tolist()]
    moves = list(zip(steps.data.tolist(), symbols))
    q = [
        total([(1, constant(payoff)), (game.discount, total(moves[begin:end]))])
        for payoff, begin, end in zip(reward.ravel().tolist(), indptr, indptr[1:])
    ]
    options = bellman.own_first(np.array(q, dtype=object).reshape(game.shape), i)
    joint = deviations.own_first(deviations.joint).reshape(game.n_states, -1).tolist()
    for s, by_signal in enumerate(deviations.weights.tolist()):
        obeying = total(zip(joint[s], options[s].ravel()))
        yield f"(= v{i}_{s} {obeying.replace('w', 'v')})"
        yield f"(>= w{i}_{s} {obeying})"
        signals = [f"m{i}_{s}_{g}" for g in range(len(by_signal))]
        declarations += map(declaration, signals)
        for signal, weights in zip(signals, by_signal):
            for option in options[s][game.available[i][s]]:
                yield f"(>= {signal} {total(zip(weights, option))})"
        yield f"(>= w{i}_{s} {total((1, signal) for signal in signals)})"
