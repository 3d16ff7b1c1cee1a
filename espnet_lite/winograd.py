"""Winograd's convolution (Lavin and Gray, 2016), which needs under half of the multiplications.

A tile of eight rows and a filter are polynomials. Their product is found from its values at eight points, and each
value is one matrix product.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

POINTS = (1, -1, 0, 2, -2, 0.5, -0.5)  # and infinity. With these, float32 loses about one digit
TILE = len(POINTS) + 1
WIDTHS = (5, 3)  # of the filters, or of their parts


def suits(width: int) -> bool:
    return any(width % part == 0 for part in WIDTHS)


def convolve(
    x: Tensor, weight: Tensor, bias: Tensor | None, linear: Callable[[Tensor, Tensor, Tensor | None], Tensor]
) -> Tensor:
    """(B, L + width - 1, inputs) to (B, L, outputs), by Conv1d's `weight`. `linear` makes the products."""
    length, width = x.shape[1] - weight.shape[2] + 1, next(part for part in WIDTHS if weight.shape[2] % part == 0)
    if weight.shape[2] > width:  # the parts of a wide filter are further inputs of a narrow one
        x = torch.cat([x[:, start:][:, : length + width - 1] for start in range(0, weight.shape[2], width)], -1)
        weight = torch.cat(weight.split(width, 2), 1)
    of_tiles, of_filters, of_products = _transforms(width)
    step = len(of_products)
    rows = F.pad(x, (0, 0, 0, -length % step + step - width + 1)).unflatten(1, (-1, step))
    tiles = torch.cat([rows[:, :-1], rows[:, 1:, : width - 1]], 2).flatten(0, 1)
    filters = (of_filters @ weight.flatten(0, 1).T).unflatten(1, weight.shape[:2])
    # The value at 1 is added to every output, so it carries the bias.
    products = map(linear, _mix(of_tiles, tiles).unbind(1), filters.unbind(), [bias, *[None] * (TILE - 1)])
    found = _mix(of_products, torch.stack(list(products)).transpose(0, 1)).view(len(x), -1, len(weight))
    return found[:, :length] if length % step else found


def _mix(matrix: Tensor, tiles: Tensor) -> Tensor:
    return torch.bmm(matrix.expand(len(tiles), -1, -1), tiles)


@cache
def _transforms(width: int) -> list[Tensor]:
    """Of a tile (TILE, TILE), of a filter (TILE, width), and from the products to the outputs (outputs, TILE)."""

    def values(terms: int) -> np.ndarray:
        return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])

    matrices = np.linalg.inv(values(TILE)).T, values(width), values(TILE - width + 1).T
    return [torch.tensor(matrix, dtype=torch.float32).contiguous() for matrix in matrices]
