"""How an option is declared, so that its check, its help and its flag follow from one place."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, Self, TypeVar

from xysieve.core.errors import InputError, check_choice

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Values:
    """What an option takes, beside its default."""

    shown: str  # in the command's help
    typed: Any = str  # what the command line gives; None if the option is for Python alone
    wanted: str = ""  # completes "… must"
    holds: Callable[[Any], object] = lambda _: True
    convert: Callable[[Any], Any] = lambda value: value
    choices: Mapping[str, str] = field(default_factory=dict)  # with their meanings
    noun: str = ""  # for a choice, if it is not the option's name


def one_of(choices: Mapping[str, str], noun: str = "") -> Values:
    return Values("|".join(choices) if len(choices) < 3 else "NAME", choices=choices, noun=noun)


def whole(wanted: str, holds: Callable[[Any], object]) -> Values:
    return Values("COUNT", int, wanted, lambda v: isinstance(v, Integral) and holds(v))


def real(wanted: str, holds: Callable[[Any], object], typed: Any = float) -> Values:
    return Values("NUMBER", typed, wanted, lambda v: isinstance(v, Real) and holds(v))


def option(default: Any, values: Values, help: str, *flags: str, saved: bool = True) -> Any:
    """A field of `Options`. `flags` are further spellings, and `saved` ones go in run.json."""
    declared = {"values": values, "help": help, "flags": flags, "saved": saved}
    return field(default=default, metadata=declared)


@dataclass(frozen=True, eq=False)
class Options:
    """A record of options, which are checked as it is made, and so before any long job."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            name, values = declared.name, declared.metadata["values"]
            if getattr(self, name) is declared.default:
                continue
            value = values.convert(getattr(self, name))
            object.__setattr__(self, name, value)
            if values.choices:
                check_choice(values.noun or name, value, values.choices)
            elif not values.holds(value) and not (type(value) is str and value == declared.default):
                raise InputError(f"{name} must {values.wanted}, not {value!r}")

    @classmethod
    def given_to(cls, function: str, keywords: Mapping[str, Any]) -> Self:
        """From a function's keywords, of which a mistyped one is named."""
        for name in keywords.keys() - cls.__dataclass_fields__.keys():
            close = get_close_matches(name, cls.__dataclass_fields__, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"see help({function})"
            raise InputError(f"{function}() has no option {name!r}: {hint}")
        return cls(**keywords)


def takes(options: type[Options]) -> Callable[[Function], Function]:
    """Show a function's ``**options`` by name: in its signature, and at {options} in its help."""

    def show(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [x for x in signature.parameters.values() if x.kind is not x.VAR_KEYWORD]
        named = [
            x.replace(kind=x.KEYWORD_ONLY) for x in inspect.signature(options).parameters.values()
        ]
        function.__signature__ = signature.replace(parameters=[*own, *named])  # type: ignore[attr-defined]
        function.__doc__ = with_help(function.__doc__, options)
        return function

    return show


def with_help(docstring: str | None, options: type[Options], *only: str) -> str:
    """A docstring with these options described in place of {options}."""
    lines = []
    for declared in (x for x in fields(options) if x.name in only or not only):
        choices = declared.metadata["values"].choices
        lines.append(f"{declared.name} : default {declared.default!r}")
        for text in [declared.metadata["help"], *(f'- "{x}": {choices[x]}' for x in choices)]:
            lines.append(textwrap.indent(textwrap.fill(text, 88), "    "))
    return inspect.cleandoc(docstring or "").replace("{options}", "\n".join(lines))
