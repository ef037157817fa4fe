"""Scoring predictors with a statistic that has seen the responses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np

from xysieve.catalogue import STATISTICS
from xysieve.core.arrays import Array, Floats, Indices
from xysieve.core.errors import InputError
from xysieve.core.memory import BYTES_PER_PREDICTOR, require_memory
from xysieve.core.packed.calls import Calls
from xysieve.core.threads import thread_count
from xysieve.design.adjustment import Adjustment
from xysieve.design.data import Data
from xysieve.design.filters import NO_FILTERS, Census
from xysieve.options import ScreeningOptions
from xysieve.screening.dependence.mixed import Mixed
from xysieve.screening.dependence.repeated import Repeated
from xysieve.screening.engine.dense import DenseTile
from xysieve.screening.engine.packed import PackedTile
from xysieve.screening.engine.scores import Scores
from xysieve.screening.engine.sweep import BLOCK_CELLS, Task, sweep
from xysieve.screening.engine.tile import Status, Tile
from xysieve.screening.kernels.scratch import borrowed_scratch
from xysieve.screening.null.doubts import Watch
from xysieve.screening.null.kinds import classify
from xysieve.screening.pairs import BestPairs, pair_cut
from xysieve.screening.responses import prepare_responses
from xysieve.screening.statistics.base import Method, Statistic, Tuning
from xysieve.screening.statistics.omnibus import Omnibus

MOST_PAIRED_SAMPLES = 30_000  # for a statistic that keeps an n × n matrix
_NARROWEST_TILE, _WIDEST_TILE = 32, 2048  # without subjects
_FEW_RESPONSES = 64
_PACKED_TILE_CELLS = 2**24
_MOST_TILE_CELLS = 2**22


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
    watch: Watch | None  # for a statistic whose score is not itself a p-value

    @classmethod
    def of(cls, data: Data, options: ScreeningOptions, pairs: bool = False) -> "Scorer":
        method = resolve_name(f"xysieve.screening.statistics.{STATISTICS[options.statistic].where}")
        if method.instead:
            _require_pair_memory(options.statistic, data.n, f"{method.instead} has no such limit")
        cut = pair_cut(data) if pairs else 0.0
        tuning = Tuning(options.shrinkage, options.standardize, data.n, data.X.holds_genotypes, cut)
        return cls.prepare(method, tuning, data)

    @classmethod
    def prepare(cls, method: Method, tuning: Tuning, data: Data) -> "Scorer":
        ready = prepare_responses(data.Y, data.adjustment, method.ranked, bool(method.instead))
        statistic, null = method.prepare(ready, tuning), method.null
        if isinstance(statistic, Omnibus) and data.adjustment.kinship:
            statistic = Mixed.upon(statistic.unit, ready, tuning, data.X)
        elif isinstance(statistic, Omnibus) and data.adjustment.subjects:
            statistic = Repeated.upon(statistic, ready, tuning, data.X)
        gap_share = ready.gaps.mean(axis=1) if ready.adjusted else np.zeros(data.n)
        watch = None
        if not isinstance(statistic, Omnibus):
            watch = Watch.of(statistic.unit, linear=null.shuffles_residuals)
        responses = ready.kept, ready.set_aside
        return cls(method, tuning, statistic, ready.adjustment, gap_share, *responses, watch)

    @property
    def omnibus(self) -> Omnibus | None:
        """The statistic, if it is the one that gives pairs and allows for dependence."""
        return self.statistic if isinstance(self.statistic, Omnibus) else None

    def split(self, columns: Indices) -> Iterator[tuple[Indices, "Scorer"]]:
        """Places among the columns, and their scorer: in a mixed model, by chromosome."""
        kinship = self.adjustment.kinship
        if not isinstance(self.statistic, Mixed) or kinship is None or kinship.chromosomes is None:
            yield np.arange(len(columns)), self
            return
        samples = replace(self.adjustment, kinship=None)
        chromosomes = kinship.chromosomes[columns]
        for chromosome in np.unique(chromosomes).tolist():
            own = replace(self, statistic=self.statistic.on(chromosome), adjustment=samples)
            yield np.flatnonzero(chromosomes == chromosome), own

    @property
    def tile_width(self) -> int:
        n = self.adjustment.n
        width = min(max(self.statistic.tile_cells // n // 16 * 16, _NARROWEST_TILE), _WIDEST_TILE)
        if isinstance(self.statistic, Repeated):  # whose many small steps take milliseconds a tile
            width *= 4 if len(self.responses) <= _FEW_RESPONSES else 2
        return max(min(width, _MOST_TILE_CELLS // n), 1)

    @property
    def packed_width(self) -> int | None:
        """The same for packed calls, if the statistic takes them."""
        width = min(_PACKED_TILE_CELLS // self.adjustment.n, 2**18 // len(self.responses))
        packs = self.method.packs and not isinstance(self.statistic, Repeated)
        return min(max(width // 128, 1) * 128, _WIDEST_TILE) if packs else None

    def tiles(self, block: Array | Calls) -> Iterator[Tile]:
        """Each is valid until the next is asked for."""
        width, how = self.tile_width, (self.adjustment, self.method.ranked)
        with borrowed_scratch() as scratch:
            if isinstance(block, Calls):
                yield PackedTile(block, *how, scratch)
                return
            for at in range(0, block.shape[1], width):
                yield DenseTile(block[:, at : at + width], *how, self.tuning.dosages, scratch)

    def score_block(self, block: Array | Calls, kinds: bool = False) -> Scores:
        """Score at most a tile of columns, of any real dtype and layout."""
        with np.errstate(divide="ignore", invalid="ignore"):  # constant predictors give 0/0
            (scores,) = (self._score(tile, kinds) for tile in self.tiles(block))
        return scores

    def _score(self, tile: Tile, kinds: bool) -> Scores:
        found, doubts = self.statistic.measure(tile), np.zeros_like(tile.status)
        scores, key, pivot, varies = found[:4]
        if (kind := found.kind) is None:
            needed = kinds or (self.watch and self.watch.kurtosis)
            kind = classify(tile, found, self.gap_share) if needed else doubts.astype(np.int16)
        if self.watch:
            doubts = self.watch.doubts(tile, kind, found.explained)
        if not varies.all():
            tile.status[~varies & (tile.status == Status.SCORED)] = Status.CONSTANT
            scores[~varies], key[~varies], pivot[~varies], doubts[~varies] = 0, -np.inf, -np.inf, 0
        more = kind, doubts, found.parts, found.pairs
        return Scores(scores, key, pivot, tile.observed, tile.status, tile.with_codes, *more)

    def pivots(self, block: Array) -> Floats:
        """What the simulation of the null needs of shuffled predictors."""
        simulates = self.method.null.simulates
        statistic = simulates(self.statistic) if simulates else self.statistic
        with np.errstate(divide="ignore", invalid="ignore"):
            measured = map(statistic.measure, self.tiles(block))
            return np.concatenate([np.where(x.varies, x.pivot, -np.inf) for x in measured])

    def correlations(self, block: Array | Calls) -> Floats:
        """Signed correlations, (w, q), given the covariates. NaN for a response set aside."""
        table = np.full((block.shape[1], len(self.responses) + len(self.set_aside)), np.nan)
        parts = [self.statistic.correlations(tile) for tile in self.tiles(block)]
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
        refusal = "missing='error' refuses it, as it does a code such as −999"
        advice = "correct it or leave it empty" if infinite else refusal
        place = f"predictor {str(predictors[column])!r}, sample {str(samples[row])!r}"
        return InputError(f"{file or 'X'} has {what} at {place}: {advice}")


def score_all(
    data: Data,
    scorers: Sequence[tuple[Scorer, Indices | None]],
    options: ScreeningOptions,
    riders: Sequence[Task] = (),
) -> tuple[list[Scores], Census]:
    """Score every predictor with each scorer, on its rows, in one pass. Stops at a bad cell.

    The `riders` are further tasks that share the pass, unless it is split by chromosome.
    """
    kinship = data.adjustment.kinship
    if kinship is None or kinship.chromosomes is None:
        return _score_all(data, scorers, options, riders)
    census = data.filters.settled(data.X.shape[1])
    quiet = replace(options, progress=None)
    columns, order, found = np.flatnonzero(census.verdicts == 0), [], []
    for parts in zip(*(scorer.split(columns) for scorer, _ in scorers), strict=True):
        order.append(own := columns[parts[0][0]])
        part = replace(data, X=data.X.subset(columns=own), filters=NO_FILTERS)
        tasks = [(scorer, rows) for (_, scorer), (_, rows) in zip(parts, scorers, strict=True)]
        found.append(_score_all(part, tasks, quiet)[0])
        if options.progress:
            options.progress("Mixed model", sum(map(len, order)), len(columns))
    return [Scores.merge(x, order).among_all(census) for x in zip(*found, strict=True)], census


def _score_all(
    data: Data,
    scorers: Sequence[tuple[Scorer, Indices | None]],
    options: ScreeningOptions,
    riders: Sequence[Task] = (),
) -> tuple[list[Scores], Census]:
    (n, p), complete = data.X.shape, options.missing == "error"
    kinds = options.pvalues or options.fdr is not None or options.iterate
    per_thread = 8 * (8 * n * scorers[0][0].tile_width + 4 * BLOCK_CELLS)
    require_memory(
        BYTES_PER_PREDICTOR * p + per_thread * thread_count(options.n_jobs),
        f"screening {p:,} predictors",
        "screen them in parts, such as one chromosome at a time",
    )

    def keep(tiles: list[Scores], best: BestPairs, n: int, columns: Indices, tile: Scores) -> None:
        # A column whose only gaps are codes passes here, until `scan` reads those as NaN.
        bad = tile.observed < n if complete else tile.status == Status.INFINITE
        for column in columns[bad].tolist():
            BadCell.refuse(data.X.take(np.array([column])), complete, column)
        if tile.pairs is not None:
            best.add(tile.pairs, columns)
        tiles.append(tile._replace(pairs=None))

    kept: list[tuple[list[Scores], BestPairs]] = [([], BestPairs()) for _ in scorers]
    tasks = []
    for (scorer, rows), (tiles, best) in zip(scorers, kept, strict=True):
        reduce = partial(keep, tiles, best, scorer.adjustment.n)
        tasks.append(
            Task(
                partial(scorer.score_block, kinds=kinds),
                reduce,
                scorer.tile_width,
                rows,
                scorer.packed_width,
            )
        )
    census = sweep(data.X, data.filters, [*tasks, *riders], options)
    tables = [Scores.join(tiles)._replace(pairs=best.all()) for tiles, best in kept]
    return [table.among_all(census) for table in tables], census


def _require_pair_memory(method: str, n: int, advice: str) -> None:
    if n > MOST_PAIRED_SAMPLES:
        raise InputError(
            f"{method} keeps an n × n matrix and takes at most {MOST_PAIRED_SAMPLES:,} samples, "
            f"not {n:,}: {advice}"
        )
    require_memory(8.5 * n**2, f"{method} on {n:,} samples", advice)
