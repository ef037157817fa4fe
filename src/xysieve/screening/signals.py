"""Independent signals: which hits only repeat the evidence of better ones.

The best hit leads a signal. The others are tested again given the leads, and so on while one
passes the cut. A hit is tested given only the leads that could explain it: those that correlate
with it, or act on one of its responses. So signals may outnumber the samples.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.memory import require_memory
from xysieve.core.source import Source
from xysieve.screening.engine.scaled import ScaledRows
from xysieve.screening.engine.scorer import Scorer
from xysieve.screening.statistics.omnibus import Omnibus

_RELATED = 3.0  # standard errors of a correlation
_MOST_GIVEN = 64  # leads, of which a hit is tested given those that it correlates with most
_PROXY = 0.85  # a hit that the leads explain so well differs from them by errors and gaps
_MOST_EXPLAINED = 0.95  # of a response: past that, its scores' curvature would pass for evidence
_HITS_AT_ONCE, _CELLS_AT_ONCE = 1024, 2**22
_RETEST_WORK, _FEWEST_RETESTS = 2**24, 32  # multiplications, and hits, at a time


class Signals(NamedTuple):
    """Both are places among the hits."""

    leads: Indices  # best first
    lead_of: Indices  # for each hit

    def pooled(self, by_hit: csr_array) -> csr_array:
        """From a positive table with a row for each hit, the largest entries of each signal."""
        cells = by_hit.tocoo()
        signal = np.searchsorted(self.leads, self.lead_of[cells.row])
        order = np.argsort(-cells.data)
        _, first = np.unique((signal * by_hit.shape[1] + cells.col)[order], return_index=True)
        kept, shape = order[first], (len(self.leads), by_hit.shape[1])
        return csr_array((cells.data[kept], (signal[kept], cells.col[kept])), shape=shape)


def find_signals(
    X: Source, scorer: Scorer, hits: Indices, log_p: Floats, acts_on: csr_array, cut: float
) -> Signals:
    """Group the `hits`, which are best first. `scorer` is the omnibus test's."""
    leads, lead_of = [], np.empty(len(hits), np.intp)
    for own, part in scorer.split(hits):
        found = _signals(X, part, hits[own], log_p[own], acts_on[own], cut)
        leads.append(own[found.leads])
        lead_of[own] = own[found.lead_of]
    return Signals(np.sort(np.concatenate(leads)), lead_of)


