"""Tokens in the manner of ESPnet1's recipes, for imported voices: the dictionary decides what is kept."""

import re
from collections.abc import Sequence

from espnet_lite.text.english import EnglishFrontend
from espnet_lite.text.frontend import Word
from espnet_lite.text.phones import without_stress
from espnet_lite.text.spec import SPACE


class Espnet1Frontend(EnglishFrontend):
    """Nothing comes before the first word. Marks are tokens as written, and so is the case of a letter."""

    def layout(self, words: Sequence[Word]) -> tuple[list[str], list[tuple[int, int]]]:
        tokens: list[str] = []
        spans = []
        for word in words:
            # ESPnet1's phone recipes put nothing between words.
            tokens += [SPACE] * bool(tokens and self.spec.trans_type == "char" and SPACE in self.spec.ids)
            spans.append((len(tokens), len(tokens) + len(word.tokens)))
            tokens += [*word.tokens, *[word.gap] * (word.gap != SPACE)]
        return tokens, spans

    def _letters(self, written: str) -> list[str]:
        return list(written)

    def _known(self, token: str, word: str) -> list[str]:
        forms = [token, token.swapcase()]
        if self.spec.trans_type == "phn":
            base = without_stress(token)
            forms += [base, base.lower(), *(base + stress for stress in "102")]
        return super()._known(next((form for form in forms if form in self.spec.ids), token), word)

    def gap(self, marks: str) -> str:
        if (clause := re.search("[;:]", marks)) and clause[0] in self.spec.ids and not re.search("[.?!]", marks):
            return clause[0]
        return super().gap(marks)
