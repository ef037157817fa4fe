"""Excel and OpenDocument sheets, read by calamine and turned into records of text."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from xysieve.core.errors import InputError, listing
from xysieve.io.cells import as_text
from xysieve.io.contents import Request
from xysieve.io.names import look_up, tidy
from xysieve.io.text.records import JOINT, Record

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

Sheet = Iterator[Record]


def find(name: str) -> Path | None:
    """The file, if a name such as ``book.xlsx::Traits`` also gives a sheet."""
    file, _, sheet = name.partition("::")
    return Path(file).expanduser() if sheet and file.lower().endswith(WORKBOOKS) else None


def read(path: Path, request: Request) -> Sheet:
    """Read the named sheet, or the only one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    name = request.name
    sheet = name.partition("::")[2] if find(name) else None
    try:
        with path.open("rb") as file:
            rows = _sheet_rows(CalamineWorkbook.from_filelike(file), name, sheet)
    except CalamineError as error:
        raise InputError(f"{name} cannot be read as a workbook: {error}") from None
    comma = request.decimal == ","  # cells stored as numbers have no decimal mark of their own
    for number, row in enumerate(rows, start=1):
        yield Record(JOINT.join(_cell_text(cell, comma) for cell in row), number)


def _cell_text(cell: object, comma: bool) -> str:
    return as_text(cell).replace(".", ",") if comma and isinstance(cell, float) else as_text(cell)


def _sheet_rows(workbook: Any, name: str, sheet: str | None) -> list[list[object]]:
    names = workbook.sheet_names
    if sheet is not None:
        names = [names[look_up([sheet], tidy(names), name, "sheet")[0]]]
    sheets = {
        n: workbook.get_sheet_by_name(n, load_merged_cells=False).to_python(skip_empty_area=False)
        for n in names
    }
    tables = [n for n, rows in sheets.items() if _rows_with_numbers(rows) > 2]
    tables = tables or [n for n, rows in sheets.items() if rows] or names[:1]
    if len(tables) > 1:
        example = f"{name}::{tables[0]}"
        raise InputError(f"{name} has the sheets {listing(tables)}: name one, as in {example}")
    return sheets[tables[0]]


def _rows_with_numbers(rows: list[list[object]]) -> int:
    return sum(any(isinstance(cell, int | float) for cell in row) for row in rows)
