"""Tacotron2's losses on frames and stop logits."""

from typing import Any

import torch
from torch import Tensor, nn

from espnet_lite.layers.masks import reduce_loss
from espnet_lite.models.tacotron2.options import Tacotron2Options


class Tacotron2Loss(nn.Module):
    def __init__(self, o: Tacotron2Options) -> None:
        super().__init__()
        self.masking, self.weighted = o.use_masking, o.use_weighted_masking
        self.bce_criterion = nn.BCEWithLogitsLoss(reduction="none", pos_weight=torch.tensor(float(o.bce_pos_weight)))
        self.register_load_state_dict_pre_hook(_keep_own_weight)

    def forward(
        self, before: Tensor, after: Tensor, logits: Tensor, ys: Tensor, labels: Tensor, mask: Tensor
    ) -> dict[str, Tensor]:
        l1_before, mse_before = self.distances(before, ys, mask)
        l1_after, mse_after = self.distances(after, ys, mask)
        bce = self._mean(self.bce_criterion(logits.float(), labels), mask)
        return {"l1_loss": l1_before + l1_after, "mse_loss": mse_before + mse_after, "bce_loss": bce}

    def distances(self, made: Tensor, target: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The absolute and the squared error."""
        error = made - target
        return self._mean(error.abs(), mask), self._mean(error.square(), mask)

    def _mean(self, errors: Tensor, mask: Tensor) -> Tensor:
        return reduce_loss(errors, mask, masking=self.masking, weighted=self.weighted)


def _keep_own_weight(loss: Tacotron2Loss, weights: dict[str, Any], prefix: str, *unused: Any) -> None:
    """The option decides, whether or not the checkpoint stores a stop weight."""
    weights[f"{prefix}bce_criterion.pos_weight"] = loss.bce_criterion.pos_weight
