"""Excel and OpenDocument sheets, read by calamine and laid out as text is."""

from pathlib import Path
from typing import Any

from xysieve.core.errors import InputError, import_extra, listing
from xysieve.study.cells import as_text
from xysieve.study.grid import Grid
from xysieve.study.layout import find_layout
from xysieve.study.names import look_up, tidy
from xysieve.study.records import JOINT, Record
from xysieve.study.rows import GridBuilder, Hints, RowParser, take_head


def read_excel(path: Path, name: str, hints: Hints, sheet: str | None = None) -> Grid:
    """Read the named sheet, or the only one that holds a table."""
    calamine = import_extra("python_calamine", "excel", f"reading {name}")
    try:
        with path.open("rb") as file:
            rows = _sheet_rows(calamine.CalamineWorkbook.from_filelike(file), name, sheet)
    except calamine.CalamineError as error:
        raise InputError(f"{name} cannot be read as a workbook: {error}") from None
    # Cells that are stored as numbers have no decimal mark of their own.
    comma = hints.decimal == ","
    records = (
        Record(JOINT.join(_cell_text(cell, comma) for cell in row), number)
        for number, row in enumerate(rows, start=1)
    )
    head = take_head(records)
    builder = GridBuilder(RowParser.of(name, head, find_layout(head, name), hints))
    return builder.grid("Excel", builder.collect(head, records))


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
