"""A fitted response selection as text and as HTML."""

import html
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.errors import counted, listing, printable
from xysieve.results.columns import coefficient_table, effect_table, response_table
from xysieve.results.findings import wild_notes
from xysieve.roles.result import ROLES, ResponseFit

_MOST_ROWS = 60
_SHORT = {"ols_estimate": "ols", "adjusted_estimate": "adjusted", "efficiency_gain": "gain"}


@dataclass(frozen=True, repr=False)
class Summary:
    """Prints as a report. The whole tables are in `responses`, `coefficients` and `effects`."""

    title: str
    responses: pd.DataFrame
    coefficients: pd.DataFrame
    effects: pd.DataFrame
    level: float
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        fit: ResponseFit,
        how: str,
        response_names: Sequence[Any],
        predictor_names: Sequence[Any],
        covariate_names: Sequence[str],
        level: float,
    ) -> "Summary":
        """Summarise a fit. `how` names the method."""
        sizes = zip(
            (len(fit.ols.observed), len(predictor_names), len(response_names)),
            ("sample", "predictor", "response"),
            strict=True,
        )
        counts = ", ".join(f"{np.count_nonzero(fit.roles == role):,} {role}" for role in ROLES)
        return cls(
            f"Response selection ({how}): {', '.join(counted(*size) for size in sizes)}\n"
            f"{counts}; {np.count_nonzero(fit.inconclusive):,} inconclusive",
            response_table(fit, response_names),
            coefficient_table(fit, response_names, predictor_names, level),
            effect_table(fit, response_names, predictor_names, level),
            level,
            (
                *cautions(fit, response_names, predictor_names, covariate_names),
                "'Static' means that no effect was detected, not that there is none. 'adjusted' "
                "assumes that the ancillaries do not react, and 'gain' is OLS's variance over its.",
            ),
        )

    def _sections(self) -> list[tuple[str, pd.DataFrame]]:
        notable = self.responses[(self.responses.role != "static") | self.responses.inconclusive]
        strongest_first = notable.sort_values("p_value", kind="stable").iloc[:, :6]
        coefficients = self.coefficients.drop(columns=["ols_std_error", "adjusted_std_error"])
        sections = [
            ("Responses that are dynamic, ancillary or inconclusive", strongest_first),
            (
                f"Coefficients, with {100 * self.level:g}% intervals",
                coefficients.rename(columns=_SHORT),
            ),
        ]
        return [(heading, table) for heading, table in sections if len(table)]

    def __repr__(self) -> str:
        parts = [self.title]
        for heading, table in self._sections():
            text = table.to_string(index=False, max_rows=_MOST_ROWS, float_format=_number)
            parts.append(f"{heading}\n{'=' * text.index(chr(10))}\n{text}")
        return printable(
            "\n\n".join([*parts, "\n".join(textwrap.fill(n, 100) for n in self.notes)])
        )

    def _repr_html_(self) -> str:
        parts = [f"<p><b>{html.escape(line)}</b></p>" for line in self.title.splitlines()]
        for heading, table in self._sections():
            parts.append(f"<p>{heading}</p>")
            parts.append(table.to_html(index=False, max_rows=_MOST_ROWS, float_format=_number))
        return "\n".join([*parts, *(f"<p>{html.escape(note)}</p>" for note in self.notes)])


def cautions(
    fit: ResponseFit,
    response_names: Sequence[Any],
    predictor_names: Sequence[Any],
    covariate_names: Sequence[str],
) -> list[str]:
    """The fit's notes, and what it set aside, by name."""
    sentences = list(fit.notes)
    for noun, names, reasons in (
        ("response", response_names, fit.set_aside_responses),
        ("predictor", predictor_names, fit.set_aside_predictors),
    ):
        for reason in dict.fromkeys(reasons.values()):
            named = listing(names[position] for position, why in reasons.items() if why == reason)
            sentences.append(f"A {noun} is set aside when {reason}: {named}.")
    return sentences + wild_notes(
        "the roles",
        predictor=pd.Index(predictor_names)[fit.wild_predictors],
        response=pd.Index(response_names)[fit.wild_responses],
        covariate=pd.Index(covariate_names)[fit.wild_covariates],
    )


def _number(value: float) -> str:
    return f"{value:.4g}"
