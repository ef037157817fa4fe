"""The options of a screen, checked once."""

from dataclasses import dataclass
from math import ceil, log
from numbers import Integral, Real
from typing import Any, Literal

from xysieve.core.errors import InputError, check_choice
from xysieve.screening.engine.scorer import METHODS


def default_keep(n: int) -> int:
    """The paper's d = 2⌈n/log n⌉."""
    return 2 * ceil(n / log(n))


@dataclass(frozen=True)
class Settings:
    """See `xysieve.screen`."""

    method: str = "mrcc2"
    keep: int | None = None
    threshold: float | None = None
    fdr: float | None = None
    pvalues: bool = False
    iterate: bool = False
    shrinkage: float | Literal["auto"] = "auto"
    standardize: bool = True
    missing: str = "allow"
    subsamples: int = 0
    subsample_fraction: float = 0.8
    random_state: int = 0

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_choice("missing", self.missing, ("allow", "error"))
        rules = [name for name in ("keep", "threshold", "fdr") if getattr(self, name) is not None]
        if len(rules) > 1:
            raise InputError(f"give one of keep, threshold and fdr, not {' and '.join(rules)}")
        self._check("keep", Integral, lambda v: v >= 1, "a whole number from 1", None)
        self._check("threshold", Real, lambda v: v == v, "a number", None)
        self._check("fdr", Real, lambda v: 0 < v <= 1, "above 0 and at most 1", None)
        self._check("shrinkage", Real, lambda v: 0 <= v < 1, "'auto', or from 0 to below 1", "auto")
        self._check("subsamples", Integral, lambda v: v >= 0, "a whole number from 0")
        self._check("subsample_fraction", Real, lambda v: 0 < v < 1, "between 0 and 1")
        self._check("random_state", Integral, lambda v: v >= 0, "a whole number from 0")

    def _check(self, name: str, kind: type, holds: Any, wanted: str, *allowed: object) -> None:
        value = getattr(self, name)
        if not (isinstance(value, kind) and holds(value)) and value not in allowed:
            raise InputError(f"{name} must be {wanted}, not {value!r}")
