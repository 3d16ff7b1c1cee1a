"""The base of the built-in models: three batched methods become ESPnet1's interface."""

import argparse
import logging
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from espnet_lite.models.inference import inference_class
from espnet_lite.models.interface import TTSInterface
from espnet_lite.models.structures import Batch, Generation, with_fixed_shapes
from espnet_lite.options import Options

logger = logging.getLogger(__name__)
Fixed = tuple[Hashable, Mapping[str, Any]] | None


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Eval mode without gradients; afterwards each part is in the mode that it was in."""
    modes = [(module, module.training) for module in model.modules()]
    try:
        model.eval()
        with torch.no_grad():
            yield
    finally:
        for module, training in modes:
            module.training = training


class BatchedTTS(TTSInterface, nn.Module):
    """A subclass names its options, and implements `losses` and `generate`."""

    options_class: ClassVar[type[Options]] = Options
    _step = 0

    @classmethod
    def add_arguments(cls, parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
        return cls.options_class.add_arguments(parser)

    def set_step(self, step: int) -> None:
        self._step = step

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Scalars to report. The one named `loss` is minimised."""
        raise NotImplementedError

    def generate(self, batch: Batch, options: Any, seeds: Sequence[int] | None = None) -> list[Generation]:
        """Speak each text by the model's inference options. Random draws follow each utterance's seed, if given."""
        raise NotImplementedError

    def attentions(self, batch: Batch) -> Tensor | dict[str, Tensor]:
        raise NotImplementedError

    def _fixed(self, key: Hashable, keywords: Mapping[str, Tensor], coarse: bool) -> Fixed:
        """For a subclass's `for_graph`. One row alone is taken to have no padding, so it gets none."""
        return (key, with_fixed_shapes(keywords, coarse)) if len(keywords["xs"]) > 1 else None

    def forward(
        self,
        xs: Tensor,
        ilens: Tensor,
        ys: Tensor,
        labels: Tensor | None = None,
        olens: Tensor | None = None,
        spembs: Tensor | None = None,
        extras: Tensor | None = None,
        **kwargs: Any,
    ) -> Tensor:
        named = {"xs": xs, "ilens": ilens, "ys": ys, "labels": labels, "olens": olens}
        terms = self.losses(Batch.of(kwargs | named | {"spembs": spembs, "extras": extras}))
        self.reporter.report([terms])
        return terms["loss"]

    @torch.no_grad()
    def inference(
        self, x: Tensor, inference_args: Any = None, spemb: Tensor | None = None, **kwargs: Any
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        lengths = torch.tensor([len(x)], device=x.device)
        given = {"spembs": spemb, "tones": kwargs.get("tones"), "sids": kwargs.get("sids")}
        extra: dict[str, Any] = {
            name: torch.as_tensor(value, device=x.device)[None] for name, value in given.items() if value is not None
        }
        batch = Batch(x[None], lengths, **extra | ({"sids": extra["sids"].flatten()} if "sids" in extra else {}))
        made = self.generate(batch, inference_class(type(self)).of(inference_args))[0]
        if made.problem:
            logger.warning("The decoder %s.", made.problem)
        return made.feats, made.stop_probs, made.attention

    def calculate_all_attentions(
        self, xs: Tensor, ilens: Tensor, ys: Tensor, *, keep_tensor: bool = False, **kwargs: Any
    ) -> Any:
        if kwargs.get("olens") is None:
            kwargs["olens"] = torch.full_like(ilens, ys.shape[1])
        with evaluating(self):
            found = self.attentions(Batch.of(kwargs | {"xs": xs, "ilens": ilens, "ys": ys}))
        if keep_tensor:
            return found
        if isinstance(found, dict):
            return {name: weights.float().cpu().numpy() for name, weights in found.items()}
        return found.float().cpu().numpy()
