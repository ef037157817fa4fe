"""The model of an analysis: the weighted mean of the learners that the folds favour.

Every fold screens the predictors and fits the learners on its training samples alone, and is
judged with the weights that the other folds favour. So the error is that of new samples. Only
the settings that are hopeless are found on all folds together.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.linalg import is_constant
from xysieve.core.memory import require_memory
from xysieve.design.adjustment import Adjustment
from xysieve.design.data import Data
from xysieve.design.tails import Covariates, may_be_codes
from xysieve.options import Progress
from xysieve.prediction.assembly import as_linear_map
from xysieve.prediction.carriers import of_carriers
from xysieve.prediction.folds import Fold, Responses
from xysieve.prediction.learners import Learner, learners_for
from xysieve.prediction.linear import LinearMap
from xysieve.prediction.pool import Pool, Scan, gather
from xysieve.prediction.validation import Validation

# The folds learn from fewer samples than the model, which overstates its error. That matters most
# in a small study, which can afford more folds.
_FOLDS, _FOLDS_OF_FEW, _FEW_SAMPLES = 5, 10, 160
_SPARE_ERROR, _SPARE_GAIN = 0.002, 0.1  # the shares of each that dropping learners may cost
_BYTES_PER_CELL = 280  # of Y: each setting's held-out errors, and each fold's copy
_HOPELESS = 1e4  # times the baseline's error, as when a fold leaves a predictor all but constant
_CELLS_AT_ONCE = 2**13


class Blend(NamedTuple):
    model: LinearMap
    validation: Validation
    r_squared: Floats  # (q,) held out; NaN for a response that does not vary
    wild_predictors: Indices  # those with a cell that was taken for missing
    wild_responses: Indices
    wild_covariates: Indices


class _HeldOut(NamedTuple):
    """Errors, (n, q)."""

    model: Array
    baseline: Array  # of the covariates alone
    with_relatives: Array | None  # the model's in the folds that part families, in their order


def fit_blend(data: Data, scan: Scan, most: int | None, progress: Progress | None) -> Blend:
    """Fit and validate, with one pass over X. No model uses more than the `most` predictors."""
    job = f"predicting {data.Y.shape[1]:,} responses"
    kinds_of_fold = 2 if data.adjustment.kinship else 1
    require_memory(kinds_of_fold * _BYTES_PER_CELL * data.Y.size, job, "take them in parts")
    covariates = Covariates.of(data.adjustment.covariates)
    subjects = data.adjustment.subjects
    adjustment = replace(Adjustment.of(covariates.values, data.n), subjects=subjects)
    data = replace(data, adjustment=adjustment)
    responses, pool = _both_sides(data, scan, most)
    learners = learners_for(pool, responses.folds)
    weights, errors = _cross_validated(learners, responses, progress)

    groups = data.resampler.groups
    groups = np.arange(data.n) if groups is None else groups[responses.order]
    validation, r_squared = _validation(responses, errors, groups, weights)
    parts = [learners[name].coefficients(responses.folds[-1], x) for name, x in weights.items()]
    model = as_linear_map(parts, pool, responses, covariates)
    wild = pool.columns[pool.standard.has_wild], responses.wild, covariates.wild
    return Blend(model, validation, r_squared, *wild)


def _both_sides(data: Data, scan: Scan, most: int | None) -> tuple[Responses, Pool]:
    """Y within its limits, but for the effects of rare predictors, which only X can show."""
    responses = Responses.of(data, _FOLDS_OF_FEW if data.n <= _FEW_SAMPLES else _FOLDS)
    pool = gather(data, responses, scan, most).widened_if_collinear(responses)
    far = (responses.tamed != data.Y) & ~np.isnan(data.Y)
    far[far] = ~may_be_codes(data.Y[far])
    spared = of_carriers(far[responses.order], pool.rows)[np.argsort(responses.order)]
    return responses.sparing(data.Y, spared) if spared.any() else responses, pool


def _cross_validated(
    learners: dict[str, Learner], responses: Responses, progress: Progress | None
) -> tuple[dict[str, Floats], _HeldOut]:
    """The weights of the settings of each learner that has any, and the errors of such blends."""
    folds, errors = responses.folds[:-1], []
    for fold in folds:
        own_errors, owners = _errors(learners, fold, responses.judged[fold.held])
        errors.append(own_errors)
        if progress:
            progress("Held-out error", len(errors), len(folds))

    squares = np.sum([np.einsum("snq,snq->s", x, x) for x in errors], axis=0)
    if not (sound := squares <= _HOPELESS * squares[0]).all():
        errors = [x[sound] for x in errors]
    held = [np.arange(len(responses.order))[fold.held] for fold in folds]
    grams = np.array([_gram_of_samples(rows, held, errors) for rows in held])
    total = grams[: responses.whole].sum(axis=0)
    blended = [
        np.tensordot(_weights(total - gram, owners[sound]).astype(np.float32), x, 1)
        for gram, x in zip(grams, errors, strict=True)
    ]
    weights = np.zeros(len(owners))
    weights[sound] = _weights(total, owners[sound])
    by_learner = {name: weights[owners == k] for k, name in enumerate(learners, 1)}
    used = {name: x for name, x in by_learner.items() if x.any()}
    whole = responses.whole
    with_relatives = np.vstack(blended[whole:]) if blended[whole:] else None
    baseline = np.vstack([x[0] for x in errors[:whole]])
    return used, _HeldOut(np.vstack(blended[:whole]), baseline, with_relatives)


def _errors(learners: dict[str, Learner], fold: Fold, truth: Array) -> tuple[Array, Indices]:
    """The errors (settings, held out, q) of the baseline and then of each learner; zero in a gap.

    Also returns whose each setting is, counting the baseline as 0.
    """
    parts = [np.zeros_like(truth)[None], *(x.predictions(fold) for x in learners.values())]
    errors = np.concatenate(parts)
    errors -= truth - fold.baseline
    errors[:, np.isnan(truth)] = 0
    return errors, np.repeat(np.arange(len(parts)), [*map(len, parts)])


def _gram_of_samples(rows: Indices, held: list[Indices], errors: list[Array]) -> Floats:
    """Of these samples' errors, in whichever folds held them out."""
    places = (np.isin(own, rows) for own in held)
    parts = (x.compress(at, axis=1) for x, at in zip(errors, places, strict=True) if at.any())
    return np.sum([*map(_gram, parts)], axis=0)


