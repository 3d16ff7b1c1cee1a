"""The recurrent decoder: attention, prenet, LSTM cells with zoneout, and the output maps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from espnet_lite.kernels import Linear, Packed, bfloat16_products, linear
from espnet_lite.layers.basic import keep_mask
from espnet_lite.layers.postnet import Postnet
from espnet_lite.layers.prenet import Prenet, PrenetNoise
from espnet_lite.layers.recurrent import LoopMatrix
from espnet_lite.models.stopping import length_limits, pad_steps
from espnet_lite.models.tacotron2.attention import Attention, AttentionLoop
from espnet_lite.models.tacotron2.options import Tacotron2Inference, Tacotron2Options


@dataclass(frozen=True)
class Decoded:
    frames: Tensor  # (B, N x r, odim), before the postnet and the activation
    logits: Tensor  # (B, N x r)
    attention: Tensor  # (B, N, T)


class Decoder(nn.Module):
    def __init__(self, width: int, odim: int, o: Tacotron2Options) -> None:
        super().__init__()
        self.options, self.odim = o, odim
        self.att = Attention(width, odim, o)
        inputs = [width + (o.prenet_units if o.prenet_layers else odim), *[o.dunits] * (o.dlayers - 1)]
        self.cells = [nn.LSTMCell(size, o.dunits) for size in inputs]
        # ESPnet1 wraps a cell that has zoneout, which shows in the weights' names.
        self.lstm = nn.ModuleList(nn.ModuleDict({"cell": cell}) if o.zoneout_rate else cell for cell in self.cells)
        self.prenet = Prenet(odim, o.prenet_layers, o.prenet_units, o.dropout_rate)
        self.postnet = None
        if o.postnet_layers:
            self.postnet = Postnet(
                odim, o.postnet_layers, o.postnet_chans, o.postnet_filts, o.use_batch_norm, o.conv_dropout
            )
            for conv in self.postnet.modules():
                if isinstance(conv, nn.Conv1d):
                    nn.init.xavier_uniform_(conv.weight, nn.init.calculate_gain("tanh"))
        outputs = o.dunits + width * o.use_concate
        self.feat_out = Linear(outputs, odim * o.reduction_factor, bias=False)
        self.prob_out = Linear(outputs, o.reduction_factor)
        self.activation: Callable[[Tensor], Tensor] = getattr(F, o.output_activation) if o.output_activation else _same
        self.register_load_state_dict_pre_hook(_accept_either_cell_name)

    def teacher_forced(self, memory: Tensor, mask: Tensor, ys: Tensor) -> Decoded:
        """`ys` (B, N x r, odim) gives each step its previous frame."""
        r = self.options.reduction_factor
        previous = F.pad(ys[:, r - 1 : -1 : r], (0, 0, 1, 0)).transpose(0, 1)
        drives = linear(self.prenet(previous), *self._driving()).float()  # for all steps at once
        in_float32, bfloat16 = torch.autocast(memory.device.type, enabled=False), bfloat16_products()
        with in_float32:
            loop = _Loop(self, memory.float(), mask, None, bfloat16)
            steps = [loop.step(frame, drive) for frame, drive in zip(previous, drives.unbind())]
        hidden, contexts, weights = map(torch.stack, zip(*steps))
        # Nothing goes back from the upper cells. So each runs after the one below, and its weights stay in the cache.
        for cell in self.cells[1:]:
            drives = linear(hidden, cell.weight_ih, cell.bias_ih + cell.bias_hh).float()
            with in_float32:
                upper = _Cell(self, cell.weight_hh, len(memory), bfloat16)
                hidden = torch.stack([upper.step(None, drive) for drive in drives.unbind()])
        return Decoded(*self._outputs(hidden.transpose(0, 1), contexts.transpose(0, 1)), weights.transpose(0, 1))

    @torch.no_grad()
    def generate(
        self, memory: Tensor, mask: Tensor, options: Tacotron2Inference, seeds: Sequence[int] | None
    ) -> tuple[Decoded, Tensor, list[bool]]:
        """Also the frames of each utterance, and whether it ended by its own stop signal."""
        r, size = self.options.reduction_factor, len(memory)
        window = (options.backward_window, options.forward_window) if options.use_att_constraint else None
        loop, noise = _Loop(self, memory, mask, window), PrenetNoise(self.prenet, seeds, memory.device)
        fewest, most = length_limits(mask.sum(1), options)
        active, rows = list(range(size)), torch.arange(size, device=memory.device)
        frame, lengths, stopped = memory.new_zeros(size, self.odim), [0] * size, [False] * size
        made: list[tuple[Tensor, ...]] = []

        weight, bias = self._driving()
        drive, biases = Packed(weight), [cell.bias_ih + cell.bias_hh for cell in self.cells[1:]]
        uppers = [_Cell(self, torch.cat([cell.weight_ih, cell.weight_hh], 1), size) for cell in self.cells[1:]]
        while not all(lengths):
            hidden, context, weights = loop.step(frame, drive(self.prenet(frame, noise.at(len(made), rows)), bias))
            for upper, offset in zip(uppers, biases):
                hidden = upper.step(hidden, offset)
            frames, logits = self._outputs(hidden[:, None], context[:, None])
            made.append((rows, frames, logits, weights[:, None]))
            frame, count = self.activation(frames[:, -1]), r * len(made)
            for row, peak in zip(active, logits.amax(1).sigmoid().tolist()):
                if not lengths[row] and count >= fewest[row] and (peak >= options.threshold or count >= most[row]):
                    lengths[row], stopped[row] = count, peak >= options.threshold
            going = [place for place, row in enumerate(active) if not lengths[row]]
            if len(going) < len(active):  # a finished utterance costs nothing more
                kept = torch.tensor(going, dtype=torch.long, device=memory.device)
                active, rows, frame = [active[place] for place in going], rows[kept], frame[kept]
                loop.keep(kept)
                for upper in uppers:
                    upper.keep(kept)
        return Decoded(*pad_steps(made, size)), torch.tensor(lengths, device=memory.device), stopped

    def _driving(self) -> tuple[Tensor, Tensor]:
        """The weight and bias of the part of the first cell's gates that comes from the prenet."""
        cell, o = self.cells[0], self.options
        return cell.weight_ih[:, -(o.prenet_units if o.prenet_layers else self.odim) :], cell.bias_ih + cell.bias_hh

    def _outputs(self, hidden: Tensor, contexts: Tensor) -> tuple[Tensor, Tensor]:
        x = torch.cat([hidden, contexts], -1) if self.options.use_concate else hidden
        return self.feat_out(x).unflatten(-1, (self.odim, -1)).mT.flatten(1, 2), self.prob_out(x).flatten(1)


