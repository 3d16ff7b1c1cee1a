"""The loaded voices and their limits, which both protocols share."""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from espnet_lite.errors import UserError, require
from espnet_lite.options import Options, option
from espnet_lite.voice.hub import PREFIX
from espnet_lite.voice.phrases import Phrase
from espnet_lite.voice.voice import Voice

PATIENCE = 60  # seconds for which a client may stall within a request


@dataclass(frozen=True)
class Limits(Options):
    """Limits."""

    max_characters: int = option(4096, "of one request's text", least=1, below=1_000_001)
    max_requests: int = option(32, "that are being spoken or wait their turn; more are refused", least=1)

    @property
    def max_bytes(self) -> int:
        """Of one request. JSON may spend 12 on a character."""
        return 2**16 + 12 * self.max_characters


class Busy(UserError):
    """The same request may succeed later."""


class Choice(NamedTuple):
    voice: Voice
    speaker: str | None


def named_voices(given: Sequence[str]) -> dict[str, str]:
    """Name -> path, from `PATH` or `NAME=PATH`. A folder called voice has the name of its experiment."""
    paths: dict[str, str] = {}
    for word in given:
        if (named := re.fullmatch(r"([\w.-]+)=(.+)", word)) and not Path(word).exists():
            name, path = named.groups()
        else:
            place = Path(word.partition("@")[0] if word.startswith(PREFIX) else word).resolve()
            stem = place.name.removesuffix(".onnx")
            name, path = (
                re.sub(r"[^\w.-]+", "_", place.parent.name if stem == "voice" and place.is_dir() else stem),
                word,
            )
        require(name not in paths, f"Two voices are called '{name}'. Name one of them: other={path}")
        paths[name] = path
    return paths


class Service:
    """One thread does all the speaking, a sentence at a time, so that requests take turns."""

    def __init__(self, voices: Mapping[str, Voice], limits: Limits, skip_unknown: bool = False) -> None:
        self.voices, self.limits, self.skip_unknown = voices, limits, skip_unknown
        self.requests = self.sentences = 0  # now, and since the start
        self._worker = ThreadPoolExecutor(1)
        self.choices = {name: Choice(voice, next(iter(voice.speakers), None)) for name, voice in voices.items()}
        for name, voice in voices.items():
            self.choices |= {f"{name}:{one}": Choice(voice, one) for one in voice.speakers if len(voice.speakers) > 1}

    def choose(self, name: str | None = None, speaker: str | None = None, language: str | None = None) -> Choice:
        """A voice by its name, or else the first of the language, or else the first. No name is taken for a path."""
        if not name:
            code = re.split("[-_]", (language or "").lower())[0]
            fitting = (key for key, voice in self.voices.items() if code in ("", voice.language.partition("-")[0]))
            require(name := next(fitting, ""), f"There is no voice of the language {code[:20]!r}.")
        require(name in self.choices, f"There is no voice {name[:80]!r}. These are: {', '.join(self.choices)}")
        voice, usual = self.choices[name]
        return Choice(voice, voice.choose_speaker(speaker or usual))

    def require_short(self, text: str) -> None:
        require(
            len(text) <= (most := self.limits.max_characters),
            f"The text has {len(text):,} characters, and the limit is {most:,}. Send it in parts, or start the server "
            "with a higher --max-characters.",
        )

    @contextmanager
    def admitted(self) -> Iterator[None]:
        if self.requests >= self.limits.max_requests:
            raise Busy(f"The server is at its limit of {self.requests} requests. Try again in a moment.")
        self.requests += 1
        try:
            yield
        finally:
            self.requests -= 1

    async def read(self, voice: Voice, text: str, **options: Any) -> list[Phrase]:
        """All of it, so that a text is refused before any sound has gone out."""
        phrases = voice.read(text, **{"skip_unknown": self.skip_unknown} | options)
        return [phrase async for phrase in self.in_turns(phrases)]

    def speak(
        self, choice: Choice, phrases: Sequence[Phrase], seed: int | None = None
    ) -> Generator[np.ndarray, None, None]:
        for speech in choice.voice.speak(phrases, choice.speaker, seed):
            self.sentences += 1
            yield speech.samples

    async def run[T](self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._worker, work, *arguments)

    async def in_turns[T](self, items: Generator[T, None, None]) -> AsyncGenerator[T, None]:
        """An item is made only when the last has been taken, so a client that leaves or stalls causes no more work."""
        try:
            while (item := await self.run(next, items, None)) is not None:
                yield item
        finally:  # in the worker, which may be inside it now
            self._worker.submit(items.close)
