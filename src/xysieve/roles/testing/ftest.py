"""The test that no predictor matters to a response.

It joins the F test of all predictors with that of the best single one. Each allows for what
unequal variances, or ties on both sides, may have added to it along its fitted values.
"""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri_exp

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.discoveries import SMALLEST_P
from xysieve.core.linalg import COLLINEAR, column_dots
from xysieve.design.evidence import Evidence
from xysieve.design.regression import Design, Factor, Regression
from xysieve.roles.ols import LeastSquares
from xysieve.roles.testing.floors import floor_of_moderation, floor_of_signs, floor_of_zeros
from xysieve.roles.testing.logs import fit_on_logs
from xysieve.roles.testing.markers import marker_pvalues
from xysieve.roles.testing.scales import Scales, choose_scales
from xysieve.roles.testing.unequal import Lean, Squares, unequal_f_test
from xysieve.roles.variances import (
    EXACT,
    Variance,
    prior_variances,
    sample_variances,
    sum_of_squares,
)

_VALUES_AGAINST_RANKS = 0.1  # the share of a ranked response's level for unranked predictors


def simes(first: Floats, second: Floats, weight: Floats | float = 0.5) -> Floats:
    """One p-value from two, of which the second has this share of the level."""
    with np.errstate(divide="ignore"):
        either = np.minimum(first / (1 - weight), second / weight)
    return np.minimum(either, np.maximum(first, second))


def chi_square(log_p: Array | float) -> Floats:
    """The statistic on one degree of freedom that has this p-value."""
    return ndtri_exp(log_p - np.log(2)) ** 2


class _Fit(NamedTuple):
    """What one test rests on, for each response."""

    explained: Floats  # the sum of squares of the fitted values
    size: Floats  # and its degrees of freedom
    variance: Floats  # the mean square that all predictors leave
    df: Floats  # and its degrees of freedom
    ratio: Floats  # the errors' variance along those values, over their mean square
    raw_ratio: Floats  # the same for the response as it was given
    share: Floats  # see `Lean`
    weight: Floats
    steepness: Floats
    inflation: Floats  # of the statistic, by ties and by whatever else is known of the errors
    noise: Floats  # of that, as 1/ν − 1/df

    def of(self, responses: Indices) -> "_Fit":
        return _Fit(*(field[responses] for field in self))

    def put(self, responses: Indices, part: "_Fit") -> None:
        for field, values in zip(self, part, strict=True):
            field[responses] = values


class _Fits(NamedTuple):
    """The two fits of the responses on one design."""

    joint: _Fit  # to all predictors
    best: _Fit  # to the best single one

    @classmethod
    def blank(cls, q: int) -> "_Fits":
        return cls(*(_Fit(*np.zeros((len(_Fit._fields), q))) for _ in cls._fields))


