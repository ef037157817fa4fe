"""The omnibus test on repeated samples of subjects.

The subjects' means and the deviations from them are two independent studies, or strata. Each is
tested by itself, on its own degrees of freedom. A pair's two z values are then weighted as a
random-intercept model would weight them, so a predictor may vary in either stratum or in both.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xysieve.core.arrays import Floats, Mask
from xysieve.core.errors import NothingToTest, counted
from xysieve.core.linalg import COLLINEAR
from xysieve.core.source import Source, evenly_spaced
from xysieve.design.adjustment import Adjustment
from xysieve.design.dependence.mixed import Shares
from xysieve.design.dependence.subjects import Subjects
from xysieve.screening.dependence.pooling import Evidence, Pooled, Strata
from xysieve.screening.dependence.scrutiny import Scrutiny, with_departures
from xysieve.screening.dependence.strata import Stratum
from xysieve.screening.engine.dense import DenseTile
from xysieve.screening.engine.scaled import Scaled
from xysieve.screening.kernels.scratch import Scratch
from xysieve.screening.kernels.subjects import Layers
from xysieve.screening.responses import Responses
from xysieve.screening.statistics.base import Tuning
from xysieve.screening.statistics.omnibus import Compared, Omnibus
from xysieve.screening.statistics.single import ALL, deviance_of, size_of

# Departures are looked for in so many slopes of a subject on a predictor, if that is little work.
_SLOPES, _MOST_CELLS, _FEWEST_TYPICAL = 4000, 2**23, 4
# A closer look goes to so many predictors or to those below this p-value, and to pairs past this z.
_LOOKS, _NOTABLE, _STRONG = 300, 0.005, 3.25


@dataclass(frozen=True)
class Repeated(Omnibus):
    """Its statistics are those that would have the same p-values if samples were independent."""

    subjects: Subjects
    shares: Shares
    strata: Strata
    notable: float  # the p-value below which a predictor gets a closer look

    @classmethod
    def upon(cls, plain: Omnibus, responses: Responses, tuning: Tuning, X: Source) -> "Repeated":
        samples = responses.adjustment
        assert samples.subjects is not None
        layers = Layers.of(samples.subjects.codes)
        subjects, count = Subjects(layers.codes), layers.subjects
        Y, raw, basis = (A[layers.order] for A in (plain.unit, responses.raw, samples.basis))
        gaps = responses.gaps[layers.order]
        shares = subjects.shares(np.where(gaps, np.nan, Y), basis)
        sizes = subjects.sums(~gaps)
        changing = _changes_within(subjects, raw, gaps)
        shares[~changing & (sizes > 1).any(axis=0)] = 1

        # The inverse variances of a subject's mean, and of a sample's deviation from it.
        of_means = sizes / np.maximum(sizes * shares + 1 - shares, 1e-9)
        of_samples = (~gaps & (sizes > 1)[subjects.codes] & changing) / np.fmax(1 - shares, 1e-9)
        across, inside = subjects.between(basis), subjects.within(basis)
        if gaps.any():  # they mix the strata, in which a covariate may have different slopes
            both = np.hstack([across[subjects.codes], inside])
            Y = Adjustment.of(both, len(Y)).residuals(Y, gaps)
        between = Stratum.of(subjects.means(Y, ~gaps), of_means, across, None, tuning)
        within = Stratum.of(subjects.deviations(Y, ~gaps), of_samples, inside, subjects, tuning)
        if not (each := {k: x for k, x in enumerate([between, within]) if x}):
            raise NothingToTest(
                f"{counted(count, 'subject')} leave nothing to test with, between or within them"
            )
        most = max(min(_SLOPES // count, _MOST_CELLS // Y.size), _FEWEST_TYPICAL)
        typical = X.take(evenly_spaced(X.shape[1], most))
        tile = DenseTile(typical, samples, True, tuning.dosages, Scratch())
        return cls(
            **plain.as_keywords(),
            subjects=samples.subjects,
            shares=Shares(0 * shares, shares),
            strata=with_departures(Strata.of(layers, each, gaps), tile.scaled),
            notable=float(np.clip(_LOOKS / X.shape[1], _NOTABLE, 0.5)),
        )

    def roughly_weighted(self, rows: Floats) -> Floats:
        share = min(float(np.median(self.shares.subjects)), 0.9)
        return self.subjects.whitened(self.subjects.whitened(rows.T, share), share).T

    @cached_property
    def _bars(self) -> Floats:
        """(2, 2q) the z below which a pair does not count, and that which gets it a closer look."""
        columns, q = self.responses, len(self.lengths)
        sizes = columns.contending, self.least_pair, columns.critical(self.notable / q)
        contending, kept, notable = np.sqrt(deviance_of(np.array(sizes), columns.df))
        alone = min(contending, kept) if self.pair_cut else contending, min(notable, _STRONG)
        return np.repeat(np.transpose([alone, (contending, notable)]), q, axis=1)

    def log_p_by_formula(self, x: Scaled, gain: Floats) -> Floats:
        """On a copy, as `compare` overwrites it."""
        return super().log_p_by_formula(x.written_out(np.arange(len(x.powers[0]))), gain)

    def compare(self, x: Scaled) -> Compared:
        """A pair is left at zero if it surely does not count, and is not its predictor's best.

        x is overwritten, since a second tile would not stay in the cache.
        """
        evidence, q, (least, notable) = Evidence(self.strata, x), len(self.lengths), self._bars
        rows, columns = evidence.contenders(least[[0, q]])
        excess, heavy = self.strata.excess.take(columns, axis=1), self.strata.heavy
        log_p = evidence.joint_log_p(ALL, self.strata.of_forms[..., None])
        z = evidence.pairs(rows, columns, roughly=True).z(excess)
        if heavy and (some := z > least[columns]).any():
            z[some] = evidence.pairs(rows[some], columns[some], discounted=True, roughly=True).z(
                excess[:, some]
            )

        # Suspects are picked as if nothing departed, since they may do so less than is typical.
        some = z**2 * (1 + np.maximum(*excess[:2])) > notable[columns] ** 2
        undeparted = np.minimum(*log_p) * (1 + self.strata.of_forms[:2].max())
        jointly = np.flatnonzero(undeparted < np.log(self.notable))
        if len(suspects := np.union1d(rows[some], jointly)):
            scrutiny = Scrutiny(evidence, suspects)
            log_p[:, jointly] = scrutiny.joint_log_p(jointly)
            z[some] = scrutiny.z(rows[some], columns[some], discounted=heavy)

        forms = [tail.value_with(x) for tail, x in zip(self.joint.tails, log_p, strict=True)]
        sizes = np.zeros((2, len(undeparted), q))
        sizes[columns // q, rows, columns % q] = size_of(z**2, self.responses.df)
        return Compared(
            np.column_stack(forms),
            Pooled(self.responses, sizes[0], evidence, 0),
            Pooled(self.given_others, sizes[1], evidence, q),
            evidence.squares.sum(axis=0) > 0,
            np.zeros(len(undeparted), np.int16),
        )


def _changes_within(subjects: Subjects, raw: Floats, gaps: Mask) -> Mask:
    """Which responses do. Their raw values tell, as removing covariates could make them seem to."""
    centred = Adjustment.of(None, len(raw)).residuals(raw, gaps)
    deviations = subjects.deviations(centred, ~gaps)
    return np.abs(deviations).max(axis=0) > COLLINEAR * np.abs(centred).max(axis=0)
