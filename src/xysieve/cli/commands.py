"""The five commands. Each parses, calls one function, and prints."""

import sys
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from xysieve.cli.console import Console, console
from xysieve.cli.options import listed, with_options
from xysieve.core.declaring import Options
from xysieve.core.errors import InputError, printable
from xysieve.core.version import __version__
from xysieve.options import (
    AnalyzeOptions,
    LayoutOptions,
    ResponsesOptions,
    RunOptions,
    ScreenOptions,
)

if TYPE_CHECKING:
    from xysieve import Analysis, GroupedAnalysis

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

Predictors = Annotated[
    list[str],
    Argument(metavar="X...", help="The table of predictors, or several files of genotypes."),
]
Responses = Annotated[str, Argument(metavar="Y", help="The table of responses.")]
Folder = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print nothing but errors.")]
Keywords = dict[str, Any]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"xysieve {__version__}")
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find the predictors that matter to many responses, and the responses that react.

    \b
    Examples:
      xysieve demo --out demo
      xysieve run genes.csv metabolites.csv --out results
      xysieve screen variants.bed traits.tsv --fdr 0.05 > predictors.tsv
      xysieve predict results new_genes.csv
    """


@app.command()
@with_options(RunOptions, only=("n_jobs", "random_state"))
def demo(*, out: Folder = Path("demo"), quiet: Quiet = False, options: Keywords) -> None:
    """Analyse a simulated study, and compare with the truth.

    \b
    Example:
      xysieve demo --out demo
    """
    from xysieve import analyze, datasets
    from xysieve.report.truth import compare_with_truth

    _check_folder(out, RunOptions(**options))
    with console(quiet) as terminal:
        study = datasets.demo()
        analysis = analyze(study.X, study.Y, progress=terminal.progress, **options)
        _deliver(analysis, out, terminal, truth=study)
        terminal.say("\n" + compare_with_truth(analysis, study).to_string(index=False))


@app.command()
@with_options(AnalyzeOptions)
def run(
    x: Predictors, y: Responses, *, out: Folder, quiet: Quiet = False, options: Keywords
) -> None:
    """Screen, find the roles, estimate, and write a report.

    \b
    Examples:
      xysieve run genes.csv metabolites.csv --out results
      xysieve run genes.tsv.gz clinical.xlsx --responses bmi,ldl --covariates age,sex --out results
      xysieve run expression.tsv copy_number.tsv --by chromosome --out results
    """
    from xysieve import analyze

    _check_folder(out, AnalyzeOptions(**options), *x, y)
    with console(quiet) as terminal:
        _deliver(analyze(_one(x), y, progress=terminal.progress, **options), out, terminal)


@app.command()
@with_options(ScreenOptions, pvalues=True)
def screen(
    x: Predictors,
    y: Responses,
    *,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    pairs: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write the pairs of a predictor and a response here."),
    ] = None,
    quiet: Quiet = False,
    options: Keywords,
) -> None:
    """Rank the predictors, and print their table.

    \b
    Examples:
      xysieve screen genes.csv metabolites.csv | head
      xysieve screen chr*.pgen traits.tsv --maf 0.01 --fdr 0.05 --out predictors.tsv
    """
    import xysieve
    from xysieve.core.threads import thread_count
    from xysieve.results.folder import replace_file
    from xysieve.results.summary_stats.folder import metadata_path
    from xysieve.results.tsv import tsv_chunks

    if out and pairs and out.resolve() == pairs.resolve():
        raise InputError(f"--out and --pairs both name {out}: give each a file of its own")
    _spare_inputs([path for path in (out, pairs) if path], ScreenOptions(**options), *x, y)
    with console(quiet) as terminal:
        found = xysieve.screen(_one(x), y, progress=terminal.progress, **options)
        terminal.say(*(reading.describe() for reading in found.readings), *found.findings)
        for path in filter(None, (out, pairs) if options["summary_stats"] else ()):
            if metadata_path(path).exists():
                raise InputError(
                    f"{path} holds a response's summary statistics: choose another name"
                )
        chunks = tsv_chunks(found.to_frame(), thread_count(options["n_jobs"]))
        if pairs:
            replace_file(pairs, tsv_chunks(found.pairs))
    if out is None:
        _print_table(chunks)
    else:
        replace_file(out, chunks)


@app.command()
@with_options(ResponsesOptions, response_method="--method", response_fdr="--fdr")
def responses(
    x: Predictors, y: Responses, *, out: Folder, quiet: Quiet = False, options: Keywords
) -> None:
    """Find the roles alone, given fewer predictors than samples.

    The predictors must not have been picked for their fit to Y.

    \b
    Example:
      xysieve responses design.csv metabolites.csv --out results
    """
    from xysieve.io.watch import unchanged
    from xysieve.pipeline.analyze import analyze_responses

    _check_folder(out, chosen := ResponsesOptions(**options), *x, y, screens=False)
    with console(quiet) as terminal:
        with unchanged(chosen, x, y):
            analysis = analyze_responses(_one(x), y, chosen)
        _deliver(analysis, out, terminal, report=False)


@app.command()
@with_options(LayoutOptions)
def predict(
    folder: Annotated[Path, Argument(metavar="DIR", help="The results of an earlier run.")],
    x: Predictors,
    *,
    covariates: Annotated[
        list[str] | None,
        Option(
            metavar="FILE", help="The new samples' covariates, unless X holds them. Several add up."
        ),
    ] = None,
    quiet: Quiet = False,
    options: Keywords,
) -> None:
    """Predict the responses of new samples, and print them.

    \b
    Example:
      xysieve predict results new_genes.csv > predicted.tsv
    """
    from xysieve.results.analysis import load_model
    from xysieve.results.tsv import tsv_chunks

    tables = covariates and listed(covariates, files=True)
    with console(quiet):
        predicted = load_model(folder).predict(_one(x), tables, LayoutOptions(**options))
    _print_table(tsv_chunks(predicted.reset_index(allow_duplicates=True)))


def _one(files: list[str]) -> str | list[Path]:
    """One input, from a name or from the several that a shell makes of a pattern."""
    return files[0] if len(files) == 1 else [*map(Path, files)]


def _check_folder(out: Path, options: Options, *inputs: str, screens: bool = True) -> None:
    """Refuse, before the work is done, to lose an input or another file of the user's."""
    from xysieve.results.analysis import FILES_OF_A_RUN
    from xysieve.results.folder import check_writable, results_in

    check_writable(out, FILES_OF_A_RUN if screens else ())
    _spare_inputs([out / name for name in results_in(out)], options, *inputs)


def _spare_inputs(replaced: list[Path], options: Options, *inputs: str) -> None:
    from xysieve.io.watch import input_files

    for path, given in product(filter(Path.exists, replaced), input_files(options, *inputs)):
        if path.samefile(given):
            raise InputError(f"--out would overwrite an input, {given}: choose another place")


def _deliver(
    analysis: "Analysis | GroupedAnalysis",
    out: Path,
    terminal: Console,
    report: bool = True,
    truth: Any = None,
) -> None:
    from xysieve import render_report

    analysis.save(out, render_report(analysis, truth) if report else None)
    terminal.say(*(reading.describe() for reading in analysis.readings), f"\n{analysis!r}\n")
    terminal.say(
        f"Results are in {out}" + (f"; start with {out / 'report.html'}" if report else "")
    )


def _print_table(chunks: Iterable[bytes]) -> None:
    """Exactly, unless it goes to a terminal, which control characters in a name could steer."""
    if sys.stdout.isatty():
        chunks = ("\t".join(map(printable, x.decode().split("\t"))).encode() for x in chunks)
    sys.stdout.buffer.writelines(chunks)