class _Cell:
    """An LSTM cell with zoneout, and its state in one call. `weight` takes what is below it, if any, and its output."""

    def __init__(self, decoder: Decoder, weight: Tensor, rows: int, bfloat16: bool = False) -> None:
        self._matrix, self._zoneout = LoopMatrix(weight, bfloat16), decoder.options.zoneout_rate
        self._draws, self.hidden = decoder.training, weight.new_zeros(rows, decoder.options.dunits)
        self._cell = self.hidden

    def step(self, below: Tensor | None, offset: Tensor) -> Tensor:
        inputs = self.hidden if below is None else torch.cat([below, self.hidden], 1)
        entry, forget, candidate, leave = self._matrix(inputs, offset).chunk(4, 1)
        cell = torch.addcmul(forget.sigmoid() * self._cell, entry.sigmoid(), candidate.tanh())
        hidden = leave.sigmoid() * cell.tanh()
        if rate := self._zoneout:
            renewed: Any = keep_mask(cell.expand(2, -1, -1), rate) if self._draws else (1 - rate,) * 2
            hidden, cell = self.hidden.lerp(hidden, renewed[0]), self._cell.lerp(cell, renewed[1])
        self.hidden, self._cell = hidden, cell
        return hidden

    def keep(self, rows: Tensor) -> None:
        self.hidden, self._cell = self.hidden[rows], self._cell[rows]


class _Loop:
    """The attention and the first cell, which feed each other, in one call."""

    def __init__(
        self, decoder: Decoder, memory: Tensor, mask: Tensor, window: tuple[int, int] | None, bfloat16: bool = False
    ) -> None:
        self._attention, self._state = AttentionLoop(decoder.att, memory, window), decoder.att.start(memory, mask)
        first = decoder.cells[0]
        weight = torch.cat([first.weight_ih[:, : memory.shape[2]], first.weight_hh], 1)
        self._cell = _Cell(decoder, weight, len(memory), bfloat16)

    def step(self, frame: Tensor, drive: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The cell's output, the context and the attention weights."""
        context, weights = self._attention.step(self._state, self._cell.hidden, frame)
        return self._cell.step(context, drive), context, weights

    def keep(self, rows: Tensor) -> None:
        self._state = self._state.rows(rows)
        self._attention.energies.keep(rows)
        self._attention.contexts.keep(rows)
        self._cell.keep(rows)


def _same(x: Tensor) -> Tensor:
    return x


def _accept_either_cell_name(decoder: Decoder, weights: dict[str, Tensor], prefix: str, *unused: Any) -> None:
    for name in [name for name in weights if name.startswith(f"{prefix}lstm.")]:
        layer, _, leaf = name.replace(".cell.", ".").rpartition(".")
        weights[f"{layer}{'.cell' * bool(decoder.options.zoneout_rate)}.{leaf}"] = weights.pop(name)
