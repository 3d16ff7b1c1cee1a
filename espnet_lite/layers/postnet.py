"""Tacotron2's postnet, which FastSpeech uses too."""

from itertools import pairwise

from torch import Tensor, nn

from espnet_lite.layers.basic import BatchNorm, Conv, ConvBlock, Dropout


class Postnet(nn.Module):
    def __init__(self, odim: int, layers: int, channels: int, width: int, batch_norm: bool, dropout: float) -> None:
        super().__init__()
        self.postnet = ConvBlock()
        for number, (inputs, outputs) in enumerate(pairwise([odim, *[channels] * (layers - 1), odim]), 1):
            block = ConvBlock(Conv(inputs, outputs, width, bias=False))
            if batch_norm:
                block.append(BatchNorm(outputs))
            if number < layers:
                block.append(nn.Tanh())
            self.postnet.append(block.append(Dropout(dropout)))

    def forward(self, frames: Tensor, mask: Tensor) -> Tensor:
        """The refined frames (B, L, odim)."""
        return frames + self.postnet(frames, mask)
