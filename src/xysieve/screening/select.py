"""A whole screen on arrays: score, rank, test and select."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.discoveries import qvalues
from xysieve.core.errors import InputError, counted
from xysieve.core.linalg import canonical_order, normal_scores
from xysieve.core.source import Source
from xysieve.core.threads import single_blas_thread
from xysieve.design.gaps import filled
from xysieve.screening.engine.scorer import METHODS, Scorer, Scores
from xysieve.screening.engine.sweep import Workers, sweep
from xysieve.screening.engine.tile import Status
from xysieve.screening.null.permutation import DRAWS, log_pvalues
from xysieve.screening.settings import Settings, default_keep
from xysieve.screening.statistics.base import Recipe

FAMILY_WISE_LEVEL = 0.05
FEWEST_SAMPLES = 4
_ROUGH_DRAWS = 1000  # enough to decide whether a predictor is admitted
_NONE = np.empty(0, np.intp)
_SET_ASIDE = {Status.CONSTANT: "constant", Status.MOSTLY_MISSING: "more than half missing"}


@dataclass(frozen=True)
class Sieved:
    """The outcome of a screen. Vectors are in X's column order."""

    settings: Settings
    scorer: Scorer
    table: Scores
    log_p: Floats | None
    admitted: Indices  # by `iterate`, in order
    iterated: Indices | None = None  # the ranking that `iterate` gave
    frequency: Floats | None = None

    @cached_property
    def ranking(self) -> Indices:
        return _best_first(self.table.fair) if self.iterated is None else self.iterated

    @cached_property
    def selected(self) -> Indices:
        settings, table = self.settings, self.table
        usable = self.ranking[: np.count_nonzero(table.status == Status.SCORED)]
        if settings.fdr is not None and self.qvalues is not None:
            passed = self.qvalues <= settings.fdr
        elif settings.threshold is not None:
            passed = table.scores >= settings.threshold
        else:
            return usable[: settings.keep or default_keep(self.scorer.recipe.n)]
        passed[self.admitted] = True
        return usable[passed[usable]]

    @cached_property
    def pvalues(self) -> Floats | None:
        """Never 0: `log_p` tells the strongest hits apart."""
        return None if self.log_p is None else np.maximum(np.exp(self.log_p), 1e-300)

    @cached_property
    def qvalues(self) -> Floats | None:
        return None if self.pvalues is None else qvalues(self.pvalues)

    @property
    def significant(self) -> Mask | None:
        """Which predictors pass the family-wise cut, alone or given those admitted before."""
        if self.log_p is None:
            return None
        passed = self.log_p <= _family_wise_cut(len(self.log_p))
        passed[self.admitted] = True
        return passed

    def correlations(self, source: Source) -> Floats:
        """The selected predictors' signed correlations with the responses, (selected, q)."""
        parts = np.array_split(self.selected, 1 + len(self.selected) * source.shape[0] // 2**24)
        with single_blas_thread():
            return np.vstack([self.scorer.correlations(source.take(part)) for part in parts])

    def set_aside(self) -> dict[str, Indices]:
        """The predictors that could not be scored, by reason."""
        reasons = dict(_SET_ASIDE)
        if self.scorer.basis.shape[1]:
            reasons[Status.CONSTANT] = "constant, or explained by the covariates"
        found = {why: np.flatnonzero(self.table.status == code) for code, why in reasons.items()}
        return {why: columns for why, columns in found.items() if len(columns)}


@dataclass(frozen=True)
class Sieve:
    """A screen that is ready to run."""

    source: Source
    Y: Floats
    covariates: Floats | None
    settings: Settings
    workers: Workers

    def run(self) -> Sieved:
        n, settings = len(self.Y), self.settings
        needed = FEWEST_SAMPLES + self._covariate_count
        if n < needed:
            raise InputError(
                f"too few samples: {counted(n, 'sample')}, and a screen needs {needed}"
            )
        tested = settings.pvalues or settings.fdr is not None
        with single_blas_thread():
            scorer, table = self._score(kinds=tested or settings.iterate)
            log_p = self._test(scorer, table) if tested else None
            admitted, iterated = self._iterate(scorer, table) if settings.iterate else (_NONE, None)
            frequency = self._frequency() if settings.subsamples else None
        return Sieved(settings, scorer, table, log_p, admitted, iterated, frequency)

    def selected_on(self, rows: Indices) -> Indices:
        """What the same rule selects from these samples alone."""
        covariates = None if self.covariates is None else self.covariates[rows]
        settings = replace(self.settings, pvalues=False, subsamples=0)
        workers = replace(self.workers, progress=None)
        return (
            Sieve(self.source.subset(rows), self.Y[rows], covariates, settings, workers)
            .run()
            .selected
        )

    @property
    def _covariate_count(self) -> int:
        return 0 if self.covariates is None else self.covariates.shape[1]

    def _score(self, kinds: bool) -> tuple[Scorer, Scores]:
        settings = self.settings
        recipe = Recipe(settings.method, settings.shrinkage, settings.standardize, len(self.Y))
        scorer = Scorer.prepare(recipe, self.Y, self.covariates)
        return scorer, sweep(scorer, self.source, self.workers, kinds, settings.missing == "error")

    def _test(self, scorer: Scorer, table: Scores, only: Indices | None = None) -> Floats:
        return log_pvalues(
            scorer,
            table,
            self.source,
            self.Y,
            self.covariates,
            workers=self.workers,
            seed=self.settings.random_state,
            only=only,
            draws=DRAWS if only is None else _ROUGH_DRAWS,
        )

    def _iterate(self, scorer: Scorer, table: Scores) -> tuple[Indices, Indices]:
        """Admit the best that pass the cut, treat them as covariates, and score again.

        Returns the admitted predictors and the whole ranking.
        """
        n, p = self.source.shape
        room = (n - self._covariate_count - FEWEST_SAMPLES) // 2
        most = min(max((self.settings.keep or default_keep(n)) // 2, 1), room)
        unusable, marginal = table.status != Status.SCORED, _best_first(table.fair)
        given, conditional, admitted = self, marginal, _NONE
        while len(admitted) < most:
            left = conditional[~np.isin(conditional, admitted)]
            best = left[: min(max(len(admitted), 1), most - len(admitted))]
            best = best[given._test(scorer, table, only=best)[best] <= _family_wise_cut(p)]
            if not len(best):
                break
            admitted = np.concatenate([admitted, best])
            given = given._given(best, scorer)
            try:
                scorer, table = given._score(kinds=True)
            except InputError:  # the admitted predictors explain every response
                break
            conditional = _best_first(np.where(unusable, -np.inf, table.fair))
        place = np.minimum(np.argsort(marginal), np.argsort(conditional))
        place[unusable], place[admitted] = p, np.arange(-len(admitted), 0)
        return admitted, marginal[np.argsort(place[marginal], kind="stable")]

    def _given(self, columns: Indices, scorer: Scorer) -> "Sieve":
        X = self.source.take(columns)
        if METHODS[self.settings.method].ranked:
            X = normal_scores(X)
        X = filled(X.T, scorer.basis, ranked=False).T
        return replace(
            self, covariates=X if self.covariates is None else np.hstack([self.covariates, X])
        )

    def _frequency(self) -> Floats:
        settings, order = self.settings, canonical_order(self.Y)
        rng = np.random.default_rng(settings.random_state)
        counts = np.zeros(self.source.shape[1])
        for done in range(1, settings.subsamples + 1):
            rows = rng.permutation(order)[: round(settings.subsample_fraction * len(order))]
            counts[self.selected_on(np.sort(rows))] += 1
            if self.workers.progress:
                self.workers.progress("Subsamples", done, settings.subsamples)
        return counts / settings.subsamples


def _family_wise_cut(p: int) -> float:
    return np.log(FAMILY_WISE_LEVEL / p)


def _best_first(fair: Floats) -> Indices:
    """Descending order. Values that agree to ten digits are equal, and keep their column order."""
    key = (-fair).view(np.int64) + 2**17 & -(2**18)
    order = np.argsort(key.view(np.float64))
    ordered = key[order]
    if (ordered[1:] == ordered[:-1]).any():  # a stable sort takes several times as long
        order = np.sort(np.cumsum(np.diff(ordered, prepend=0) != 0) * len(order) + order) % len(
            order
        )
    return order
