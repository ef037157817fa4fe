"""What a run did and met, apart from its tables: the plain part of ``run.json``."""

from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from platform import python_version
from typing import Any

from xysieve.core.version import __version__
from xysieve.study import Reading


@dataclass(frozen=True)
class Validation:
    """Held-out mean squared errors, in units of each response's variance.

    Screening and the choice of penalty were repeated inside each fold.
    """

    folds: int
    model_error: float
    mean_error: float  # of predicting each response by its training mean
    covariates_error: float | None  # of the covariates alone
    gain_std_error: float  # of the baseline's error less the model's, from the samples' spread

    @property
    def baseline_error(self) -> float:
        """What the predictors have to beat."""
        return self.mean_error if self.covariates_error is None else self.covariates_error

    @property
    def beats_baseline(self) -> bool:
        """Whether the gain exceeds two standard errors, and is at least half a percent."""
        gain = self.baseline_error - self.model_error
        return gain > max(2 * self.gain_std_error, 0.005 * self.baseline_error)


def current_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "numba", "pandas")}
    return {"xysieve": __version__, "python": python_version(), **libraries}


@dataclass(frozen=True)
class Record:
    """Settings, inputs and circumstances. docs/output-files.md describes each field."""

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
    versions: dict[str, str] = field(default_factory=current_versions)

    def to_dict(self) -> dict[str, Any]:
        validation = None if self.validation is None else asdict(self.validation)
        inputs = [reading.to_dict() for reading in self.inputs]
        return vars(self) | {"inputs": inputs, "validation": validation}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Record":
        fields = {name: stored[name] for name in cls.__dataclass_fields__}
        fields["inputs"] = tuple(map(Reading.from_dict, stored["inputs"]))
        fields["validation"] = stored["validation"] and Validation(**stored["validation"])
        return cls(**fields)
