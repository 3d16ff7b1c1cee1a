"""Training a vocoder on random segments of the recordings."""

import argparse
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from espnet_lite.audio.phase import phase_at_samples, track_phase
from espnet_lite.audio.spec import SPEC_FILE, FeatureSpec
from espnet_lite.config import Parser
from espnet_lite.data.archive import load_array, load_sound
from espnet_lite.data.tables import read_scp
from espnet_lite.files import PathLike
from espnet_lite.options import Options, option, own_defaults
from espnet_lite.training.adaptation import AUTO, BaseVoice, tell_start
from espnet_lite.training.length import Workload
from espnet_lite.training.loading import Batches, Tensors
from espnet_lite.training.options import OptimiserOptions, RunOptions
from espnet_lite.training.trainer import Task, Trainer
from espnet_lite.vocoders import storage
from espnet_lite.vocoders.interface import interpolate_pitch
from espnet_lite.vocoders.storage import VOCODERS

Segment = tuple[str, int]  # an utterance, and the frame at which the segment starts


@dataclass(frozen=True)
class VocoderOptions(Options):
    """The vocoder and its batches."""

    vocoder_module: str = option(storage.DEFAULT, f"{', '.join(VOCODERS.built_in)}, or package.module:Class")
    batch_size: int = option(8, "segments in a batch", least=1)
    segment_frames: int = option(48, "frames in a segment", least=16, flags=("--piece-frames",))
    cached_minutes: float = option(120.0, "of speech that stays in memory once it is read", least=0)
    init_from: str | None = option(
        None, "a voice whose vocoder is adapted, with its sizes; auto is the shipped one, if it fits"
    )


def add_arguments(parser: Parser) -> None:
    parser.add_configs()
    for options in (VocoderOptions, OptimiserOptions, RunOptions):
        options.add_arguments(parser)
    parser.add_dependent = lambda args, _: VOCODERS.find(args.vocoder_module).add_arguments(parser)


