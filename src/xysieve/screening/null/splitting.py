"""The far tail of a statistic's permutation distribution, by multilevel splitting.

Shuffled predictors are scored. The best fifth are copied and partly reshuffled, with a move kept
only if it stays above their threshold. Repeating this reaches a probability of 10⁻ᵏ at a cost
that grows with k alone, and assumes no shape for the tail.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices
from xysieve.screening.kernels.shuffles import shuffle_cells

_CHAIN = 5  # states that each survivor gives to the next level
_FEWEST = 20  # draws on which a point of the tail may rest
_ACCEPTANCE = 0.4


@dataclass(frozen=True)
class Tail:
    """log P(statistic ≥ value) at ascending values."""

    values: Floats
    log_p: Floats

    def __call__(self, observed: Floats, far_tail: Callable[[Floats], Floats | None]) -> Floats:
        """Interpolate, and beyond the last point follow the statistic's `far_tail`.

        A slope that is measured would multiply the simulation's error, so it serves only where
        there is no formula, or where the last four decades fell more slowly than the formula.
        """
        observed, last = _snapped(observed), self.values[-1]
        log_p, beyond = np.interp(observed, self.values, self.log_p), observed > last
        start = max(np.searchsorted(-self.log_p, -self.log_p[-1] - 4 * np.log(10)) - 1, 0)
        if beyond.any() and (fall := self.log_p[start] - self.log_p[-1]):
            points = np.append([self.values[start], last], observed[beyond])
            guide = far_tail(points)
            if guide is None or not 0 < 0.8 * (guide[0] - guide[1]) < fall:
                guide = -points * fall / (last - self.values[start])
            log_p[beyond] += guide[2:] - guide[1]
        return log_p


@dataclass(frozen=True)
class Shuffler:
    """Shuffles the observed cells of a predictor within strata of samples; gaps stay put."""

    order: Indices  # the samples, stratum by stratum
    strata: Indices  # the stratum at each place in `order`

    def sort(self, rows: Floats) -> None:
        """Forget how the values were arranged, which depends on the order of rows in a file."""
        for x in rows:
            seen = ~np.isnan(x[self.order])
            samples = self.order[seen]
            x[samples] = x[samples][np.lexsort((x[samples], self.strata[seen]))]

    def shuffle(self, rows: Array, share: float, rng: np.random.Generator) -> None:
        """Shuffle, in place, a random share of the cells of each row."""
        seeds = rng.integers(0, 2**64, len(rows), np.uint64)
        shuffle_cells(rows, self.order, self.strata, np.uint64(share * 2**32), seeds)


def simulate_tail(
    statistic: Callable[[Floats], Floats],
    examples: Floats,
    shuffler: Shuffler,
    *,
    draws: int,
    up_to: float,
    down_to: float,
    rng: np.random.Generator,
) -> Tail:
    """The pooled null of the `examples`, (k, n), up to a value or down to a log probability."""
    shuffler.sort(examples)
    states = examples[np.arange(draws) % len(examples)]
    shuffler.shuffle(states, 1.0, rng)
    scores = _snapped(statistic(states))
    values, log_p, log_level, share = [], [], 0.0, 0.5
    while True:
        distinct, repeats = np.unique(scores, return_counts=True)
        at_least = np.cumsum(repeats[::-1])[::-1]
        threshold = distinct[at_least > draws // _CHAIN][-1]
        survivors = np.flatnonzero(scores > threshold)
        last = len(survivors) < _FEWEST or threshold >= up_to or log_level < down_to
        kept = at_least >= _FEWEST if last and threshold < up_to else distinct <= threshold
        values.append(distinct[kept])
        log_p.append(log_level + np.log(at_least[kept] / draws))
        if last:
            return Tail(np.concatenate(values), np.concatenate(log_p))
        log_level += np.log(len(survivors) / draws)

        survivors = np.resize(survivors, draws // _CHAIN)
        current, current_scores = states[survivors], scores[survivors]
        for moved, moved_scores in zip(
            np.split(states, _CHAIN), np.split(scores, _CHAIN), strict=True
        ):
            moved[:] = current
            shuffler.shuffle(moved, share, rng)
            moved_scores[:] = _snapped(statistic(moved))
            refused = moved_scores <= threshold
            moved[refused] = current[refused]
            moved_scores[refused] = current_scores[refused]
            current, current_scores = moved, moved_scores
            share *= np.exp(1.5 * (1 - refused.mean() - _ACCEPTANCE))
            share = min(max(share, 2 / examples.shape[1]), 1.0)


def _snapped(values: Floats) -> Floats:
    """Merge values that differ by rounding alone. A shuffle that cannot be scored counts as low."""
    return np.maximum(values, -1e3).round(8)
