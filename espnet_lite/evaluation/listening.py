"""One sentence three ways: recorded, through the vocoder, and from its text. Their gaps tell which part is weak."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from espnet_lite.audio.io import Sound
from espnet_lite.audio.spec import SPEC_FILE, FeatureSpec
from espnet_lite.data.archive import load_array, load_sound
from espnet_lite.data.tables import read_scp
from espnet_lite.evaluation import distortion
from espnet_lite.evaluation.recogniser import Recogniser, error_rates
from espnet_lite.synthesis.waveforms import Renderer
from espnet_lite.vocoders.source_filter import SourceFilter

RECORDED, VOCODED, SYNTHESIS = SYSTEMS = ("recordings", "vocoded recordings", "synthesis")
COLUMNS = {"cer": "CER %", "wer": "WER %", "mcd": "MCD dB", "pitch": "Pitch error, cents"}
RECOGNISER_SLACK = 4.0  # the CER that a recogniser may have on good recordings
NOTICEABLE = 1.5  # points of CER
Scores = Mapping[str, Mapping[str, float]]


class HeldOut:
    """A set's features that are not normalised, with its audio."""

    def __init__(self, folder: Path, vocoder: SourceFilter | None, iterations: int = 64) -> None:
        self.spec = FeatureSpec.load(folder / SPEC_FILE)
        self._audio, self._feats, self._pitch = (read_scp(folder / f"{n}.scp") for n in ("audio", "feats", "pitch"))
        self._renderer = Renderer(self.spec, vocoder, iterations)

    def sounds(self, key: str, synthesis: Sound) -> dict[str, Sound]:
        vocoded = self._renderer.render(load_array(self._feats[key]), load_array(self._pitch[key])[:, 0], 0)
        return dict(zip(SYSTEMS, (load_sound(self._audio[key]), Sound(vocoded, self.spec.fs), synthesis)))


@dataclass(frozen=True)
class Comparison:
    """All by system."""

    decibels: dict[str, np.ndarray]  # of distortion against the recording, by frame
    cents: dict[str, np.ndarray]
    f0: dict[str, np.ndarray]  # of the frames with speech
    heard: dict[str, str]  # empty without a recogniser


def compare(sounds: Mapping[str, Sound], spec: FeatureSpec, recogniser: Recogniser | None) -> Comparison:
    analyses = {name: distortion.analyse(sound.at_rate(spec.fs), spec) for name, sound in sounds.items()}
    errors = {name: distortion.compare(analysis, analyses[RECORDED]) for name, analysis in analyses.items()}
    return Comparison(
        {name: pair[0] for name, pair in errors.items()},
        {name: pair[1] for name, pair in errors.items()},
        {name: analysis.f0 for name, analysis in analyses.items()},
        {name: recogniser.hear(sound) for name, sound in sounds.items()} if recogniser else {},
    )


def summarise(comparisons: Sequence[Comparison], said: Sequence[str], language: str) -> dict[str, dict[str, float]]:
    scores: dict[str, dict[str, float]] = {}
    for name in SYSTEMS if comparisons else ():
        scores[name] = {"mcd": float(np.concatenate([one.decibels[name] for one in comparisons]).mean())}
        if len(cents := np.concatenate([one.cents[name] for one in comparisons])):
            scores[name]["pitch"] = float(np.sqrt(np.mean(cents**2)))
        if comparisons[0].heard:
            heard = [one.heard[name] for one in comparisons]
            scores[name]["cer"], scores[name]["wer"] = error_rates(said, heard, language)
    return scores


def cells(scores: Scores) -> list[list[str]]:
    """A table of the scores, with its header."""
    return [["", *COLUMNS.values()]] + [
        [name, *(f"{values[c]:.{0 if c == 'pitch' else 2}f}" if c in values else "-" for c in COLUMNS)]
        for name, values in scores.items()
    ]


def verdict(scores: Scores) -> str:
    """Each part is blamed for what it adds to the errors of the one before it."""
    advice = {
        "data": "Listen to the recordings, and check their transcripts.",
        "vocoder": "Train it longer, with a higher max-updates in its config.",
        "acoustic model": "Train it longer, or give it more speech.",
    }
    if "cer" in scores[SYNTHESIS]:
        recorded, vocoded, made = (scores[name]["cer"] for name in SYSTEMS)
        added = dict(zip(advice, (recorded - RECOGNISER_SLACK, vocoded - recorded, made - vocoded)))
        part = max(added, key=added.__getitem__)
        if added[part] >= NOTICEABLE:
            return (
                f"The {part} is the weak part: a recogniser gets {recorded:.1f}% of the letters wrong in the "
                f"recordings, {vocoded:.1f}% after the vocoder, and {made:.1f}% in the synthesis. {advice[part]}"
            )
    vocoded, made = scores[VOCODED]["mcd"], scores[SYNTHESIS]["mcd"]
    part = "vocoder" if vocoded**2 > made**2 - vocoded**2 else "acoustic model"  # independent errors add as squares
    aside = (
        "All three are about equally clear." if "cer" in scores[SYNTHESIS] else "The data takes a recogniser to judge."
    )
    return (
        f"The {part} is the weak part: the vocoder alone is {vocoded:.1f} dB from the recordings, and the synthesis "
        f"{made:.1f} dB. {advice[part]} {aside}"
    )
