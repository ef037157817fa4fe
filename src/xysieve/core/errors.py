"""The error and the warning that users see, and the wording that they share."""

import re
import shlex
from collections.abc import Collection, Iterable
from importlib import import_module
from types import ModuleType

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


class InputError(ValueError):
    """A mistake in the data or the options. The message is one line that names the cause."""


class NothingToTest(InputError):
    """The data are sound but hold nothing to analyse, as one group or subsample of them may."""


class XysieveWarning(UserWarning):
    """The result stands, but something about it deserves a look."""


def listing(names: Iterable[object], most: int = 5) -> str:
    """Name the first few items and count the rest: ``'a', 'b' and 7 more``."""
    names = list(names)
    shown = ", ".join(repr(str(name)) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str) -> str:
    """``1 sample``, ``2,000 samples``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not among the choices, and list them."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"unknown {option} {value!r}: choose from {', '.join(choices)}")


def spelled(name: str, value: str) -> str:
    """An option as users of the command and of Python type it."""
    return f'--{name.replace("_", "-")} {shlex.quote(value)} ({name}="{value}" in Python)'


def printable(text: str) -> str:
    """Spell out the control characters, with which a name could steer the terminal."""
    return _CONTROL.sub(lambda found: repr(found.group())[1:-1], text)


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the extra '{extra}': "
            f'run pip install ".[{extra}]" in your clone of xysieve'
        ) from error
