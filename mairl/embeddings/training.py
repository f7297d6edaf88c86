"""Fits the encoder and the decoder together, with Adam and early stopping.

What is checked and kept is a running average of the weights, which leans on the latest tenth of
the steps so far. A single step's weights are noisy, and early stopping would keep a lucky one.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mairl.embeddings.batches import Sampler
from mairl.embeddings.checks import Integers, generator, numbered, require, settle
from mairl.embeddings.encoder import Networks, episode_sums, new_weigher, ratio
from mairl.embeddings.episodes import Episodes, Space, Steps, coded
from mairl.embeddings.groups import members
from mairl.embeddings.identification import leave_one_out_error
from mairl.embeddings.losses import Losses
from mairl.embeddings.model import Model, Trial
from mairl.embeddings.networks import new_network
from mairl.parallel import run_all
from mairl.progress import progress
from verify.arguments import positive, whole
from verify.errors import InputError, unknown_name

OBJECTIVES = ("hybrid", "imitation", "identification")
POOLINGS = ("mean", "weighted")
CONTRASTS = ("triplet", "softmax")
WEIGHTS = (0.01, 0.05, 0.1, 0.5)

_HELD_OUT_SHARE = 0.2
_STEPS_BETWEEN_AVERAGES, _STEPS_BETWEEN_CHECKS = 5, 50
_BATCHES_IN_A_CHECK = 6


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The sizes of the networks and the length of training."""

    size: int = 32  # of an embedding
    encoder: tuple[int, ...] = (64, 64)
    decoder: tuple[int, ...] = (64, 64)
    pooling: str = "weighted"
    contrast: str = "triplet"
    learning_rate: float = 3e-3
    steps: int = 1500
    trial_share: float = 0.25  # of the steps, for which each λ is tried
    patience: int = 250  # steps without a better held-out loss
    references: int = 3  # episodes that are embedded together as e*
    groups: int = 12  # in a batch, each of `references` + 1 episodes by one agent
    steps_per_episode: int = 64  # longer episodes are sampled in training, never in `embed`

    def __post_init__(self) -> None:
        counts = "size steps patience references groups steps_per_episode"
        settle(self, counts=counts, widths="encoder decoder", positives="learning_rate trial_share")
        whole(self.groups, "groups", 2)
        for name, known in (("pooling", POOLINGS), ("contrast", CONTRASTS)):
            if getattr(self, name) not in known:
                raise unknown_name(name, getattr(self, name), known, "settings")


@dataclass(frozen=True, eq=False)
class _Data:
    steps: Steps
    observations: Space
    actions: Space
    agents: Integers
    training: Integers
    watched: Integers  # the held-out episodes or, failing those, the training episodes
    sampler: Sampler
    watched_sampler: Sampler


def fit(
    episodes: Episodes,
    agents: Iterable[Hashable],
    *,
    objective: str = "hybrid",
    weight: float | Sequence[float] = WEIGHTS,
    validation: tuple[Episodes, Iterable[Hashable]] | None = None,
    settings: Settings = Settings(),
    n_observations: int | None = None,
    n_actions: int | None = None,
    seed: int = 0,
    executor: Executor | None = None,
) -> Model:
    """Learn to embed episodes, each a pair (observations, actions), given whose they are.

    `validation` holds the episodes and agents that stop training and, among several `weight`s,
    choose the λ that identifies them best. Without it a fifth of each agent's episodes do.
    `n_observations` and `n_actions` declare discrete values that the episodes may not all show.
    """
    if objective not in OBJECTIVES:
        raise unknown_name("objective", objective, OBJECTIVES, "fit")
    require(settings, Settings, "settings")
    weights = _weights(weight) if objective == "hybrid" else [None]
    data = _prepared(episodes, agents, validation, settings, n_observations, n_actions, seed)
    trials: list[Trial] = []
    if len(weights) > 1:
        brief = replace(settings, steps=math.ceil(settings.steps * settings.trial_share))
        models = run_all(
            functools.partial(_trained, data, objective, brief, seed), weights, executor
        )
        trials = [model.training for model in models]
        weights = [min(trials, key=lambda trial: (trial.error, trial.imitation)).weight]
    return replace(_trained(data, objective, settings, seed, weights[0]), trials=tuple(trials))


def _weights(weight: Any) -> list[float | None]:
    listed = list(weight) if np.iterable(weight) and not isinstance(weight, str) else [weight]
    if not listed:
        raise InputError("weight is empty; give λ, or several to choose from")
    return [positive(one, "weight") for one in listed]


