"""Batches, from their plan to the device. Among several processes, each loads its share of every batch."""

import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from espnet_lite import devices, distributed
from espnet_lite.errors import UserError

Tensors = dict[str, Tensor]


class Batches(Protocol):
    def plan(self, epoch: int) -> Sequence[Sequence[Any]]:
        """The items of each batch of an epoch. They must depend on the epoch alone."""

    def load(self, planned: Any) -> Tensors:
        """The model's keywords."""

    def send(self, loaded: Tensors, device: torch.device) -> Tensors:
        """What `load` gave, on the device."""
        return {name: devices.send(value, device) for name, value in loaded.items()}

    def describe(self, planned: Any) -> str:
        """The batch's utterances, for a message."""


class Loaded(NamedTuple):
    planned: Sequence[Any]  # the whole batch
    tensors: Tensors
    weight: float  # 0 if the batch has no item left for this process, which then repeats another's


def merged(plan: Sequence[Sequence[Any]], size: int) -> Sequence[Sequence[Any]]:
    """About `size` batches as one. Their numbers of items differ by at most one, so that they have few shapes."""
    items, count = [item for batch in plan for item in batch], -(-len(plan) // size)
    return [items[n * len(items) // count : (n + 1) * len(items) // count] for n in range(count)]


def load(batches: Batches, plan: Sequence[Sequence[Any]], device: torch.device, workers: int) -> Iterator[Loaded]:
    rank, size = distributed.rank(), distributed.size()
    if workers:  # or those of each epoch would import torch anew
        multiprocessing.set_forkserver_preload(["__main__", type(batches).__module__])
    loader: DataLoader = DataLoader(
        _Planned(batches, plan, slice(rank, None, size)),
        batch_size=None,
        num_workers=workers,
        pin_memory=device.type == "cuda",
        generator=torch.Generator(),  # or it would draw from the model's random state
    )
    found = prefetched(iter(loader)) if device.type == "cuda" and not workers else loader
    for planned, batch in zip(plan, found):
        if isinstance(batch, Exception):
            raise batch
        yield Loaded(planned, batches.send(batch, device), float(rank < len(planned)))


def prefetched(items: Iterator[Any]) -> Iterator[Any]:
    """A thread makes the next item while the caller works on this one."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


@dataclass
class _Planned(torch.utils.data.Dataset):
    batches: Batches
    plan: Sequence[Any]
    share: slice

    def __len__(self) -> int:
        return len(self.plan)

    def __getitem__(self, index: int) -> Tensors | UserError:
        try:
            return self.batches.load(self.plan[index][self.share] or self.plan[index][:1])
        except UserError as error:
            return error  # raised in a loader process, it would arrive wrapped in a traceback
