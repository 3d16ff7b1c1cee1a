"""The acoustic models, each built as Model(idim, odim, args)."""

from espnet_lite.models.fastspeech.model import FeedForwardTransformer

__all__ = ["FeedForwardTransformer"]
