"""Training the aligner on a corpus, and aligning it a part at a time."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from espnet_lite.alignment import suspects
from espnet_lite.alignment.hmm import Aligner, Alignment, Speech, observe
from espnet_lite.audio import spec as audio_spec
from espnet_lite.data.archive import load_array
from espnet_lite.data.tables import read_scp, read_table
from espnet_lite.errors import require
from espnet_lite.files import PathLike
from espnet_lite.processes import in_parts
from espnet_lite.text import spec as text_spec

FITTING_FRAMES = 150_000  # about 40 minutes; more makes the aligner slower and no better
PART = 128  # utterances that are aligned at a time


@dataclass(frozen=True)
class SpeechSet:
    """What was said in some utterances, and how it sounded. Words and tokens have spaces between them."""

    spec: audio_spec.FeatureSpec
    text: text_spec.TextSpec
    words: Mapping[str, str]
    tokens: Mapping[str, str]
    log_mel: Callable[[str], np.ndarray]

    @classmethod
    def of_sets(cls, features: PathLike, tokens: PathLike, names: Sequence[str]) -> Self:
        spec = audio_spec.FeatureSpec.load(Path(features, names[0], audio_spec.SPEC_FILE))
        feats, words, rows = dict[str, str](), dict[str, str](), dict[str, str]()
        for name in names:
            feats |= read_scp(Path(features, name, "feats.scp"))
            words |= read_table(Path(tokens, name, "words"))
            for key in (table := read_table(Path(tokens, name, "tokens"))):
                require(key in feats, f"{table.where(key)}: '{key}' has no features. Run stage 1 again.")
            rows |= table
        text = text_spec.TextSpec.load(Path(tokens, text_spec.SPEC_FILE))
        return cls(spec, text, words, rows, lambda key: spec.denormalise(load_array(feats[key])))

    @threadpool_limits.wrap(1, "blas")  # on a busy machine, threads that share small products are ten times slower
    def find_suspects(
        self, training: Collection[str], on_aligned: Callable[[str, Alignment], None] = lambda key, found: None
    ) -> list[suspects.Suspect]:
        """Worst first, by an aligner that has learnt from `training`."""
        fits = self._fits(self.train_aligner(training), on_aligned)
        ranked, frames = suspects.rank(fits), sum(fit.frames for fit in fits.values() if fit)
        if frames > FITTING_FRAMES or all(suspect.key in training for suspect in ranked):
            return ranked
        # It knows a small corpus by heart, so a clip that it has not seen fits worse. One that has seen all is fair.
        again = suspects.rank(self._fits(self.train_aligner(self.tokens), lambda key, found: None))
        unfit = {key for key, fit in fits.items() if fit is None}
        ranked = [one for one in ranked if one.key in training or one.key in unfit]
        ranked += [one for one in again if one.key not in training and one.key not in unfit]
        return sorted(ranked, key=lambda suspect: (-suspect.misfit, suspect.key))

    def _fits(self, aligner: Aligner, on_aligned: Callable[[str, Alignment], None]) -> dict[str, suspects.Fit | None]:
        fits: dict[str, suspects.Fit | None] = dict.fromkeys(self.tokens)
        for key, found in self.aligned(aligner):
            if found:
                on_aligned(key, found)
                said = self.words[key].split(), self.tokens[key].split()
                fits[key] = suspects.measure(found, *said, self.spec.frame_seconds)
        return fits

    def train_aligner(self, training: Collection[str]) -> Aligner:
        keys, speeches, frames = sorted(training), [], 0
        for index in np.random.default_rng(0).permutation(len(keys)):
            speeches.append(self._speech(keys[index]))
            frames += len(speeches[-1].frames)
            if frames > FITTING_FRAMES:
                break
        # A letter can be silent, so it gets less time than a phone.
        shortest = 0.036 if self.text.trans_type == "phn" else 0.024
        aligner = Aligner(self.spec, max(1, min(3, round(shortest / self.spec.frame_seconds))))
        aligner.fit(speeches)
        return aligner

    def aligned(self, aligner: Aligner) -> Iterator[tuple[str, Alignment | None]]:
        keys = sorted(self.tokens)
        yield from zip(
            keys, in_parts(lambda some: aligner.align(list(map(self._speech, some))), keys, PART), strict=True
        )

    def _speech(self, key: str) -> Speech:
        tokens = self.tokens[key].split()
        return Speech(observe(self.log_mel(key)), tokens, [self.text.sounds(token) for token in tokens])
