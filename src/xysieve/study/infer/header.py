"""Finding the table in the first records of a file: its delimiter, header, width and labels."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, takewhile
from statistics import mode

from xysieve.core.errors import InputError
from xysieve.io.cells import NUMBER, NUMBER_LIKE, WHOLE, Notation, is_gap, is_word
from xysieve.io.names import fold
from xysieve.io.text.records import JOINT, Record, filled_width, is_blank, is_comment, single_spaced
from xysieve.io.text.rows import Layout
from xysieve.study.infer.labels import at_edge
from xysieve.study.infer.vocabulary import ANNOTATION, SUBJECT, is_known_label, may_be_key

Row = list[str]

# Of a very wide table, so many leading cells tell a header from a title or from data.
_GLANCE = 300
HEAD_RECORDS = 60
_FEWEST_HEAD_RECORDS = 12
_HEAD_CHARACTERS = 1 << 22

_DELIMITERS = "\t;,| "
_QUOTED = re.compile(r'"(?<![^\s,;|]")[^"]*"(?:"[^"]*")*')
# Two numbers in one cell. Three digits after a space may instead be thousands.
_SPACED_NUMBERS = re.compile(r"\t(-?[\d.]+|NA) +(?!\d{3}\b)(-?[\d.]+|NA)\b")


def find_delimiter(lines: Iterable[str]) -> str:
    """The delimiter that splits the most lines alike. A space stands for any run of blanks."""
    lines = [line for line in lines if not is_blank(line)]
    lines = [line for line in lines if not is_comment(line)] or lines
    unquoted = _QUOTED.sub("_", "".join(lines))
    lines = [line.rstrip(" \r\n") for line in io.StringIO(unquoted, newline="")][:HEAD_RECORDS]

    def agreement(delimiter: str) -> int:
        if delimiter == " ":
            counts = [single_spaced(line).strip().count(" ") for line in lines]
        else:
            counts = [line.count(delimiter) for line in lines]
        usual = mode(reversed(counts)) if counts else 0
        alike = sum(count > 0 and count in (usual, usual - 1) for count in counts)
        # Spaces also occur in names and titles, so a delimiter that every line has beats them.
        return 0 if usual == 0 else len(counts) if all(counts) and delimiter != " " else alike

    best = max(_DELIMITERS, key=agreement)
    return " " if best == "\t" and _mixes_tabs_and_spaces(lines) else best


def _mixes_tabs_and_spaces(lines: list[str]) -> bool:
    """Whether spaces part numbers or PLINK's ids between the tabs, alike in every line."""
    if len({len(line.split()) for line in lines}) != 1:
        return False
    return lines[0].lstrip("#").startswith("FID IID") or any(map(_SPACED_NUMBERS.search, lines[1:]))


def take_head(records: Iterator[Record]) -> list[Record]:
    """Enough records to see past any preamble into the table."""
    head, count, size = [], 0, 0
    for record in records:
        head.append(record)
        if JOINT in record.text and not (is_blank(record.text) or is_comment(record.text)):
            count, size = count + 1, size + len(record.text)
        if count >= (_FEWEST_HEAD_RECORDS if size > _HEAD_CHARACTERS else HEAD_RECORDS):
            break
        if len(head) >= 100 * HEAD_RECORDS:
            break
    return head


def _leading_cells(head: Sequence[Record]) -> list[Row]:
    return [[cell.strip() for cell in r.text.split(JOINT, _GLANCE)[:_GLANCE]] for r in head]


def take_rows_above(head: list[Record]) -> tuple[list[Record], list[Record]]:
    """Part the rows that describe the samples from the table below them, if there are any.

    Each has its name above the last column of annotations, and the header is the first row to fill
    the corner that they leave empty. They are returned without any notes in that corner.
    """
    rows = _leading_cells(head)
    widest = max(map(filled_width, rows), default=0)
    wide = [i for i, row in enumerate(rows) if 2 * filled_width(row) > max(widest, 4)]
    upper = list(takewhile(lambda i: not all(rows[i][:2]), wide))
    if not 2 <= len(upper) < len(wide):
        return [], head
    starts = {i: next(j for j, cell in enumerate(rows[i]) if j and cell) for i in upper}
    top, corner = wide[len(upper)], mode(starts.values())
    upper = [i for i in upper if starts[i] == corner]
    named = [rows[i][corner : filled_width(rows[i])] for i in upper]
    # A heading over a group of columns is repeated, or leaves gaps.
    are_named = all(is_word(name) and [name] != cells[:1] for name, *cells in named)
    if len(named) < 2 or not are_named or not any(map(all, named)):
        return [], head
    if _has_numbers(rows[top][: corner + 1] if corner > 1 else rows[top]):
        return [], head
    texts = {i: JOINT * corner + head[i].text.split(JOINT, corner)[-1] for i in upper}
    return [head[i]._replace(text=text) for i, text in texts.items()], head[top:]


