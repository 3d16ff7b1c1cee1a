"""The best left-to-right path through chains of states, for many utterances at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_NEVER = np.float32(-1e30)


@dataclass(frozen=True)
class Chain:
    """A path starts in state 0, ends in the last, and at each frame stays, moves on by one, or jumps."""

    jumps: np.ndarray  # (S,): state s can also be entered from state s - jumps[s], if that is not 0
    entry: np.ndarray  # (S,): the log weight of moving on into each state

    @property
    def fewest_frames(self) -> int:
        return len(self.jumps) - int((self.jumps[self.jumps > 0] - 1).sum())


def best_paths(scores: Sequence[np.ndarray], chains: Sequence[Chain]) -> list[np.ndarray]:
    """The state of each frame, given (frames, S) log-likelihoods. Each needs its chain's fewest frames."""
    # The chains lie end to end, longest utterance first, so each frame is a few operations on one vector.
    order = sorted(range(len(scores)), key=lambda index: -len(scores[index]))
    lengths = np.array([len(scores[index]) for index in order])
    edges = np.cumsum([0, *(scores[index].shape[1] for index in order)])
    table = np.empty((lengths[0], edges[-1]), np.float32)
    for index, start, end in zip(order, edges, edges[1:]):
        table[: len(scores[index]), start:end] = scores[index]
    entry = np.concatenate([chains[index].entry for index in order]).astype(np.float32)
    entry[edges[:-1]] = _NEVER
    jumps = np.concatenate([chains[index].jumps for index in order])
    targets = np.flatnonzero(jumps)
    sources = targets - jumps[targets]
    alive = (lengths[None] > np.arange(lengths[0])[:, None]).sum(1)

    best = np.full(edges[-1], _NEVER)
    best[edges[:-1]] = table[0, edges[:-1]]
    moved = np.zeros(table.shape, bool)
    jumped = np.zeros((len(table), len(targets) + 1), bool)
    arriving = np.full(edges[-1], _NEVER)
    for frame in range(1, len(table)):
        width = edges[alive[frame]]
        np.add(best[: width - 1], entry[1:width], out=arriving[1:width])
        stepping, jumping = arriving[targets], best[sources]
        jumped[frame, :-1] = jumping > stepping
        arriving[targets] = np.maximum(stepping, jumping)
        np.greater(arriving[:width], best[:width], out=moved[frame, :width])
        np.maximum(arriving[:width], best[:width], out=best[:width])
        best[:width] += table[frame, :width]

    column = np.full(edges[-1], len(targets))
    column[targets] = np.arange(len(targets))
    states, paths = edges[1:] - 1, np.zeros((len(table), len(order)), np.int64)
    for frame in reversed(range(len(table))):
        here = states[: alive[frame]]
        paths[frame, : len(here)] = here
        here -= moved[frame, here] * np.where(jumped[frame, column[here]], jumps[here], 1)
    found = {index: paths[: lengths[n], n] - edges[n] for n, index in enumerate(order)}
    return [found[index] for index in range(len(scores))]
