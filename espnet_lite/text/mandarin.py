"""The Mandarin front end: characters, digits or pinyin to initials and finals, with a tone for each syllable."""

import dataclasses
import importlib.util
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from espnet_lite.errors import require
from espnet_lite.text import pinyin
from espnet_lite.text.characters import clean, plain_marks
from espnet_lite.text.frontend import LONGEST_SENTENCE, Frontend, Word, by_sentence

_HAN = "〇\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_LATIN = "A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0300-\u036f"
_SYLLABLE = rf"(?:[{_LATIN}]|(?<=[ln]u):)+(?:[0-5](?![0-9]))?"
# 行[hang2] gives a character's reading; bare pinyin is a syllable of its own.
_GIVEN = re.compile(rf"([{_HAN}](?:儿(?=\[))?)\[([^\[\]]*)\]|({_SYLLABLE})")
_DIGITS = "零一二三四五六七八九"
_COUNTED_IN_TWOS = "个只本位次天点年张条件种名辆岁块斤倍"
_REMEDY = "Write Chinese characters, or pinyin with tones and spaces, as in ni3 hao3"


class _Syllable(NamedTuple):
    written: str
    reading: str
    marks: str = ""  # the punctuation after it


class MandarinFrontend(Frontend):
    def sentences(self, text: str) -> Iterator[list[Word]]:
        require(
            importlib.util.find_spec("pypinyin"),
            "Mandarin needs pypinyin. In the espnet_lite folder, run: pip install '.[mandarin]'",
        )
        self.check(text)
        return by_sentence(self._words(plain_marks(unicodedata.normalize("NFKC", clean(text)))))

    def pronounced(self, written: str, phones: str, alphabet: str | None) -> list[Word]:
        """`phones` is pinyin with tone digits, which this front end reads anyway."""
        return self.read(phones)

    def _overlong(self, text: str) -> None:
        """Chinese is written without spaces."""

    def _unreadable(self, text: str) -> Iterator[tuple[int, str, str]]:
        for match in _GIVEN.finditer(text):
            reading = match[2] if match[1] else match[3]
            # A lone Latin letter is more likely an abbreviation than a toneless syllable.
            if not pinyin.parse(reading) or (match[3] and reading.isupper() and reading.isalpha()):
                yield match.start(), reading or "[]", _REMEDY
        for match in re.finditer(rf"[^\W\d_{_LATIN}]", text):
            character = unicodedata.normalize("NFKC", match[0])
            if not _readings(character) and clean(match[0]) != "'" and text[match.end() : match.end() + 1] != "[":
                yield match.start(), match[0], _REMEDY

    def _words(self, text: str) -> Iterator[Word]:
        syllables: list[_Syllable] = []
        end = 0
        for match in [*_GIVEN.finditer(text), None]:
            self._add_characters(text[end : match.start() if match else None], syllables)
            if match:
                syllables.append(_Syllable(match[1] or match[3].lower(), match[2] if match[1] else match[3]))
                end = match.end()
        for written, reading, marks in syllables:
            if parsed := pinyin.parse(reading):
                word = Word(written, self._usable(parsed[0], written), self.gap(marks))
                yield dataclasses.replace(word, tone=parsed[1])
            else:
                self.remarks.unspoken.add(written)

    def _add_characters(self, text: str, syllables: list[_Syllable]) -> None:
        text = re.sub(rf"(?<=[{_HAN}]) (?=[{_HAN}])", "", _spell_numbers(text))  # as where a line was wrapped
        for run, other in re.findall(rf"([{_HAN}]+)|([^{_HAN}]+)", text):
            syllables += _read_run(run) if run else []
            self.remarks.unspoken.update(c for c in other if c.isalnum() or unicodedata.category(c)[0] == "S")
            if other and syllables:
                syllables[-1] = syllables[-1]._replace(marks=syllables[-1].marks + other)


def _spell_numbers(text: str) -> str:
    if not re.search(r"\d", text):
        return text
    from kitten_text_processing import normalize_text

    def digit_by_digit(match: re.Match[str]) -> str:
        return "".join(_DIGITS[int(digit)] for digit in match[0])

    text = re.sub(r"(?<![\d.,:])(?:0\d{2,}|\d{10,})", digit_by_digit, text)  # telephone numbers and codes
    text = re.sub(rf"(?<![\d.第:])2(?=[{_COUNTED_IN_TWOS}])", "两", text)
    clauses = re.findall(rf".{{1,{LONGEST_SENTENCE}}}?(?:[,.?!;](?!\d)|$)|.", text)
    spelled = "".join(normalize_text(part, "zh") if re.search(r"\d", part) else part for part in clauses)
    return re.sub(r"\d", digit_by_digit, spelled)


def _readings(characters: str) -> list[str]:
    from pypinyin import Style, lazy_pinyin

    return list(lazy_pinyin(characters, Style.TONE3, errors="ignore", neutral_tone_with_five=True))


def _read_run(characters: str) -> list[_Syllable]:
    """Characters between two marks, with tone sandhi and erhua."""
    from pypinyin.seg.simpleseg import seg

    words = seg(characters)
    syllables = []
    for word in words:
        readings = _readings(word)
        if len(readings) != len(word):
            readings = ["".join(_readings(character)) for character in word]
        syllables += [_Syllable(*pair) for pair in zip(word, readings)]
    tones = _sandhi(characters, [int(s.reading[-1:] or 5) for s in syllables], [len(word) for word in words])
    spoken: list[_Syllable] = []
    for index, (syllable, tone) in enumerate(zip(syllables, tones)):
        if syllable.written == "儿" and index and characters[index - 1] in "这那哪点会玩块事孩味边下":
            before = spoken.pop()
            spoken.append(_Syllable(before.written + "儿", f"{before.reading[:-1]}r{before.reading[-1]}"))
        else:
            spoken.append(syllable._replace(reading=syllable.reading and f"{syllable.reading[:-1]}{tone}"))
    return spoken


def _sandhi(characters: str, written: list[int], word_lengths: list[int]) -> list[int]:
    """The tones as spoken."""
    tones, starts = list(written), {sum(word_lengths[:n]) for n in range(len(word_lengths))}
    for n, character in enumerate(characters[:-1]):
        before, after = characters[n - 1] if n else "", characters[n + 1]
        if character in "一不" and before == after and after not in _DIGITS:  # 看一看, 好不好
            tones[n] = 5
        elif character == "不" and tones[n] == 4 and written[n + 1] == 4:
            tones[n] = 2
        elif character == "一" and tones[n] == 1:
            is_numeral = (before and before in f"{_DIGITS}第十初点") or after in f"{_DIGITS}十月号日"
            if not is_numeral and not (n + 1 in starts and n not in starts):  # nor the end of a word, as in 统一
                tones[n] = 2 if written[n + 1] == 4 else 4
    # A third tone before another becomes a second: first within words, then between them.
    for between_words in (False, True):
        for n in range(len(tones) - 1):
            if (n + 1 in starts) == between_words and tones[n] == tones[n + 1] == 3:
                tones[n] = 2
    return tones


def toneless_pinyin(text: str) -> str:
    """The dictionary's syllables for the characters of `text`, and its Latin words as they are."""
    joined = re.sub(rf"(?<=[{_HAN}])\s+(?=[{_HAN}])", "", text.lower())
    runs = re.findall(rf"([{_HAN}]+)|([a-z]+)", joined)
    return " ".join(word.rstrip("12345") for run, latin in runs for word in (_readings(run) if run else [latin]))
