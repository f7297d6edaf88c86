"""States in blocks that can be solved one after another, from the end of the game backwards."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from graphlib import TopologicalSorter
from typing import TypeVar

import numpy as np

from verify.game import Game

Partial = TypeVar("Partial")


def blocks_of(game: Game) -> list[list[int]]:
    """The strongly connected sets of states, each after all those that it can lead to."""
    if game.n_states == 1 or game.discount == 0:
        return [[state] for state in range(game.n_states)]
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    sources, targets = game.transitions.row_of_entry // game.n_joint, game.transitions.indices
    graph = csr_array((np.ones(len(sources)), (sources, targets)), shape=(game.n_states,) * 2)
    count, block = connected_components(graph, connection="strong")
    order: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(range(count), ()))
    for link in np.unique(block[sources].astype(np.int64) * count + block[targets]).tolist():
        source, target = divmod(link, count)
        if source != target:
            order.add(source, target)
    states = np.split(np.argsort(block, kind="stable"), np.cumsum(np.bincount(block))[:-1])
    return [states[each].tolist() for each in order.static_order()]


def onward(game: Game, state: int, joint: Sequence[int]) -> Iterator[tuple[int, Fraction]]:
    """Each next state that counts, with its chance times the discount."""
    rows, row = game.transitions, int(np.ravel_multi_index((state, *joint), game.shape))
    for entry in range(*rows.indptr[row : row + 2]) if game.discount else ():
        yield int(rows.indices[entry]), game.discount * rows.data[entry]


def depth_first(
    root: Partial, extend: Callable[[Partial, int], Iterator[Partial]], depth: int
) -> Iterator[Partial]:
    """Every result of `depth` extensions in a row; `extend` is told how many came before."""
    stack = [extend(root, 0)]
    while stack:
        partial = next(stack[-1], None)
        if partial is None:
            stack.pop()
        elif len(stack) == depth:
            yield partial
        else:
            stack.append(extend(partial, len(stack)))
