"""The two strata of repeated samples: the subjects' means, and the deviations from them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.linalg import COLLINEAR
from xysieve.design.adjustment import Adjustment
from xysieve.design.dependence.subjects import Subjects
from xysieve.design.gaps import sparse_gaps
from xysieve.screening.engine.scaled import Scaled, ScaledRows, project
from xysieve.screening.kernels.subjects import Layers, Series, Split, paired_products, split_rows
from xysieve.screening.statistics.base import Tuning
from xysieve.screening.statistics.joint import Joint
from xysieve.screening.statistics.omnibus import Omnibus
from xysieve.screening.statistics.single import Columns, Comparison, deviance_of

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
    spreads: Floats  # (2q + 2, subjects) their shares of each column's squares, and of each form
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
        both, precision = np.hstack([unit, given.unit]), weights.mean(axis=0) * varies
        # Gaps count as zero residuals: a stratum's rows are not the samples that a pair has.
        columns = Columns.of(both, joint.design, alone.df)
        spreads = np.hstack([both**2, joint.diagonals])
        if subjects is not None:
            spreads = _drawn_to_even(subjects.sums(spreads), subjects.sizes - 1)
        return cls(
            joint,
            replace(columns, most=np.r_[alone.most, given.most]),
            table=np.hstack([joint.design, joint.axes]),
            loadings=both.T @ joint.axes,
            precision=np.r_[precision, precision * omnibus.lengths**2],
            spreads=np.ascontiguousarray(spreads.T),
            least=1e-9 if subjects is None else 1.0,
        )


class Side:
    """Some predictors in one stratum."""

    def __init__(self, stratum: Stratum, part: Split, gaps: Mask | None) -> None:
        self.stratum, self.profile = stratum, part.profile
        self.gaps = gaps if gaps is not None and gaps.any() else None
        self.x = ScaledRows(
            part.rows, part.powers, None if self.gaps is None else sparse_gaps(self.gaps)
        )
        self.fit = project(self.x, stratum.joint.design, stratum.table)
        self.along = np.ascontiguousarray(self.fit.correlations)  # with the axes
        self.squares = part.powers[0] * self.fit.left * self.fit.varies
        self.forms = self.along**2 @ stratum.joint.eigenvalues

    def residuals(self, rows: Indices) -> Floats:
        """Of some of the predictors, with norm one or zero."""
        norms = np.sqrt(np.where(self.squares > 0, self.squares, np.inf))[rows, None]
        return self.x.written_out(rows).residuals(self.stratum.joint.design) / norms

    def modelled_forms(self) -> Floats:
        """The `forms`, (w, 2), less what they owe to gaps and to uneven spreads."""
        stratum, joint = self.stratum, self.stratum.joint
        forms = joint.allowing_for_gaps(self.forms, self.x)
        overlap = np.transpose([self.profile @ spreads for spreads in stratum.spreads[-2:]])
        evened = forms / np.fmax(overlap, stratum.least)
        return np.fmin(joint.allowing_for_tails(forms, self.x, self.fit.shape), evened)

    def log_p(self, forms: Floats) -> Floats:
        tails = zip(self.stratum.joint.tails, forms.T, strict=True)
        return np.column_stack([tail(form) for tail, form in tails])

    @cached_property
    def _despite_gaps(self) -> Comparison:
        stratum = self.stratum
        return Comparison(stratum.columns, self.along @ stratum.loadings.T, self.x, self.fit)

    def correlations(self, cells: tuple[Indices, Indices]) -> Floats:
        if self.gaps is None:
            return paired_products(self.along, self.stratum.loadings, *cells)
        return self._despite_gaps.correlations(cells)

    def z(self, cells: tuple[Indices, Indices], discounted: bool = False) -> Floats:
        stratum, columns = self.stratum, self.stratum.columns
        r = paired_products(self.along, stratum.loadings, *cells)
        sizes = np.abs(r) if self.gaps is None else self._despite_gaps.sizes[cells]
        if discounted:
            sizes = columns.discounted(sizes, r, cells, self.x, self.fit)
        deviance = deviance_of(np.minimum(sizes, columns.most[cells[1]]), columns.df)
        return np.copysign(np.sqrt(deviance / self.overlap(cells)), r)

    def overlap(self, cells: tuple[Indices, Indices]) -> Floats:
        """The variance of z, which is large where both sides spread most in the same subjects."""
        found = paired_products(self.profile, self.stratum.spreads, *cells)
        return np.fmax(found, self.stratum.least)


def split(x: Scaled, layers: Layers) -> list[tuple[Split, Mask | None]]:
    """The predictors between subjects and within them, each with its gaps."""
    assert isinstance(x, ScaledRows)
    if x.gaps is None:
        return [(part, None) for part in split_rows(x.rows, None, layers)]
    gaps = x.gaps.astype(bool).toarray()[:, layers.order]
    subjects = Subjects(layers.codes)
    counts = subjects.sums(~gaps.T).T
    lone = (counts < 2) & (subjects.sizes > 1)
    between, within = split_rows(x.rows, gaps, layers)
    return [(between, counts == 0), (within, gaps | lone[:, subjects.codes])]


def as_series(rows: dict[int, Floats], layers: Layers) -> Series:
    """From the rows of each stratum, with zeros for one that is lacking."""
    count, widths = len(next(iter(rows.values()))), (layers.widths[0], len(layers.order))
    parts = (rows[k] if k in rows else np.zeros((count, n)) for k, n in enumerate(widths))
    return Series(*map(np.ascontiguousarray, parts))


def _drawn_to_even(shares: Floats, df: Indices) -> Floats:
    """The subjects' shares of each sum of squares, drawn toward those of their `df`.

    They stay apart only as far as they differ more than normal errors of one variance would.
    """
    even, total = (df / df.sum())[:, None], df.sum()
    misfit = total / 2 * ((shares - even) ** 2 / np.maximum(even, 1e-300))[df > 0].sum(axis=0)
    chance = np.count_nonzero(df) - 1
    chance += np.sqrt(2 * chance + 12 * (1 / df[df > 0]).sum())  # and one standard deviation
    return even + np.maximum(1 - chance / np.maximum(misfit, 1e-300), 0) * (shares - even)
