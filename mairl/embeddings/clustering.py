"""Do an agent's episodes lie together?

With D(i, j) the mean Euclidean distance between the embeddings of agent i and those of agent j,
an episode's zero distance to itself included, the intra-inter clustering ratio is

    IICR = mean_i D(i, i) / mean_{i ≠ j} D(i, j)

Lower is better. Embeddings that carry no information give about (m - 1)/m for m episodes an
agent, not 1, so the ratio is to be read beside that of shuffled labels.
"""

from __future__ import annotations

import io
from collections.abc import Hashable, Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mairl.embeddings.checks import Floats, Integers, generator, matrix, numbered
from mairl.embeddings.identification import means_by, squared_distances
from mairl.sampling.arguments import whole
from verify.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LABELS = 20
_MOST_ROUNDS = 100
_DISTANCES_AT_ONCE = 2**22


def iicr(embeddings: Floats, agents: Iterable[Hashable]) -> float:
    rows = matrix(embeddings, "embeddings")
    names, codes = numbered(agents, len(rows), "agents")
    if len(names) < 2:
        raise InputError(f"IICR compares agents, but every episode is by {names[0]!r}")
    from scipy.spatial.distance import cdist

    weights, block = 1 / np.bincount(codes)[codes], max(1, _DISTANCES_AT_ONCE // len(rows))
    within = overall = 0.0
    for start in range(0, len(rows), block):
        some = slice(start, start + block)
        distances = cdist(rows[some], rows)
        overall += weights[some] @ distances @ weights
        within += weights[some] @ (distances * (codes[some, None] == codes)) @ weights
    if overall == 0:
        raise InputError("IICR is undefined, as all the embeddings are equal")
    return float(within * (len(names) - 1) / (overall - within))


def shuffled_iicr(
    embeddings: Floats, agents: Iterable[Hashable], *, rounds: int = 5, seed: int = 0
) -> float:
    """The mean IICR after dealing the same episodes to the agents at random."""
    rows, rng = matrix(embeddings, "embeddings"), generator(seed)
    _, codes = numbered(agents, len(rows), "agents")
    return float(
        np.mean([iicr(rows, rng.permutation(codes)) for _ in range(whole(rounds, "rounds", 1))])
    )


def kmeans(
    rows: Floats, count: int, *, restarts: int = 10, seed: int = 0
) -> tuple[Floats, Integers]:
    """Centres and each row's centre; fewer than `count` if there are fewer distinct rows."""
    rng, results = generator(seed), []
    for _ in range(restarts):
        centres = rows[rng.integers(len(rows), size=1)].astype(np.float64)
        while len(centres) < count:  # k-means++
            distances = squared_distances(rows, centres).min(axis=1)
            if distances.max() <= 1e-12:
                break
            centres = np.vstack([centres, rng.choice(rows, p=distances / distances.sum())])
        labels = np.full(len(rows), -1)
        for _ in range(_MOST_ROUNDS):
            nearest = np.unique(
                squared_distances(rows, centres).argmin(axis=1), return_inverse=True
            )[1]
            if np.array_equal(nearest, labels):
                break
            labels, centres = nearest, means_by(rows, nearest)
        results.append((((rows - centres[labels]) ** 2).sum(), centres, labels))
    return min(results, key=lambda result: result[0])[1:]


def project(embeddings: Floats) -> tuple[Floats, Floats]:
    """The first two principal components, and the share of the variance on each."""
    rows = matrix(embeddings, "embeddings")
    rows = np.pad(rows - rows.mean(axis=0), ((0, 0), (0, 1)))  # so that there are two axes
    variances, axes = np.linalg.eigh(rows.T @ rows)
    return rows @ axes[:, :-3:-1], variances[:-3:-1] / (variances.sum() or 1)


def plot_projection(
    embeddings: Floats,
    agents: Iterable[Hashable],
    *,
    path: str | PathLike[str] | None = None,
    axes: Axes | None = None,
) -> Axes:
    """Draw a point per episode, coloured by agent, on `axes` or a new figure saved at `path`."""
    points, shares = project(embeddings)
    names, codes = numbered(agents, len(points), "agents")
    try:
        from matplotlib import colormaps
        from matplotlib.figure import Figure
    except ImportError:
        raise ImportError("plots need matplotlib: pip install 'mairl[plot]'") from None
    axes = axes or Figure(figsize=(6.5, 4.5), layout="constrained").subplots()
    for code in range(len(names)):
        colour, marker = colormaps["tab10"](code % 10), "o^sDv"[code // 10 % 5]
        axes.scatter(*points[codes == code].T, s=14, color=colour, marker=marker, alpha=0.7, lw=0)
    if len(names) <= _MOST_LABELS:
        labels = [str(name) for name in names]
        place = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
        legend = axes.legend(axes.collections[-len(names) :], labels, frameon=False, **place)
        for text in legend.get_texts():
            text.set(parse_math=False, fontsize="small")
    axes.set_xlabel(f"first principal component ({shares[0]:.0%} of variance)")
    axes.set_ylabel(f"second ({shares[1]:.0%})")
    axes.spines[["top", "right"]].set_visible(False)
    if path is not None:
        _save(axes, path)
    return axes


def _save(axes: Axes, path: str | PathLike[str]) -> None:
    from mairl.files.disk import write_atomically

    kind, buffer = Path(path).suffix.lower()[1:], io.BytesIO()
    if kind not in ("png", "svg", "pdf"):
        raise InputError(f"{path}: the name of a plot must end in .png, .svg or .pdf")
    axes.figure.savefig(buffer, format=kind, dpi=120)  # type: ignore[union-attr]
    write_atomically(path, buffer.getvalue())
