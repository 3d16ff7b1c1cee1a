"""From a corpus's clips to the train, dev and eval directories, with a report of what was left out."""

import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from tqdm import tqdm

from espnet_lite.audio.health import Health, measure
from espnet_lite.audio.io import Sound, encode_wav
from espnet_lite.audio.pitch import has_voice
from espnet_lite.corpus import mending
from espnet_lite.corpus.holdout import SETS, hold_out
from espnet_lite.data.datadir import DataDir, Segment
from espnet_lite.data.recordings import Recordings
from espnet_lite.data.tables import Table, read_table
from espnet_lite.errors import UserError, listing, raise_all, require
from espnet_lite.files import PathLike, atomic_folder, file_name, write_lines
from espnet_lite.options import Options, option
from espnet_lite.processes import in_parts
from espnet_lite.text.characters import clean

FEWEST_CLIPS, MOST_CLIPS = 3, 1_000_000
PART = 32  # clips that a worker reads at a time
COPIES = "copied_clips"  # the folder, beside the sets, of clips that are not read from the originals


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
    notes: list[str] = field(default_factory=list)  # on how the transcripts were read
    renamed: dict[str, str] = field(default_factory=dict)  # key -> file, where the key is not the file's name
    left_out: list[str] = field(default_factory=list)  # in cutting: stretches of audio and of text, with the reasons
    is_cut: bool = False  # whether we have made the segments
    language: str | None = None  # in which its recordings were recognised

    def __iadd__(self, other: "Corpus") -> "Corpus":
        self.clips += other.clips
        self.skipped |= other.skipped
        self.notes += other.notes
        self.renamed |= other.renamed
        self.left_out += other.left_out
        self.is_cut |= other.is_cut
        self.language = self.language or other.language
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
    mend: bool = option(True, "trim long silences, remove a DC offset and even out the level, in copies of the clips")

    def sizes(self) -> dict[str, int]:
        return {"n_dev": self.n_dev, "n_eval": self.n_eval}


@dataclass
class Survey:
    """What listening to every clip has found."""

    data: DataDir  # of all clips
    seconds: dict[str, float]  # of those that can be used
    rates: Counter[int]  # clips at each sample rate
    skipped: dict[str, str]
    notes: list[str]
    mends: dict[str, mending.Mend] = field(default_factory=dict)
    health: list[str] = field(default_factory=list)  # remarks on the audio as a whole
    findings: list[str] = field(default_factory=list)  # the same, clip by clip

    @property
    def minutes(self) -> float:
        return sum(self.seconds.values()) / 60

    def sets(self, options: PrepareOptions, earlier: Mapping[str, str]) -> dict[str, str]:
        texts = {key: self.data.tables["text"][key] for key in self.seconds}
        return hold_out(texts, self.data.tables["utt2spk"], options.n_dev, options.n_eval, earlier)

    def skips(self) -> list[str]:
        return [f"skipped {key}: {reason}" for key, reason in sorted(self.skipped.items())]

    def remarks(self, fs: int) -> list[str]:
        """On the corpus as a whole."""
        lines = list(self.health)
        if dull := sum(count for rate, count in self.rates.items() if rate < fs):
            lines.append(f"{dull} clips were recorded below {fs} Hz, so the voice will sound dull")
        if self.minutes < 30:
            lines.append(f"{self.minutes:.1f} minutes of speech is little; a voice gains much from 30 or more")
        return [f"note: {line}" for line in lines]

    def closing(self) -> str:
        used, skipped = len(self.seconds), len(self.skipped)
        return f"{used} clips used ({self.minutes:.1f} minutes) + {skipped} skipped = {used + skipped} given"

    def require_enough(self, max_skipped: float, where: str) -> None:
        """`where` says where the user finds all of the skipped clips."""
        require_few(self.skips(), len(self.seconds) + len(self.skipped), max_skipped, f"Mend them (all are {where})")
        require(
            len(self.seconds) >= FEWEST_CLIPS,
            f"Only {len(self.seconds)} clips can be used, and {FEWEST_CLIPS} are needed. Record more; "
            f"any that were skipped are {where}.",
        )


def require_few(lost: Sequence[str], given: int, share: float, remedy: str = "Mend them") -> None:
    require(
        len(lost) <= max(2, share * given),
        f"{len(lost)} of {given} clips cannot be used, which is over the share of {share:g}. "
        f"{remedy}, or raise --max-skipped.{listing(lost)}",
    )


class _Heard(NamedTuple):
    seconds: float
    rate: int
    notes: list[str]
    health: Health | None
    features: np.ndarray | None


class FeatureStore(Protocol):
    def analyse(self, sound: Sound) -> np.ndarray:
        """Perhaps in a worker process."""

    def keep(self, key: str, frames: np.ndarray, rate: int) -> None: ...


