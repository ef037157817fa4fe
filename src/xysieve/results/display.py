"""A few sentences and a short table, for a terminal or a notebook."""

from html import escape
from textwrap import fill

import pandas as pd

from xysieve.core.errors import printable

_NUMBER = "{:.3g}".format


def as_text(sentences: list[str], table: pd.DataFrame) -> str:
    lines = [fill(printable(sentence), 100, subsequent_indent="  ") for sentence in sentences]
    if len(table):
        lines += ["", printable(table.to_string(index=False, float_format=_NUMBER, na_rep=""))]
    return "\n".join(lines)


def as_html(sentences: list[str], table: pd.DataFrame) -> str:
    body = "".join(f"<p>{escape(sentence)}</p>" for sentence in sentences)
    if len(table):
        body += table.to_html(index=False, float_format=_NUMBER, na_rep="", border=0)
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
