"""What a recipe would make of a corpus: which clips it would use, skip or suspect. Nothing is written."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from espnet_lite.alignment import suspects
from espnet_lite.alignment.readings import Readings
from espnet_lite.audio import spectral
from espnet_lite.audio.io import Sound
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.data.prepare import FEWEST_CLIPS, Corpus, PrepareOptions, Survey, survey
from espnet_lite.data.recordings import Recordings
from espnet_lite.data.tables import Table
from espnet_lite.data.transcripts import read_words
from espnet_lite.text.frontend import tokens_of
from espnet_lite.text.languages import frontend_for
from espnet_lite.text.spec import TextSpec

KEPT_FRAMES = 5_000_000  # about 20 hours in 800 MB; the rest of a corpus is read twice


@dataclass(frozen=True)
class Findings:
    survey: Survey  # with the clear suspects among its skipped clips
    lines: list[str]


def check(corpus: Corpus, options: PrepareOptions, spec: FeatureSpec, text: TextSpec) -> Findings:
    kept: dict[str, np.ndarray] = {}
    room = KEPT_FRAMES

    def analyse(sound: Sound) -> np.ndarray:
        return spectral.features(spectral.magnitudes(sound.at_rate(spec.fs), spec), spec)

    def keep(key: str, sound: Sound) -> None:
        nonlocal room
        if room > 0:
            kept[key] = analyse(sound).astype(np.float16)
            room -= len(kept[key])

    found = survey(corpus, options, keep)
    tables, frontend = found.data.tables, frontend_for(text)
    recordings = Recordings(tables["wav.scp"], tables.get("segments"))
    places = {clip.key: clip.where for clip in corpus.clips}
    words = read_words(Table({key: tables["text"][key] for key in found.seconds}), frontend, places.__getitem__)
    readings = Readings(
        spec,
        text,
        {key: " ".join(word.text for word in row) for key, row in words.items()},
        {key: " ".join(tokens_of(row)) for key, row in words.items()},
        lambda key: kept[key].astype(np.float32) if key in kept else analyse(recordings.sound(key)),
    )
    ranked = []
    if len(words) >= FEWEST_CLIPS:
        aligned = readings.aligned(readings.train_aligner())
        ranked = suspects.rank({key: readings.fit_of(key, alignment) for key, alignment in aligned})

    lines = [*found.skips(), *(f"{suspect} ({places[suspect.key]})" for suspect in ranked), *found.notes]
    lines += [f"id {key}: {file}" for key, file in sorted(corpus.renamed.items())]
    lines += [f"note: {warning}" for warning in frontend.remarks.warnings()]
    if guessed := frontend.remarks.guessed:
        lines.append(f"note: {len(guessed)} pronunciations were guessed; --lexicon takes corrections in this form:")
        lines += [f"  {word} {' '.join(guessed[word])}" for word in sorted(guessed)]
    for suspect in ranked:
        if suspect.is_clear:
            found.skipped[suspect.key] = suspect.reason
            del found.seconds[suspect.key]
    speakers = Counter(tables["utt2spk"][key] for key in found.seconds)
    if len(speakers) > 1:
        lines.append("speakers: " + ", ".join(f"{name} ({count})" for name, count in sorted(speakers.items())))
    return Findings(found, [*lines, *found.remarks(spec.fs), found.closing()])
