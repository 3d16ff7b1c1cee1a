"""A decoder's step as a CUDA graph: recorded once, then replayed with one launch in place of a hundred."""

from collections.abc import Callable
from typing import Protocol

import torch
from torch import Tensor

Outputs = tuple[Tensor, ...]


class Stateful(Protocol):
    """`state` is every tensor that a step replaces. Their shapes must never change."""

    @property
    def state(self) -> list[Tensor]: ...

    @state.setter
    def state(self, tensors: list[Tensor]) -> None: ...


class Replayed:
    """A graph reads and writes fixed addresses, so inputs and state are copied to those at each step.

    A CPU has no graphs. There the same copies are made, and the step is simply called.
    """

    def __init__(self, step: Callable[..., Outputs], loop: Stateful) -> None:
        self._step, self._loop = step, loop
        self._state = [tensor.clone() for tensor in loop.state]
        self._inputs: list[Tensor] = []
        self._replay: Callable[[], Outputs] = self._run

    def __call__(self, *inputs: Tensor) -> Outputs:
        if not self._inputs:
            self._inputs = [tensor.clone() for tensor in inputs]
            self._prepare()
        torch._foreach_copy_(self._inputs, inputs)
        return tuple(tensor.clone() for tensor in self._replay())

    def _run(self) -> Outputs:
        self._loop.state = self._state
        outputs = self._step(*self._inputs)
        for fixed, new in zip(self._state, self._loop.state):
            fixed.copy_(new)
        return outputs

    def _prepare(self) -> None:
        """Libraries set themselves up on their first call, which must not be recorded; so one step is thrown away."""
        start = [tensor.clone() for tensor in self._state]
        if self._state[0].is_cuda:
            aside, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
            aside.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(aside):
                self._run()
            torch.cuda.current_stream().wait_stream(aside)
            with torch.cuda.graph(graph):
                outputs = self._run()

            def replay() -> Outputs:
                graph.replay()
                return outputs

            self._replay = replay
        else:
            self._run()
        for fixed, value in zip(self._state, start):
            fixed.copy_(value)
