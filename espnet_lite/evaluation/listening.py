"""One sentence three ways: recorded, through the vocoder, and from its text. Their gaps tell which part is weak."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from espnet_lite.audio.io import Sound
from espnet_lite.audio.spec import SPEC_FILE, FeatureSpec
from espnet_lite.data.archive import load_array, load_sound
from espnet_lite.data.tables import read_scp
from espnet_lite.devices import CPU
from espnet_lite.evaluation import distortion, likeness
from espnet_lite.evaluation.recogniser import Recogniser, error_rates
from espnet_lite.vocoders.storage import load_vocoder

RECORDED, VOCODED, SYNTHESIS = SYSTEMS = ("recordings", "vocoded recordings", "synthesis")
COLUMNS = {"cer": "CER %", "wer": "WER %", "distance": "Sound distance", "melody": "Melody %", "length": "Length %"}
COLUMNS |= {"mcd": "MCD dB", "pitch": "Pitch error, cents"}
RECOGNISER_SLACK = 4.0  # the CER that a recogniser may have on good recordings
NOTICEABLE = 1.5  # points of CER
# The span of three default voices, rounded outwards; see docs/results.md.
REFERENCE = {VOCODED: {"mcd": (0.5, 0.8), "pitch": (10, 140)}, SYNTHESIS: {"mcd": (1.8, 2.7), "pitch": (140, 550)}}
MARGIN = 1.1  # times the upper end: from here on a part is called weak
Scores = Mapping[str, Mapping[str, float]]


class HeldOut:
    """A set's features that are not normalised, with its audio."""

    def __init__(
        self,
        folder: Path,
        vocoder: Path | None,
        vocoder_module: str | None,
        iterations: int,
        device: torch.device = CPU,
    ) -> None:
        self.spec = FeatureSpec.load(folder / SPEC_FILE)
        self._audio, self._feats, self._pitch = (read_scp(folder / f"{n}.scp") for n in ("audio", "feats", "pitch"))
        self._vocoder = load_vocoder(vocoder, vocoder_module, self.spec, iterations).to(device)

    def sounds(self, key: str, synthesis: Sound) -> dict[str, Sound]:
        vocoded = self._vocoder.waveform(load_array(self._feats[key]), load_array(self._pitch[key])[:, 0])
        return dict(zip(SYSTEMS, (load_sound(self._audio[key]), Sound(vocoded, self.spec.fs), synthesis)))


@dataclass(frozen=True)
class Comparison:
    """All by system."""

    decibels: dict[str, np.ndarray]  # of distortion against the recording, by frame
    cents: dict[str, np.ndarray]
    f0: dict[str, np.ndarray]  # of the frames with speech
    semitones: dict[str, float]  # the pitch range
    seconds: dict[str, float]  # without the silence at the ends
    heard: dict[str, str]  # empty without a recogniser
    frames: dict[str, np.ndarray]  # empty without one that gives them


def compare(sounds: Mapping[str, Sound], spec: FeatureSpec, recogniser: Recogniser | None) -> Comparison:
    analyses = {name: distortion.analyse(sound.at_rate(spec.fs), spec) for name, sound in sounds.items()}
    errors = {name: distortion.compare(analysis, analyses[RECORDED]) for name, analysis in analyses.items()}
    speech = {name: likeness.trimmed(sound) for name, sound in sounds.items()}
    heard = {name: recogniser.listen(sound) for name, sound in speech.items()} if recogniser else {}
    return Comparison(
        {name: pair[0] for name, pair in errors.items()},
        {name: pair[1] for name, pair in errors.items()},
        {name: analysis.f0 for name, analysis in analyses.items()},
        {name: likeness.pitch_range(analysis.f0, analysis.confidence) for name, analysis in analyses.items()},
        {name: sound.seconds for name, sound in speech.items()},
        {name: words for name, (words, _) in heard.items()},
        {name: frames for name, (_, frames) in heard.items() if frames is not None},
    )


