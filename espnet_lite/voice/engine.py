"""What a voice asks of the networks behind it, whether they run in torch or in ONNX Runtime."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from espnet_lite.voice.file import VoiceFile

# The columns of a request's `prosody`, with the values that change nothing.
STRETCH, MOST_FRAMES, PITCH, GAIN = range(4)
PLAIN = np.array([1, 1e6, 1, 1], np.float32)
MOST_FRAMES_PER_TOKEN = 20  # and one second more
FEWEST_TOKENS = 10  # a shorter text's limit is that of this many, since its silences are no shorter


class Request(NamedTuple):
    tokens: np.ndarray  # (T,) ids, the end token included
    tones: np.ndarray | None  # (T,)
    speaker: int  # the place in the voice's list
    prosody: np.ndarray  # (T, 4): each token's factor of length, limit in frames, factor of pitch, and of amplitude
    inference: Mapping[str, Any]  # in place of the voice's own; always with max_length
    seed: int


class Spoken(NamedTuple):
    samples: np.ndarray
    durations: np.ndarray | None  # (T,) frames, as spoken
    problem: str | None


class Engine(Protocol):
    option_names: list[str]  # of the inference options that a request may have

    @property
    def file(self) -> VoiceFile: ...

    def speak(self, request: Request) -> Spoken: ...

    def for_threads(self, inference: Mapping[str, Any]) -> tuple["Engine", int]:
        """An engine that makes the same sound with these options, and how many threads should call it at once."""


def length_limit(inference: Mapping[str, Any], tokens: int, frame_seconds: float) -> int:
    if inference.get("max_length"):
        return int(inference["max_length"])
    if "maxlenratio" in inference:
        return max(1, int(inference["maxlenratio"] * max(tokens, FEWEST_TOKENS)))
    return round((MOST_FRAMES_PER_TOKEN * tokens + 1 / frame_seconds) * max(inference.get("fastspeech_alpha", 1), 1))
