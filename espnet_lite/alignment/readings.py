"""Training the aligner on a corpus, and aligning it a part at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from espnet_lite.alignment import suspects
from espnet_lite.alignment.hmm import Aligner, Alignment, Speech, observe
from espnet_lite.audio import spec as audio_spec
from espnet_lite.data.archive import load_array
from espnet_lite.data.tables import read_scp, read_table
from espnet_lite.errors import require
from espnet_lite.files import PathLike
from espnet_lite.text import spec as text_spec

FITTING_FRAMES = 150_000  # about 40 minutes; more makes the aligner slower and no better
CHUNK = 500  # utterances held in memory


@dataclass(frozen=True)
class Readings:
    """What was said in some utterances, and how it sounded. Words and tokens have spaces between them."""

    spec: audio_spec.FeatureSpec
    text: text_spec.TextSpec
    words: Mapping[str, str]
    tokens: Mapping[str, str]
    log_mel: Callable[[str], np.ndarray]

    @classmethod
    def of_set(cls, features: PathLike, tokens: PathLike, name: str) -> Self:
        spec = audio_spec.FeatureSpec.load(Path(features, name, audio_spec.SPEC_FILE))
        feats, rows = read_scp(Path(features, name, "feats.scp")), read_table(Path(tokens, name, "tokens"))
        for key in rows:
            require(key in feats, f"{rows.where(key)}: '{key}' has no features. Run stage 1 again.")
        text, words = (
            text_spec.TextSpec.load(Path(tokens, text_spec.SPEC_FILE)),
            read_table(Path(tokens, name, "words")),
        )
        return cls(spec, text, words, rows, lambda key: spec.denormalise(load_array(feats[key])))

    def train_aligner(self) -> Aligner:
        keys, speeches, frames = sorted(self.tokens), [], 0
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
        keys: Sequence[str] = sorted(self.tokens)
        for start in range(0, len(keys), CHUNK):
            some = keys[start : start + CHUNK]
            yield from zip(some, aligner.align([self._speech(key) for key in some]))

    def fit_of(self, key: str, found: Alignment | None) -> suspects.Fit | None:
        said = self.words[key].split(), self.tokens[key].split()
        return suspects.measure(found, *said, self.spec.frame_seconds) if found else None

    def _speech(self, key: str) -> Speech:
        tokens = self.tokens[key].split()
        return Speech(observe(self.log_mel(key)), tokens, [self.text.sounds(token) for token in tokens])
