"""Written text to words and tokens. Training and synthesis both come through here."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from espnet_lite.errors import UserError, require
from espnet_lite.text import english
from espnet_lite.text.characters import SPOKEN_SYMBOLS, clean, is_decorative, plain_letters
from espnet_lite.text.lexicon import pronounce
from espnet_lite.text.spec import GAPS, SPACE, TextSpec
from espnet_lite.text.subwords import Subwords

LONGEST_WORD = 100
LONGEST_SENTENCE = 1000  # characters that go to the number grammar at once
_WEAKER_GAP = {"!": ".", "?": ".", ".": ",", ",": SPACE}


@dataclass(frozen=True)
class Word:
    text: str  # as spoken, in lower case
    tokens: tuple[str, ...]
    gap: str  # the token that follows the word


@dataclass
class Remarks:
    """What the front end did that the user should hear about."""

    guessed: dict[str, list[str]] = field(default_factory=dict)  # word -> phones
    replaced: dict[str, str] = field(default_factory=dict)  # character -> plain form
    unspoken: set[str] = field(default_factory=set)

    def warnings(self) -> list[str]:
        lines = []
        if self.replaced:
            lines.append("Read " + ", ".join(f"{old} as {new}" for old, new in sorted(self.replaced.items())))
        if self.unspoken:
            lines.append("Not spoken: " + " ".join(sorted(self.unspoken)))
        return lines


def tokens_of(words: Iterable[Word]) -> list[str]:
    """The first token takes the silence before the speech; the loader's end token takes the one after."""
    return [SPACE, *(token for word in words for token in (*word.tokens, word.gap))]


def word_spans(tokens: Sequence[str]) -> list[tuple[int, int]]:
    """(first token, one past the last) of each word: the runs between gaps."""
    shape = "".join(" " if token in GAPS else "x" for token in tokens)
    return [run.span() for run in re.finditer("x+", shape)]


class Frontend:
    """If the spec has tokens, only those are used, or the text is refused."""

    def __init__(self, spec: TextSpec, *, skip_unknown: bool = False) -> None:
        self.spec, self.skip_unknown = spec, skip_unknown
        self.remarks = Remarks()
        self._subwords = Subwords(spec.subwords) if spec.subwords else None

    def read(self, text: str) -> list[Word]:
        """All words of one utterance."""
        return [word for sentence in self.sentences(text) for word in sentence]

    def sentences(self, text: str) -> Iterator[list[Word]]:
        self.check(text)
        text = english.expand_abbreviations(self._to_ascii(clean(text)))
        for sentence in re.split(r"(?:(?<=[.?!])|(?<=[.?!][\"')]))(?<!\.\.\.) (?![a-z])", text):
            for part in re.findall(rf"\S.{{0,{LONGEST_SENTENCE}}}(?= |$)", sentence):
                spoken = english.words_and_marks(english.spell_out(part), self.spec.lexicon)
                if words := [word for found in spoken if (word := self._word(*found)).tokens]:
                    yield words

    def check(self, text: str) -> None:
        """Refuse text that cannot be read, naming the place."""
        clean(text)
        if long := re.search(rf"[^\W_]{{{LONGEST_WORD + 1}}}|\S{{{LONGEST_SENTENCE}}}", text):
            raise UserError(
                f"the word at position {long.start() + 1} is over the limit of {LONGEST_WORD} characters. "
                "Break it up with spaces."
            )
        for match in () if self.skip_unknown else re.finditer(r"[^\W\x00-\x7f]", text):
            if plain_letters(match[0]) is None and clean(match[0]) != "'":
                raise UserError(
                    f"'{match[0]}' (U+{ord(match[0]):04X}) at position {match.start() + 1} cannot be read in "
                    "English. Write it in Latin letters; `say --skip-unknown` leaves it out."
                )

    def _to_ascii(self, text: str) -> str:
        def plain(match: re.Match[str]) -> str:
            character = match[0]
            if character in SPOKEN_SYMBOLS:
                return character
            if character in "\u200c\u200d" or "\u0300" <= character <= "\u036f":
                return ""
            if not is_decorative(character) and (letters := plain_letters(character)):
                self.remarks.replaced[character] = letters
                return f" {letters}" if "/" in letters else letters  # 1½ is not 11/2
            self.remarks.unspoken.add(character)
            return " "

        return " ".join(re.sub(r"[^\x00-\x7f]|[<>^|\\]", plain, text).split())

    def layout(self, words: Sequence[Word]) -> tuple[list[str], list[tuple[int, int]]]:
        """The model's tokens, and where each word lies in them."""
        tokens = tokens_of(words)
        return tokens, word_spans(tokens)

    def _letters(self, written: str) -> list[str]:
        return list(written.lower())

    def _word(self, written: str, marks: str) -> Word:
        word = written.lower()
        letters = word.rstrip(".")
        if self.spec.trans_type == "phn":
            tokens, guessed = pronounce(word, self.spec.lexicon)
            if guessed:
                self.remarks.guessed[word] = tokens
        elif self._subwords:
            tokens = self._subwords.split(letters)
        else:
            tokens = self._letters(written.rstrip("."))
        known = [part for token in tokens for part in self._known(token, letters)]
        return Word(letters, tuple(known), self.gap(marks))

    def _known(self, token: str, word: str) -> list[str]:
        if not self.spec.tokens or token in self.spec.ids:
            return [token]
        if self._subwords and len(token) > 1:
            return [part for letter in token for part in self._known(letter, word)]
        if token != "'":  # which has no sound of its own
            require(
                self.skip_unknown,
                f"'{token}' in '{word}' was not in this voice's training text. "
                "Spell the word another way; `say --skip-unknown` leaves the letter out.",
            )
            self.remarks.unspoken.add(token)
        return []

    def gap(self, marks: str) -> str:
        """The token for the punctuation between two words, or the nearest one that the voice knows."""
        marks = marks.replace("...", ",")
        gap = next((mark for mark in "?!." if mark in marks), SPACE)
        if gap == SPACE and re.search(r"[,;:()\[\]{}]|--| - |\* \*", marks):
            gap = ","
        while self.spec.tokens and gap not in self.spec.ids and gap in _WEAKER_GAP:
            gap = _WEAKER_GAP[gap]
        return gap
