"""Signs in a log that it is not the play of one independent Markov policy in the given game.

Each test compares a KL divergence with a confidence radius, so if the assumption holds it sounds
with probability at most delta.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mairl.logs.log import Tally
from mairl.logs.sample import Sample
from mairl.sampling.radii import kl_radius
from verify import integers
from verify.errors import quoted
from verify.integers import Floats, Integers


def doubts(tally: Tally, sample: Sample, delta: float) -> Iterator[str]:
    game = tally.game
    if sample.views > 1:  # copies are no evidence
        tally = replace(tally, times=-(-tally.times // sample.views))
    if (state := _correlated_state(tally, delta)) is not None:
        place = f" in {quoted(game.states[state])}" * (game.n_states > 1)
        yield (
            f"The players' actions{place} are correlated beyond chance. The state may omit"
            " something that they see, or the log may mix kinds of player; the guarantees assume"
            " neither."
        )
    may_end_unseen = game.terminal.any() and (tally.next_states < 0).any()
    hides_endings = may_end_unseen and not game.terminal[tally.counts.transitions.indices].any()
    if not sample.known_transitions:
        if hides_endings:
            yield (
                "No step leads to a terminal state. If the log leaves out where episodes ended, the"
                " estimated transitions are biased: add a next_state column."
            )
    elif (row := _strange_row(tally, delta, bool(hides_endings))) is not None:
        yield (
            f"The next states after {game.name_row(row)} do not fit the game's transitions, on"
            " which the results rest; --estimate-transitions does without them."
        )


def _correlated_state(tally: Tally, delta: float) -> int | None:
    """No product is nearer to the joint frequencies than that of their own marginals."""
    game, visits = tally.game, tally.counts.state_draws
    rows, first, places = np.unique(tally.rows, return_index=True, return_inverse=True)
    states, product = tally.states[first], np.ones(len(rows))
    for seen, own in zip(tally.counts.actions, tally.actions[first].T):
        product *= seen[states, own] / visits[states]
    return _outlier(states, np.bincount(places, tally.times), product, game.n_joint, delta)


def _strange_row(tally: Tally, delta: float, hides_endings: bool) -> int | None:
    game, seen = tally.game, tally.counts.transitions
    if not seen.nnz:
        return None
    rows, moves = integers.spread(np.arange(seen.shape[0]), seen.indptr), game.transitions.floats
    chances = moves[rows, seen.indices]
    if hides_endings:
        chances = chances / (moves @ ~game.terminal)[rows]
    return _outlier(rows, seen.data, chances, game.n_states, delta)


def _outlier(
    laws: Integers, times: Integers, chances: Floats, outcomes: int, delta: float
) -> int | None:
    """The law whose counts are furthest beyond its radius from these chances, if any is."""
    names, laws, distinct = np.unique(laws, return_inverse=True, return_counts=True)
    draws = np.bincount(laws, times)
    frequencies = times / draws[laws]
    divergences = np.bincount(laws, frequencies * np.log(frequencies / np.maximum(chances, 1e-300)))
    excess = draws * (
        divergences - kl_radius(draws, distinct, outcomes, delta / len(names)) - 1e-12
    )
    return int(names[excess.argmax()]) if excess.max() > 0 else None