def find_layout(head: Sequence[Record], name: str, starts_with_header: bool = False) -> Layout:
    """Skip comments and titles, and tell the header from the body."""
    rows = _leading_cells(head)
    if not any(map(any, rows)):
        raise InputError(f"{name} is empty")
    top = 0 if starts_with_header else _find_top(head, rows)
    below = [row for row in rows[top + 1 :] if any(row)]
    has_header = starts_with_header or _is_header(rows[top], below)
    start = top + has_header
    body = [r.text for r in head[start:] if not is_blank(r.text)]
    body = [text for text in body if not is_comment(text)] or body
    if not body:
        raise InputError(f"{name} has a header but no rows of data")
    written = mode(text.count(JOINT) + 1 for text in body)
    filled = max(text.rstrip().count(JOINT) + 1 for text in body if text.count(JOINT) < written)
    if not has_header:
        return Layout(None, start, filled, written)
    header = head[top].cells
    header[0] = header[0].lstrip("# ") or header[0]
    is_one_short = written == len(header) + 1 and filled > filled_width(header)
    if is_one_short and _lacks_corner(header, below):
        header.insert(0, "")
    width = max(filled_width(header), min(filled, len(header)))
    return Layout(header[:width], start, width, max(written, width))


def _lacks_corner(header: Row, below: list[Row]) -> bool:
    """Whether a header is one short as R writes it, rather than by the loss of a name."""
    seconds = [row[1] for row in below if len(row) > 1]
    return not is_known_label(header[0]) or all(is_word(x) or WHOLE.fullmatch(x) for x in seconds)


def _has_numbers(row: Row) -> bool:
    return any(map(NUMBER.fullmatch, row[1:] or row))


