"""`screen`: the sieve, with the labels of its inputs put back."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import XysieveWarning, counted, listing
from xysieve.core.threads import thread_count
from xysieve.design.resampling import seed_from
from xysieve.results.display import as_html, as_text
from xysieve.screening import BadCell, Progress, Settings, Sieve, Sieved, Workers
from xysieve.study import Reading, ReadOptions, Study, load_study


def screen(
    X: Any,
    Y: Any,
    *,
    method: str = "mrcc2",
    keep: int | None = None,
    threshold: float | None = None,
    fdr: float | None = None,
    pvalues: bool = False,
    covariates: Any = None,
    iterate: bool = False,
    shrinkage: float | Literal["auto"] = "auto",
    standardize: bool = True,
    missing: str = "allow",
    subsamples: int = 0,
    subsample_fraction: float = 0.8,
    n_jobs: int | None = None,
    scheduler: Any = None,
    random_state: int | np.random.Generator | None = 0,
    progress: Progress | None = None,
    **reading: Any,
) -> "Screening":
    """Score each predictor against all responses together, and keep the best.

    Parameters
    ----------
    X : array, sparse matrix, data frame, AnnData, Dask array or path, of shape (n, p)
    Y : the same, of shape (n, q) or (n,)
        Labelled inputs are matched by sample id, and arrays by position.
    method : {"mrcc2", "mrcc1", "mcc", "msis", "mrrcs", "mnis", "dcs", "mccd"}
    keep, threshold, fdr : optional, one at most
        Select this many, all with at least this score, or all discoveries at this false discovery
        rate. By default 2⌈n/log n⌉ are kept.
    pvalues : bool
        Also give p-values and q-values. `fdr` implies it.
    covariates : table, or names of columns of Y, optional
        Numeric or text. They are removed from both sides.
    iterate : bool
        Remove the best predictors and score again, to find those that they hide. This changes the
        ranking; scores and p-values stay marginal.
    shrinkage : "auto" or float
        Of the responses' correlation matrix in `mrcc2`, `mrcc1` and `mcc`; 0 in the paper.
    standardize : bool
        Whether `dcs` scales the responses to unit variance.
    missing : {"allow", "error"}
    subsamples, subsample_fraction : int, float
        Repeat the selection on so many random subsamples of this size, to give `frequency`.
    n_jobs : int, optional
        Threads; all available cores by default. Results do not depend on it.
    scheduler : address or Client, optional
        Screen on this Dask cluster.
    random_state : int, Generator or None
        Seeds the p-values and the subsamples.
    progress : callable, optional
        Called with a stage's name, the steps done and their total.
    **reading
        ``x_samples``, ``y_samples``, ``match_ids``, ``id_column``, ``responses``, ``maf`` and
        ``decimal``: how the inputs are read.
    """
    settings = Settings(
        method=method,
        keep=keep,
        threshold=threshold,
        fdr=fdr,
        pvalues=pvalues,
        iterate=iterate,
        shrinkage=shrinkage,
        standardize=standardize,
        missing=missing,
        subsamples=subsamples,
        subsample_fraction=subsample_fraction,
        random_state=seed_from(random_state),
    )
    workers = Workers(thread_count(n_jobs), scheduler, progress)
    study = load_study(X, Y, covariates, missing=missing, options=ReadOptions(**reading))
    screening = screen_study(study, settings, workers)
    if screening.sieved.scorer.set_aside:
        for note in set_aside_notes("response", screening.set_aside_responses):
            warnings.warn(note, XysieveWarning, stacklevel=2)
    return screening


def screen_study(study: Study, settings: Settings, workers: Workers) -> "Screening":
    try:
        return Screening(study, Sieve(study.X, study.Y, study.covariates, settings, workers).run())
    except BadCell as cell:
        raise cell.named(
            study.readings[0].file or "X", study.samples, study.predictor_names
        ) from None


def set_aside_notes(noun: str, reasons: dict[str, list[str]]) -> list[str]:
    return [
        f"Set aside {counted(len(names), noun)} ({why}): {listing(names)}."
        for why, names in reasons.items()
    ]


def by_reason(names: pd.Index, reasons: dict[int, str]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for position, why in sorted(reasons.items()):
        grouped.setdefault(why, []).append(str(names[position]))
    return grouped


def with_annotations(table: pd.DataFrame, annotations: pd.DataFrame) -> pd.DataFrame:
    """Append the columns that describe each row, under names that are still free."""
    for name, column in annotations.items():
        free = str(name)
        while free in table:
            free += "_annotation"
        table[free] = column.array
    return table


@dataclass(frozen=True, repr=False, eq=False)
class Screening:
    """What `screen` found. Arrays are in X's column order; `to_frame` has it all, best first.

    It refers to X, from which `correlations` are computed when first needed.
    """

    study: Study
    sieved: Sieved

    @property
    def method(self) -> str:
        return self.sieved.scorer.recipe.method

    @property
    def scores(self) -> Floats:
        return self.sieved.table.scores

    @property
    def pvalues(self) -> Floats | None:
        """None unless `pvalues` or `fdr` was given. At least 1e-300; see `log10_pvalues`."""
        return self.sieved.pvalues

    @property
    def log10_pvalues(self) -> Floats | None:
        return None if self.sieved.log_p is None else self.sieved.log_p / np.log(10)

    @property
    def qvalues(self) -> Floats | None:
        """Benjamini and Hochberg's, over all predictors."""
        return self.sieved.qvalues

    @property
    def ranking(self) -> Indices:
        """Column positions, best first, on a scale that gives tied predictors no advantage."""
        return self.sieved.ranking

    @property
    def selected(self) -> Indices:
        """Column positions, best first."""
        return self.sieved.selected

    @property
    def frequency(self) -> Floats | None:
        """The share of `subsamples` in which each predictor was selected."""
        return self.sieved.frequency

    @property
    def shrinkage(self) -> float:
        """The shrinkage that was used."""
        return self.sieved.scorer.statistic.shrinkage

    @property
    def n_observed(self) -> Indices:
        return self.sieved.table.observed

    @property
    def readings(self) -> tuple[Reading, ...]:
        """How each input was read."""
        return self.study.readings

    @property
    def dropped_samples(self) -> dict[str, list[str]]:
        """The ids of the samples that were not used, by reason."""
        return self.study.dropped_samples

    @property
    def set_aside_predictors(self) -> dict[str, list[str]]:
        """The names of those that could not be scored, by reason."""
        names, reasons = self.study.predictor_names, self.sieved.set_aside()
        return {why: [*map(str, names[columns])] for why, columns in reasons.items()}

    @property
    def set_aside_responses(self) -> dict[str, list[str]]:
        return by_reason(self.study.response_names, self.sieved.scorer.set_aside)

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """Selected predictors × responses: the signed correlation, given the covariates.

        It is Kendall's for `mrcc2` and `mrrcs`, Spearman's for `mrcc1` and `mccd`, else Pearson's.
        """
        study = self.study
        return pd.DataFrame(
            self.sieved.correlations(study.X),
            study.predictor_names[self.selected].rename("predictor"),
            study.response_names.rename(None),
        )

    def to_frame(self) -> pd.DataFrame:
        """Every predictor, best first: the table of ``predictors.tsv``."""
        sieved, order, p = self.sieved, self.ranking, len(self.ranking)
        strongest, correlation = np.full(p, "", dtype=object), np.full(p, np.nan)
        note = strongest.copy()
        signed = self.correlations.to_numpy()
        best = np.nan_to_num(np.abs(signed), nan=-1).argmax(axis=1)
        strongest[self.selected] = self.study.response_names[best]
        correlation[self.selected] = signed[np.arange(len(best)), best]
        for why, unusable in sieved.set_aside().items():
            note[unusable] = why
        note[sieved.admitted] = "admitted by iteration"
        selected = np.zeros(p, dtype=bool)
        selected[self.selected] = True

        def ranked(values: Any) -> Any:
            return np.full(p, np.nan) if values is None else values[order]

        significant = ranked(sieved.significant)
        columns = {
            "predictor": self.study.predictor_names[order],
            "rank": np.arange(1, p + 1),
            "score": ranked(self.scores),
            "p_value": ranked(self.pvalues),
            "q_value": ranked(self.qvalues),
            "selected": ranked(selected),
            "significant": pd.array(significant, "boolean")
            if self.pvalues is None
            else significant,
            "log10_p": ranked(self.log10_pvalues),
            "n_observed": ranked(self.n_observed).astype(np.int64),
            "strongest_response": ranked(strongest),
            "correlation": ranked(correlation),
            "note": ranked(note),
        }
        if self.frequency is not None:
            columns["frequency"] = ranked(self.frequency)
        annotations = self.study.predictor_annotations.iloc[order]
        return with_annotations(pd.DataFrame(columns, copy=False), annotations)

    @property
    def notes(self) -> list[str]:
        """What was set aside or shrunk, in sentences."""
        notes = set_aside_notes("predictor", self.set_aside_predictors)
        notes += set_aside_notes("response", self.set_aside_responses)
        if self.shrinkage:
            notes.append(
                f"The responses' correlations were shrunk by {self.shrinkage:.3g}, "
                "which steadies the scores when responses are many for the samples."
            )
        return notes

    @property
    def findings(self) -> list[str]:
        """What was done and met, in sentences."""
        (n, p), q = self.study.X.shape, self.study.Y.shape[1]
        headline = (
            f"{self.method} on {counted(n, 'sample')}, {counted(p, 'predictor')} and "
            f"{counted(q, 'response')} selected {len(self.selected):,}."
        )
        return [headline, *dropped_notes(self.dropped_samples), *self.notes]

    def _shown(self) -> tuple[list[str], pd.DataFrame]:
        top = self.ranking[:10]
        columns = {"predictor": self.study.predictor_names[top], "score": self.scores[top]}
        if self.pvalues is not None and self.qvalues is not None:
            columns |= {"p_value": self.pvalues[top], "q_value": self.qvalues[top]}
        return self.findings, pd.DataFrame(columns)

    def __repr__(self) -> str:
        return as_text(*self._shown())

    def _repr_html_(self) -> str:
        return as_html(*self._shown())


def dropped_notes(dropped: dict[str, list[str]]) -> list[str]:
    return [
        f"Dropped {counted(len(ids), 'sample')} ({why}): {listing(ids)}."
        for why, ids in dropped.items()
    ]
