"""Conditions in the discount, on the standard game with a pure policy whose actions earn a bonus,
so that it is an equilibrium at some discounts. The peer is a SymPy script that gets the
averaged tables ready-made: `Matrix.LUsolve` for the values, `cancel` for each gain, and `solveset`
on [0, 1). It runs in its own process, after its imports, and is stopped after 40 s. A second
script is SymPy at its best: `DomainMatrix.solve_den` over polynomials, then `Poly.intervals` to
isolate the roots, which is less than the whole job. SymPy is all that this needs.
"""

import signal
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import mairl
from benchmarks import games
from benchmarks.harness import Row, best_time, isolated

TITLE = "Conditions as formulas"
_CAP = 40


def threshold_game(states: int) -> mairl.Problem:
    """The bonus is the span of the rewards, so the policy is an equilibrium with no future."""
    arrays = games.with_pure_policy(games.standard(states))
    used = np.stack(np.broadcast_arrays(arrays.policy[0][:, :, None], arrays.policy[1][:, None]))
    return mairl.Problem(arrays.game(), arrays.policy, arrays.reward + 18 * used.astype(int))


def _tables(states: int) -> tuple[Any, list[Any], list[tuple[int, int, Any, Any]]]:
    """The policy's chain, each player's rewards, and each deviation's reward and next states."""
    import sympy

    game, policy, reward = threshold_game(states)
    steps = game.transitions.dense().reshape(*game.shape, states).fractions()
    rewards, picks = reward.fractions(), np.stack([own.argmax(1) for own in policy], axis=1)
    played = [(state, *joint) for state, joint in enumerate(picks.tolist())]
    deviations = [
        (player, place[0], sympy.Rational(rewards[player][moved]), sympy.Matrix([steps[moved]]))
        for place in played
        for player, count in enumerate(game.action_counts)
        for action in range(count)
        if (moved := (*place[: player + 1], action, *place[player + 2 :])) != place
    ]
    earned = [sympy.Matrix([own[place] for place in played]) for own in rewards]
    return sympy.Matrix([steps[place] for place in played]), earned, deviations


class _Stopped(BaseException):
    """Not an Exception, which SymPy might catch."""


def _start_clock() -> float:
    def stop(*_: object) -> None:
        raise _Stopped

    signal.signal(signal.SIGALRM, stop)
    signal.alarm(_CAP)
    return time.perf_counter()


def _capped(work: Callable[[int], float], states: int) -> dict[str, Any]:
    try:
        return {"theirs": work(states)}
    except _Stopped:
        return {"theirs": _CAP, "capped": True}


def with_lusolve(states: int) -> float:
    import sympy

    chain, earned, deviations = _tables(states)
    start, discount = _start_clock(), sympy.Symbol("discount", real=True)
    system = sympy.eye(states) - discount * chain
    values = [system.LUsolve(own).applyfunc(sympy.cancel) for own in earned]
    allowed = sympy.Interval.Ropen(0, 1)
    for player, state, now, following in deviations:
        gain = now + discount * (following * values[player])[0] - values[player][state]
        allowed &= sympy.solveset(sympy.cancel(gain) <= 0, discount, sympy.Interval.Ropen(0, 1))
    return time.perf_counter() - start


def with_domain_matrix(states: int) -> float:
    import sympy
    from sympy.polys.matrices import DomainMatrix

    chain, earned, deviations = _tables(states)
    start, symbol = _start_clock(), sympy.Symbol("discount")
    ring = sympy.QQ[symbol]
    system, right = (
        DomainMatrix.from_Matrix(each).convert_to(ring)
        for each in (sympy.eye(states) - symbol * chain, sympy.Matrix.hstack(*earned))
    )
    solved, determinant = system.solve_den(right)
    values = solved.transpose().to_list()
    for player, state, now, following in deviations:
        ahead = sum(ring(chance) * v for chance, v in zip(following, values[player]) if chance)
        gain = ring(now) * determinant + ring.gens[0] * ahead - values[player][state]
        sympy.Poly(gain.to_dense(), symbol, domain=sympy.QQ).intervals(inf=0, sup=1)
    return time.perf_counter() - start


def _peer(work: Callable[[int], float], states: int) -> dict[str, Any]:
    finished: Any = isolated(_capped, work, states)
    return {"theirs": _CAP, "capped": True} if finished is None else finished[0]


def _conditions(states: int) -> float:
    problem = threshold_game(states)
    return best_time(lambda: repr(mairl.conditions(mairl.Problem(*problem), "discount")))


def rows() -> Iterator[Row]:
    ours = {states: _conditions(states) for states in (10, 30, 100)}
    plain = _peer(with_lusolve, 10)
    yield Row("conditions, 10 states", ours[10], "SymPy LUsolve, solveset", target=10, **plain)
    yield Row("conditions, 30 states", ours[30], "the same at 10 states", target=1, **plain)
    for states in (10, 30):
        best = _peer(with_domain_matrix, states)
        yield Row(
            f"conditions, {states} states", ours[states], "SymPy DomainMatrix", target=2, **best
        )
    yield Row("conditions, 100 states", ours[100], "SymPy DomainMatrix at 30 states", **best)
