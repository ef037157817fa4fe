"""The output tables. Each column is declared here and nowhere else."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.discoveries import pvalues_from
from xysieve.roles.result import ResponseFit
from xysieve.screening.links import Links
from xysieve.screening.pairs import Pairs
from xysieve.study import genomic_positions

ADMITTED = "admitted by iteration"


def predictor_table(links: Links, names: pd.Index, correlations: pd.DataFrame) -> pd.DataFrame:
    """One row for each predictor, best first."""
    selection, hits = links.selection, links.hits
    order, selected, p = selection.ranking, selection.selected, len(names)

    def ranked(values: Any, at: Any = None, others: Any = np.nan) -> Any:
        """From values in X's order or, with `at`, those of some predictors only."""
        if values is not None and at is None:
            return values[order]
        column = np.full(p, others, dtype=object if others == "" else None)
        column[[] if at is None else at] = values
        return column[order]

    signed = correlations.to_numpy()
    best = np.nan_to_num(np.abs(signed), nan=-1).argmax(axis=1)
    notes = np.full(p, "", dtype=object)
    for note, columns in (selection.set_aside() | {ADMITTED: selection.admitted}).items():
        notes[columns] = note
    significant = ranked(selection.significant)
    table = {
        "predictor": names[order],
        "rank": np.arange(1, p + 1),
        "score": ranked(selection.table.scores),
        "p_value": ranked(selection.pvalues),
        "q_value": ranked(selection.qvalues),
        "selected": ranked(True, selected, others=False),
        "significant": pd.array(significant, "boolean") if selection.log_p is None else significant,
        "log10_p": ranked(selection.log_p) / np.log(10),
        "n_observed": ranked(selection.table.observed).astype(np.int64),
        "strongest_response": ranked(correlations.columns[best], selected, others=""),
        "correlation": ranked(signed[np.arange(len(best)), best], selected),
        "note": ranked(notes),
        "signal": ranked(names[hits[links.signals.lead_of]], hits, others=""),
        "responses": ranked(_in_words(links.acts_on, correlations.columns), hits, others=""),
    }
    if selection.frequency is not None:
        table["frequency"] = ranked(selection.frequency)
    return pd.DataFrame(table, copy=False)


def were_tested(predictors: pd.DataFrame) -> Mask:
    """The rows of `predictor_table` that were not set aside."""
    return predictors["note"].isin(["", ADMITTED]).to_numpy()


def pair_table(pairs: Pairs, predictors: pd.Index, responses: pd.Index) -> pd.DataFrame:
    """One row for each discovered pair, best first."""
    return pd.DataFrame(
        {
            "predictor": predictors[pairs.predictors],
            "response": responses[pairs.responses],
            "correlation": pairs.correlations,
            "p_value": pvalues_from(pairs.log_p),
            "q_value": pairs.qvalues,
        }
    )


def signal_table(links: Links, predictors: pd.Index, responses: pd.Index) -> pd.DataFrame:
    """One row for each independent signal, best first."""
    signals, leads, pvalues = links.signals, links.leads, links.selection.pvalues
    return pd.DataFrame(
        {
            "predictor": predictors[leads],
            "p_value": np.empty(0) if pvalues is None else pvalues[leads],
            "members": np.bincount(signals.lead_of)[signals.leads],
            "responses": pd.Series(_in_words(signals.pooled(links.acts_on), responses), dtype=str),
        }
    )


def span_table(links: Links, annotations: pd.DataFrame) -> pd.DataFrame:
    """For each signal, its first and last hit on the lead's chromosome. Without positions, none."""
    if (positions := genomic_positions(annotations.iloc[links.hits])) is None:
        known = not len(links.hits) and genomic_positions(annotations) is not None
        return pd.DataFrame(columns=["span_start", "span_end"] * known, dtype=float)
    codes, lead_of = positions[0].codes, links.signals.lead_of
    places = pd.Series(positions[1]).where((codes == codes[lead_of]) & (codes >= 0))
    return places.groupby(lead_of).agg(span_start="min", span_end="max").reset_index(drop=True)


class Points(NamedTuple):
    """Those of one pair. Each stands for one sample, or is the mean of a group."""

    x: Floats
    y: Floats
    samples: Indices | int = 1
    y_std_error: Floats | float = np.nan
    log_x: bool = False
    log_y: bool = False


