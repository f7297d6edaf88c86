"""True claims, each with a slight alteration that makes it false.

Each function states the true claim when `wrong` is False. Its docstring names the alteration, and
a case in which the altered claim fails.
"""

from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from proofs_checks import (
    Draws,
    array,
    assume,
    at_least,
    at_most,
    claim,
    equal,
    iff,
    largest,
    log,
    probability,
    smallest,
    span,
    sqrt,
)
from proofs_checks.ledger.notation import divergence
from proofs_checks.ledger.propagation import propagated, repaired_bound
from proofs_checks.strategies import distributions, problem_pairs, problems

TRUE, ALTERED = [], []
NEARLY = Fraction(99, 100)


def both(*strategies):
    def register(function):
        name = function.__name__.replace("_", "-")
        TRUE.append(claim(*strategies, name=name)(lambda *case: function(False, *case)))
        ALTERED.append(claim(*strategies, name=name)(lambda *case: function(True, *case)))

    return register


@both(problems())
def gap_by_one_step(wrong, m):
    """Loses 1/(1-γ): one state, where the same mistake repeats."""
    return at_most(m.gap, m.one_step_gap * (1 if wrong else m.H))


@both(problems())
def one_step_by_gap(wrong, m):
    """Gains 1-γ: one state, a mistake made for ever, weighed twice."""
    return at_most(m.one_step_gap, m.gap * ((1 - m.gamma) ** 2 if wrong else 1))


@both(problems())
def values_bounded(wrong, m):
    """γ/(1-γ) for 1/(1-γ): a constant reward."""
    return at_most(abs(m.V), m.H * m.Rmax * (m.gamma if wrong else 1))


@both(problems())
def gap_bounded(wrong, m):
    """1.98 for 2: always -1 where +1 was open."""
    return at_most(m.gap, 2 * m.H * m.Rmax * (NEARLY if wrong else 1))


@both(problems())
def advantage_bounded(wrong, m):
    """Loses 1/(1-γ): one action leads to a good state for ever, the other to a bad one."""
    return [at_most(abs(D), 2 * m.Rmax * (1 if wrong else m.H)) for D in m.D]


@both(problems())
def ties_on_the_support(wrong, m):
    """Drops feasibility: any mixed policy with unequal payoffs."""
    assume(wrong or m.is_equilibrium)
    return [equal(m.pi[i] * m.D[i], 0) for i in m.players]


@both(problems())
def feasibility_by_advantages(wrong, m):
    """Drops the unused actions: a pure policy that plays the worse action."""
    conditions = [at_most(m.D[i] * (m.pi[i] if wrong else 1), 0) for i in m.players]
    return iff(m.is_equilibrium, conditions)


@both(problems(start=True))
def start_gap(wrong, m):
    """Drops that every state can be the start: a mistake in a state that is never reached."""
    assume(wrong or (m.mu > 0).all(), m.start_gap == 0)
    return equal(m.gap, 0)


@both(problem_pairs(vary=["reward"]))
def gap_is_lipschitz(wrong, m, hat):
    """1.98 for 2: lower the action played and raise the other."""
    change = largest(abs(m.R - hat.R))
    return at_most(abs(m.gap - hat.gap), 2 * m.H * change * (NEARLY if wrong else 1))


@both(problem_pairs(vary=["transitions"]))
def values_under_other_moves(wrong, m, hat):
    """Loses one 1/(1-γ): a small leak from a good state to a bad one."""
    moved = largest(abs(m.P - hat.P).sum(-1))
    return at_most(abs(m.V - hat.V), m.gamma * m.H ** (1 if wrong else 2) * m.Rmax * moved)


@both(problem_pairs(vary=["transitions"]))
def values_by_span(wrong, m, hat):
    """0.99 times the bound: a state that moves for certain from the best value to the worst."""
    variation = largest(abs(m.P - hat.P).sum(-1)) / 2
    for i in m.players:
        change = abs(m.gamma * ((m.P - hat.P) @ m.V[i]))
        yield at_most(change, m.gamma * variation * span(m.V[i]) * (NEARLY if wrong else 1))


@both(problem_pairs(vary=["policy"]))
def performance_difference(wrong, m, hat):
    """The occupancy of the wrong policy: two states that the policies visit unequally."""
    for i in m.players:
        advantage = hat.per_state(hat.expect(m.Q[i]) - m.V[i])
        yield equal(hat.V[i] - m.V[i], (m if wrong else hat).total(advantage))


