"""A few sentences and a short table, for a terminal or a notebook."""

from html import escape
from textwrap import fill

import pandas as pd

from xysieve.core.errors import printable

_NUMBER = "{:.3g}".format


class Shown:
    """A result that prints as its `_shown`."""

    def _shown(self) -> tuple[list[str], pd.DataFrame]:
        raise NotImplementedError

    def __repr__(self) -> str:
        sentences, table = self._shown()
        lines = [fill(printable(sentence), 100, subsequent_indent="  ") for sentence in sentences]
        if len(table):
            lines += ["", printable(table.to_string(index=False, float_format=_NUMBER, na_rep=""))]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        sentences, table = self._shown()
        body = "".join(f"<p>{escape(sentence)}</p>" for sentence in sentences)
        if len(table):
            body += table.to_html(index=False, float_format=_NUMBER, na_rep="", border=0)
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