def point_table(found: list[Points], predictors: pd.Index, responses: pd.Index) -> pd.DataFrame:
    """One row for each point of the best pairs."""
    parts = [
        pd.DataFrame({"predictor": str(x), "response": str(y), **points._asdict()})
        for x, y, points in zip(predictors, responses, found, strict=True)
    ]
    if not parts:
        return point_table([Points(np.empty(0), np.empty(0))], pd.Index([""]), pd.Index([""]))
    return pd.concat(parts, ignore_index=True)


def _in_words(acts_on: csr_array, responses: pd.Index) -> list[str]:
    """The names of each row's responses, strongest first."""
    names, rows = responses.astype(str).to_numpy(), pairwise(acts_on.indptr)
    return ["; ".join(names[acts_on.indices[a:b][np.argsort(-acts_on.data[a:b])]]) for a, b in rows]


def names_in_cells(cells: Iterable[str], responses: Iterable[object]) -> list[list[str]]:
    """The names that `_in_words` joined, of which some may themselves hold its separator."""
    awkward = sorted((x for x in map(str, responses) if "; " in x), key=len, reverse=True)
    name = re.compile(f"({'|'.join([*map(re.escape, awkward), '.+?'])})(?:; |\\Z)", re.DOTALL)
    return [name.findall(cell) for cell in cells]


def response_table(fit: ResponseFit, response_names: Sequence[object]) -> pd.DataFrame:
    """One row for each response, in Y's column order."""
    names = _labels(response_names)
    plain = names.to_numpy()
    unranked = np.where(fit.logged, "logs", "values")
    return pd.DataFrame(
        {
            "response": names,
            "role": fit.roles.astype(object),
            "p_value": fit.pvalues,
            "inconclusive": fit.inconclusive,
            "q_value": fit.qvalues,
            "ancillaries": ["; ".join(map(str, plain[used])) for used in fit.ancillaries],
            "n_observed": fit.ols.observed.sum(axis=0),
            "tested_on": np.where(fit.ranked, "ranks", unranked).astype(object),
            "note": [fit.set_aside_responses.get(position, "") for position in range(len(names))],
        }
    )


def coefficient_table(
    fit: ResponseFit,
    response_names: Sequence[object],
    predictor_names: Sequence[object],
    level: float = 0.95,
) -> pd.DataFrame:
    """One row for each estimated coefficient of a dynamic response."""
    cells = np.nonzero(~np.isnan(fit.stderr))
    limits = fit.conf_int(level)[cells]
    return pd.DataFrame(
        {
            "response": _labels(response_names)[cells[0]],
            "predictor": _labels(predictor_names)[fit.regressors[cells]],
            "estimate": fit.coef[cells],
            "std_error": fit.stderr[cells],
            "ci_low": limits[:, 0],
            "ci_high": limits[:, 1],
            "ols_estimate": fit.ols_coef[cells],
            "p_value": fit.inference.pvalues[cells],
            "ols_std_error": fit.ols_stderr[cells],
            "efficiency_gain": fit.efficiency[cells],
            "adjusted_estimate": fit.adjusted_coef[cells],
            "adjusted_std_error": fit.adjusted_stderr[cells],
        }
    )


def effect_table(
    fit: ResponseFit,
    response_names: Sequence[object],
    predictor_names: Sequence[object],
    level: float = 0.95,
) -> pd.DataFrame:
    """Least squares for every response, whatever its role, with the strongest response first."""
    order = np.argsort(fit.pvalues, kind="stable")
    places, slots = np.nonzero(~np.isnan(fit.effects.stderr[order]))
    cells = order[places], slots
    limits = fit.effects.conf_int(level)[cells]
    return pd.DataFrame(
        {
            "response": _labels(response_names)[cells[0]],
            "predictor": _labels(predictor_names)[fit.regressors[cells]],
            "estimate": fit.effects.value[cells],
            "std_error": fit.effects.stderr[cells],
            "ci_low": limits[:, 0],
            "ci_high": limits[:, 1],
            "p_value": fit.effects.pvalues[cells],
            "response_q_value": fit.qvalues[cells[0]],
        }
    )


def _labels(names: Sequence[object]) -> pd.Index:
    return pd.Index(list(names), tupleize_cols=False) if len(names) else pd.Index([""])[:0]


def with_annotations(table: pd.DataFrame, annotations: pd.DataFrame) -> pd.DataFrame:
    """Append the columns that describe each row, under names that are still free."""
    for name, column in annotations.items():
        free = str(name)
        while free in table:
            free += "_annotation"
        table[free] = column.array
    return table
