"""Scoring predictors with a statistic that has seen the responses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from xysieve.catalogue import STATISTICS
from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.errors import InputError
from xysieve.core.memory import BYTES_PER_PREDICTOR, require_memory
from xysieve.core.threads import thread_count
from xysieve.design.adjustment import Adjustment
from xysieve.design.data import Data
from xysieve.design.filters import Census
from xysieve.options import ScreeningOptions
from xysieve.screening.engine.sweep import BLOCK_CELLS, Task, sweep
from xysieve.screening.engine.tile import Status, Tile
from xysieve.screening.kernels.scratch import borrowed_scratch
from xysieve.screening.null.kinds import classify
from xysieve.screening.responses import prepare_responses
from xysieve.screening.statistics.base import Method, Statistic, Tuning

MOST_PAIRED_SAMPLES = 30_000  # for a statistic that keeps an n × n matrix
_NARROWEST_TILE = 32
_MOST_TILE_CELLS = 2**22


class Scores(NamedTuple):
    """One value for each predictor. `rank_key` and `pivot` are −inf if it was not scored."""

    scores: Floats
    rank_key: Floats
    pivot: Floats
    observed: Array
    status: Array
    kind: Array  # predictors of a kind share a null; zero unless asked for

    @classmethod
    def join(cls, parts: Sequence["Scores"]) -> "Scores":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def among_all(self, census: Census) -> "Scores":
        """Make room for the predictors that the filters set aside."""
        if (passed := census.verdicts == 0).all():
            return self
        fillers = 0, -np.inf, -np.inf, census.observed, Status.FILTERED, 0
        whole = [np.full(len(passed), x, own.dtype) for x, own in zip(fillers, self, strict=True)]
        for column, own in zip(whole, self, strict=True):
            column[passed] = own
        return Scores(*whole)

    @property
    def tested(self) -> int:
        """The number of tests that Bonferroni's correction and the FDR allow for."""
        return max(int(np.count_nonzero(self.status == Status.SCORED)), 1)


