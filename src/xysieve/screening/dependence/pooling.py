"""How the evidence between subjects and that within them are put together."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.source import evenly_spaced
from xysieve.design.dependence.subjects import Blocks, Subjects
from xysieve.screening.dependence.departures import Departures, Typical
from xysieve.screening.dependence.strata import Side, Stratum
from xysieve.screening.engine.scaled import Scaled, ScaledRows
from xysieve.screening.kernels.subjects import Layers, Series, Split, contenders, split_rows
from xysieve.screening.null.analytic import fisher
from xysieve.screening.statistics.single import (
    ALL,
    Cells,
    Columns,
    Comparison,
    size_of,
)

BETWEEN, WITHIN = 0, 1
_MARGIN = 0.85  # by which a rough z² may fall short of the exact one
_TYPICAL_RESPONSES = 8


@dataclass(frozen=True)
class Strata:
    """The responses between subjects and within them. Arrays have a `Stratum`'s 2q columns."""

    layers: Layers  # the strata have their samples and subjects in this order
    each: dict[int, Stratum]  # but for one that has too few degrees of freedom
    series: Series
    typical: Typical

    @classmethod
    def of(cls, layers: Layers, each: dict[int, Stratum], x: Scaled) -> "Strata":
        """`x` holds some typical predictors."""
        width = len(next(iter(each.values())).precision)
        series = _series({k: stratum.columns.unit.T for k, stratum in each.items()}, layers)
        strata = cls(
            layers,
            each,
            series,
            Typical(np.ones((2, width)), np.zeros((2, width)), np.zeros(width)),
        )
        rows = np.arange(len(x.powers[0]))
        found = Scrutiny(Evidence(strata, x), rows).departures(rows[:, None], np.arange(width))
        return replace(strata, typical=found.pooled(axis=-2))

    @cached_property
    def inflation(self) -> Floats:
        """(strata, 2q)"""
        return self.typical.inflation[list(self.each)]

    @cached_property
    def precisions(self) -> Floats:
        """(strata, 2q) times a predictor's squares, they are the information on a slope."""
        return np.array([stratum.precision for stratum in self.each.values()]) / self.inflation

    @cached_property
    def scoring(self) -> Array:
        """(2q, axes of both) from a predictor along the axes to its scores, roughly."""
        strata = zip(self.each.values(), self.precisions / self.inflation, strict=True)
        parts = [x.loadings * np.sqrt((x.columns.df - 1.5) * own)[:, None] for x, own in strata]
        return np.hstack(parts, dtype=np.float32)

    @cached_property
    def forms_by_subject(self) -> list[Blocks]:
        """The two forms within subjects, over their null means."""
        joint, df = self.each[WITHIN].joint, self.each[WITHIN].columns.df
        shares = joint.eigenvalues * df / joint.eigenvalues.sum(axis=0)
        subjects = Subjects(self.layers.codes)
        return [subjects.blocks(joint.axes * np.sqrt(x)) for x in shares.T]


class Evidence:
    """Some predictors in both strata."""

    def __init__(self, strata: Strata, x: Scaled) -> None:
        parts = _split(x, strata.layers)
        self.strata, self.sides = strata, {k: Side(y, *parts[k]) for k, y in strata.each.items()}
        self.squares = np.array([side.squares for side in self.sides.values()])

    @cached_property
    def forms(self) -> dict[int, Floats]:
        # The canonical part goes with the responses given the others, and the sum with them alone.
        inflation = self.strata.typical.inflation.reshape(2, 2, -1).mean(axis=2)[:, ::-1]
        return {k: side.tempered_forms(inflation[k]) for k, side in self.sides.items()}

    def joint_log_p(
        self,
        rows: Indices | slice = ALL,
        most: Floats | float = np.inf,
        coupling: Floats | float = 0.0,
    ) -> Floats:
        """Of the two joint parts, with the `most` that their forms within subjects may be.

        It is Fisher's rule, weighted by the predictors' spread in each stratum. Two correlated χ²
        add up as independent ones do whose weights are further apart.
        """
        forms = {
            k: np.fmin(x[rows], most) if k == WITHIN else x[rows] for k, x in self.forms.items()
        }
        log_p = np.array([side.log_p(forms[k]) for k, side in self.sides.items()])
        if len(log_p) == 1:
            return log_p[0]
        weights = np.sqrt(self.squares[:, rows, None])
        weights /= np.maximum(weights.sum(axis=0), 1e-300)
        coupling = np.maximum(coupling, np.sqrt(np.mean(self.strata.typical.coupling**2)))
        apart = np.sqrt(np.abs(1 - 4 * weights.prod(axis=0) * (1 - coupling**2)))
        mean = (weights * log_p).sum(axis=0)
        return fisher(np.array([mean, mean]), np.array([1 + apart, 1 - apart]))

    def contenders(self, columns: slice, least: float) -> tuple[Indices, Indices]:
        """The pairs whose z may pass the `least`, or be their predictor's best."""
        strata, sides = self.strata, self.sides.values()
        x = np.hstack([side.along * side.squares[:, None] ** 0.5 for side in sides], dtype="f4")
        # A score is linear in r, and so falls short of z where degrees of freedom are few.
        dfs = [side.stratum.columns.df for side in sides]
        bars = np.array([[(df - 1.5) * size_of(np.array(least**2), df) ** 2] for df in dfs])
        cells = contenders(
            scores := x @ strata.scoring[columns].T,
            np.ascontiguousarray(self.squares.T, np.float32),
            np.ascontiguousarray(strata.precisions[:, columns], np.float32),
            np.where(self.squares > 0, bars, least**2).min(axis=0),
            _MARGIN,
        )
        return cells // scores.shape[1], cells % scores.shape[1] + columns.start

    def weights(self, rows: Indices, columns: Indices) -> Floats:
        """Their squares are the strata's shares of the information on a slope."""
        information = self.squares.take(rows, axis=1) * self.strata.precisions.take(columns, axis=1)
        return np.sqrt(information / np.maximum(information.sum(axis=0), 1e-300))

    def z(self, rows: Indices, columns: Indices, discounted: bool = False) -> Floats:
        """The size of each pair's, if its subjects depart from the model as they typically do."""
        weights = self.weights(rows, columns)
        each = np.array([side.z((rows, columns), discounted) for side in self.sides.values()])
        total = (weights * each / np.sqrt(self.strata.inflation.take(columns, axis=1))).sum(axis=0)
        coupling = self.strata.typical.coupling[columns]
        return np.abs(total) / np.sqrt(1 + 2 * weights[0] * weights[-1] * coupling)


