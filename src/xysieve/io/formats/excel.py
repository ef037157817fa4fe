"""Excel and OpenDocument sheets, read by calamine and turned into records of text."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from xysieve.core.errors import InputError, listing
from xysieve.io.cells import as_text
from xysieve.io.contents import Request
from xysieve.io.names import look_up, tidy
from xysieve.io.text.records import JOINT, Record

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

Sheet = Iterator[Record]

# calamine takes memory for every cell between a sheet's first and last, filled or not. It is
# given no sheet that spans more than so many cells, unless its XML has a byte for each.
_MOST_EMPTY_CELLS = 1 << 21
_DECLARED_END = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*><[vif]')


class _Cells(NamedTuple):
    """The rectangle of a sheet that holds anything."""

    rows: list[list[object]]
    top: int  # the rows of the sheet above it


def find(name: str) -> Path | None:
    """The file, if a name such as ``book.xlsx::Traits`` also gives a sheet."""
    file, _, sheet = name.partition("::")
    return Path(file).expanduser() if sheet and file.lower().endswith(WORKBOOKS) else None


def read(path: Path, request: Request) -> Sheet:
    """Read the named sheet, or the only one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            rows, top = _table(CalamineWorkbook.from_filelike(file), path, request.name)
    except CalamineError as error:
        raise InputError(f"{request.name} cannot be read as a workbook: {error}") from None
    comma = request.decimal == ","  # cells stored as numbers have no decimal mark of their own
    for number, row in enumerate(rows, start=top + 1):
        yield Record(JOINT.join(_cell_text(cell, comma) for cell in row), number)


def _cell_text(cell: object, comma: bool) -> str:
    return as_text(cell).replace(".", ",") if comma and isinstance(cell, float) else as_text(cell)


def _table(workbook: Any, path: Path, name: str) -> _Cells:
    names = workbook.sheet_names
    if find(name):
        names = [names[look_up([name.partition("::")[2]], tidy(names), name, "sheet")[0]]]
    with suppress(zipfile.BadZipFile, KeyError, ElementTree.ParseError):  # it is no .xlsx
        _refuse_far_cells(path, names, name)
    sheets = {sheet: _cells(workbook, sheet) for sheet in names}
    tables = [sheet for sheet in names if _rows_with_numbers(sheets[sheet].rows) > 2]
    tables = tables or [sheet for sheet in names if sheets[sheet].rows] or names[:1]
    if len(tables) > 1:
        example = f"{name}::{tables[0]}"
        raise InputError(f"{name} has the sheets {listing(tables)}: name one, as in {example}")
    return sheets[tables[0]]


def _rows_with_numbers(rows: list[list[object]]) -> int:
    return sum(any(isinstance(cell, int | float) for cell in row) for row in rows)


def _cells(workbook: Any, name: str) -> _Cells:
    """A sheet in which each merged cell has its value. A title across the table stays one cell."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merges = workbook.get_sheet_by_name(name, load_merged_cells=False), []
    rows, (top, left) = sheet.to_python(), sheet.start or (0, 0)
    for (first_row, first), (last_row, last) in merges:
        if first_row < top or not left <= first < left + sheet.width:
            continue  # it lies outside all that is filled
        merged = rows[first_row - top : last_row - top + 1]
        columns = range(first - left, min(last - left + 1, sheet.width))
        if merged and merged[0].count("") < sheet.width - 1:
            for row in merged:
                row[columns.start : columns.stop] = [merged[0][columns.start]] * len(columns)
    return _Cells(rows, top)


def _refuse_far_cells(path: Path, sheets: list[str], name: str) -> None:
    """Refuse a sheet of an .xlsx file in which a cell lies far from the others."""
    with zipfile.ZipFile(path) as book:
        for sheet, member in _members(book, sheets):
            most = max(_MOST_EMPTY_CELLS, book.getinfo(member).file_size)
            with book.open(member) as xml:
                declared = _DECLARED_END.search(start := xml.read(4096))
                if declared and _column_number(declared[1]) * int(declared[2]) <= most:
                    continue
                cells = _FILLED_CELL.findall(start + xml.read())
            places = [(_column_number(letters), int(row)) for letters, row in cells]
            width, height = (max(x) - min(x) + 1 for x in zip(*places or [(0, 0)], strict=True))
            if width * height > most:
                farthest = b"".join(cells[places.index(max(places, key=sum))]).decode()
                raise InputError(
                    f"{name}: the cell {farthest} of the sheet {sheet!r} lies far from the table: "
                    "clear it"
                )


def _members(book: zipfile.ZipFile, sheets: list[str]) -> Iterator[tuple[str, str]]:
    """These sheets, each with the file that holds it within the workbook."""
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    for sheet in ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        for key, link in sheet.attrib.items():
            if key.endswith("}id") and sheet.attrib["name"] in sheets:
                yield sheet.attrib["name"], "xl/" + targets[link].removeprefix("/xl/")


def _column_number(letters: bytes) -> int:
    """1 for A, and 27 for AA."""
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(letters[::-1]))
