"""The omnibus test on repeated samples of subjects.

The subjects' means and the deviations from them are two independent studies, or strata. Each is
tested by itself, on its own degrees of freedom. A pair's two z values are then weighted as a
random-intercept model would weight them, so a predictor may vary in either stratum or in both.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.errors import NothingToTest, counted
from xysieve.core.linalg import COLLINEAR, residualise
from xysieve.core.source import Source, evenly_spaced
from xysieve.design.adjustment import Adjustment
from xysieve.design.dependence.mixed import Shares
from xysieve.design.dependence.subjects import Subjects
from xysieve.design.gaps import sparse_gaps
from xysieve.screening.engine.dense import DenseTile
from xysieve.screening.engine.scaled import EXPLAINED, Scaled, ScaledRows
from xysieve.screening.kernels.scratch import Scratch
from xysieve.screening.kernels.subjects import Split, split_rows
from xysieve.screening.null.analytic import fisher
from xysieve.screening.responses import Responses
from xysieve.screening.statistics.base import Tuning
from xysieve.screening.statistics.omnibus import Compared, Omnibus
from xysieve.screening.statistics.single import (
    ALL,
    Cells,
    Columns,
    Comparison,
    deviance_of,
    size_of,
)

_FEWEST_DF = 2
_SLOPES, _FEWEST_TYPICAL = 4000, 4  # of subjects on typical predictors, which show a drift


class Side(NamedTuple):
    """What one stratum says of each pair. Matrices are (w, q)."""

    comparison: Comparison
    information: Floats  # the inverse of the slope's variance
    inflation: Floats  # of the correlation's variance, where both sides spread in the same subjects

    def z(self, cells: Cells) -> Floats:
        columns, sizes = self.comparison.columns, self.comparison.sizes
        deviance = deviance_of(
            np.minimum(sizes[cells], _of_columns(columns.most, cells)), columns.df
        )
        return np.copysign(np.sqrt(deviance / self.inflation[cells]), self.comparison.plain[cells])


class Pooled(Comparison):
    """The strata's comparisons as one. Sizes are those with the same p-values on `columns`."""

    def __init__(self, columns: Columns, sides: list[Side]) -> None:
        total = np.maximum(sum(side.information for side in sides), 1e-300)
        self.columns, self.sides = columns, sides
        self.weights = [np.sqrt(side.information / total) for side in sides]
        self.sizes = self._sizes(ALL)
        heavy = any(side.comparison.columns.heavy for side in sides)
        self.undiscounted = np.ones(self.sizes.shape, bool) if heavy else None

    def _sizes(self, cells: Cells) -> Floats:
        z = sum(w[cells] * side.z(cells) for w, side in zip(self.weights, self.sides, strict=True))
        return size_of(np.square(z), self.columns.df)

    def discount(self, rows: Indices, columns: Indices) -> None:
        for side in self.sides:
            side.comparison.discount(rows, columns)
        self.sizes[rows, columns] = np.fmin(self.sizes[rows, columns], self._sizes((rows, columns)))

    def correlations(self, cells: Cells = ALL) -> Floats:
        """The strata's, each counting as much as it adds to z."""
        found = [side.comparison for side in self.sides]
        weights = [w[cells] * x.columns.df**0.5 for w, x in zip(self.weights, found, strict=True)]
        mean = sum(w * x.correlations(cells) for w, x in zip(weights, found, strict=True))
        observed = _of_columns(self.columns.observed, cells)  # a gap was a zero residual
        return np.clip(mean / np.maximum(sum(weights), 1e-300) / np.sqrt(observed), -1, 1)


