"""Text to speech with a packed or an exported voice."""

import dataclasses
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from espnet_lite.alignment.textgrid import token_times, word_intervals
from espnet_lite.audio.output import sound_file, within_full_scale
from espnet_lite.data.voice_file import VoiceFile
from espnet_lite.errors import require, suggestion
from espnet_lite.files import PathLike
from espnet_lite.synthesis.controls import Controls
from espnet_lite.synthesis.engine import GAIN, MOST_FRAMES, PITCH, PLAIN, STRETCH, Engine, Request
from espnet_lite.synthesis.onnx_engine import OnnxEngine
from espnet_lite.synthesis.pieces import Piece, split_script
from espnet_lite.synthesis.script import Run, read_script
from espnet_lite.synthesis.timestamps import TimedWord
from espnet_lite.text import espeak
from espnet_lite.text.frontend import tones_of
from espnet_lite.text.languages import frontend_for
from espnet_lite.text.lexicon import read_lexicon
from espnet_lite.text.spec import NO_TONE

logger = logging.getLogger(__name__)
MOST_FRAMES_PER_TOKEN = 20  # and one second more
TIGHT_FRAMES = 2  # what is left of a silence next to a break


@dataclass(frozen=True)
class Speech:
    samples: np.ndarray  # float32, mono, within ±1
    sample_rate: int
    words: list[TimedWord]  # empty for a model that gives neither durations nor attention
    problems: list[str]  # sentences that may be incomplete

    def save(self, path: PathLike) -> None:
        """As FLAC, OGG or MP3 if the name ends so, and else as WAV."""
        with sound_file(path, self.sample_rate) as write:
            write(self.samples)


class Voice:
    def __init__(self, file: VoiceFile, engine: Engine) -> None:
        self._file, self._engine = file, engine
        self.sample_rate, self.speakers = file.features.fs, file.speakers
        if (trained := file.text.espeak_version) and trained != (present := espeak.version()):
            logger.warning("This voice learnt the phones of espeak-ng %s; those of %s may differ.", trained, present)

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        lexicon: PathLike | None = None,
        model_module: str | type | None = None,
        device: str = "cpu",
    ) -> Self:
        """`path` is a voice's folder, or an exported file, which needs no torch.

        `lexicon` adds pronunciations. A model that is not built in must be named in `model_module`.
        """
        require(device in ("cpu", "cuda"), f"The device is cpu or cuda, not '{device}'.")
        engine: Engine
        if Path(path).is_file():
            require(device == "cpu", "An exported voice runs on the CPU. Use the voice's folder for a GPU.")
            engine = exported = OnnxEngine(Path(path))
            file = exported.file
        else:
            from espnet_lite.devices import choose_device
            from espnet_lite.synthesis.pack import load_voice
            from espnet_lite.synthesis.torch_engine import TorchEngine

            file, engine = (
                VoiceFile.read(path),
                TorchEngine(load_voice(path, model_module), choose_device(None, device)),
            )
        if lexicon:
            require(
                (file.text.language, file.text.trans_type) == ("en", "phn"),
                f"{path} does not read English phones, so it can use no lexicon.",
            )
            text = dataclasses.replace(file.text, lexicon=file.text.lexicon | read_lexicon(lexicon))
            file = dataclasses.replace(file, text=text)
        return cls(file, engine)

    def say(self, text: str, **options: Any) -> Speech:
        """All of `stream`, joined."""
        pieces = list(self.stream(text, **options))
        return Speech(
            np.concatenate([piece.samples for piece in pieces]),
            self.sample_rate,
            [word for piece in pieces for word in piece.words],
            [problem for piece in pieces for problem in piece.problems],
        )

    def stream(self, text: str, *, speaker: str | None = None, seed: int = 1, **options: Any) -> Iterator[Speech]:
        """A sentence at a time. `options` are those of `read`."""
        require(0 <= seed < 2**32, f"The seed must be from 0 to {2**32 - 1}, not {seed}.")
        done, speaker, turned_down = 0, self.choose_speaker(speaker), 0
        for piece in self.read(text, **options):
            speech = self._speak(piece, speaker, seed, done)
            done += len(speech.samples)
            samples = within_full_scale(speech.samples)
            turned_down += samples is not speech.samples and max(style.energy for style in piece.styles) > 1
            yield dataclasses.replace(speech, samples=samples)
        if turned_down:
            logger.warning("%d sentences got less energy than was asked, since they would have clipped.", turned_down)

    def read(self, text: str, *, skip_unknown: bool = False, ssml: bool = False, **controls: float) -> Iterator[Piece]:
        """The words and tokens that would be spoken. `controls` are the fields of Controls, such as speed."""
        known = [field.name for field in dataclasses.fields(Controls)]
        for name in controls:
            require(name in known, f"'{name}' is not an option.{suggestion(name, known)}")
        chosen, frontend = Controls(**controls), frontend_for(self._file.text, skip_unknown=skip_unknown)
        script = read_script(text, chosen.style, ssml)
        frontend.check(
            "".join(cue.text if isinstance(cue, Run) and not cue.phones else " " for cue in script) if ssml else text
        )
        if not ssml and text.lstrip().startswith("<speak"):
            logger.warning("The tags are read out as text. If this is SSML, pass --ssml, or ssml=True.")
        yield from split_script(frontend, script, chosen)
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

    def _speak(self, piece: Piece, speaker: str | None, seed: int, done: int) -> Speech:
        spec, text, inference = self._file.features, self._file.text, self._file.inference
        words = [word.text for word in piece.words]
        ids = np.array([*(text.ids[token] for token in piece.tokens), text.idim - 1], np.int64)
        tones = np.array([*tones_of(piece.words), NO_TONE], np.int64) if text.n_tones else None
        cap = (MOST_FRAMES_PER_TOKEN * len(ids) + 1 / spec.frame_seconds) * max(inference.get("fastspeech_alpha", 1), 1)
        request = Request(ids, tones, speaker, _delivery(piece), inference.get("max_length") or round(cap), seed)
        samples, durations, problem = self._engine.speak(request)

        # A break includes the little silence that is left on both sides of it.
        kept = 2 * TIGHT_FRAMES * spec.frame_seconds * piece.tight_start
        before, after = (round(max(seconds, 0) * spec.fs) for seconds in (piece.pause - kept, piece.closing_pause))
        timed = []
        if durations is not None:
            times = np.minimum(token_times(durations, spec.frame_seconds), len(samples) / spec.fs)
            intervals = word_intervals(words, piece.spans, times + (done + before) / spec.fs)
            timed = [TimedWord(label, start, end) for start, end, label in intervals]
        problems = [f"The decoder {problem} in: {' '.join(words)}"] if problem else []
        for line in problems:
            logger.warning(line)
        return Speech(np.pad(samples, (before, after)), spec.fs, timed, problems)


def _delivery(piece: Piece) -> np.ndarray:
    """What lies between two words goes with the first."""
    rows = np.tile(PLAIN, (len(piece.tokens) + 1, 1))
    for number, ((first, _), style) in enumerate(zip(piece.spans, piece.styles)):
        rows[first * bool(number) :, [STRETCH, PITCH, GAIN]] = 1 / style.speed, 2 ** (style.pitch / 12), style.energy
    if piece.tight_start:
        rows[: piece.spans[0][0], MOST_FRAMES] = TIGHT_FRAMES
    if piece.tight_end:
        rows[piece.spans[-1][1] :, MOST_FRAMES] = TIGHT_FRAMES / max(len(rows) - piece.spans[-1][1] - 1, 1)
    return rows
