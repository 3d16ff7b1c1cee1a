"""RESULTS.md and report.html: the scores of the synthesis beside those of the recordings."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from espnet_lite.audio.io import Sound, read_sound
from espnet_lite.data.archive import load_array
from espnet_lite.data.tables import read_scp, read_table, write_table
from espnet_lite.devices import CPU
from espnet_lite.errors import UserError
from espnet_lite.evaluation import listening, report
from espnet_lite.evaluation.listening import SYNTHESIS
from espnet_lite.evaluation.recogniser import Recogniser, error_rates
from espnet_lite.files import file_name, write_json, write_lines
from espnet_lite.progress import Progress

SOURCES = ".sources.json"  # beside results.json: where its sounds and texts are
SHOWN = 4  # sentences in the report, and as many of the worst


@dataclass(frozen=True)
class Sources:
    features: Path  # the set's features that are not normalised, with its audio
    words: Path  # the table of what was said
    texts: Path  # the table of what was written
    decoded: Path  # with feats.scp and wav/
    training: report.Training
    vocoder_module: str | None
    griffin_lim_iters: int


def write_results(
    sources: Sources, out: Path, language: str, recogniser_name: str, device: torch.device = CPU
) -> tuple[list[str], bool]:
    """Write RESULTS.md, results.json, heard.txt and report.html.

    Returns the table, and whether it has all that was asked.
    """
    held_out = listening.HeldOut(
        sources.features, sources.training.vocoder, sources.vocoder_module, sources.griffin_lim_iters, device
    )
    words = read_table(sources.words)
    said = {key: words[key] for key in read_table(sources.decoded / "feats.scp")}
    texts = read_table(sources.texts)
    recogniser, remark = _recogniser(language, recogniser_name, device)

    def sounds(key: str) -> dict[str, Sound]:
        return held_out.sounds(key, read_sound(sources.decoded / "wav" / f"{file_name(key)}.wav"))

    found, bar = dict[str, listening.Comparison](), Progress("scoring", 0, len(said))
    compare = partial(listening.compare, spec=held_out.spec, recogniser=recogniser)
    # A recogniser uses all cores by itself. The vocoder stays in this thread, for its random state.
    with ThreadPoolExecutor(workers := 1 if recogniser else torch.get_num_threads()) as threads:
        keys = iter(said)
        while some := list(islice(keys, 4 * workers)):
            found |= zip(some, threads.map(compare, list(map(sounds, some))))
            bar.update(len(found))
    bar.close()
    scores = listening.summarise(list(found.values()), list(said.values()), language)
    if recogniser:
        write_table(out / "heard.txt", {key: one.heard[SYNTHESIS] for key, one in found.items()})
    status = f"{len(said)} held-out utterances. {remark}"
    lines = [*markdown(listening.cells(scores)), "", status, "", listening.verdict(scores)]
    write_json(out / "results.json", scores)
    write_json(out / SOURCES, {n: os.path.relpath(getattr(sources, n), out) for n in ("features", "texts", "decoded")})
    write_lines(out / "RESULTS.md", ["# Results", "", *lines, "", _METHOD])

    def badness(key: str) -> tuple[float, float]:
        errors = error_rates([said[key]], [found[key].heard[SYNTHESIS]], language)[0] if recogniser else 0
        return errors, float(found[key].decibels[SYNTHESIS].mean())

    worst = sorted(said, key=badness, reverse=True)[: min(SHOWN, len(said) // 2)]
    samples, bad = (
        [report.Sentence(key, texts[key], sounds(key), found[key], _alignment(sources.decoded, key)) for key in keys]
        for keys in ([key for key in said if key not in worst][:SHOWN], worst)
    )
    report.write_report(out / "report.html", status, scores, samples, bad, sources.training, sources.features)
    return [*lines, f"Listen in {(out / 'report.html').absolute()}"], bool(recogniser or recogniser_name == "none")


def _alignment(decoded: Path, key: str) -> np.ndarray | None:
    table = decoded / "durations.scp"
    return report.path_of(load_array(read_scp(table)[key])[:, 0]) if table.is_file() else None


_METHOD = (
    "The sound distance is between all frames of a system and those of the recordings, as wav2vec2 hears them. It is "
    "larger with fewer clips. Melody is the pitch range within a sentence, and length the time taken; both are best at "
    "100% of the recordings'. MCD is the mel-cepstral distortion, and pitch error the root mean square over frames "
    "voiced in both, against the recording after time warping. These two favour a flat reading over another lively "
    "one. The usual ranges are those of default voices, and the usual CER is what a step adds to the last."
)


def _recogniser(language: str, name: str, device: torch.device) -> tuple[Recogniser | None, str]:
    if name == "none":
        return None, "The recogniser was turned off."
    try:
        recogniser, units = Recogniser(language, name, device), ", on toneless pinyin" * (language == "zh")
        return recogniser, f"CER and WER are by {recogniser.name}{units}; heard.txt has what it made of the synthesis."
    except UserError as error:
        return None, str(error)


def markdown(cells: list[list[str]]) -> list[str]:
    rows = [cells[0], ["---"] * len(cells[0]), *cells[1:]]
    widths = [max(len(row[n]) for row in rows) for n in range(len(rows[0]))]
    return ["| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths)) + " |" for row in rows]
