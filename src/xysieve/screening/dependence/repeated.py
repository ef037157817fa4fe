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
from xysieve.screening.statistics.single import deviance_of, size_of

# Departures are looked for in so many slopes of a subject on a predictor, if that is little work.
_SLOPES, _MOST_CELLS, _FEWEST_TYPICAL = 4000, 2**23, 4
# A closer look is taken from this p-value of a predictor on, or else from this z of a pair.
_NOTABLE, _STRONG = 0.005, 3.25


@dataclass(frozen=True)
class Repeated(Omnibus):
    """Its statistics are those that would have the same p-values if samples were independent."""

    subjects: Subjects
    shares: Shares
    strata: Strata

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
        across, inside = subjects.between(basis), subjects.within(basis)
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
            strata=with_departures(Strata.of(layers, each), tile.scaled),
        )

    @property
    def tile_cells(self) -> int:
        """Twice the plain test's, as a tile takes more steps."""
        return 2 * super().tile_cells

    def roughly_weighted(self, rows: Floats) -> Floats:
        share = min(float(np.median(self.shares.subjects)), 0.9)
        return self.subjects.whitened(self.subjects.whitened(rows.T, share), share).T

    @cached_property
    def _bars(self) -> Floats:
        """(2, 2q) the z below which a pair does not count, and that which gets it a closer look."""
        columns, q = self.responses, len(self.lengths)
        sizes = columns.contending, self.least_pair, columns.critical(_NOTABLE / q)
        contending, kept, notable = np.sqrt(deviance_of(np.array(sizes), columns.df))
        alone = min(contending, kept) if self.pair_cut else contending, min(notable, _STRONG)
        return np.repeat(np.transpose([alone, (contending, notable)]), q, axis=1)

    def compare(self, x: Scaled) -> Compared:
        """A pair is left at zero if it surely does not count, and is not its predictor's best."""
        evidence, q, (least, notable) = Evidence(self.strata, x), len(self.lengths), self._bars
        log_p = evidence.joint_log_p(evidence.forms)
        rows, columns = evidence.contenders(least[::q])
        z = evidence.z(rows, columns)
        if any(stratum.columns.heavy for stratum in self.strata.each.values()):
            some = z > least[columns]
            z[some] = np.fmin(z[some], evidence.z(rows[some], columns[some], discounted=True))

        some = z > notable[columns]
        suspects = np.union1d(rows[some], np.flatnonzero(np.minimum(*log_p.T) < np.log(_NOTABLE)))
        if len(suspects):
            scrutiny = Scrutiny(evidence, suspects)
            log_p[suspects] = scrutiny.joint_log_p()
            z[some] = scrutiny.tempered(z[some], rows[some], columns[some])

        forms = [tail.value_with(x) for tail, x in zip(self.joint.tails, log_p.T, strict=True)]
        sizes = np.zeros((len(log_p), 2 * q))
        sizes[rows, columns] = size_of(z**2, self.responses.df)
        return Compared(
            np.column_stack(forms),
            Pooled(self.responses, sizes[:, :q], evidence, 0),
            Pooled(self.given_others, sizes[:, q:], evidence, q),
            evidence.squares.sum(axis=0) > 0,
            np.zeros(len(log_p), np.int16),
        )


def _changes_within(subjects: Subjects, raw: Floats, gaps: Mask) -> Mask:
    """Which responses do. Their raw values tell, as removing covariates could make them seem to."""
    centred = Adjustment.of(None, len(raw)).residuals(raw, gaps)
    deviations = subjects.deviations(centred, ~gaps)
    return np.abs(deviations).max(axis=0) > COLLINEAR * np.abs(centred).max(axis=0)
