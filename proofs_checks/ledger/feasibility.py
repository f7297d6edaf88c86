"""The feasible set

A reward is feasible if the experts' policy is a Nash equilibrium under it. E is the event that
player i never plays its part of a joint action, while the others may play theirs.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from hypothesis import strategies as st

from mairl.feasible import feasible_set
from proofs_checks import Model, array, assume, at_least, at_most, claim, equal, exists, iff
from proofs_checks.arithmetic import largest, resolvent
from proofs_checks.ledger.notation import (
    CASES,
    IRREGULAR,
    TWO_BY_TWO,
    indicator_E,
    shaping,
    unused,
)
from proofs_checks.strategies import problem_pairs, problems

feasible = problems(reward="feasible")
small = problems(max_players=2, max_states=2)
parts = problem_pairs(vary=["reward"], reward="general", estimate_reward="general")


@claim(problems(max_states=2, **IRREGULAR), name="definition-4.1", cases=CASES // 2)
def definition_4_1(m: Model) -> Any:
    """A reward is in the feasible set exactly if no player gains by any deviation, from any state.

    The set is `mairl.feasible_set`, and every deterministic deviation is tried.
    """
    game, policy, reward = m.problem
    stable = [at_most(d.V[i], m.V[i]) for i in m.players for d in m.pure_deviations(i)]
    return iff(reward in feasible_set(game, policy), stable)


@claim(problems(**IRREGULAR), name="lemma-4.1", also="lemma-c.1", cases=CASES, prove=TWO_BY_TWO)
def lemma_4_1(m: Model) -> Any:
    """A reward is feasible exactly if D(s, b) = 0 where π(b|s) > 0, and D(s, b) <= 0 elsewhere."""
    conditions = [equal(m.pi[i] * m.D[i], 0) & at_most(m.D[i], 0) for i in m.players]
    return iff(m.is_equilibrium, conditions)


@claim(small, name="theorem-c.1", cases=CASES, prove=TWO_BY_TWO)
def theorem_c_1(m: Model) -> Any:
    """π is an equilibrium exactly if (π - π̃)(I - γPπ)⁻¹R >= 0 whenever π̃ has a player always play
    one action.
    """

    def matrix(model: Model) -> Any:  # S by S|A|
        blocks = np.eye(m.S, dtype=int)[:, :, None] * model.joint.reshape(m.S, -1)
        return blocks.reshape(m.S, -1)

    pi = matrix(m)
    solved = resolvent(m.gamma, m.P.reshape(-1, m.S) @ pi, m.R.reshape(m.n, -1).T)
    rows = [
        at_least((pi - matrix(m.deviate(i, always))) @ solved[:, i], 0)
        for i in m.players
        for always in np.eye(m.A[i], dtype=int)
    ]
    return iff(m.is_equilibrium, rows)


@claim(feasible, name="lemma-c.2")
def lemma_c_2(m: Model) -> Any:
    """If a reward is feasible, then Q = V - A·1_E for some V(s) and A(s, a) >= 0.

    Only the average of Q over the others' actions is constrained, not each entry.
    """
    assume(m.is_equilibrium)
    for i in m.players:
        yield exists(
            lambda V, A, i=i: equal(m.Q[i], m.per_state(V) - A * indicator_E(m, i)),
            such_that=lambda V, A: at_least(A, 0),
            V=m.S,
            A=m.shape,
        )


@claim(feasible, name="lemma-c.2-repaired", cases=CASES, prove=TWO_BY_TWO)
def lemma_c_2_repaired(m: Model) -> Any:
    """If a reward is feasible, then Q = V - A(s, aⁱ)·1{πⁱ(aⁱ|s) = 0} + Z, where A >= 0 and Z
    averages to 0 over the others' actions.
    """
    assume(m.is_equilibrium)
    for i in m.players:
        A = m.own(i, -m.D[i])
        Z = m.Q[i] - m.per_state(m.V[i]) + A * unused(m, i)
        yield at_least(A, 0) & equal(m.average(i, Z), 0)


@claim(feasible, name="lemma-4.2", also="lemma-c.3")
def lemma_4_2(m: Model) -> Any:
    """If a reward is feasible, then R = V - γPV - A·1_E for some V(s) and A(s, a) >= 0.

    This is the "only if" half. The sides shown are those of the V and A that come nearest.
    """
    assume(m.is_equilibrium)
    for i in m.players:
        yield exists(
            lambda V, A, i=i: equal(m.R[i], shaping(m, V) - A * indicator_E(m, i)),
            such_that=lambda V, A: at_least(A, 0),
            V=m.S,
            A=m.shape,
        )


@claim(parts, name="lemma-4.2-if", cases=CASES, prove=TWO_BY_TWO)
def lemma_4_2_if(m: Model, other: Model) -> Any:
    """Every reward V - γPV - A·1_E with A >= 0 is feasible.

    The two drawn rewards only supply an arbitrary V and A.
    """
    V, A = m.R.reshape(m.n, m.S, -1)[:, :, 0], abs(other.R)
    built = m.replace(R=[shaping(m, V[i]) - A[i] * indicator_E(m, i) for i in m.players])
    return equal(built.W, built.V)


@claim(
    problems(**IRREGULAR),
    st.integers(0, 3),
    name="lemma-4.2-repaired",
    also="lemma-c.3-repaired",
    cases=CASES // 2,
)
def lemma_4_2_repaired(m: Model, shift: int) -> Any:
    """The feasible rewards are exactly V - γPV - A(s, aⁱ)·1{πⁱ(aⁱ|s) = 0} + Z, where A >= 0 and Z
    averages to 0 over the others' actions.

    `FeasibleSet.compose` builds a reward from arbitrary parts, and `decompose` finds the parts.
    """
    game, policy, reward = m.problem
    rewards, corner = feasible_set(game, policy), reward.reshape(m.n, m.S, -1)[:, :, 0]
    built = rewards.compose(corner, [abs(own - shift) for own in policy], reward)
    yield equal(m.replace(R=built).gap, 0)
    if m.is_equilibrium:
        found = rewards.decompose(reward)
        for i in m.players:
            V, A, Z = map(array, (found.potential[i], found.penalties[i], found.free[i]))
            rebuilt = shaping(m, V) - m.own(i, A) * unused(m, i) + Z
            yield equal(m.R[i], rebuilt * game.playable)
            yield at_least(A, 0) & equal(m.average(i, Z), 0)


@claim(name="definition-4.2")
def definition_4_2(m: Model) -> Any:
    """The gap, max over i and σ of V(σ, π⁻ⁱ) - V(π), is one number, though it names no state."""
    by_state = largest(m.W - m.V, axis=0)
    return equal(by_state, by_state[0])


@claim(problems(**IRREGULAR), name="definition-4.2-repaired", cases=CASES, prove=TWO_BY_TWO)
def definition_4_2_repaired(m: Model) -> Any:
    """With the maximum over states too, 0 <= g <= Gap <= g/(1-γ), where g is the largest D."""
    g = m.one_step_gap
    return at_least(g, 0) & at_most(g, m.gap) & at_most(m.gap, m.H * g)
