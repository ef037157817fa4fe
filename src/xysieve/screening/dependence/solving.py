"""All that the mixed model's scan needs of V⁻¹, with each chromosome left out of V in turn.

That is V⁻¹y for each response, and xᵀV⁻¹x for a few typical predictors, which calibrates the
variance of every other predictor's score.
"""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Floats, Indices
from xysieve.core.linalg import column_dots, unit_columns
from xysieve.core.source import Source, evenly_spaced
from xysieve.design.dependence.kinship import Kinship
from xysieve.design.dependence.mixed import MixedModel
from xysieve.screening.engine.dense import DenseTile
from xysieve.screening.kernels.scratch import Scratch

_FEWEST_TYPICAL, _MOST_TYPICAL, _TYPICAL_CELLS = 4, 24, 2**20
_MIXED_INTO_ONE = 20  # predictors, whose sum with random signs is more typical than any of them


class Calibration(NamedTuple):
    """What typical predictors say of all."""

    typical: Floats  # (n, k) of norm one
    alike: float  # their mean xᵀKx, which is one if they do not run in families
    variances: Floats  # (q,) their mean xᵀV⁻¹x

    def along(self, values: Floats, axes: Floats, model: MixedModel) -> Floats:
        """`Mixed.variances`, for these axes of the kinship and their eigenvalues."""
        on_axes = ((self.typical.T @ axes) ** 2).mean(axis=0)
        rest = max(self.alike - on_axes @ values, 0) / max(1 - on_axes.sum(), 1e-3)
        values = np.append(values.min(initial=rest), values)
        # Gaps thin out a sample's relatives, and so draw each eigenvalue toward one.
        heritability = model.patterns.share_observed * model.shares.heritability
        variances = 1 / (1 + np.outer(values - 1, heritability))
        variances[1:] -= variances[0]
        return variances * self.variances / (variances[0] + on_axes @ variances[1:])

    def score_correlations(self, kinship: Kinship, unrelated: Floats, related: Floats) -> Floats:
        """Those of a null predictor with W = V⁻¹Y, from WᵀW and WᵀKW.

        The one holds if predictors vary among the samples as I would have them, and the other if
        as K would. The typical ones show the mixture.
        """
        most_alike = (kinship.times(kinship.probes) ** 2).mean()
        mixture = np.clip((self.alike - 1) / max(most_alike - 1, 1e-6), 0, 1)
        covariances = (1 - mixture) * unrelated + mixture * (related + related.T) / 2
        spreads = np.sqrt(covariances.diagonal())
        return covariances / np.outer(spreads, spreads)


class Solved(NamedTuple):
    """The responses in their mixed models."""

    weighted: dict[int, Floats]  # V⁻¹Y, by the chromosome that V lacks
    score_correlations: Floats  # (q, q)
    calibration: Calibration


class _System(NamedTuple):
    """Columns that are to be multiplied by V⁻¹."""

    columns: Floats  # (n, k)
    responses: Indices  # (k,) whose V each column takes
    without: int  # the chromosome that V lacks
    is_predictor: bool = False


def solve(model: MixedModel, Y: Floats, X: Source) -> Solved:
    """Solve for the responses' residuals Y, and for predictors like those of X."""
    (n, q), (distinct, same_as) = Y.shape, model.distinct_responses()
    count = int(np.clip(_TYPICAL_CELLS // (n * len(distinct)), _FEWEST_TYPICAL, _MOST_TYPICAL))
    typical, homes = _typical_predictors(X, model, count)
    left_out = np.unique(model.kinship.left_out).tolist()
    systems = [_System(Y, np.arange(q), chromosome) for chromosome in left_out]
    systems += [
        _System(np.broadcast_to(x[:, None], (n, len(distinct))), distinct, home, is_predictor=True)
        for x, home in zip(typical.T, homes.tolist(), strict=True)
    ]

    weighted, (unrelated, related) = {}, np.zeros((2, q, q))
    variances, alike = [], []
    for system, W, image in _solutions(model, systems):
        if system.is_predictor:
            variances.append(column_dots(system.columns, W))
            alike.append(column_dots(system.columns, image))
        else:
            weighted[system.without] = W
            unrelated += W.T @ W
            related += W.T @ image
    calibration = Calibration(typical, float(np.mean(alike)), np.mean(variances, axis=0)[same_as])
    correlations = calibration.score_correlations(model.kinship, unrelated, related)
    return Solved(weighted, correlations, calibration)


def _solutions(
    model: MixedModel, systems: list[_System]
) -> Iterator[tuple[_System, Floats, Floats]]:
    """Each system, with W = V⁻¹ times its columns, and with K·x for a predictor or else K·W.

    Products with K are the dear part, so all systems that can share them are solved side by side.
    """
    widths = np.array([len(system.responses) for system in systems])
    without = np.repeat([system.without for system in systems], widths)
    for columns, times_kinship in model.kinship.leaving_out(without):
        chosen = columns[np.cumsum(widths) - 1]
        batch, cuts = list(compress(systems, chosen)), np.cumsum(widths[chosen])[:-1]
        B = np.hstack([system.columns for system in batch])
        responses = np.concatenate([system.responses for system in batch])
        W = model.precision_times(B, responses, times_kinship)
        of_predictors = np.repeat([system.is_predictor for system in batch], widths[chosen])
        images = times_kinship(np.where(of_predictors, B, W))
        yield from zip(batch, np.hsplit(W, cuts), np.hsplit(images, cuts), strict=True)


def _typical_predictors(X: Source, model: MixedModel, count: int) -> tuple[Floats, Indices]:
    """Residuals of norm one that are like the scores of X's columns, and each one's chromosome."""
    samples, kinship = model.samples, model.kinship
    homes = np.sort(kinship.left_out[evenly_spaced(len(kinship.tested), count)])
    rng, sums = np.random.default_rng(0), []
    for home, wanted in zip(*np.unique(homes, return_counts=True), strict=True):
        columns = kinship.tested[kinship.left_out == home]
        values = X.take(columns[evenly_spaced(len(columns), _MIXED_INTO_ONE * wanted)])
        tile = DenseTile(values, samples, True, X.holds_genotypes, Scratch())
        scores = tile.scaled.written_out(np.arange(values.shape[1])).rows.T
        unit = unit_columns(samples.residuals(scores, ~np.isfinite(values)))
        sums.append(unit @ rng.choice([-1, 1], (unit.shape[1], wanted)))
    noise = 1e-9 * samples.residuals(kinship.probes[:, : len(homes)])  # in case all are constant
    return unit_columns(np.hstack(sums) + noise), homes
