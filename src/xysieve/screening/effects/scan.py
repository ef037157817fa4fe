"""The effects as tasks of the screen's pass: one for each model and set of samples."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from sys import maxsize
from typing import NamedTuple

import numpy as np

from xysieve.core.arrays import Array, Floats, Indices, Mask
from xysieve.core.errors import counted
from xysieve.core.memory import require_memory
from xysieve.core.packed.calls import Calls
from xysieve.core.threads import single_blas_thread
from xysieve.design.data import Data
from xysieve.design.filters import weighted_frequency
from xysieve.design.gaps import gap_patterns
from xysieve.screening.effects.linear import Linear
from xysieve.screening.effects.logistic import Logistic
from xysieve.screening.effects.variants import Variants
from xysieve.screening.engine.sweep import Task


class Effects(NamedTuple):
    """Of w variants on q traits that share their samples. What cannot be estimated has NaN."""

    beta: Floats  # (w, q) for each counted allele
    standard_error: Floats
    log_p: Floats
    observed: Array  # (w,) samples
    frequency: Floats  # (w,) among those


Receiver = Callable[[Indices, Indices, Effects], None]  # is given their traits and variants first


def cases_of(y: Floats) -> Mask | None:
    """If a trait has two values, which samples have the greater."""
    cases, controls = y == np.fmax.reduce(y), y == np.fmin.reduce(y)
    return cases if ((cases != controls) | np.isnan(y)).all() and cases.any() else None


def effect_tasks(data: Data, receive: Receiver) -> list[Task]:
    """Tasks that hand over the effects of all variants, in X's order, on every trait."""
    groups = [*_groups(data.Y)]
    columns = len(groups) * (3 * data.adjustment.rank + 32) + 3 * data.Y.shape[1]
    require_memory(
        8 * data.n * columns,
        f"summary_stats for {counted(data.Y.shape[1], 'response')}",
        "take fewer responses at a time",
    )
    ploidy, everywhere = data.filters.ploidy, np.arange(data.X.shape[1])
    by_sex = [x for x in ploidy.weights(everywhere) if x[0].any()] if ploidy else []

    def deliver(traits: Indices, variants: Indices, found: tuple[Effects, list[Floats]]) -> None:
        for (chosen, _), frequency in zip(by_sex, found[1], strict=True):
            found[0].frequency[chosen[variants]] = frequency[chosen[variants]]
        receive(traits, variants, found[0])

    tasks = []
    for rows, traits, cases in groups:
        with single_blas_thread():
            Y, adjustment = data.Y[np.ix_(rows, traits)], data.adjustment.on(rows)
            model = Linear.fit(Y, adjustment) if cases is None else Logistic.fit(cases, adjustment)
        scan = _Scan(model, [copies[rows] for _, copies in by_sex])
        # Samples of its own let a model keep its tables arranged for packed calls.
        own = None if rows.all() and cases is None else np.flatnonzero(rows)
        reduce = partial(deliver, traits)
        tasks.append(Task(scan.work, reduce, maxsize, own, maxsize, result_cells=3 * len(traits)))
    return tasks


def _groups(Y: Floats) -> Iterator[tuple[Mask, Indices, Mask | None]]:
    """The samples and the traits of each model, with the cases if it is of a binary trait."""
    observed, cases = ~np.isnan(Y), [*map(cases_of, Y.T)]
    quantitative = np.array([x is None for x in cases]) & observed.any(axis=0)
    for rows, traits in gap_patterns(observed, np.flatnonzero(quantitative)):
        yield rows, traits, None
    for trait, own in enumerate(cases):
        if own is not None:
            yield observed[:, trait], np.array([trait]), own[observed[:, trait]]


@dataclass(frozen=True)
class _Scan:
    model: Linear | Logistic
    copies: list[Floats]  # that each sample has of X, and of Y, if the study has variants there

    def work(self, block: Array | Calls) -> tuple[Effects, list[Floats]]:
        """The effects, and the frequencies that the variants would have on those chromosomes."""
        variants = Variants.of(block)
        with np.errstate(divide="ignore", invalid="ignore"):  # constant variants give 0/0
            estimates = self.model.estimates(variants)
        effects = Effects(*estimates, variants.observed, variants.means / 2)
        return effects, [weighted_frequency(block, copies) for copies in self.copies]
