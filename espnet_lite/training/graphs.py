"""CUDA graphs. Launching thousands of small kernels takes longer than running them, so an update is replayed."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

MOST_GRAPHS = 200
MEMORY_SHARE = 0.4  # of the GPU. Graphs keep memory of their own, and work that fills more gains little by them


class Graphs:
    """Work runs plainly the first time, which sets its libraries up. The second time it is captured."""

    def __init__(self) -> None:
        self._seen: set[Hashable] = set()
        self._captured: dict[Hashable, tuple[list[Tensor], Callable[[], Any]]] = {}

    def run(self, key: Hashable, work: Callable[..., Any], inputs: Sequence[Tensor]) -> Any:
        """`work(*inputs)`, whose tensors hold only until the next call.

        `key` and the inputs' shapes must decide its kernels and their constants, and it must not wait for the GPU.
        """
        key = key, *((x.shape, x.dtype) for x in inputs)
        if key not in self._seen or not (key in self._captured or self._has_room()):
            self._seen.add(key)
            return self._aside(lambda: work(*inputs))
        if key not in self._captured:
            own = [x.clone() for x in inputs]
            self._captured[key] = own, self._aside(lambda: self._capture(lambda: work(*own)))
        own, replay = self._captured[key]
        torch._foreach_copy_(own, list(inputs))
        return replay()

    def _has_room(self) -> bool:
        total = torch.cuda.get_device_properties().total_memory
        return len(self._captured) < MOST_GRAPHS and torch.cuda.memory_reserved() < MEMORY_SHARE * total

    @cached_property
    def _stream_and_pool(self) -> tuple[torch.cuda.Stream, Any]:
        return torch.cuda.Stream(), torch.cuda.graph_pool_handle()

    def _aside(self, work: Callable[[], Any]) -> Any:
        """The default stream cannot be captured, and libraries set themselves up for each stream."""
        stream, usual = self._stream_and_pool[0], torch.cuda.current_stream()
        stream.wait_stream(usual)
        with torch.cuda.stream(stream):
            result = work()
        usual.wait_stream(stream)
        return result

    def _capture(self, work: Callable[[], Any]) -> Callable[[], Any]:
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin(self._stream_and_pool[1], "thread_local")  # the loader's thread pins memory meanwhile
        try:
            result = work()
        finally:
            graph.capture_end()

        def replay() -> Any:
            graph.replay()
            return result

        return replay