def summarise(comparisons: Sequence[Comparison], said: Sequence[str], language: str) -> dict[str, dict[str, float]]:
    scores: dict[str, dict[str, float]] = {}
    for name in SYSTEMS if comparisons else ():
        scores[name] = {"mcd": float(np.concatenate([one.decibels[name] for one in comparisons]).mean())}
        if len(cents := np.concatenate([one.cents[name] for one in comparisons])):
            scores[name]["pitch"] = float(np.sqrt(np.mean(cents**2)))
        melodies, lengths, frames = zip(*(_whole(comparisons, system) for system in (name, RECORDED)))
        for column, (own, recorded) in (("melody", melodies), ("length", lengths)):
            scores[name] |= {column: 100 * own / recorded} if recorded else {}
        if min(map(len, frames)) > likeness.COMPONENTS:
            scores[name]["distance"] = likeness.sound_distance(*frames)
        if comparisons[0].heard:
            heard = [one.heard[name] for one in comparisons]
            scores[name]["cer"], scores[name]["wer"] = error_rates(said, heard, language)
    return scores


def _whole(comparisons: Sequence[Comparison], system: str) -> tuple[float, float, np.ndarray]:
    """The sum of the sentences' pitch ranges, that of their seconds, and all their frames."""
    frames = [one.frames[system] for one in comparisons if one.frames]
    return (
        sum(one.semitones[system] for one in comparisons),
        sum(one.seconds[system] for one in comparisons),
        np.concatenate(frames or [np.zeros(0)]),
    )


def figure(values: Mapping[str, float], column: str) -> str:
    return f"{values[column]:.{0 if column in ('pitch', 'melody', 'length') else 2}f}" if column in values else "-"


def cells(scores: Scores) -> list[list[str]]:
    """A table of the scores and of their reference ranges, with its header."""
    rows = [[name, *(figure(values, column) for column in COLUMNS)] for name, values in scores.items()]
    for name, ranges in REFERENCE.items():
        usual = {column: "{} to {}".format(*span) for column, span in ranges.items()}
        usual["cer"] = f"under +{NOTICEABLE}"  # beside the row above it
        rows.append([f"usual for {name}", *(usual.get(column, "") for column in COLUMNS)])
    return [["", *COLUMNS.values()], *rows]


def verdict(scores: Scores) -> str:
    """Each part is blamed for what it adds to the errors of the one before it, if that is more than is usual."""
    advice = {
        "data": "Listen to the recordings, and check their transcripts.",
        "vocoder": "Train it longer, with run.sh --minutes.",
        "acoustic model": "Train it longer, with run.sh --minutes, or give it more speech.",
    }
    if heard := "cer" in scores[SYNTHESIS]:
        recorded, vocoded, made = (scores[name]["cer"] for name in SYSTEMS)
        added = dict(zip(advice, (recorded - RECOGNISER_SLACK, vocoded - recorded, made - vocoded)))
        part = max(added, key=added.__getitem__)
        if added[part] >= NOTICEABLE:
            return (
                f"The {part} is the weak part: a recogniser gets {recorded:.1f}% of the letters wrong in the "
                f"recordings, {vocoded:.1f}% after the vocoder, and {made:.1f}% in the synthesis. {advice[part]}"
            )
    excess = {name: scores[name]["mcd"] / ranges["mcd"][1] for name, ranges in REFERENCE.items()}
    if max(excess.values()) <= MARGIN:
        return "No part stands out as weak." + " Clarity takes a recogniser to judge." * (not heard)
    part = "vocoder" if excess[VOCODED] > excess[SYNTHESIS] else "acoustic model"
    return (
        f"The {part} is the weak part: the vocoder alone is {scores[VOCODED]['mcd']:.1f} dB from the recordings, "
        f"and the synthesis {scores[SYNTHESIS]['mcd']:.1f} dB. {advice[part]}"
    )
