"""Text to speech with a packed voice."""

import dataclasses
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch

from espnet_lite.alignment.textgrid import token_times, word_intervals
from espnet_lite.audio.io import write_wav
from espnet_lite.errors import require
from espnet_lite.files import PathLike
from espnet_lite.models.structures import InferenceOptions
from espnet_lite.synthesis import attention
from espnet_lite.synthesis.generate import generate, text_seed
from espnet_lite.synthesis.pack import Parts, load_voice
from espnet_lite.synthesis.pieces import Piece, split_text
from espnet_lite.synthesis.waveforms import Renderer
from espnet_lite.text.espnet1 import frontend_for
from espnet_lite.text.lexicon import read_lexicon

logger = logging.getLogger(__name__)
MOST_FRAMES_PER_TOKEN = 20  # and one second more


class TimedWord(NamedTuple):
    word: str  # as spoken: "12" is "twelve"
    start: float  # seconds from the start of the whole text
    end: float


@dataclass(frozen=True)
class Speech:
    samples: np.ndarray  # float32, mono, within ±1
    sample_rate: int
    words: list[TimedWord]  # empty for a model that gives neither durations nor attention
    problems: list[str]  # sentences that may be incomplete

    def save(self, path: PathLike) -> None:
        write_wav(path, self.samples, self.sample_rate)


class Voice:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._renderer = Renderer(parts.features, parts.vocoder, parts.griffin_lim_iters)
        self.sample_rate = parts.features.fs

    @classmethod
    def load(cls, path: PathLike, *, lexicon: PathLike | None = None, model_module: str | type | None = None) -> Self:
        """`lexicon` adds pronunciations. A model that is not built in must be named in `model_module`."""
        parts = load_voice(path, model_module)
        if lexicon:
            require(parts.text.trans_type == "phn", f"{path} reads letters, not phones, so it can use no lexicon.")
            text = dataclasses.replace(parts.text, lexicon=parts.text.lexicon | read_lexicon(lexicon))
            parts = dataclasses.replace(parts, text=text)
        return cls(parts)

    def say(self, text: str, *, seed: int = 1, skip_unknown: bool = False) -> Speech:
        pieces = list(self.stream(text, seed=seed, skip_unknown=skip_unknown))
        return Speech(
            np.concatenate([piece.samples for piece in pieces]),
            self.sample_rate,
            [word for piece in pieces for word in piece.words],
            [problem for piece in pieces for problem in piece.problems],
        )

    def stream(self, text: str, *, seed: int = 1, skip_unknown: bool = False) -> Iterator[Speech]:
        """The same as `say`, a sentence at a time."""
        require(0 <= seed < 2**32, f"The seed must be from 0 to {2**32 - 1}, not {seed}.")
        done = 0
        for piece in self.read(text, skip_unknown=skip_unknown):
            speech = self._speak(piece, self._parts.inference, seed, done)
            done += len(speech.samples)
            yield speech

    def read(self, text: str, *, skip_unknown: bool = False) -> Iterator[Piece]:
        """The words and tokens that would be spoken."""
        frontend = frontend_for(self._parts.text, skip_unknown=skip_unknown)
        yield from split_text(frontend, text)
        for warning in frontend.remarks.warnings():
            logger.warning(warning)

    def _speak(self, piece: Piece, options: InferenceOptions, seed: int, done: int) -> Speech:
        model, spec, text = self._parts.model, self._parts.features, self._parts.text
        words = [word.text for word in piece.words]
        ids = torch.tensor([*(text.ids[token] for token in piece.tokens), text.idim - 1])
        cap = round((MOST_FRAMES_PER_TOKEN * len(ids) + 1 / spec.frame_seconds) * max(options.fastspeech_alpha, 1))
        options = dataclasses.replace(options, max_length=options.max_length or cap)
        keywords = {"xs": ids[None], "ilens": torch.tensor([len(ids)])}
        if self._parts.speaker_vector:
            keywords["spembs"] = torch.tensor([self._parts.speaker_vector])
        made = generate(model, keywords, options, seed)[0]
        f0 = None if made.pitch is None else made.pitch.numpy()
        samples = self._renderer.render(made.feats.numpy(), f0, text_seed(seed, ids))

        silence = np.zeros(round(piece.pause * spec.fs), np.float32)
        durations, timed = made.durations, []
        if durations is None and made.attention is not None:
            durations = attention.frame_counts(
                attention.sharpest(made.attention), model.reduction_factor, len(made.feats)
            )
        if durations is not None:
            times = np.minimum(token_times(durations.numpy(), spec.frame_seconds), len(samples) / spec.fs)
            intervals = word_intervals(words, piece.spans, times + (done + len(silence)) / spec.fs)
            timed = [TimedWord(label, start, end) for start, end, label in intervals]
        problems = [f"The decoder {made.problem} in: {' '.join(words)}"] if made.problem else []
        for problem in problems:
            logger.warning(problem)
        return Speech(np.concatenate([silence, samples]), spec.fs, timed, problems)
