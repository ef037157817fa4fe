"""The samples' subjects as a study keeps them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Array, Indices
from xysieve.core.errors import InputError, counted
from xysieve.io.cells import MISSING, as_text
from xysieve.options import is_word


@dataclass(frozen=True, eq=False)
class Grouping:
    """The samples' subjects, and where they come from."""

    subjects: Indices  # (n,) a number for each, from 0
    source: str  # completes "The subjects are …"
    unlabelled: int = 0
    found: bool = False  # rather than asked for

    @classmethod
    def of(cls, labels: Array, source: str, found: bool = False) -> "Grouping":
        """A sample without a label is a subject of its own."""
        codes, names = pd.factorize(np.array([as_text(x).strip() for x in labels], object))
        lacking = np.array([name.lower() in MISSING for name in names])[codes]
        if len(np.unique(codes)) == 1:
            raise InputError(f"the subjects, {source}, are all the same: {names[0]!r}")
        codes[lacking] = -1 - np.flatnonzero(lacking)
        return cls(pd.factorize(codes)[0], source, int(lacking.sum()), found)

    @classmethod
    def in_order(cls, labels: Any, n: int, rows: Any = slice(None)) -> "Grouping | None":
        """For some `rows`, from a label for each of n samples, as the estimators take them."""
        if labels is None or is_word(labels, "none"):
            return None
        if (values := np.asarray(labels, dtype=object)).shape not in ((n,), (n, 1)):
            raise InputError(f"subjects must be {counted(n, 'label')}, not of shape {values.shape}")
        return cls.of(values.ravel()[rows], "as given")

    @property
    def note(self) -> str:
        sizes = np.bincount(self.subjects)
        if sizes.max() == 1:
            return f"The subjects are {self.source}, and none has two samples."
        return (
            f"The {sizes.sum():,} samples come from {counted(len(sizes), 'subject')} "
            f"({self.source}), which was allowed for."
            + f" Without a subject, and so taken alone: {counted(self.unlabelled, 'sample')}."
            * bool(self.unlabelled)
            + " If that is wrong, set subjects to none." * self.found
        )
