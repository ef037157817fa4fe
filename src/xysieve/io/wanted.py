"""What a user picks out of a table: names, a file of names, or a pattern."""

import fnmatch
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from xysieve.core.arrays import Mask
from xysieve.core.errors import InputError
from xysieve.io.contents import Request
from xysieve.io.names import tidy
from xysieve.io.registry import is_file_name
from xysieve.io.text.files import TextFile

# What only a regular expression has, and what any pattern has.
_REGULAR = re.compile(r"^\^|\$$|\||\\[dws.]|[.\])][*+]")
_PATTERN = re.compile(rf"[*?[]|{_REGULAR.pattern}")


@dataclass(frozen=True)
class Wanted:
    """Some names. Those that were typed, and not read from a file, may be patterns."""

    names: tuple[str, ...]
    from_file: bool = False

    @classmethod
    def of(cls, given: str | Sequence[str], encoding: str | None = None) -> "Wanted":
        """A file has a name on each line."""
        if not isinstance(given, str):
            return cls(tuple(tidy(given)))
        if not is_list_file(given):
            return cls(tuple(tidy([given])))
        names = tidy(line.strip('"').replace("\t", " ") for line in lines_in(given, encoding))
        return cls(tuple(filter(None, names)), from_file=True)

    def among(self, names: pd.Index) -> Mask:
        """Which of these are wanted."""
        found = names.isin(self.names)
        for pattern in self._patterns(set(names[found])):
            found |= _fitting(pattern, names)
        return found

    def lacking(self, names: pd.Index) -> list[str]:
        """The typed names and patterns that fit none of these. A file may list more."""
        found = set(names[names.isin(self.names)])
        found |= {pattern for pattern in self._patterns(found) if _fitting(pattern, names).any()}
        return [] if self.from_file else [name for name in self.names if name not in found]

    def _patterns(self, found: set[str]) -> list[str]:
        typed = () if self.from_file else self.names
        alone = len(typed) == 1  # one text by itself may also be a part of the names
        return [x for x in typed if x not in found and (alone or _PATTERN.search(x))]


def lines_in(file: str, encoding: str | None) -> list[str]:
    """The lines of a file that lists names, without blanks around them."""
    text = TextFile(Path(file).expanduser(), Request(file, encoding=encoding))
    try:
        return [line.strip() for line in text.lines()]
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror or error}") from None


def is_list_file(given: object) -> bool:
    """Whether an option names a file of names, or looks meant to."""
    if not isinstance(given, str):
        return False
    return Path(given).is_file() or (not _PATTERN.search(given) and is_file_name(given))


def _fitting(pattern: str, names: pd.Index) -> Mask:
    """The names that fit a pattern as in a shell, or hold a regular expression or a text.

    A text must start a word and end any number: P1 is no part of P10.
    """
    fits = re.compile(fnmatch.translate(pattern)).match
    if not _PATTERN.search(pattern):
        fits = re.compile(rf"(?<![^\W_]){re.escape(pattern)}(?!(?<=\d)\d)").search
    elif _REGULAR.search(pattern):
        with suppress(re.error):
            fits = re.compile(pattern).search
    return np.array([fits(name) is not None for name in names], dtype=bool)