@dataclass(frozen=True, eq=False)
class Tests:
    """The tests of a study's responses, as they are or with shared noise taken out."""

    ols: LeastSquares  # of the responses, or of their logs
    scales: Scales
    evidence: Evidence | None
    values: Floats  # (n, q) what is tested in each response's place
    fits: tuple[_Fits, ...]  # for each of the scales' designs
    markers: Floats  # (q,) see `marker_pvalues`
    floor: Floats  # (q,) the least p-value of each
    logged: Mask  # (q,) which responses were replaced by their logs

    @classmethod
    def of(cls, ols: LeastSquares, Y: Floats, evidence: Evidence | None) -> "Tests":
        floor = floor_of_zeros(ols, Y)
        ols, Y, logged = fit_on_logs(ols, Y)
        scales = choose_scales(ols, Y)
        fits = tuple(_Fits.blank(len(ols.df)) for _ in scales.designs)
        markers = marker_pvalues(ols, scales)
        floor = np.maximum(floor, np.minimum(floor_of_signs(ols, scales), markers))
        tests = cls(ols, scales, evidence, scales.values, fits, markers, floor, logged)
        return tests._refitted(ols.candidates)

    def on(self, values: Floats) -> "Tests":
        """The same tests of other values, of which the screen has no word."""
        tested, evidence = self.ols.candidates, self.evidence
        changed = tested[(values != self.values).any(axis=0)[tested]]
        if evidence is not None:
            evidence = replace(evidence, best_pair=np.zeros(values.shape[1]))
        return replace(self, evidence=evidence, values=values)._refitted(changed)

    def for_skew_alone(self) -> "Tests":
        """The tests with all skewed variables ranked, and with variances taken to be equal."""
        fits = _Fits(*(fit._replace(weight=fit.share) for fit in self.fits[0]))
        return replace(self, fits=(fits,))

    @cached_property
    def pvalues(self) -> Floats:
        """For each response; NaN if it has no test."""
        pvalues, tested = np.full(len(self.ols.df), np.nan), self.ols.candidates
        if len(tested):
            each = [self._joined(joint.of(tested), best.of(tested)) for joint, best in self.fits]
            as_given = np.where(self.scales.ranked[tested], _VALUES_AGAINST_RANKS, 0.5)
            pvalues[tested] = np.maximum(simes(each[0], each[-1], as_given), SMALLEST_P)
        return np.maximum(pvalues, self.floor)[self.ols.original]

    def _refitted(self, responses: Indices) -> "Tests":
        fits = deepcopy(self.fits)
        for design, own in zip(self.scales.designs, fits, strict=True):
            for regression in design.regressions(self.ols.observed, responses):
                at, part = regression.responses, self._fits(design, regression)
                own.joint.put(at, part.joint)
                own.best.put(at, part.best)
        return replace(self, fits=fits)

    def _joined(self, joint: _Fit, best: _Fit) -> Floats:
        ols, tested = self.ols, self.ols.candidates
        alike = ~self.scales.ranked & (self.logged == self.logged.any())  # on one scale
        own = Variance(joint.variance, joint.df)
        prior = prior_variances(own, ols.scales[tested], ols.means[tested], alike[tested])
        tried = len(np.unique(ols.design.terms))
        if self.evidence is not None:  # the screen has also seen the hits that are not leads
            tried = max(tried, self.evidence.hits)
            screens = chi_square(self.evidence.best_pair[tested]) * own.moderated(prior).value
            best = best._replace(explained=np.fmax(best.explained, screens))
        least = np.minimum(self._f_test(best, prior), self.markers[tested])
        with np.errstate(divide="ignore"):
            single = -np.expm1(tried * np.log1p(-least))  # Šidák's
        if ols.design.own is not None or tried == 1:  # predictors picked for it have no joint test
            return single
        return simes(self._f_test(joint, prior), single)

    def _f_test(self, fit: _Fit, prior: Variance) -> Floats:
        ranked, size = self.scales.ranked[self.ols.candidates], np.maximum(fit.size, 1)
        own, lean = Variance(fit.variance, fit.df), Lean(fit.share, fit.weight, fit.steepness)

        def given(ratio: Floats) -> Floats:
            squares = Squares.of(own, own.moderated(prior), ratio, lean)
            return unequal_f_test(fit.explained / (size * fit.inflation), size, squares, fit.noise)

        floor = floor_of_moderation(fit.explained, size, own, prior)
        pvalues = np.maximum(given(fit.ratio), floor)
        if ranked.all() or np.allclose(fit.ratio, fit.raw_ratio):
            return pvalues
        # Ranking takes away the responses whose variances looked most unequal, and taking out
        # shared noise can hide the same. So the others are also held to the data as given.
        return np.where(ranked, pvalues, np.maximum(pvalues, given(fit.raw_ratio)))

    def _fits(self, design: Design, regression: Regression) -> _Fits:
        """The fits of a regression's responses to all predictors, and to the best single one."""
        factor, at = regression.factor, regression.responses
        ranked, sparse, each = self.scales.ranked[at], self.scales.sparse[at], np.ones(len(at))
        rest = factor.null_residuals(regression.take(self.values[:, at]))
        errors, raw_errors = factor.residuals(rest), regression.take(self.ols.residuals[:, at])
        variance = sum_of_squares(errors) / factor.df
        by_sample = [sample_variances(factor, A) for A in (errors, raw_errors)]
        # The spread of a sparse response follows its mean, so only covariates may explain it away.
        by_sample[0][:, sparse] = factor.null_fit(by_sample[0][:, sparse])
        cubes, mean_square = factor.null_fit(rest * rest * rest), sum_of_squares(rest) / len(rest)

        def fit(fitted: Floats, size: Floats, spread: Floats | float = 0.0) -> _Fit:
            """The samples weigh as the squared fitted values do, but for what is `spread`."""
            explained = sum_of_squares(fitted)
            weights = spread + fitted * fitted * (1 - np.sum(spread)) / np.maximum(explained, EXACT)
            ratio, raw_ratio = (column_dots(weights, A) for A in by_sample)
            modelled = np.where(sparse, np.maximum(ratio, 1), 1)
            ties = np.where(ranked, _tie_inflation(fitted, cubes, modelled * mean_square), 1)
            # What ties add to the fit, they have also taken from the errors.
            ties += np.maximum(ties - 1, 0) * explained / np.maximum(variance * factor.df, EXACT)
            if robust := regression.robust(fitted, errors):
                modelled, ties, noise = robust.modelled, np.maximum(ties, 1), robust.least_noise
                lean = Lean(1 / (1 + factor.df * robust.noise), each, 0 * each)
                ratio = raw_ratio = robust.ratio / ties  # such samples borrow nothing
            else:
                noise = (modelled - 1) / factor.df
                lean = Lean(*np.where(sparse, 0.0, Lean.of(factor, weights)))
            return _Fit(
                explained=explained,
                size=size,
                variance=variance,
                df=factor.df * each,
                ratio=ratio,
                raw_ratio=raw_ratio,
                share=lean.share,
                weight=lean.weight,
                steepness=lean.steepness,
                inflation=modelled * ties,
                noise=noise,
            )

        joint = fit(rest - errors, factor.tested * each, _spread_weights(factor))
        alone = len(regression.places) == design.nuisance + 1
        return _Fits(joint, joint if alone else fit(*_best_fit(design, regression, rest)))


