"""The rows of the report's tables, gathered from those of an analysis."""

from typing import Any

import pandas as pd

from xysieve.results.analysis import Analysis
from xysieve.results.columns import names_in_cells
from xysieve.results.findings import loci
from xysieve.roles.result import ROLES

Row = dict[str, Any]


def signal_rows(analysis: Analysis, most: int) -> list[Row]:
    """The best signals, with their places in words and their responses as a list."""
    table = analysis.signals.head(most)
    responses = names_in_cells(table["responses"], analysis.responses["response"])
    rows = zip(table.to_dict("records"), loci(table), responses, strict=True)
    return [
        row | {"locus": locus, "span": locus and _span(row), "responses": names}
        for row, locus, names in rows
    ]


def _span(signal: Row) -> str:
    start, end = signal["span_start"], signal["span_end"]
    return "" if start == end else f"{start:,.12g}–{end:,.12g}"


def pair_rows(analysis: Analysis) -> list[Row]:
    """The pairs that have points, with their evidence and the number of their signal, or 0."""
    if analysis.points.empty:
        return []
    keys = ["predictor", "response"]
    shown = analysis.points.groupby(keys, sort=False, as_index=False)["samples"].max()
    pairs = analysis.pairs.astype(dict.fromkeys(keys, str))
    hits = analysis.predictors.loc[analysis.predictors["significant"], ["predictor", "signal"]]
    table = shown.merge(pairs[pairs["predictor"].isin(shown["predictor"])])
    table = table.merge(hits.astype(str), "left")
    numbers = pd.Index(analysis.signals["predictor"].astype(str)).get_indexer(table["signal"]) + 1
    return table.assign(signal=numbers).to_dict("records")


def responses_by_evidence(analysis: Analysis) -> pd.DataFrame:
    """By role, and the clearest first within each."""
    table = analysis.responses.sort_values("p_value", kind="stable")
    return table.sort_values("role", key=lambda roles: roles.map(ROLES.index), kind="stable")


def variance_shares(analysis: Analysis) -> list[str]:
    """The columns of the responses that tell of dependence. An annotation may bear such a name."""
    record = analysis.record
    return ["heritability"] * bool(record.kinship) + ["between_subjects"] * bool(record.subjects)


def kept_in_subsamples(analysis: Analysis) -> dict[object, float]:
    """For each hit, the share of the subsamples that kept it, if any were drawn."""
    if not analysis.record.settings.get("subsamples"):
        return {}
    hits = analysis.predictors[analysis.predictors["significant"]]
    return dict(zip(hits["predictor"], hits["frequency"], strict=True))
