"""A selection as users get it: in their units and column order, with its notes."""

from dataclasses import dataclass, field

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.errors import counted
from xysieve.core.linalg import is_constant
from xysieve.design.regression import Design
from xysieve.roles.changed_noise import ChangedNoise
from xysieve.roles.estimate import Adjusted
from xysieve.roles.intervals import Estimates, robust_estimates
from xysieve.roles.ols import LeastSquares
from xysieve.roles.result import ResponseFit
from xysieve.roles.testing.discoveries import DOUBT, Discoveries
from xysieve.roles.testing.ftest import Tests
from xysieve.roles.wild import Tamed


@dataclass(frozen=True)
class Selection:
    """The roles, however they were found, and the coefficients that follow from them."""

    discoveries: Discoveries
    dynamic: Indices
    ancillary: Indices
    adjusted: Adjusted
    trusts_ancillaries: bool = True
    penalties: dict[str, float] = field(default_factory=dict)


def assemble(
    ols: LeastSquares,
    tests: Tests,
    selection: Selection,
    X: Floats,
    Y: Floats,
    covariates: int,
    tamed: Tamed,
) -> ResponseFit:
    """The result for X and Y, and so many covariate columns, as they were given."""
    discoveries, adjusted = selection.discoveries, selection.adjusted
    roles = np.full(len(ols.df), "static", dtype="<U9")
    roles[selection.dynamic], roles[selection.ancillary] = "dynamic", "ancillary"
    dynamic, trusted = roles == "dynamic", selection.trusts_ancillaries
    layout = _Layout(ols, X.shape[1])
    no_cut = np.full(ols.coef.shape, np.inf)
    margins = no_cut if trusted else _margins(tests, discoveries)
    robust = robust_estimates(ols, Y, tests, dynamic, margins)
    df = np.broadcast_to(adjusted.df.astype(float), no_cut.shape)
    given_ancillaries = layout.estimates(
        Estimates(adjusted.coef, adjusted.stderr, df, no_cut), dynamic
    )
    coef = (ols.null_coef + adjusted.reported * dynamic) * layout.units
    return ResponseFit(
        roles=roles,
        pvalues=discoveries.pvalues,
        qvalues=discoveries.qvalues,
        ranked=tests.scales.ranked[ols.original],
        logged=tests.logged,
        inconclusive=~dynamic & ~(discoveries.pvalues > DOUBT),
        regressors=layout.regressors,
        coef=layout.by_predictor(coef, 0.0),
        inference=given_ancillaries if trusted else layout.estimates(robust, dynamic),
        effects=layout.estimates(robust),
        ols_stderr=layout.by_predictor(ols.stderr * layout.effect_units, np.nan),
        adjusted_coef=given_ancillaries.value,
        adjusted_stderr=given_ancillaries.stderr,
        intercept=layout.intercept(coef),
        covariate_coef=layout.by_covariate(coef, covariates),
        ancillaries=tuple(adjusted.ancillaries),
        trusts_ancillaries=trusted,
        set_aside_responses=ols.set_aside,
        set_aside_predictors=_set_aside_predictors(ols.design, X),
        wild_predictors=tamed.predictors,
        wild_responses=tamed.responses,
        wild_covariates=tamed.covariates,
        notes=(*_design_notes(ols, X.shape), *_ancillary_notes(selection)),
        penalties=selection.penalties,
        ols=ols,
    )


