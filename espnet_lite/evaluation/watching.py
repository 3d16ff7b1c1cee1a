"""report.html while a model trains: what it makes of a few validation sentences by now."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from espnet_lite.audio.io import Sound
from espnet_lite.data.manifest import Manifest
from espnet_lite.errors import UserError
from espnet_lite.evaluation import report
from espnet_lite.evaluation.listening import HeldOut, compare, summarise
from espnet_lite.layers import focus
from espnet_lite.models.description import Description
from espnet_lite.models.structures import InferenceOptions
from espnet_lite.options import Options, option
from espnet_lite.synthesis.decode import text_collator
from espnet_lite.synthesis.generate import generate
from espnet_lite.synthesis.waveforms import Renderer
from espnet_lite.vocoders import storage
from espnet_lite.vocoders.source_filter import SourceFilter

logger = logging.getLogger(__name__)
SENTENCES = 2
ROUNDS = 16  # of Griffin-Lim


@dataclass(frozen=True)
class WatchOptions(Options):
    """The report."""

    html: str | None = option(None, "write this page after each validation")
    html_features: str | None = option(None, "the validation set's raw features and audio, for its players")
    html_vocoder: str | None = option(None, "a vocoder's results folder; until it has weights, Griffin-Lim speaks")
    html_suspects: str | None = option(None, "the aligner's suspects.txt")


def report_on_training(
    options: WatchOptions, results: Path, model: Any, description: Description, valid: Manifest, done: int, total: int
) -> None:
    try:
        _report(options, results, model, description, valid, f"Update {done} of {total}")
    except OSError:
        raise
    except Exception as error:  # a model that cannot speak yet, or a user's whose synthesis is unfinished, still trains
        logger.warning("%s was not renewed: %r", options.html, error)


def _report(
    options: WatchOptions, results: Path, model: Any, description: Description, valid: Manifest, status: str
) -> None:
    rows, vocoder, spec = [], _vocoder_so_far(options.html_vocoder), description.output_features
    if options.html_features and spec:
        held_out, renderer = HeldOut(Path(options.html_features), vocoder, ROUNDS), Renderer(spec, vocoder, ROUNDS)
        collator = text_collator(description, valid)
        for utterance in valid.utterances[:SENTENCES]:
            made = generate(model, collator([utterance]), InferenceOptions(max_length=2 * utterance.frames), 1)[0]
            f0 = None if made.pitch is None else made.pitch.cpu().numpy()
            samples = renderer.render(made.feats.float().cpu().numpy(), f0, 0)
            sounds = held_out.sounds(utterance.key, Sound(samples, spec.fs))
            alignment = None if made.attention is None else focus.sharpest(made.attention).float().cpu().numpy()
            if made.durations is not None:
                alignment = report.path_of(made.durations.cpu().numpy())
            comparison = compare(sounds, held_out.spec, None)
            rows.append(report.Sentence(utterance.key, utterance.text, sounds, comparison, alignment))
    status += f", speaking through {'the vocoder so far' if vocoder else 'Griffin-Lim'}."
    scores = summarise([row.comparison for row in rows], [], "")
    sources = report.Sources(results, options.html_vocoder, options.html_suspects)
    report.write_report(Path(options.html or ""), status, scores, rows, [], sources)


def _vocoder_so_far(results: str | None) -> SourceFilter | None:
    for folder in (Path(results), Path(results, storage.SO_FAR)) if results else ():
        try:
            return storage.load_vocoder(folder)
        except (UserError, OSError):  # it is trained at the same time, and may not have got that far
            continue
    return None
