"""Model options that follow from the training data."""

from typing import Any

import numpy as np

from espnet_lite.data.manifest import Manifest

MOST_UTTERANCES = 20_000  # spread evenly over a larger corpus
_NAMES = {"pitch": ("p_min", "p_max", "f0_mean", "f0_std"), "energy": ("e_min", "e_max", "e_mean", "e_std")}


def data_options(manifest: Manifest, wanted: set[str]) -> dict[str, Any]:
    """Those of the `wanted` options that the data can give."""
    found: dict[str, Any] = {}
    if manifest.text:
        found["token_traits"] = manifest.text.token_traits()
    sample = manifest.utterances[:: 1 + len(manifest.utterances) // MOST_UTTERANCES]
    for stream, names in _NAMES.items():
        if wanted.intersection(names) and all(stream in u.inputs for u in sample):
            values = np.concatenate([u.inputs[stream].load().ravel() for u in sample]).astype(np.float64)
            values = values[np.isfinite(values) & (values > 0)]
            if len(values):  # whispered speech has no pitch
                numbers = values.min(), values.max(), values.mean(), max(values.std(), 0.01 * values.mean())
                found |= {name: float(f"{number:.6g}") for name, number in zip(names, numbers)}
    return {name: value for name, value in found.items() if name in wanted}
