"""Scaled dot-product attention."""

import torch.nn.functional as F
from torch import Tensor

from espnet_lite.kernels import fuses_attention
from espnet_lite.layers.basic import keep_mask


def mask_bias(allowed: Tensor) -> Tensor:
    """A mask as a bias of the scores: 0, or -inf."""
    return allowed.float().log()


def attend(
    query: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None, weights: list[Tensor] | None, dropout: float = 0.0
) -> Tensor:
    """All are (B, heads, positions, D). `bias` is added to the scores, and `weights` collects their softmax."""
    if weights is None and fuses_attention(query):
        return F.scaled_dot_product_attention(
            query, keys, values, None if bias is None else bias.to(query.dtype), dropout
        )
    scores = (query * query.shape[-1] ** -0.5 @ keys.mT).float()
    shares = (scores if bias is None else scores + bias).softmax(-1)
    if weights is not None:
        weights.append(shares)
    shares = shares.to(query.dtype)
    return (shares * keep_mask(shares, dropout).div_(1 - dropout) if dropout else shares) @ values
