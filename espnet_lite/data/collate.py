"""Utterances as padded tensors, under the keywords of TTSInterface."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import torch
from torch import Tensor

from espnet_lite.data.manifest import Input, Utterance
from espnet_lite.data.streams import FEATS, STREAMS
from espnet_lite.errors import require
from espnet_lite.text.spec import NO_TONE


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
    speakers: Sequence[str] = (),
) -> dict[str, Tensor]:
    """The tokens, with the end token appended, any tones, and the named `inputs`.

    `speakers` are the rows of a learnt speaker table, if there is one.
    """
    ids = [np.append(u.token_ids, [idim - 1]) for u in utterances]
    batch = {"xs": pad(ids, np.int64), "ilens": torch.tensor([len(row) for row in ids])}
    if tones := [np.append(u.tones, [NO_TONE]) for u in utterances if u.tones is not None]:
        require(
            len(tones) == len(utterances), "Some utterances of the manifest have tones, and some not. Make it again."
        )
        batch["tones"] = pad(tones, np.int64)
    if speakers:
        for u in utterances:
            require(
                u.speaker in speakers, f"'{u.key}' is by '{u.speaker}', but the model knows only: {', '.join(speakers)}"
            )
        batch["sids"] = torch.tensor([speakers.index(u.speaker) for u in utterances])
    for name in inputs:
        stream = STREAMS[name]
        values = pad([load(u.inputs[name]) for u in utterances], np.int64 if stream.per == "token" else np.float32)
        batch[stream.keyword] = values if stream.is_matrix else values.flatten(1)
    return batch | endings(utterances) if FEATS in inputs else batch


def endings(utterances: Sequence[Utterance]) -> dict[str, Tensor]:
    olens = torch.tensor([u.frames for u in utterances])
    return {"olens": olens, "labels": (torch.arange(int(olens.max())) >= olens[:, None] - 1).float()}
