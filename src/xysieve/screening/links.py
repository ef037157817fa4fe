"""What lies behind a screen's hits: their pairs with the responses, and their signals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri_exp

from xysieve.core.arrays import Indices
from xysieve.core.threads import single_blas_thread
from xysieve.design.evidence import Evidence
from xysieve.screening.engine.scorer import Scorer
from xysieve.screening.engine.scores import Scores
from xysieve.screening.pairs import Pairs
from xysieve.screening.pvalues.omnibus import as_omnibus
from xysieve.screening.scan import scan
from xysieve.screening.selection import Selection, family_wise_cut
from xysieve.screening.signals import Signals, find_signals


@dataclass(frozen=True)
class Links:
    """All rest on the omnibus test, which under another statistic takes a pass of its own."""

    selection: Selection

    @cached_property
    def _omnibus(self) -> tuple[Scorer, Scores]:
        selection, options = self.selection, as_omnibus(self.selection.options)
        if selection.scorer.omnibus:
            return selection.scorer, selection.table
        with single_blas_thread():
            return scan(selection.data, options)[1:3]

    @cached_property
    def pairs(self) -> Pairs:
        scorer, table = self._omnibus
        assert scorer.omnibus and table.pairs is not None
        tested_on = self.selection.data, scorer.omnibus.responses, scorer.responses
        return Pairs.among(table.pairs, *tested_on, table.tested, scorer.tuning.pair_cut)

    @cached_property
    def hits(self) -> Indices:
        """The significant predictors, best first."""
        ranking, passed = self.selection.ranking, self.selection.significant
        return ranking[:0] if passed is None else ranking[passed[ranking]]

    @cached_property
    def acts_on(self) -> csr_array:
        """(hits, q) the responses that each hit is paired with or, if none, its strongest.

        The stronger a pair, the larger its entry.
        """
        shape = len(self.selection.ranking), self.selection.data.Y.shape[1]
        if not len(self.hits):
            return csr_array((0, shape[1]))
        (scorer, table), pairs = self._omnibus, self.pairs
        assert table.parts is not None
        alone = np.setdiff1d(self.hits, pairs.predictors)
        first, second = scorer.responses[table.parts.strongest[alone]].T
        rows = np.concatenate([pairs.predictors, alone, alone[first != second]])
        columns = np.concatenate([pairs.responses, first, second[first != second]])
        return csr_array((np.arange(len(rows), 0, -1), (rows, columns)), shape=shape)[self.hits]

    @cached_property
    def signals(self) -> Signals:
        log_p, cut = self.selection.log_p, family_wise_cut(self.selection.table.tested)
        if log_p is None or not len(self.hits):
            return Signals(*np.empty((2, 0), np.intp))
        with single_blas_thread():
            X, hits = self.selection.data.X, self.hits
            return find_signals(X, self._omnibus[0], hits, log_p[hits], self.acts_on, cut)

    @property
    def leads(self) -> Indices:
        """The predictor that leads each signal, best first."""
        return self.hits[self.signals.leads]

    def evidence(self) -> Evidence:
        """What the roles must know of how the leads were chosen."""
        log_p, tested, pairs = self.selection.log_p, self.selection.table.tested, self.pairs
        assert log_p is not None
        chi2 = ndtri_exp(np.append(log_p[self.leads], family_wise_cut(tested)) - np.log(2)) ** 2
        best_pair = np.full(self.acts_on.shape[1], np.nan)
        of_hits = np.isin(pairs.predictors, self.hits)
        np.fmin.at(best_pair, pairs.responses[of_hits], pairs.log_p[of_hits])
        support = self.signals.pooled(self.acts_on).astype(bool).T.toarray()
        return Evidence(support, np.maximum(chi2[:-1] - chi2[-1], 0), best_pair, len(self.hits))