class Segments(Batches):
    """An epoch takes about as many segments from each recording as fit in it."""

    def __init__(self, folder: PathLike, options: VocoderOptions, seed: int, most_batches: int | None = None) -> None:
        self.spec = FeatureSpec.load(Path(folder, SPEC_FILE))
        self.tables = [read_scp(Path(folder, f"{stream}.scp")) for stream in ("feats", "pitch", "audio")]
        self.options, self.seed, self.most_batches = options, seed, most_batches
        self.keys = sorted(self.tables[0])
        digest, frames = hashlib.sha256(), []
        for key in self.keys:
            pitch = load_array(self.tables[1][key])
            digest.update(key.encode() + pitch.round().tobytes())
            frames.append(len(pitch))
        self.digest, self.frames = digest.hexdigest()[:16], np.array(frames)
        self.with_phase, self._cache = False, dict[str, tuple[np.ndarray, ...]]()
        self._room = 60 * options.cached_minutes / self.spec.frame_seconds

    def plan(self, epoch: int) -> list[list[Segment]]:
        size, length = self.options.batch_size, self.options.segment_frames
        generator = np.random.default_rng([self.seed, epoch])
        owners = generator.permutation(np.repeat(np.arange(len(self.keys)), -(-self.frames // length)))
        starts = generator.integers(np.maximum(self.frames[owners] - length, 0) + 1)
        segments = [(self.keys[owner], int(start)) for owner, start in zip(owners, starts)]
        return [segments[n : n + size] for n in range(0, max(len(segments) - size, 0) + 1, size)][: self.most_batches]

    def load(self, planned: Sequence[Segment]) -> Tensors:
        hop, length = self.spec.n_shift, self.options.segment_frames
        rows = []
        for key, start in planned:
            (mel, f0, voiced, samples, turns), end = self._cache.get(key) or self._read(key), start + length
            row = {"mel": mel[start:end], "f0": f0[start:end], "samples": samples[start * hop : (end - 1) * hop]}
            if self.with_phase:
                row |= {"voiced": voiced[start:end], "phase": phase_at_samples(turns, start * hop, (end - 1) * hop)}
            rows.append(row)
        return {name: torch.from_numpy(np.stack([row[name] for row in rows])) for name in rows[0]}

    def describe(self, planned: Sequence[Segment]) -> str:
        return ", ".join(key for key, _ in planned)

    def _read(self, key: str) -> tuple[np.ndarray, ...]:
        """A recording shorter than a segment is followed by silence."""
        mel, f0 = (load_array(table[key]) for table in self.tables[:2])
        lacking = max(self.options.segment_frames - len(mel), 0)
        # Log F0 counts in single precision, so that a stored run meets the very batches that it began with.
        hertz = np.exp(np.log(np.maximum(f0[:, 0], 1)).astype(np.float64)) * (f0[:, 0] > 0)
        hertz, hop = np.pad(hertz, (0, lacking)), self.spec.n_shift
        f0, voiced = interpolate_pitch(torch.from_numpy(hertz)).float().numpy(), (hertz > 0).astype(np.float32)
        samples = np.pad(load_sound(self.tables[2][key]).samples, (0, lacking * hop))
        turns = track_phase(samples, f0, voiced, self.spec.fs, hop) if self.with_phase else np.zeros(0)
        found = np.pad(mel, ((0, lacking), (0, 0)), constant_values=-10), f0, voiced, samples, turns
        if self._room > 0:
            self._cache[key], self._room = found, self._room - len(f0)
        return found


def untrained(spec: FeatureSpec, args: argparse.Namespace) -> tuple[Any, dict[str, Any]]:
    """The vocoder that training starts from, and the settings that make it so."""
    o, vocoder_class = VocoderOptions.of(args), VOCODERS.find(args.vocoder_module)
    name = VOCODERS.built_in_name(o.vocoder_module) or o.vocoder_module
    base = BaseVoice.read(o.init_from) if o.init_from else None
    inherits = base and o.init_from != AUTO and base.file.vocoder["type"] == name
    options = {key: getattr(args, key) for key in own_defaults(vocoder_class.add_arguments)}
    if base and inherits:  # an option that it has not stored was not there yet, and had its default
        shape = own_defaults(vocoder_class.add_arguments) | base.file.vocoder["options"]
        options |= {key: value for key, value in shape.items() if key not in vocoder_class.training_options}
    vocoder = storage.build(name, spec, options, vocoder_class)
    if base and inherits:
        base.require_fit(spec, None)
        storage.load_weights(base.folder, vocoder)
    elif base and o.init_from == AUTO and not base.offer_vocoder(vocoder):
        base = None
    settings = options | {"vocoder_module": name, "batch_size": o.batch_size, "segment_frames": o.segment_frames}
    return vocoder, settings | {"features": spec.as_dict(), "starting voice": base and base.digest()}


def train_vocoder(train_dir: PathLike, valid_dir: PathLike, outdir: Path, args: argparse.Namespace) -> None:
    """The folders hold features that are not normalised. `args` are the flags of `add_arguments`."""
    options, optimising = VocoderOptions.of(args), OptimiserOptions.of(args)
    train, valid = Segments(train_dir, options, optimising.seed), Segments(valid_dir, options, optimising.seed, 20)
    train.spec.require_same(valid.spec, f"{train_dir} and {valid_dir}")
    torch.manual_seed(optimising.seed)
    vocoder, settings = untrained(train.spec, args)
    if not list(vocoder.parameters()):
        storage.save_vocoder(outdir, vocoder)
        return
    if options.init_from == AUTO:
        tell_start("vocoder", bool(settings["starting voice"]))
    train.with_phase = valid.with_phase = vocoder.uses_phase
    task = Task(
        "vocoder",
        vocoder,
        train,
        valid,
        settings | {"training data": train.digest},
        own_defaults(vocoder.add_arguments) | {"vocoder_module": storage.DEFAULT, "starting voice": None},
        workload=Workload(train.frames.sum() * train.spec.frame_seconds / 3600, bool(settings["starting voice"])),
        width=settings.get("width", 1),
        optimisers=vocoder.optimisers,
        on_progress=lambda _, share: vocoder.set_progress(share),
        on_validation=lambda *_: storage.save_vocoder(outdir / storage.SO_FAR, vocoder),
        on_end=lambda: storage.save_vocoder(outdir, vocoder),
    )
    Trainer(task, outdir, optimising, RunOptions.of(args)).train()
