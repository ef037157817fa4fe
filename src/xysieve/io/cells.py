"""Turning the text of cells into numbers, and typed values into text."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xysieve.core.arrays import Array, Floats, Mask

MISSING = frozenset(
    {"", ".", "na", "n/a", "n.a.", "nan", "-nan", "null", "#n/a", "#na", "<na>"}
    # cBioPortal's codes:
    | {"[not available]", "[not applicable]", "[not evaluated]", "[unknown]", "[discrepancy]"}
    | {"[pending]", "[completed]", "[null]", "[not reported]"}
)
# Among numbers these are gaps too. Among words they may well be categories. Most are INSDC's.
GAP_WORDS = (
    r"none|unknown|missing(:.*)?|restricted access|'?--"
    r"|not[ _](applicable|available|collected|provided|reported)"
)
_GAP_WORD = re.compile(GAP_WORDS, re.IGNORECASE)

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$"
_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
# Spreadsheets in many countries part thousands by a space that does not break.
_SPELLINGS = {"−": "-", "true": "1", "false": "0", "\xa0": "", "\u202f": ""}
_SWAP_MARKS = bytes.maketrans(b",.", b".,")

NUMBER = re.compile(r"[+−-]?(\d[\d.,\xa0\u202f]*|[.,]\d+)([eE][+-]?\d+)?")
WHOLE = re.compile(r"\d+(\.0)?")
# Text that was meant as a measurement: "<0.5", "12%", "(3.1)", "5 mg", "-inf", "#DIV/0!".
NUMBER_LIKE = re.compile(
    r"[<>≤≥=~(+−–$€£\s-]*(\d[\d.,'’\s]*|[.,]\d+|inf|infinity)(e[+-]?\d+)?"
    r"([%)$€£\s-]*|\s[^\d\s]{1,6}|[mµunk]?[glm])|#[A-Z/0]+[!?]|[<>] ?[LU]?LO[DQ]",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Notation:
    """How numbers are written. Only a mark that the user `stated` settles what ``1,234`` is."""

    decimal: str = "."
    stated: bool = False
    gaps: frozenset[str] = MISSING  # in lower case
    gap_code: float | None = None  # a number that stands for a gap


def is_gap(cell: str) -> bool:
    """Whether a cell among numbers spells a missing value."""
    return cell.lower() in MISSING or _GAP_WORD.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a gap."""
    return not (NUMBER.fullmatch(cell) or is_gap(cell))


def as_text(value: object) -> str:
    """Write a typed value as its user would: 7 rather than 7.0, and nothing for a gap."""
    if isinstance(value, str):
        return value
    if isinstance(value, tuple):
        return " ".join(map(as_text, value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if pd.isna(value) is True:
        return ""
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value).removesuffix(".0")


def parse_numbers(
    cells: pa.Array, notation: Notation, skip: Mask | None = None
) -> tuple[Floats, Mask]:
    """Parse strings, correctly rounded, and mark the cells that are neither finite nor gaps.

    Those, the gaps and the skipped cells are NaN.
    """
    if notation.decimal == ",":
        cells = _swap_marks(cells)
    gaps = _usual_gaps(cells)
    cells = _hide(cells, gaps if skip is None else gaps | skip)
    try:
        values, non_numbers = _cast(cells), np.zeros(len(cells), dtype=bool)
    except pa.ArrowInvalid:
        values, non_numbers = _parse_untidy(cells, notation)
    infinite = np.isinf(values)
    values[infinite] = np.nan
    if notation.gap_code is not None:
        values[values == notation.gap_code] = np.nan
    return values, non_numbers | infinite


def _usual_gaps(cells: pa.Array) -> Mask:
    """Look up only the cells whose length fits, which is much faster than looking up all."""
    lengths = pc.binary_length(cells).to_numpy()
    gaps = lengths == 0
    short = np.flatnonzero((lengths == 2) | (lengths == 4))
    gaps[short] = _mask(pc.is_in(cells.take(short), pa.array(["NA", "null", "#N/A"])))
    return gaps


def _parse_untidy(cells: pa.Array, notation: Notation) -> tuple[Floats, Mask]:
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    spellings = [gap.encode() for gap in notation.gaps]
    if notation.decimal == ",":
        spellings = [gap.translate(_SWAP_MARKS) for gap in spellings]
    gaps = _mask(pc.is_in(cells, pa.array(spellings, pa.string()))) | _mask(cells.is_null())
    cells = _hide(cells, gaps)
    with suppress(pa.ArrowInvalid):
        _cast(cells[:1000])  # a cast that fails on most cells is slow
        return _cast(cells), np.zeros(len(cells), dtype=bool)
    grouped = _mask(pc.match_substring_regex(cells, _THOUSANDS))
    if grouped.any():
        if not notation.stated:
            grouped &= _mask(pc.match_substring_regex(cells, "[,.].*[,.]"))
        cells = pc.if_else(grouped, pc.replace_substring(cells, ",", ""), cells)
    for spelling, plain in _SPELLINGS.items():
        cells = pc.replace_substring(cells, spelling, plain)
    numbers = _mask(pc.match_substring_regex(cells, _NUMBER))
    return _cast(_hide(cells, ~numbers)), ~(numbers | gaps)


def _cast(cells: pa.Array) -> Floats:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def _mask(flags: pa.Array) -> Mask:
    return flags.fill_null(False).to_numpy(zero_copy_only=False, writable=True)


def _hide(cells: pa.Array, hidden: Mask) -> pa.Array:
    """Make these cells null, and no others, without copying the text."""
    visible = pa.py_buffer(np.packbits(~hidden, bitorder="little"))
    return pa.Array.from_buffers(cells.type, len(cells), [visible, *cells.buffers()[1:]])


def _swap_marks(cells: pa.Array) -> pa.Array:
    valid, offsets, text = cells.buffers()
    swapped = pa.py_buffer(text.to_pybytes().translate(_SWAP_MARKS))
    return pa.Array.from_buffers(cells.type, len(cells), [valid, offsets, swapped])


def parse_values(values: Array, decimal: str | None = None) -> tuple[Floats, Mask, pa.Array]:
    """Parse a matrix of Python objects as its text would be. Also gives the non-numbers' text."""
    cells = pa.array([as_text(value) for value in values.ravel()], pa.string())
    numbers, non_numbers = parse_numbers(cells, Notation(decimal or ".", decimal is not None))
    shape = values.shape
    return numbers.reshape(shape), non_numbers.reshape(shape), cells.filter(non_numbers)
