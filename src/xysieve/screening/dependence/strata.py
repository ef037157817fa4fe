"""The two strata of repeated samples, and how their evidence on a pair is put together."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import COLLINEAR, residualise
from xysieve.design.adjustment import Adjustment
from xysieve.design.dependence.subjects import Subjects
from xysieve.design.gaps import sparse_gaps
from xysieve.screening.engine.scaled import EXPLAINED, ScaledRows
from xysieve.screening.kernels.subjects import Slopes, Split, contenders, paired_products
from xysieve.screening.statistics.base import Tuning
from xysieve.screening.statistics.omnibus import Omnibus
from xysieve.screening.statistics.single import (
    ALL,
    Cells,
    Columns,
    Comparison,
    deviance_of,
    size_of,
)

_FEWEST_DF = 2
_MARGIN = 0.85  # by which a rough z may fall short of the exact one


class Dispersion(NamedTuple):
    """How the errors of some columns spread in one stratum."""

    precision: Floats  # (q,)
    spreads: Floats  # (q, subjects) each subject's share of their sum of squares
    drift: Floats  # (q,) by which the variance of any correlation with them is inflated
    least: float  # that the spreads of both sides may add to that

    def inflation(self, profile: Floats, rows: Indices, columns: Indices) -> Floats:
        """It is large where both sides spread most in the same subjects."""
        overlap = paired_products(profile, self.spreads, rows, columns)
        return np.fmax(overlap, self.least) * self.drift[columns]


class Side(NamedTuple):
    """What one stratum says of each pair."""

    comparison: Comparison
    dispersion: Dispersion
    squares: Floats  # (w,) the predictors' sums of squares
    profile: Floats  # see `Split`

    @property
    def slopes(self) -> Slopes:
        found = self.comparison
        scales = np.sqrt((self.comparison.columns.df - 1.5) / self.dispersion.drift)
        r = found.plain if found.shared is None else np.copysign(found.sizes, found.plain)
        return Slopes(np.ascontiguousarray(r), scales, self.squares, self.dispersion.precision)

    def z(self, rows: Indices, columns: Indices) -> Floats:
        found = self.comparison
        sizes = np.minimum(found.sizes[rows, columns], found.columns.most[columns])
        inflation = self.dispersion.inflation(self.profile, rows, columns)
        deviance = deviance_of(sizes, found.columns.df) / inflation
        return np.copysign(np.sqrt(deviance), found.plain[rows, columns])


class Pooled(Comparison):
    """The strata's comparisons as one. Sizes are those with the same p-values on `columns`.

    A pair is left at zero if it is surely below the `least` size and not its predictor's best.
    """

    def __init__(self, columns: Columns, sides: list[Side], least: float) -> None:
        self.columns, self.sides = columns, sides
        slopes = [side.slopes for side in sides]
        slopes.append(slopes[0]._replace(of_predictors=0 * slopes[0].of_predictors))  # if alone
        cells = contenders(
            slopes[0], slopes[1], float(deviance_of(np.array(least), columns.df)) ** 0.5, _MARGIN
        )
        self.sizes = np.zeros(slopes[0].correlations.shape)
        self.sizes[cells] = self._sizes(*cells)
        heavy = any(side.comparison.columns.heavy for side in sides)
        self.undiscounted = np.ones(self.sizes.shape, bool) if heavy else None

    def _weights(self, rows: Indices, columns: Indices) -> Floats:
        """Their squares are the strata's shares of the information on a slope."""
        information = np.array(
            [x.squares[rows] * x.dispersion.precision[columns] for x in self.sides]
        )
        return np.sqrt(information / np.maximum(information.sum(axis=0), 1e-300))

    def _sizes(self, rows: Indices, columns: Indices) -> Floats:
        each = [side.z(rows, columns) for side in self.sides]
        z = (self._weights(rows, columns) * each).sum(axis=0)
        return size_of(z**2, self.columns.df)

    def discount(self, rows: Indices, columns: Indices) -> None:
        for side in self.sides:
            side.comparison.discount(rows, columns)
        self.sizes[rows, columns] = np.fmin(self.sizes[rows, columns], self._sizes(rows, columns))

    def correlations(self, cells: Cells = ALL) -> Floats:
        """The strata's, each counting as much as it adds to z."""
        everything = np.ix_(*map(np.arange, self.sizes.shape))
        rows, columns = everything if isinstance(cells, slice) else cells
        found = [side.comparison for side in self.sides]
        weights = self._weights(rows, columns)
        weights = (weights.T * [x.columns.df**0.5 for x in found]).T
        mean = (weights * [x.correlations(cells) for x in found]).sum(axis=0)
        mean /= np.maximum(weights.sum(axis=0), 1e-300)
        return np.clip(mean / np.sqrt(self.columns.observed[columns]), -1, 1)  # gaps were zeros


