"""Finding a model's predictors in a new table: by name or, if it has none, by position."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from xysieve.core.arrays import Indices
from xysieve.core.errors import InputError, counted, listing
from xysieve.io.stores import as_indices
from xysieve.study.new_samples.alleles import without_alleles
from xysieve.study.new_samples.trained import Marks, Trained, marks_of
from xysieve.study.table import Table


def find_predictors(table: Table, trained: Trained) -> Indices:
    """The table's variables for them, in the model's order."""
    return (_by_position if table.given_names is None else _by_name)(table, trained)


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
        wanted = [
            without_alleles(x) for x, lacks in zip(trained.names, absent, strict=True) if lacks
        ]
        if table.grid.numbers.holds_genotypes:
            variables[absent] = _places(table.names, wanted)
        elif table.grid.is_plink:
            variables[absent] = _places(table.names.map(without_alleles), wanted)
    if lacking := [x for x, place in zip(trained.names, variables, strict=True) if place < 0]:
        raise InputError(
            f"{table.grid.name} lacks {counted(len(lacking), 'predictor')} that the model uses: "
            f"{listing(lacking, 10)}"
        )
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
    present = pd.Series(np.flatnonzero(written.isin([*trained.namesakes, *written[variables]])))
    bearers = {name: x.to_numpy() for name, x in present.groupby(written[present.to_numpy()])}
    same_order = _in_training_order(table, trained)
    for k, (own, variable) in enumerate(zip(trained.names, variables, strict=True)):
        name = bearing.get(own, written[variable] if variable >= 0 else own)
        namesakes, candidates = trained.namesakes.get(name, {}), bearers.get(name, ())
        if len(candidates) == 0 or (len(candidates) == 1 and all(x in written for x in namesakes)):
            continue
        marked = _told_apart(own, namesakes, marks_of(table.annotations_of(candidates)))
        if marked is None and not same_order:
            raise InputError(
                f"the name {name!r} repeats, and nothing in {table.grid.name} shows which one the "
                "model uses: keep the predictors and their order as in training, or number the "
                f"repeats as they were ({name}, {name}.1)"
            )
        variables[k] = variable if marked is None else candidates[marked]


def _in_training_order(table: Table, trained: Trained) -> bool:
    places = trained.landmarks | dict(zip(trained.names, trained.positions, strict=True))
    known = {name: at for name, at in places.items() if at is not None}
    same_width = table.shape[1] == trained.width
    return same_width and list(table.features[list(known.values())]) == list(known)


def _told_apart(own: str, namesakes: dict[str, Marks], candidates: list[Marks]) -> int | None:
    """The only candidate with annotations, all together or one alone, that only `own` had."""
    shared = [x for x in namesakes.get(own, ()) if x in candidates[0]]

    def like_own(side: Iterable[Marks], columns: list[str]) -> list[int]:
        wanted = [namesakes[own][x] for x in columns]
        return [k for k, marks in enumerate(side) if [marks[x] for x in columns] == wanted]

    for columns in [shared, *([x] for x in shared)] if shared else ():
        found = like_own(candidates, columns)
        if len(found) == len(like_own(namesakes.values(), columns)) == 1:
            return found[0]
    return None
