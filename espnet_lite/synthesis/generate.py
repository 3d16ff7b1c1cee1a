"""Running any TTSInterface model on a few texts, so that the result depends on the text and the seed alone."""

import argparse
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from espnet_lite import devices
from espnet_lite.audio.noise import text_seed
from espnet_lite.models.base import BatchedTTS
from espnet_lite.models.structures import Batch, Generation, InferenceOptions


@torch.no_grad()
def generate(model: Any, keywords: Mapping[str, Tensor], options: InferenceOptions, seed: int) -> list[Generation]:
    """`keywords` are those of a batch without targets."""
    device = next(model.parameters()).device
    batch = Batch.of({name: value.to(device) for name, value in keywords.items()})
    texts = [row[:length] for row, length in zip(batch.xs, batch.ilens.tolist())]
    seeds = [text_seed(seed, text.cpu().numpy()) for text in texts]
    # A subclass that has its own `inference` means it to be used.
    if isinstance(model, BatchedTTS) and type(model).inference is BatchedTTS.inference:
        return model.generate(batch, options, seeds)
    results = []
    for row, text in enumerate(texts):
        with devices.seeded(seeds[row], device):
            spemb = None if batch.spembs is None else batch.spembs[row]
            more = {"tones": batch.tones[row, : len(text)]} if batch.tones is not None else {}
            more |= {"sids": batch.sids[row]} if batch.sids is not None else {}
            settings = argparse.Namespace(**options.as_dict())
            feats, stop_probs, attention = model.inference(text, settings, spemb=spemb, **more)
        never_stopped = stop_probs is not None and bool(stop_probs.max() < options.threshold)
        problem = f"reached its length limit of {len(feats)} frames" if never_stopped else None
        results.append(Generation(feats, stop_probs, attention, problem=problem))
    return results
