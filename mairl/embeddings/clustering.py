"""Do an agent's episodes lie together?

With D(i, j) the mean Euclidean distance between the embeddings of agent i and those of agent j,
an episode's zero distance to itself included, the intra-inter clustering ratio is

    IICR = mean_i D(i, i) / mean_{i ≠ j} D(i, j)

Lower is better. Embeddings that carry no information give about (m - 1)/m for m episodes an
agent, not 1, so the ratio is to be read beside that of shuffled labels.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from mairl.embeddings.checks import Floats, Integers, generator, matrix, numbered
from mairl.embeddings.groups import means_by, members, squared_distances
from verify.arguments import whole
from verify.errors import InputError

if TYPE_CHECKING:
    from mairl.files.disk import Location

_MARKERS = "ox^+sD"
_MOST_LABELS = 20
_MOST_ROUNDS = 100
_ROWS_AT_ONCE = 64


def iicr(embeddings: Floats, agents: Iterable[Hashable]) -> float:
    rows = matrix(embeddings, "embeddings")
    names, codes = numbered(agents, len(rows), "agents")
    if len(names) < 2:
        raise InputError(f"IICR compares agents, but every episode is by {names[0]!r}")
    order = np.argsort(codes, kind="stable")
    rows, codes = rows[order] - rows.mean(axis=0), codes[order]
    weights, ends = 1 / np.bincount(codes)[codes], np.cumsum(np.bincount(codes))[codes]
    squares, ones = (rows**2).sum(axis=1), np.ones(len(rows))
    left, right = np.c_[rows, squares, ones], np.c_[-2 * rows, ones, squares]
    within = overall = 0.0  # over each pair of episodes once
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        distances = left[some] @ right[start:].T
        np.sqrt(np.abs(distances, out=distances), out=distances)
        distances[:, : len(distances)] = np.triu(distances[:, : len(distances)], 1)
        overall += weights[some] @ distances @ weights[start:]
        near = slice(start, ends[some][-1])
        own = distances[:, : near.stop - start] * (codes[some, None] == codes[near])
        within += weights[some] @ own @ weights[near]
    if (rows == rows[0]).all():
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
        centres: Floats = rows[rng.integers(len(rows), size=1)].astype(np.float64)
        distances = np.full(len(rows), np.inf)
        while len(centres) < count:  # k-means++
            distances = np.minimum(distances, squared_distances(rows, centres[-1:])[:, 0])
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
    path: Location | None = None,
    axes: Any = None,
) -> Any:
    """Draw a point per episode, marked by agent, on `axes` or a new figure; returns the axes."""
    from mairl.plots import canvas

    points, shares = project(embeddings)
    names, codes = numbered(agents, len(points), "agents")
    axes, colours, marks = axes or canvas.new_axes(managed=path is None), canvas.COLOURS, []
    for code, own in enumerate(members(codes % (len(colours) * len(_MARKERS)))):
        marker, colour = divmod(code, len(colours))
        style = {"color": colours[colour], "marker": _MARKERS[marker], "s": 14, "alpha": 0.7}
        marks.append(axes.scatter(*points[own].T, **style))
    if len(names) <= _MOST_LABELS:
        labels = [canvas.text(str(name)) for name in names]
        place = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
        axes.legend(marks, labels, frameon=False, fontsize="small", **place)
    axes.set_xlabel(f"first principal component ({shares[0]:.0%} of variance)")
    axes.set_ylabel(f"second ({shares[1]:.0%})")
    if path is not None:
        canvas.save(axes, path)
    return axes
