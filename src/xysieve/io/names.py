"""Tidying, numbering and looking up the names of rows and columns."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xysieve.core.errors import InputError, listing
from xysieve.io.cells import as_text

_FEW = 1000  # names, for which a set is quicker than pandas


def tidy(names: Iterable[str]) -> pd.Index:
    """Strip padding, and compose accents, which macOS stores as separate characters."""
    return pd.Index([unicodedata.normalize("NFC", name.strip()) for name in names], dtype=object)


def header_of(columns: pd.Index) -> pd.Index:
    """Column names as text."""
    if columns.inferred_type == "string" and not columns.hasnans:
        return columns.rename(None)
    write = str if columns.dtype.kind in "iu" and not columns.hasnans else as_text
    return pd.Index([*map(write, columns.tolist())], dtype=object)


def fold(name: str) -> str:
    """A name without its letter case and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def make_unique(names: pd.Index) -> pd.Index:
    """Number repeats as ``A``, ``A.1``, ``A.2``, and call blank names ``unnamed``."""
    if len(names) <= _FEW and len({*names.array, ""}) > len(names):  # they are unique already
        return names
    values = pd.Series(names.array, copy=False)
    if (blank := values == "").any():
        values = values.mask(blank, "unnamed")
    repeats = values[values.duplicated()]
    pa.default_memory_pool().release_unused()  # the hash table of a million names is large
    if repeats.empty:
        return pd.Index(values.array) if blank.any() else names
    taken = set(values[values.str.contains(r"\.\d+$")])
    counts = dict.fromkeys(repeats, 0)

    def renamed(name: str) -> str:
        counts[name] += 1
        while f"{name}.{counts[name]}" in taken:
            counts[name] += 1
        return f"{name}.{counts[name]}"

    values = values.copy()
    values.iloc[repeats.index] = [renamed(name) for name in repeats]
    return pd.Index(values.array)


def default_names(prefix: str, count: int) -> pd.Index:
    """``x0``, ``x1`` and so on."""
    names = pc.binary_join_element_wise(prefix, pa.array(np.arange(count)).cast(pa.string()), "")
    return pd.Index(names.to_numpy(zero_copy_only=False), dtype=object, copy=False)


def look_up(wanted: Sequence[str], names: pd.Index, owner: str, noun: str) -> list[int]:
    """The positions of names that a user typed, in whatever letter case if that is unambiguous."""
    exact = {name: position for position, name in enumerate(names)}
    folded = pd.Series(range(len(names)), index=[fold(name) for name in names])
    loose = folded[~folded.index.duplicated(keep=False)].to_dict()
    found = {name: exact.get(name, loose.get(fold(name), -1)) for name in wanted}
    if absent := [name for name, position in found.items() if position < 0]:
        close = get_close_matches(absent[0], list(exact))
        hint = f"did you mean {listing(close)}?" if close else f"it has {listing(names) or 'none'}"
        raise InputError(f"{owner} has no {noun} {listing(absent)}: {hint}")
    return list(dict.fromkeys(found.values()))


def natural_order(name: str) -> list[tuple[int, int | str]]:
    """A sort key that puts chr2 before chr10, and numbers before letters."""
    parts = re.findall(r"[0-9]+|[^0-9]+", name)
    return [(0, int(part)) if "0" <= part[0] <= "9" else (1, part) for part in parts]
