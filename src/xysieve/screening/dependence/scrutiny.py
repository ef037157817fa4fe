"""A closer look at a few predictors, for how their subjects depart from a random intercept."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.screening.dependence.departures import Departures, bounded, significant
from xysieve.screening.dependence.pooling import Evidence, Strata
from xysieve.screening.dependence.strata import BETWEEN, WITHIN, as_series
from xysieve.screening.engine.scaled import Scaled

_TELLING_RESPONSES = 6  # those that depart most, against which a predictor is judged
_SLIGHT = 0.1  # an excess that says little of how responses compare


def with_departures(strata: Strata, x: Scaled) -> Strata:
    """With the excess that each response shows against some typical predictors."""
    rows, columns = np.arange(len(x.powers[0])), np.arange(2 * strata.responses)
    with np.errstate(divide="ignore", invalid="ignore"):  # constant predictors give 0/0
        found = Scrutiny(Evidence(strata, x), rows).departures(rows[:, None], columns)
    return replace(strata, excess=bounded(significant(*found.excess(axis=0))))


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
    def _telling(self) -> tuple[Departures, Floats]:
        """The departures with a few responses, and the excess that those typically have."""
        excess = self.strata.excess[:, : self.strata.responses]
        ties = self.strata.precisions[:, : self.strata.responses].sum(axis=0).round(6)
        responses = np.lexsort([ties, -excess.sum(axis=0).round(9)])[:_TELLING_RESPONSES]
        found = self.departures(np.arange(len(self.rows))[:, None], responses)
        return found, excess[:, responses].mean(axis=1, keepdims=True)

    @cached_property
    def _own(self) -> Floats:
        """(3, rows) each predictor's excess with those responses."""
        found, typical = self._telling
        excess, noise = found.excess(axis=1)
        noise[:2] *= (1 + typical[:2]) ** 2
        return bounded(typical + significant(excess - typical, noise))

    def _excess(self, places: Indices, of_y: Floats) -> Floats:
        """Of pairs. Both sides must have courses, so it is a product of a factor from each."""
        own, typical = self._own[:, places], self._telling[1]
        product = (of_y + _SLIGHT) * (own + _SLIGHT) / (typical + _SLIGHT) - _SLIGHT
        return np.clip(product, 0, np.maximum(own, of_y))

    def joint_log_p(self) -> Floats:
        """A form within subjects also has the null mean that its subjects' own terms show."""
        places = np.arange(len(self.rows))
        excess = np.stack([self._excess(places, x[:, None]) for x in self.strata.of_forms.T], 2)
        if side := self.evidence.sides.get(WITHIN):
            X, raw = np.ascontiguousarray(self.series.deviations.T), side.forms[self.rows]
            own = np.transpose([blocks.forms(X).sum(axis=0) for blocks in self.strata.by_subject])
            # A real effect adds to each subject's term, by the square of its share of x.
            leverage = self._telling[0].leverage[WITHIN, :, :1]
            own = (own - leverage * raw) / np.maximum(1 - leverage, 1e-6)
            modelled = side.stratum.joint.eigenvalues.sum(axis=0) / side.stratum.columns.df
            modelled = modelled * raw / self.evidence.forms[WITHIN][self.rows]
            excess[WITHIN] = np.fmax(excess[WITHIN], own / modelled - 1)
        return self.evidence.joint_log_p(self.rows, excess)

    def z(self, rows: Indices, columns: Indices, discounted: bool) -> Floats:
        """Of some of their pairs."""
        places = np.searchsorted(self.rows, rows)
        excess = self._excess(places, self.strata.excess[:, columns])
        found = self.departures(places, columns)
        weights = self.evidence.weights(rows, columns, excess)
        # A predictor that is known to have a course makes one in the pair likely.
        unusual = np.maximum(self._own - self._telling[1], 0).max(axis=0)[places]
        widening = found.widening(weights, excess, caution=_SLIGHT / (_SLIGHT + unusual))
        squares = self.evidence.z(rows, columns, excess, discounted) ** 2 / widening
        # The share of the variance that is not the model's rests on few subjects, which makes z a
        # t on Satterthwaite's degrees of freedom. The excess was measured on several responses.
        share = (weights**2 * excess[:2] / (1 + excess[:2])).sum(axis=0)
        share /= min(self.strata.responses, _TELLING_RESPONSES) ** 0.5
        leverage = np.minimum((weights**2 * found.leverage).sum(axis=0), 0.9)
        df = (1 - leverage) / np.maximum(leverage * (1 - (1 - share) / widening) ** 2, 1e-12)
        return np.sqrt(df * np.log1p(squares / df))
