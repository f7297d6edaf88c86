"""Float factorisations of sparse systems, and what they would cost."""

from collections.abc import Callable
from typing import Any

import numpy as np

from verify.integers import Floats

Solver = Callable[[Floats], Floats]
MAX_DENSE = 6000  # unknowns; the inverse then takes 300 MB


def elimination_work(matrix: Any) -> float:
    """Roughly the multiplications that sparse elimination of a SciPy matrix takes.

    Fill stays within strongly connected components, and within the envelope of a banded order.
    """
    from scipy.sparse import csgraph, csr_array

    size = matrix.shape[0]
    pattern = csr_array((np.ones(matrix.nnz, np.int8), matrix.indices, matrix.indptr), matrix.shape)
    component = csgraph.connected_components(pattern, connection="strong")[1]
    rows, columns = np.repeat(np.arange(size), np.diff(matrix.indptr)), matrix.indices
    # A few hubs, such as a state that every other resets to, go last and cost a row each.
    degree = np.bincount(rows, minlength=size) + np.bincount(columns, minlength=size)
    is_hub = degree > max(10 * degree.mean(), np.sqrt(size))
    inside = (component[rows] == component[columns]) & ~is_hub[rows] & ~is_hub[columns]
    rows, columns = rows[inside], columns[inside]
    graph = csr_array((np.ones(len(rows), bool), (rows, columns)), matrix.shape)
    rank = np.argsort(csgraph.reverse_cuthill_mckee(graph))
    reach = np.zeros(size)
    np.maximum.at(reach, np.maximum(rank[rows], rank[columns]), np.abs(rank[rows] - rank[columns]))
    return float(np.square(reach + is_hub.sum() + 1).sum())


def is_cheap_to_eliminate(matrix: Any) -> bool:
    size = matrix.shape[0]
    return elimination_work(matrix) < min(size**3 / 200, 1e6 * size)


def sparse_solver(matrix: Any) -> Solver:
    from scipy.sparse.linalg import splu

    try:
        return splu(matrix.tocsc()).solve
    except RuntimeError as error:
        raise np.linalg.LinAlgError(str(error)) from error


def dense_solver(matrix: Floats) -> Solver:
    inverse = np.linalg.inv(matrix)
    return lambda right: inverse @ right