class Scrutiny:
    """A closer look at some of the predictors, for departures of their own."""

    def __init__(self, evidence: Evidence, rows: Indices) -> None:
        self.evidence, self.strata, self.rows = evidence, evidence.strata, rows
        residuals = {k: side.residuals(rows) for k, side in evidence.sides.items()}
        self.series = _series(residuals, self.strata.layers)

    def departures(self, places: Indices, columns: Indices) -> Departures:
        """Of pairs of the predictors at these places among the `rows`."""
        sides, strata, cells = (
            self.evidence.sides,
            self.strata,
            np.broadcast_arrays(places, columns),
        )
        gaps = sides[WITHIN].gaps if WITHIN in sides else None
        gaps = None if gaps is None else gaps[self.rows]
        found = Departures.of(self.series, gaps, strata.series, strata.layers, cells)
        if BETWEEN in sides:  # the model knows that means of few samples vary more
            overlap = sides[BETWEEN].overlap((self.rows[cells[0].ravel()], cells[1].flatten()))
            found.expected[BETWEEN] *= overlap.reshape(cells[0].shape)
        return found

    @cached_property
    def _sampled(self) -> Departures:
        """With a few of the responses."""
        responses = evenly_spaced(len(self.strata.typical.coupling) // 2, _TYPICAL_RESPONSES)
        return self.departures(np.arange(len(self.rows))[:, None], responses)

    @cached_property
    def typical(self) -> Typical:
        return self._sampled.pooled(axis=-1)

    def joint_log_p(self) -> Floats:
        """A form within subjects is judged by the null mean that its subjects' own terms show."""
        side, X = self.evidence.sides[WITHIN], np.ascontiguousarray(self.series.deviations.T)
        forms, of_y = side.forms[self.rows], side.stratum
        ratios = forms * of_y.columns.df / of_y.joint.eigenvalues.sum(axis=0)
        own = np.column_stack(
            [blocks.forms(X).sum(axis=0) for blocks in self.strata.forms_by_subject]
        )
        # A real effect adds to every subject's term, by the square of its share of the predictor.
        crowding = self._sampled.crowding[WITHIN, :, :1]
        own = (own - crowding * ratios) / np.maximum(1 - crowding, 1e-6)
        most = forms / np.fmax(own, 1)
        return self.evidence.joint_log_p(self.rows, most, self.typical.coupling[:, None])

    def tempered(self, z: Floats, rows: Indices, columns: Indices) -> Floats:
        """The z of some of their pairs."""
        weights, places = np.zeros((2, len(rows))), np.searchsorted(self.rows, rows)
        weights[list(self.evidence.sides)] = self.evidence.weights(rows, columns)
        typical = self.typical.at(places), self.strata.typical.at(columns)
        return self.departures(places, columns).tempered(z, weights, *typical)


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
        own, sides = (cells[0], cells[1] + self.first), self.evidence.sides.values()
        weights = self.evidence.weights(*own) * [[x.stratum.columns.df**0.5] for x in sides]
        mean = (weights * [side.correlations(own) for side in sides]).sum(axis=0)
        mean /= np.maximum(weights.sum(axis=0), 1e-300)
        return np.clip(mean / np.sqrt(self.columns.observed[cells[1]]), -1, 1)  # gaps were zeros


def _series(rows: dict[int, Floats], layers: Layers) -> Series:
    """With zeros for a stratum that is lacking."""
    count, widths = len(next(iter(rows.values()))), (layers.widths[0], len(layers.order))
    return Series(
        *(np.ascontiguousarray(rows.get(k, np.zeros((count, n)))) for k, n in enumerate(widths))
    )


def _split(x: Scaled, layers: Layers) -> list[tuple[Split, Mask | None]]:
    """The predictors between subjects and within them, each with its gaps."""
    assert isinstance(x, ScaledRows)
    if x.gaps is None:
        return [(split, None) for split in split_rows(x.rows, None, layers)]
    gaps = x.gaps.astype(bool).toarray()[:, layers.order]
    subjects = Subjects(layers.codes)
    counts = subjects.sums(~gaps.T).T
    lone = (counts < 2) & (subjects.sizes > 1)
    between, within = split_rows(x.rows, gaps, layers)
    return [(between, counts == 0), (within, gaps | lone[:, subjects.codes])]
