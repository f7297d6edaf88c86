"""How the extreme equilibria of a two-player game hang together.

Take the players' mixes as the nodes of a bipartite graph, and the extreme equilibria as its edges.
The equilibria are the union of the convex hulls of its maximal complete subgraphs, so its connected
components are their connected sets (Avis, Rosenberg, Savani and von Stengel, 2010).
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence

Groups = tuple[tuple[int, ...], ...]


def connected_sets(pairs: Sequence[Sequence[Hashable]]) -> Groups:
    """The positions of the extreme equilibria, grouped into connected sets of equilibria."""
    sharing: dict[tuple[int, Hashable], list[int]] = defaultdict(list)
    for position, pair in enumerate(pairs):
        for side in enumerate(pair):
            sharing[side].append(position)
    groups, seen = [], set()
    for first in range(len(pairs)):
        if first in seen:
            continue
        group = [first]
        seen.add(first)
        for position in group:
            for side in enumerate(pairs[position]):
                fresh = [other for other in sharing.pop(side, ()) if other not in seen]
                seen.update(fresh)
                group += fresh
        groups.append(tuple(sorted(group)))
    return tuple(groups)


def convex_sets(pairs: Sequence[Sequence[Hashable]]) -> Groups:
    """The largest groups within which every first mix goes with every second one."""
    partners: dict[Hashable, dict[Hashable, int]] = defaultdict(dict)
    for position, (x, y) in enumerate(pairs):
        partners[x][y] = position
    shared: set[frozenset[Hashable]] = set()
    for own in map(frozenset, partners.values()):
        shared |= {own, *(own & other for other in shared)} - {frozenset()}
    groups = (
        sorted(own[y] for own in partners.values() if own.keys() >= ys for y in ys) for ys in shared
    )
    return tuple(sorted(map(tuple, groups)))
