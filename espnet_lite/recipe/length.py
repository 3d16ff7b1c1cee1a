"""How long a new recipe trains: by the size of its corpus, or to fit a time on this machine."""

import argparse
import math
import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from espnet_lite import devices
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.models import registry
from espnet_lite.recipe.jobs import usable_cores
from espnet_lite.training.optimiser import make_optimiser
from espnet_lite.training.options import OptimiserOptions
from espnet_lite.training.vocoder import Apprentice, PieceOptions
from espnet_lite.vocoders.adversary import AdversaryOptions
from espnet_lite.vocoders.source_filter import SourceFilterOptions

USUAL_MINUTES, ADAPTING_MINUTES = 57, 5  # of speech, for which the shipped configs are sized
FEWEST_UPDATES = 20
OVERHEAD, START_SECONDS = 1.15, 6  # for batches, validation and snapshots; and for starting Python
_TOKENS, _FRAMES_PER_TOKEN, _ROWS = 80, 5, 6


@dataclass(frozen=True)
class Length:
    updates: list[int]  # of the acoustic model and of the vocoder
    minutes: float


def choose_length(
    model: argparse.Namespace,
    vocoder: argparse.Namespace | None,
    spec: FeatureSpec,
    scale: float,
    minutes: float | None,
) -> Length:
    """The arguments are parsed configs. Without `minutes`, their lengths are multiplied by `scale`."""
    configs = [model, *([vocoder] if vocoder else [])]
    on_gpu = torch.cuda.is_available()
    together = usable_cores() > 1 and sum(config.cpu_share for config in configs) <= 1
    threads = [max(1, int(torch.get_num_threads() * (config.cpu_share if together else 1))) for config in configs]
    # They are timed as they will run: side by side, if they do, since two cores may share one's arithmetic units.
    with ProcessPoolExecutor(len(configs) if together else 1, multiprocessing.get_context("spawn")) as pool:
        paces = list(
            pool.map(_seconds_per_update, (_model_trial, _vocoder_trial), configs, [spec] * 2, threads, [on_gpu] * 2)
        )
    seconds = [OVERHEAD * pace * config.max_updates for pace, config in zip(paces, configs)]
    total = max(seconds) if together else sum(seconds)
    if minutes:
        scale = max(60 * minutes - START_SECONDS, 1) / total
    updates = [max(FEWEST_UPDATES, round(scale * config.max_updates / 10) * 10) for config in configs]
    return Length(updates, (scale * total + START_SECONDS) / 60)


def scale_for(speech_minutes: float, adapting: bool) -> float:
    """More speech needs more updates, but each of its frames is seen less often."""
    return min(max(math.sqrt(speech_minutes / (ADAPTING_MINUTES if adapting else USUAL_MINUTES)), 0.6), 8.0)


Trial = tuple[nn.Module, list[tuple[float, Callable[[], None], dict[str, Tensor]]]]  # (share of the run, set-up, batch)


def _model_trial(config: argparse.Namespace, spec: FeatureSpec) -> Trial:
    values = argparse.Namespace(**vars(config) | {"use_token_traits": False})
    model = registry.model_class(config.model_module)(_TOKENS, spec.dim, values)
    tokens = max(2, config.batch_frames_out // (_ROWS * _FRAMES_PER_TOKEN))
    frames = tokens * _FRAMES_PER_TOKEN
    batch = {
        "xs": torch.randint(1, _TOKENS, (_ROWS, tokens)),
        "ilens": torch.full((_ROWS,), tokens),
        "ds": torch.full((_ROWS, tokens), _FRAMES_PER_TOKEN),
        "ys": torch.randn(_ROWS, frames, spec.dim),
        "olens": torch.full((_ROWS,), frames),
        "ps": torch.full((_ROWS, frames), 150.0),
        "es": torch.ones(_ROWS, frames),
    }
    return model, [(1.0, lambda: None, batch)]


def _vocoder_trial(config: argparse.Namespace, spec: FeatureSpec) -> Trial:
    pieces, contest = PieceOptions.of(config), AdversaryOptions.of(config)
    model = Apprentice(spec, SourceFilterOptions.of(config), contest)
    size = pieces.batch_size, pieces.piece_frames
    samples = 0.1 * torch.randn(size[0], (size[1] - 1) * spec.n_shift)
    batch = {"mel": torch.randn(*size, spec.dim) - 3, "f0": torch.full(size, 150.0), "samples": samples}
    share = contest.adversarial_share
    return model, [(1 - share, lambda: model.set_progress(0), batch), (share, lambda: model.set_progress(1), batch)]


def _seconds_per_update(
    trial: Callable[..., Trial], config: Any, spec: FeatureSpec, threads: int, on_gpu: bool
) -> float:
    torch.set_num_threads(threads)
    devices.keep_freed_memory()
    device = torch.device("cuda" if on_gpu else "cpu")
    model, phases = trial(config, spec)
    optimiser, pace = make_optimiser(model.to(device).parameters(), OptimiserOptions(lr=1e-5)), 0.0
    for share, begin, batch in phases:
        begin()
        times = [time.monotonic()]
        while len(times) < 6 or times[-1] - times[0] < 1.5 / len(phases):
            optimiser.zero_grad()
            with torch.autocast(device.type, torch.bfloat16, enabled=devices.use_bfloat16(config.precision, device)):
                loss = model(**{name: value.to(device) for name, value in batch.items()})
            loss.backward()
            optimiser.step()
            loss.item()
            times.append(time.monotonic())
        pace += share * statistics.median(b - a for a, b in pairwise(times[2:]))
    return pace
