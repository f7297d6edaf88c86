"""The paper's symbols, beyond those of `Model`."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

from hypothesis import strategies as st

from mairl.feasible import feasible_set
from proofs_checks import Model, Shape, array, log, number, rationals, sqrt
from proofs_checks.arithmetic import Table, fraction

CASES = 200  # by default, which keeps the whole ledger under a minute
TWO_BY_TWO = Shape((2, 2))
IRREGULAR: dict[str, Any] = {"terminal": True, "unavailable": True}

risks = st.sampled_from([Fraction(1, k) for k in (10, 2, 4, 100)])
accuracies = st.sampled_from([Fraction(1, k) for k in (10, 2, 4, 1)])


def unused(m: Model, i: int) -> Table:
    """1{πⁱ(aⁱ|s) = 0}."""
    return array(m.own(i, m.pi[i] == 0))


def indicator_E(m: Model, i: int) -> Table:
    """1_E: player i never plays its part of the joint action, and the others may play theirs."""
    return unused(m, i) * array(m.others(i) > 0)


def shaping(m: Model, V: Table) -> Table:
    """V - γPV."""
    return m.per_state(V) - m.gamma * (m.P @ V)


def penalty_A(m: Model, i: int) -> Table:
    """The A of Lemma 4.2, which is V - Q wherever the lemma holds; elsewhere we take its size."""
    return abs(m.per_state(m.V[i]) - m.Q[i])


def distance_to_feasible(reward: Table, m: Model) -> Any:
    """The least max |R - R̂| over all R̂ that are feasible for this model: an exact LP."""
    game, policy, _ = m.problem
    return feasible_set(game, policy).nearest(rationals(reward), norm="inf").value


def pi_min(m: Model) -> Any:
    return min(chance for own in m.pi for chance in own.flat if chance > 0)


def level_l(pairs: int, draws: int, delta: Any) -> Any:
    """l = ln(12 S|A| N² / δ)."""
    return log(12 * pairs * draws**2 / delta)


def threshold_xi(m: Model, draws: int, delta: Any) -> Any:
    """ξ = ln(2 S|A| (n - 1) N² / δ) / ln(1 / (1 - π_min)), as in the appendix."""
    if m.n == 1 or pi_min(m) == 1:
        return 0
    return log(2 * math.prod(m.shape) * (m.n - 1) * draws**2 / delta) / -log(1 - pi_min(m))


def width_C(m: Model, draws: int, delta: Any) -> Any:
    """C = 4 H Rmax (1{N <= max(1, ξ)} + γ sqrt(8 l / N))."""
    unsure = draws <= max(1, threshold_xi(m, draws, delta))
    noise = sqrt(8 * level_l(math.prod(m.shape), draws, delta) / draws)
    return 4 * m.H * m.Rmax * (unsure + m.gamma * noise)


def printed_settings(m: Model, delta: Any) -> dict[str, Any]:
    """The arguments that the printed formulas of `mairl.sampling` share."""
    return {
        "n_states": m.S,
        "action_counts": m.A,
        "discount": fraction(m.gamma),
        "delta": fraction(delta),
        "bound": fraction(m.Rmax),
        "pi_min": fraction(pi_min(m)),
    }


def outwards(value: float) -> Any:
    """A bound that was computed in floats, with one part in 10⁹ allowed for their rounding."""
    return number(Fraction(value) * (1 + Fraction(1, 10**9)))


def divergence(seen: Table, law: Table) -> Any:
    """KL(seen ‖ law)."""
    return sum(q * log(q / p) for q, p in zip(seen, law) if q)


def upper(value: Any) -> Any:
    """The upper end of an enclosure, or a rational itself."""
    return getattr(value, "high", value)