@dataclass(frozen=True)
class Stratum:
    """The responses between subjects, or within them."""

    omnibus: Omnibus
    precisions: Floats  # (2, q) of the errors of each response, alone and given the others
    spreads: Floats  # (subjects, 2q + 2) each one's share of those two, and of the joint parts
    drift: Floats | float = 1.0  # (2q + 2,) their inflation against any predictor

    @classmethod
    def of(cls, omnibus: Omnibus, precision: Floats, subjects: Subjects | None) -> "Stratum":
        """`subjects` are given if the rows are samples."""
        columns = omnibus.responses, omnibus.given_others
        spreads = np.hstack([*(x.unit**2 for x in columns), omnibus.joint.diagonals])
        if subjects is not None:
            spreads = _beyond_chance(subjects.sums(spreads), subjects.sizes - 1)
        # Gaps count as zero residuals, since a stratum's rows are not the samples that a pair has.
        omnibus = replace(omnibus, responses=omnibus.responses.on_all_samples())
        return cls(omnibus, np.array([precision, precision * omnibus.lengths**2]), spreads)

    def drifting_with(self, x: Scaled, subjects: Subjects) -> "Stratum":
        """Allow for the slopes that each subject has of its own on some typical predictors."""
        assert isinstance(x, ScaledRows)
        omnibus, seen = self.omnibus, np.ones(x.rows.T.shape, bool)
        if x.gaps is not None:
            seen = x.gaps.toarray().T == 0
        X = residualise(subjects.deviations(x.rows.T, seen), omnibus.joint.design) * seen
        changing = (X**2).sum(axis=0) > EXPLAINED * x.powers[0]
        alone, given = (
            subjects.drift(X[:, changing], seen[:, changing], columns.unit)
            for columns in (omnibus.responses, omnibus.given_others)
        )
        return replace(self, drift=np.r_[alone, given, given.mean(), alone.mean()])

    def compare(
        self, x: Scaled, profile: Floats, least: float
    ) -> tuple[Floats, Floats, list[Side]]:
        """Each predictor's sum of squares, the joint parts' log p-values, and the two sides.

        `profile` is the predictor's variance in each subject over its mean. The inflation that
        follows from it is at least `least`.
        """
        joint, (forms, *singles, varies, _) = self.omnibus.joint, self.omnibus.compare(x)
        q, fit = len(self.omnibus.lengths), singles[0].fit
        squares = x.powers[0] * fit.left * varies
        inflation = np.fmax(profile @ self.spreads, least) * self.drift
        *inflations, of_forms = np.hsplit(inflation, [q, 2 * q])
        forms = np.minimum(joint.allowing_for_tails(forms, x, fit.shape), forms / of_forms)
        log_p = np.column_stack([tail(f) for tail, f in zip(joint.tails, forms.T, strict=True)])
        informations = (np.outer(squares, precision) for precision in self.precisions)
        return squares, log_p, [*map(Side, singles, informations, inflations)]


