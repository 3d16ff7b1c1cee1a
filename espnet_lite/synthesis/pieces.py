"""Cutting a text into pieces that a model can speak in one breath."""

import dataclasses
import re
from collections.abc import Iterator
from typing import NamedTuple

from espnet_lite.errors import require
from espnet_lite.text.frontend import Frontend, Word
from espnet_lite.text.spec import SPACE

MOST_CHARACTERS = 1_000_000
LONGEST_PIECE = 250  # characters, as spoken
SENTENCE_PAUSE, PARAGRAPH_PAUSE = 0.15, 0.6  # seconds, on top of the silence that the model makes


class Piece(NamedTuple):
    words: list[Word]
    tokens: list[str]
    spans: list[tuple[int, int]]  # of the words in the tokens
    pause: float  # seconds before it


def split_text(frontend: Frontend, text: str) -> Iterator[Piece]:
    """A blank line ends a paragraph; any other line break is a space."""
    require(
        len(text) <= MOST_CHARACTERS,
        f"The text has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}. Speak it in parts.",
    )
    frontend.check(text)
    pause = None
    for paragraph in re.split(r"\n\s*\n", re.sub("\r\n?", "\n", text)):
        sentences = list(frontend.sentences(paragraph))
        if sentences and sentences[-1][-1].gap == SPACE:  # or it would sound as if more were to come
            sentences[-1][-1] = dataclasses.replace(sentences[-1][-1], gap=frontend.gap("."))
        for sentence in sentences:
            for words in _shorten(sentence):
                yield Piece(words, *frontend.layout(words), pause or 0.0)
                pause = 0.0
            pause = SENTENCE_PAUSE
        if pause is not None:
            pause = PARAGRAPH_PAUSE if sentences else pause + PARAGRAPH_PAUSE
    require(pause is not None, "There is nothing to speak: the text has no words.")


def _shorten(words: list[Word]) -> list[list[Word]]:
    """Cut at the punctuation nearest the middle, or else at the middle space, until the parts are short."""
    if len(words) == 1 or sum(len(word.text) + 1 for word in words) <= LONGEST_PIECE:
        return [words]
    cut = min(range(1, len(words)), key=lambda n: (words[n - 1].gap == SPACE, abs(2 * n - len(words))))
    return _shorten(words[:cut]) + _shorten(words[cut:])
