"""Options as frozen dataclasses, and the flags made from them."""

import argparse
import dataclasses
import json
import logging
import math
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from espnet_lite.errors import raise_all, suggestion

logger = logging.getLogger(__name__)


def option[T](
    default: T,
    help: str,
    *,
    choices: Sequence[Any] | None = None,
    least: float | None = None,
    below: float | None = None,
    flags: Sequence[str] = (),
) -> T:
    """A dataclass field with its help text, its valid values and any further flag names."""
    metadata = {"help": help, "choices": choices, "least": least, "below": below, "flags": flags}
    return dataclasses.field(default=default, metadata=metadata)


def rate(default: float, help: str) -> float:
    return option(default, help, least=0, below=1)


def boolean(text: str) -> bool:
    if text.lower() in ("true", "yes", "on", "t", "y", "1"):
        return True
    if text.lower() in ("false", "no", "off", "f", "n", "0"):
        return False
    raise argparse.ArgumentTypeError(f"'{text}' is neither true nor false")


@dataclasses.dataclass(frozen=True)
class Options:
    """Base of all option classes. Checks each value against its field."""

    def __post_init__(self) -> None:
        problems = []
        for field in dataclasses.fields(self):
            value, rules = getattr(self, field.name), field.metadata
            kind, optional = _kind(field.type)
            if value is None and optional:
                continue
            if kind in (int, float) and not (
                isinstance(value, int | kind) and math.isfinite(value)  # an int will do for a float
            ):
                problems.append(f"{field.name} must be a finite {kind.__name__}, not {value!r}.")
            elif rules.get("choices") and value not in rules["choices"]:
                problems.append(
                    f"{field.name} must be one of {', '.join(filter(None, map(str, rules['choices'])))}, not {value!r}."
                )
            elif rules.get("least") is not None and value < rules["least"]:
                problems.append(f"{field.name} must be at least {rules['least']}, not {value}.")
            elif rules.get("below") is not None and value >= rules["below"]:
                problems.append(f"{field.name} must be below {rules['below']}, not {value}.")
        raise_all(problems)

    @classmethod
    def add_arguments(cls, parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
        group = parser.add_argument_group((cls.__doc__ or cls.__name__).split("\n")[0].rstrip("."))
        for field in dataclasses.fields(cls):
            if "help" not in field.metadata:
                continue
            kind, optional = _kind(field.type)
            choices = field.metadata["choices"]
            group.add_argument(
                "--" + field.name.replace("_", "-"),
                *field.metadata["flags"],
                type=_reader(kind, optional),
                default=field.default,
                nargs="?" if optional else None,  # recipes pass an empty value as a bare flag
                metavar="|".join(filter(None, map(str, choices))) if choices else kind.__name__.upper(),
                help=f"{field.metadata['help']} (default: %(default)s)",
            )
        return parser

    @classmethod
    def of(cls, values: argparse.Namespace | Mapping[str, Any] | None) -> typing.Self:
        """Pick this class's options from `values`. Absent ones take their defaults."""
        given = values if isinstance(values, Mapping) else vars(values or argparse.Namespace())
        return cls(**{field.name: given[field.name] for field in dataclasses.fields(cls) if field.name in given})

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> typing.Self:
        """As `of`, for values that are all meant for this class, such as a stored file's."""
        known = [field.name for field in dataclasses.fields(cls)]
        raise_all([f"'{name}' is not an option.{suggestion(name, known)}" for name in values if name not in known])
        return cls(**values)

    @classmethod
    def flag_names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls) if "help" in field.metadata]

    def as_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def _kind(annotation: Any) -> tuple[Any, bool]:
    """The type behind `X` or `X | None`, and whether None is allowed."""
    optional = isinstance(annotation, types.UnionType)
    kind = typing.get_args(annotation)[0] if optional else annotation
    return typing.get_origin(kind) or kind, optional


def _reader(kind: type, optional: bool) -> Callable[[str], Any]:
    readers: dict[type, Callable[[str], Any]] = {bool: boolean, list: json.loads}

    def read(text: str) -> Any:
        return None if optional and text in ("", "None", "none", "null") else readers.get(kind, kind)(text)

    read.__name__ = kind.__name__  # argparse puts it in its message
    return read


def own_defaults(add_arguments: Callable[[argparse.ArgumentParser], Any]) -> dict[str, Any]:
    """Name -> default, for the options that `add_arguments` adds."""
    parser = argparse.ArgumentParser(add_help=False)
    add_arguments(parser)
    for action in parser._actions:
        action.required = False
    return vars(parser.parse_args([]))


def fill_missing_args(
    args: argparse.Namespace | None, add_arguments: Callable[[argparse.ArgumentParser], Any]
) -> argparse.Namespace:
    """A copy of `args` with the default of every option that it lacks."""
    filled = dict(vars(args)) if args is not None else {}
    for name, default in own_defaults(add_arguments).items():
        if name not in filled:
            logger.info("%s is not set; using the default, %r", name, default)
            filled[name] = default
    return argparse.Namespace(**filled)