def _spread_weights(factor: Factor) -> Floats:
    """A test of K predictors has its tail from the one direction that fits, and its bulk from all.

    So that direction keeps 1/√K of the samples' weights, and the rest follow their leverages.
    """
    predictors, count = factor.basis[:, factor.nuisance :], max(factor.tested, 1)
    return sum_of_squares(predictors.T)[:, None] * (1 - count**-0.5) / count


def _best_fit(design: Design, regression: Regression, rest: Floats) -> tuple[Floats, Floats]:
    """The fit of each column of `rest` to its best single predictor, and that one's columns."""
    directions, terms = _directions(design, regression)
    effects = directions.T @ rest
    starts = np.flatnonzero(np.diff(terms, prepend=terms[0] - 1))
    sizes = np.add.reduceat(sum_of_squares(directions), starts).round()
    df = np.maximum(sizes, 1)[:, None]
    f = (
        np.add.reduceat(effects**2, starts)
        * len(rest)
        / np.maximum(df * sum_of_squares(rest), EXACT)
    )
    best = ((np.cbrt(f) - 1 + 2 / 9 / df) * np.sqrt(df)).argmax(axis=0)  # Wilson and Hilferty's z
    return directions @ (effects * (terms[:, None] == terms[starts[best]])), sizes[best]


def _directions(design: Design, regression: Regression) -> tuple[Floats, Indices]:
    """An orthonormal basis for each predictor given the covariates, and whose each column is."""
    terms = design.terms[regression.places[design.nuisance :] - design.nuisance]
    order = np.argsort(terms, kind="stable")
    directions = regression.factor.null_residuals(regression.columns[:, design.nuisance + order])
    terms = terms[order]
    for term in set(terms[1:][terms[1:] == terms[:-1]]):
        columns = directions[:, terms == term]
        directions[:, terms == term] = columns @ np.linalg.eigh(columns.T @ columns)[1]
    norms = np.sqrt(sum_of_squares(directions))
    return directions / np.where(norms > COLLINEAR, norms, np.inf), terms


def _tie_inflation(fitted: Floats, cubes: Floats, variance: Floats) -> Floats:
    """How much a chi-square overstates the evidence when both sides are skewed.

    Ranks cannot mend the skew of many ties. When a rare outcome meets a rare genotype, the number
    of meetings is Poisson, not normal. This is the chi-square over the deviance of the Poisson
    variable with the statistic's skewness, if the errors have these mean `cubes` and `variance`.
    """
    third = np.einsum("ij,ij,ij,ij->j", fitted, fitted, fitted, cubes)
    surplus = third / np.maximum(sum_of_squares(fitted) * variance**2, EXACT)  # over the expected
    surplus = np.where(np.abs(surplus) > 1e-5, np.maximum(surplus, -0.5), 1e-5)
    return surplus**2 / (2 * ((1 + surplus) * np.log1p(surplus) - surplus))
