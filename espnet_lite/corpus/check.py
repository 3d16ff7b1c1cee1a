"""What a recipe would make of a corpus: which clips it would use, skip or suspect."""

import dataclasses
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from typing import IO

import numpy as np

from espnet_lite.alignment import suspects
from espnet_lite.alignment.speech_set import SpeechSet
from espnet_lite.audio import spectral
from espnet_lite.audio.io import Sound
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.corpus.mending import Mend
from espnet_lite.corpus.prepare import FEWEST_CLIPS, Corpus, PrepareOptions, require_few, survey
from espnet_lite.data.tables import Table
from espnet_lite.data.transcripts import read_words, write_guesses
from espnet_lite.errors import require
from espnet_lite.files import write_lines
from espnet_lite.text.frontend import tokens_of
from espnet_lite.text.languages import frontend_for
from espnet_lite.text.spec import TextSpec

SHOWN = 10  # lines of a long list; all of it goes to a file


class _Features:
    """Each clip's log-mel, kept in a file so that memory does not grow with the corpus."""

    def __init__(self, file: IO[bytes], spec: FeatureSpec) -> None:
        self._file, self._spec, self._places = file, spec, dict[str, tuple[int, int, int]]()

    def analyse(self, sound: Sound) -> np.ndarray:
        return spectral.features(spectral.magnitudes(sound.at_rate(self._spec.fs), self._spec), self._spec)

    def keep(self, key: str, frames: np.ndarray, rate: int) -> None:
        offset = self._file.tell()
        self._places[key] = offset, self._file.write(frames.astype(np.float32).tobytes()), rate
        self._file.flush()

    def read(self, key: str, mend: Mend | None) -> np.ndarray:
        """A mend is made on the frames, which spares a second decoding."""
        offset, size, rate = self._places[key]
        content = os.pread(self._file.fileno(), size, offset)  # workers share the file, and so must not seek
        frames, hop = np.frombuffer(content, np.float32).reshape(-1, self._spec.dim), rate * self._spec.frame_seconds
        if not mend:
            return frames
        last = None if mend.end is None else int(mend.end / hop) + 1
        return frames[round(mend.start / hop) : last] + np.float32(mend.gain / 20 / np.log10(self._spec.log_base))


def check(
    corpus: Corpus, options: PrepareOptions, spec: FeatureSpec, text: TextSpec, show: Callable[[list[str]], None]
) -> None:
    """Goes through what stages 0 and 2 do, and fails if they would."""
    with tempfile.TemporaryFile() as file:
        _check(corpus, options, spec, text, show, _Features(file, spec))


def _check(
    corpus: Corpus,
    options: PrepareOptions,
    spec: FeatureSpec,
    text: TextSpec,
    show: Callable[[list[str]], None],
    features: _Features,
) -> None:
    found = survey(corpus, options, features)
    tables, frontend, prepared = (
        found.data.tables,
        frontend_for(text),
        dataclasses.replace(found, skipped=dict(found.skipped)),
    )
    places = {c.key: c.where for c in corpus.clips}
    words, unread = read_words(Table({key: tables["text"][key] for key in found.seconds}), frontend, places.__getitem__)
    speech = SpeechSet(
        spec,
        text,
        {key: " ".join(word.text for word in row) for key, row in words.items()},
        {key: " ".join(tokens_of(row)) for key, row in words.items()},
        lambda key: features.read(key, found.mends.get(key)),
    )
    homes = found.sets(options, {}) if len(words) >= FEWEST_CLIPS else {}
    training = {key for key in words if homes.get(key) == "train"}
    ranked = speech.find_suspects(training) if training else []

    found.skipped |= unread
    lines = [f"id {key}: {file}" for key, file in sorted(corpus.renamed.items())]
    lines += [*found.notes, *(f"note: {warning}" for warning in frontend.remarks.warnings())]
    if guessed := frontend.remarks.guessed:
        lines += write_guesses(_scratch_file("guessed-"), guessed)
    lines += _abridged([f"left out: {line}" for line in corpus.left_out], "left-out-") + _abridged(
        found.findings, "audio-"
    )
    lines += [*found.skips(), *(f"{suspect} ({places[suspect.key]})" for suspect in ranked)]
    found.skipped |= {suspect.key: suspect.reason for suspect in ranked if suspect.is_clear}
    found.seconds = {key: seconds for key, seconds in found.seconds.items() if key not in found.skipped}
    speakers = Counter(tables["utt2spk"][key] for key in found.seconds)
    if len(speakers) > 1:
        lines.append("speakers: " + ", ".join(f"{name} ({count})" for name, count in sorted(speakers.items())))
    show([*lines, *found.remarks(spec.fs)])
    try:
        prepared.require_enough(options.max_skipped, "listed above")
        require_few(
            [f"skipped {key}: {why}" for key, why in unread.items()], len(prepared.seconds), options.max_skipped
        )
        require(training, "Too few of the texts can be read. Mend those that are listed above.")
        require_few_suspects(ranked, len(words), options.max_skipped)
        aside = f" Mending the {len(found.skipped)} clips that are left out would add to it." * bool(found.skipped)
        show([f"Ready: this corpus can be made into a voice.{aside}"])
    finally:
        show([found.closing()])


def _scratch_file(prefix: str) -> str:
    handle, path = tempfile.mkstemp(".txt", prefix)  # the corpus's own folder is only read
    os.close(handle)
    return path


def _abridged(lines: list[str], prefix: str) -> list[str]:
    if len(lines) <= SHOWN:
        return lines
    write_lines(path := _scratch_file(prefix), lines)
    return [*lines[: SHOWN // 2], f"... and {len(lines) - SHOWN // 2} more, in {path}"]


def require_few_suspects(ranked: Sequence[suspects.Suspect], given: int, share: float) -> None:
    remedy = "Their texts do not fit their audio. Mend them; if they are right, pass --keep-suspects true to run.sh"
    require_few([str(suspect) for suspect in ranked if suspect.is_clear], given, share, remedy)
