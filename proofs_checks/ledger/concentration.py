"""Concentration

N counts samples, δ is the risk and H = 1/(1-γ). The symbols l, ξ and C are defined in
`proofs_checks/ledger/notation.py`.
"""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st

from mairl.sampling import kl_radius, mean_error, printed_width
from proofs_checks import (
    Draws,
    Model,
    above,
    array,
    assume,
    at_least,
    at_most,
    below,
    claim,
    exp,
    largest,
    log,
    number,
    probability,
    probability_ever,
    sqrt,
)
from proofs_checks.arithmetic import Table
from proofs_checks.ledger import notation
from proofs_checks.ledger.notation import CASES, indicator_E, outwards, pi_min, risks, upper
from proofs_checks.ledger.propagation import repaired_bound
from proofs_checks.strategies import distributions, problem_pairs, problems
from verify.game import Game
from verify.problem import Problem
from verify.rationals import Rationals

experts = problems(states=1, discount=0, min_players=2, reward="common")
laws = st.integers(2, 3).flatmap(distributions)


@claim(problems(reward="common"), name="assumption-5.1")
def assumption_5_1(m: Model) -> Any:
    """Any expert's probabilities lie in {0} ∪ [π_min, 1), for some π_min > 0.

    An assumption cannot be false, so this asks whom it excludes: every expert that is ever pure.
    """
    return [below(own[own > 0], 1) for own in m.pi]


