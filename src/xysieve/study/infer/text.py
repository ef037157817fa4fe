"""The grid of a text file or a sheet, with the dialects of GEO, GCT and PLINK."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from xysieve.core.errors import InputError
from xysieve.io.contents import Request
from xysieve.io.formats.excel import Sheet
from xysieve.io.stores import Store, collected
from xysieve.io.text.files import TextFile, TextRows, stays_in_file
from xysieve.io.text.records import Record, is_blank, is_comment, split_records
from xysieve.study.infer import header, plink
from xysieve.study.infer.builder import GridBuilder, Head
from xysieve.study.infer.grid import Grid

_GEO_START, _GEO_END = "!series_matrix_table_begin", "!series_matrix_table_end"
_GCT_GAP = -666
_DELIMITER_NAMES = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}


def sheet_grid(records: Sheet, request: Request) -> Grid:
    """Lay out a sheet as text is."""
    builder = GridBuilder(Head.of(header.take_head(records), request.name), request)
    numbers = collected(builder.numbers(records), builder.parser.layout.width)
    return replace(builder.grid("Excel", numbers), is_sheet=True)


def text_grid(file: TextFile) -> Grid:
    """Read a text table in one pass. The numbers of a large, long one stay in the file."""
    path, request, rest = file.path, file.request, file.lines()
    name, lines = request.name, _first_lines(rest)
    delimiter = header.find_delimiter(lines)
    records = split_records(chain(lines, rest), delimiter, name)
    first = header.take_head(records)
    size = _gct_size(first)
    if is_geo := any(line.startswith(_GEO_START) for line in lines):
        _refuse_empty_series(first, name)
        records = _to_end_marker(first, records, name)
    plink.refuse_probabilities(first, name)
    head = Head.of(first[2:] if size else first, name)
    layout = plink.with_header(head.layout, head.records, path, request.plink)
    gap_code = _GCT_GAP if size else None
    builder = GridBuilder(replace(head, layout=layout), request, delimiter == ";", gap_code)
    chunks = builder.numbers(records)
    if stays_in_file(file, first[-1], layout.width) and not head.above:
        for _ in chunks:
            pass  # the builder notes the labels, and where each row lies
        numbers: Store = TextRows.of(path, delimiter, builder.parser, builder.places[:, 1:])
    else:
        numbers = collected(chunks, layout.width)
    grid = builder.grid(f"{_DELIMITER_NAMES[delimiter]}-separated text", numbers)
    if is_geo:
        return replace(grid, format="GEO series matrix", samples_in="columns")
    return _as_gct(grid, *size) if size else grid


def _first_lines(file: Iterator[str]) -> list[str]:
    lines, count = [], 0
    for line in file:
        lines.append(line)
        if not (is_blank(line) or is_comment(line)):
            count += 1 + len(line) // 100_000  # a very long line counts as several
        if count >= header.HEAD_RECORDS and len(lines) > 5:
            break
    return lines


def _refuse_empty_series(head: list[Record], name: str) -> None:
    if sum(not (is_blank(record.text) or is_comment(record.text)) for record in head) < 2:
        raise InputError(
            f"{name} describes the samples, but its table of values is empty: use the series' "
            "supplementary files, where GEO keeps sequencing counts"
        )


def _to_end_marker(head: list[Record], rest: Iterable[Record], name: str) -> Iterator[Record]:
    if any(record.text.startswith(_GEO_END) for record in head):
        return
    record = head[-1]
    for record in rest:
        if record.text.startswith(_GEO_END):
            return
        yield record
    raise InputError(f"{name} is cut short: it ends at line {record.line}, before {_GEO_END}")


def _gct_size(head: list[Record]) -> list[int]:
    """The counts in a GCT file's second line, or nothing for another file."""
    if len(head) < 2 or head[0].text.strip() not in ("#1.2", "#1.3"):
        return []
    counts = head[1].text.split()
    return list(map(int, counts)) if len(counts) in (2, 4) and "".join(counts).isdecimal() else []


def _as_gct(grid: Grid, features: int, samples: int, columns: int = 1, rows: int = 0) -> Grid:
    found = grid.shape[0] - rows, grid.shape[1] - columns - 1
    if found != (features, samples):
        raise InputError(
            f"{grid.name} is cut short or was edited: line 2 promises {features:,} features and "
            f"{samples:,} samples, and it holds {found[0]:,} and {found[1]:,}"
        )
    if grid.row_names is not grid.label_at(0):
        raise InputError(f"{grid.name} is no GCT file: its first column must name the features")
    described = grid.setting_apart(range(rows), range(columns + 1))
    return replace(described, format="GCT", samples_in="columns")
