"""Cross-validation: the loop that measures a lasso on held-out samples, and a model's record."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.design.resampling import Split

# Learns from the first rows, and predicts the second by each of its candidate models, in batches
# of shape (candidates, rows, q).
Learner = Callable[[Indices, Indices], Iterable[Floats]]


def held_out_errors(learner: Learner, Y: Floats, splits: Iterable[Split]) -> Iterator[Floats]:
    """For each split, squared errors summed over observed cells: (held-out rows, candidates)."""
    for training, held_out in splits:
        batches = learner(training, held_out)
        yield np.vstack([np.nansum((batch - Y[held_out]) ** 2, axis=2) for batch in batches]).T


@dataclass(frozen=True)
class Validation:
    """Held-out mean squared errors, in units of each response's variance.

    Screening and the blending of the learners were repeated inside each fold.
    """

    folds: int
    model_error: float
    mean_error: float  # of predicting each response by its training mean
    covariates_error: float | None  # of the covariates alone
    gain_std_error: float  # of the baseline's error less the model's, by subject or family
    weights: dict[str, float] = field(default_factory=dict)  # of the learners in the model
    # The errors above are for new families. This is the model's in folds that part families.
    relatives_error: float | None = None

    @property
    def baseline_error(self) -> float:
        """What the predictors have to beat: the mean or the covariates, whichever errs less."""
        if self.covariates_error is None:
            return self.mean_error
        return min(self.mean_error, self.covariates_error)

    @property
    def covariates_help(self) -> bool:
        """Whether the covariates alone beat the mean, and so are the baseline."""
        return self.baseline_error < self.mean_error

    @property
    def beats_baseline(self) -> bool:
        """Whether the gain exceeds two standard errors, and is at least half a percent."""
        gain = self.baseline_error - self.model_error
        return gain > max(2 * self.gain_std_error, 0.005 * self.baseline_error)
