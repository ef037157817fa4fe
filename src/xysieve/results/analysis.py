"""A finished analysis, in memory and on disk."""

import os
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from xysieve.core.declaring import takes
from xysieve.core.errors import InputError, listing
from xysieve.options import LayoutOptions
from xysieve.prediction.validation import Validation
from xysieve.results.columns import were_tested
from xysieve.results.display import Shown
from xysieve.results.findings import (
    about_hits,
    about_inflation,
    about_pairs,
    about_prediction,
    about_r_squared,
    about_responses,
    about_signals,
    dropped_notes,
)
from xysieve.results.folder import REPORT, publish
from xysieve.results.model import MODEL_FILE, Model, packed, unpacked
from xysieve.results.record import Record
from xysieve.results.saved import RECORD, Files, SavedRun, opened_run, plain, with_record
from xysieve.results.tsv import column_types, guarded_names, read_tsv, tsv_chunks
from xysieve.study import Reading


@dataclass(frozen=True, repr=False, eq=False)
class Analysis(Shown):
    """What `analyze` found.

    Attributes
    ----------
    predictors, signals, pairs, responses, coefficients, effects, points : DataFrame
        As written to disk.
    correlations : DataFrame
        Selected predictors × responses: their signed correlations.
    record : Record
        The settings, how the inputs were read, and what was dropped or set aside.
    model : Model
        What `predict` uses: a blend of linear learners, not `coefficients`.
    """

    predictors: pd.DataFrame
    responses: pd.DataFrame
    coefficients: pd.DataFrame
    correlations: pd.DataFrame
    record: Record
    model: Model
    signals: pd.DataFrame = field(default_factory=pd.DataFrame)
    pairs: pd.DataFrame = field(default_factory=pd.DataFrame)
    effects: pd.DataFrame = field(default_factory=pd.DataFrame)
    points: pd.DataFrame = field(default_factory=pd.DataFrame)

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

    @cached_property
    def n_tested(self) -> int:
        """How many predictors were screened, and not set aside."""
        return int(were_tested(self.predictors).sum()) if len(self.predictors) else 0

    @property
    def screen_matters(self) -> bool:
        """Not in a small experiment, where it may find nothing although many responses react."""
        if self.predictors.empty or self.predictors["significant"].any():
            return not self.predictors.empty
        return self.record.reduce != "none" or not (self.responses["role"] == "dynamic").any()

    @property
    def findings(self) -> list[str]:
        """The results in plain sentences, the signals first."""
        record, tested, sentences = self.record, self.n_tested, []
        if len(self.signals):
            names = self.responses["response"]
            sentences += about_signals(self.signals, names, tested, bool(record.covariates))
        elif self.screen_matters:
            hits = self.predictors["predictor"][self.predictors["significant"]]
            sentences.append(about_hits(hits, tested, bool(record.covariates)))
        sentences += about_pairs(len(self.pairs) if tested > 1 else 0)
        sentences += about_inflation(record.inflation, tested)
        sentences += about_responses(self.responses, record)
        if self.validation:
            sentences.append(about_prediction(self.validation))
            sentences += about_r_squared(self.responses) * self.validation.beats_baseline
        return sentences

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

    def files(self) -> Files:
        """The content of each file that `save` writes."""
        tables = {name: x for name in TABLES if (x := getattr(self, name)).shape != (0, 0)}
        flat = {
            name: x.reset_index(allow_duplicates=True) if x.index.name else x
            for name, x in tables.items()
        }
        layouts = {
            name: {"rows": len(x), "columns": column_types(x), "indexed": x is not tables[name]}
            for name, x in flat.items()
        }
        content = {
            "model": plain({x: y for x, y in vars(self.model).items() if x != "coefficients"}),
            "tables": layouts,
            "guarded_names": sorted({name for x in flat.values() for name in guarded_names(x)}),
        }
        files = {f"{name}.tsv": tsv_chunks(x) for name, x in flat.items()}
        model = {MODEL_FILE: [packed(self.model.coefficients)]}
        return with_record(files | model, plain(self.record) | content)

    def save(self, folder: str | os.PathLike[str], report: str | None = None) -> None:
        """Write the tables, the model and run.json, and a page from `render_report` if given.

        Earlier results there are replaced all together, or left whole. No other file is touched.
        """
        publish(Path(folder), self.files(), report)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Analysis":
        """Open what `save` or the command wrote. Anything but one whole run is refused."""
        with opened_run(Path(folder)) as run:
            model, record = _model_of(run), msgspec.convert(run.content, Record)
            return cls(record=record, model=model, **{x: _table_of(run, x) for x in TABLES})

    def _shown(self) -> tuple[list[str], pd.DataFrame]:
        rows = min(self.n_tested, 5) if self.signals.empty and self.screen_matters else 0
        top = self.predictors.head(rows).filter(
            ["predictor", "score", "p_value", "strongest_response", "correlation"]
        )
        return [*self.findings, *dropped_notes(self.record.samples_dropped), *self.notes], top


# Each table of an analysis is saved under its name. One that a run lacks has no columns.
TABLES = tuple(x.name for x in fields(Analysis) if x.type is pd.DataFrame)
FILES_OF_A_RUN = (*(f"{name}.tsv" for name in TABLES), MODEL_FILE, RECORD, REPORT)


def load_model(folder: Path) -> Model:
    """The model alone, which needs no table."""
    with opened_run(folder) as run:
        return _model_of(run)


def _model_of(run: SavedRun) -> Model:
    if "groups" in run.content:
        raise InputError(
            f"{run.folder} holds one analysis for each {run.content['by']}: "
            f"choose one of its folders {listing(run.content['groups'].values(), 3)}"
        )
    coefficients = unpacked(run.read(MODEL_FILE))
    return msgspec.convert(run.content["model"] | {"coefficients": coefficients}, Model)


def _table_of(run: SavedRun, name: str) -> pd.DataFrame:
    if (layout := run.content["tables"].get(name)) is None:
        return pd.DataFrame()
    table = read_tsv(run.read(f"{name}.tsv"), layout["columns"], run.content["guarded_names"])
    if len(table) != layout["rows"]:
        raise InputError(f"{run.folder / name}.tsv has {len(table):,} rows, not {layout['rows']:,}")
    return table.iloc[:, 1:].set_axis(pd.Index(table.iloc[:, 0])) if layout["indexed"] else table
