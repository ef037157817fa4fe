"""The two strata of repeated samples: the subjects' means, and the deviations from them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.linalg import COLLINEAR, unit_columns
from xysieve.design.adjustment import Adjustment
from xysieve.design.dependence.subjects import Subjects
from xysieve.design.gaps import sparse_gaps
from xysieve.screening.engine.scaled import ScaledRows, project
from xysieve.screening.kernels.products import paired_products, times_table
from xysieve.screening.kernels.subjects import Layers, Profile, Series, split_rows
from xysieve.screening.statistics.base import Tuning
from xysieve.screening.statistics.joint import Joint
from xysieve.screening.statistics.omnibus import Omnibus
from xysieve.screening.statistics.single import Columns, deviance_of, size_of

BETWEEN, WITHIN = 0, 1
_FEWEST_DF = 2


@dataclass(frozen=True)
class Stratum:
    """The responses in one stratum. Its 2q columns are they, and then each given the others."""

    joint: Joint
    columns: Columns
    table: Floats  # the design and the joint parts' axes
    loadings: Floats  # (2q, axes)
    precision: Floats  # (2q,) the inverse variance of a column's errors
    dimensions: Floats  # (rows,) that each adds to the stratum, before covariates take theirs
    spreads: Floats  # (2q + 2, subjects) their shares of each column's squares, and of each form
    evenly: Floats  # (q, subjects) the same, were a response's variance alike in all who have it
    least: float  # that the spreads of both sides may make of a variance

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
        joint, alone, given = omnibus.joint, omnibus.responses, omnibus.given_others
        sizes = (
            np.full(len(gaps), len(gaps)) if subjects is None else subjects.sizes[subjects.codes]
        )
        lost = gaps & varies & (sizes > 1)[:, None]
        # A response given the others is tested on that response's samples.
        others = unit_columns(adjustment.residuals(given.unit, lost)) if lost.any() else given.unit
        both, precision = np.hstack([unit, others]), weights.mean(axis=0) * varies
        columns = Columns.of(both, joint.design, alone.df, np.tile(lost, 2) if lost.any() else None)
        spreads = np.hstack([both**2, joint.diagonals])
        df = ~lost if subjects is None else np.maximum(subjects.sums(~lost) - 1, 0)
        if subjects is not None:
            of_forms = np.tile(subjects.sizes[:, None] - 1, 2)
            spreads = _drawn_to_even(subjects.sums(spreads), np.hstack([df, df, of_forms]))
        return cls(
            joint,
            replace(columns, most=np.r_[alone.most, given.most]),
            table=np.hstack([joint.design, joint.axes]),
            loadings=np.hstack([unit, given.unit]).T @ joint.axes,
            precision=np.r_[precision, precision * omnibus.lengths**2],
            dimensions=1 - 1 / sizes,
            spreads=np.ascontiguousarray(spreads.T),
            evenly=np.ascontiguousarray((df / df.sum(axis=0)).T),
            least=1e-9 if subjects is None else 1.0,
        )


class Correlations(NamedTuple):
    """Of some pairs in one stratum."""

    r: Floats  # on the samples that each has
    plain: Floats  # with zeros in the gaps
    squares: Floats  # the predictor's, as if the response had no gaps and it spread alike in them
    share: Floats | None  # of the stratum's degrees of freedom, if there are gaps


@dataclass(frozen=True, kw_only=True)
class _Deviations(ScaledRows):
    """They add up to zero in each subject, so a product can do without the first layer."""

    layers: Layers

    def products(self, table: Floats, squared: bool = False) -> Floats:
        if squared:
            return super().products(table, squared)
        later = slice(self.layers.subjects, None)
        return times_table(self.rows, table[later] - table[self.layers.codes[later]])


class Side:
    """Some predictors in one stratum."""

    def __init__(self, stratum: Stratum, x: ScaledRows, profile: Profile) -> None:
        self.stratum, self.x, self.profile = stratum, x, profile
        self.fit = project(self.x, stratum.joint.design, stratum.table)
        self.along = np.ascontiguousarray(self.fit.correlations)  # with the axes
        self.squares = x.powers[0] * self.fit.left * self.fit.varies
        self.forms = (stratum.joint.eigenvalues.T @ (self.along**2).T).T  # each form in one piece

    def residuals(self, rows: Indices) -> Floats:
        """Of some of the predictors."""
        x, design = self.x.written_out(rows), self.stratum.joint.design
        residuals = x.residuals(design) if design.shape[1] > 1 else x.rows  # which are centred
        residuals[~self.fit.varies[rows]] = 0
        return residuals

    def rough_products(self) -> Array:
        """Of the predictors' residuals with the axes, in single precision."""
        return self.along.astype(np.float32) * np.sqrt(self.squares, dtype=np.float32)[:, None]

    def modelled_forms(self) -> Floats:
        """The `forms`, (w, 2), less what they owe to gaps and to uneven spreads."""
        stratum, joint = self.stratum, self.stratum.joint
        forms = np.where(self.fit.varies[:, None], joint.allowing_for_gaps(self.forms, self.x), 0)
        overlap = self.profile.all_means(stratum.spreads[-2:])
        if stratum.columns.observed.min() < 1:  # x may spread most where responses were measured
            even = stratum.dimensions / stratum.dimensions.sum()
            squares = self.x.products(np.column_stack([joint.diagonals, even]), squared=True)
            overlap = np.fmax(overlap, squares[:, :2] / squares[:, 2:])
        evened = forms / np.fmax(overlap, stratum.least)
        return np.fmin(joint.allowing_for_tails(forms, self.x, self.fit.shape), evened)

    def log_p(self, forms: Floats) -> Floats:
        """Of forms (2, …)."""
        tails = zip(self.stratum.joint.tails, forms, strict=True)
        return np.array([tail(form) for tail, form in tails])

    def correlations(self, cells: tuple[Indices, Indices], shared: Floats | None) -> Correlations:
        """Where there are gaps, from the pairs' `shared_products`."""
        stratum, squares = self.stratum, self.squares[cells[0]]
        if shared is None:
            r = paired_products(self.along, stratum.loadings, *cells)
            return Correlations(r, r, squares, None)
        xx, xy, yy, dimensions = shared
        r, plain = (xy / np.sqrt(np.fmax(x, 1e-300)) for x in (xx * yy, np.fmax(xx, squares)))
        squares = xx / stratum.columns.observed[cells[1]]
        return Correlations(r, plain, squares, dimensions / stratum.dimensions.sum())

    def z(self, cells: tuple[Indices, Indices], found: Correlations, discounted: bool) -> Floats:
        """Of some pairs, with its sign."""
        columns, sizes = self.stratum.columns, np.abs(found.r)
        if found.share is not None:  # the sizes that would have the same p-values on all samples
            df = found.share * columns.df
            most = 2 * gammaln(df + 2)  # for one order of the values among all
            sizes = size_of(np.minimum(deviance_of(sizes, df), most), columns.df)
        if discounted:
            sizes = columns.discounted(sizes, found.plain, cells, self.x, self.fit)
        deviance = deviance_of(np.minimum(sizes, columns.most[cells[1]]), columns.df)
        return np.copysign(
            np.sqrt(deviance / self.overlap(cells, found.share is not None)), found.r
        )

    def overlap(self, cells: tuple[Indices, Indices], gaps: bool) -> Floats:
        """The variance of z, which is large where both sides spread most in the same subjects."""
        stratum, (rows, columns) = self.stratum, cells
        found = self.profile.means(stratum.spreads, rows, columns)
        if gaps:  # z already has the predictor's spread in the subjects who have the response
            evenly = stratum.evenly
            found /= self.profile.means(evenly, rows, columns % len(evenly))
        return np.fmax(found, stratum.least)


