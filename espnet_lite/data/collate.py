"""Utterances as padded tensors, under the keywords of TTSInterface."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import torch
from torch import Tensor

from espnet_lite.data.manifest import FEATS, Input, Utterance

KEYWORDS = {FEATS: "ys", "pitch": "ps", "energy": "es", "durations": "ds", "spemb": "spembs", "stft": "extras"}


def pad(arrays: Sequence[np.ndarray], dtype: type) -> Tensor:
    padded: np.ndarray = np.zeros((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), dtype)
    for row, array in zip(padded, arrays):
        row[: len(array)] = array
    return torch.from_numpy(padded)


def collate(
    utterances: Sequence[Utterance],
    idim: int,
    inputs: Collection[str],
    load: Callable[[Input], np.ndarray] = Input.load,
) -> dict[str, Tensor]:
    """The tokens, with the end token appended, and the named `inputs`."""
    ids = [np.append(u.token_ids, idim - 1) for u in utterances]
    batch = {"xs": pad(ids, np.int64), "ilens": torch.tensor([len(row) for row in ids])}
    for name in inputs:
        values = pad([load(u.inputs[name]) for u in utterances], np.int64 if name == "durations" else np.float32)
        batch[KEYWORDS[name]] = values if name in (FEATS, "stft") else values.flatten(1)
    if FEATS in inputs:
        batch["olens"] = torch.tensor([u.frames for u in utterances])
        batch["labels"] = (torch.arange(batch["ys"].shape[1]) >= batch["olens"][:, None] - 1).float()
    return batch
