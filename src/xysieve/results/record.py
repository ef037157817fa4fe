"""What a run did and met, apart from its tables: the plain part of ``run.json``."""

from dataclasses import dataclass, field, fields
from importlib.metadata import version
from platform import python_version
from typing import Any

import numpy as np

from xysieve.core.declaring import Options
from xysieve.core.version import __version__
from xysieve.prediction.validation import Validation
from xysieve.study import Reading


def stated(options: Options, **resolved: Any) -> dict[str, Any]:
    """The options that are saved, as JSON would give them back."""
    saved = {x.name: getattr(options, x.name) for x in fields(options) if x.metadata["saved"]}
    return {name: _plain(value) for name, value in (saved | resolved).items()}


def _plain(value: Any) -> Any:
    if isinstance(value, Options):
        return stated(value)
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    return np.asarray(value).tolist() if isinstance(value, tuple | np.generic) else value


def current_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "numba", "pandas")}
    return {"xysieve": __version__, "python": python_version(), **libraries}


@dataclass(frozen=True)
class Record:
    """Settings, inputs and circumstances. docs/output-files.md describes each field.

    Each is saved and checked by its type. One that version 1 folders lack needs a default.
    """

    settings: dict[str, Any]
    inputs: tuple[Reading, ...]
    samples_used: list[str]
    samples_dropped: dict[str, list[str]]
    covariates: list[str]
    set_aside_predictors: dict[str, list[str]]
    set_aside_responses: dict[str, list[str]]
    shrinkage: float
    reduce: str
    regressors: list[str]  # what the responses were regressed on to find their roles
    ancillaries: dict[str, list[str]]  # for each dynamic response
    penalties: dict[str, float]
    validation: Validation | None
    notes: list[str]
    inflation: float | None = None
    subjects: int | None = None  # how many, if any has several samples
    kinship: str | None = None  # "given" or "estimated", if one was used
    versions: dict[str, str] = field(default_factory=current_versions)