def _prepared(
    episodes: Episodes,
    agents: Iterable[Hashable],
    validation: tuple[Episodes, Iterable[Hashable]] | None,
    settings: Settings,
    n_observations: int | None,
    n_actions: int | None,
    seed: int,
) -> _Data:
    steps = Steps.of(episodes)
    codes = _agent_codes(agents, len(steps), "agents")
    if validation is None:
        held = _some_of_each(codes, generator(seed))
    else:
        if not isinstance(validation, Sequence) or len(validation) != 2:
            raise InputError("validation must be a pair (episodes, agents)")
        extra = Steps.of(validation[0], "validation episodes")
        extra_codes = _agent_codes(validation[1], len(extra), "validation agents")
        held = np.arange(len(steps) + len(extra)) >= len(steps)
        steps, codes = steps.followed_by(extra), np.append(codes, codes.max() + 1 + extra_codes)
    observations = Space.fitted("observations", steps.observations, categories=n_observations)
    actions = Space.fitted("actions", steps.actions, categories=n_actions)
    steps = coded(steps, observations, actions)
    training = np.flatnonzero(~held)
    watched = np.flatnonzero(held) if held.any() else training
    sampler, watched_sampler = (
        Sampler(steps, codes, chosen, settings.steps_per_episode) for chosen in (training, watched)
    )
    return _Data(steps, observations, actions, codes, training, watched, sampler, watched_sampler)


def _agent_codes(agents: Iterable[Hashable], count: int, name: str) -> Integers:
    names, codes = numbered(agents, count, name)
    if len(names) < 2:
        raise InputError(
            f"{name}: every episode is by {names[0]!r}; at least two agents are needed"
        )
    if len(names) == count:
        raise InputError(f"{name}: no agent has two episodes, so there are none to compare")
    return codes


def _some_of_each(codes: Integers, rng: np.random.Generator) -> np.ndarray:
    """Marks episodes to hold out, leaving each agent a pair on either side or none held out."""
    held = np.zeros(len(codes), dtype=bool)
    rich = [own for own in members(codes) if len(own) >= 4]
    for own in map(rng.permutation, rich if len(rich) >= 2 else ()):
        held[own[: max(2, round(_HELD_OUT_SHARE * len(own)))]] = True
    return held


def _new_networks(data: _Data, settings: Settings, rng: np.random.Generator) -> Networks:
    seen, done, size = data.observations.size, data.actions.size, settings.size
    networks = {
        "encoder": new_network(rng, (seen, done), settings.encoder, size),
        "decoder": new_network(rng, (seen, size), settings.decoder, done, output_scale=0.1),
    }
    if not data.actions.discrete:
        networks["decoder"]["log_deviation"] = np.zeros(done, np.float32)
    if settings.pooling == "weighted":
        networks["weigher"] = new_weigher(rng, data.observations, settings.encoder[0], size)
    return networks


def _trained(
    data: _Data, objective: str, settings: Settings, seed: int, weight: float | None
) -> Model:
    from mairl.embeddings.backend import Descent, blended, compiled

    rng = generator(seed)  # every λ sees the same start and the same batches
    losses = Losses(settings.contrast, imitates=objective != "identification")
    networks = _new_networks(data, settings, rng)
    descent = Descent(losses, networks)
    shape = (settings.groups, settings.references + 1)
    checks = [data.watched_sampler.draw(*shape, rng) for _ in range(_BATCHES_IN_A_CHECK)]
    measure = compiled(Losses.both, Losses(settings.contrast))

    average, best, kept_step, kept_losses = networks, np.inf, 0, (np.nan, np.nan)
    label = objective if weight is None else f"{objective}, λ = {weight:g}"
    with progress(total=settings.steps, description=label) as bar:
        for step in range(1, settings.steps + 1):
            rate = settings.learning_rate * min(1.0, 2.05 - 2 * step / settings.steps)
            descent.step((data.sampler.draw(*shape, rng), weight or 0.0), rate)
            bar.update(1)
            if step % _STEPS_BETWEEN_AVERAGES and step < settings.steps:
                continue
            average = blended(
                average, descent.parameters, min(1, 10 * _STEPS_BETWEEN_AVERAGES / step)
            )
            if step % _STEPS_BETWEEN_CHECKS and step < settings.steps:
                continue
            imitation, contrast = np.mean([measure(average, batch) for batch in checks], axis=0)
            loss = losses.total(imitation, contrast, weight or 0.0)
            if loss < best:
                best, networks, kept_step = loss, average, step
                kept_losses = (float(imitation), float(contrast))
            elif step - kept_step >= settings.patience:
                break
    if not kept_step:
        raise InputError(f"training diverged with learning_rate={settings.learning_rate}; lower it")

    raw = ratio(episode_sums(networks, data.steps))
    error = leave_one_out_error(raw[data.watched], data.agents[data.watched])
    trial = Trial(weight, kept_step, step, *kept_losses, error)
    held_out, centre = len(data.steps) - len(data.training), raw[data.training].mean(axis=0)
    return Model(objective, trial, (), held_out, data.observations, data.actions, networks, centre)
