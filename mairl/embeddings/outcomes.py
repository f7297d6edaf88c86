"""Predicts a match's outcome from its agents' frozen embeddings, with a small MLP.

An agent is described by episodes against *other* opponents than the present ones. An episode of
the match itself would give its outcome away, and one of the same edge nearly so.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mairl.embeddings.checks import Floats, Integers, generator, numbered, require
from mairl.embeddings.graph import InteractionGraph, Match, Split
from mairl.embeddings.groups import members
from mairl.embeddings.model import Model
from mairl.embeddings.networks import Array, Network, forward, log_probability, new_network
from verify.arguments import whole
from verify.errors import InputError, quoted

_MOST_EPISODES = 500  # of one agent, among which its descriptions are drawn
_DRAWS = 4  # descriptions of each training match, from different episodes
_HIDDEN, _BATCH, _RATE, _STEPS, _STEPS_BETWEEN_CHECKS = (32, 32), 128, 3e-3, 600, 30


@dataclass(frozen=True, eq=False)
class OutcomePrediction:
    accuracy: float  # on the test matches
    majority: float  # the accuracy there of the commonest training outcome
    predicted: tuple[Hashable, ...] = field(repr=False)
    actual: tuple[Hashable, ...] = field(repr=False)


def win_loss_draw(match: Match) -> str:
    """The outcome for the first seat: whether its return beats all the others'."""
    if match.returns is None:
        raise InputError(f"the match among {match.agents!r} has no returns; pass `outcome`")
    own, best = match.returns[0], max(match.returns[1:])
    return "win" if own > best else "loss" if own < best else "draw"


def _loss(network: Network, batch: tuple[Array, Array]) -> Array:
    features, labels = batch
    return -log_probability(network, forward(network, features), labels).mean()


class _Descriptions:
    """Describes agents by their episodes in some matches."""

    def __init__(self, models: Sequence[Model], matches: Sequence[Match], shots: int) -> None:
        self._models, self._matches, self._shots = models, matches, shots
        self._edges = numbered((match.edge for match in matches), len(matches), "edges")[1]
        self._sums = [model.sums(m.episodes[k] for m in matches) for k, model in enumerate(models)]

    def of_last(self, count: int, draws: int, rng: np.random.Generator) -> Floats:
        """A row for each draw and each of the last `count` matches."""
        seats = [self._seat(seat, count, draws, rng) for seat in range(len(self._models))]
        return np.concatenate(np.concatenate(seats, axis=-1)).astype(np.float32)

    def _seat(self, seat: int, count: int, draws: int, rng: np.random.Generator) -> Floats:
        model, size = self._models[seat], len(self._matches)
        alike = [k for k, other in enumerate(self._models) if other is model]
        sums, edges = (
            np.concatenate([self._sums[k] for k in alike]),
            np.tile(self._edges, len(alike)),
        )
        players = [match.agents[k] for k in alike for match in self._matches]
        names, agents = numbered(players, len(sums), "agents")
        wanted = agents.reshape(-1, size)[alike.index(seat), -count:]
        totals = np.zeros((draws, count, *sums.shape[1:]))
        for agent, (rows, own) in enumerate(zip(members(wanted), members(agents))):
            if not len(rows):
                continue
            own = rng.permutation(own)[:_MOST_EPISODES]
            allowed = self._edges[size - count + rows, None] != edges[own]
            if not allowed.any(axis=1).all():
                raise InputError(f"agent {quoted(names[agent])} needs a second opponent")
            keys = rng.random((draws, *allowed.shape)) + ~allowed
            last = np.sort(keys, axis=-1)[..., min(self._shots, len(own)) - 1, None]
            totals[:, rows] = np.tensordot((keys <= last) & allowed, sums[own], axes=1)
        return model.embed_sums(totals)


def predict_outcomes(
    model: Model | Sequence[Model],
    split: Split,
    *,
    outcome: Callable[[Match], Hashable] = win_loss_draw,
    shots: int = 5,
    seed: int = 0,
) -> OutcomePrediction:
    """Train on `split.train`, stop on `split.validation` and score on `split.test`.

    Give a model per seat where the seats see or do different things. An agent is described by
    `shots` episodes from the part being predicted or an earlier one.
    """
    from mairl.embeddings.backend import Descent

    require(split, Split, "split")
    rng, matches = generator(seed), [match for part in split for match in part.matches]
    models: list[Any]
    models = list(model) if isinstance(model, list | tuple) else [model] * len(matches[0].agents)
    for each in models:
        require(each, Model, "model")
    if {len(match.agents) for match in matches} != {len(models)}:
        raise InputError(f"every match must have {len(models)} seats, one for each model")
    classes, labels = numbered(map(outcome, matches), len(matches), "outcomes")
    ends = np.cumsum([len(part.matches) for part in split])

    def examples(part: InteractionGraph, end: int, draws: int) -> tuple[Floats, Integers]:
        known = _Descriptions(models, matches[:end], whole(shots, "shots", 1))
        features = known.of_last(len(part.matches), draws, rng)
        return features, np.tile(labels[end - len(part.matches) : end], draws).astype(np.int32)

    (features, targets), validation, test = map(examples, split, ends, (_DRAWS, 2, 1))
    scale = features.std() or np.float32(1)
    best = network = new_network(rng, (features.shape[1],), _HIDDEN, len(classes), output_scale=0.1)
    descent, least = Descent(_loss, network), np.inf
    for step in range(1, _STEPS + 1):
        rows = rng.integers(len(targets), size=_BATCH)
        descent.step((features[rows] / scale, targets[rows]), _RATE)
        if step % _STEPS_BETWEEN_CHECKS == 0:
            network = descent.parameters
            if (loss := _loss(network, (validation[0] / scale, validation[1]))) < least:
                best, least = network, loss
    predicted, actual = forward(best, test[0] / scale).argmax(axis=1), test[1]
    return OutcomePrediction(
        float(np.mean(predicted == actual)),
        float(np.mean(actual == np.bincount(targets).argmax())),
        tuple(classes[k] for k in predicted),
        tuple(classes[k] for k in actual),
    )
