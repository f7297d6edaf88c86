"""A fitted encoder and decoder. Using, saving and loading one does not need JAX."""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from collections.abc import Hashable, Iterable
from dataclasses import asdict, dataclass, field
from os import PathLike
from typing import Any

import numpy as np

from mairl.embeddings.checks import Floats, Integers, matrix, numbered
from mairl.embeddings.encoder import Networks, episode_sums, ratio
from mairl.embeddings.episodes import Block, Episode, Episodes, Space, Steps, coded
from mairl.embeddings.groups import sums_by
from mairl.embeddings.identification import Scorer
from mairl.embeddings.networks import forward, log_probability
from verify.errors import InputError

FORMAT = 1
_SPACES = ("observations", "actions")


@dataclass(frozen=True)
class Trial:
    """One training run, measured on the held-out episodes at the step that was kept."""

    weight: float | None  # λ; None unless the objective is hybrid
    kept_step: int
    last_step: int
    imitation: float
    identification: float
    error: float  # of leave-one-out identification


@dataclass(frozen=True, eq=False)
class Model:
    objective: str
    training: Trial
    trials: tuple[Trial, ...] = field(repr=False)  # the brief runs that chose λ
    held_out: int  # episodes; if 0, the runs were measured on the training episodes
    observations: Space = field(repr=False)
    actions: Space = field(repr=False)
    networks: Networks = field(repr=False)
    centre: Floats = field(repr=False)

    @property
    def weight(self) -> float | None:
        """The λ that was chosen."""
        return self.training.weight

    @property
    def size(self) -> int:
        return len(self.centre)

    def _coded(self, episodes: Episodes) -> Steps:
        return coded(Steps.of(episodes), self.observations, self.actions)

    def embed(self, episodes: Episodes) -> Floats:
        """A row per episode. The rows of the training episodes have mean zero."""
        return self.embed_sums(self.sums(episodes))

    def embed_agents(
        self, episodes: Episodes, agents: Iterable[Hashable]
    ) -> dict[Hashable, Floats]:
        """The embedding of all of each agent's episodes together."""
        sums = self.sums(episodes)
        names, codes = numbered(agents, len(sums), "agents")
        return dict(zip(names, self.embed_sums(sums_by(sums, codes))))

    def sums(self, episodes: Episodes) -> Floats:
        """What the encoder adds up over each episode. These add across episodes too."""
        return episode_sums(self.networks, self._coded(episodes))

    def embed_sums(self, sums: Floats) -> Floats:
        return ratio(sums) - self.centre

    def log_likelihood(self, episodes: Episodes, embeddings: Floats) -> Floats:
        """Mean log π(a | o, z) over each episode, with z its row of `embeddings`."""
        steps, rows = self._coded(episodes), matrix(embeddings, "embeddings")
        if rows.shape != (len(steps), self.size):
            raise InputError(f"embeddings has shape {rows.shape}, not {(len(steps), self.size)}")
        raw, totals = (rows + self.centre).astype(np.float32), np.zeros(len(steps))
        for block in steps.blocks(merged=False):
            each = raw[block.episodes].repeat(np.diff(block.counts.indptr), axis=0)
            totals[block.episodes] += self._log_likelihood(block, each)
        return totals / steps.lengths

    def scorer(self, episodes: Episodes) -> Scorer:
        """Identifies by the decoder's likelihood of a query, given each agent's embedding."""
        steps = self._coded(episodes)
        sums = episode_sums(self.networks, steps)

        def score(enrolled: Integers, agents: Integers, queries: Integers) -> Floats:
            means = ratio(sums_by(sums[enrolled], agents)).astype(np.float32)
            totals = np.zeros((len(means), len(queries)))
            for block in steps.select(queries).blocks():
                totals[:, block.episodes] += [self._log_likelihood(block, z[None]) for z in means]
            return totals.T

        return Scorer(score, len(steps))

    def _log_likelihood(self, block: Block, raw: Floats) -> Floats:
        """The sum over each of the block's episodes."""
        if self.objective == "identification":
            raise InputError("the objective 'identification' trains no decoder; fit with 'hybrid'")
        decoder = self.networks["decoder"]
        logs = log_probability(decoder, forward(decoder, block.observations, raw), block.actions)
        if self.actions.scale is not None:  # a density, in the units of the actions as given
            logs = logs - np.log(self.actions.scale).sum()
        return block.counts @ logs

    def save(self, path: str | PathLike[str]) -> None:
        """Write a NumPy archive of plain arrays and a JSON header."""
        from mairl.files.disk import write_atomically

        arrays: dict[str, Any] = {"centre": self.centre}
        header: dict[str, Any] = {
            "format": FORMAT,
            "objective": self.objective,
            "held_out": self.held_out,
            "training": asdict(self.training),
            "trials": [asdict(trial) for trial in self.trials],
        }
        for space in (self.observations, self.actions):
            header[space.name] = space.size
            if not space.discrete:
                arrays |= {f"{space.name}.centre": space.centre, f"{space.name}.scale": space.scale}
        for name, network in self.networks.items():
            arrays |= {f"{name}.{key}": array for key, array in network.items()}
        buffer = io.BytesIO()
        np.savez(buffer, header=json.dumps(header), **arrays)
        write_atomically(path, buffer.getvalue())


def load(path: str | PathLike[str]) -> Model:
    """Read what `Model.save` wrote. Nothing in the file is unpickled."""
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(str(arrays.pop("header")))
        if header["format"] == FORMAT:
            return _assembled(header, arrays)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except (
        *(ValueError, LookupError, TypeError, AttributeError),
        *(EOFError, RuntimeError, zipfile.BadZipFile, zlib.error),
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        if isinstance(error, json.JSONDecodeError):
            cause = "its header is not a model's; a saved game opens with mairl.load"
        raise InputError(f"{path} is not a saved embedding model: {cause}") from None
    raise InputError(f"{path} has format {header['format']!r}; this version reads format {FORMAT}")


def _assembled(header: dict[str, Any], arrays: dict[str, Any]) -> Model:
    networks: Networks = {}
    for name, array in arrays.items():
        if array.dtype.kind != "f" or not np.isfinite(array).all():
            raise ValueError(f"{name!r} must hold finite floats")
        owner, _, key = name.partition(".")
        if key and owner not in _SPACES:
            networks.setdefault(owner, {})[key] = array
    observations, actions = (
        Space(name, header[name], arrays.get(f"{name}.centre"), arrays.get(f"{name}.scale"))
        for name in _SPACES
    )
    model = Model(
        objective=header["objective"],
        training=Trial(**header["training"]),
        trials=tuple(Trial(**trial) for trial in header["trials"]),
        held_out=header["held_out"],
        observations=observations,
        actions=actions,
        networks=networks,
        centre=arrays["centre"],
    )
    # Arrays that do not fit together fail here, not at their first use.
    probe = [Episode(_last_value(observations), _last_value(actions))]
    embedding = model.embed(probe)
    if model.objective != "identification":
        model.log_likelihood(probe, embedding)
    return model


def _last_value(space: Space) -> Any:
    return np.array([space.size - 1]) if space.centre is None else space.centre[None]
