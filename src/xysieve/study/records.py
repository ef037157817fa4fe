"""Splitting text into records, whatever separates and quotes its cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from statistics import mode
from typing import NamedTuple

from xysieve.core.errors import InputError

# Cells stay joined by one character, so that Arrow can split many records in one call.
JOINT = "\x1f"
HEAD_RECORDS = 60

_DELIMITERS = "\t;,| "
_QUOTED = re.compile(r'"(?<![^\s,;|]")[^"]*"(?:"[^"]*")*')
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


def find_delimiter(lines: Iterable[str]) -> str:
    """The delimiter that splits the most lines alike. A space stands for any run of blanks."""
    lines = [line for line in lines if not is_blank(line)]
    lines = [line for line in lines if not is_comment(line)] or lines
    unquoted = _QUOTED.sub("_", "".join(lines))
    lines = [line.rstrip(" \r\n") for line in io.StringIO(unquoted, newline="")][:HEAD_RECORDS]

    def agreement(delimiter: str) -> int:
        if delimiter == " ":
            counts = [_single_spaced(line).strip().count(" ") for line in lines]
        else:
            counts = [line.count(delimiter) for line in lines]
        usual = mode(reversed(counts)) if counts else 0
        alike = sum(count > 0 and count in (usual, usual - 1) for count in counts)
        # Spaces also occur in names and titles, so a delimiter that every line has beats them.
        return 0 if usual == 0 else len(counts) if all(counts) and delimiter != " " else alike

    return max(_DELIMITERS, key=agreement)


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
        line = _single_spaced(line).strip()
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


def _single_spaced(line: str) -> str:
    line = line.replace("\t", " ").replace("\N{NO-BREAK SPACE}", " ")
    return re.sub(r'("[^"]*")| +', lambda run: run[1] or " ", line) if "  " in line else line
