"""report.html while a model trains: what it makes of a few validation sentences by now."""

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
    rows, vocoder, spec = [], _vocoder_so_far(options.html_vocoder), description.output_features
    if options.html_features and spec:
        held_out, renderer = HeldOut(Path(options.html_features), vocoder, ROUNDS), Renderer(spec, vocoder, ROUNDS)
        collator = text_collator(description, valid)
        for utterance in valid.utterances[:SENTENCES]:
            try:
                made = generate(model, collator([utterance]), InferenceOptions(max_length=2 * utterance.frames), 1)[0]
                f0 = None if made.pitch is None else made.pitch.cpu().numpy()
                sound = Sound(renderer.render(made.feats.float().cpu().numpy(), f0, 0), spec.fs)
            except (UserError, NotImplementedError):  # an early or a user's model that cannot speak yet still trains
                continue
            alignment = None if made.attention is None else focus.sharpest(made.attention).float().cpu().numpy()
            if made.durations is not None:
                alignment = report.path_of(made.durations.cpu().numpy())
            sounds = held_out.sounds(utterance.key, sound)
            rows.append(
                report.Sentence(utterance.key, utterance.text, sounds, compare(sounds, held_out.spec, None), alignment)
            )
    status = f"Update {done} of {total}, speaking through {'the vocoder so far' if vocoder else 'Griffin-Lim'}."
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
