"""The acoustic models, each built as Model(idim, odim, args)."""

from espnet_lite.models.fastspeech.model import FeedForwardTransformer
from espnet_lite.models.tacotron2.model import Tacotron2

__all__ = ["FeedForwardTransformer", "Tacotron2"]
