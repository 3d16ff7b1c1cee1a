"""One update: the losses of its batches, their gradients, and a step of each optimiser."""

import math
import sys
from collections.abc import Hashable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

from espnet_lite import distributed
from espnet_lite.errors import UserError
from espnet_lite.training.graphs import Graphs
from espnet_lite.training.loading import Batches, Loaded

Report = dict[str, float]


class Stepper:
    def __init__(
        self, model: Any, optimisers: dict[str, torch.optim.Optimizer], device: torch.device, clip: float
    ) -> None:
        self.model, self.optimisers, self._device, self._clip = model, optimisers, device, clip or math.inf
        self.shared = model  # among several processes, the model inside DDP
        groups = {name: optimiser.param_groups for name, optimiser in optimisers.items()}
        self._weights = {
            name: [p for g in some for p in g["params"] if p.requires_grad] for name, some in groups.items()
        }
        self._rates = {name: [group["lr"] for group in some] for name, some in groups.items()}
        self._running = [buffer for name, buffer in model.named_buffers() if ".running_" in f".{name}"]
        self.graphs: Graphs | None = None
        self.is_merged, self._places = False, dict[Tensor, Tensor]()

    def use_graphs(self, is_merged: bool = False) -> None:
        """If the model's own class offers it: a subclass may wait for the GPU, as reporting to Chainer does."""
        is_able = "for_graph" in vars(type(self.model)) and "chainer" not in sys.modules
        if is_able and self._device.type == "cuda" and distributed.size() == 1:
            self.graphs, self.is_merged = Graphs(), is_merged

    def update(self, batches: Batches, group: Sequence[Loaded], factor: float, precision: str) -> list[Report] | None:
        """What each batch reported; or None if a loss or a gradient was not finite, and so nothing has changed."""
        statistics = [(buffer, buffer.clone()) for buffer in self._running]
        for name, optimiser in self.optimisers.items():
            optimiser.zero_grad()
            for settings, rate in zip(optimiser.param_groups, self._rates[name]):
                settings["lr"] = rate * factor
        found = [self._pass(batches, batch, precision, 1 / len(group), batch is group[-1]) for batch in group]
        norms = [torch.nn.utils.clip_grad_norm_(some, self._clip, foreach=True) for some in self._weights.values()]
        *own, gradients = _read([*found, dict(zip(self._weights, norms))])
        reports = [distributed.average(report) for report in own]
        if math.isfinite(sum(report["loss"] for report in reports) + sum(gradients.values())):
            for optimiser in self.optimisers.values():
                optimiser.step()
            return reports
        for buffer, earlier in statistics:  # batch norm has already taken the bad batch in
            buffer.copy_(earlier)
        return None

    def run(self, batches: Batches, batch: Loaded, precision: str) -> Report:
        """What the batch reports, with no gradient."""
        return distributed.average(_read([self._pass(batches, batch, precision, 0.0, True)])[0])

    def _pass(self, batches: Batches, batch: Loaded, precision: str, share: float, last: bool) -> dict[str, Any]:
        """One pass, and `share` of its gradient."""
        model = self.shared if share else self.model
        try:
            if share and self.graphs and (fixed := model.for_graph(batch.tensors, self.is_merged)):
                key, keywords = fixed
                return self._replayed(self.graphs, key, keywords, precision, share)
            with nullcontext() if last or model is self.model else model.no_sync():
                return self._plain(model, batch.tensors, precision, share, batch.weight)
        except UserError as error:
            raise UserError(f"{error} The batch: {batches.describe(batch.planned)}") from None
        except RuntimeError as error:
            if isinstance(error, torch.OutOfMemoryError) or "can't allocate memory" in str(error):
                raise UserError(
                    "Out of memory. Lower --batch-size, --batch-bins or --batch-frames-out, and raise --accum-grad "
                    f"to match. The batch: {batches.describe(batch.planned)}"
                ) from None
            if "does not have a deterministic implementation" in str(error):
                raise UserError(
                    f"{str(error).split(',')[0]}. To train without exact resume, set debugmode: 0."
                ) from None
            raise

    def _plain(
        self, model: Any, keywords: Mapping[str, Any], precision: str, share: float, weight: float = 1.0
    ) -> dict[str, Any]:
        """Each loss reaches only the weights of its own optimiser."""
        first = next(iter(self.optimisers))
        with (
            torch.autocast(self._device.type, torch.bfloat16, precision == "bfloat16"),
            distributed.sharing_batch(weight),
        ):
            found = model(**keywords)
        losses = found if isinstance(found, dict) else {first: found}
        if first not in losses or losses.keys() - self.optimisers.keys():
            raise UserError(f"forward gave the losses {list(losses)}, for the optimisers {list(self.optimisers)}.")
        for number, (name, loss) in enumerate(losses.items() if share else (), 1):
            weights = self._weights[name] if len(self.optimisers) > 1 else None
            (loss * (share * weight)).backward(inputs=weights, retain_graph=number < len(losses))
        return self.model.reporter.take_as_given() | {"loss": losses[first].detach()}

    def _replayed(
        self, graphs: Graphs, key: Hashable, keywords: Mapping[str, Any], precision: str, share: float
    ) -> dict[str, Any]:
        """The same by a CUDA graph. All graphs leave their gradients in one place, from which they are added on."""
        names = [name for name, value in keywords.items() if torch.is_tensor(value)]
        weights = [weight for some in self._weights.values() for weight in some]
        self._places = self._places or {weight: torch.empty_like(weight) for weight in weights}

        def work(*tensors: Tensor) -> tuple[list[Tensor], list[str], Tensor]:
            earlier = [weight.grad for weight in weights]
            self.model.zero_grad()
            report = self._plain(self.model, {**keywords, **dict(zip(names, tensors))}, precision, 1.0)
            reached = {weight: weight.grad for weight in weights if weight.grad is not None}
            torch._foreach_copy_([self._places[weight] for weight in reached], list(reached.values()))
            for weight, gradient in zip(weights, earlier):
                weight.grad = gradient
            return list(reached), list(report), torch.stack([value.reshape(()) for value in report.values()])

        reached, keys, values = graphs.run((key, precision, *names), work, [keywords[name] for name in names])
        for weight, gradient in zip(reached, torch._foreach_mul([self._places[weight] for weight in reached], share)):
            weight.grad = gradient if weight.grad is None else weight.grad.add_(gradient)
        return dict(zip(keys, values.clone()))


def _read(reports: Sequence[dict[str, Any]]) -> list[Report]:
    """All values on a GPU come in one copy, so the host waits for it only once."""
    away = [value for report in reports for value in report.values() if torch.is_tensor(value) and not value.is_cpu]
    here = dict(zip(map(id, away), torch.stack([value.reshape(()) for value in away]).tolist())) if away else {}
    return [{key: float(here.get(id(value), value)) for key, value in report.items()} for report in reports]
