"""Training the source-filter vocoder on random pieces of the recordings."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from espnet_lite import distributed
from espnet_lite.audio.pitch import bridge_unvoiced
from espnet_lite.audio.spec import SPEC_FILE, FeatureSpec
from espnet_lite.data.archive import load_array, load_sound
from espnet_lite.data.tables import read_scp
from espnet_lite.files import PathLike
from espnet_lite.options import Options, option
from espnet_lite.reporter import Reporter
from espnet_lite.training.adaptation import Start
from espnet_lite.training.loading import Tensors
from espnet_lite.training.options import OptimiserOptions, RunOptions
from espnet_lite.training.trainer import Task, Trainer
from espnet_lite.vocoders.adversary import Adversary, AdversaryOptions
from espnet_lite.vocoders.losses import SpectralLoss
from espnet_lite.vocoders.source_filter import USUAL_F0, SourceFilter, SourceFilterOptions
from espnet_lite.vocoders.storage import SO_FAR, save_vocoder

Piece = tuple[str, int]  # an utterance, and the frame at which the piece starts
CACHED_UTTERANCES = 1200
CRITICS_WARMUP = 0.1  # share of their updates over which their verdict comes to count in full


@dataclass(frozen=True)
class PieceOptions(Options):
    """Vocoder batches."""

    batch_size: int = option(8, "pieces in a batch", least=1)
    piece_frames: int = option(48, "frames in a piece", least=16)


OPTIONS = (SourceFilterOptions, AdversaryOptions, PieceOptions, OptimiserOptions, RunOptions)


class Apprentice(SourceFilter):
    """The vocoder with its losses and its critics."""

    def __init__(self, spec: FeatureSpec, options: SourceFilterOptions, contest: AdversaryOptions) -> None:
        super().__init__(spec, options)
        self.contest, self.reporter, self.loss = contest, Reporter(), SpectralLoss(spec)
        self.adversary = Adversary(spec.fs, contest) if contest.adversarial_share else None
        self.base_plot_keys = ["loss", "mel_loss", "stft_loss", "pitch_loss"]
        self.base_plot_keys += ["critic_loss", "adversarial_loss"] * bool(self.adversary)
        self._since_critics = -1.0

    def set_progress(self, done: float) -> None:
        self._since_critics = done - (1 - self.contest.adversarial_share)

    def forward(self, mel: Tensor, f0: Tensor, samples: Tensor, **unused: Any) -> Tensor:
        made = self.synthesise(mel, f0)
        terms = self.loss(made, samples) | {"pitch_loss": self.pitch_loss(mel, f0)}
        loss = torch.stack(list(terms.values())).sum()
        if self.adversary and self.training and self._since_critics >= 0:
            terms |= self.adversary(made, samples)
            heeded = min(self._since_critics / (CRITICS_WARMUP * self.contest.adversarial_share), 1)
            loss = loss + terms["critic_loss"] + heeded * self.contest.adversarial_weight * terms["adversarial_loss"]
        loss = distributed.ratio(loss * len(mel), len(mel))
        self.reporter.report([terms | {"loss": loss}])
        return loss


class Pieces:
    """An epoch takes about as many pieces from each recording as fit in it."""

    def __init__(self, folder: PathLike, options: PieceOptions, seed: int, most_batches: int | None = None) -> None:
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
        self._read = lru_cache(CACHED_UTTERANCES)(self._read_utterance)

    def plan(self, epoch: int) -> list[list[Piece]]:
        generator, size, length = (
            np.random.default_rng([self.seed, epoch]),
            self.options.batch_size,
            self.options.piece_frames,
        )
        owners = generator.permutation(np.repeat(np.arange(len(self.keys)), -(-self.frames // length)))
        starts = generator.integers(np.maximum(self.frames[owners] - length, 0) + 1)
        pieces = [(self.keys[owner], int(start)) for owner, start in zip(owners, starts)]
        return [pieces[n : n + size] for n in range(0, max(len(pieces) - size, 0) + 1, size)][: self.most_batches]

    def load(self, planned: Sequence[Piece]) -> Tensors:
        hop, length = self.spec.n_shift, self.options.piece_frames
        rows = []
        for key, start in planned:
            mel, f0, samples = self._read(key)
            end = start + length
            rows.append((mel[start:end], f0[start:end], samples[start * hop : (end - 1) * hop]))
        return {name: torch.from_numpy(np.stack(part)) for name, part in zip(("mel", "f0", "samples"), zip(*rows))}

    def describe(self, planned: Sequence[Piece]) -> str:
        return ", ".join(key for key, _ in planned)

    def _read_utterance(self, key: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A recording shorter than a piece is followed by silence."""
        mel, f0 = (load_array(table[key]) for table in self.tables[:2])
        lacking = max(self.options.piece_frames - len(mel), 0)
        return (
            np.pad(mel, ((0, lacking), (0, 0)), constant_values=-10),
            bridge_unvoiced(np.pad(f0[:, 0], (0, lacking)), USUAL_F0),
            np.pad(load_sound(self.tables[2][key]).samples, (0, lacking * self.spec.n_shift)),
        )


def train_vocoder(train_dir: PathLike, valid_dir: PathLike, outdir: Path, values: dict[str, Any]) -> None:
    """The folders hold features that are not normalised. `values` are those of OPTIONS, and perhaps init_from."""
    pieces, optimising = PieceOptions.of(values), OptimiserOptions.of(values)
    network, contest = SourceFilterOptions.of(values), AdversaryOptions.of(values)
    train, valid = Pieces(train_dir, pieces, optimising.seed), Pieces(valid_dir, pieces, optimising.seed, 20)
    train.spec.require_same(valid.spec, f"{train_dir} and {valid_dir}")
    torch.manual_seed(optimising.seed)
    apprentice = Apprentice(train.spec, network, contest)
    settings = pieces.as_dict() | network.as_dict() | contest.as_dict()
    settings |= {"features": train.spec.as_dict(), "training data": train.digest, "starting voice": None}
    if values.get("init_from"):
        start = Start.read(values["init_from"])
        start.require_fit(train.spec, None)
        start.fill_vocoder(apprentice)
        settings["starting voice"] = start.digest()
    defaults = AdversaryOptions().as_dict() | {"starting voice": None}

    def keep(folder: Path) -> None:
        vocoder = SourceFilter(train.spec, network)
        vocoder.load_state_dict(apprentice.state_dict(), strict=False)
        save_vocoder(folder, vocoder)

    task = Task(
        "vocoder",
        apprentice,
        train,
        valid,
        settings,
        defaults,
        network.width,
        bar_row=1,
        on_progress=apprentice.set_progress,
        on_validation=lambda label: keep(outdir / SO_FAR),
        on_end=lambda: keep(outdir),
    )
    Trainer(task, outdir, optimising, RunOptions.of(values)).train()
