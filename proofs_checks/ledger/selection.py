"""Choosing a reward

The Max Gap program picks the feasible reward, within Rmax = 1, under which the experts' unused
actions lose most. Its value t is the least such loss.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from mairl.feasible import feasible_set, priors
from proofs_checks import Model, array, assume, at_least, claim, equal
from proofs_checks.ledger.notation import CASES
from proofs_checks.strategies import problem_pairs, problems

choosing = problems(max_players=2, max_states=2, min_actions=2, reward="general")


@claim(choosing, name="program-f.2")
def program_f_2(m: Model) -> Any:
    """The program, maximise t subject to -D(s, b) >= t·1{π(b|s) = 0}, has a finite value.

    A constant reward meets every constraint in which t has the factor 0. So the value is finite
    only if some action is unused, and the left side counts those.
    """
    return at_least(sum(np.count_nonzero(own == 0) for own in m.pi), 1)


@claim(
    problem_pairs(
        policy="pure", vary=["transitions"], max_players=2, min_actions=2, reward="common"
    ),
    name="program-f.2-cloning",
    cases=CASES // 8,
)
def program_f_2_cloning(m: Model, elsewhere: Model) -> Any:
    """For pure experts the program only clones them: t = 2, and its reward keeps the experts an
    equilibrium under any other transitions.

    This is not in the paper. It is why the toolkit selects rewards among features.
    """
    best = feasible_set(m.problem.game, m.problem.policy, bound=1).max_margin()
    return equal(best.value, 2) & equal(elsewhere.replace(R=best.reward).gap, 0)


@claim(choosing, name="program-f.2-repaired", cases=CASES // 8)
def program_f_2_repaired(m: Model) -> Any:
    """With R = Φθ and ‖θ‖₁ <= 1, the greatest sum of the losses is finite, and a feasible reward
    attains it.

    The program is `FeasibleSet.max_margin(total=True)`. The features are the drawn reward, and an
    indicator of the first state.
    """
    assume(any((own == 0).any() for own in m.pi))
    game, policy, reward = m.problem
    first = np.broadcast_to(m.per_state(array(np.arange(m.S) == 0)), m.R.shape).astype(int)
    prior = [priors.features({"drawn": reward, "first": first}), priors.ball(1)]
    best = feasible_set(game, policy, prior=prior).max_margin(total=True)
    chosen = m.replace(R=best.reward)
    return equal(chosen.gap, 0) & equal(best.value, -sum(D.sum() for D in chosen.D))
