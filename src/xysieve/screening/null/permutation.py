"""P-values: each kind of predictor is referred to its own permutation null."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betainc, betaln

from xysieve.core.arrays import Floats, Indices
from xysieve.core.linalg import (
    canonical_order,
    centred,
    independent_columns,
    normal_scores,
    residualise,
)
from xysieve.core.source import Source
from xysieve.design.gaps import fitted_gaps
from xysieve.screening.engine.scorer import METHODS, Scorer, Scores
from xysieve.screening.engine.sweep import WORTH_THREADS, Workers
from xysieve.screening.engine.tile import Status
from xysieve.screening.null.kinds import has_heavy_tails
from xysieve.screening.null.splitting import Shuffler, simulate_tail
from xysieve.screening.statistics.linear import Linear

DRAWS = 4000  # at each level of the tail
_EXAMPLES = 100  # predictors that stand for their kind
_MOST_CELLS = 2**25  # held at once, in examples or in draws
_EXTREMES = 25  # values at each end of a heavy-tailed predictor that a subsample keeps
_SMALLEST_STRATA = 8  # samples, on average
_MOST_CUTS = 100


@dataclass(frozen=True)
class Null:
    """The samples on which the null is simulated: all of them, or enough of a large study."""

    scorer: Scorer
    samples: Indices | None
    shuffler: Shuffler

    @classmethod
    def prepare(
        cls, scorer: Scorer, Y: Floats, covariates: Floats | None, rng: np.random.Generator
    ) -> "Null":
        Y, samples = Y[:, scorer.responses], None
        (n, q), c = Y.shape, scorer.basis.shape[1]
        pair_sum = METHODS[scorer.recipe.method].instead is not None
        enough = 20 * c + (600 if pair_sum else max(2000, 100 * q))
        if n > 1.25 * enough:
            samples = _subsample(Y, enough, rng)
            Y, covariates = Y[samples], None if covariates is None else covariates[samples]
            recipe = replace(scorer.recipe, shrinkage=scorer.statistic.shrinkage)
            scorer = Scorer.prepare(recipe, Y, covariates)
        order = canonical_order(Y)
        strata = _strata(None if covariates is None else covariates[order], Y[order])
        grouped = np.argsort(strata, kind="stable")
        return cls(scorer, samples, Shuffler(order[grouped], strata[grouped]))

    def restrict(self, rows: Floats, heavy: bool, rng: np.random.Generator) -> Floats:
        """The examples on these samples. A rare variant keeps its carriers."""
        part = np.array(rows if self.samples is None else rows[:, self.samples], order="C")
        for x, whole in zip(part, rows, strict=True) if heavy and self.samples is not None else ():
            ordered = np.sort(whole[~np.isnan(whole)])
            np.clip(x, ordered[_EXTREMES], ordered[-_EXTREMES - 1], out=x)
            places = rng.choice(len(x), 2 * _EXTREMES, replace=False)
            x[places] = np.concatenate([ordered[:_EXTREMES], ordered[-_EXTREMES:]])
        basis = self.scorer.basis
        if basis.shape[1] and self.scorer.recipe.method in ("mcc", "msis"):
            # These see x's residuals alone, so those are what is shuffled.
            residuals = residualise(centred(fitted_gaps(part, basis).T), basis).T
            part = np.ascontiguousarray(np.where(np.isnan(part), np.nan, residuals))
        return part


def _subsample(Y: Floats, size: int, rng: np.random.Generator) -> Indices:
    """Random samples, among them the extremes of each response, so that rare values remain."""
    order = canonical_order(Y)
    priority = rng.random(len(Y))
    for y in Y[order][:, : size // 40].T:
        priority[np.argpartition(y, 2)[:2]] = priority[np.argpartition(-y, 2)[:2]] = -1
    return order[np.sort(np.argsort(priority)[:size])]


def _strata(covariates: Floats | None, Y: Floats) -> Indices:
    """Groups of samples with like covariates, within which a shuffle keeps x's tie to those.

    Few-valued covariates, such as a batch, come first. Each group is then cut along the
    two combinations of the other covariates that the responses follow most.
    """
    n = len(Y)
    strata, others = np.zeros(n, np.intp), []
    for covariate in () if covariates is None else covariates.T:
        levels, level = np.unique(covariate, return_inverse=True)
        groups, finer = np.unique(strata * len(levels) + level, return_inverse=True)
        if len(levels) <= 10 and len(groups) * _SMALLEST_STRATA <= n:
            strata = finer
        else:
            others.append(covariate)
    if others and (basis := independent_columns(np.column_stack(others))[1]).size:
        followed = np.linalg.svd(basis.T @ np.nan_to_num(normal_scores(Y)), False)[0][:, :2]
        finest = max(_SMALLEST_STRATA, n // _MOST_CUTS)
        for to_come, along in zip(
            range(followed.shape[1], 0, -1), followed.T @ basis.T, strict=True
        ):
            along *= np.sign(along[np.abs(along).argmax()])
            order, sizes = np.lexsort((along.round(10), strata)), np.bincount(strata)
            place = np.arange(n) - np.repeat(np.cumsum(sizes) - sizes, sizes)
            cuts = np.maximum((sizes / finest) ** (1 / to_come), 1).astype(int)
            strata[order] = np.repeat(np.cumsum(cuts) - cuts, sizes)
            strata[order] += place * np.repeat(cuts, sizes) // np.repeat(sizes, sizes)
    # Numbered by first member, so that the names of the groups do not matter.
    _, first, strata = np.unique(strata, return_index=True, return_inverse=True)
    return first[strata]


def log_pvalues(
    scorer: Scorer,
    table: Scores,
    source: Source,
    Y: Floats,
    covariates: Floats | None,
    *,
    workers: Workers,
    seed: int,
    only: Indices | None = None,
    draws: int = DRAWS,
) -> Floats:
    """The natural log of each predictor's p-value, or of those listed in `only`."""
    log_p = np.zeros(len(table.scores))
    wanted = table.status == Status.SCORED
    if only is not None:
        wanted &= np.isin(np.arange(len(wanted)), only)
    if _has_f_test(scorer):
        plain = wanted & (table.kind == 0)
        log_p[plain] = _f_test(table.scores[plain], scorer)
        wanted &= ~plain
    kinds = np.unique(table.kind[wanted])
    if not len(kinds):
        return log_p

    null = Null.prepare(scorer, Y, covariates, np.random.default_rng(seed))
    draws = max(min(draws, _MOST_CELLS // len(null.shuffler.order) // 100 * 100), 500)

    def pivots(rows: Floats) -> Floats:
        return null.scorer.score_block(rows.T).pivot

    def statistic(rows: Floats) -> Floats:
        parts = np.array_split(rows, min(workers.threads, 1 + rows.size // WORTH_THREADS))
        return np.concatenate([*(pool.map if len(parts) > 1 else map)(pivots, parts)])

    with ThreadPoolExecutor(workers.threads, "xysieve") as pool:
        for done, (kind, rows) in enumerate(_examples(source, table, kinds), 1):
            members = wanted & (table.kind == kind)
            rng = np.random.default_rng([seed, kind])
            tail = simulate_tail(
                statistic,
                null.restrict(rows, has_heavy_tails(kind), rng),
                null.shuffler,
                draws=draws,
                up_to=table.pivot[members].max(),
                down_to=np.log(0.05 / max(len(log_p), 5000 if only is None else 1)),
                rng=rng,
            )
            log_p[members] = tail(table.pivot[members])
            if workers.progress:
                workers.progress("P-values", done, len(kinds))
    return log_p


def _examples(source: Source, table: Scores, kinds: Indices) -> Iterator[tuple[int, Floats]]:
    """Evenly spaced members of each kind, one to a row, all read in one go."""
    most = max(min(_EXAMPLES, _MOST_CELLS // (source.shape[0] * len(kinds))), 8)
    chosen = []
    for kind in kinds:
        members = np.flatnonzero((table.kind == kind) & (table.status == Status.SCORED))
        count = min(most, len(members))
        chosen.append(members[np.arange(count) * len(members) // count])
    rows = source.take(np.concatenate(chosen)).T
    groups = np.split(rows, np.cumsum([len(members) for members in chosen])[:-1])
    return zip(kinds.tolist(), groups, strict=True)


def _has_f_test(scorer: Scorer) -> bool:
    plain = not (scorer.statistic.shrinkage or scorer.basis.shape[1] or scorer.gap_share.any())
    return scorer.recipe.method == "mrcc1" and plain


def _f_test(scores: Floats, scorer: Scorer) -> Floats:
    """log P(R² ≥ score), by the tail's leading term where the probability underflows."""
    assert isinstance(scorer.statistic, Linear)
    b = scorer.statistic.rank / 2
    a = (len(scorer.basis) - 1) / 2 - b
    if a <= 0:
        return np.zeros(len(scores))
    left = np.clip(1 - scores, 1e-16, 1 - 1e-16)
    p = betainc(a, b, left)
    leading = a * np.log(left) + (b - 1) * np.log1p(-left) - np.log(a) - betaln(a, b)
    return np.where(p > 1e-290, np.log(np.maximum(p, 1e-290)), leading)
