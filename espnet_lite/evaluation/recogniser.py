"""Error rates by a speech recogniser: wav2vec2, greedy, with no language model."""

import importlib.util
import re
from collections.abc import Sequence

import numpy as np
import torch

from espnet_lite.audio.io import Sound
from espnet_lite.errors import UserError, require

MODEL = "facebook/wav2vec2-base-960h"
RATE = 16000


class Recogniser:
    def __init__(self, name: str = MODEL) -> None:
        require(
            importlib.util.find_spec("transformers") and importlib.util.find_spec("jiwer"),
            "CER and WER need the recogniser. In the espnet_lite folder, run: pip install '.[asr]'",
        )
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._processor = transformers.Wav2Vec2Processor.from_pretrained(name)
            self._model = transformers.Wav2Vec2ForCTC.from_pretrained(name, use_safetensors=True)
        except OSError as error:
            cause = str(error).split("\n")[0]
            raise UserError(f"CER and WER need the model {name}, which could not be loaded: {cause}") from None

    @torch.no_grad()
    def hear(self, sound: Sound) -> str:
        samples = sound.at_rate(RATE)
        samples = np.pad(samples, (0, max(0, RATE // 10 - len(samples))))
        values = self._processor(samples, sampling_rate=RATE, return_tensors="pt").input_values
        return plain(self._processor.decode(self._model(values).logits[0].argmax(-1)))


def plain(text: str) -> str:
    return " ".join(re.sub(r"[^a-z' ]", " ", text.lower()).split())


def error_rates(said: Sequence[str], heard: Sequence[str]) -> tuple[float, float]:
    """CER and WER in percent, pooled over all sentences."""
    import jiwer

    references = [plain(text) for text in said]
    return 100 * jiwer.cer(references, list(heard)), 100 * jiwer.wer(references, list(heard))
