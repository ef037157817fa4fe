"""Finding a model's predictors in a new table: by name or, if it has none, by position."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress
from typing import Any

import numpy as np
import pandas as pd

from xysieve.core.arrays import Floats, Indices
from xysieve.core.errors import InputError, counted, listing
from xysieve.io.stores import as_indices
from xysieve.study.genome import groups_of
from xysieve.study.new_samples.alleles import without_alleles
from xysieve.study.new_samples.trained import Marks, Trained, marks_of
from xysieve.study.table import Table

DISPENSABLE = 0.05  # of a model, which may lean a little on each of thousands of predictors


def find_predictors(table: Table, trained: Trained, influence: Floats | None = None) -> Indices:
    """The table's variables for them, in the model's order.

    Given each one's share in the model, a few minor ones may be absent. They get −1.
    """
    variables = (_by_position if table.given_names is None else _by_name)(table, trained)
    absent = variables < 0
    if absent.any() and (influence is None or influence[absent].sum() > DISPENSABLE):
        raise InputError(
            f"{table.grid.name} lacks {counted(int(absent.sum()), 'predictor')} that the model "
            f"uses: {listing(compress(trained.names, absent), 10)}"
        )
    return variables


def _by_position(table: Table, trained: Trained) -> Indices:
    if table.shape[1] != trained.width:
        raise InputError(
            f"{table.grid.name} has {counted(table.shape[1], 'predictor')} without names, and the "
            f"model was fitted on {trained.width:,}"
        )
    return as_indices(table.feature_positions)[trained.positions]


def _by_name(table: Table, trained: Trained) -> Indices:
    variables = _places(table.names, trained.names)
    _settle_repeats(table, trained, variables)
    if (absent := variables < 0).any():  # a .raw file names a variant with its allele
        wanted = [*map(without_alleles, compress(trained.names, absent))]
        if table.grid.numbers.holds_genotypes:
            variables[absent] = _places(table.names, wanted)
        elif table.grid.is_plink:
            variables[absent] = _places(table.names.map(without_alleles), wanted)
    return variables


def _places(names: pd.Index, wanted: Sequence[str]) -> Indices:
    """Where each wanted name is, or −1 unless it is there just once."""
    found = np.flatnonzero(names.isin(wanted))
    found = found[~names[found].duplicated(keep=False)]
    return np.append(found, -1)[names[found].astype(object).get_indexer(wanted)]


def _settle_repeats(table: Table, trained: Trained, variables: Indices) -> None:
    """Correct the `variables` whose names repeat, here or in training.

    Their numbers follow the table's order, so they count only if that is the order of training.
    """
    written = table.given_names
    assert written is not None
    bearing = {own: name for name, bearers in trained.namesakes.items() for own in bearers}
    labels = written.tolist()
    wanted = [
        bearing.get(own, labels[variable] if variable >= 0 else own)
        for own, variable in zip(trained.names, variables, strict=True)
    ]
    bearers: dict[str, list[int]] = {}
    for at in np.flatnonzero(written.isin(wanted)).tolist():
        bearers.setdefault(labels[at], []).append(at)
    present = set(labels)
    doubtful = {
        name: places
        for name, places in bearers.items()
        if len(places) > 1 or not present.issuperset(trained.namesakes.get(name, ()))
    }
    places = np.array([*chain(*doubtful.values())], np.intp)
    marks = dict(zip(places.tolist(), marks_of(table.annotations_of(places)), strict=True))
    settled: dict[str, int] = {}
    for name, candidates in doubtful.items():
        settled |= _told_apart(trained.namesakes.get(name, {}), {x: marks[x] for x in candidates})
    same_order = bool(doubtful) and _in_training_order(table, trained)
    for k, (own, name) in enumerate(zip(trained.names, wanted, strict=True)):
        if own in settled:
            variables[k] = settled[own]
        elif name in doubtful and not same_order:
            raise InputError(
                f"the name {name!r} repeats, and nothing in {table.grid.name} shows which one the "
                "model uses: keep the predictors and their order as in training, or number the "
                f"repeats as they were ({name}, {name}.1)"
            )


def _in_training_order(table: Table, trained: Trained) -> bool:
    """Whether the table has the features of training, or holds them as one group of `by`."""
    places = trained.landmarks | dict(zip(trained.names, trained.positions, strict=True))
    known = {name: at for name, at in places.items() if at is not None}
    parts = [table.features]
    if table.shape[1] > trained.width and (first := next(iter(known))) in table.features:
        groups = (groups_of(column).codes for _, column in table.annotations.items())
        parts = [table.features[x == x[table.features.get_loc(first)]] for x in groups]
    return any(
        len(part) == trained.width and list(part[list(known.values())]) == list(known)
        for part in parts
    )


def _told_apart(namesakes: dict[str, Marks], candidates: dict[int, Marks]) -> dict[str, int]:
    """For each namesake, the only candidate with annotations that it alone had.

    They are compared all together or, failing that, one at a time.
    """
    shared = [x for x in next(iter(namesakes.values()), ()) if x in next(iter(candidates.values()))]

    def alone(side: dict[Any, Marks], columns: list[str]) -> dict[tuple[str, ...], Any]:
        keys = [tuple(marks[x] for x in columns) for marks in side.values()]
        counts = Counter(keys)
        return {key: bearer for key, bearer in zip(keys, side, strict=True) if counts[key] == 1}

    settled: dict[str, int] = {}
    for columns in [shared, *([x] for x in shared)] if shared else ():
        before, now = alone(namesakes, columns), alone(candidates, columns)
        settled = {before[key]: now[key] for key in before.keys() & now.keys()} | settled
    return settled
