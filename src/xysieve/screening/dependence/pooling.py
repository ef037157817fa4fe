"""How the evidence between subjects and that within them are put together."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.design.dependence.subjects import Blocks, Subjects
from xysieve.screening.dependence.departures import allowed_variance
from xysieve.screening.dependence.strata import (
    WITHIN,
    Correlations,
    Side,
    Stratum,
    as_series,
    split,
)
from xysieve.screening.engine.scaled import Scaled, ScaledRows
from xysieve.screening.kernels.subjects import Layers, Series, contenders, shared_products
from xysieve.screening.null.analytic import fisher
from xysieve.screening.statistics.single import ALL, Cells, Columns, Comparison, size_of

_MARGIN = 0.85  # by which a rough z² may fall short of the exact one
_TELLING_RESPONSES = 6  # against which a predictor is judged


@dataclass(frozen=True)
class Strata:
    """The responses between subjects and within them. Arrays have a `Stratum`'s 2q columns."""

    layers: Layers  # the strata have their samples and subjects in this order
    each: dict[int, Stratum]  # but for one that has too few degrees of freedom
    series: Series
    excess: Floats  # (3, 2q) with a typical predictor: see `departures`

    @classmethod
    def of(cls, layers: Layers, each: dict[int, Stratum], gaps: Mask) -> "Strata":
        """As if no response departed from the model."""
        rows = {k: stratum.columns.unit.T for k, stratum in each.items()}
        series = as_series(rows, gaps.T if gaps.any() else None, layers)
        return cls(layers, each, series, np.zeros((3, len(series.means))))

    @property
    def responses(self) -> int:
        return len(self.series.means) // 2

    @property
    def heavy(self) -> bool:
        return any(stratum.columns.heavy for stratum in self.each.values())

    @cached_property
    def gappy(self) -> bool:
        return not self.series.seen.all()

    @cached_property
    def of_forms(self) -> Floats:
        """(3, 2) the excess of the canonical part, and of the sum."""
        alone, given = np.hsplit(self.excess, 2)
        return np.column_stack([given.mean(axis=1), alone.mean(axis=1)])

    @cached_property
    def precisions(self) -> Floats:
        """(2, 2q) times a predictor's squares, they are the information on a slope."""
        lacking = np.zeros(2 * self.responses)
        return np.array([self.each[k].precision if k in self.each else lacking for k in (0, 1)])

    @cached_property
    def scoring(self) -> Array:
        """(2q, axes of both) from a predictor along the axes to its scores, roughly."""
        scales = np.sqrt(self.precisions) / (1 + self.excess[:2])
        parts = [
            x.loadings.T * scales[k] * (x.columns.df - 1.5) ** 0.5 for k, x in self.each.items()
        ]
        return np.vstack(parts, dtype=np.float32).T

    @cached_property
    def telling(self) -> Indices:
        """The columns that depart most, one to a response: alone, or given the others."""
        sizes, ties = self.excess.sum(axis=0).round(9), self.precisions.sum(axis=0).round(6)
        columns = np.arange(q := self.responses) + q * (sizes[q:] > sizes[:q])
        return columns[np.lexsort([ties[columns], -sizes[columns]])[:_TELLING_RESPONSES]]

    @cached_property
    def by_subject(self) -> list[Blocks]:
        """What the two forms within subjects have of products of one subject's samples."""
        joint, subjects = self.each[WITHIN].joint, Subjects(self.layers.codes)
        return [subjects.blocks(joint.axes * np.sqrt(x)) for x in joint.eigenvalues.T]


class Pairs(NamedTuple):
    """Some pairs in the two strata, (2, pairs). Each method takes their `excess`."""

    information: Floats  # on the slope
    each: Floats  # stratum's z

    def weights(self, excess: Floats) -> Floats:
        """Their squares are the strata's shares of the information."""
        information = self.information / (1 + excess[:2])
        return np.sqrt(information / np.maximum(information.sum(axis=0), 1e-300))

    def z(self, excess: Floats) -> Floats:
        """Without its sign."""
        weights = self.weights(excess)
        total = (weights * self.each / np.sqrt(1 + excess[:2])).sum(axis=0)
        return np.abs(total) / np.sqrt(allowed_variance(weights, excess))


