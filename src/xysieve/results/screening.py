"""What `screen` found, with the labels of its inputs put back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError, counted
from xysieve.results.columns import (
    pair_table,
    predictor_table,
    signal_table,
    span_table,
    with_annotations,
)
from xysieve.results.dependence import dependence_notes, share_table
from xysieve.results.display import Shown
from xysieve.results.findings import (
    about_inflation,
    about_signals,
    by_reason,
    code_notes,
    dropped_notes,
    set_aside_notes,
)
from xysieve.screening.links import Links
from xysieve.screening.selection import Selection
from xysieve.study import Reading, Study


@dataclass(frozen=True, repr=False, eq=False)
class Screening(Shown):
    """What `screen` found. Arrays are in X's column order; `to_frame` has it all, best first.

    It refers to X, from which `correlations` and `signals` are computed when first needed.
    """

    study: Study
    selection: Selection

    @cached_property
    def links(self) -> Links:
        return Links(self.selection)

    @property
    def method(self) -> str:
        return self.selection.options.statistic

    @property
    def scores(self) -> Floats:
        return self.selection.table.scores

    @property
    def pvalues(self) -> Floats | None:
        """At least 1e-300; see `log10_pvalues`. The papers' statistics need `pvalues` or `fdr`."""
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

        It is that of normal scores for `omnibus`, Kendall's for `mrcc2` and `mrrcs`, Spearman's
        for `mrcc1` and `mccd`, and otherwise Pearson's.
        """
        study = self.study
        return pd.DataFrame(
            self.selection.correlations(),
            study.predictor_names[self.selected].rename("predictor"),
            study.response_names.rename(None),
        )

    @property
    def inflation(self) -> float | None:
        """The median test statistic over its null median, if there are p-values.

        Well above 1, either very many predictors matter or something was not allowed for.
        """
        return self.selection.inflation

    @cached_property
    def variance_shares(self) -> pd.DataFrame:
        """For each response, its ``heritability`` and its share of variance ``between_subjects``.

        Each column is there only if kinship or subjects were allowed for.
        """
        selection, names = self.selection, self.study.response_names
        used = selection.shares, selection.scorer.responses
        return share_table(selection.data.adjustment, *used, len(names)).set_axis(names)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Pairs of a predictor and a response that are discoveries at 5% FDR, best first."""
        names = self.study.predictor_names, self.study.response_names
        return pair_table(self.links.pairs, *names)

    @cached_property
    def signals(self) -> pd.DataFrame:
        """The significant predictors in independent groups, each under its lead, best first."""
        if self.pvalues is None:
            raise InputError(
                f"signals rest on p-values: screen with {self.method} and pvalues=True"
            )
        table = signal_table(self.links, self.study.predictor_names, self.study.response_names)
        annotations = self._annotations
        table = table.join(span_table(self.links, annotations))
        return with_annotations(table, annotations.iloc[self.links.leads])

    def to_frame(self) -> pd.DataFrame:
        """Every predictor, best first: the table of ``predictors.tsv``."""
        table = predictor_table(self.links, self.study.predictor_names, self.correlations)
        return with_annotations(table, self._annotations.iloc[self.ranking])

    @property
    def _annotations(self) -> pd.DataFrame:
        annotations = self.study.predictor_annotations
        if self.study.X.holds_genotypes:
            return annotations.assign(allele_frequency=self.selection.census.frequency)
        return annotations

    @property
    def notes(self) -> list[str]:
        """What was set aside or shrunk, in sentences."""
        names, reasons = self.study.predictor_names, self.selection.set_aside()
        notes = set_aside_notes("predictor", {why: names[at] for why, at in reasons.items()})
        notes += set_aside_notes("response", self.set_aside_responses)
        notes += code_notes([*self.study.with_codes, *names[self.selection.table.with_codes]])
        samples = self.selection.data.adjustment
        notes += dependence_notes(self.study, samples, self.method == "omnibus")
        if self.shrinkage and not self.selection.scorer.omnibus:
            notes.append(
                f"The responses' correlations were shrunk by {self.shrinkage:.3g}, "
                "which steadies the scores when responses are many for the samples."
            )
        if self.selection.scorer.omnibus and not self.links.pairs.complete:
            notes.append(
                f"There are more pairs than the best {len(self.pairs):,}, which are listed."
            )
        return notes

    @property
    def findings(self) -> list[str]:
        """What was done and met, in sentences."""
        (n, q), tested = self.study.Y.shape, self.selection.table.tested
        sentences = [
            f"{self.method} on {counted(n, 'sample')}, {counted(tested, 'predictor')} and "
            f"{counted(q, 'response')} selected {len(self.selected):,}."
        ]
        if len(self.links.hits):
            names = self.study.response_names
            adjusted = self.study.covariates is not None
            sentences += about_signals(self.signals, names, tested, adjusted)
        sentences += about_inflation(self.inflation, tested)
        return [*sentences, *dropped_notes(self.dropped_samples), *self.notes]

    def _shown(self) -> tuple[list[str], pd.DataFrame]:
        top = self.ranking[:10]
        columns = {"predictor": self.study.predictor_names[top], "score": self.scores[top]}
        if self.pvalues is not None and self.qvalues is not None:
            columns |= {"p_value": self.pvalues[top], "q_value": self.qvalues[top]}
        return self.findings, pd.DataFrame(columns)
