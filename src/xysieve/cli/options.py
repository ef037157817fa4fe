"""Turning the declared options into a command's flags, and back."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import Field, fields
from functools import wraps
from typing import Annotated, Any

from typer import Option

from xysieve.core.declaring import Options

Command = Callable[..., None]


def with_options(
    record: type[Options], only: tuple[str, ...] = (), **changed: Any
) -> Callable[[Command], Command]:
    """Give a command a flag for each option, and pass it their values as `options`.

    `changed` gives an option another flag, such as ``"--fdr"``, or another default.
    """
    declared = [
        x for x in fields(record) if x.metadata["values"].typed and (x.name in only or not only)
    ]
    flags = [_flag(x, changed.get(x.name)) for x in _flattened(declared)]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def parsed(**values: Any) -> None:
            options = {x.name: _value(x, values) for x in declared}
            command(options=options, **values)

        own = [x for x in inspect.signature(command).parameters.values() if x.name != "options"]
        parameters = [x.replace(kind=x.KEYWORD_ONLY) for x in [*own, *flags]]
        parsed.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        parsed.__annotations__ = {x.name: x.annotation for x in parameters}
        return parsed

    return decorate


def _members(declared: Field[Any]) -> tuple[Field[Any], ...]:
    """The options within one that is itself a record of them, as the penalties are."""
    return fields(typed) if hasattr(typed := declared.metadata["values"].typed, "given_to") else ()


def _flattened(declared: list[Field[Any]]) -> Iterator[Field[Any]]:
    return (member for x in declared for member in _members(x) or [x])


def _flag(declared: Field[Any], changed: Any) -> inspect.Parameter:
    values, name = declared.metadata["values"], declared.name.replace("_", "-")
    flag = changed if isinstance(changed, str) else f"--{name}"
    default = declared.default if changed in (None, flag) else changed
    meanings = "; ".join(f"{choice}: {meaning}" for choice, meaning in values.choices.items())
    option = Option(
        *declared.metadata["flags"],
        f"{flag}/--no-{name}" if values.typed is bool else flag,
        help=f"{declared.metadata['help']} {meanings}",
        metavar=values.shown or None,
    )
    annotation = Annotated[values.typed | None, option]  # type: ignore[name-defined]
    return inspect.Parameter(
        declared.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _value(declared: Field[Any], values: dict[str, Any]) -> Any:
    """Take an option's value out of what the command line gave."""
    accepted = declared.metadata["values"]
    if members := _members(declared):
        return accepted.typed(*(_value(member, values) for member in members))
    value = values.pop(declared.name)
    if accepted.shown.endswith("NAMES") and value:
        return listed(value, "FILE" in accepted.shown)
    return _number(value) if accepted.shown == "NUMBER" and isinstance(value, str) else value


def listed(given: list[str], files: bool) -> list[str]:
    """A text with commas is a list of names, unless it is a file's.

    Where no files are taken, a flag that is repeated gives whole names, which may hold commas.
    """
    if len(given) > 1 and not files:
        return given
    from xysieve.io.registry import files_of

    names = (
        x.strip()
        for text in given
        for x in ([text] if "," not in text or files_of(text) else text.split(","))
    )
    return [*dict.fromkeys(filter(None, names))]


def _number(text: str) -> float | str:
    """A whole number stays one. Other text is left for the option's check."""
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        return text
