"""RESULTS.md: the scores of the synthesis beside those of the recordings."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from espnet_lite.audio.io import Sound, read_sound
from espnet_lite.audio.spec import SPEC_FILE, FeatureSpec
from espnet_lite.data.archive import load_array, load_sound
from espnet_lite.data.tables import read_scp, read_table, write_table
from espnet_lite.errors import UserError
from espnet_lite.evaluation import distortion
from espnet_lite.evaluation.recogniser import Recogniser, error_rates
from espnet_lite.files import file_name, write_json, write_lines
from espnet_lite.synthesis.waveforms import Renderer
from espnet_lite.vocoders.source_filter import SourceFilter

COLUMNS = {"cer": "CER %", "wer": "WER %", "mcd": "MCD dB", "pitch": "Pitch error, cents"}


@dataclass(frozen=True)
class Sources:
    features: Path  # the set's features that are not normalised, with its audio
    words: Path  # the table of what was said
    decoded: Path  # with feats.scp and wav/
    vocoder: SourceFilter | None


def write_results(sources: Sources, out: Path, language: str, recogniser_name: str) -> tuple[list[str], bool]:
    """Write RESULTS.md, results.json and heard.txt. Returns the table, and whether it has all that was asked."""
    spec = FeatureSpec.load(sources.features / SPEC_FILE)
    audio, feats, pitch = (read_scp(sources.features / f"{name}.scp") for name in ("audio", "feats", "pitch"))
    words = read_table(sources.words)
    said = {key: words[key] for key in read_table(sources.decoded / "feats.scp")}
    renderer = Renderer(spec, sources.vocoder)
    recogniser, remark = _recogniser(language, recogniser_name)

    def systems(key: str) -> dict[str, Sound]:
        vocoded = renderer.render(load_array(feats[key]), load_array(pitch[key])[:, 0], 0)
        return {
            "recordings": load_sound(audio[key]),
            "vocoded recordings": Sound(vocoded, spec.fs),
            "synthesis": read_sound(sources.decoded / "wav" / f"{file_name(key)}.wav"),
        }

    heard: dict[str, dict[str, str]] = {}
    errors: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}
    for key in said:
        sounds = systems(key)
        analyses = {name: distortion.analyse(sound.at_rate(spec.fs), spec) for name, sound in sounds.items()}
        for name, sound in sounds.items():
            errors.setdefault(name, []).append(distortion.compare(analyses[name], analyses["recordings"]))
            if recogniser:
                heard.setdefault(name, {})[key] = recogniser.hear(sound)

    scores: dict[str, dict[str, float]] = {}
    for name, pairs in errors.items():
        decibels, cents = (np.concatenate(part) for part in zip(*pairs))
        scores[name] = {"mcd": float(decibels.mean())}
        if len(cents):
            scores[name]["pitch"] = float(np.sqrt(np.mean(cents**2)))
        if name in heard:
            scores[name]["cer"], scores[name]["wer"] = error_rates(
                list(said.values()), list(heard[name].values()), language
            )
    if heard:
        write_table(out / "heard.txt", heard["synthesis"])
    lines = [*_table(scores), "", f"{len(said)} held-out utterances. {remark}"]
    write_json(out / "results.json", scores)
    write_lines(out / "RESULTS.md", ["# Results", "", *lines, "", _METHOD])
    return lines, bool(recogniser or recogniser_name == "none")


_METHOD = (
    "MCD is the mel-cepstral distortion, and pitch error the root mean square over frames voiced in both. Both "
    "are measured against the recording, after time warping. Lower is better in every column."
)


def _recogniser(language: str, name: str) -> tuple[Recogniser | None, str]:
    if name == "none":
        return None, "The recogniser was turned off."
    try:
        recogniser, units = Recogniser(language, name), ", on toneless pinyin" * (language == "zh")
        return recogniser, f"CER and WER are by {recogniser.name}{units}; heard.txt has what it made of the synthesis."
    except UserError as error:
        return None, str(error)


def _table(scores: Mapping[str, Mapping[str, float]]) -> list[str]:
    rows = [["", *COLUMNS.values()], ["---"] * (1 + len(COLUMNS))]
    for name, values in scores.items():
        cells = (f"{values[c]:.{0 if c == 'pitch' else 2}f}" if c in values else "-" for c in COLUMNS)
        rows.append([name, *cells])
    widths = [max(len(row[n]) for row in rows) for n in range(len(rows[0]))]
    return ["| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths)) + " |" for row in rows]