@claim(problems(reward="common"), name="assumption-5.1-repaired", cases=CASES // 4)
def assumption_5_1_repaired(m: Model) -> Any:
    """Any expert's probabilities lie in {0} ∪ [π_min, 1], for some π_min > 0."""
    return above(pi_min(m), 0), [at_most(own, 1) for own in m.pi]


@claim(experts, risks, name="lemma-e.2", cases=CASES)
def lemma_e_2(m: Model, delta: Any) -> Any:
    """For a fixed joint action and N > max(1, ln((n-1)/δ) / ln(1/(1-π_min))), 1_E = 1_Ê with
    probability above 1 - δ.

    The probability is exact, at the least such N, for the first joint action.
    """
    threshold = log((m.n - 1) / delta) / -log(1 - pi_min(m)) if pi_min(m) < 1 else 0
    N = max(1, int(upper(threshold))) + 1
    missed = [(1 - own[0, 0]) ** N for own in m.pi]
    sightings = [Draws([1 - chance, chance], 1) for chance in missed]
    for i in m.players:
        truth = bool(indicator_E(m, i).flat[0])

        def agrees(*seen: Table, i: int = i, truth: bool = truth) -> bool:
            return truth == all(bool(each[0]) != (j == i) for j, each in enumerate(seen))

        yield below(1 - probability(agrees, *sightings), delta)


class UniformChain(NamedTuple):
    """One action, every next state equally likely, and a reward of 1, so that V = H."""

    states: int
    draws: int

    @property
    def problem(self) -> Problem:
        steps = Rationals(np.ones((self.states, 1, self.states), dtype=np.int64), self.states)
        return Problem(Game(steps, Fraction(1, 2)), "uniform", [[[1]] * self.states])


@cache
def _partitions(items: int) -> list[int]:
    """Stirling's numbers: the ways to split the items into 0, 1, 2, ... groups."""
    fewer = _partitions(items - 1) if items else []
    return [k * a + b for k, (a, b) in enumerate(zip([*fewer, 0], [int(not items), *fewer]))]


def chance_of_small_error(chain: UniformChain, delta: Any, c: int) -> Any:
    """The exact chance that one row has Σ|P - P̂|·V <= H·Rmax·sqrt(c·l/N).

    If N <= S draws show k states, then Σ|P - P̂| = 2(1 - k/S).
    """
    S, N = chain
    assume(N <= S)
    ways = array([math.perm(S, k) * count for k, count in enumerate(_partitions(N))])
    allowed = sqrt(c * notation.level_l(S, N, delta) / N)
    within = (way for k, way in enumerate(ways) if Fraction(2 * (S - k), S) <= allowed)
    return number(sum(within)) / S**N


chains = st.builds(UniformChain, st.integers(1, 512), st.integers(1, 128))


@claim(chains, risks, name="theorem-5.1")
def theorem_5_1(chain: UniformChain, delta: Any) -> Any:
    """With probability at least 1 - δ, Σ|(P - P̂)V| <= H·Rmax·sqrt(2l/N) for every row and N.

    The bound lacks a factor near sqrt(S), so the search is among large uniform chains. The left
    side is the exact probability for one row and one N.
    """
    return at_least(chance_of_small_error(chain, delta, c=2), 1 - delta)


@claim(chains, risks, name="theorem-d.1")
def theorem_d_1(chain: UniformChain, delta: Any) -> Any:
    """With probability at least 1 - δ, Σ|(P - P̂)V| <= H·Rmax·sqrt(8l/N) for every row and N.

    This is the appendix's form of Theorem 5.1. The larger constant only delays the failure.
    """
    return at_least(chance_of_small_error(chain, delta, c=8), 1 - delta)


def in_form_of_lemma_4_2(problem: Problem) -> Problem:
    """The one-shot problem with R = V - A·1_E, where V and A are read off its reward."""
    m = Model.of(problem)
    return m.replace(R=[R.flat[0] - abs(R) * indicator_E(m, i) for i, R in enumerate(m.R)]).problem


@claim(experts.map(in_form_of_lemma_4_2), risks, name="theorem-5.1-support")
def theorem_5_1_support(m: Model, delta: Any) -> Any:
    """With probability at least 1 - δ, |1_E - 1_Ê|·A <= H·Rmax·1{N <= max(1, ξ)}.

    It is tried at N = 1, on rewards that have the form of Lemma 4.2. With rewards of either sign,
    A can reach 2·H·Rmax. For rewards in [0, Rmax] this objection does not arise.
    """

    def holds(*counts: Table) -> Any:
        hat = m.replace(pi=counts)
        changes = (abs(indicator_E(m, i) - indicator_E(hat, i)) for i in m.players)
        errors = (change * notation.penalty_A(m, i) for i, change in enumerate(changes))
        return largest(errors) <= m.H * m.Rmax

    return at_least(probability(holds, *(Draws(own[0], 1) for own in m.pi)), 1 - delta)


@cache
def _likelihood_limit(draws: int, distinct: int, outcomes: int, delta: Any) -> Any:
    """exp(Nκ), or None where κ is infinite."""
    kappa = float(kl_radius(draws, distinct, outcomes, float(delta)))
    return None if math.isinf(kappa) else exp(draws * outwards(kappa))


def outside_radius(counts: Table, law: Table, delta: Any) -> bool:
    """Whether KL(empirical ‖ law) > κ. Times N, the left side is the log of a rational."""
    N, seen = int(counts.sum()), [(int(k), p) for k, p in zip(counts, law) if k]
    limit = _likelihood_limit(N, len(seen), len(law), delta)
    return limit is not None and bool(math.prod((k / (N * p)) ** k for k, p in seen) > limit)


@claim(
    laws,
    risks,
    st.integers(1, 16),
    name="theorem-5.1-repaired",
    also="theorem-d.1-repaired",
    cases=CASES // 2,
)
def theorem_5_1_repaired(law: Table, delta: Any, draws: int) -> Any:
    """With probability at least 1 - δ, KL(P̂ ‖ P) <= κ at all times.

    κ is `mairl.sampling.kl_radius`. The probability is exact, over every path of up to 16 draws.
    """
    ever = probability_ever(lambda counts: outside_radius(counts, law, delta), Draws(law, draws))
    return at_most(ever, delta)


@claim(distributions(4, kind="mixed"), risks, name="theorem-5.1-repaired-large", cases=10)
def theorem_5_1_repaired_large(law: Table, delta: Any) -> Any:
    """With probability at least 1 - δ, KL(P̂ ‖ P) <= κ after 100 draws of four outcomes.

    Those are too many to enumerate, so the probability is simulated.
    """
    missed = probability(lambda counts: outside_radius(counts, law, delta), Draws(law, 100))
    return at_most(missed, delta)


@claim(
    distributions(3),
    distributions(3, kind="mixed"),
    st.tuples(*[st.integers(0, 7)] * 3),
    name="theorem-5.1-values-repaired",
    cases=CASES,
)
def theorem_5_1_values_repaired(seen: Table, law: Table, values: tuple[int, ...]) -> Any:
    """KL(P̂ ‖ P) <= κ gives |(P - P̂)V| <= sqrt(2κ·Var V) + κ·max |V - P̂V|, for all V at once.

    The variance is under P̂, and the bound is `mairl.sampling.mean_error`.
    """
    V = array(values)
    kappa, centred = upper(notation.divergence(seen, law)), V - seen @ V
    bound = mean_error(float(kappa), float(seen @ centred**2), float(largest(abs(centred))))
    return at_most(abs((law - seen) @ V), outwards(float(bound)))


@claim(
    problems(reward="common"), st.integers(1, 64), risks, name="definition-d.2", cases=CASES // 2
)
def definition_d_2(m: Model, draws: int, delta: Any) -> Any:
    """C = 4·H·Rmax·(1{N <= max(1, ξ)} + γ·sqrt(8l/N)).

    There is nothing to refute, so this checks `mairl.sampling.printed_width` against an enclosure.
    """
    assume(m.Rmax > 0)
    width = printed_width(draws, **notation.printed_settings(m, delta))
    enclosed = notation.width_C(m, draws, delta)
    return abs(enclosed - number(Fraction(width))) <= enclosed / 10**9


sampled = problem_pairs(reward="feasible", vary=["policy"], policy="mixed", min_players=2)


@claim(sampled, risks, name="theorem-d.2")
def theorem_d_2(m: Model, hat: Model, delta: Any) -> Any:
    """On the event of Theorem D.1, each feasible R has an R̂ for the estimate with |R - R̂| <= C.

    The event holds here, since P̂ = P and π̂ has the right support. N is the least count above ξ of
    which π̂ can be the frequencies.
    """
    assume(m.is_equilibrium, [(own > 0) == (seen > 0) for own, seen in zip(m.pi, hat.pi)])
    N = step = math.lcm(*(int(chance.denominator) for own in hat.pi for chance in own.flat))
    while max(1, notation.threshold_xi(m, N, delta)) >= N:
        N += step
    distance = 0 if hat.replace(R=m.R).is_equilibrium else notation.distance_to_feasible(m.R, hat)
    return at_most(distance, notation.width_C(m, N, delta))


@claim(
    problem_pairs(reward="feasible", vary=["transitions", "policy"], max_players=2),
    name="theorem-d.2-repaired",
    cases=CASES // 5,
)
def theorem_d_2_repaired(m: Model, hat: Model) -> Any:
    """The nearest R̂, by exact LP, is within the largest entry of the repaired Theorem 4.1."""
    assume(m.is_equilibrium)
    bound = largest(repaired_bound(m, hat, i) for i in m.players)
    return at_most(notation.distance_to_feasible(m.R, hat), bound)
