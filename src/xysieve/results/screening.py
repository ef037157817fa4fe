"""What `screen` found, with the labels of its inputs put back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import counted
from xysieve.results.columns import predictor_table, with_annotations
from xysieve.results.display import Shown
from xysieve.results.findings import by_reason, dropped_notes, set_aside_notes
from xysieve.screening.selection import Selection
from xysieve.study import Reading, Study


@dataclass(frozen=True, repr=False, eq=False)
class Screening(Shown):
    """What `screen` found. Arrays are in X's column order; `to_frame` has it all, best first.

    It refers to X, from which `correlations` are computed when first needed.
    """

    study: Study
    selection: Selection

    @property
    def method(self) -> str:
        return self.selection.options.method

    @property
    def scores(self) -> Floats:
        return self.selection.table.scores

    @property
    def pvalues(self) -> Floats | None:
        """None unless `pvalues` or `fdr` was given. At least 1e-300; see `log10_pvalues`."""
        return self.selection.pvalues

    @property
    def log10_pvalues(self) -> Floats | None:
        return None if self.selection.log_p is None else self.selection.log_p / np.log(10)

    @property
    def qvalues(self) -> Floats | None:
        """Benjamini and Hochberg's, over all predictors that were not set aside."""
        return self.selection.qvalues

    @property
    def ranking(self) -> Indices:
        """Column positions, best first, on a scale that gives tied predictors no advantage."""
        return self.selection.ranking

    @property
    def selected(self) -> Indices:
        """Column positions, best first."""
        return self.selection.selected

    @property
    def frequency(self) -> Floats | None:
        """The share of `subsamples` in which each predictor was selected."""
        return self.selection.frequency

    @property
    def shrinkage(self) -> float:
        """The shrinkage that was used."""
        return self.selection.scorer.statistic.shrinkage

    @property
    def n_observed(self) -> Indices:
        return self.selection.table.observed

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
        """The names of those that were filtered out or could not be scored, by reason."""
        names, reasons = self.study.predictor_names, self.selection.set_aside()
        return {why: [*map(str, names[columns])] for why, columns in reasons.items()}

    @property
    def set_aside_responses(self) -> dict[str, list[str]]:
        return by_reason(self.study.response_names, self.selection.scorer.set_aside)

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """Selected predictors × responses: the signed correlation, given the covariates.

        It is Kendall's for `mrcc2` and `mrrcs`, Spearman's for `mrcc1` and `mccd`, else Pearson's.
        """
        study = self.study
        return pd.DataFrame(
            self.selection.correlations(study.X),
            study.predictor_names[self.selected].rename("predictor"),
            study.response_names.rename(None),
        )

    def to_frame(self) -> pd.DataFrame:
        """Every predictor, best first: the table of ``predictors.tsv``."""
        table = predictor_table(self.selection, self.study.predictor_names, self.correlations)
        annotations = self.study.predictor_annotations
        if self.study.X.holds_genotypes:
            annotations = annotations.assign(allele_frequency=self.selection.census.frequency)
        return with_annotations(table, annotations.iloc[self.ranking])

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
