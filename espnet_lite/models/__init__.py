"""The acoustic models, each built as Model(idim, odim, args)."""

from espnet_lite.models.fastspeech.model import FeedForwardTransformer
from espnet_lite.models.tacotron2.model import Tacotron2
from espnet_lite.models.transformer.model import TransformerTTS

__all__ = ["FeedForwardTransformer", "Tacotron2", "TransformerTTS"]
