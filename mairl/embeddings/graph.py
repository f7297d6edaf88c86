"""The agent-interaction graph: agents are nodes, and agents who met share an edge.

A *weak* split holds out edges among agents who are all seen in training. A *strong* split holds
out agents. Both move whole matches, so no episode, nor the other side of its match, can reach
training from a held-out part.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mairl.embeddings.checks import generator, listed
from mairl.embeddings.episodes import Episode
from verify.arguments import positive, whole
from verify.errors import InputError, quoted

Edge = frozenset[Hashable]
SHARES = (0.6, 0.2, 0.2)


@dataclass(frozen=True, eq=False)
class Match:
    """One game played: the agent in each seat, its episode and, if known, its total reward."""

    agents: tuple[Hashable, ...]
    episodes: tuple[Episode, ...]
    returns: tuple[float, ...] | None = None
    edge: Edge = field(init=False, repr=False)

    def __post_init__(self) -> None:
        for name in ("agents", "episodes") + ("returns",) * (self.returns is not None):
            if type(values := getattr(self, name)) is not tuple:
                values = tuple(values) if isinstance(values, str) else listed(values, name)
                object.__setattr__(self, name, values)
            if len(values) != len(self.agents):
                raise InputError(
                    f"a match among {quoted(self.agents)} needs {len(self.agents)} {name}, "
                    f"not {len(values)}"
                )
        try:
            object.__setattr__(self, "edge", frozenset(self.agents))
        except TypeError:
            raise InputError(
                f"agents must be names or numbers, not {quoted(self.agents)}"
            ) from None


class Split(NamedTuple):
    train: InteractionGraph
    validation: InteractionGraph
    test: InteractionGraph


class InteractionGraph:
    """Matches, and the `subjects` whose episodes they stand for (by default everyone's)."""

    def __init__(
        self, matches: Iterable[Match], *, subjects: Iterable[Hashable] | None = None
    ) -> None:
        self.matches: tuple[Match, ...] = listed(matches, "matches")
        for k, match in enumerate(self.matches):
            if not isinstance(match, Match):
                raise InputError(f"matches[{k}] must be a Match, not {quoted(match)}")
        self.agents = tuple(dict.fromkeys(a for match in self.matches for a in match.agents))
        self.edges = tuple(dict.fromkeys(match.edge for match in self.matches))
        wanted = set(self.agents if subjects is None else subjects)
        self.subjects = tuple(agent for agent in self.agents if agent in wanted)

    def __repr__(self) -> str:
        sizes = f"{len(self.agents)} agents, {len(self.edges)} edges, {len(self.matches)} matches"
        return f"<InteractionGraph: {sizes}>"

    def seats(self, seat: int | None = None) -> list[tuple[Match, int]]:
        """Each match and seat in which a subject played."""
        subjects = set(self.subjects)
        found = [
            (match, k)
            for match in self.matches
            for k, agent in enumerate(match.agents)
            if agent in subjects and seat in (None, k)
        ]
        if not found and seat is not None:
            raise InputError(f"no subject of this graph plays in seat {seat!r}; seats count from 0")
        return found

    def episodes(self, *, seat: int | None = None) -> tuple[list[Episode], list[Hashable]]:
        """The subjects' episodes and whose they are, as `fit` takes them."""
        seats = self.seats(seat)
        return [m.episodes[k] for m, k in seats], [m.agents[k] for m, k in seats]

    def opponents(self, *, seat: int | None = None) -> list[Hashable]:
        """Against whom each of `episodes()` was played."""
        return [m.agents[:k] + m.agents[k + 1 :] for m, k in self.seats(seat)]

    def weak_split(self, *, shares: Sequence[float] = SHARES, seed: int = 0) -> Split:
        """Split the edges. Training keeps every agent, and all that were connected stay so."""
        edges = [self.edges[k] for k in generator(seed).permutation(len(self.edges))]
        spanning = _spanning(edges)
        spare = [edge for edge in edges if edge not in spanning]
        _, validation, test = _sizes(shares, len(edges), "edges")
        if validation + test > len(spare):
            raise InputError(
                f"{validation + test} of {len(edges)} edges are to be held out, but all except "
                f"{len(spare)} are needed to keep the training agents connected"
            )
        part = dict.fromkeys(spare[:test], 2) | dict.fromkeys(spare[test : test + validation], 1)
        return Split(
            *(
                InteractionGraph(
                    (m for m in self.matches if part.get(m.edge, 0) == k), subjects=self.subjects
                )
                for k in range(3)
            )
        )

    def strong_split(
        self, *, shares: Sequence[float] = SHARES, seat: int | None = None, seed: int = 0
    ) -> Split:
        """Split the agents, or those who play in `seat`.

        Training has no match of a held-out agent, and validation none of a test agent. The
        held-out parts keep matches against earlier agents, whose episodes they do not offer.
        """
        if seat is not None:
            whole(seat, "seat", 0)
        candidates = list(dict.fromkeys(self.episodes(seat=seat)[1]))
        order = [candidates[k] for k in generator(seed).permutation(len(candidates))]
        _, validation, test = _sizes(shares, len(order), "agents")
        part = dict.fromkeys(order[:test], 2) | dict.fromkeys(order[test : test + validation], 1)
        split = Split(
            *(
                InteractionGraph(
                    (m for m in self.matches if max(part.get(a, 0) for a in m.agents) == k),
                    subjects=(agent for agent in self.subjects if part.get(agent, 0) == k),
                )
                for k in range(3)
            )
        )
        for name, graph in zip(Split._fields, split, strict=True):
            if not graph.matches:
                raise InputError(f"this split leaves no {name} match; try other shares or seed")
        return split


def _sizes(shares: Sequence[float], count: int, what: str) -> tuple[int, int, int]:
    parts = [positive(share, "each share") for share in listed(shares, "shares")]
    if len(parts) != 3:
        raise InputError(f"shares must be (train, validation, test), not {quoted(shares)}")
    validation, test = (max(1, round(count * share / sum(parts))) for share in parts[1:])
    if validation + test >= count:
        raise InputError(f"{count} {what} are too few to split in the shares {tuple(shares)}")
    return count - validation - test, validation, test


def _spanning(edges: Sequence[Edge]) -> set[Edge]:
    """The edges that bring in an agent or join two components, by union-find."""
    parent: dict[Hashable, Hashable] = {}

    def root(agent: Hashable) -> Hashable:
        while parent.setdefault(agent, agent) != agent:
            parent[agent] = agent = parent[parent[agent]]
        return agent

    kept = set()
    for edge in sorted(edges, key=lambda edge: len(edge) == 1):  # self-play joins nobody
        is_new = any(agent not in parent for agent in edge)
        first, *others = {root(agent) for agent in edge}
        parent.update(dict.fromkeys(others, first))
        if is_new or others:
            kept.add(edge)
    return kept
