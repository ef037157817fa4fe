"""A closer look at a few predictors, for how their subjects depart from a random intercept."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.core.source import evenly_spaced
from xysieve.screening.dependence.departures import Departures, Typical
from xysieve.screening.dependence.pooling import Evidence, Strata
from xysieve.screening.dependence.strata import BETWEEN, WITHIN, as_series
from xysieve.screening.engine.scaled import Scaled

_TYPICAL_RESPONSES = 6


def with_departures(strata: Strata, x: Scaled) -> Strata:
    """With those that each response shows against some typical predictors."""
    rows, columns = np.arange(len(x.powers[0])), np.arange(2 * strata.responses)
    with np.errstate(divide="ignore", invalid="ignore"):  # constant predictors give 0/0
        found = Scrutiny(Evidence(strata, x), rows).departures(rows[:, None], columns)
    return replace(strata, typical=found.pooled(axis=0))


class Scrutiny:
    """Some `rows` of the evidence, in ascending order."""

    def __init__(self, evidence: Evidence, rows: Indices) -> None:
        self.evidence, self.strata, self.rows = evidence, evidence.strata, rows
        residuals = {k: side.residuals(rows) for k, side in evidence.sides.items()}
        self.series = as_series(residuals, self.strata.layers)

    def departures(self, places: Indices, columns: Indices) -> Departures:
        """Of pairs of the predictors at these places among the `rows`."""
        sides, cells = self.evidence.sides, np.broadcast_arrays(places, columns)
        gaps = sides[WITHIN].gaps if WITHIN in sides else None
        gaps = None if gaps is None else gaps[self.rows]
        found = Departures.of(self.series, gaps, self.strata.series, self.strata.layers, cells)
        if BETWEEN in sides:  # the model knows that means of few samples vary more
            overlap = sides[BETWEEN].overlap((self.rows[cells[0].ravel()], cells[1].flatten()))
            found.expected[BETWEEN] *= overlap.reshape(cells[0].shape)
        return found

    @cached_property
    def _sampled(self) -> Departures:
        """With a few of the responses."""
        responses = evenly_spaced(self.strata.responses, _TYPICAL_RESPONSES)
        return self.departures(np.arange(len(self.rows))[:, None], responses)

    @cached_property
    def _typical(self) -> Typical:
        return self._sampled.pooled(axis=1)

    def joint_log_p(self) -> Floats:
        """A form within subjects is judged by the null mean that its subjects' own terms show."""
        forms = {k: x[self.rows] for k, x in self.evidence.forms.items()}
        if side := self.evidence.sides.get(WITHIN):
            X, raw = np.ascontiguousarray(self.series.deviations.T), side.forms[self.rows]
            own = np.transpose([blocks.forms(X).sum(axis=0) for blocks in self.strata.by_subject])
            # A real effect adds to each subject's term, by the square of its share of x.
            crowding = self._sampled.crowding[WITHIN, :, :1]
            own = (own - crowding * raw) / np.maximum(1 - crowding, 1e-6)
            means = side.stratum.joint.eigenvalues.sum(axis=0) / side.stratum.columns.df
            forms[WITHIN] = np.fmin(forms[WITHIN], raw / np.fmax(own / means, 1))
        return self.evidence.joint_log_p(forms, self.rows, self._typical.coupling[:, None])

    def tempered(self, z: Floats, rows: Indices, columns: Indices) -> Floats:
        """The z of some of their pairs."""
        weights, places = np.zeros((2, len(rows))), np.searchsorted(self.rows, rows)
        weights[list(self.evidence.sides)] = self.evidence.weights(rows, columns)
        typical = self._typical.at(places), self.strata.typical.at(columns)
        return self.departures(places, columns).tempered(z, weights, *typical)
