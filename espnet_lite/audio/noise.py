"""The random draws of synthesis. They come from NumPy, so that an exported voice has the same."""

import zlib
from functools import cache

import numpy as np

PERIOD = 2**16  # samples; noise that repeats after seconds is not heard to


def text_seed(seed: int, token_ids: np.ndarray) -> int:
    return zlib.crc32(token_ids.tobytes(), seed)


def seeded_noise(seed: int) -> np.ndarray:
    return np.roll(_noise(), seed % PERIOD)


@cache
def _noise() -> np.ndarray:
    return np.random.default_rng(0).standard_normal(PERIOD, np.float32)
