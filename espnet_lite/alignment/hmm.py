"""An aligner that learns from the corpus itself, in seconds: a hidden Markov model from a flat start."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from espnet_lite.alignment.viterbi import Chain, best_paths
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.audio.spectral import cepstra
from espnet_lite.text.spec import GAPS, SPACE

CEPSTRA = 13
PASSES = [*[40_000] * 8, *[75_000] * 5, *[math.inf] * 3]  # the most frames of each; a rough model needs few
SHORTEST_PAUSE = 0.06  # seconds; anything shorter is the closure of a stop
PAUSE_COST = 8.0  # log weight against a pause where the text has no punctuation
PRIOR_FRAMES = 30  # a state's covariance is the shared one until it has seen about this many frames
CHANNEL_FRAMES = 60  # an utterance of this many frames has half of its own cepstral mean removed
CELLS = 8_000_000  # frames x states in one search
_SILENCE = 0  # the one model state of all pauses


@dataclass(frozen=True)
class Speech:
    frames: np.ndarray  # (T, D), from `observe`
    tokens: Sequence[str]  # begins and ends with a gap
    units: Sequence[Sequence[str]]  # the sounds of each token: a phone, or letters; none for a gap


@dataclass(frozen=True)
class Alignment:
    durations: np.ndarray  # frames of each token, and last of the end token, which takes the final silence
    misfit: np.ndarray  # (T,): by how much the frame's own state fits worse than the best of all states

    @property
    def score(self) -> float:
        """0 is a perfect fit. Text that is not what was said scores far lower."""
        return -float(self.misfit.mean())


@dataclass(frozen=True)
class _Graph:
    chain: Chain
    states: np.ndarray  # (S,): the model state of each place in the chain
    owners: np.ndarray  # (S,): the token of each place


def observe(log_mel: np.ndarray) -> np.ndarray:
    """Cepstra with their first and second differences. The level counts from the utterance's loud frames."""
    static = cepstra(np.maximum(log_mel, log_mel.max() - 5), CEPSTRA)
    static[:, 0] -= np.quantile(static[:, 0], 0.9)
    if len(static) < 2:
        return np.pad(static, ((0, 0), (0, 2 * static.shape[1])))
    slope = np.gradient(static, axis=0)
    return np.concatenate([static, slope, np.gradient(slope, axis=0)], axis=1)


