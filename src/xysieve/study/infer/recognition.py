"""Marking in a grid what the tool that wrote it does not mean as data."""

import re
from dataclasses import replace

import numpy as np

from xysieve.core.arrays import Indices
from xysieve.io.stores import NOWHERE
from xysieve.study.infer.grid import Grid, Lines
from xysieve.study.infer.names import Names
from xysieve.study.infer.tools import CLASS_LABELS, TOOLS, Tool, named, plain_names, tool_of

_ANY_COUNTER = "|".join(tool.counters for tool in TOOLS if tool.counters)
_GLANCE = 300


def as_tools_write(grid: Grid) -> Grid:
    """The grid with what `TOOLS` knows of it. Any other table comes back as it is."""
    if grid.declares_ids or grid.is_bare or 0 in grid.shape:
        return grid
    has_header = grid.columns is not None and grid.columns.inferred_type == "string"
    if has_header and grid.header is not None:
        header = Names(grid.header)
        indexes = [label.name for label in grid.labels if label.is_index]
        if tool := tool_of([*indexes, *grid.header[:_GLANCE]]):
            grid = _as_written_by(tool, grid, plain_names(grid.header))
        grid = replace(grid.setting_apart(columns=_counters(header)), searchable=header)
    names = grid.row_names
    if names is not None and not names.is_numeric and len(rows := _counters(Names(names.text))):
        grid = replace(grid.setting_apart(rows=rows), samples_in=grid.samples_in or "columns")
    return grid


def _as_written_by(tool: Tool, grid: Grid, names: list[str]) -> Grid:
    grid = replace(grid, format=f"{tool.name} table", samples_in=tool.samples_in)
    naming = [column for column in tool.naming(names) if column not in grid.empty_columns]
    if naming and tool.samples_in == "rows":
        grid = replace(grid, id_column=names[naming[0]])
    elif naming:
        grid = replace(grid, naming_column=naming[0])
    columns = [*tool.described(names), *_class_counts(tool, grid, names)]
    flagged = [grid.column_text(i) == "+" for i in named(tool.flags, names)]
    grid = grid.setting_apart(np.flatnonzero(np.any(flagged, axis=0)), columns)
    if tool.sample_type:
        return _without_controls(tool, grid, names)
    return _in_blocks(tool, grid, names)


def _class_counts(tool: Tool, grid: Grid, names: list[str]) -> list[int]:
    """XCMS counts the samples of each class that have a peak, under the class's own name."""
    if not (found := named(tool.counts_after, names)):
        return []
    (rows, width), first = grid.shape, found[0] + 1
    values = grid.numbers.loader(range(min(rows, _GLANCE)), range(first, width))()
    are_counts = ((values == np.round(values)) & (values >= 0) & (values <= width)).all(axis=0)
    return list(range(first, first + int(np.argmin(are_counts))))


def _without_controls(tool: Tool, grid: Grid, names: list[str]) -> Grid:
    """Pass over blanks, pools, standards and summaries, which the table types as such."""
    if tool.samples_in == "rows":
        types = [grid.column_text(column) for column in named(tool.sample_type, names)]
    else:
        types = [grid.row_text(row) for row in named(tool.sample_type, plain_names(grid.above))]
    if not types or (are_others := types[0].str.lower() != "sample").all():
        return grid
    others = np.flatnonzero(are_others)
    if tool.samples_in == "rows":
        return replace(grid, passed_over=Lines(rows=others))
    return replace(grid, passed_over=Lines(columns=np.setdiff1d(others, grid.apart.columns)))


def _in_blocks(tool: Tool, grid: Grid, names: list[str]) -> Grid:
    """Find each quantity's block. Whatever else is said of each sample is no annotation."""
    blocks = []
    samples: set[str] = set()
    for quantity in tool.quantities:
        fits = {i: fit[1] for i, name in enumerate(names) if (fit := re.fullmatch(quantity, name))}
        if fits:
            blocks.append(np.array(list(fits)))
            samples.update(fits.values())
    if not blocks:
        return grid
    per_sample = named(f"(.* )?({'|'.join(map(re.escape, samples))})( .*)?", names)
    return replace(grid, blocks=tuple(blocks), passed_over=Lines(columns=np.array(per_sample)))


def _counters(names: Names) -> Indices:
    """The features that count what could not be assigned to any, or that are decoys."""
    if not len(names.fitting(_ANY_COUNTER)):
        return NOWHERE
    tools = [x for x in TOOLS if x.counters and len(names.fitting(x.counters_beside or x.counters))]
    return np.concatenate([NOWHERE, *(names.fitting(tool.counters) for tool in tools)])


def class_label(grid: Grid, along: str) -> Indices:
    """A text table's first variable, if it gives the samples' classes as MetaboAnalyst asks."""
    if grid.typed:
        return NOWHERE
    names, position = (grid.header, 1) if along == "rows" else (grid.row_name_text, 0)
    if names is None or len(names) <= position:
        return NOWHERE
    fewest = CLASS_LABELS[along].get(names[position].lower(), np.inf)
    return np.array([position]) if len(names) > position + fewest else NOWHERE
