"""The omnibus test on repeated samples of subjects.

The subjects' means and the deviations from them are two independent studies, or strata. Each is
tested by itself, on its own degrees of freedom. A pair's two z values are then weighted as a
random-intercept model would weight them, so a predictor may vary in either stratum or in both.
"""

from dataclasses import dataclass

import numpy as np

from xysieve.core.arrays import Floats, Mask
from xysieve.core.errors import NothingToTest, counted
from xysieve.core.linalg import COLLINEAR
from xysieve.core.source import Source, evenly_spaced
from xysieve.design.adjustment import Adjustment
from xysieve.design.dependence.mixed import Shares
from xysieve.design.dependence.subjects import Subjects
from xysieve.screening.dependence.strata import Pooled, Stratum
from xysieve.screening.engine.dense import DenseTile
from xysieve.screening.engine.scaled import Scaled, ScaledRows
from xysieve.screening.kernels.scratch import Scratch
from xysieve.screening.kernels.subjects import Layers, Split, split_rows
from xysieve.screening.null.analytic import fisher
from xysieve.screening.responses import Responses
from xysieve.screening.statistics.base import Tuning
from xysieve.screening.statistics.omnibus import Compared, Omnibus

# A drift is looked for in so many slopes of a subject on a predictor, if that is not too much work.
_SLOPES, _DRIFT_CELLS, _FEWEST_TYPICAL = 4000, 2**23, 4


@dataclass(frozen=True)
class Repeated(Omnibus):
    """Its statistics are those that would have the same p-values if samples were independent."""

    subjects: Subjects
    layers: Layers  # the strata have their samples and subjects in this order
    shares: Shares
    between: Stratum | None  # unless it has too few degrees of freedom
    within: Stratum | None

    @classmethod
    def upon(cls, plain: Omnibus, responses: Responses, tuning: Tuning, X: Source) -> "Repeated":
        samples = responses.adjustment
        assert samples.subjects is not None
        layers = Layers.of(samples.subjects.codes)
        subjects, count = Subjects(layers.codes), layers.widths[0]
        Y, raw, basis = (A[layers.order] for A in (plain.unit, responses.raw, samples.basis))
        gaps = responses.gaps[layers.order]
        shares = subjects.shares(np.where(gaps, np.nan, Y), basis)
        sizes = subjects.sums(~gaps)
        changing = _changes_within(subjects, raw, gaps)
        shares[~changing & (sizes > 1).any(axis=0)] = 1

        # The inverse variances of a subject's mean, and of a sample's deviation from it.
        of_means = sizes / np.maximum(sizes * shares + 1 - shares, 1e-9)
        of_samples = (~gaps & (sizes > 1)[subjects.codes] & changing) / np.fmax(1 - shares, 1e-9)
        across, inside = subjects.strata(basis)
        between = Stratum.of(subjects.means(Y, ~gaps), of_means, across, None, tuning)
        within = Stratum.of(subjects.deviations(Y, ~gaps), of_samples, inside, subjects, tuning)
        if between is None and within is None:
            raise NothingToTest(
                f"{counted(count, 'subject')} leave nothing to test with, between or within them"
            )
        if within and len(layers.widths) > 2:
            most = max(min(_SLOPES // count, _DRIFT_CELLS // Y.size), _FEWEST_TYPICAL)
            typical = X.take(evenly_spaced(X.shape[1], most))
            tile = DenseTile(typical, samples, True, tuning.dosages, Scratch())
            _, (deviations, lost) = _split(tile.scaled, layers)
            lost = np.zeros(deviations.rows.shape, bool) if lost is None else lost
            within = within.drifting_with(deviations, lost, subjects)
        return cls(
            **plain.as_keywords(),
            subjects=samples.subjects,
            layers=layers,
            shares=Shares(0 * shares, shares),
            between=between,
            within=within,
        )

    def roughly_weighted(self, rows: Floats) -> Floats:
        share = min(float(np.median(self.shares.subjects)), 0.9)
        return self.subjects.whitened(self.subjects.whitened(rows.T, share), share).T

    def compare(self, x: Scaled) -> Compared:
        strata = zip((self.between, self.within), _split(x, self.layers), strict=True)
        found = [stratum.compare(*own) for stratum, own in strata if stratum]
        each, marginal, given = map(list, zip(*found, strict=True))
        squares = np.array([side.squares for side in marginal])
        log_p = fisher(np.array(each), np.sqrt(squares)[:, :, None])
        forms = [tail.value_with(x) for tail, x in zip(self.joint.tails, log_p.T, strict=True)]
        least = self.responses.contending
        least_kept = min(least, self.least_pair) if self.pair_cut else least
        return Compared(
            np.column_stack(forms),
            Pooled(self.responses, marginal, least_kept),
            Pooled(self.given_others, given, least),
            squares.sum(axis=0) > 0,
            np.zeros(len(log_p), np.int16),
        )


def _changes_within(subjects: Subjects, raw: Floats, gaps: Mask) -> Mask:
    """Which responses do. Their raw values tell, as removing covariates could make them seem to."""
    centred = Adjustment.of(None, len(raw)).residuals(raw, gaps)
    deviations = subjects.deviations(centred, ~gaps)
    return np.abs(deviations).max(axis=0) > COLLINEAR * np.abs(centred).max(axis=0)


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
