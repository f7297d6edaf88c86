"""Predicts a match's outcome from its agents' frozen embeddings, with a small MLP.

An agent is described by episodes against *other* opponents than the present ones. An episode of
the match itself would give its outcome away, and one of the same edge nearly so.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from mairl.embeddings.checks import Floats, Integers, generator, numbered
from mairl.embeddings.graph import Edge, InteractionGraph, Match, Split
from mairl.embeddings.model import Model
from mairl.embeddings.networks import Array, Network, forward, log_probability, new_network
from mairl.sampling.arguments import whole
from verify.errors import InputError

_DRAWS = 8  # descriptions of each training match, from different episodes
_HIDDEN, _BATCH, _RATE, _STEPS, _STEPS_BETWEEN_CHECKS = (32, 32), 128, 2e-3, 1000, 20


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
    """The encoder's sums by agent and edge, of the episodes of some matches."""

    def __init__(self, models: Sequence[Model], matches: Sequence[Match], shots: int) -> None:
        self._models, self._shots = models, shots
        self._known: dict[tuple[int, Hashable], list[tuple[Edge, Floats]]] = defaultdict(list)
        for seat, model in enumerate(models):
            for match, row in zip(matches, model.sums(m.episodes[seat] for m in matches)):
                self._known[id(model), match.agents[seat]].append((match.edge, row))

    def of(self, matches: Sequence[Match], draws: int, rng: np.random.Generator) -> Floats:
        """[draws, matches, features]"""
        seats = range(len(self._models))
        rows = [np.hstack([self._agent(m, seat, draws, rng) for seat in seats]) for m in matches]
        return np.stack(rows, axis=1).astype(np.float32)

    def _agent(self, match: Match, seat: int, draws: int, rng: np.random.Generator) -> Floats:
        agent, own_edge = match.agents[seat], match.edge
        known = self._known[id(self._models[seat]), agent]
        rows = np.array([row for edge, row in known if edge != own_edge])
        if not len(rows):
            raise InputError(f"agent {agent!r} has no episode outside its match {match.agents!r}")
        chosen = rng.random((draws, len(rows))).argsort(axis=1)[:, : self._shots]
        return self._models[seat].embed_sums(rows[chosen].sum(axis=1))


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

    rng, matches = generator(seed), [match for part in split for match in part.matches]
    models = [model] * len(matches[0].agents) if isinstance(model, Model) else list(model)
    if {len(match.agents) for match in matches} != {len(models)}:
        raise InputError(f"every match must have {len(models)} seats, one for each model")
    classes, labels = numbered(map(outcome, matches), len(matches), "outcomes")
    ends = np.cumsum([len(part.matches) for part in split])

    def examples(part: InteractionGraph, end: int, draws: int) -> tuple[Floats, Integers]:
        known = _Descriptions(models, matches[:end], whole(shots, "shots", 1))
        features = np.concatenate(known.of(part.matches, draws, rng))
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
