"""Pronunciations for words that no lexicon has, from gruut's letter-to-phone CRF."""

import base64
from functools import cache
from importlib.resources import files
from typing import Any

from espnet_lite.text.phones import from_ipa


@cache
def _tagger() -> Any:
    import pycrfsuite

    tagger = pycrfsuite.Tagger()
    tagger.open(str(files("gruut_lang_en") / "g2p" / "model.crf"))
    return tagger


def guess(word: str) -> list[str]:
    """Phones with exactly one main stress for a word of a-z; none if the guess has no vowel."""
    letters = [base64.b64encode(letter.encode()).decode() for letter in word]
    rows = []
    for index, letter in enumerate(letters):
        row = ["bias", f"grapheme:{letter}", *["begin"] * (index == 0), *["end"] * (index == len(letters) - 1)]
        row += [
            f"grapheme{step:+d}:{letters[index + step]}"
            for step in (-3, -2, -1, 1, 2, 3)
            if 0 <= index + step < len(letters)
        ]
        rows.append(row)
    labels = [base64.b64decode(label).decode() for label in _tagger().tag(rows)]
    phones = [from_ipa(symbol) for label in labels for symbol in label.split("|") if symbol != "_"]
    vowels = [index for index, phone in enumerate(phones) if phone[-1].isdigit()]
    if not vowels:
        return []
    main = min(vowels, key=lambda index: "120".index(phones[index][-1]))
    return [phone[:-1] + "1" if i == main else phone.replace("1", "2") for i, phone in enumerate(phones)]
