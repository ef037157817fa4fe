"""P-values: each kind of predictor is referred to its own permutation null."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from xysieve.core.arrays import Floats, Indices, Mask
from xysieve.core.errors import NothingToTest
from xysieve.core.linalg import independent_columns, normal_scores
from xysieve.core.source import Source
from xysieve.core.threads import thread_count
from xysieve.design.data import Data
from xysieve.options import ScreeningOptions
from xysieve.screening.engine.scorer import Scorer
from xysieve.screening.engine.scores import Scores
from xysieve.screening.engine.sweep import WORTH_THREADS
from xysieve.screening.null.kinds import has_heavy_tails
from xysieve.screening.null.splitting import Shuffler, simulate_tail

_DRAWS = 4000  # at each level of the tail
_ROUGH_DRAWS = 1000  # enough to decide whether a few predictors pass a cut
_EXAMPLES = 100  # predictors that stand for their kind
_MOST_CELLS = 2**25  # held at once, in examples or in draws
_EXTREMES = 25  # values at each end of a heavy-tailed predictor that a subsample keeps
_SMALLEST_STRATA = 8  # samples, on average
_MOST_CUTS = 100


@dataclass(frozen=True)
class Simulation:
    """The samples on which the null is simulated: all of them, or enough of a large study."""

    scorer: Scorer
    samples: Indices | None
    shuffler: Shuffler

    @classmethod
    def prepare(cls, scorer: Scorer, data: Data) -> "Simulation":
        data, samples = replace(data, Y=data.Y[:, scorer.responses]), None
        (n, q), c = data.Y.shape, scorer.adjustment.rank
        enough = 20 * c + (600 if scorer.method.instead else max(2000, 100 * q))
        tuning = replace(scorer.tuning, shrinkage=scorer.statistic.shrinkage)
        while samples is None and n > 1.25 * enough:
            rows = data.resampler.subsample_with(_extremes(data, enough // 40), enough)
            with suppress(NothingToTest):
                smaller = Scorer.prepare(scorer.method, tuning, data.on(rows))
                if not smaller.set_aside:  # or the null would be that of other responses
                    scorer, data, samples = smaller, data.on(rows), rows
            enough *= 2
        order = data.resampler.order
        strata = _strata(data.adjustment.covariates[order], data.Y[order])
        grouped = np.argsort(strata, kind="stable")
        return cls(scorer, samples, Shuffler(order[grouped], strata[grouped]))

    def restrict(self, rows: Floats, heavy: bool, rng: np.random.Generator) -> Floats:
        """The examples on these samples. A rare variant keeps its carriers."""
        part = np.array(rows if self.samples is None else rows[:, self.samples], order="C")
        if heavy and self.samples is not None:
            for x, whole in zip(part, rows, strict=True):
                ordered = np.sort(whole[~np.isnan(whole)])
                np.clip(x, ordered[_EXTREMES], ordered[-_EXTREMES - 1], out=x)
                places = rng.choice(len(x), 2 * _EXTREMES, replace=False)
                x[places] = np.concatenate([ordered[:_EXTREMES], ordered[-_EXTREMES:]])
        if self.scorer.adjustment.rank and self.scorer.method.null.shuffles_residuals:
            gaps = np.isnan(part)
            part[:] = np.where(gaps, np.nan, self.scorer.adjustment.residuals(part.T, gaps.T).T)
        return part


def _extremes(data: Data, responses: int) -> Mask:
    """The samples at either end of the first responses, so that a subsample keeps rare values."""
    order, extreme = data.resampler.order, np.zeros(data.n, dtype=bool)
    for y in data.Y[order, :responses].T:
        extreme[order[np.argpartition([y, -y], 2)[:, :2]]] = True
    return extreme


def _strata(covariates: Floats, Y: Floats) -> Indices:
    """Groups of samples with like covariates, within which a shuffle keeps x's tie to those.

    Few-valued covariates, such as a batch, come first. Each group is then cut along the
    two combinations of the other covariates that the responses follow most.
    """
    n = len(Y)
    strata, others = np.zeros(n, np.intp), []
    for covariate in covariates.T:
        levels, level = np.unique(covariate, return_inverse=True)
        groups, finer = np.unique(strata * len(levels) + level, return_inverse=True)
        if len(levels) <= 10 and len(groups) * _SMALLEST_STRATA <= n:
            strata = finer
        else:
            others.append(covariate)
    if others and (basis := independent_columns(np.column_stack(others))[1]).size:
        followed = np.linalg.svd(basis.T @ np.nan_to_num(normal_scores(Y)), False)[0][:, :2]
        finest = max(_SMALLEST_STRATA, n // _MOST_CUTS)
        for done, along in enumerate(followed.T @ basis.T):
            along *= np.sign(along[np.abs(along).argmax()])
            order, sizes = np.lexsort((along.round(10), strata)), np.bincount(strata)
            place = np.arange(n) - np.repeat(np.cumsum(sizes) - sizes, sizes)
            cuts = np.maximum((sizes / finest) ** (1 / (followed.shape[1] - done)), 1).astype(int)
            strata[order] = np.repeat(np.cumsum(cuts) - cuts, sizes)
            strata[order] += place * np.repeat(cuts, sizes) // np.repeat(sizes, sizes)
    # Numbered by first member, so that the names of the groups do not matter.
    _, first, strata = np.unique(strata, return_index=True, return_inverse=True)
    return first[strata]


def simulated_log_pvalues(
    scorer: Scorer, table: Scores, data: Data, options: ScreeningOptions, wanted: Mask, rough: bool
) -> Floats:
    """The log p-value of each `wanted` predictor's pivot. A `rough` one serves to rank."""
    log_p, df = np.zeros(len(table.scores)), data.n - 1 - scorer.adjustment.rank
    far_tail = partial(scorer.method.null.far_tail, scorer.statistic, df)
    kinds = np.unique(table.kind[wanted])
    if not len(kinds):
        return log_p[wanted]

    null, threads = Simulation.prepare(scorer, data), thread_count(options.n_jobs)
    draws = _ROUGH_DRAWS if rough else _DRAWS
    draws = max(min(draws, _MOST_CELLS // len(null.shuffler.order) // 100 * 100), 500)

    def statistic(rows: Floats) -> Floats:
        parts = np.array_split(rows.T, min(threads, 1 + rows.size // WORTH_THREADS), axis=1)
        return np.concatenate([*(pool.map if len(parts) > 1 else map)(null.scorer.pivots, parts)])

    with ThreadPoolExecutor(threads, "xysieve") as pool:
        for done, (kind, rows) in enumerate(_examples(data.X, table, kinds), 1):
            members = wanted & (table.kind == kind)
            rng = np.random.default_rng([options.random_state, kind])
            tail = simulate_tail(
                statistic,
                null.restrict(rows, has_heavy_tails(kind), rng),
                null.shuffler,
                draws=draws,
                up_to=table.pivot[members].max(),
                down_to=np.log(0.01 / max(table.tested, 1 if rough else 1000)),
                rng=rng,
            )
            log_p[members] = tail(table.pivot[members], far_tail)
            if options.progress:
                options.progress("P-values", done, len(kinds))
    return log_p[wanted]


def _examples(source: Source, table: Scores, kinds: Indices) -> Iterator[tuple[int, Floats]]:
    """Evenly spaced members of each kind, one to a row, all read in one go."""
    most = max(min(_EXAMPLES, _MOST_CELLS // (source.shape[0] * len(kinds))), 8)
    chosen = []
    for kind in kinds:
        members = np.flatnonzero((table.kind == kind) & table.scored)
        count = min(most, len(members))
        chosen.append(members[np.arange(count) * len(members) // count])
    rows = source.take(np.concatenate(chosen)).T
    groups = np.split(rows, np.cumsum([len(members) for members in chosen])[:-1])
    return zip(kinds.tolist(), groups, strict=True)
