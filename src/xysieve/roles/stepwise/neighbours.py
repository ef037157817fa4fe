"""Testing a response given a few neighbours: other responses that soak up its noise.

Neighbours are chosen without X, so the choice does not favour the predictors.
"""

from collections.abc import Iterator

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.design.gaps import gap_patterns
from xysieve.roles.ftest import f_test
from xysieve.roles.ols import LeastSquares
from xysieve.roles.stepwise.search import Pool

_MOST = 10
_BLOCK_CELLS = 2**21


def pvalues_given_neighbours(
    ols: LeastSquares, responses: Indices, pool: Indices, firsts: Indices
) -> Floats:
    """The p-value of the predictors for each response given its neighbours; 1 if it has none.

    The neighbours of ``responses[i]`` come from ``pool[firsts[i]:]``, and `firsts` ascends.
    """
    neighbours = dict(_find(ols, responses, pool, firsts))
    pvalues = np.ones(len(ols.pvalues))
    for rows, columns in gap_patterns(ols.observed, np.array(list(neighbours), dtype=np.intp)):
        factor = ols.design.on(rows)
        for sets in _batches(neighbours, columns, len(rows)):
            values = ols.centred[:, sets][rows]
            pvalues[sets[:, -1]] = f_test(factor, values[:, :, -1], values[:, :, :-1])
    return pvalues[responses]


def _find(
    ols: LeastSquares, responses: Indices, pool: Indices, firsts: Indices
) -> Iterator[tuple[int, Indices]]:
    """Forward-select by partial correlation, at a level that admits half a false neighbour."""
    if not len(pool):
        return
    level, most = 0.5 / len(pool), min(_MOST, ols.design.whole.df // 4)
    candidates = Pool(ols.centred[:, pool], len(ols.centred) - ols.design.nuisance, most)
    found = candidates.search_each(
        ols.centred[:, responses], (level, level), prune=False, firsts=firsts
    )
    for response, members in zip(responses.tolist(), found, strict=True):
        if len(members := members[: ols.df[response] // 4]):
            yield response, pool[members]


def _batches(neighbours: dict[int, Indices], columns: Indices, n: int) -> Iterator[Indices]:
    """Tables in which each row holds a response's neighbours, then the response."""
    sizes = np.array([len(neighbours[column]) for column in columns])
    for size in np.unique(sizes):
        alike = columns[sizes == size]
        sets = np.column_stack([[neighbours[column] for column in alike], alike])
        yield from np.array_split(sets, min(sets.size * n // _BLOCK_CELLS + 1, len(sets)))
