"""Rules, and what stands round a match."""

import re
from collections.abc import Callable, Iterable
from functools import cache

Match = re.Match[str]
Reader = Callable[[Match], str | None]
JOINED = "\b"  # before a reading that takes no space in front of it
REACH = 60  # characters of context
START, END = r"(?<![\w.,/:])", r"(?!\w|[.,/:]\d)"  # of a number that is no part of something longer
_compiled = cache(re.compile)  # when first needed, as most texts need few


class Rules(list[tuple[str, Reader]]):
    """Patterns, applied in the order of their definition. A reader that gives None leaves its match as it is."""

    def add(self, pattern: str) -> Callable[[Reader], Reader]:
        def register(reader: Reader) -> Reader:
            self.append((pattern, reader))
            return reader

        return register

    def apply(self, text: str) -> str:
        for pattern, reader in self:
            text = _compiled(pattern).sub(lambda match, reader=reader: _spaced(match, reader(match)), text)  # type: ignore[misc]
        return text


def _spaced(match: Match, words: str | None) -> str:
    if words is None:
        return match[0]
    if words.startswith(JOINED):
        return words[1:]
    return " " * before(match)[-1:].isalnum() + words + " " * after(match)[:1].isalnum()


def before(match: Match) -> str:
    return match.string[max(match.start() - REACH, 0) : match.start()]


def after(match: Match) -> str:
    return match.string[match.end() : match.end() + REACH]


def follows(match: Match, words: str, between: int = 0) -> bool:
    """Whether one of `words`, a pattern in any case, stands before the match, with up to `between` others between."""
    near = re.findall(r"[\w']+", before(match))[-between - 1 :]
    return any(re.fullmatch(words, word, re.IGNORECASE) for word in near)


def precedes(match: Match, words: str) -> bool:
    return bool(re.match(rf"[ -]?(?:{words})\b", after(match), re.IGNORECASE))


def previous_word(match: Match) -> str:
    """The word just before, with no mark between; or else nothing."""
    text = before(match)
    word = text[:-1].rpartition(" ")[2].lstrip("\"'([") if text.endswith(" ") else ""
    return word if word[-1:].isalnum() else ""


def next_word(match: Match) -> str:
    return found[1] if (found := re.match(r" ([\w']+)", after(match))) else ""


def either(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def table(entries: str) -> dict[str, str]:
    """From `short: long; short other: long`, where each of several short forms gets the long one."""
    pairs = (entry.split(": ") for entry in " ".join(entries.split()).split("; "))
    return {short: long for shorts, long in pairs for short in shorts.split()}


def spelled(letters: str) -> str:
    """The mark after an A keeps it from being read as the article."""
    return " ".join("A_" if letter == "A" else letter for letter in letters.upper() if letter.isalpha())