@both(problem_pairs(vary=["policy"]))
def variation_of_a_product(wrong, m, hat):
    """The largest for the sum: two players who each move halfway."""
    each = array([abs(m.pi[i] - hat.pi[i]).sum(1) for i in m.players])
    joint = abs(m.joint - hat.joint).reshape(m.S, -1).sum(1)
    return at_most(joint, largest(each, axis=0) if wrong else each.sum(0))


@both(problem_pairs(vary=["reward"]))
def shaping_keeps_the_gap(wrong, m, other):
    """A sign: two states with different potentials."""
    potential = other.V[0]
    ahead = m.gamma * (m.P @ potential) * (-1 if wrong else 1)
    return equal(m.replace(R=m.R + ahead - m.per_state(potential)).gap, m.gap)


@both(problem_pairs(vary=["reward"]))
def residual_bounds_the_error(wrong, m, other):
    """1/(1-γ²) for 1/(1-γ): a guess that is off by a constant."""
    guess = other.V[0]
    residual = largest(abs(m.expect(m.R[0] + m.gamma * (m.P @ guess)) - guess))
    return at_most(abs(guess - m.V[0]), residual / (1 - m.gamma ** (2 if wrong else 1)))


@both(problem_pairs(reward="feasible", estimate_reward="feasible", vary=[]))
def feasible_set_is_a_cone(wrong, m, other):
    """A sign: the difference of two rewards with different margins."""
    return equal(m.replace(R=m.R + other.R * (-1 if wrong else 1)).gap, 0)


@both(problems())
def total_variance(wrong, m):
    """Loses one 1/(1-γ): a coin toss between a good and a bad state for ever."""
    for V in m.V:
        variance = m.gamma**2 * (m.P @ V**2 - (m.P @ V) ** 2)
        yield at_most(m.total(variance), m.gamma * m.H ** (1 if wrong else 2) * m.Rmax**2)


@both(problem_pairs(reward="feasible", vary=["policy"]))
def propagation(wrong, m, hat):
    """Drops the term for newly used actions: the estimate plays one that loses."""
    moved = propagated(m, hat)
    for i in m.players:
        without_own = hat.replace(pi=[m.pi[j] if j == i else hat.pi[j] for j in m.players])
        yield at_most(abs(m.R[i] - moved.R[i]), repaired_bound(m, without_own if wrong else hat, i))


@both(problems(players=2))
def zero_sum_security(wrong, m):
    """Drops that the game is zero-sum: a coordination game."""
    m = m if wrong else m.replace(R=[m.R[0], -m.R[0]])
    assume(m.is_equilibrium)
    return [at_least(other.V[0], m.V[0]) for other in m.pure_deviations(1)]


@both(problems(joint=True))
def correlated_play(wrong, m):
    """Drops independence: a shared coin beats every fixed action."""
    m = m if wrong else m.replace(pi=m.pi)
    return [at_least(largest(D, axis=1), 0) for D in m.D]


@both(problems())
def values_between_rewards(wrong, m):
    """The state's own rewards for all rewards: a good state that leads to a bad one."""
    for i in m.players:
        least = smallest(m.R[i].reshape(m.S, -1), axis=1) if wrong else smallest(m.R[i])
        yield at_least(m.V[i], m.H * least)


@both(distributions(3), distributions(3, kind="mixed"))
def pinsker(wrong, q, p):
    """0.99 times the bound: two laws that are close, and even on two outcomes."""
    assume(q[0] != p[0])
    return at_most(abs(q - p).sum() / 2, sqrt(divergence(q, p) / 2) * (NEARLY if wrong else 1))


@both(distributions(2), st.integers(1, 32), st.sampled_from([Fraction(1, 2), Fraction(1, 10)]))
def hoeffding(wrong, law, draws, delta):
    """The one-sided radius, halved under the root, for both sides: a fair coin."""
    radius = sqrt(log(1 / delta) / (4 * draws) if wrong else log(2 / delta) / (2 * draws))
    far = probability(lambda seen: abs(seen[0] / draws - law[0]) > radius, Draws(law, draws))
    return at_most(far, delta)


@both(problems())
def occupancy_of_the_start(wrong, m):
    """1/(1-γ) for 1: a state that is left for good."""
    own_visits = np.diagonal(m.occupancy.reshape(m.S, m.S, -1).sum(2))
    return at_least(own_visits, m.H if wrong else 1)
