"""The entry point: however a command ends, the user sees one line and no traceback."""

import atexit
import gc
import os
import sys
from typing import NoReturn

import typer

from xysieve.cli.commands import app
from xysieve.core.errors import InputError, printable

_INTERRUPTED, _CLOSED_PIPE = 130, 141  # what a shell reports for SIGINT and SIGPIPE


def main(arguments: list[str] | None = None) -> NoReturn:
    """Run a command, and exit with its status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    # Searching the libraries' objects for cycles, as they load and again at exit, takes a
    # noticeable share of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    command = typer.main.get_command(app)
    try:
        with command.make_context("xysieve", arguments or ["--help"]) as context:
            command.invoke(context)
        sys.stdout.flush()
    except typer.Exit as done:
        sys.exit(done.exit_code)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit would flush again
        sys.exit(_CLOSED_PIPE)
    except KeyboardInterrupt:
        _fail("interrupted", _INTERRUPTED)
    except MemoryError:
        _fail("error: out of memory; see docs/large-data.md for the limits")
    except (InputError, OSError) as error:
        _fail(f"error: {error}")
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer's usage errors have no public base class
            raise
        _fail(f"error: {error.format_message()} (see --help)", 2)
    sys.exit(0)


def _fail(message: str, status: int = 1) -> NoReturn:
    print("xysieve:", " ".join(printable(message).splitlines()), file=sys.stderr)
    sys.exit(status)
