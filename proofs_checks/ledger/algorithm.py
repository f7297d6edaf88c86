"""The sampling algorithm

Algorithm 1 samples every state and joint action in each round, and stops once H·C is small. The
repair is the stopping rule of `mairl.uniform_sampling`, with its bounds ε_P and ε_π.
"""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from hypothesis import strategies as st

from mairl import sampling
from mairl.feasible import feasible_set
from proofs_checks import Draws, Model, assume, at_most, claim, probability
from proofs_checks.arithmetic import Table, fraction
from proofs_checks.ledger.notation import (
    CASES,
    accuracies,
    divergence,
    outwards,
    printed_settings,
    risks,
    upper,
)
from proofs_checks.strategies import problem_pairs, problems

one_shot = problems(
    states=1, discount=0, players=2, max_actions=2, policy="uniform", reward="feasible"
)
runnable = problems(max_players=2, max_states=2, max_actions=2, reward="feasible", bound=1)


@claim(
    problem_pairs(reward="feasible", estimate_reward="feasible"),
    name="definition-4.3",
    also="definition-d.1",
)
def definition_4_3(m: Model, hat: Model) -> Any:
    """An estimate that is (0, δ, N)-correct recovers only rewards that explain the expert.

    The criterion asks that each true R have a recovered R̂, and each R̂ a true R, such that an
    equilibrium of R̂ has no gap under R. The reward 0 does that for any estimate, with no data.
    """
    assume(m.is_equilibrium, hat.is_equilibrium)
    assume(hat.replace(R=0, pi=m.pi).is_equilibrium, m.gap == 0)  # R̂ = 0 serves each R
    assume(m.replace(R=0, pi=hat.pi).gap == 0)  # R = 0 serves each R̂
    return at_most(m.replace(R=hat.R).gap, 0)


def largest_divergences(seen: list[Table], laws: list[Table]) -> tuple[float, float]:
    """The largest summed KL of any row, and of any row in which two outcomes were seen."""
    rows = zip(zip(*seen), zip(*laws))
    found = [
        (float(upper(sum(map(divergence, qs, ps)))), any(max(q) < 1 for q in qs)) for qs, ps in rows
    ]
    return max(kl for kl, _ in found), max(kl * is_random for kl, is_random in found)


@claim(
    problem_pairs(vary=["transitions", "policy"], max_players=2),
    name="definition-4.3-repaired",
    also="definition-d.1-repaired",
    cases=CASES,
)
def definition_4_3_repaired(hat: Model, m: Model) -> Any:
    """If the estimates are within their KL radii, then for every bounded reward the gap of π̂ moves
    by at most ε_P between P and P̂, and the true gap by at most ε_π between π and π̂.

    The radii here are the divergences themselves, and the bounds are
    `mairl.sampling.worst_row_error`.
    """
    assume(m.P[hat.P > 0] > 0, [own[seen > 0] > 0 for own, seen in zip(m.pi, hat.pi)])
    moves = largest_divergences([hat.P.reshape(-1, m.S)], [m.P.reshape(-1, m.S)])
    plays = largest_divergences(list(hat.pi), list(m.pi))
    eps_P, eps_pi = map(outwards, sampling.worst_row_error(*moves, *plays, float(m.gamma)))
    imitated = m.replace(pi=hat.pi).gap
    yield at_most(abs(imitated - hat.replace(R=m.R).gap), eps_P * m.Rmax)
    yield at_most(abs(imitated - m.gap), eps_pi * m.Rmax)


def chance_of_large_gap(m: Model, draws: int, allowed: Any) -> Any:
    """The chance that a one-shot game's empirical policy has a gap above `allowed(counts)`."""

    def is_large(*counts: Table) -> bool:
        return bool(m.replace(pi=[each / draws for each in counts]).gap > allowed(counts))

    return probability(is_large, *(Draws(own[0], draws) for own in m.pi), runs=400)


def chance_that_printed_rule_fails(m: Model, epsilon: Any, delta: Any, *, halve: bool) -> Any:
    assume(m.is_equilibrium, m.Rmax > 0)
    settings = printed_settings(m, delta)
    rounds = sampling.printed_rounds(epsilon=fraction(epsilon), halve=halve, **settings)
    return chance_of_large_gap(m, rounds, lambda _: epsilon)


