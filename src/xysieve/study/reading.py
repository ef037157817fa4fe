"""The record of how one input was read."""

from dataclasses import asdict, dataclass
from typing import Any

from xysieve.core.errors import counted, listing

_NOUNS = {"X": "predictor", "Y": "response", "covariates": "covariate"}


@dataclass(frozen=True)
class Reading:
    """How an input was read.

    Attributes
    ----------
    role : {"X", "Y", "covariates"}
    file : str or None
        The path as it was given, or None for an object in memory.
    format : str
    samples_in : {"rows", "columns"}
    samples, used, variables : int
        The samples that it holds, those that the study uses, and the variables that it gives.
    id_column : str or None
        The name of the column of sample ids, if there is one and it has a name.
    by_position : bool
        Whether its samples were paired by their order, rather than by id.
    annotations : tuple of str
        The rows or columns that describe the variables.
    set_apart : tuple of str
        The rows or columns that describe the samples, and are not used.
    rare : int
        The predictors that `maf` removed.
    decimal : {".", ","}
    """

    role: str
    file: str | None
    format: str
    samples_in: str
    samples: int
    used: int
    variables: int
    id_column: str | None = None
    by_position: bool = False
    annotations: tuple[str, ...] = ()
    set_apart: tuple[str, ...] = ()
    rare: int = 0
    decimal: str = "."

    def describe(self) -> str:
        """The reading in a sentence."""
        form = self.format + (" with decimal commas" if self.decimal == "," else "")
        clauses = [
            f"{self.role}: {form if self.file is None else f'{self.file} ({form})'} with "
            f"{counted(self.samples, 'sample')} in {self.samples_in} and "
            f"{counted(self.variables, _NOUNS[self.role])}",
            f"{self.used:,} matched by {'position' if self.by_position else 'id'}",
        ]
        if self.used < self.samples:
            clauses[-1] += f" and {self.samples - self.used:,} dropped"
        if self.annotations:
            clauses.append(f"annotated with {listing(self.annotations)}")
        if self.set_apart:
            clauses.append(f"{listing(self.set_apart)} set apart as no data")
        if self.rare:
            clauses.append(f"{counted(self.rare, 'rare variant')} left out")
        return "; ".join(clauses) + "."

    def to_dict(self) -> dict[str, Any]:
        """The reading as plain JSON types."""
        return {key: list(x) if isinstance(x, tuple) else x for key, x in asdict(self).items()}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> "Reading":
        """The reverse of `to_dict`."""
        fields: dict[str, Any] = {
            key: tuple(x) if isinstance(x, list) else x for key, x in record.items()
        }
        return cls(**fields)
