"""Cells that may be mistakes or real. They go if the tests find more without them."""

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.discoveries import qvalues
from xysieve.design.adjustment import Adjustment
from xysieve.design.regression import Design
from xysieve.design.tails import beyond
from xysieve.roles.ols import fit_least_squares
from xysieve.roles.testing.ftest import Tests

_FEW = range(6, 50)  # values, whose range tells something while their tail may not
_FAR = 5  # times that range, beyond it
_STRICT_FDR = 0.01  # so that choosing between two readings adds few false findings
_NEARLY = 0.85  # of the other columns' effects, which one that they stand in for must show


def far_among_few(A: Floats) -> Mask:
    """The cell of each column, if any, that lies far beyond all the others, which must vary."""
    if len(A) not in _FEW:
        return np.zeros(A.shape, dtype=bool)
    least, low, high, most = np.sort(A, axis=0)[[0, 1, -2, -1]]
    ranges = np.array([low - most, high - least])
    return beyond(A, np.array([low, high]) + _FAR * ranges) & ranges.all(axis=0)


def typos(doubtful: Mask, A: Floats, Y: Floats, adjustment: Adjustment) -> Mask:
    """Those of the regressors' doubtful cells that hide effects. Codes are NaN on both sides."""
    complete, found = ~np.isnan(A).any(axis=1), np.zeros_like(doubtful)
    samples = np.flatnonzero(complete)
    subjects = adjustment.subjects.codes[complete] if adjustment.subjects else samples
    A, Y = A[complete], Y[complete]
    for sample, column in np.argwhere(doubtful):
        found[sample, column] = _hides_effects(A, column, Y, subjects, samples != sample)
    return found


def likelier_responses(Y: Floats, doubtful: Mask, design: Design) -> Floats:
    """Y as it is, or with NaN for its doubtful cells."""
    return max(Y, np.where(doubtful, np.nan, Y), key=lambda reading: _strength(design, reading))


def _hides_effects(A: Floats, column: int, Y: Floats, subjects: Indices, others: Mask) -> bool:
    """Whether a column of A shows more effects in the `others` than in all samples.

    Another column may stand in for it. So it may also show them alone, nearly as well as the rest.
    """

    def evidence(rows: Mask, tested: Floats, given: Floats | None = None) -> float:
        samples = Adjustment.of(None if given is None else given[rows], int(rows.sum()))
        samples = samples.among(subjects[rows]).for_testing(tested[rows])
        design = Design.build(tested[rows], samples).with_errors_of(Y[rows], samples)
        return _strength(design, Y[rows])

    if not others.any():
        return False
    x, rest, everyone = A[:, [column]], np.delete(A, column, axis=1), np.ones_like(others)
    if evidence(others, x, rest) > evidence(everyone, x, rest):
        return True
    return evidence(others, x) > max(evidence(everyone, x), _NEARLY * evidence(others, rest))


def _strength(design: Design, Y: Floats) -> float:
    """How far the responses' q-values lie below a strict cut, in logs and summed."""
    ols = fit_least_squares(design, Y)
    pvalues = Tests.of(ols, Y, None).pvalues[ols.candidates]
    return float(np.maximum(np.log(_STRICT_FDR / qvalues(pvalues)), 0).sum())
