"""From a corpus's clips to the train, dev and eval directories, with a report of what was left out."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from espnet_lite.audio.io import Sound
from espnet_lite.data.datadir import DataDir, Segment
from espnet_lite.data.holdout import hold_out
from espnet_lite.data.recordings import Recordings
from espnet_lite.data.tables import Table
from espnet_lite.errors import UserError, listing, raise_all, require
from espnet_lite.files import PathLike, write_lines
from espnet_lite.options import Options, option
from espnet_lite.text.characters import clean

SETS = ("train", "dev", "eval")


@dataclass(frozen=True)
class Clip:
    key: str
    text: str
    speaker: str
    audio: str  # a location, as in wav.scp
    where: str  # the file and line that it came from
    segment: Segment | None = None


@dataclass
class Corpus:
    clips: list[Clip] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # key -> reason
    # Held-out clips come from the end, as in ESPnet1, unless similar clips stand together in the corpus.
    spread_held_out: bool = False

    def __iadd__(self, other: "Corpus") -> "Corpus":
        self.clips += other.clips
        self.skipped |= other.skipped
        self.spread_held_out |= other.spread_held_out
        return self


@dataclass(frozen=True)
class PrepareOptions(Options):
    """Preparation."""

    n_dev: int = option(50, "clips held out for validation; at most a tenth", least=1)
    n_eval: int = option(50, "clips held out for scoring; at most a tenth", least=1)
    min_seconds: float = option(0.2, "shorter clips are skipped", least=0)
    max_seconds: float = option(30.0, "longer clips are skipped", least=0)
    max_chars: int = option(1000, "clips with more text are skipped", least=1)
    max_skipped: float = option(0.1, "stop if more than this share of the clips is skipped", least=0)


def prepare(corpus: Corpus, prefix: PathLike, options: PrepareOptions, fs: int) -> list[str]:
    """Write `prefix`{train,dev,eval} and `prefix`report.txt. Returns the lines to show."""
    data = _as_data_dir(corpus.clips)
    clips = {clip.key: clip for clip in corpus.clips}
    skipped, notes, seconds, dull = dict(corpus.skipped), list[str](), {}, 0
    recordings = Recordings(data.tables["wav.scp"], data.tables.get("segments"))
    for key in recordings.keys():  # noqa: SIM118
        try:
            sound = recordings.sound(key)
            notes += [f"{key}: {note}" for note in _inspect(sound, data.tables["text"][key], options)]
        except UserError as error:
            skipped[key] = f"{error} ({clips[key].where})"
            continue
        seconds[key] = sound.seconds
        dull += sound.rate < fs
    minutes = sum(seconds.values()) / 60
    if dull:
        notes.append(f"{dull} clips were recorded below {fs} Hz, so the voice will sound dull")
    if minutes < 30:
        notes.append(f"{minutes:.1f} minutes of speech is little; a voice gains much from 30 or more")
    report = Path(f"{prefix}report.txt")
    skips = [f"skipped {key}: {reason}" for key, reason in sorted(skipped.items())]
    given = len(seconds) + len(skipped)
    closing = f"{len(seconds)} clips used ({minutes:.1f} minutes) + {len(skipped)} skipped = {given} given"
    write_lines(report, [*skips, *(f"note: {note}" for note in notes), closing])
    require(
        len(skipped) <= max(2, options.max_skipped * given),
        f"{len(skipped)} of {given} clips cannot be used, which is over the share of {options.max_skipped:g}. "
        f"Mend them (all are in {report}), or raise --max-skipped.{listing(skips)}",
    )
    require(len(seconds) >= 3, f"Only {len(seconds)} clips can be used, and 3 are needed. See {report}.")
    data.tables["utt2dur"] = Table({key: f"{length:.3f}" for key, length in seconds.items()})
    texts = {key: data.tables["text"][key] for key in seconds}
    sets = hold_out(texts, data.tables["utt2spk"], options.n_dev, options.n_eval, corpus.spread_held_out)
    for name, keys in zip(SETS, sets):
        data.subset(keys).write(f"{prefix}{name}")
    return [*skips[:10], *(f"note: {note}" for note in notes[-5:]), f"{closing}; see {report}"]


def _as_data_dir(clips: list[Clip]) -> DataDir:
    tables = {name: Table(path=name) for name in ("wav.scp", "text", "utt2spk")}
    if any(clip.segment for clip in clips):
        tables["segments"] = Table(path="segments")
    problems = []
    for clip in clips:
        try:
            clean(clip.text)
        except UserError as error:
            problems.append(f"{clip.where}: {error}")
        if clip.key in tables["text"]:
            problems.append(f"{clip.where}: another clip has the id '{clip.key}' too. Rename one.")
        segment = clip.segment or Segment(clip.key, 0, -1)
        tables["wav.scp"][segment.recording] = clip.audio
        tables["text"][clip.key] = " ".join(unicodedata.normalize("NFC", clip.text).split())
        tables["utt2spk"][clip.key] = clip.speaker
        if "segments" in tables:
            tables["segments"][clip.key] = f"{segment.recording} {segment.start:.10g} {segment.end:.10g}"
    raise_all(problems)
    return DataDir(tables)


def _inspect(sound: Sound, text: str, options: PrepareOptions) -> list[str]:
    """Notes on a usable clip. Raises the reason why a clip is not usable."""
    peak = float(np.abs(sound.samples).max())
    length = f"{sound.seconds:.2f} s"
    require(re.search(r"[^\W_]", text), "its text has no words")
    require(len(text) <= options.max_chars, f"{len(text)} characters is over --max-chars {options.max_chars}")
    require(sound.seconds >= options.min_seconds, f"{length} is under --min-seconds {options.min_seconds:g}")
    require(
        sound.seconds <= options.max_seconds,
        f"{length} is over --max-seconds {options.max_seconds:g}; a `segments` file can cut it at pauses",
    )
    require(peak >= 1e-3, "silent: its peak is under -60 dBFS")
    notes = list(sound.notes)
    if peak < 10 ** (-30 / 20):
        notes.append(f"very quiet: its peak is {20 * np.log10(peak):.0f} dBFS")
    if (clipped := np.mean(np.abs(sound.samples) >= 0.999)) > 0.001:
        notes.append(f"clipped: {clipped:.1%} of its samples are at full scale")
    return notes
