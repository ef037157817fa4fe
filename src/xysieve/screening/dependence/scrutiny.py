"""A closer look at a few predictors, for how their subjects depart from a random intercept."""

from dataclasses import replace

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.screening.dependence.departures import (
    Departures,
    allowed_variance,
    bounded,
    significant,
)
from xysieve.screening.dependence.pooling import Evidence, Pairs, Strata
from xysieve.screening.dependence.strata import BETWEEN, WITHIN
from xysieve.screening.engine.scaled import Scaled

_SLIGHT = 0.1  # an excess that says little of how responses compare


def with_departures(strata: Strata, x: Scaled) -> Strata:
    """With the excess that each response shows against some typical predictors."""
    rows, columns = np.arange(len(x.powers[0])), np.arange(2 * strata.responses)
    with np.errstate(divide="ignore", invalid="ignore"):  # constant predictors give 0/0
        found = _Residuals(Evidence(strata, x), rows).departures(rows[:, None], columns)
    excess = Departures(*(A.mT for A in found)).excess(np.ones(len(rows)))
    return replace(strata, excess=bounded(significant(*excess)))


class _Residuals:
    """Some `rows` of the evidence, in ascending order, written out in both strata."""

    def __init__(self, evidence: Evidence, rows: Indices) -> None:
        self.evidence, self.strata, self.rows = evidence, evidence.strata, rows
        self.series = evidence.series(rows)

    def departures(self, places: Indices, columns: Indices) -> Departures:
        """Of pairs of the predictors at these places among the `rows`."""
        sides, cells = self.evidence.sides, np.broadcast_arrays(places, columns)
        found = Departures.of(self.series, self.strata.series, self.strata.layers, cells)
        if BETWEEN in sides:  # the model knows that means of few samples vary more
            own = self.rows[cells[0].ravel()], cells[1].flatten()
            overlap = sides[BETWEEN].overlap(own, self.evidence.gappy)
            found.expected[BETWEEN] *= overlap.reshape(cells[0].shape)
        return found


class Scrutiny(_Residuals):
    """Each row's `own` excess, (3, rows), with the `telling` responses, beside the `typical`."""

    def __init__(self, evidence: Evidence, rows: Indices) -> None:
        super().__init__(evidence, rows)
        # A predictor's course shows only with responses that have one, so those weigh most.
        self.telling = self.strata.telling
        excess = self.strata.excess[:, self.telling]
        sizes = excess.sum(axis=0).round(9)
        weights = (sizes + _SLIGHT) / (sizes + _SLIGHT).sum()
        self.effective_number = max(sizes.sum() ** 2 / max(sizes @ sizes, 1e-30), 1)
        self.typical = excess @ weights[:, None]
        self.found = self.departures(np.arange(len(rows))[:, None], self.telling)
        own, noise = self.found.excess(weights)
        self.own = bounded(self.typical + significant(own - self.typical, noise))

    def _excess(self, places: Indices, of_y: Floats) -> Floats:
        """Of pairs. Both sides must have courses, so it is a product of a factor from each."""
        own, typical = self.own[:, places], self.typical
        product = (of_y + _SLIGHT) * (own + _SLIGHT) / (typical + _SLIGHT) - _SLIGHT
        return np.clip(product, 0, np.maximum(own, of_y))

    def joint_log_p(self, rows: Indices) -> Floats:
        """Of some of the rows.

        A form within subjects also has the null mean that its subjects' own terms show. One
        response with a course barely moves that mean, but can make the whole tail. So a form keeps
        no more of the random-intercept model's evidence than the telling pairs do.
        """
        places = np.searchsorted(self.rows, rows)
        excess = np.stack([self._excess(places, x[:, None]) for x in self.strata.of_forms.T], 1)
        if side := self.evidence.sides.get(WITHIN):
            X, raw = np.ascontiguousarray(self.series.deviations[places].T), side.forms[rows].T
            own = np.array([blocks.forms(X).sum(axis=0) for blocks in self.strata.by_subject])
            own /= np.where(side.squares > 0, side.squares, np.inf)[rows]
            # A real effect adds to each subject's term, by the square of its share of x.
            leverage = self.found.leverage[WITHIN, places, 0]
            own = (own - leverage * raw) / np.maximum(1 - leverage, 1e-6)
            modelled = side.stratum.joint.eigenvalues.sum(axis=0) / side.stratum.columns.df
            modelled = modelled[:, None] * raw / self.evidence.forms[WITHIN][:, rows]
            excess[WITHIN] = np.fmax(excess[WITHIN], own / modelled - 1)
        both = self.evidence.joint_log_p(
            np.tile(rows, 2), np.dstack([excess, np.zeros(excess.shape)])
        )
        log_p, modelled = both[:, : len(rows)], both[:, len(rows) :]
        return np.maximum(log_p, modelled * self._kept(places))

    def _kept(self, places: Indices) -> Floats:
        """The share of its telling pairs' z² that each predictor keeps."""
        count = len(self.telling)
        at, columns = np.repeat(places, count), np.tile(self.telling, len(places))
        found = Departures(*(A[..., places, :].reshape(*A.shape[:-2], -1) for A in self.found))
        pairs = self.evidence.pairs(self.rows[at], columns)
        kept, modelled = self._z(at, columns, pairs, found), pairs.z(np.zeros((3, 1)))
        kept, modelled = (np.square(z).reshape(-1, count).sum(axis=1) for z in (kept, modelled))
        return np.asarray(kept / np.maximum(modelled, 1e-30))

    def z(self, rows: Indices, columns: Indices, discounted: bool) -> Floats:
        """Of some of their pairs."""
        places, pairs = (
            np.searchsorted(self.rows, rows),
            self.evidence.pairs(rows, columns, discounted),
        )
        return self._z(places, columns, pairs, self.departures(places, columns))

    def _z(self, places: Indices, columns: Indices, pairs: Pairs, found: Departures) -> Floats:
        excess = self._excess(places, self.strata.excess[:, columns])
        weights = pairs.weights(excess)
        # A predictor that is known to have a course makes one in the pair likely.
        unusual = np.maximum(self.own - self.typical, 0).max(axis=0)[places]
        widening = found.widening(weights, excess, caution=_SLIGHT / (_SLIGHT + unusual))
        squares = pairs.z(excess) ** 2 / widening
        modelled = (weights**2 / (1 + excess[:2])).sum(axis=0)
        modelled /= allowed_variance(weights, excess)
        share = (1 - modelled) / np.sqrt(self.effective_number)  # of the responses that measured it
        leverage = (weights**2 * found.leverage).sum(axis=0)
        return np.sqrt(_as_normal(squares, 1 - (1 - share) / widening, leverage))


def _as_normal(squares: Floats, share: Floats, leverage: Floats) -> Floats:
    """A z² is a t² if a `share` of its variance rests on few subjects.

    Satterthwaite's df would square the share. But where z is large by chance, the subjects
    happen to agree, and the share comes out too small.
    """
    df = np.maximum(1 - leverage, 0.1) / np.maximum(np.minimum(leverage, 0.9) * share, 1e-12)
    return df * np.log1p(squares / df)