@dataclass(frozen=True)
class Stratum:
    """The responses between subjects, or within them."""

    omnibus: Omnibus
    of_responses: Dispersion
    of_given: Dispersion  # each response given the others
    of_forms: Dispersion  # the two joint parts

    @classmethod
    def of(
        cls,
        values: Floats,
        weights: Floats,
        basis: Floats,
        subjects: Subjects | None,
        tuning: Tuning,
    ) -> "Stratum | None":
        """From the subjects' means or, with their `subjects`, the samples' deviations.

        `weights` are inverse variances, and zero at the gaps. None if nothing can be tested.
        """
        absorbed, gaps = 1 if subjects is None else len(subjects.sizes), weights == 0
        if len(values) - absorbed - basis.shape[1] < _FEWEST_DF:
            return None
        adjustment = Adjustment.of(basis, len(basis))
        unit = adjustment.residuals(weights * adjustment.residuals(values, gaps), gaps)
        norms = np.linalg.norm(unit, axis=0)
        if not (varies := norms > COLLINEAR * weights.max(axis=0)).any():
            return None
        unit = (unit / np.where(varies, norms, np.inf)).round(12)  # which keeps ties
        omnibus = Omnibus.of(unit, gaps, basis, tuning, absorbed)
        precision = weights.mean(axis=0) * varies

        def dispersion(precision: Floats, squares: Floats) -> Dispersion:
            if subjects is not None:
                squares = _beyond_chance(subjects.sums(squares), subjects.sizes - 1)
            least = 1e-9 if subjects is None else 1.0
            return Dispersion(
                precision, np.ascontiguousarray(squares.T), np.ones(len(precision)), least
            )

        return cls(
            # Gaps count as zero residuals: a stratum's rows are not the samples that a pair has.
            replace(omnibus, responses=omnibus.responses.on_all_samples()),
            of_responses=dispersion(precision, unit**2),
            of_given=dispersion(precision * omnibus.lengths**2, omnibus.given_others.unit**2),
            of_forms=dispersion(np.ones(2), omnibus.joint.diagonals),
        )

    def drifting_with(self, x: Split, gaps: Mask, subjects: Subjects) -> "Stratum":
        """Allow for the slopes that each subject has of its own on some typical predictors."""
        omnibus = self.omnibus
        X = residualise(x.rows.T, omnibus.joint.design) * ~gaps.T
        changing = (X**2).sum(axis=0) > EXPLAINED * x.powers[0]
        alone, given = (
            subjects.drift(X[:, changing], ~gaps[changing].T, columns.unit)
            for columns in (omnibus.responses, omnibus.given_others)
        )
        return replace(
            self,
            of_responses=self.of_responses._replace(drift=alone),
            of_given=self.of_given._replace(drift=given),
            of_forms=self.of_forms._replace(drift=np.r_[given.mean(), alone.mean()]),
        )

    def compare(self, split: Split, gaps: Mask | None) -> tuple[Floats, Side, Side]:
        """The joint parts' log p-values (w, 2), the responses, and each given the others."""
        x = ScaledRows(
            split.rows, split.powers, sparse_gaps(gaps) if gaps is not None and gaps.any() else None
        )
        joint = self.omnibus.joint
        forms, marginal, given, varies, _ = self.omnibus.compare(x)
        of_forms = self.of_forms
        inflation = np.fmax(split.profile @ of_forms.spreads.T, of_forms.least) * of_forms.drift
        forms = np.minimum(
            joint.allowing_for_tails(forms, x, marginal.fit.shape), forms / inflation
        )
        log_p = np.column_stack([tail(f) for tail, f in zip(joint.tails, forms.T, strict=True)])
        of_x = x.powers[0] * marginal.fit.left * varies, split.profile
        return log_p, Side(marginal, self.of_responses, *of_x), Side(given, self.of_given, *of_x)


def _beyond_chance(shares: Floats, df: Indices) -> Floats:
    """The subjects' shares of each sum of squares, drawn toward those of their `df`.

    They stay apart only as far as they differ more than normal errors of one variance would.
    """
    even, total = (df / df.sum())[:, None], df.sum()
    misfit = total / 2 * ((shares - even) ** 2 / np.maximum(even, 1e-300))[df > 0].sum(axis=0)
    chance = np.count_nonzero(df) - 1
    chance += np.sqrt(2 * chance + 12 * (1 / df[df > 0]).sum())  # and one standard deviation
    return even + np.maximum(1 - chance / np.maximum(misfit, 1e-300), 0) * (shares - even)
