"""All extreme equilibria of a two-player one-shot game.

An extreme equilibrium is a pair of vertices, one of each best-response polytope, that between
them carry every label: each action is unplayed or a best response.

Only the polytope of lower dimension is walked in full. A simple vertex of it fixes the basis of
its partner, which is nearly always proven infeasible in floats. For the other vertices the second
polytope is walked, but only through the faces where their partners could lie.
"""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from functools import cache

import numpy as np

from verify.deadline import NEVER, Deadline
from verify.equilibria.labels import LabelIndex, Masks, members
from verify.equilibria.polytope import Mix, Polytope, Vertices
from verify.equilibria.tableaux import Array

Pair = tuple[Mix, Mix]


def extreme_equilibria(row: Array, column: Array, deadline: Deadline = NEVER) -> Iterator[Pair]:
    """Each extreme equilibrium once, for integer payoffs indexed [row action, column action]."""
    rows, columns = undominated(row, column, deadline)
    kept = np.ix_(rows, columns)
    of_column, of_row = Polytope(row[kept]), Polytope(column[kept].T)
    if of_row.dimension <= of_column.dimension:
        pairs = _complementary_pairs(of_row, of_column, deadline)
    else:
        pairs = ((x, y) for y, x in _complementary_pairs(of_column, of_row, deadline))
    for x, y in pairs:
        yield _spread(x, rows, row.shape[0]), _spread(y, columns, row.shape[1])


def undominated(row: Array, column: Array, deadline: Deadline) -> tuple[Array, Array]:
    """The actions left when those that another strictly beats are removed, again and again."""
    rows, columns = np.arange(row.shape[0]), np.arange(row.shape[1])
    while True:
        kept = np.ix_(rows, columns)
        good_rows = _unbeaten(row[kept], deadline)
        good_columns = _unbeaten(column[kept].T, deadline)
        if good_rows.all() and good_columns.all():
            return rows, columns
        rows, columns = rows[good_rows], columns[good_columns]


def _complementary_pairs(first: Polytope, second: Polytope, deadline: Deadline) -> Iterator[Pair]:
    everything = (1 << first.n_labels) - 1
    put_off: list[Vertices] = []
    for vertices in first.walk(deadline):
        partners = first.for_other(vertices.bases) ^ everything
        is_simple = vertices.labels == vertices.bases
        settled, infeasible = np.zeros((2, len(partners)), bool)
        settled[is_simple], infeasible[is_simple] = second.screen(partners[is_simple])
        for place in np.flatnonzero(settled & ~infeasible):
            deadline.check()
            if partner := second.mix(int(partners[place])):
                yield first.feasible_mix(int(vertices.bases[place])), partner
        if not settled.all():
            put_off.append(Vertices(vertices.bases[~settled], vertices.labels[~settled]))
    if put_off:
        labels, places = np.unique(np.concatenate([v.labels for v in put_off]), return_index=True)
        bases = np.concatenate([v.bases for v in put_off])[places]
        yield from _search_faces(first, Vertices(bases, labels), second, deadline)


def _search_faces(
    first: Polytope, vertices: Vertices, second: Polytope, deadline: Deadline
) -> Iterator[Pair]:
    """The partners of `vertices`. Each plays best responses only: a face that holds 0."""
    everything = (1 << first.n_labels) - 1
    index = LabelIndex(first.for_other(vertices.labels), first.n_labels)

    @cache
    def is_answerable(support: int) -> bool:
        return bool(index.containing(support))

    @cache
    def mix_at(position: int) -> Mix:
        return first.feasible_mix(int(vertices.bases[position]))

    def keep(bases: Masks) -> Masks:
        supports, places = np.unique((bases & second.origin) ^ second.origin, return_inverse=True)
        is_kept = np.fromiter(map(is_answerable, supports.tolist()), bool, len(supports))
        return np.asarray(bases[is_kept[places]])

    seen: set[int] = set()
    for found in second.walk(deadline, keep=keep):
        for basis, labels in zip(found.bases.tolist(), found.labels.tolist(), strict=True):
            if labels in seen:
                continue
            if labels != basis:
                seen.add(labels)
            if matches := index.containing(labels ^ everything):
                partner = second.feasible_mix(basis)
                for position in members(matches):
                    deadline.check()
                    yield mix_at(position), partner


def _unbeaten(payoffs: Array, deadline: Deadline) -> Array:
    unbeaten = np.ones(len(payoffs), bool)
    for action, own in enumerate(payoffs):
        deadline.check()
        if unbeaten[action]:
            unbeaten &= (payoffs >= own).any(axis=1)
    return unbeaten


def _spread(mix: Mix, actions: Array, count: int) -> Mix:
    if len(mix) == count:
        return mix
    placed = dict(zip(actions.tolist(), mix, strict=True))
    return tuple(placed.get(action, Fraction(0)) for action in range(count))
