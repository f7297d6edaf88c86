"""Algorithm 1 of Freihaut and Ramponi as printed, for reproduction only: its guarantee is false.

Each round draws once from every state and joint action. After N rounds, with N(s) expert draws
at each state, H = 1 / (1 - gamma) and L = -ln(1 - pi_min),

    l  = ln(12 S |A| N^2 / delta)
    xi = ln(2 S |A| (n - 1) N(s)^2 / delta) / L
    C  = 4 H Rmax (1{N(s) <= max(1, xi)} + gamma sqrt(8 l / N))

and it stops once H C <= epsilon / 2 (the text) or epsilon (the listing), whatever the data.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from verify.arguments import Number, positive, probability, whole
from verify.errors import InputError


def printed_width(
    rounds: int,
    n_states: int,
    action_counts: Sequence[int],
    discount: Number,
    *,
    delta: Number,
    bound: Number = 1,
    pi_min: Number = 1,
    expert_draws: int = 1,
) -> float:
    """Return the printed reward uncertainty C after `rounds` rounds."""
    gamma, risk = _discount(discount), probability(delta, "delta")
    pairs = n_states * math.prod(action_counts)
    draws, at_state = max(1, rounds), max(1, rounds * whole(expert_draws, "expert_draws", 1))
    level = math.log(12 * pairs * draws**2) - math.log(risk)
    events = 2 * pairs * (len(action_counts) - 1) * at_state**2
    xi = (math.log(events) - math.log(risk)) / _rate(pi_min) if events else 0.0
    support_unsure = at_state <= max(1.0, xi)
    largest_value = positive(bound, "bound") / (1 - gamma)
    return 4 * largest_value * (support_unsure + gamma * math.sqrt(8 * level / draws))


def printed_rounds(
    n_states: int,
    action_counts: Sequence[int],
    discount: Number,
    *,
    epsilon: Number,
    delta: Number,
    bound: Number = 1,
    pi_min: Number = 1,
    halve: bool = True,
    expert_draws: int = 1,
) -> int:
    """Return the round at which the printed rule stops; `halve=False` follows the listing."""
    target = positive(epsilon, "epsilon") * (1 - _discount(discount)) / (2 if halve else 1)

    def stops(rounds: int) -> bool:
        return target >= printed_width(
            rounds,
            n_states,
            action_counts,
            discount,
            delta=delta,
            bound=bound,
            pi_min=pi_min,
            expert_draws=expert_draws,
        )

    return max(least_whole(stops), 1)


def least_whole(suffices: Callable[[int], bool]) -> int:
    """The least n >= 0 that suffices, when every larger one does too."""
    too_few, enough = -1, 0
    while not suffices(enough):
        too_few, enough = enough, 2 * enough + 1
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if suffices(middle) else (middle, enough)
    return enough


def printed_total(
    n_states: int,
    action_counts: Sequence[int],
    discount: Number,
    *,
    epsilon: Number,
    delta: Number,
    bound: Number = 1,
    pi_min: Number = 1,
) -> float:
    """Return the printed closed form for the samples. The printed rule itself needs more."""
    gamma, risk = _discount(discount), probability(delta, "delta")
    n_players, pairs = len(action_counts), n_states * math.prod(action_counts)
    k = (gamma * positive(bound, "bound") / positive(epsilon, "epsilon")) ** 2 / (1 - gamma) ** 4
    total = float(n_players * n_states)
    if k > 0:
        total += 128 * pairs * k * math.log(64 * k * math.sqrt(12 * pairs / risk))
    if n_players > 1:
        rate, level = _rate(pi_min), math.log(2 * pairs * (n_players - 1) / risk)
        total += n_players * n_states / rate * (level + 2 * (level + 2) / rate)
    return total


def _discount(discount: Number) -> float:
    return 0.0 if discount == 0 else probability(discount, "discount")


def _rate(pi_min: Number) -> float:
    least = positive(pi_min, "pi_min")
    if least > 1:
        raise InputError(f"pi_min is a probability and cannot exceed 1, not {pi_min!r}")
    return math.inf if least == 1 else -math.log1p(-least)
