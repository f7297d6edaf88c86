"""Error propagation

A hat marks an estimate, and w is the discounted occupancy. In the counterexamples, `m` is the true
problem and `hat` the estimate.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from mairl.sampling import propagate_error, simulation_bound
from proofs_checks import (
    Model,
    Shape,
    assume,
    at_least,
    at_most,
    claim,
    equal,
    largest,
    span,
)
from proofs_checks.arithmetic import Table, fraction
from proofs_checks.ledger.notation import (
    CASES,
    IRREGULAR,
    TWO_BY_TWO,
    distance_to_feasible,
    indicator_E,
    penalty_A,
    unused,
)
from proofs_checks.strategies import problem_pairs

estimated = problem_pairs(reward="feasible", vary=["transitions", "policy"])
other_moves = problem_pairs(reward="feasible", vary=["transitions"], min_states=2)
other_world = problem_pairs(reward="general", vary=["transitions", "reward"])
solved_estimate = problem_pairs(reward="general", estimate_reward="feasible")


def printed_bound(m: Model, hat: Model, i: int, V: Table) -> Table:
    """A·|1_E - 1_Ê| + γ Σ V(s')·|P - P̂|."""
    changed = abs(indicator_E(m, i) - indicator_E(hat, i))
    return penalty_A(m, i) * changed + m.gamma * (abs(m.P - hat.P) @ V)


@claim(estimated, name="theorem-4.1", also="theorem-c.2")
def theorem_4_1(m: Model, hat: Model) -> Any:
    """Each feasible R has an R̂, feasible for the estimate, with
    |R - R̂| <= A·|1_E - 1_Ê| + γ Σ V(s')·|P - P̂| in every entry.

    It is read generously: with |V| for V, with the largest entry of the bound allowed in every
    entry, and only where Ê = E, so that the choice of A cannot matter. The left side is the
    distance to the nearest R̂, by exact LP. The bound sees the supports of the experts' policies,
    but not their probabilities.
    """
    assume(m.is_equilibrium, [equal(indicator_E(m, i), indicator_E(hat, i)) for i in m.players])
    bound = largest(printed_bound(m, hat, i, abs(m.V[i])) for i in m.players)
    distance = 0 if hat.replace(R=m.R).is_equilibrium else distance_to_feasible(m.R, hat)
    return at_most(distance, bound)


@claim(other_moves, name="theorem-4.1-sign")
def theorem_4_1_sign(m: Model, hat: Model) -> Any:
    """The bound of Theorem 4.1, with V as printed, is at least 0."""
    assume(m.is_equilibrium)
    return [at_least(printed_bound(m, hat, i, m.V[i]), 0) for i in m.players]


@claim(other_moves, name="theorem-4.1-scaling")
def theorem_4_1_scaling(m: Model, hat: Model) -> Any:
    """The step in its proof: R̂ stays feasible if each entry is scaled by Rmax/(Rmax + |its error|).

    Entries are scaled by different factors, which breaks the ties that feasibility needs.
    """
    assume(m.is_equilibrium, m.Rmax > 0)
    error = np.stack([m.gamma * ((m.P - hat.P) @ V) for V in m.V])
    assume(hat.replace(R=m.R + error).is_equilibrium)
    return equal(hat.replace(R=(m.R + error) * m.Rmax / (m.Rmax + abs(error))).gap, 0)


def repaired_bound(m: Model, hat: Model, i: int) -> Table:
    """γ|(P - P̂)V| + TV(π⁻ⁱ, π̂⁻ⁱ)·span Q(s, aⁱ, ·) + |D(s, aⁱ)|·1{πⁱ = 0 < π̂ⁱ}."""
    variation = m.per_state(abs(m.others(i) - hat.others(i)).reshape(m.S, -1).sum(1) / 2)
    spread = m.own(i, span(np.moveaxis(m.Q[i], i + 1, 1).reshape(m.S, m.A[i], -1), axis=2))
    newly_used = m.own(i, abs(m.D[i])) * unused(m, i) * (1 - unused(hat, i))
    return m.gamma * abs((m.P - hat.P) @ m.V[i]) + variation * spread + newly_used


def propagated(m: Model, hat: Model, bound: Any = None) -> Model:
    """The estimate, with the R̂ that the toolkit builds for it."""
    (game, policy, reward), (other_game, other_policy, _) = m.problem, hat.problem
    found = propagate_error(game, policy, reward, other_game, other_policy, bound=bound)
    return hat.replace(R=found.reward)


@claim(estimated, name="theorem-4.1-repaired", also="theorem-c.2-repaired", cases=CASES // 2)
def theorem_4_1_repaired(m: Model, hat: Model) -> Any:
    """Each feasible R has an R̂, feasible for the estimate, with |R - R̂| <= γ|(P - P̂)V| +
    TV(π⁻ⁱ, π̂⁻ⁱ)·span Q(s, aⁱ, ·) + |D(s, aⁱ)|·1{πⁱ = 0 < π̂ⁱ} in every entry.

    R̂ is that of `mairl.sampling.propagate_error`.
    """
    assume(m.is_equilibrium)
    moved = propagated(m, hat)
    yield equal(moved.gap, 0)
    yield [at_most(abs(m.R[i] - moved.R[i]), repaired_bound(m, hat, i)) for i in m.players]


@claim(estimated, name="theorem-4.1-scaling-repaired", cases=CASES // 2)
def theorem_4_1_scaling_repaired(m: Model, hat: Model) -> Any:
    """One factor for all entries keeps R̂ feasible and within Rmax, at twice the bound."""
    assume(m.is_equilibrium, m.Rmax > 0)
    scaled = propagated(m, hat, bound=fraction(m.Rmax))
    yield equal(scaled.gap, 0) & (scaled.Rmax <= m.Rmax)
    yield at_most(abs(m.R - scaled.R), 2 * largest(repaired_bound(m, hat, i) for i in m.players))


@claim(other_world, name="lemma-e.1", cases=CASES, prove=[TWO_BY_TWO, Shape((2, 1), states=2)])
def lemma_e_1(m: Model, hat: Model) -> Any:
    """V̂ - V = Σ w·(R̂ - R + γ(P̂ - P)V) for any policy, with w taken under P̂."""
    hat = hat.replace(pi=m.pi)
    for i in m.players:
        step = hat.R[i] - m.R[i] + m.gamma * ((hat.P - m.P) @ m.V[i])
        yield equal(hat.V[i] - m.V[i], hat.total(step))


@claim(other_world, name="lemma-e.1-under-p")
def lemma_e_1_under_p(m: Model, hat: Model) -> Any:
    """V̂ - V = Σ w·(R̂ - R + γ(P̂ - P)V) for any policy, with w taken under P.

    This is the other way to read Lemma E.1.
    """
    hat = hat.replace(pi=m.pi)
    for i in m.players:
        step = hat.R[i] - m.R[i] + m.gamma * ((hat.P - m.P) @ m.V[i])
        yield equal(hat.V[i] - m.V[i], m.total(step))


def in_both_worlds(m: Model, hat: Model, i: int) -> list[tuple[Model, Model]]:
    """π̂, then π̃ in which player i deviates to its policy in `m`; each in truth and as estimated."""
    return [(m.replace(pi=sigma.pi), sigma) for sigma in (hat, hat.deviate(i, m.pi[i]))]


@claim(solved_estimate, name="lemma-4.3", also="lemma-c.4")
def lemma_4_3(m: Model, hat: Model) -> Any:
    """If π̂ is an equilibrium of the estimate and π̃ a deviation from it, then
    V(π̃) - V(π̂) <= the sum over both policies of Σ w·(R - R̂ + γ(P̂ - P)V).

    The two errors need opposite signs, or absolute values.
    """
    assume(hat.is_equilibrium)
    for i in m.players:
        (obeys, _), (deviates, _) = worlds = in_both_worlds(m, hat, i)
        bound = sum(
            estimate.total(m.R[i] - hat.R[i] + m.gamma * ((hat.P - m.P) @ true.V[i]))
            for true, estimate in worlds
        )
        yield at_most(deviates.V[i] - obeys.V[i], bound)


@claim(
    solved_estimate,
    name="lemma-4.3-repaired",
    also="lemma-c.4-repaired",
    cases=CASES,
    prove=TWO_BY_TWO,
)
def lemma_4_3_repaired(m: Model, hat: Model) -> Any:
    """With d = R - R̂ + γ(P - P̂)V and w under P̂, V(π̃) - V(π̂) <= Σ w̃·d̃ - Σ ŵ·d̂.

    With one state P̂ = P, so the proof does not reach the term in P - P̂. That was only searched.
    """
    assume(hat.is_equilibrium)
    for i in m.players:
        (obeys, _), (deviates, _) = worlds = in_both_worlds(m, hat, i)
        obeying, deviating = (
            estimate.total(m.R[i] - hat.R[i] + m.gamma * ((m.P - hat.P) @ true.V[i]))
            for true, estimate in worlds
        )
        yield at_most(deviates.V[i] - obeys.V[i], deviating - obeying)


@claim(
    problem_pairs(reward="general", estimate_reward="feasible", max_players=2, **IRREGULAR),
    name="lemma-4.3-gap-repaired",
    cases=CASES // 4,
)
def lemma_4_3_gap_repaired(m: Model, hat: Model) -> Any:
    """An equilibrium π̂ of the estimate has a true gap of at most Σ w̃·|d̃| + Σ ŵ·|d̂|.

    The bound is that of `mairl.sampling.simulation_bound`.
    """
    assume(hat.is_equilibrium)
    (game, _, reward), (other_game, policy, other_reward) = m.problem, hat.problem
    bound = simulation_bound(game, policy, reward, other_game, other_reward).gap_bound
    return at_most(m.replace(pi=hat.pi).gap, bound)
