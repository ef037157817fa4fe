"""Quantitative traits of relatives: generalised least squares in a linear mixed model.

The screen fits that model to normal scores. Here it is fitted again, to the traits as they are.
With V a trait's covariance among the samples, a variant's effect is xᵀV⁻¹y / xᵀV⁻¹x.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import NothingToTest
from xysieve.core.linalg import column_dots, residualise
from xysieve.core.source import Source
from xysieve.design.adjustment import Adjustment
from xysieve.design.dependence import kinship as kinships
from xysieve.design.dependence.mixed import Shares
from xysieve.screening.dependence.mixed import Mixed
from xysieve.screening.effects.linear import Linear, least_squares
from xysieve.screening.effects.variants import Traits, Variants
from xysieve.screening.responses import prepare_responses
from xysieve.screening.statistics.base import Tuning
from xysieve.solvers.krylov import Product


@dataclass(frozen=True)
class Related:
    """Traits on the same samples, whose V leaves out one chromosome."""

    traits: Traits  # V⁻¹y of norm one, and then axes of the kinship
    lengths: Floats  # (q,) of V⁻¹y
    squares: Floats  # (q,) yᵀV⁻¹y
    variances: Floats  # (1 + axes, q) the weights in xᵀV⁻¹x of xᵀx, and of each (xᵀaxis)²
    scales: Floats  # (q,) the units of y

    @classmethod
    def of(cls, plain: Linear, weighted: Floats, axes: Floats, variances: Floats) -> "Related":
        """`weighted` is V⁻¹ times the residuals of the `plain` model."""
        lengths = np.linalg.norm(weighted, axis=0)
        squares = column_dots(weighted, plain.traits.unit)
        traits = Traits.of(plain.traits.design, np.hstack([weighted / lengths, axes]))
        return cls(traits, lengths, squares, variances, plain.scales)

    def estimates(self, variants: Variants) -> tuple[Floats, Floats, Floats]:
        """As `Linear` gives them. A missing call counts as its fit by the covariates."""
        sums = self.traits.sums(variants)
        xy, on_axes = np.hsplit(sums.xy, [len(self.lengths)])
        xx = np.outer(np.where(sums.varies, sums.xx, np.nan), self.variances[0])
        xx += on_axes**2 @ self.variances[1:]
        df = np.full((1, 1), len(self.traits.table) - self.traits.c - 1.0)
        return least_squares(xx, xy * self.lengths, self.squares, df, self.scales)


def by_chromosome(
    X: Source, Y: Floats, samples: Adjustment
) -> Iterator[tuple[Indices, Indices, Related]]:
    """The variants of each chromosome, the traits that can be used, and their model.

    It is exact while the kinship can be decomposed. Beyond that, xᵀV⁻¹x is the screen's estimate.
    """
    kinship = samples.kinship
    assert kinship is not None
    try:
        ready = prepare_responses(Y, samples, ranked=False, pairs=False)
    except NothingToTest:
        return
    plain, homes = Linear.fit(Y[:, ready.kept], samples), kinship.left_out
    if exact := kinship.matrix is not None and len(Y) <= kinships.MOST_FOR_A_MATRIX:
        heritability = Shares.fit(samples, plain.traits.unit).heritability
    else:
        mixed = Mixed.upon(plain.traits.unit, ready, Tuning("auto", True, len(Y)), X)
    for chromosome in dict.fromkeys(homes.tolist()):
        if exact:
            ((_, times),) = kinship.leaving_out(np.array([chromosome]))
            model = _decomposed(plain, times, heritability)
        else:
            unit, scales = mixed.by_chromosome[chromosome]  # |V⁻¹y| / √(yᵀV⁻¹y)
            weighted = unit * scales**2 * column_dots(unit, plain.traits.unit)
            model = Related.of(plain, weighted, mixed.axes, mixed.variances)
        yield kinship.tested[homes == chromosome], ready.kept, model


def _decomposed(plain: Linear, kinship: Product, heritability: Floats) -> Related:
    """Along the axes of what the covariates leave of the kinship, V is diagonal."""
    design = plain.traits.design
    matrix = residualise(kinship(residualise(np.eye(len(design)), design)), design)
    values, axes = eigh(matrix.astype(np.float32), driver="evd")
    axes = residualise(axes.astype(float), design)
    weights = 1 / (1 + heritability * (np.maximum(values, 0)[:, None] - 1))
    weighted = axes @ (weights * (axes.T @ plain.traits.unit))
    return Related.of(plain, weighted, axes, np.vstack([0 * heritability, weights]))
