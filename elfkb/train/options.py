"""Describing typed options, and converting and checking their values."""

import csv
import math
import types
from collections.abc import Mapping
from dataclasses import MISSING, Field, dataclass, fields
from decimal import Decimal
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from ..learn.options import Options
from ..model.errors import InputError, unknown

Configured = TypeVar("Configured", bound=Options)

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_WANTED: dict[type, str] = {
    int: "a whole number",
    float: "a finite number",
    bool: "true or false",
    str: "text",
    Path: "a file name",
    tuple: "a list of names",
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class OptionSpec:
    """One option of a task or a method."""

    name: str
    type: type
    choices: tuple[Any, ...]
    optional: bool
    """Whether None is one of its values."""
    required: bool
    default: Any
    help: str
    low: float | None
    high: float | None

    @property
    def flag(self) -> str:
        return flag(self.name)

    def convert(self, value: Any) -> Any:
        """A value or its text as this option's type, once checked."""
        if value is None and self.optional:
            return None
        if self.type is type(value) is float and value == self.default:
            return value  # A default may be infinite.
        if self.choices:
            by_text = {str(choice): choice for choice in self.choices}
            if str(value) not in by_text:
                raise InputError(f"{self.flag} must be one of {', '.join(by_text)}, not {value!r}.")
            return by_text[str(value)]
        try:
            converted = _converted(self.type, value)
        except (ArithmeticError, LookupError, TypeError, ValueError, csv.Error):
            raise InputError(f"{self.flag} takes {_WANTED[self.type]}, not {value!r}.") from None
        if self.low is not None and converted < self.low:
            raise InputError(f"{self.flag} must be at least {self.low:,}, not {value}.")
        if self.high is not None and converted > self.high:
            raise InputError(f"{self.flag} must be at most {self.high:,}, not {value}.")
        return converted


def _converted(kind: type, value: Any) -> Any:
    if kind is bool:
        return _TRUTHS[str(value).lower()]
    if kind is Path:
        return Path(value).expanduser().absolute()
    if kind is tuple:
        # As a CSV line, so that a name with a comma can be quoted.
        items = next(csv.reader([value], skipinitialspace=True)) if type(value) is str else value
        return tuple(map(str, items))
    if isinstance(value, bool) or not isinstance(value, str | Real):
        raise TypeError
    if kind is str:
        return str(value)
    if kind is int and isinstance(value, Integral):
        return int(value)
    number = float(value)
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        raise ValueError
    return int(Decimal(str(value))) if kind is int else number


def describe(owner: type) -> tuple[OptionSpec, ...]:
    """The options of a task class, or of a method's `options_type`."""
    return _described(owner)


@cache
def _described(owner: Any) -> tuple[OptionSpec, ...]:
    try:
        hints = get_type_hints(owner)
    except NameError as error:
        raise InputError(f"An annotation of {owner.__name__} is unknown: {error}.") from None
    declared: tuple[Field[Any], ...] = fields(owner)
    public = (each for each in declared if each.init and not each.name.startswith("_"))
    return tuple(_spec(owner, each, hints[each.name]) for each in public)


def _spec(owner: type, field: Field[Any], hint: Any) -> OptionSpec:
    members = get_args(hint) if get_origin(hint) in (Union, types.UnionType) else (hint,)
    kind, *others = [member for member in members if member is not types.NoneType]
    choices = get_args(kind) if get_origin(kind) is Literal else ()
    kind = type(choices[0]) if choices else tuple if kind == tuple[str, ...] else kind
    if others or kind not in _WANTED:
        raise InputError(
            f"{owner.__name__}.{field.name} is annotated, which makes it an option, so it must be "
            "an int, float, bool, str, Path, Literal or tuple[str, ...]. Or drop the annotation."
        )
    default = field.default if field.default_factory is MISSING else field.default_factory()
    return OptionSpec(
        field.name,
        kind,
        choices,
        optional=types.NoneType in members or default is None,
        required=default is MISSING,
        default=None if default is MISSING else default,
        help=field.metadata.get("help", ""),
        low=field.metadata.get("low"),
        high=field.metadata.get("high"),
    )


def names(owner: type[Options]) -> list[str]:
    return [spec.name for spec in describe(owner)]


def build(owner: type[Configured], values: Mapping[str, Any]) -> Configured:
    """An instance, with `values` converted and checked."""
    specs = {spec.name: spec for spec in describe(owner)}
    for name in values.keys() - specs.keys():
        raise unknown("option", flag(name), map(flag, specs))
    for spec in specs.values():
        if spec.required and spec.name not in values:
            raise InputError(f"{owner.__name__} needs {spec.flag}. {spec.help}".strip())
    return owner(**{name: specs[name].convert(value) for name, value in values.items()})


def normalised(instance: Configured) -> Configured:
    """An instance that was built by hand, with its options converted and checked in place."""
    for spec in describe(type(instance)):
        setattr(instance, spec.name, spec.convert(getattr(instance, spec.name)))
    return instance


def values_of(instance: Options) -> dict[str, Any]:
    """An instance's options as JSON data, which `build` reads back."""
    values = {name: getattr(instance, name) for name in names(type(instance))}
    return {name: _plain(value) for name, value in values.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        return str(value.absolute())
    return list(value) if isinstance(value, tuple) else value


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that a caller has set. None asks for the default."""
    return {name: value for name, value in values.items() if value is not None}
