"""Text to speech with a packed or an exported voice."""

import base64
import contextlib
import dataclasses
import logging
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import IO, Any, Self

import numpy as np

from espnet_lite.alignment.textgrid import token_times, word_intervals
from espnet_lite.audio.io import encode_wav
from espnet_lite.audio.output import within_full_scale, write_sound
from espnet_lite.cores import in_order
from espnet_lite.errors import UserError, require, suggestion
from espnet_lite.files import PathLike
from espnet_lite.text import espeak
from espnet_lite.text.frontend import tones_of
from espnet_lite.text.languages import frontend_for
from espnet_lite.text.lexicon import read_lexicon
from espnet_lite.text.spec import NO_TONE
from espnet_lite.voice.controls import Controls
from espnet_lite.voice.endings import LEAST_SILENCE, rise, with_decay
from espnet_lite.voice.engine import GAIN, MOST_FRAMES, PITCH, PLAIN, STRETCH, Engine, Request, Spoken, length_limit
from espnet_lite.voice.hub import local_path
from espnet_lite.voice.loading import open_engine
from espnet_lite.voice.phrases import Phrase, split_script
from espnet_lite.voice.script import Run, as_written, read_script
from espnet_lite.voice.timestamps import TimedWord

logger = logging.getLogger(__name__)
TIGHT_FRAMES = 2  # what is left of a silence next to a break
LONGEST_SILENCE = 10  # seconds in one piece of a stream
MOST_HOURS = 24  # of sound from one call
FEWEST_FOLLOWERS = 32  # sentences after the first of their texts; fewer do not repay loading an engine for threads
Said = tuple[Phrase, Spoken]


@dataclass(frozen=True)
class Speech:
    samples: np.ndarray  # float32, mono, within ±1
    sample_rate: int
    words: list[TimedWord]  # empty for a model that gives neither durations nor attention, and for a silence
    problems: list[str]  # sentences that may be incomplete

    def save(self, target: PathLike | IO[bytes], format: str | None = None) -> None:
        """To a path or a binary file. `format` is such as wav or mp3; by default the name's, or else wav."""
        write_sound(target, self.samples, self.sample_rate, format)

    def _repr_html_(self) -> str:
        """A player, in a notebook."""
        content = base64.b64encode(encode_wav(self.samples, self.sample_rate)).decode()
        return f'<audio controls src="data:audio/wav;base64,{content}"></audio>'


