"""The English front end: phones from the lexicon, characters or subwords."""

import re
from collections.abc import Iterator

from espnet_lite.errors import require
from espnet_lite.text import normaliser, phones
from espnet_lite.text.characters import SPOKEN_SYMBOLS, clean, is_decorative, plain_letters
from espnet_lite.text.frontend import LONGEST_SENTENCE, Frontend, Word
from espnet_lite.text.lexicon import pronounce


class EnglishFrontend(Frontend):
    def sentences(self, text: str) -> Iterator[list[Word]]:
        self.check(text)
        # A stretch at a time, so that a long text starts at once. No abbreviation is a word as long as these.
        start = 0
        for end in re.finditer(r"[a-z]{7}[.?!]\s+(?=[A-Z])", text):
            yield from self._sentences(text[start : end.end()])
            start = end.end()
        yield from self._sentences(text[start:])

    def _sentences(self, text: str) -> Iterator[list[Word]]:
        text = normaliser.expand_abbreviations(self._to_ascii(clean(text)))
        for sentence in re.split(r"(?:(?<=[.?!])|(?<=[.?!][\"')]))(?<!\.\.\.) (?![a-z])", text):
            for part in re.findall(rf"\S.{{0,{LONGEST_SENTENCE}}}(?= |$)|\S+", sentence):
                spoken = normaliser.words_and_marks(normaliser.spell_out(part), self.spec.lexicon)
                if words := [word for found in spoken if (word := self._word(*found)).tokens]:
                    yield words

    def _unreadable(self, text: str) -> Iterator[tuple[int, str, str]]:
        for match in re.finditer(r"[^\W\x00-\x7f]", "" if text.isascii() else text):
            if plain_letters(match[0]) is None:
                yield match.start(), match[0], "Write it in Latin letters"

    def _phones(self, given: str, alphabet: str) -> list[str]:
        require(alphabet in ("", "ipa") or "arpabet" in alphabet, f"The alphabet is ipa or arpabet, not '{alphabet}'.")
        is_arpabet = "arpabet" in alphabet or (not alphabet and set(given.split()) <= phones.PHONES)
        if not is_arpabet:
            return phones.read_ipa(given)
        for phone in given.upper().split():
            require(
                phone in phones.PHONES, f"'{phone}' is not an ARPAbet phone. Vowels end in their stress: 0, 1 or 2."
            )
        return given.upper().split()

    def _to_ascii(self, text: str) -> str:
        def plain(match: re.Match[str]) -> str:
            character = match[0]
            if character in SPOKEN_SYMBOLS:
                return character
            if character in "\u200c\u200d" or "\u0300" <= character <= "\u036f":
                return ""
            if not character.isascii() and not is_decorative(character) and (letters := plain_letters(character)):
                self.remarks.replaced[character] = letters
                return f" {letters}" if "/" in letters else letters  # 1½ is not 11/2
            self.remarks.unspoken.add(character)
            return " "

        return " ".join(re.sub(r"[^\x00-\x7f]|[<>^|\\]", plain, text).split())

    def _letters(self, written: str) -> list[str]:
        return self._spelling(written.lower())

    def _word(self, written: str, marks: str) -> Word:
        word = written.lower()
        if self.spec.trans_type == "phn":
            tokens, guessed = pronounce(word, self.spec.lexicon)
            if guessed:
                self.remarks.guessed[word] = tokens
        else:
            tokens = self._letters(written.rstrip("."))
        return Word(word.rstrip("."), self._usable(tokens, word), self.gap(marks))
