"""Independent signals: which hits only repeat the evidence of better ones.

The best hit leads a signal. The hits that correlate with it are tested again given it, and so on
while one passes the cut. Hits that do not correlate with a lead keep their evidence, so signals
may outnumber the samples.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from xysieve.core.arrays import Floats, Indices
from xysieve.core.linalg import residualise
from xysieve.core.memory import require_memory
from xysieve.core.source import Source
from xysieve.design.gaps import fit_observed
from xysieve.screening.engine.scaled import ScaledRows
from xysieve.screening.engine.scorer import Scorer
from xysieve.screening.statistics.omnibus import Omnibus

_RELATED = 3.0  # standard errors of a correlation
_CELLS_AT_ONCE = 2**23


class Signals(NamedTuple):
    """Both are places among the hits."""

    leads: Indices  # best first
    lead_of: Indices  # for each hit

    def pooled(self, by_hit: csr_array) -> csr_array:
        """From a positive table with a row for each hit, the largest entries of each signal."""
        cells = by_hit.tocoo()
        signal, order = (
            np.searchsorted(self.leads, self.lead_of[cells.row]),
            np.argsort(-cells.data),
        )
        _, first = np.unique((signal * by_hit.shape[1] + cells.col)[order], return_index=True)
        kept, shape = order[first], (len(self.leads), by_hit.shape[1])
        return csr_array((cells.data[kept], (signal[kept], cells.col[kept])), shape=shape)


def find_signals(X: Source, scorer: Scorer, hits: Indices, log_p: Floats, cut: float) -> Signals:
    """Group the `hits`, which are best first. `scorer` is the omnibus test's."""
    omnibus, n = scorer.statistic, X.shape[0]
    assert isinstance(omnibus, Omnibus)
    leads: list[int] = []
    directions: list[Floats] = []  # what each lead adds to those before it
    lead_rows, lead_of = np.empty((0, n)), np.empty(len(hits), np.intp)
    for batch in np.array_split(
        np.arange(len(hits)), min(1 + len(hits) * n // _CELLS_AT_ONCE, len(hits))
    ):
        require_memory(
            24 * n * len(leads), "finding the signals", "screen fewer predictors at once"
        )
        rows = _residuals(X.take(hits[batch]), scorer, omnibus)
        contest, known = (
            _Contest(omnibus, rows.copy(), np.minimum(log_p[batch], cut), cut),
            len(leads),
        )
        for direction in directions:
            contest.given(direction)
        while len(contest.open):
            place, direction = contest.admit_best()
            leads.append(batch[place])
            directions.append(direction)
        lead_rows = np.vstack([lead_rows, rows[np.array(leads[known:], np.intp) - batch[0]]])
        lead_of[batch] = np.array(leads)[np.abs(rows @ lead_rows.T).argmax(axis=1)]
    lead_of[leads] = leads
    return Signals(np.sort(np.array(leads, np.intp)), lead_of)


def _residuals(values: Floats, scorer: Scorer, omnibus: Omnibus) -> Floats:
    """Each predictor's scores less the covariates, one to a row, of norm one."""
    design, parts = omnibus.joint.design, []
    for tile in scorer.tiles(values):
        x = tile.scaled
        assert isinstance(x, ScaledRows)
        filled = (
            x.rows if x.gaps is None else x.rows + fit_observed(design, x.gaps, x.rows @ design)[0]
        )
        parts.append(residualise(filled.T, design).T)
    rows = np.vstack(parts)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-100)


class _Contest:
    """Hits that could still lead a signal, with their evidence given the leads so far."""

    def __init__(self, omnibus: Omnibus, rows: Floats, log_p: Floats, cut: float) -> None:
        self.omnibus, self.rows, self.log_p, self.cut = omnibus, rows, log_p, cut
        self.places, self.open = np.arange(len(rows)), np.arange(len(rows))

    def admit_best(self) -> tuple[int, Floats]:
        """Its place among the hits, and its residual."""
        best = self.open[self.log_p[self.open].round(9).argmin()]
        place, direction = self.places[best], self.rows[best].copy()
        self.log_p[best] = 0
        self.given(direction)
        return place, direction

    def given(self, direction: Floats) -> None:
        """Test the related hits again, and drop those that fail."""
        along = self.rows @ direction
        bound = min(_RELATED / np.sqrt(self.omnibus.responses.df), 0.7)
        related = np.flatnonzero((np.abs(along) > bound) & (self.log_p <= self.cut))
        if len(related):
            left = np.sqrt(np.maximum(1 - along[related] ** 2, 0))
            rows = self.rows[related] - np.outer(along[related], direction)
            self.rows[related] = rows = rows / np.where(left > 1e-5, left, np.inf)[:, None]
            self.log_p[related] = self.omnibus.log_p_by_formula(ScaledRows.of(rows))
        self.open = np.flatnonzero(self.log_p <= self.cut)
        if 2 * len(self.open) < len(self.rows):
            self.rows, self.log_p = self.rows[self.open], self.log_p[self.open]
            self.places, self.open = self.places[self.open], np.arange(len(self.open))
