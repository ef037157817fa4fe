"""The five commands. Each parses, calls one function, and prints."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from xysieve.cli.console import Console, console
from xysieve.cli.options import Inputs, Layout, Roles, Running, Screen, Tuning, number, with_groups
from xysieve.core.errors import InputError
from xysieve.core.version import __version__

if TYPE_CHECKING:
    from xysieve.results import Analysis, GroupedAnalysis

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

Predictors = Annotated[str, Argument(metavar="X", help="The table of predictors.")]
Responses = Annotated[str, Argument(metavar="Y", help="The table of responses.")]
Folder = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
RoleMethod = Annotated[str, Option(metavar="stepwise|lasso", help="How the roles are found.")]
RoleFdr = Annotated[
    float, Option(metavar="RATE", help="False discovery rate of dynamic responses.")
]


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
@with_groups
def demo(*, out: Folder = Path("demo"), running: Running) -> None:
    """Analyse a simulated study, and compare with the truth.

    \b
    Example:
      xysieve demo --out demo
    """
    from xysieve import analyze, datasets
    from xysieve.report import compare_with_truth
    from xysieve.results.folder import check_writable

    check_writable(out)
    with console(running.quiet) as terminal:
        study = datasets.demo()
        analysis = analyze(study.X, study.Y, progress=terminal.progress, **running.keywords())
        _deliver(analysis, out, terminal, truth=study)
        terminal.say("\n" + compare_with_truth(analysis, study).to_string(index=False))


@app.command()
@with_groups
def run(
    x: Predictors,
    y: Responses,
    *,
    out: Folder,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Analyse each value of this annotation alone.")
    ] = None,
    inputs: Inputs,
    screening: Screen,
    reduce: Annotated[
        str,
        Option(metavar="NAME", help="What the roles rest on: auto, screen, pca, lasso or none."),
    ] = "auto",
    components: Annotated[
        str | None, Option(metavar="COUNT|SHARE", help="Principal components to keep.")
    ] = None,
    response_method: RoleMethod = "stepwise",
    response_fdr: RoleFdr = 0.05,
    roles: Roles,
    tuning: Tuning,
    running: Running,
) -> None:
    """Screen, find the roles, estimate, and write a report.

    \b
    Examples:
      xysieve run genes.csv metabolites.csv --out results
      xysieve run genes.tsv.gz clinical.xlsx --responses bmi,ldl --covariates age,sex --out results
      xysieve run expression.tsv copy_number.tsv --by chromosome --out results
    """
    from xysieve import Penalties, analyze
    from xysieve.results.folder import check_writable

    check_writable(out)
    with console(running.quiet) as terminal:
        analysis = analyze(
            x,
            y,
            by=by,
            reduce=reduce,
            components=None if components is None else number("--components", components),
            response_method=response_method,
            response_fdr=response_fdr,
            penalties=Penalties(**tuning.keywords()),
            progress=terminal.progress,
            **inputs.keywords() | screening.keywords() | roles.keywords() | running.keywords(),
        )
        _deliver(analysis, out, terminal)


@app.command()
@with_groups
def screen(
    x: Predictors,
    y: Responses,
    *,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    pvalues: Annotated[
        bool, Option(help="P-values are given by default.", show_default=False)
    ] = True,
    inputs: Inputs,
    screening: Screen,
    running: Running,
) -> None:
    """Rank the predictors, and print their table.

    \b
    Examples:
      xysieve screen genes.csv metabolites.csv | head
      xysieve screen variants.bed traits.tsv --maf 0.01 --fdr 0.05 --out predictors.tsv
    """
    import xysieve
    from xysieve.results.folder import replace_file
    from xysieve.results.tsv import tsv_chunks

    given = filter(
        Path.exists, (Path(name.partition("::")[0]) for name in (x, y, inputs.covariates) if name)
    )
    if out is not None and out.exists() and any(map(out.samefile, given)):
        raise InputError(f"--out {out} would overwrite an input")
    with console(running.quiet) as terminal:
        options = inputs.keywords() | screening.keywords() | running.keywords()
        found = xysieve.screen(x, y, pvalues=pvalues, progress=terminal.progress, **options)
        terminal.say(*(reading.describe() for reading in found.readings), *found.findings)
        chunks = tsv_chunks(found.to_frame())
    if out is None:
        _print_table(chunks)
    else:
        replace_file(out, chunks)


@app.command()
@with_groups
def responses(
    x: Predictors,
    y: Responses,
    *,
    out: Folder,
    method: RoleMethod = "stepwise",
    fdr: RoleFdr = 0.05,
    inputs: Inputs,
    roles: Roles,
    tuning: Tuning,
    running: Running,
) -> None:
    """Find the roles alone, given fewer predictors than samples.

    The predictors must not have been picked for their fit to Y.

    \b
    Example:
      xysieve responses design.csv metabolites.csv --out results
    """
    from xysieve import Penalties
    from xysieve.pipeline.analyze import analyze_responses
    from xysieve.pipeline.roles import RoleSettings

    with console(running.quiet) as terminal:
        plan = RoleSettings(
            response_method=method,
            response_fdr=fdr,
            penalties=Penalties(**tuning.keywords()),
            bootstrap=roles.bootstrap,
        )
        analysis = analyze_responses(
            x, y, plan, roles=roles.roles, random_state=running.seed, **inputs.keywords()
        )
        _deliver(analysis, out, terminal, report=False)


@app.command()
@with_groups
def predict(
    folder: Annotated[Path, Argument(metavar="DIR", help="The results of an earlier run.")],
    x: Predictors,
    *,
    covariates: Annotated[
        str | None, Option(metavar="FILE", help="The new samples' covariates, if the run had any.")
    ] = None,
    layout: Layout,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Print no messages but errors.")] = False,
) -> None:
    """Predict the responses of new samples, and print them.

    \b
    Example:
      xysieve predict results new_genes.csv > predicted.tsv
    """
    from xysieve.results.analysis import load_model
    from xysieve.results.tsv import tsv_chunks
    from xysieve.study import ReadOptions

    with console(quiet):
        predicted = load_model(folder).predict(x, covariates, ReadOptions(**layout.keywords()))
    _print_table(tsv_chunks(predicted.reset_index(allow_duplicates=True)))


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
    sys.stdout.buffer.writelines(chunks)