@dataclass(frozen=True)
class Scorer:
    """A statistic that has seen the responses. Frozen and picklable."""

    method: Method
    tuning: Tuning
    statistic: Statistic
    adjustment: Adjustment
    gap_share: Floats  # (n,) the share of responses that each sample lacks
    responses: Indices  # those in use
    set_aside: dict[int, str]

    @classmethod
    def of(cls, data: Data, options: ScreeningOptions) -> "Scorer":
        method = resolve_name(f"xysieve.screening.statistics.{STATISTICS[options.method].where}")
        if method.instead:
            _require_pair_memory(options.method, data.n, f"{method.instead} has no such limit")
        return cls.prepare(method, Tuning(options.shrinkage, options.standardize, data.n), data)

    @classmethod
    def prepare(cls, method: Method, tuning: Tuning, data: Data) -> "Scorer":
        ready = prepare_responses(data.Y, data.adjustment, method.ranked, bool(method.instead))
        statistic = method.prepare(ready, tuning)
        gap_share = ready.gaps.mean(axis=1) if ready.adjusted else np.zeros(data.n)
        return cls(
            method, tuning, statistic, ready.adjustment, gap_share, ready.kept, ready.set_aside
        )

    @property
    def tile_width(self) -> int:
        n = self.adjustment.n
        width = min(max(self.statistic.tile_cells // n // 16 * 16, _NARROWEST_TILE), 2048)
        return max(min(width, _MOST_TILE_CELLS // n), 1)

    def _tiles(self, block: Array) -> Iterator[Tile]:
        width = self.tile_width
        with borrowed_scratch() as scratch:
            for at in range(0, block.shape[1], width):
                yield Tile(block[:, at : at + width], self.adjustment, self.method.ranked, scratch)

    def score_block(self, block: Array, kinds: bool = False) -> Scores:
        """Score the columns of an (n, w) array of any real dtype and layout."""
        parts = []
        with np.errstate(divide="ignore", invalid="ignore"):  # constant predictors give 0/0
            for tile in self._tiles(block):
                scores, key, pivot, varies, tied = self.statistic.measure(tile)
                kind = classify(tile, tied, self.gap_share) if kinds else np.zeros_like(tile.status)
                if not varies.all():
                    tile.status[~varies & (tile.status == Status.SCORED)] = Status.CONSTANT
                    scores[~varies], key[~varies], pivot[~varies] = 0, -np.inf, -np.inf
                parts.append(Scores(scores, key, pivot, tile.observed, tile.status, kind))
        return Scores.join(parts)

    def correlations(self, block: Array) -> Floats:
        """Signed correlations, (w, q), given the covariates. NaN for a response set aside."""
        table = np.full((block.shape[1], len(self.responses) + len(self.set_aside)), np.nan)
        parts = [self.statistic.correlations(tile) for tile in self._tiles(block)]
        if parts:
            table[:, self.responses] = np.vstack(parts)
        return table


class BadCell(InputError):
    """A cell of X that cannot be used. The caller, who knows the labels, words the message."""

    def __init__(self, row: int, column: int, infinite: bool) -> None:
        super().__init__(row, column, infinite)

    @classmethod
    def refuse(cls, X: Floats, complete: bool, first: int = 0) -> None:
        """Raise for an infinity or, if X must be `complete`, a gap. X starts at column `first`."""
        if (bad := ~np.isfinite(X) if complete else np.isinf(X)).any():
            row, column = np.argwhere(bad)[0]
            raise cls(row, first + column, bool(np.isinf(X[row, column])))

    def named(self, file: str | None, samples: Any, predictors: Any) -> InputError:
        row, column, infinite = self.args
        what = "an infinite value" if infinite else "a missing value (NaN)"
        advice = "correct it or leave it empty" if infinite else "missing='error' refuses it"
        place = f"predictor {str(predictors[column])!r}, sample {str(samples[row])!r}"
        return InputError(f"{file or 'X'} has {what} at {place}: {advice}")


def score_all(
    data: Data, scorers: Sequence[tuple[Scorer, Indices | None]], options: ScreeningOptions
) -> tuple[list[Scores], Census]:
    """Score every predictor with each scorer, on its rows, in one pass. Stops at a bad cell."""
    (n, p), complete = data.X.shape, options.missing == "error"
    kinds = options.pvalues or options.fdr is not None or options.iterate
    per_thread = 8 * (8 * n * scorers[0][0].tile_width + 4 * BLOCK_CELLS)
    require_memory(
        BYTES_PER_PREDICTOR * p + per_thread * thread_count(options.n_jobs),
        f"screening {p:,} predictors",
        "screen them in parts, such as one chromosome at a time",
    )

    def keep(parts: list[Scores], samples: int, columns: Indices, part: Scores) -> None:
        if (bad := part.observed < samples if complete else part.status == Status.INFINITE).any():
            column = int(columns[bad.argmax()])
            BadCell.refuse(data.X.take(np.array([column])), complete, column)
        parts.append(part)

    tables: list[list[Scores]] = [[] for _ in scorers]
    tasks = []
    for (scorer, rows), parts in zip(scorers, tables, strict=True):
        work = partial(scorer.score_block, kinds=kinds)
        tasks.append(Task(work, partial(keep, parts, scorer.adjustment.n), scorer.tile_width, rows))
    census = sweep(data.X, data.filters, tasks, options)
    return [Scores.join(parts).among_all(census) for parts in tables], census


def _require_pair_memory(method: str, n: int, advice: str) -> None:
    if n > MOST_PAIRED_SAMPLES:
        raise InputError(
            f"{method} keeps an n × n matrix and takes at most {MOST_PAIRED_SAMPLES:,} samples, "
            f"not {n:,}: {advice}"
        )
    require_memory(8.5 * n**2, f"{method} on {n:,} samples", advice)
