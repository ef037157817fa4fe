"""Opening an input: by itself as a table, or as the places where a study's samples may be."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from xysieve.core.errors import InputError, check_choice
from xysieve.io.contents import Request
from xysieve.io.wanted import Wanted
from xysieve.options import LayoutOptions
from xysieve.study.align.refusals import refuse_long_format
from xysieve.study.infer.axes import Axis, Trust, find_axes, likeliest_first, only_those
from xysieve.study.infer.inputs import open_grid
from xysieve.study.table import Table


def read_table(
    path: str | os.PathLike[str],
    *,
    samples: str | None = None,
    id_column: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Read a file of any supported format.

    Parameters
    ----------
    path : path
        Delimited text, a workbook, Parquet, .npy, .h5ad or a PLINK .bed file. Name a
        workbook's sheet as in ``book.xlsx::Traits``.
    samples : {"rows", "columns"}, optional
        Where the samples are. By default they are shown in rows, unless the table's labels say
        otherwise, and an analysis still finds them by the ids that its tables share.
    id_column : str, optional
        The column of sample ids. By default it is found by its name and its values.
    decimal : {".", ","}, optional
        The decimal mark, where the file leaves it open: ``1,234`` is 1234 with "." and 1.234
        with ",".
    encoding : str, optional
        That of a text file, such as "cp1252", if it is not UTF-8.

    Returns
    -------
    Table
        It can be passed as X, Y or covariates. ``to_frame()`` gives samples × features.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "expression.csv")
    ...     _ = path.write_text("gene,chr,s1,s2\\nTP53,17,0.5,1.5\\nMYC,8,2.5,3.5\\n")
    ...     table = xs.read_table(path)
    >>> table.to_frame()
        TP53  MYC
    s1   0.5  2.5
    s2   1.5  3.5
    """
    if samples is not None:
        check_choice("samples", samples, ("rows", "columns"))
    options = LayoutOptions(id_column=id_column, decimal=decimal, encoding=encoding)
    axes = open_axes(path, "the table", samples, options)
    if id_column is not None and axes[0].grid.label(id_column) is None:
        raise InputError(f"{axes[0].grid.name} has no column {id_column!r}")
    axis = likeliest_first(axes)[0]
    if axis.ids.has_duplicates or any(x.trust is Trust.REPEATING for x in axes):
        refuse_long_format(axis.grid)
    return Table(axis)


def open_axes(
    data: Any,
    name: str,
    samples_in: str | None,
    options: LayoutOptions,
    by: str | None = None,
    genotyped: Sequence[pd.Index] = (),
) -> list[Axis]:
    """Open any supported input, and list the places where its samples may be."""
    labels = [label for label in (by, options.id_column) if label]
    request = Request(name, options.decimal, options.encoding, labels, genotyped)
    grid = data.grid if isinstance(data, Table) else open_grid(data, request)
    if 0 in grid.shape:
        raise InputError(f"{grid.name} is empty: its shape is {grid.shape}")
    if grid.declares_ids and samples_in == "columns":
        raise InputError(f"{grid.name} has its samples in rows, as all {grid.format} data does")
    samples_in = samples_in or grid.samples_in
    id_column = options.id_column or grid.id_column
    axes = find_axes(replace(grid, samples_in=samples_in, id_column=id_column, by=by))
    if options.only_samples is None or name in ("covariates", "subjects"):
        return axes
    return only_those(axes, Wanted.of(options.only_samples, options.encoding))