@claim(one_shot, accuracies, risks, name="corollary-d.1")
def corollary_d_1(m: Model, epsilon: Any, delta: Any) -> Any:
    """Once H·C <= ε/2, the empirical policy has a true gap above ε with probability at most δ.

    Knowing an expert's support does not give its probabilities. Every outcome is enumerated.
    """
    return at_most(chance_that_printed_rule_fails(m, epsilon, delta, halve=True), delta)


@cache
def _policy_error(draws: int, distinct: tuple[int, ...], counts: tuple[int, ...], risk: Any) -> Any:
    kappa = float(sampling.kl_radius(draws, distinct, counts, float(risk)).sum())
    return outwards(sampling.worst_row_error(0, 0, kappa, kappa * (max(distinct) > 1), 0)[1])


@claim(
    problems(states=1, discount=0, actions=(2, 2), policy="mixed", reward="feasible"),
    st.sampled_from([500, 10_000]),
    name="corollary-d.1-repaired",
    cases=15,
)
def corollary_d_1_repaired(m: Model, draws: int) -> Any:
    """The empirical policy has a true gap above ε_π with probability at most δ = 1/10.

    The probability is simulated, in one-shot games with up to 10,000 draws.
    """
    assume(m.is_equilibrium, m.Rmax > 0)
    delta = Fraction(1, 10)

    def eps_pi(counts: tuple[Table, ...]) -> Any:
        distinct = tuple(int(np.count_nonzero(each)) for each in counts)
        return m.Rmax * _policy_error(draws, distinct, m.A, delta / m.n)

    return at_most(chance_of_large_gap(m, draws, eps_pi), delta)


@claim(one_shot, accuracies, risks, name="algorithm-1")
def algorithm_1(m: Model, epsilon: Any, delta: Any) -> Any:
    """When Algorithm 1 stops, at H·C <= ε in its listing, the empirical policy has a true gap
    above ε with probability at most δ.
    """
    return at_most(chance_that_printed_rule_fails(m, epsilon, delta, halve=False), delta)


def sound_run(m: Model, epsilon: Any, seed: int) -> sampling.Run:
    """A run that misleads with probability at most 10⁻⁹, so that a failure is a refutation."""
    simulator = sampling.Simulator(m.problem.game, m.problem.policy)
    return sampling.uniform_sampling(simulator, epsilon=fraction(epsilon), delta=1e-9, seed=seed)


@claim(runnable, accuracies, st.integers(0, 63), name="algorithm-1-repaired", cases=15)
def algorithm_1_repaired(m: Model, epsilon: Any, seed: int) -> Any:
    """When `mairl.uniform_sampling` stops, the expert has a true gap of at most ε under every
    recovered reward, and the estimated policy under every true feasible reward.

    The run has δ = 10⁻⁹. The worst of all rewards bounded by 1 is found by exact LP.
    """
    run, (game, policy, _) = sound_run(m, epsilon, seed), m.problem
    assume(run.reached)
    yield at_most(run.recovered_set().worst_gap(policy, game=game).high, epsilon)
    yield at_most(feasible_set(game, policy, bound=1).worst_gap(run.policy).high, epsilon)


@claim(
    problems(min_players=2, reward="common"),
    accuracies,
    risks,
    name="theorem-5.2",
    also="theorem-d.3",
)
def theorem_5_2(m: Model, epsilon: Any, delta: Any) -> Any:
    """Algorithm 1 stops within its printed total of samples, 128·S|A|·K·ln(64·K·r) + ..., where
    K = γ²Rmax²H⁴/ε².

    The theorem's other half, that the result is correct, falls with Corollary D.1. Only cases with
    K >= 1 count, and only transition samples, against the listing's earlier stop.
    """
    assume((m.gamma * m.Rmax * m.H**2 / epsilon) ** 2 >= 1)
    settings: dict[str, Any] = {**printed_settings(m, delta), "epsilon": fraction(epsilon)}
    used = sampling.printed_rounds(halve=False, **settings) * math.prod(m.shape)
    return at_most(used, math.ceil(sampling.printed_total(**settings)))


@claim(
    runnable,
    accuracies,
    st.integers(0, 63),
    name="theorem-5.2-repaired",
    also="theorem-d.3-repaired",
    cases=15,
)
def theorem_5_2_repaired(m: Model, epsilon: Any, seed: int) -> Any:
    """`mairl.uniform_sampling` stops within the total that `mairl.sampling.plan` forecasts."""
    run = sound_run(m, epsilon, seed)
    total = sampling.plan(m.problem.game, epsilon=fraction(epsilon), delta=1e-9).uniform_at_most
    return run.reached, at_most(run.samples, total)