class _Layout:
    """Turns tables (width, q) on the design's columns into tables with a row for each response."""

    def __init__(self, ols: LeastSquares, p: int) -> None:
        design, q = ols.design, len(ols.df)
        self.design, self.means, self.places = design, ols.means, design.places(q)
        # Coefficients times these are in the users' units.
        self.units = ols.scales / np.where(design.scales > 0, design.scales, np.inf)[self.places]
        self.effect_units = np.where(ols.aliased, np.nan, self.units)
        self.regressors = np.tile(np.arange(p), (q, 1)) if design.own is None else design.own
        self.filled = design.predictors if design.own is None else np.arange(design.own.shape[1])

    def by_predictor(self, values: Array, fill: float, shown: Mask | bool = True) -> Floats:
        """With `fill` for predictors that were left out, and responses that are not `shown`."""
        table = np.full(self.regressors.shape, fill)
        table[:, self.filled] = np.where(shown, values, fill)[self.design.nuisance :].T
        return table

    def estimates(self, estimates: Estimates, shown: Mask | bool = True) -> Estimates:
        if (changed := estimates.changed) is not None:
            changed = changed._replace(stderr=changed.stderr * self.effect_units)
            changed = ChangedNoise(*(self.by_predictor(x, np.nan, shown) for x in changed))
        return Estimates(
            self.by_predictor(estimates.value * self.effect_units, 0.0, shown),
            self.by_predictor(estimates.stderr * self.effect_units, np.nan, shown),
            self.by_predictor(estimates.df, np.nan, shown),
            self.by_predictor(estimates.margin, np.inf, shown),
            changed,
        )

    def intercept(self, coef: Floats) -> Floats:
        return self.means + coef[0] - np.sum(self.design.means[self.places] * coef, axis=0)

    def by_covariate(self, coef: Floats, count: int) -> Floats:
        design, table = self.design, np.zeros((coef.shape[1], count))
        given = design.covariates < count  # the others are the subjects' intercepts
        table[:, design.covariates[given]] = coef[1 : design.nuisance][given].T
        return table


def _margins(tests: Tests, discoveries: Discoveries) -> Floats:
    """For each coefficient, the lesser of its response's margin and its predictor's."""
    design = tests.ols.design
    margins = np.full(design.columns.shape[1], np.inf)
    if tests.evidence is not None:
        margins[design.nuisance :] = np.maximum(tests.evidence.margins[design.predictors], 0.0)
    own = discoveries.margins
    return np.where(own < np.inf, np.minimum(own, margins[design.places(len(own))]), np.inf)


def _set_aside_predictors(design: Design, X: Array) -> dict[int, str]:
    if design.shared.df == 0:
        return {}
    left_out = np.setdiff1d(np.arange(X.shape[1]), design.predictors)
    others = (
        "the covariates and earlier predictors" if design.nuisance > 1 else "earlier predictors"
    )
    return {
        position: "it is constant" if constant else f"it is collinear with {others}"
        for position, constant in zip(left_out.tolist(), is_constant(X[:, left_out]), strict=True)
    }


def _design_notes(ols: LeastSquares, shape: tuple[int, ...]) -> tuple[str, ...]:
    design = ols.design
    if design.shared.df == 0:
        covariates = f", with {counted(design.nuisance - 1, 'covariate')}," * (design.nuisance > 1)
        return (
            f"Fitting {counted(shape[1], 'predictor')}{covariates} to {shape[0]:,} samples "
            "leaves no residual degrees of freedom, so no response could be tested.",
        )
    if not len(design.predictors):
        return ("There is no predictor to test, so every response is inconclusive.",)
    if design.own is not None:
        return (
            f"The {shape[1]:,} signals are too many for one regression on {shape[0]:,} samples, "
            "so each response is fitted on those that it is paired with, or else on its best.",
        )
    if partial := np.count_nonzero(np.isnan(ols.unit_stderr[:, ols.df > 0]).any(axis=0)):
        return (
            f"For {counted(int(partial), 'response')}, the gaps make some predictors or covariates "
            "collinear, as when a whole level is missing. Their effects there have no estimate.",
        )
    return ()


def _ancillary_notes(selection: Selection) -> tuple[str, ...]:
    unadjusted = sum(not len(selection.adjusted.ancillaries[j]) for j in selection.dynamic)
    if not (selection.trusts_ancillaries and len(selection.ancillary) and unadjusted):
        return ()
    return (
        f"The samples are too few to adjust for {len(selection.ancillary):,} ancillary responses, "
        f"so the coefficients of {counted(unadjusted, 'dynamic response')} are plain OLS.",
    )
