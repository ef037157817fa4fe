"""Tables as tab-separated text that is exact, and safe to open in a spreadsheet."""

import io
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from xysieve.core.threads import in_order

# A leading apostrophe stops a spreadsheet from running a cell. Text that already has some before
# such a character gains one more, so that the rule can be undone. Numbers and lone signs are safe.
_FORMULA = r"(?s)^('*\s*[=+\-@].+|'*[\t\r].*)$"
_NUMBER = r"^[+\-]\d*\.?\d+([eE][+\-]?\d+)?$"
_SIGNS = b"=+-@\t\r"  # a formula has one of them
_ROWS_AT_ONCE = 25_000
_TYPES = {"text": pa.string(), "float": pa.float64(), "integer": pa.int64(), "boolean": pa.bool_()}


def column_types(frame: pd.DataFrame) -> list[list[str]]:
    """Each column's name, and what it must be read back as."""
    kinds = {"f": "float", "i": "integer", "u": "integer", "b": "boolean"}
    return [[str(name), kinds.get(dtype.kind, "text")] for name, dtype in frame.dtypes.items()]


def _text(column: pd.Series | pd.Index) -> pa.Array:
    text = pa.array(column.astype("string[pyarrow]"))
    return pc.fill_null(text, "").cast(pa.string())


def run_together(text: pa.Array) -> bytes:
    """The bytes of all cells."""
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    whole = pa.ListArray.from_arrays([0, len(text)], text.cast(pa.binary()))
    return pc.binary_join(whole, b"")[0].as_py()


def _has_any(text: pa.Array, characters: bytes) -> bool:
    """Far faster than a pattern on each cell, and most columns need no more."""
    whole = run_together(text)
    return any(character in whole for character in characters)


def _is_formula(text: pa.Array) -> pa.Array:
    return pc.and_not(
        pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NUMBER)
    )


def guarded_names(frame: pd.DataFrame) -> list[str]:
    """The exact spelling of all text that gets an apostrophe."""
    columns = [frame.iloc[:, k] for k, dtype in enumerate(frame.dtypes) if dtype.kind not in "fiub"]
    texts = (x for x in map(_text, [frame.columns, *columns]) if _has_any(x, _SIGNS))
    return [name for text in texts for name in text.filter(_is_formula(text)).unique().to_pylist()]


def text_cells(column: pd.Series | pd.Index) -> pa.Array:
    """Quoted where need be, and safe in a spreadsheet."""
    text = _text(column)
    if not _has_any(text, b'\t\r\n"' + _SIGNS):
        return text
    text = pc.if_else(_is_formula(text), pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, '[\t\r\n"]'), quoted, text)


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind not in "fiub":
        return text_cells(column)
    values = pa.array(column, from_pandas=True)
    if column.dtype.kind == "b":
        values = pc.if_else(values, "True", "False")
    return pc.fill_null(values.cast(pa.string()), "NA")


def header_line(columns: pd.Index) -> bytes:
    return "\t".join(text_cells(columns).to_pylist()).encode()


def tsv_chunks(frame: pd.DataFrame, threads: int = 1) -> Iterator[bytes]:
    """UTF-8 text, with as many digits as it takes to read each number back exactly."""
    yield header_line(frame.columns) + b"\n"
    parts = (frame.iloc[at : at + _ROWS_AT_ONCE] for at in range(0, len(frame), _ROWS_AT_ONCE))
    yield from in_order(_lines, parts, threads) if threads > 1 else map(_lines, parts)


def _lines(frame: pd.DataFrame) -> bytes:
    cells = [_cells(column) for _, column in frame.items()]
    cells[-1] = pc.binary_join_element_wise(cells[-1], "", "\n")
    return run_together(pc.binary_join_element_wise(*cells, "\t"))


def read_tsv(data: bytes, types: list[list[str]], guarded: list[str]) -> pd.DataFrame:
    """Read back a table with these column names and types."""
    places = [str(place) for place in range(len(types))]
    kinds = [_TYPES[kind] for _, kind in types]
    table = csv.read_csv(
        io.BytesIO(data),
        csv.ReadOptions(column_names=places, skip_rows_after_names=1, block_size=2**26),
        csv.ParseOptions(delimiter="\t", newlines_in_values=True),
        csv.ConvertOptions(column_types=dict(zip(places, kinds, strict=True))),
    )
    frame, exact = table.to_pandas(), {f"'{name}": name for name in guarded}
    for place, (_, kind) in zip(places, types, strict=True):
        if kind == "text" and exact:
            frame[place] = frame[place].replace(exact)
        elif kind == "boolean" and table[place].null_count:
            frame[place] = frame[place].astype("boolean")
    return frame.set_axis([name for name, _ in types], axis=1)