def _gram(errors: Array) -> Floats:
    """In double precision, since the settings' errors are nearly collinear."""
    flat = errors.reshape(len(errors), -1)
    starts = range(0, flat.shape[1], _CELLS_AT_ONCE)
    parts = (flat[:, at : at + _CELLS_AT_ONCE].astype(float) for at in starts)
    return np.sum([part @ part.T for part in parts], axis=0)


def _weights(gram: Floats, owners: Indices) -> Floats:
    """The best weights, without the learners that would add predictors and next to nothing else."""
    allowed = np.ones(len(gram), bool)
    weights = _best_mean(gram, allowed)
    least = weights @ gram @ weights
    tolerated = least + min(_SPARE_ERROR * least, _SPARE_GAIN * (gram[0, 0] - least))
    for learner in range(1, owners[-1] + 1):
        fewer = allowed & (owners != learner)
        if not weights[owners == learner].any():
            allowed = fewer
        elif (without := _best_mean(gram, fewer)) @ gram @ without <= tolerated:
            weights, allowed = without, fewer
    return weights


def _best_mean(gram: Floats, allowed: Array) -> Floats:
    """The weights w ≥ 0 with sum one and the least wᵀ·gram·w.

    They are in proportion to the w ≥ 0 with the least wᵀ·gram·w + (Σw − 1)².
    """
    from scipy.optimize import nnls  # a screen alone need not wait for this import

    weights, count = np.zeros(len(gram)), int(allowed.sum())
    if not gram[0, 0]:  # the baseline is perfect
        return np.eye(len(gram))[0]
    root = np.linalg.cholesky(gram[allowed][:, allowed] / gram[0, 0] + 1e-7 * np.eye(count))
    system, target = np.vstack([np.ones(count), root.T]), np.eye(count + 1)[0]
    weights[allowed] = nnls(system, target, maxiter=100 * count)[0]
    return weights / weights.sum()


def _validation(
    responses: Responses, errors: _HeldOut, groups: Indices, weights: dict[str, Floats]
) -> tuple[Validation, Floats]:
    """With each response's R². Those that do not vary are not judged.

    The samples of one of the `groups` gain or lose together, so they count as one observation.
    """
    Y, folds = responses.judged.astype(float), responses.folds[: responses.whole]
    observed = ~np.isnan(Y) & ~is_constant(Y)
    cells = max(int(observed.sum()), 1)
    adjusted = responses.design.shape[1] > 1

    def squared(error: Array) -> Floats:
        return np.square(error, dtype=float) * observed

    of_model = squared(errors.model)
    of_mean = squared(_errors_of_mean(Y, observed, folds))
    of_covariates = squared(errors.baseline) if adjusted else of_mean
    of_baseline = min(of_mean, of_covariates, key=np.sum)
    gains = (of_baseline - of_model).sum(axis=1)
    relatives_error = None
    if errors.with_relatives is not None:  # gaps have no error already
        squares = np.square(errors.with_relatives, dtype=float).sum(axis=0)
        relatives_error = float(squares[observed.any(axis=0)].sum() / cells)
    validation = Validation(
        folds=len(folds),
        model_error=float(of_model.sum() / cells),
        mean_error=float(of_mean.sum() / cells),
        covariates_error=float(of_covariates.sum() / cells) if adjusted else None,
        gain_std_error=float(_std_error_of_sum(gains, groups) / cells),
        weights={name: float(x.sum()) for name, x in weights.items()},
        relatives_error=relatives_error,
    )
    with np.errstate(invalid="ignore"):
        return validation, 1 - of_model.sum(axis=0) / of_mean.sum(axis=0)


def _errors_of_mean(Y: Floats, observed: Mask, folds: list[Fold]) -> Floats:
    """Of predicting each response by its mean in the other folds."""
    Y, errors = np.where(observed, Y, 0), np.empty(Y.shape)
    sums, counts = Y.sum(axis=0), observed.sum(axis=0)
    for held in (fold.held for fold in folds):
        others = np.maximum(counts - observed[held].sum(axis=0), 1)
        errors[held] = Y[held] - (sums - Y[held].sum(axis=0)) / others
    return errors


def _std_error_of_sum(values: Floats, groups: Indices) -> float:
    """The cluster-robust one."""
    labels, groups = np.unique(groups, return_inverse=True)
    deviations = np.bincount(groups, values - values.mean())
    return float(np.sqrt(deviations @ deviations * len(labels) / max(len(labels) - 1, 1)))
