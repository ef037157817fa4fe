"""Searching a million names for the few that fit a pattern."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xysieve.core.arrays import Indices

_PAGE = 256  # names


class Names:
    """Names joined into pages. One search of a page rules out all its names, which is quick."""

    def __init__(self, names: pd.Index) -> None:
        self._names = names.to_numpy(dtype=object)
        pages = (self._names[at : at + _PAGE].tolist() for at in range(0, len(names), _PAGE))
        self._pages = pa.array(["\n" + "\n".join(page) + "\n" for page in pages], pa.string())

    def fitting(self, pattern: str) -> Indices:
        """The positions of those that fit it as a whole. It must suit RE2 as well as Python."""
        fits, count = re.compile(pattern).fullmatch, len(self._names)
        starts = [page * _PAGE for page in self._pages_with(pattern)]
        places = (at for start in starts for at in range(start, min(start + _PAGE, count)))
        return np.fromiter((at for at in places if fits(self._names[at])), np.intp)

    def _pages_with(self, pattern: str) -> list[int]:
        if len(self._pages) == 1:  # reading it is quicker than compiling the pattern
            return [0]
        flags = "(?i)" if pattern.startswith("(?i)") else ""
        in_a_page = f"{flags}\n(?:{pattern.removeprefix(flags)})\n"
        return pc.indices_nonzero(pc.match_substring_regex(self._pages, in_a_page)).to_pylist()
