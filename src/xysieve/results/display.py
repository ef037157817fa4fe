"""A few sentences and a short table, for a terminal or a notebook, and names that fit in them."""

import re
from collections import Counter
from collections.abc import Iterable
from html import escape
from textwrap import fill

import pandas as pd

from xysieve.core.errors import printable

_NUMBER = "{:.3g}".format
_LONG_NAME = 40
_BEFORE_A_RANK = re.compile(r"[;|]\s*|\.(?=[a-z]__)")  # R turns the other two into dots
_FIRST_RANK = re.compile(  # pathways, lipids and groups of proteins have the same separators
    r"([a-z]{1,2}|D_\d+)__|([a-z][_:])?"
    r"(?i:bacteria|archaea|eukary\w+|fungi|viruses|root|cellular organisms)(\(\d+\))?[;|]"
)
_NAMELESS_RANK = re.compile(
    r"(\w*__)?((?i:uncultured|unclassified|unknown|other).*|NA)?(\.\d+)?|s__[a-z]+"
)


def brief(names: Iterable[object], longest: int = 80) -> list[str]:
    """Names to show. Lineages lose their first ranks, and what is still too long its middle.

    Neither loses what tells it from the other names.
    """
    whole = [*map(str, names)]
    tails = {name: _tails(name) for name in whole}
    counts = Counter(tail for choices in tails.values() for tail in choices)
    ends = [next((tail for tail in tails[name] if counts[tail] == 1), name) for name in whole]
    return [_elided(name, ends, longest) for name in ends]


def _elided(name: str, others: list[str], longest: int) -> str:
    """Its two ends or, if another name has the same, its start and where the two first differ."""
    if len(name) <= longest:
        return name
    half = longest // 2
    start, end = name[:half], name[1 - half :]
    alike = (x for x in others if x != name and x.startswith(start) and x.endswith(end))
    if not (shared := max((_letters_in_common(name, x) for x in alike), default=0)):
        return f"{start}…{end}"
    return f"{start[:-1]}…{name[shared - half // 2 :][: half - 1]}…"


def _letters_in_common(one: str, other: str) -> int:
    """At their starts."""
    differences = (k for k, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _tails(name: str) -> list[str]:
    """The ends of a lineage that begin at a named rank, shortest first."""
    cuts = [*_BEFORE_A_RANK.finditer(name)]
    if len(name) <= _LONG_NAME or len(cuts) < 2 or not _FIRST_RANK.match(name):
        return []
    ends = (name[cut.end() :] for cut in reversed(cuts))
    named = (x for x in ends if not _NAMELESS_RANK.fullmatch(_BEFORE_A_RANK.split(x)[0]))
    return [x if x[1:3] == "__" else f"…{x}" for x in named]  # g__ itself shows that it is a rank


class Shown:
    """A result that prints as its `_shown`."""

    def _shown(self) -> tuple[list[str], pd.DataFrame]:
        raise NotImplementedError

    def __repr__(self) -> str:
        sentences, table = self._shown()
        lines = [
            fill(printable(sentence), 100, subsequent_indent="  ", break_on_hyphens=False)
            for sentence in sentences
        ]
        if len(table):
            text = _briefly(table).to_string(index=False, float_format=_NUMBER, na_rep="")
            lines += ["", printable(text)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        sentences, table = self._shown()
        body = "".join(f"<p>{escape(sentence)}</p>" for sentence in sentences)
        if len(table):
            body += _briefly(table).to_html(index=False, float_format=_NUMBER, na_rep="", border=0)
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _briefly(table: pd.DataFrame) -> pd.DataFrame:
    names = table.filter(regex="(predictor|response)$")
    return table.assign(**{str(title): brief(column) for title, column in names.items()})
