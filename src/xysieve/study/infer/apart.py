"""Recognising the variables that are no features: words, further ids, row counters and totals."""

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices
from xysieve.io.cells import NUMBER_LIKE, is_gap
from xysieve.io.stores import NOWHERE, View
from xysieve.study.infer import plink
from xysieve.study.infer.axes import Axis
from xysieve.study.infer.grid import Grid
from xysieve.study.infer.labels import Label, counts_from, positions_of
from xysieve.study.infer.levels import are_doses
from xysieve.study.infer.vocabulary import TOTAL, fitting


def are_words(texts: pd.Index, numbers: Floats, doses: bool) -> bool:
    """Whether a variable's text outweighs its numbers, and whatever was meant as one.

    With `doses`, labels such as 5mg and <40 count as words.
    """
    numbers = numbers[~np.isnan(numbers)]
    if doses and not numbers.any() and are_doses([*texts, *["0"] * len(numbers)]):
        return True
    if 2 * fitting(texts, NUMBER_LIKE).sum() > len(texts):
        return False
    words = [text for text in texts if not is_gap(text)]
    return not len(numbers) or (len(words) > len(numbers) and len(set(words)) >= len(set(numbers)))


def ids_and_counters(axis: Axis, predictors: bool) -> Indices:
    """Columns such as a patient's or a row's number, and the pedigree before PLINK's data."""
    grid = axis.grid
    ids = positions_of(label for label in grid.labels if _is_id(label, grid))
    return np.concatenate([ids, plink.pedigree(grid, predictors=predictors), _row_numbers(axis)])


def _is_id(label: Label, grid: Grid) -> bool:
    """Numbers of a declared type are data, unless they are the only ids that there are."""
    if label.typed and label.is_numeric:
        return label.is_key and not grid.has_index
    return label.names_samples


def _row_numbers(axis: Axis) -> Indices:
    """Columns that count the rows: under such a name, or under any before the ids."""
    if axis.grid.typed:
        return NOWHERE
    labels, first_id = axis.grid.labels, min(positions_of(axis.labels), default=0)
    before = [x for x in labels if x.position is not None and x.position < first_id]
    counters = [x for x in before if counts_from(x.values) is not None]
    return positions_of([*counters, *(label for label in labels if label.is_key)])


def totals(axis: Axis, numbers: View) -> Indices:
    """The last row, if it is called a total and holds the sums or means of those above it."""
    if not any(TOTAL.fullmatch(label.text[-1]) for label in axis.grid.labels):
        return NOWHERE
    rows = np.arange(axis.grid.shape[0])
    values = np.nan_to_num(numbers.subset(axis.positions[:3]).take(rows))
    sums, last = values[:, :-1].sum(axis=1), values[:, -1]
    fits = any(np.allclose(last, sums / k, 0.02, 0.01) for k in (1, max(len(rows) - 1, 1)))
    return rows[-1:] if fits else NOWHERE
