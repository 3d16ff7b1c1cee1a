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
from espnet_lite.layers import focus
from espnet_lite.models.structures import InferenceOptions
from espnet_lite.synthesis.generate import generate, text_seed
from espnet_lite.synthesis.pack import Parts, load_voice
from espnet_lite.synthesis.pieces import Piece, split_text
from espnet_lite.synthesis.waveforms import Renderer
from espnet_lite.text import espeak
from espnet_lite.text.frontend import tones_of
from espnet_lite.text.languages import frontend_for
from espnet_lite.text.lexicon import read_lexicon
from espnet_lite.text.spec import NO_TONE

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
        self.speakers = parts.description.speakers or list(parts.description.speaker_vectors)
        if (trained := parts.text.espeak_version) and trained != (present := espeak.version()):
            logger.warning("This voice learnt the phones of espeak-ng %s; those of %s may differ.", trained, present)

    @classmethod
    def load(cls, path: PathLike, *, lexicon: PathLike | None = None, model_module: str | type | None = None) -> Self:
        """`lexicon` adds pronunciations. A model that is not built in must be named in `model_module`."""
        parts = load_voice(path, model_module)
        if lexicon:
            require(
                (parts.text.language, parts.text.trans_type) == ("en", "phn"),
                f"{path} does not read English phones, so it can use no lexicon.",
            )
            text = dataclasses.replace(parts.text, lexicon=parts.text.lexicon | read_lexicon(lexicon))
            parts = dataclasses.replace(parts, text=text)
        return cls(parts)

    def say(self, text: str, *, speaker: str | None = None, seed: int = 1, skip_unknown: bool = False) -> Speech:
        pieces = list(self.stream(text, speaker=speaker, seed=seed, skip_unknown=skip_unknown))
        return Speech(
            np.concatenate([piece.samples for piece in pieces]),
            self.sample_rate,
            [word for piece in pieces for word in piece.words],
            [problem for piece in pieces for problem in piece.problems],
        )

    def stream(
        self, text: str, *, speaker: str | None = None, seed: int = 1, skip_unknown: bool = False
    ) -> Iterator[Speech]:
        """The same as `say`, a sentence at a time."""
        require(0 <= seed < 2**32, f"The seed must be from 0 to {2**32 - 1}, not {seed}.")
        done, identity = 0, self._identity(speaker)
        for piece in self.read(text, skip_unknown=skip_unknown):
            speech = self._speak(piece, identity, self._parts.inference, seed, done)
            done += len(speech.samples)
            yield speech

    def read(self, text: str, *, skip_unknown: bool = False) -> Iterator[Piece]:
        """The words and tokens that would be spoken."""
        frontend = frontend_for(self._parts.text, skip_unknown=skip_unknown)
        yield from split_text(frontend, text)
        for warning in frontend.remarks.warnings():
            logger.warning(warning)

    def choose_speaker(self, name: str | None) -> str | None:
        """`name`, checked; or else the first speaker, if the voice has any."""
        known = ", ".join(self.speakers)
        require(name is None or self.speakers, "This voice has only one speaker. Name none.")
        require(name is None or name in self.speakers, f"This voice has no speaker '{name}'. It has: {known}")
        if name is None and len(self.speakers) > 1:
            logger.warning("No speaker was named, so %s speaks. This voice has: %s", self.speakers[0], known)
        return next(iter(self.speakers), None) if name is None else name

    def _identity(self, speaker: str | None) -> dict[str, torch.Tensor]:
        name, description = self.choose_speaker(speaker), self._parts.description
        found = {"sids": torch.tensor([description.speakers.index(name)])} if name in description.speakers else {}
        if name in description.speaker_vectors:
            found["spembs"] = torch.tensor([description.speaker_vectors[name]])
        return found

    def _speak(
        self, piece: Piece, speaker: dict[str, torch.Tensor], options: InferenceOptions, seed: int, done: int
    ) -> Speech:
        model, spec, text = self._parts.model, self._parts.features, self._parts.text
        words = [word.text for word in piece.words]
        ids = torch.tensor([*(text.ids[token] for token in piece.tokens), text.idim - 1])
        cap = round((MOST_FRAMES_PER_TOKEN * len(ids) + 1 / spec.frame_seconds) * max(options.fastspeech_alpha, 1))
        options = dataclasses.replace(options, max_length=options.max_length or cap)
        keywords = {"xs": ids[None], "ilens": torch.tensor([len(ids)]), **speaker}
        if text.n_tones:
            keywords["tones"] = torch.tensor([[*tones_of(piece.words), NO_TONE]])
        made = generate(model, keywords, options, seed)[0]
        f0 = None if made.pitch is None else made.pitch.numpy()
        samples = self._renderer.render(made.feats.numpy(), f0, text_seed(seed, ids))

        silence = np.zeros(round(piece.pause * spec.fs), np.float32)
        durations, timed = made.durations, []
        if durations is None and made.attention is not None:
            durations = focus.frame_counts(focus.sharpest(made.attention), model.reduction_factor, len(made.feats))
        if durations is not None:
            times = np.minimum(token_times(durations.numpy(), spec.frame_seconds), len(samples) / spec.fs)
            intervals = word_intervals(words, piece.spans, times + (done + len(silence)) / spec.fs)
            timed = [TimedWord(label, start, end) for start, end, label in intervals]
        problems = [f"The decoder {made.problem} in: {' '.join(words)}"] if made.problem else []
        for problem in problems:
            logger.warning(problem)
        return Speech(np.concatenate([silence, samples]), spec.fs, timed, problems)