def survey(corpus: Corpus, options: PrepareOptions, store: FeatureStore | None = None) -> Survey:
    """Read each clip once. `store` gets the features of each usable one."""
    require(
        len(corpus.clips) <= MOST_CLIPS,
        f"The corpus has {len(corpus.clips):,} clips, and the limit is {MOST_CLIPS:,}. Use a part of it.",
    )
    data, clips = _as_data_dir(corpus.clips), {clip.key: clip for clip in corpus.clips}
    found = Survey(data, {}, Counter(), dict(corpus.skipped), [f"note: {note}" for note in corpus.notes])
    recordings = Recordings(data.tables["wav.scp"], data.tables.get("segments"))
    health, rates, keys = dict[str, Health](), dict[str, int](), recordings.keys()

    def hear(key: str) -> _Heard | str:
        """Or why the clip cannot be used."""
        try:
            _require_short(recordings.promised_seconds(key), options)
            notes = _inspect(sound := recordings.sound(key), data.tables["text"][key], options)
        except UserError as error:
            file = "" if clips[key].audio in str(error) else f"{clips[key].audio}, "
            return f"{error} ({file}{clips[key].where})"
        return _Heard(sound.seconds, sound.rate, notes, measure(sound), store.analyse(sound) if store else None)

    # Segments are taken in turn, so that their recording is decoded once.
    results = map(hear, keys) if "segments" in data.tables else in_parts(lambda some: list(map(hear, some)), keys, PART)
    for heard, key in zip(results, tqdm(keys, "reading", disable=None, leave=False, delay=2), strict=True):
        if isinstance(heard, str):
            found.skipped[key] = heard
            continue
        found.notes += [f"note: {key}: {note}" for note in heard.notes]
        found.seconds[key] = heard.seconds
        found.rates[heard.rate] += 1
        if heard.health:
            health[key], rates[key] = heard.health, heard.rate
        if store and heard.features is not None:
            store.keep(key, heard.features, heard.rate)
    _judge_health(found, health, options.mend)
    found.seconds |= {key: (m.end - m.start) / rates[key] for key, m in found.mends.items() if m.end is not None}
    return found


def _judge_health(found: Survey, health: Mapping[str, Health], mend: bool) -> None:
    speakers = found.data.tables["utt2spk"]
    mends = mending.plan_mends(health, speakers)
    found.health += mending.mend_remarks(mends, health, mend)
    found.mends = mends if mend else {}
    found.findings += [f"mended {key}: {mending.describe(one, health[key])}" for key, one in found.mends.items()]
    for name, keys, remark in mending.faults(health, speakers):
        found.health.append(f"{remark} ({', '.join(keys[:3])}{', ...' * (len(keys) > 3)})")
        found.findings += [f"{name}: {key}" for key in keys]


def _with_copies(corpus: Corpus, found: Survey, folder: Path) -> list[Clip]:
    """The usable clips. Those that are mended, or that we have cut, are written to `folder` and read from there."""
    clips = {clip.key: clip for clip in corpus.clips if clip.key in found.seconds}
    copied = [clip for key, clip in clips.items() if key in found.mends or (corpus.is_cut and clip.segment)]
    if not copied:
        shutil.rmtree(folder, ignore_errors=True)
        return list(clips.values())
    recordings = recordings_of(copied)
    with atomic_folder(folder) as place:
        for key in tqdm(recordings.keys(), "copying", disable=None, leave=False, delay=2):
            sound, name = found.mends.get(key, mending.Mend()).applied(recordings.sound(key)), f"{file_name(key)}.wav"
            (place / name).write_bytes(encode_wav(sound.samples, sound.rate))
            clips[key] = replace(clips[key], audio=str(folder / name), segment=None)
    for key in [clip.key for clip in copied] if any(clip.segment for clip in clips.values()) else ():
        clips[key] = replace(clips[key], segment=Segment(f"{key}.copy", 0, -1))  # its id may also be a recording's
    return list(clips.values())


def prepare(corpus: Corpus, prefix: PathLike, options: PrepareOptions, fs: int, keep_sets: bool = True) -> list[str]:
    """Write `prefix`{train,dev,eval} and `prefix`report.txt. Returns the lines to show."""
    found, report = survey(corpus, options), Path(f"{prefix}report.txt")
    renamed = [f"id {key}: {file}" for key, file in sorted(corpus.renamed.items())]
    details = [*found.findings, *(f"left out: {line}" for line in corpus.left_out), *renamed]
    write_lines(report, [*found.skips(), *found.notes, *found.remarks(fs), *details, found.closing()])
    found.require_enough(options.max_skipped, f"in {report}")
    found.data = _as_data_dir(_with_copies(corpus, found, Path(f"{prefix}{COPIES}")))
    tables = found.data.tables
    tables["utt2dur"] = Table({key: f"{length:.3f}" for key, length in found.seconds.items()})
    kept = [name for name in SETS if keep_sets and Path(f"{prefix}{name}/text").is_file()]
    homes = found.sets(options, {key: name for name in kept for key in read_table(f"{prefix}{name}/text")})
    for name in SETS:
        found.data.subset(key for key in homes if homes[key] == name).write(f"{prefix}{name}", backup=False)
    return [*found.skips()[:10], *found.notes[:5], *found.remarks(fs), f"{found.closing()}; see {report}"]


def recordings_of(clips: Sequence[Clip]) -> Recordings:
    cuts = {clip.key: clip.segment or Segment(clip.key, 0, -1) for clip in clips}
    segments = Table({key: " ".join(map(str, segment)) for key, segment in cuts.items()})
    audio = Table({cuts[clip.key].recording: clip.audio for clip in clips})
    return Recordings(audio, segments if any(clip.segment for clip in clips) else None)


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
    _require_short(sound.seconds, options)
    require(peak >= 1e-3, "silent: its peak is under -60 dBFS")
    notes = list(sound.notes)
    if peak < 10 ** (-30 / 20):
        notes.append(f"very quiet: its peak is {20 * np.log10(peak):.0f} dBFS")
    if (clipped := np.mean(np.abs(sound.samples) >= 0.999)) > 0.001:
        notes.append(f"clipped: {clipped:.1%} of its samples are at full scale")
    if not has_voice(sound.samples, sound.rate):
        notes.append("whispered: it has no voiced frame")
    return notes


def _require_short(seconds: float, options: PrepareOptions) -> None:
    require(
        seconds <= options.max_seconds,
        f"{seconds:.2f} s is over --max-seconds {options.max_seconds:g}; "
        "a `segments` file or `espnet_lite cut` can cut it at pauses",
    )