class Aligner:
    def __init__(self, spec: FeatureSpec, states_per_unit: int) -> None:
        self._depth = states_per_unit
        self._pause = max(1, round(SHORTEST_PAUSE / spec.frame_seconds))
        self._first_state: dict[str, int] = {}
        self._corpus_mean = self._whitening = self._weights = np.zeros(0, np.float32)

    def fit(self, speeches: Sequence[Speech]) -> None:
        """They should come in a random order, as the early passes take only the first."""
        units = sorted({unit for speech in speeches for token in speech.units for unit in token})
        # State 1 is speech in general, for sounds that training never met.
        self._first_state = {unit: 2 + index * self._depth for index, unit in enumerate(units)}
        usable = [(speech, graph) for speech in speeches if (graph := self._graph(speech))]
        if not usable:
            return
        speeches, graphs = [speech for speech, _ in usable], [graph for _, graph in usable]
        self._corpus_mean = np.concatenate([speech.frames for speech in speeches]).mean(0)
        evened = [self._even_out(speech.frames) for speech in speeches]
        exact, ends = np.concatenate(evened).astype(np.float64), np.cumsum(list(map(len, evened)))
        counts = [min(int(np.searchsorted(ends, most)) + 1, len(ends)) for most in PASSES]
        moments = {end: exact[:end].T @ exact[:end] for end in {ends[count - 1] for count in counts}}
        paths = [_even_path(speech.frames, graph) for speech, graph in usable[: counts[0]]]
        for number, count in enumerate([*counts, 0]):
            labels = np.concatenate([graph.states[path] for graph, path in zip(graphs, paths)])
            self._estimate(exact[: len(labels)], moments[len(labels)], labels, own_variances=number >= len(PASSES) // 2)
            paths = self._search(evened[:count], graphs[:count])

    def align(self, speeches: Sequence[Speech]) -> list[Alignment | None]:
        """None for speech with fewer frames than its text needs."""
        graphs = {index: graph for index, speech in enumerate(speeches) if (graph := self._graph(speech))}
        evened = [self._even_out(speeches[index].frames) for index in graphs]
        results: list[Alignment | None] = [None] * len(speeches)
        for (index, graph), frames, path in zip(graphs.items(), evened, self._search(evened, list(graphs.values()))):
            table = self._likelihoods(frames, slice(None))
            misfit = table.max(1) - table[np.arange(len(path)), graph.states[path]]
            durations = np.bincount(graph.owners[path], minlength=len(speeches[index].tokens) + 1)
            results[index] = Alignment(durations, misfit)
        return results

    def _even_out(self, frames: np.ndarray) -> np.ndarray:
        """Remove what the microphone and the speaker add to all frames. In a short clip that is less certain."""
        shift = (frames.mean(0) - self._corpus_mean) * (len(frames) / (len(frames) + CHANNEL_FRAMES))
        shift[0] = shift[len(shift) // 3 :] = 0
        return frames - shift

    def _graph(self, speech: Speech) -> _Graph | None:
        """Speech that is too quick for all the states of its sounds gets fewer."""
        for depth in range(self._depth, 0, -1):
            graph = self._graph_of_depth(speech, depth)
            if graph.chain.fewest_frames * (1.15 if depth > 1 else 1) <= len(speech.frames):
                return graph
        return None

    def _graph_of_depth(self, speech: Speech, depth: int) -> _Graph:
        places = [(_SILENCE, 0, 0, 0.0)]  # state, owner, jump, entry
        offsets = [(2 * step + 1) * self._depth // (2 * depth) for step in range(depth)]
        jump = 0
        for index, token in enumerate(speech.tokens[1:-1], 1):
            if token in GAPS:
                cost = PAUSE_COST if token == SPACE else 0.0
                places += [(_SILENCE, index, 0, -cost if step == 0 else 0.0) for step in range(self._pause)]
                jump = self._pause + 1
            for unit in speech.units[index]:
                for offset in offsets:
                    first = self._first_state.get(unit)
                    places.append((1 if first is None else first + offset, index, jump, 0.0))
                    jump = 0
        places.append((_SILENCE, len(speech.tokens), 0, 0.0))
        states, owners, jumps, entry = map(np.array, zip(*places))
        return _Graph(Chain(jumps, entry), states, owners)

    def _estimate(self, frames: np.ndarray, moments: np.ndarray, labels: np.ndarray, own_variances: bool) -> None:
        """One Gaussian a state, diagonal in the space where the states' shared covariance is the identity.

        `moments` is frames.T @ frames.
        """
        count, total = 2 + len(self._first_state) * self._depth, len(frames)
        members = scipy.sparse.csc_array((np.ones(total), labels, np.arange(total + 1)), (count, total))
        sizes, sums = np.bincount(labels, minlength=count)[:, None], members @ frames
        mean = sums.sum(0) / total
        means = (sums + mean) / (sizes + 1)
        spread, axes = np.linalg.eigh((moments - sums.T @ means - means.T @ (sums - sizes * means)) / total)
        # The symmetric root keeps each new axis close to its cepstrum.
        whitening = (axes / np.sqrt(np.maximum(spread, 1e-6))) @ axes.T
        means, sums, variances = means @ whitening, sums @ whitening, np.ones_like(means)
        if own_variances:
            white = frames @ whitening
            squares = members @ np.square(white, out=white) - means * (2 * sums - sizes * means)
            variances = (squares + PRIOR_FRAMES) / (sizes + PRIOR_FRAMES)
        variances[1] = np.maximum(np.diag(whitening @ (moments / total - np.outer(mean, mean)) @ whitening), 1)
        offset = -0.5 * (means**2 / variances + np.log(variances)).sum(1, keepdims=True)
        self._weights = np.concatenate([means / variances, -0.5 / variances, offset], axis=1).astype(np.float32)
        self._whitening = whitening.astype(np.float32)

    def _likelihoods(self, frames: np.ndarray, states: np.ndarray | slice) -> np.ndarray:
        white = frames @ self._whitening
        powers = np.concatenate([white, white**2, np.ones((len(white), 1), np.float32)], axis=1)
        return powers @ self._weights[states].T

    def _search(self, speeches: Sequence[np.ndarray], graphs: Sequence[_Graph]) -> list[np.ndarray]:
        """The path of each utterance."""
        found: dict[int, np.ndarray] = {}
        for group in _groups([len(frames) for frames in speeches], [len(g.states) for g in graphs]):
            scores = [self._likelihoods(speeches[index], graphs[index].states) for index in group]
            found |= zip(group, best_paths(scores, [graphs[index].chain for index in group]))
        return [found[index] for index in range(len(speeches))]


def _groups(frames: Sequence[int], states: Sequence[int]) -> Iterator[list[int]]:
    group: list[int] = []
    width = 0
    for index in sorted(range(len(frames)), key=frames.__getitem__):
        if group and frames[index] * (width + states[index]) > CELLS:
            yield group
            group, width = [], 0
        group.append(index)
        width += states[index]
    if group:
        yield group


def _even_path(frames: np.ndarray, graph: _Graph) -> np.ndarray:
    """The first guess: quiet frames are silence, and the sounds share the others evenly."""
    level = frames[:, 0]
    loud = level > 0.75 * np.quantile(level, 0.02)
    loud |= not loud.any()
    sounds = np.flatnonzero(graph.states != _SILENCE)
    return np.where(loud, sounds[(np.cumsum(loud) - 1).clip(0) * len(sounds) // loud.sum()], 0)
