"""A finished analysis, in memory and on disk."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from xysieve.core.declaring import takes
from xysieve.core.errors import InputError, listing
from xysieve.options import LayoutOptions
from xysieve.prediction.validation import Validation
from xysieve.results.display import Shown
from xysieve.results.findings import (
    about_prediction,
    about_predictors,
    about_responses,
    dropped_notes,
)
from xysieve.results.folder import opened_run, publish, run_json
from xysieve.results.model import Model
from xysieve.results.record import Record
from xysieve.results.tsv import column_types, guarded_names, read_tsv, tsv_chunks
from xysieve.study import Reading


@dataclass(frozen=True, repr=False, eq=False)
class Analysis(Shown):
    """What `analyze` found.

    Attributes
    ----------
    predictors, responses, coefficients : DataFrame
        As written to disk.
    correlations : DataFrame
        Selected predictors × responses: their signed correlations.
    record : Record
        The settings, how the inputs were read, and what was dropped or set aside.
    model : Model
        What `predict` uses: the lasso, not `coefficients`.
    """

    predictors: pd.DataFrame
    responses: pd.DataFrame
    coefficients: pd.DataFrame
    correlations: pd.DataFrame
    record: Record
    model: Model

    @property
    def validation(self) -> Validation | None:
        """The held-out error of `predict`, beside that of the training mean."""
        return self.record.validation

    @property
    def readings(self) -> tuple[Reading, ...]:
        """How each input was read."""
        return self.record.inputs

    @property
    def notes(self) -> list[str]:
        """What was set aside or limited on the way."""
        return self.record.notes

    @property
    def findings(self) -> list[str]:
        """The results in plain sentences."""
        screened = [about_predictors(self.predictors, self.record)] if len(self.predictors) else []
        predicted = [about_prediction(self.validation)] if self.validation else []
        return [*screened, *about_responses(self.responses, self.record), *predicted]

    @takes(LayoutOptions)
    def predict(self, X: Any, covariates: Any = None, **options: Any) -> pd.DataFrame:
        """Predict all responses, one row a sample.

        Predictors are found by name, or by position in an array. A missing cell takes the
        predictor's training median.

        Parameters
        ----------
        X, covariates : as in `analyze`
        {options}
        """
        return self.model.predict(X, covariates, LayoutOptions.given_to("predict", options))

    def files(self) -> dict[str, Iterable[bytes]]:
        """The content of each file that `save` writes."""
        tables = {"responses": self.responses, "coefficients": self.coefficients}
        if len(self.predictors):
            correlations = self.correlations.reset_index(allow_duplicates=True)
            tables = {"predictors": self.predictors, **tables, "correlations": correlations}
        guarded = sorted({name for table in tables.values() for name in guarded_names(table)})
        layout = {
            name: {"rows": len(table), "columns": column_types(table)}
            for name, table in tables.items()
        }
        content = {"model": self.model.to_dict(), "tables": layout, "guarded_names": guarded}
        files: dict[str, Iterable[bytes]] = {
            f"{name}.tsv": tsv_chunks(tables[name]) for name in tables
        }
        return files | {"run.json": run_json(self.record.to_dict() | content)}

    def save(self, folder: str | os.PathLike[str], report: str | None = None) -> None:
        """Write the tables and run.json, and a page from `render_report` if one is given.

        Earlier results there are replaced all together, or left whole. No other file is touched.
        """
        publish(Path(folder), self.files() | ({"report.html": [report.encode()]} if report else {}))

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Analysis":
        """Open what `save` or the command wrote."""
        with opened_run(Path(folder)) as stored:
            model, tables = _model_of(stored, Path(folder)), {}
            for name, layout in stored["tables"].items():
                path = Path(folder, f"{name}.tsv")
                tables[name] = read_tsv(path, layout["columns"], stored["guarded_names"])
                if len(tables[name]) != layout["rows"]:
                    raise InputError(
                        f"{path} has {len(tables[name]):,} rows, not {layout['rows']:,}"
                    )
            correlations = tables.get("correlations", pd.DataFrame({"predictor": []}))
            return cls(
                tables.get("predictors", pd.DataFrame()),
                tables["responses"],
                tables["coefficients"],
                correlations.iloc[:, 1:].set_axis(pd.Index(correlations.iloc[:, 0])),
                Record.from_dict(stored),
                model,
            )

    def _shown(self) -> tuple[list[str], pd.DataFrame]:
        top = self.predictors.head(5).filter(
            ["predictor", "score", "p_value", "strongest_response", "correlation"]
        )
        return [*self.findings, *dropped_notes(self.record.samples_dropped), *self.notes], top


def load_model(folder: Path) -> Model:
    """The model alone, which needs nothing but run.json."""
    with opened_run(folder) as stored:
        return _model_of(stored, folder)


def _model_of(stored: dict[str, Any], folder: Path) -> Model:
    if "groups" in stored:
        raise InputError(
            f"{folder} holds one analysis for each {stored['by']}: "
            f"choose one of its folders {listing(stored['groups'].values(), 3)}"
        )
    return Model.from_dict(stored["model"])