def split(x: ScaledRows, gaps: Mask | None, layers: Layers) -> list[tuple[ScaledRows, Profile]]:
    """The predictors between subjects and within them, each with its profile. x is overwritten."""
    between, within = split_rows(x.rows, gaps, layers)
    absent = lost = None
    if gaps is not None:
        subjects = Subjects(layers.codes)
        counts = subjects.sums(~gaps.T).T
        lone = (counts < 2) & (subjects.sizes > 1)
        each = counts == 0, gaps | lone[:, subjects.codes]
        absent, lost = (sparse_gaps(own) if own.any() else None for own in each)
    return [
        (ScaledRows(between.rows, between.powers, absent), between.profile),
        (_Deviations(within.rows, within.powers, lost, layers=layers), within.profile),
    ]


def as_series(rows: dict[int, Floats], gaps: Mask | None, layers: Layers) -> Series:
    """From the rows of each stratum, with zeros for one that is lacking."""
    count, widths = len(next(iter(rows.values()))), (layers.subjects, len(layers.order))
    parts: list[Array] = [rows.get(k, np.zeros((count, n))) for k, n in enumerate(widths)]
    if gaps is None:
        parts += [np.ones((1, n)) for n in widths[::-1]]
    else:
        parts += [~gaps, Subjects(layers.codes).sums(~gaps.T).T > 0]
    return Series(*(np.ascontiguousarray(part, float) for part in parts))


def _drawn_to_even(shares: Floats, df: Floats) -> Floats:
    """The subjects' shares of each sum of squares, drawn toward those of their `df`.

    They stay apart only as far as they differ more than normal errors of one variance would.
    """
    total, inverse = df.sum(axis=0), (df > 0) / np.maximum(df, 1)
    even = df / total
    misfit = total**2 / 2 * ((shares - even) ** 2 * inverse).sum(axis=0)
    chance = np.count_nonzero(df, axis=0) - 1
    chance = chance + np.sqrt(2 * chance + 12 * inverse.sum(axis=0))  # and one standard deviation
    return even + np.maximum(1 - chance / np.maximum(misfit, 1e-300), 0) * (shares - even)
