"""Rows grouped by a code, such as episodes by agent. Codes count from 0."""

from __future__ import annotations

import numpy as np

from mairl.embeddings.checks import Floats, Integers

_ROWS_AT_ONCE = 1024


def members(codes: Integers) -> list[Integers]:
    """For each code, the numbers of its rows, in order."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def sums_by(rows: Floats | Integers, codes: Integers) -> Floats:
    from scipy.sparse import csc_array

    membership = csc_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))
    return (membership @ rows.reshape(len(rows), -1)).reshape(-1, *rows.shape[1:])


def means_by(rows: Floats, codes: Integers) -> Floats:
    return sums_by(rows, codes) / np.maximum(np.bincount(codes), 1)[:, None]


def in_parts(rows: Integers) -> list[Integers]:
    """So that a table with a column for every agent is never made for all the rows at once."""
    return np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))


def squared_distances(rows: Floats, centres: Floats) -> Floats:
    middle = centres.mean(axis=0)
    rows, centres = rows - middle, centres - middle
    squares = rows @ (-2 * centres.T)
    squares += np.einsum("ij,ij->i", rows, rows)[:, None]
    squares += np.einsum("ij,ij->i", centres, centres)
    return np.maximum(squares, 0, out=squares)