def _signals(
    X: Source, scorer: Scorer, hits: Indices, log_p: Floats, acts_on: csr_array, cut: float
) -> Signals:
    omnibus, n = scorer.omnibus, X.shape[0]
    assert omnibus is not None
    leads, lead_of = _Leads(omnibus, acts_on.astype(bool)), np.empty(len(hits), np.intp)
    size = min(max(_CELLS_AT_ONCE // (n + 4 * acts_on.shape[1]), 16), _HITS_AT_ONCE)
    for batch in np.split(np.arange(len(hits)), range(size, len(hits), size)):
        rows = _residuals(X.take(hits[batch]), scorer, omnibus)
        _admit(leads, batch, rows, np.minimum(log_p[batch], cut), cut)
        _drop_superseded(leads, batch, rows, cut)
        lead_of[batch] = np.take(leads.places, np.abs(rows @ leads.rows.T).argmax(axis=1))
    lead_of[leads.places] = leads.places
    return Signals(np.sort(leads.places), lead_of)


class _Leads:
    """The leads so far, and the test of other hits given them."""

    def __init__(self, omnibus: Omnibus, acts_on: csr_array) -> None:
        self.omnibus, self.acts_on = omnibus, acts_on
        self.places: list[int] = []  # among the hits
        self._rows = np.empty((16, len(omnibus.unit)))

    @property
    def rows(self) -> Floats:
        return self._rows[: len(self.places)]

    def add(self, place: int, row: Floats) -> None:
        if len(self.places) == len(self._rows):
            job = f"finding over {len(self.places):,} signals"
            require_memory(4 * self._rows.nbytes, job, "screen one chromosome at a time")
            self._rows = np.vstack([self._rows, np.empty_like(self._rows)])
        self._rows[len(self.places)] = row
        self.places.append(place)

    def drop(self, place: int) -> None:
        at = self.places.index(place)
        self._rows[at], self.places[at] = self.rows[-1], self.places[-1]
        self.places.pop()

    def related(self, hits: Indices, others: Indices, correlations: Floats) -> Mask:
        """Which of the `others` could explain each of these hits."""
        shared = (self.acts_on[hits] @ self.acts_on[others].T).toarray()
        correlated = np.abs(correlations) > min(_RELATED / self.omnibus.responses.df**0.5, 0.7)
        return (shared | correlated) & (hits[:, None] != others)

    def log_p_given(self, hits: Indices, rows: Floats) -> Floats:
        """Each hit's omnibus test, given the leads that are related to it."""
        df, correlations = self.omnibus.responses.df, rows @ self.rows.T
        related = self.related(hits, np.array(self.places), correlations)
        most = min(max(related.sum(axis=1).max(), 1), _MOST_GIVEN, max(df // 4, 1))
        given = np.argsort(np.where(related, -np.abs(correlations), 1), axis=1)[:, :most]
        in_use = np.take_along_axis(related, given, axis=1)
        some, given = np.unique(given, return_inverse=True)
        leads, given = self.rows[some], given.reshape(in_use.shape)
        weighted = self.omnibus.roughly_weighted(leads)
        grams = (leads @ weighted.T)[given[:, :, None], given[:, None]] * in_use[:, None]
        grams = grams * in_use[:, :, None] + np.eye(most) * np.where(in_use, 1e-10, 1)[:, None]

        def fitted(targets: Floats) -> Floats:
            """Each target's projection on its hit's leads."""
            products = np.take_along_axis(targets @ weighted.T, given, axis=1) * in_use
            coefficients = np.zeros((len(targets), len(leads)))
            np.put_along_axis(
                coefficients, given, np.linalg.solve(grams, products[..., None])[..., 0], 1
            )
            return coefficients @ leads

        residuals = rows - fitted(rows)
        left = np.linalg.norm(residuals, axis=1, keepdims=True)
        residuals /= np.where(left**2 > 1 - _PROXY, left, np.inf)
        # The leads also take noise from the best response, which makes its correlation partial.
        best = self.omnibus.unit.T[np.abs(residuals @ self.omnibus.unit).argmax(axis=1)]
        explained = np.minimum((fitted(best) ** 2).sum(axis=1), _MOST_EXPLAINED)
        gain = np.sqrt((1 - in_use.sum(axis=1) / df) / (1 - explained))
        if weighted is not leads:  # dependent samples have no such partial correlation
            gain[:] = 1
        return self.omnibus.log_p_by_formula(ScaledRows.of(residuals), gain)


def _admit(leads: _Leads, hits: Indices, rows: Floats, log_p: Floats, cut: float) -> None:
    """Add the best of these hits while one passes. A hit is `stale` once a related lead came.

    The best stale ones are tested again, and in a small study that is all of them.
    """
    among_hits = leads.related(hits, hits, rows @ rows.T)
    stale: Any = np.zeros(len(hits), bool)
    if leads.places:
        stale = leads.related(hits, np.array(leads.places), rows @ leads.rows.T).any(axis=1)
    waiting, width = np.arange(len(hits)), 4 * leads.acts_on.shape[1]
    while len(waiting := waiting[np.argsort(log_p[waiting].round(9), kind="stable")]):
        best = waiting[0]
        if stale[best]:
            affordable = _RETEST_WORK // (rows.shape[1] * (len(leads.places) + width))
            due = waiting[stale[waiting]][: max(affordable, _FEWEST_RETESTS)]
            log_p[due], stale[due] = leads.log_p_given(hits[due], rows[due]), False
        elif log_p[best] <= cut:
            leads.add(hits[best], rows[best])
            waiting, stale = waiting[1:], stale | among_hits[best]
        else:
            break


def _drop_superseded(leads: _Leads, hits: Indices, rows: Floats, cut: float) -> None:
    """Of these hits, drop the leads that stood in for several later ones, weakest first.

    They need keep only half the cut's evidence, so that chance does not drop a marginal one.
    """
    own = np.flatnonzero(np.isin(hits, leads.places))
    own = own[
        leads.related(hits[own], np.array(leads.places), rows[own] @ leads.rows.T).any(axis=1)
    ]
    while len(own) and len(leads.places) > 1:
        log_p = leads.log_p_given(hits[own], rows[own])
        own = own[np.argsort(-log_p)][: np.count_nonzero(log_p > cut / 2)]
        if len(own):
            leads.drop(hits[own[0]])
            own = own[1:]


def _residuals(values: Floats, scorer: Scorer, omnibus: Omnibus) -> Floats:
    """Each predictor's scores less the covariates, one to a row, of norm one."""
    tiles = ((tile.scaled, np.arange(len(tile.status))) for tile in scorer.tiles(values))
    rows = np.vstack([x.written_out(each).residuals(omnibus.joint.design) for x, each in tiles])
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-100)