class Voice:
    def __init__(self, engine: Engine, lexicon: PathLike | None = None) -> None:
        self._engine, self._file, self._text = engine, engine.file, engine.file.text
        self.sample_rate, self.speakers = self._file.features.fs, self._file.speakers
        self.language, self._can_rise, self._followers = self._text.language, True, 0
        if (trained := self._text.espeak_version) and trained != (present := espeak.version()):
            logger.warning("This voice learnt the phones of espeak-ng %s; those of %s may differ.", trained, present)
        if lexicon:
            self._text = self._text.with_lexicon(read_lexicon(lexicon))

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        lexicon: PathLike | None = None,
        model_module: str | type | None = None,
        vocoder_module: str | type | None = None,
        device: str = "cpu",
    ) -> Self:
        """`path` is a voice's folder, an exported file, or hf:owner/name.

        `lexicon` adds pronunciations. A model or a vocoder that is not built in must be named.
        """
        return cls(open_engine(local_path(path), model_module, vocoder_module, device), lexicon)

    def say(self, text: str, **options: Any) -> Speech:
        """All of `stream`, joined."""
        pieces = list(self.stream(text, **options))
        return Speech(
            np.concatenate([piece.samples for piece in pieces]),
            self.sample_rate,
            [word for piece in pieces for word in piece.words],
            [problem for piece in pieces for problem in piece.problems],
        )

    def stream(
        self, text: str, *, speaker: str | None = None, seed: int | None = None, **options: Any
    ) -> Iterator[Speech]:
        """A sentence at a time; a few more may be made ahead. `options` are `read`'s, and the model's of inference."""
        inference = {name: options.pop(name) for name in self._engine.option_names if name in options}
        return self._speeches(self.read(text, **options), speaker, seed, inference, ahead=True)

    def speak(
        self, phrases: Iterable[Phrase], speaker: str | None = None, seed: int | None = None, **inference: Any
    ) -> Iterator[Speech]:
        """What `read` has given. A sentence is made only when it is asked for."""
        return self._speeches(phrases, speaker, seed, inference, ahead=False)

    def _speeches(
        self,
        phrases: Iterable[Phrase],
        speaker: str | None,
        seed: int | None,
        inference: Mapping[str, Any],
        ahead: bool,
    ) -> Iterator[Speech]:
        seed = self._file.seed if seed is None else seed
        require(0 <= seed < 2**32, f"The seed must be from 0 to {2**32 - 1}, not {seed}.")
        speaker, done, decay, turned_down = self.choose_speaker(speaker), 0, 0, 0
        work = partial(self._spoken, speaker, seed, inference)
        for phrase, spoken in (
            self._ahead(work, phrases, inference) if ahead else map(partial(work, self._engine), phrases)
        ):
            whole = self._finished(phrase, spoken)
            # A break includes the decay before it, so that it lasts as long as was asked.
            earlier, decay = decay, (len(whole.samples) - len(spoken.samples)) * phrase.tight_end
            for speech in self._pieces(phrase, whole, done, (earlier, decay)):
                done += len(speech.samples)
                require(
                    done <= 3600 * MOST_HOURS * self.sample_rate,
                    f"The sound would be over the limit of {MOST_HOURS} hours. Speak the text in parts.",
                )
                samples = within_full_scale(speech.samples)
                turned_down += samples is not speech.samples and max(one.energy for one in phrase.controls) > 1
                yield dataclasses.replace(speech, samples=samples)
        if turned_down:
            logger.warning("%d sentences got less energy than was asked, since they would have clipped.", turned_down)

    def read(
        self, text: str, *, skip_unknown: bool = False, ssml: bool = False, **controls: float
    ) -> Generator[Phrase, None, None]:
        """The words and tokens that would be spoken. `controls` are the fields of Controls, such as speed."""
        for given in controls.keys() - (known := Controls().as_dict()):
            raise UserError(f"'{given}' is not an option.{suggestion(given, [*known, *self._engine.option_names])}")
        chosen, frontend = Controls(**controls), frontend_for(self._text, skip_unknown=skip_unknown)
        script = read_script(text, chosen, ssml)
        if len(mark := (as_written(script) if ssml else text).strip()) == 1 and (name := frontend.name_of(mark)):
            script = read_script(name, chosen, False)
        frontend.check(
            "".join(cue.text if isinstance(cue, Run) and not cue.phones else " " for cue in script) if ssml else text
        )
        if not ssml and text.lstrip().startswith("<speak"):
            logger.warning("The tags are read out as text. If this is SSML, pass --ssml, or ssml=True.")
        yield from split_script(frontend, script, chosen, self.speakers)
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

    def request(self, phrase: Phrase, speaker: str | None, seed: int, inference: Mapping[str, Any]) -> Request:
        ids = np.array([*(self._text.ids[token] for token in phrase.tokens), self._text.idim - 1], np.int64)
        tones = np.array([*tones_of(phrase.words), NO_TONE], np.int64) if self._text.n_tones else None
        limit = length_limit({**self._file.inference, **inference}, len(ids), self._file.features.frame_seconds)
        place = 0 if speaker is None else self.speakers.index(speaker)
        return Request(ids, tones, place, _prosody(phrase), {**inference, "max_length": limit}, seed)

    def _ahead(
        self, work: Callable[[Engine, Phrase], Said], phrases: Iterable[Phrase], inference: Mapping[str, Any]
    ) -> Iterator[Said]:
        """The first sentence has all the threads, so that it comes soon. The others may have one each."""
        rest = iter(phrases)
        for number, phrase in enumerate(rest):
            self._followers += number > 0
            if number and self._followers > FEWEST_FOLLOWERS:
                engine, threads = self._engine.for_threads(inference)
                if threads > 1:
                    pool = ThreadPoolExecutor(threads)
                    yield from in_order(pool, partial(work, engine), chain([phrase], rest), 2 * threads)
                    return
            yield work(self._engine, phrase)

    def _spoken(
        self, speaker: str | None, seed: int, inference: Mapping[str, Any], engine: Engine, phrase: Phrase
    ) -> Said:
        speaker = phrase.speaker or speaker
        if phrase.rises and self._can_rise:
            # Refused if the vocoder takes no pitch, or the model gives no timing. Any other refusal comes again below.
            with contextlib.suppress(UserError):
                return phrase, engine.speak(self.request(phrase, speaker, seed, inference))
        spoken = engine.speak(self.request(dataclasses.replace(phrase, rises=()), speaker, seed, inference))
        if phrase.rises and self._can_rise:
            self._can_rise = False
            logger.warning("This voice cannot change the pitch of a word, so its questions rise only if it learnt to.")
        return phrase, spoken

    def _finished(self, phrase: Phrase, spoken: Spoken) -> Spoken:
        silence = 0 if spoken.durations is None else spoken.durations[phrase.spans[-1][1] :].sum()
        if silence * self._file.features.frame_seconds >= LEAST_SILENCE:
            return spoken
        return spoken._replace(samples=with_decay(spoken.samples, self.sample_rate))

    def _pieces(self, phrase: Phrase, spoken: Spoken, done: int, decays: tuple[int, int]) -> Iterator[Speech]:
        spec, words = self._file.features, [word.text for word in phrase.words]
        samples, durations, problem = spoken
        # A break includes the little silence that is left on both sides of it.
        kept = 2 * TIGHT_FRAMES * spec.frame_seconds * phrase.tight_start
        pauses = phrase.pause - kept, phrase.closing_pause
        before, after = (max(round(seconds * spec.fs) - decay, 0) for seconds, decay in zip(pauses, decays))
        timed = []
        if durations is not None:
            times = np.minimum(token_times(durations, spec.frame_seconds), len(samples) / spec.fs)
            intervals = word_intervals(words, phrase.spans, times + (done + before) / spec.fs)
            timed = [TimedWord(label, start, end) for start, end, label in intervals]
        problems = [f"The decoder {problem} in: {' '.join(words)}"] if problem else []
        for line in problems:
            logger.warning(line)
        size = LONGEST_SILENCE * spec.fs
        yield from (Speech(np.zeros(size, np.float32), spec.fs, [], []) for _ in range(before // size))
        yield Speech(np.pad(samples, (before % size, after % size)), spec.fs, timed, problems)
        yield from (Speech(np.zeros(size, np.float32), spec.fs, [], []) for _ in range(after // size))


def _prosody(phrase: Phrase) -> np.ndarray:
    """What lies between two words goes with the first."""
    rows = np.tile(PLAIN, (len(phrase.tokens) + 1, 1))
    for number, ((first, _), one) in enumerate(zip(phrase.spans, phrase.controls)):
        rows[first * bool(number) :, [STRETCH, PITCH, GAIN]] = 1 / one.speed, 2 ** (one.pitch / 12), one.energy
    rows[:, PITCH] *= rise(phrase)
    if phrase.tight_start:
        rows[: phrase.spans[0][0], MOST_FRAMES] = TIGHT_FRAMES
    if phrase.tight_end:
        rows[phrase.spans[-1][1] :, MOST_FRAMES] = TIGHT_FRAMES / max(len(rows) - phrase.spans[-1][1] - 1, 1)
    return rows
