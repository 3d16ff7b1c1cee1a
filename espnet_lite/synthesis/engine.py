"""What a voice asks of the networks behind it, whether they run in torch or in ONNX Runtime."""

from typing import NamedTuple, Protocol

import numpy as np

# The columns of a request's `delivery`, with the values that change nothing.
STRETCH, MOST_FRAMES, PITCH, GAIN = range(4)
PLAIN = np.array([1, 1e6, 1, 1], np.float32)


class Request(NamedTuple):
    tokens: np.ndarray  # (T,) ids, the end token included
    tones: np.ndarray | None  # (T,)
    speaker: str | None
    delivery: np.ndarray  # (T, 4): each token's factor of length, limit in frames, factor of pitch, and of amplitude
    most_frames: int  # that the model may make
    seed: int


class Spoken(NamedTuple):
    samples: np.ndarray
    durations: np.ndarray | None  # (T,) frames, as spoken
    problem: str | None


class Engine(Protocol):
    def speak(self, request: Request) -> Spoken: ...