def _find_top(head: Sequence[Record], rows: list[Row]) -> int:
    """The record that is the header or, if there is none, the first row of data."""
    written = [i for i, row in enumerate(rows) if any(row)]
    plain = [i for i in written if not is_comment(head[i].text)] or written[-1:]
    width = mode(len(rows[i]) for i in reversed(plain))
    # What each row has beside its first cell, which R leaves out of a header.
    cells = {i: [cell for cell in rows[i][len(rows[i]) != width - 1 :] if cell] for i in plain}
    # A title or a note fills less than half as many cells as the table's rows do.
    usual = sorted(map(len, cells.values()))[len(plain) * 3 // 4]
    full = [i for i in plain if 2 * len(cells[i]) > usual and not rows[i][0].endswith(":")] or plain
    comments = [i for i in written if i < full[0] and is_comment(head[i].text)]
    if heading := [i for i in reversed(comments) if _heads(rows[i], rows[full[0]])]:
        return max(heading, key=lambda i: len(set(rows[i])))
    # Of the rows of words above the numbers, the header has about the most distinct names.
    words = list(takewhile(lambda i: not _has_numbers(rows[i]), full))
    if not words:
        return full[0]
    distinct = {i: len(set(cells[i])) for i in words}
    words = [i for i in words if distinct[i] >= 0.8 * max(distinct.values())]
    gaps = [i for i in range(words[-1]) if not any(rows[i]) and len(words) < len(full) / 2]
    likeliest = [
        *(
            i
            for i in words
            if len(rows[i]) >= width and (not rows[i][0] or is_known_label(rows[i][0]))
        ),
        *(i for i in words if gaps and i > gaps[-1]),  # an empty row parts a title from the table
    ]
    return (likeliest or words)[0]


def _heads(comment: Row, first: Row) -> bool:
    """Whether a comment is the header of the row below it."""
    if is_known_label(first[0]) or not filled_width(first) <= len(comment) <= len(first):
        return False
    is_named = all(comment[1:]) and not _has_numbers(comment) and _has_numbers(first)
    return is_named or (is_known_label(comment[0]) and 2 * sum(map(bool, comment)) > len(comment))


def _is_header(row: Row, below: list[Row]) -> bool:
    """Whether a row names the columns, even if it does so with numbers."""
    corner = row[0]
    if not below or (not any(map(NUMBER.fullmatch, row)) and any(map(is_word, row))):
        return True
    if is_known_label(corner) or len(row) == mode(map(len, below)) - 1:
        return True
    columns = list(zip(row, *(other for other in below if len(other) >= len(row)), strict=False))
    names = [top for top, *rest in columns if is_word(top) and not any(map(is_word, rest))]
    if not all(map(NUMBER_LIKE.fullmatch, names)):
        return True
    numbered_ids = all(is_word(other[0]) and re.search(r"\d", other[0]) for other in below)
    if (numbered_ids and not re.search(r"\d", corner)) or (not corner and all(r[0] for r in below)):
        return True
    return _numbers_are_names(columns)


def _numbers_are_names(columns: list[tuple[str, ...]]) -> bool:
    """Whether the top cells count up, as wavelengths do, or are distinct ids above fractions."""
    tops = [top for top, *_ in columns if NUMBER.fullmatch(top)]
    cells = [cell for top, *rest in columns if NUMBER.fullmatch(top) for cell in rest]
    if len(set(tops)) < len(tops):
        return False
    if all(map(str.isdecimal, tops)):
        whole = sum(cell.lstrip("-").isdecimal() or is_gap(cell) for cell in cells)
        from_zero = tops == [str(i) for i in range(len(columns))]
        # Any two of three signs: they count from 0, they are several, and fractions lie below.
        if from_zero + (len(tops) > 2) + (2 * whole < len(cells)) >= 2:
            return True
    values = [float(top) for top in tops if re.fullmatch(r"\d+\.?\d*", top)]
    steps = {later > earlier for earlier, later in pairwise(values)}
    return len(values) == len(tops) >= 10 and len(steps) == 1 and is_word(columns[0][0])


def find_labels(header: Sequence[str] | None, rows: list[Row], wanted: Sequence[str]) -> list[int]:
    """The columns to keep as written: words, and numbers that may be ids or annotations."""
    asked = set(map(fold, wanted))
    first = min(next(i for i, cell in enumerate(row) if cell.strip()) for row in rows)
    probes = zip(rows[len(rows) // 2], rows[-1], strict=True)
    is_number = [NUMBER.fullmatch(a) and NUMBER.fullmatch(b) for a, b in probes]

    def is_label(position: int) -> bool:
        name = header[position] if header else ""
        if position == first or ANNOTATION.fullmatch(name) or (asked and fold(name) in asked):
            return True
        if SUBJECT.fullmatch(name):  # 101.1 and 101.10 are two subjects
            return True
        may_be_id = at_edge(position, len(rows[0])) or may_be_key(name)
        if is_number[position] and not may_be_id:
            return False
        cells = [cell for row in rows if not is_gap(cell := row[position].strip())]
        words = sum(map(is_word, cells))
        whole = sum(WHOLE.fullmatch(cell) is not None for cell in cells) if may_be_id else 0
        return 2 * words > len(cells) or words + whole == len(cells) > 0

    return [position for position in range(len(rows[0])) if is_label(position)]


def find_notation(
    rows: list[Row], labels: list[int], stated: str | None, semicolons: bool
) -> Notation:
    """Take the decimal mark that more of the cells can only be read with."""
    if stated:
        return Notation(stated, stated=True)
    columns = sorted(set(range(min(len(rows[0]), _GLANCE))) - set(labels)) or labels
    cells = (row[column].strip() for row in rows for column in columns)
    votes, unclear = {".": 0, ",": 0}, False
    for cell in filter(NUMBER.fullmatch, cells):
        mark = max(votes, key=cell.rfind)
        if re.fullmatch(r"\D?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*", cell):  # perhaps thousands
            unclear = True
        elif mark in cell:
            votes[mark] += 1
    if semicolons and unclear and not votes["."]:
        return Notation(",")
    return Notation(max(votes, key=votes.__getitem__))
