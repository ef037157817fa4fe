"""Saying why two inputs' samples cannot be paired, and what would settle it."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import NoReturn

import numpy as np

from xysieve.core.errors import InputError, counted, listing, spelled
from xysieve.study.align.pairing import Pairing
from xysieve.study.infer.axes import Axis, Trust
from xysieve.study.infer.grid import Grid
from xysieve.study.infer.labels import counts_from

# A long table has few columns of values beside its labels.
_MOST_LONG_VALUES = 4

ONLY_SAMPLES = "--only-samples (only_samples in Python)"


def refuse_repeats(pairing: Pairing) -> None:
    """Refuse a shared id that either input has twice."""
    shared = pairing.keys[0][pairing.in_first]
    for axis, ids in zip((pairing.first, pairing.second), pairing.keys, strict=True):
        repeated = ids[ids.duplicated() & ids.isin(shared)].unique()
        if repeated.empty:
            continue
        refuse_long_format(axis.grid)
        places = np.flatnonzero(ids == repeated[0])
        if not axis.ids[places].has_duplicates:
            raise InputError(
                f"{axis.grid.name}: the ids {listing(axis.ids[places])} collide under "
                f"{spelled('match_ids', 'loose')}: keep one for each sample with {ONLY_SAMPLES}"
            )
        first, second = map(axis.place, axis.positions[places[:2]])
        raise InputError(
            f"{axis.grid.name} has repeated sample ids: "
            f"{listing(axis.ids[ids.isin(repeated)].unique())} (first in {first} and {second}): "
            "keep one of each, or give them ids of their own"
        )


def refuse_long_format(grid: Grid) -> None:
    """Refuse a table in which two columns of repeating labels say whose value each row holds."""
    rows, columns = grid.shape
    if columns - len(grid.labels) > _MOST_LONG_VALUES:
        return
    repeating = [label for label in grid.labels[:8] if 1 < label.values.nunique() <= 0.6 * rows]
    for a, b in combinations(repeating, 2):
        if len(set(zip(a.text, b.text, strict=True))) > 0.9 * rows:
            raise InputError(
                f"{grid.name} is in long format, with a row for each {a.name!r} and {b.name!r}: "
                "pivot it to one row for each sample and one column for each variable "
                "(pivot in pandas, pivot_wider in R)"
            )


def refuse_ambiguous(best: Pairing, other: Pairing) -> NoReturn:
    """Refuse inputs that share labels in two orientations."""
    side = "x_samples" if best.first.along != other.first.along else "y_samples"
    readings = [
        f"the {pairing.first.along} of {pairing.first.grid.name} and the {pairing.second.along} of "
        f"{pairing.second.grid.name} share {listing(pairing.first.ids[pairing.in_first], 2)}"
        for pairing in (best, other)
    ]
    raise InputError(
        f"it is ambiguous where the samples are: {', but also '.join(readings)}: "
        f"set {spelled(side, 'rows')} or {spelled(side, 'columns')}"
    )


def refuse_near_ids(pairing: Pairing, some_exact: bool) -> NoReturn:
    """Refuse to lose samples whose ids differ only in how they are written."""
    first = pairing.first.ids[pairing.in_first]
    second = pairing.second.ids[pairing.in_second]
    differing = np.flatnonzero(first != second)
    without = f", or {spelled('match_ids', 'exact')} to drop them" if some_exact else ""
    pairs = ", ".join(f"{first[i]!r} with {second[i]!r}" for i in differing[:3])
    raise InputError(
        f"{'' if some_exact else 'no shared samples as their ids are written, but '}"
        f"{len(differing):,} ids in {pairing.first.grid.name} and {pairing.second.grid.name} "
        f"nearly match: set {spelled('match_ids', 'loose')} to pair "
        f"{pairs}{' and so on' if len(differing) > 3 else ''}{without}"
    )


def refuse_unequal_lengths(first: Axis, second: Axis) -> NoReturn:
    """Refuse inputs that must pair by position and cannot."""
    for axis in (first, second):
        refuse_long_format(axis.grid)
    hint = ""
    for side, axis, other in [("y_samples", second, first), ("x_samples", first, second)]:
        if not axis.flipped and axis.grid.shape[1] == len(other.samples):
            hint = f": if {axis.grid.name} has them in columns, set {spelled(side, 'columns')}"
    raise InputError(
        f"{first.grid.name} has {counted(len(first.samples), 'sample')} and {second.grid.name} "
        f"has {len(second.samples):,}, and without ids they must pair by position"
        f"{hint if second.grid.name != 'covariates' else ''}"
    )


def refuse_disjoint(first: Sequence[Axis], second: Sequence[Axis]) -> NoReturn:
    """Refuse inputs that share no sample, and show what each has."""
    for axes in (first, second):
        refuse_long_format(axes[0].grid)
    for axis, other in [*product(first, second[:1]), *product(second, first[:1])]:
        pairing = Pairing.by_id(axis, other)
        if axis.trust is Trust.MAYBE and other.trust is Trust.IDS and pairing.share >= 0.5:
            column = axis.labels[0].name
            raise InputError(
                f"the column {column!r} of {axis.grid.name} holds the ids of {other.grid.name}, "
                f"but could be data: to pair by it, set {spelled('id_column', column)}"
            )
    for axis, other in [(first[0], second[0]), (second[0], first[0])]:
        if axis.trust is Trust.NUMBERING and counts_from(axis.values) is not None:
            fix = "a column of ids" if axis.grid.is_file else "the same index, or pass arrays"
            raise InputError(
                f"{axis.grid.name} has no sample ids, only a default index of "
                f"{counted(axis.length, 'row')}, so how it pairs with {other.grid.name} is "
                f"ambiguous: give both {fix}"
            )
    hint = ""
    for a, b in [(first[-1], second[-1]), (first[0], second[0])]:
        if a.along == b.along and a.trust is Trust.IDS and Pairing.by_id(a, b).count:
            hint = f" (if the {a.along} are samples, set {spelled('x_samples', a.along)})"
    raise InputError(f"no shared samples: {_labels_of(first)}; {_labels_of(second)}{hint}")


def _labels_of(axes: Sequence[Axis]) -> str:
    likeliest = {axis.along: axis for axis in reversed(axes) if len(axis.ids)}
    labels = [f"{along} {listing(likeliest[along].ids, 2)}" for along in sorted(likeliest)[::-1]]
    return f"{axes[0].grid.name} has {', and '.join(labels) or 'no numbers'}"
