"""The settings that give token ids their meaning, and the dictionary file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from espnet_lite.errors import UserError, differences, listing, require
from espnet_lite.files import PathLike, read_json, read_lines, write_json, write_lines
from espnet_lite.options import Options, option
from espnet_lite.text.phones import PHONES, traits

SPEC_FILE = "text.json"
UNKNOWN, SPACE = "<unk>", "<space>"
GAPS = (SPACE, ",", ".", "?", "!")  # one stands before the first word and after each; any may be a pause


@dataclass(frozen=True)
class TextSpec(Options):
    """Text.

    Token n of `tokens` has id n + 1. Id 0 is padding, and the id after the last is the end of the sentence.
    """

    trans_type: str = option("phn", "phones, characters or subwords", choices=("phn", "char", "bpe"))
    language: str = "en"
    front_end: str = "espnet_lite"  # or "espnet1", for an imported voice
    tokens: list[str] = field(default_factory=list)
    lexicon: dict[str, list[str]] = field(default_factory=dict)  # the user's words
    subwords: str | None = None  # a sentencepiece model, as base64

    @property
    def idim(self) -> int:
        return len(self.tokens) + 2

    @cached_property
    def ids(self) -> dict[str, int]:
        return {token: number for number, token in enumerate(self.tokens, 1)}

    def token_traits(self) -> list[list[int]]:
        """For each id, the numbers of its traits. What a model learns of a trait, it knows of a rare token."""
        named = [self._traits(token) for token in self.tokens]
        numbers = {name: n for n, name in enumerate(sorted({name for names in named for name in names}))}
        return [[], *([numbers[name] for name in names] for names in named), [len(numbers)]]

    def _traits(self, token: str) -> list[str]:
        if token in GAPS:
            return [token, "gap", *["pause"] * (token != SPACE), *["end"] * (token in ".?!")]
        if self.trans_type == "phn" and token in PHONES:
            return traits(token)
        if self.trans_type == "bpe" and token != UNKNOWN:
            return [f"piece {token}", f"first {token[0]}", f"last {token[-1]}"]
        return [token]

    def require_same(self, other: "TextSpec", parts: str) -> None:
        """Refuse to join two `parts` whose ids mean different things. Their lexicons may differ."""
        if lines := differences(self.as_dict() | {"lexicon": None}, other.as_dict() | {"lexicon": None}):
            raise UserError(f"{parts} have different tokens. Make both from one dictionary.{listing(lines)}")

    def save(self, path: PathLike) -> None:
        write_json(path, self.as_dict())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return cls.of(read_json(path))


def token_list(tokens: Iterable[str]) -> list[str]:
    return [UNKNOWN, *sorted(set(tokens) - {UNKNOWN})]


def write_dictionary(path: PathLike, tokens: Sequence[str]) -> None:
    write_lines(path, (f"{token} {number}" for number, token in enumerate(tokens, 1)))


def read_dictionary(path: PathLike) -> list[str]:
    """Tokens in the order of their ids, from lines of `token id`."""
    tokens: list[str] = []
    for number, line in read_lines(path):
        fields = line.split()
        require(
            len(fields) == 2 and fields[1] == str(len(tokens) + 1),
            f"{path}:{number}: expected a token and the id {len(tokens) + 1}. Ids count up from 1, one a line.",
        )
        tokens.append(fields[0])
    return tokens