@dataclass(frozen=True)
class Repeated(Omnibus):
    """Its statistics are those that would have the same p-values if samples were independent."""

    subjects: Subjects
    shares: Shares
    between: Stratum | None  # unless it has too few degrees of freedom
    within: Stratum | None

    @classmethod
    def upon(cls, plain: Omnibus, responses: Responses, tuning: Tuning, X: Source) -> "Repeated":
        subjects, basis = responses.adjustment.subjects, responses.adjustment.basis
        assert subjects is not None
        observed, count = ~responses.gaps, len(subjects.sizes)
        shares = subjects.shares(np.where(observed, plain.unit, np.nan), basis)
        sizes, (across, inside) = subjects.sums(observed), subjects.strata(basis)
        # Removing covariates could lend a response a variation that it lacks.
        raw = Adjustment.of(None, len(observed)).residuals(responses.raw, responses.gaps)
        changes = np.abs(subjects.deviations(raw, observed)).max(axis=0)
        changing = changes > COLLINEAR * np.abs(raw).max(axis=0)
        shares[~changing & (sizes > 1).any(axis=0)] = 1

        def stratum(
            values: Floats, weights: Floats, basis: Floats, rows: Subjects | None
        ) -> Stratum | None:
            absorbed, gaps = 1 if rows is None else count, weights == 0
            if len(values) - absorbed - basis.shape[1] < _FEWEST_DF:
                return None
            adjustment = Adjustment.of(basis, len(basis))
            unit = adjustment.residuals(weights * adjustment.residuals(values, gaps), gaps)
            norms = np.linalg.norm(unit, axis=0)
            if not (varies := norms > COLLINEAR * weights.max(axis=0)).any():
                return None
            unit = (unit / np.where(varies, norms, np.inf)).round(12)  # which keeps ties
            omnibus = Omnibus.of(unit, gaps, basis, tuning, absorbed)
            return Stratum.of(omnibus, weights.mean(axis=0) * varies, rows)

        # Both weights are inverse variances, in units of each response's whole variance.
        of_means = sizes / np.maximum(sizes * shares + 1 - shares, 1e-9)
        of_samples = (observed & (sizes > 1)[subjects.codes] & changing) / np.fmax(1 - shares, 1e-9)
        between = stratum(subjects.means(plain.unit, observed), of_means, across, None)
        within = stratum(subjects.deviations(plain.unit, observed), of_samples, inside, subjects)
        if within and subjects.sizes.max() > 2:
            typical = X.take(evenly_spaced(X.shape[1], max(_SLOPES // count, _FEWEST_TYPICAL)))
            tile = DenseTile(typical, responses.adjustment, True, tuning.dosages, Scratch())
            within = within.drifting_with(tile.scaled, subjects)
        if between is None and within is None:
            raise NothingToTest(
                f"{counted(count, 'subject')} leave nothing to test with, between or within them"
            )
        return cls(
            **plain.parts(),
            subjects=subjects,
            shares=Shares(0 * shares, shares),
            between=between,
            within=within,
        )

    def weighted(self, rows: Floats) -> Floats:
        share = min(float(np.median(self.shares.subjects)), 0.9)
        return self.subjects.whitened(self.subjects.whitened(rows.T, share), share).T

    def compare(self, x: Scaled) -> Compared:
        assert isinstance(x, ScaledRows)
        gaps = None if x.gaps is None else x.gaps.astype(bool).toarray()
        split = split_rows(x.rows, gaps, self.subjects.codes, len(self.subjects.sizes))
        found = []
        if self.between:
            means = replace(ScaledRows.of(split.means), gaps=_any(split.counts == 0))
            found.append(self.between.compare(means, _profile_of_means(split), 1e-9))
        if self.within:
            lone = (split.counts < 2) & (self.subjects.sizes > 1)
            lost = None if gaps is None else _any(gaps | lone[:, self.subjects.codes])
            deviations = ScaledRows(split.deviations, split.powers, lost)
            found.append(self.within.compare(deviations, _profile_within(split), 1.0))
        squares, each, sides = zip(*found, strict=True)
        log_p = fisher(np.array(each), np.sqrt(squares)[:, :, None])
        forms = [tail.value_with(x) for tail, x in zip(self.joint.tails, log_p.T, strict=True)]
        marginal, given = zip(*sides, strict=True)
        singles = Pooled(self.responses, [*marginal]), Pooled(self.given_others, [*given])
        kind = np.zeros(len(log_p), np.int16)
        return Compared(np.column_stack(forms), *singles, np.sum(squares, axis=0) > 0, kind)


def _of_columns(values: Floats, cells: Cells) -> Floats:
    return values if isinstance(cells, slice) else values[cells[1]]


def _any(gaps: Mask) -> csr_array | None:
    return sparse_gaps(gaps) if gaps.any() else None


def _profile_of_means(x: Split) -> Floats:
    """A mean of few samples varies more, by the predictor's variance within subjects."""
    seen = x.counts > 0
    subjects, inverse = seen.sum(axis=1), seen / np.maximum(x.counts, 1)
    inside = x.powers[0] / np.maximum(x.counts.sum(axis=1) - subjects, 1)
    typical = inverse.sum(axis=1) / subjects
    whole = np.maximum(np.einsum("ij,ij->i", x.means, x.means) / (subjects - 1), inside * typical)
    return 1 + seen * (inverse - typical[:, None]) * (inside / whole)[:, None]


def _profile_within(x: Split) -> Floats:
    df = np.maximum(x.counts - 1, 0)
    return x.squares / np.maximum(df, 1) * (df.sum(axis=1) / x.powers[0])[:, None]


def _beyond_chance(shares: Floats, df: Indices) -> Floats:
    """The subjects' shares of each sum of squares, drawn toward those of their `df`.

    They stay apart only as far as they differ more than normal errors of one variance would.
    """
    even, total = (df / df.sum())[:, None], df.sum()
    misfit = total / 2 * ((shares - even) ** 2 / np.maximum(even, 1e-300))[df > 0].sum(axis=0)
    chance = np.count_nonzero(df) - 1
    chance += np.sqrt(2 * chance + 12 * (1 / df[df > 0]).sum())  # and one standard deviation
    return even + np.maximum(1 - chance / np.maximum(misfit, 1e-300), 0) * (shares - even)
