"""From the options to a study's filters. Those on labels are settled here, before X is read."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from xysieve.core.arrays import Indices, Mask
from xysieve.core.errors import InputError, listing
from xysieve.design.filters import Filters, Ploidy, Verdict
from xysieve.io.genotypes.chromosomes import bare, is_plain, plink_codes
from xysieve.io.names import fold, look_up
from xysieve.io.registry import is_file_name
from xysieve.io.stores import as_indices, indexer
from xysieve.io.wanted import lines_in
from xysieve.options import ReadOptions
from xysieve.study.genome import chromosomes_of
from xysieve.study.study import Variables


def filters_of(
    predictors: Variables,
    samples: Indices,
    other_uses: dict[Verdict, Indices],
    options: ReadOptions,
    coded: Sequence[str] = (),
) -> Filters:
    """`samples` are X's in use, and `other_uses` its variables that serve as something else.

    The `coded` predictors are text, and no filter concerns them.
    """
    genotypes = predictors.table.grid.numbers.holds_genotypes
    ploidy = _ploidy(predictors, samples) if genotypes else None
    filters = Filters(None, options.maf, options.max_missing, genotypes, ploidy)
    for verdict, stopped in _stopped(predictors, other_uses, options, coded):
        filters = filters.stopping(stopped, verdict)
    return filters


def _stopped(
    predictors: Variables,
    other_uses: dict[Verdict, Indices],
    options: ReadOptions,
    coded: Sequence[str],
) -> Iterator[tuple[Verdict, Mask]]:
    for verdict, variables in other_uses.items():
        if len(variables):
            yield verdict, np.isin(as_indices(predictors.positions), variables)
    if predictors.table.grid.numbers.holds_genotypes:
        yield Verdict.NEGATIVE_POSITION, predictors.annotations["position"].to_numpy() < 0
    if options.predictors is not None:
        numeric = [name for name in options.predictors if fold(name) not in map(fold, coded)]
        yield Verdict.UNLISTED, ~_listed(predictors, numeric, options.encoding)
    if options.chromosomes:
        yield Verdict.OTHER_CHROMOSOME, ~_on_chromosomes(predictors, options.chromosomes)


def _listed(predictors: Variables, wanted: Sequence[str], encoding: str | None) -> Mask:
    """A typed name must exist. A file may list more than X has, as a reference panel does."""
    table, names = predictors.table, predictors.names
    written = (
        names if table.given_names is None else table.given_names[indexer(predictors.positions)]
    )

    def among(ids: Sequence[str]) -> Mask:
        return names.isin(ids) | written.isin(ids)

    listed = among(wanted)
    others = pd.Index(wanted).difference([*names[listed], *written[listed]], sort=False)
    for file in filter(is_file_name, others):
        if not (found := among(_ids_in(file, encoding))).any():
            raise InputError(
                f"{file} lists none of the predictors, which are {listing(names[:3])} and so on"
            )
        listed |= found
    if mistyped := [name for name in others if not is_file_name(name)]:
        listed[look_up(mistyped, names, table.grid.name, "predictor")] = True
    return listed


def _ids_in(file: str, encoding: str | None) -> list[str]:
    """One to a line or, as plink2's --extract takes them, parted by any blanks or commas."""
    lines = lines_in(file, encoding)
    cells = (cell for line in lines for cell in re.split(r'[\s,;"]+', line) if cell != line)
    return [*filter(None, [*lines, *(line.strip('"') for line in lines if '"' in line), *cells])]


def _on_chromosomes(predictors: Variables, wanted: Sequence[str]) -> Mask:
    name = predictors.table.grid.name
    if (chromosomes := chromosomes_of(predictors.annotations)) is None:
        raise InputError(f"chromosomes cannot be chosen, since {name} does not give any")
    held, names = chromosomes.categories, set[str]()
    for text in map(bare, wanted):
        run = re.fullmatch(r"(?i)(?:chr)?(\d{1,4})-(?:chr)?(\d{1,4})", text)
        names |= {*map(str, range(int(run[1]), int(run[2]) + 1))} if run else {text}
    for code, letter in plink_codes(held).items():
        if names & {code, letter}:
            names |= {code, letter}
    absent = sorted(x for x in names if x not in held and not is_plain(x))
    if absent or not held.isin(names).any():
        raise InputError(
            f"{name} has no chromosome {listing(absent or wanted)}: it has {listing(held, 30)}"
        )
    return chromosomes.isin(names)


def _ploidy(predictors: Variables, samples: Indices) -> Ploidy | None:
    sex = predictors.table.grid.label("SEX")
    if sex is None or not (males := sex.values.to_numpy()[samples] == 1).any():
        return None
    chromosomes = chromosomes_of(predictors.annotations)
    assert chromosomes is not None
    return Ploidy(males, chromosomes == "X", chromosomes == "Y")
