"""Options as frozen dataclasses, and the flags and YAML keys made from them."""

import argparse
import dataclasses
import json
import logging
import math
import re
import sys
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any, NoReturn, TypeVar

import configargparse
import yaml

from espnet_lite.errors import UserError, raise_all, suggestion
from espnet_lite.files import PathLike, read_text

logger = logging.getLogger(__name__)
T = TypeVar("T")
CONFIG_FLAGS = ("--config", "--config2", "--config3")


def option(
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
                problems.append(f"{field.name} must be one of {', '.join(rules['choices'])}, not {value!r}.")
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
                metavar="|".join(choices) if choices else kind.__name__.upper(),
                help=f"{field.metadata['help']} (default: %(default)s)",
            )
        return parser

    @classmethod
    def of(cls, values: argparse.Namespace | Mapping[str, Any] | None) -> typing.Self:
        """Pick this class's options from `values`. Absent ones take their defaults."""
        given = values if isinstance(values, Mapping) else vars(values or argparse.Namespace())
        return cls(**{field.name: given[field.name] for field in dataclasses.fields(cls) if field.name in given})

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


def read_config(path: PathLike) -> dict[str, tuple[int, str | list[str] | None]]:
    """Key -> (line, value as written). Each flag reads its own value, so `no` and `1e-3` keep their sense."""
    try:
        root = yaml.compose(read_text(path), yaml.SafeLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", error)
        raise UserError(
            f"{path}:{mark.line + 1 if mark else 1}: not valid YAML ({cause}). Write one 'key: value' a line."
        ) from None
    if root is None:
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise UserError(f"{path}:1: a config is a list of 'key: value' lines, with a space after the colon.")
    entries: dict[str, tuple[int, str | list[str] | None]] = {}
    for key_node, node in root.value:
        key, line = str(key_node.value).replace("_", "-"), key_node.start_mark.line + 1
        if key in entries:
            raise UserError(f"{path}:{line}: '{key}' is also set on line {entries[key][0]}. Keep one of them.")
        if isinstance(node, yaml.ScalarNode):
            entries[key] = line, None if node.tag.endswith(":null") else node.value
        elif isinstance(node, yaml.SequenceNode) and all(isinstance(n, yaml.ScalarNode) for n in node.value):
            entries[key] = line, [item.value for item in node.value]
        else:
            entries[key] = line, json.dumps(yaml.safe_load(yaml.serialize(node)), default=str)
    return entries


class Parser(configargparse.ArgumentParser):
    """Flags and YAML files. The command line beats --config3, which beats --config2, then --config."""

    def __init__(self, *, configs: bool = False, strict: bool = True, **kwargs: Any) -> None:
        """With `strict` off, keys of a config that are not this parser's are passed over."""
        super().__init__(
            add_config_file_help=False, allow_abbrev=strict, config_file_parser_class=_ConfigReader, **kwargs
        )
        self._config_file_parser.bind(self, strict)
        if configs:
            self.add_configs()

    def add_configs(self) -> None:
        for flag in CONFIG_FLAGS:
            self.add_argument(flag, is_config_file=True, metavar="YAML", help="a file of 'flag: value' lines")

    def parse_known_args(self, args: Any = None, namespace: Any = None, **kwargs: Any) -> Any:
        """A flag may be spelt with underscores, as in ESPnet1's scripts."""
        words = list(sys.argv[1:] if args is None else args)
        passes_on = any(action.nargs == argparse.REMAINDER for action in self._actions)
        for index, word in enumerate([] if passes_on else words):
            flag, equals, value = word.partition("=")
            if re.fullmatch(r"--[\w-]+", flag) and flag not in self._option_string_actions:
                words[index] = flag.replace("_", "-") + equals + value
        return super().parse_known_args(words, namespace, **kwargs)

    def add_text_argument(self, name: str, help: str) -> None:
        """An optional positional that may also follow flags, which nargs="?" does not allow before Python 3.12."""
        self.add_argument(name, help=help).required = False
        self._negative_number_matcher = re.compile(r"-[\d.$]")  # so that "-3.5%" is text, and no flag

    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized arguments: -"):
            message += "." + suggestion(message.split()[2].split("=")[0], self._option_string_actions)
        raise UserError(f"{message.rstrip('.')}{'' if message.endswith('?') else '.'} See {self.prog} --help.")


class _ConfigReader(configargparse.ConfigFileParser):
    """Checks a config against the parser's flags, so that a fault is reported with its line."""

    def bind(self, parser: argparse.ArgumentParser, strict: bool) -> None:
        self.parser, self.strict = parser, strict

    def parse(self, stream: IO[str]) -> dict[str, Any]:
        actions = {
            flag[2:].replace("_", "-"): a for flag, a in self.parser._option_string_actions.items() if flag[:2] == "--"
        }
        values, problems = {}, []
        for key, (line, value) in read_config(stream.name).items():
            if key not in actions and not self.strict:
                continue
            # ESPnet1's published configs rely on unique prefixes.
            names = [key] if key in actions else [name for name in actions if name.startswith(key)]
            if len({actions[name] for name in names}) != 1:
                problems.append(f"{stream.name}:{line}: '{key}' is not an option.{suggestion(key, actions)}")
            elif value is not None:
                action = actions[names[0]]
                if isinstance(value, list) and action.nargs not in ("*", "+"):
                    value = ",".join(value)
                if fault := _fault(action, value):
                    problems.append(f"{stream.name}:{line}: {key}: {fault}.")
                values[next(flag for flag in action.option_strings if flag[:2] == "--")[2:]] = value
        raise_all(problems)
        return values


def _fault(action: argparse.Action, value: str | list[str]) -> str | None:
    for text in [value] if isinstance(value, str) else value:
        try:
            if callable(action.type):
                action.type(text)
        except argparse.ArgumentTypeError as error:
            return str(error)
        except ValueError:
            return f"'{text}' is not a valid {getattr(action.type, '__name__', 'value')}"
    return None
