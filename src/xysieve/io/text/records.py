"""Splitting text into records at a known delimiter, whatever quotes its cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from xysieve.core.errors import InputError

# Cells stay joined by one character, so that Arrow can split many records in one call.
JOINT = "\x1f"
_COMMENT = re.compile(r'[ "]*(#|!|```)')


class Record(NamedTuple):
    """One row of cells, with its line number and the bytes that it takes up in its file."""

    text: str
    line: int
    start: int = 0
    stop: int = 0

    @property
    def cells(self) -> list[str]:
        return [cell.strip() for cell in self.text.split(JOINT)]


def is_blank(text: str) -> bool:
    """Whether a line or a record holds nothing. Python counts the joint as white space."""
    return not text or text.isspace()


def is_comment(text: str) -> bool:
    """Whether a line or a record starts as comments do."""
    return _COMMENT.match(text) is not None


def filled_width(cells: list[str]) -> int:
    """The number of cells up to the last that is not blank."""
    return JOINT.join(cells).rstrip().count(JOINT) + 1


def split_records(lines: Iterable[str], delimiter: str, name: str) -> Iterator[Record]:
    """Make records of lines that still have their line ends."""
    number = offset = 0

    def counting() -> Iterator[str]:
        nonlocal number, offset
        for line in lines:
            number += 1
            offset += len(line) if line.isascii() else len(line.encode())
            yield line

    source, start = counting(), 0
    for line in source:
        first = number
        try:
            text = _joined(line, source, delimiter)
        except csv.Error:
            raise InputError(f"{name}, line {first}: a quotation mark is never closed") from None
        yield Record(text, first, start, offset)
        start = offset


def _joined(line: str, following: Iterator[str], delimiter: str) -> str:
    """Join a line's cells. The csv module sees only the part of the line that has quotes."""
    if delimiter == " ":
        line = single_spaced(line).strip()
    last_quote = line.rfind('"')
    if last_quote < 0:
        return line.rstrip("\r\n").replace(delimiter, JOINT)
    end = line.find(delimiter, last_quote)
    quoted, rest = (line, "") if end < 0 else (line[:end], line[end:].rstrip("\r\n"))
    if quoted.count('"') % 2 and not is_comment(line):  # a cell may go on in the next line
        reader = csv.reader(
            chain([line], following), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        return JOINT.join(next(reader))
    cells = next(csv.reader([quoted], delimiter=delimiter, skipinitialspace=True))
    return JOINT.join(cells) + rest.replace(delimiter, JOINT)


def single_spaced(line: str) -> str:
    line = line.replace("\t", " ").replace("\N{NO-BREAK SPACE}", " ")
    return re.sub(r'("[^"]*")| +', lambda run: run[1] or " ", line) if "  " in line else line