class Evidence:
    """Some predictors in both strata. Their deviations take the place of their values."""

    def __init__(self, strata: Strata, x: Scaled) -> None:
        assert isinstance(x, ScaledRows)
        self.gaps = (
            None if x.gaps is None else x.gaps.astype(bool).toarray()[:, strata.layers.order]
        )
        self.gappy = x.gaps is not None or strata.gappy
        parts = split(x, self.gaps, strata.layers)
        self.strata, self.sides = strata, {k: Side(y, *parts[k]) for k, y in strata.each.items()}
        self.squares = np.zeros((2, len(x.powers[0])))
        self.squares[list(self.sides)] = [side.squares for side in self.sides.values()]
        self.forms = {k: side.modelled_forms().T for k, side in self.sides.items()}

    def series(self, rows: Indices) -> Series:
        """Some of the predictors, written out."""
        residuals = {k: side.residuals(rows) for k, side in self.sides.items()}
        return as_series(
            residuals, None if self.gaps is None else self.gaps[rows], self.strata.layers
        )

    def joint_log_p(self, rows: Indices | slice, excess: Floats) -> Floats:
        """Of the two joint parts, (2, rows), given their `excess`, (3, 2, rows or 1).

        Fisher's rule joins the strata, weighted by the predictors' spread in each. Two correlated
        χ² add up as independent ones do whose weights are further apart.
        """
        mean, sides = 1 + excess, self.sides.items()
        log_p = np.array([x.log_p(self.forms[k][:, rows] / mean[k]) for k, x in sides])
        if len(log_p) == 1:
            return log_p[0]
        weights = np.sqrt(self.squares[:, None, rows])
        weights /= np.maximum(weights.sum(axis=0), 1e-300)
        apart = np.sqrt(np.abs(1 - 4 * weights.prod(axis=0) * (1 - excess[2])))
        both = (weights * log_p).sum(axis=0)
        return fisher(np.broadcast_to(both, log_p.shape), np.array([1 + apart, 1 - apart]))

    def contenders(self, least: Floats) -> tuple[Indices, Indices]:
        """The pairs whose z may pass the `least` of their q columns, or be the best among those."""
        strata, sides, q = self.strata, self.sides.values(), self.strata.responses
        x = np.hstack([side.rough_products() for side in sides])
        # A score is linear in r, and so falls short of z where degrees of freedom are few.
        dfs = [side.stratum.columns.df for side in sides]
        bars = np.array([(df - 1.5) * size_of(least**2, df) ** 2 for df in dfs])
        cells = contenders(
            (x @ strata.scoring.T).reshape(-1, 2, q),
            np.ascontiguousarray(self.squares.T, np.float32),
            (strata.precisions / (1 + strata.excess[:2])).reshape(2, 2, q).astype(np.float32),
            np.where(self.squares[list(self.sides), None] > 0, bars[..., None], np.inf).min(axis=0),
            _MARGIN,
        )
        return np.divmod(cells, 2 * q)

    def correlations(
        self, rows: Indices, columns: Indices, roughly: bool = False
    ) -> dict[int, Correlations]:
        """Of some pairs in each stratum: on the samples that each has, or `roughly` with zeros."""
        strata, cells = self.strata, (rows, columns)
        if roughly or not self.gappy or not len(rows):
            return {k: side.correlations(cells, None) for k, side in self.sides.items()}
        which, places = np.unique(rows, return_inverse=True)
        X, widths = self.series(which), strata.layers.widths
        shared = shared_products(X, strata.series, widths, places, columns.copy())
        return {k: side.correlations(cells, shared[:, k]) for k, side in self.sides.items()}

    def pairs(
        self, rows: Indices, columns: Indices, discounted: bool = False, roughly: bool = False
    ) -> Pairs:
        """If `discounted`, less what heavy tails on both sides would explain."""
        information, z = np.zeros((2, 2, len(rows)))
        for k, found in self.correlations(rows, columns, roughly).items():
            information[k] = found.squares * self.strata.precisions[k, columns]
            z[k] = self.sides[k].z((rows, columns), found, discounted)
        return Pairs(information, z)


class Pooled(Comparison):
    """The strata's comparisons as one, with the sizes that have the same p-values on `columns`."""

    def __init__(self, columns: Columns, sizes: Floats, evidence: Evidence, first: int) -> None:
        """The `columns` are those of the strata from the `first` on."""
        self.columns, self.sizes, self.undiscounted = columns, sizes, None
        self.evidence, self.first = evidence, first

    def correlations(self, cells: Cells = ALL) -> Floats:
        """The strata's, each counting as much as it adds to z."""
        if isinstance(cells, slice):
            rows, columns = np.indices(self.sizes.shape).reshape(2, -1)
            return self.correlations((rows, columns)).reshape(self.sizes.shape)
        strata, columns = self.evidence.strata, cells[1] + self.first
        total, weights = np.zeros((2, len(columns)))
        for k, found in self.evidence.correlations(cells[0], columns).items():
            information = found.squares * strata.precisions[k, columns]
            df = strata.each[k].columns.df * (1 if found.share is None else found.share)
            weight = np.sqrt(information / (1 + strata.excess[k, columns]) * df)
            total, weights = total + weight * found.r, weights + weight
        return np.clip(total / np.maximum(weights, 1e-300), -1, 1)
