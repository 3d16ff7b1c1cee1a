"""What a run shows of itself: the JSON log, the plots, TensorBoard events and the progress bar."""

import logging
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from espnet_lite.files import PROGRESS_FD, file_name, write_json

logger = logging.getLogger(__name__)
Entry = dict[str, float]


class Record:
    def __init__(self, folder: Path, entries: list[Entry], plot_keys: Sequence[str], events: str | None) -> None:
        self.folder, self.entries, self.plot_keys = folder, entries, plot_keys
        self._events = None
        if events:
            from tensorboardX import SummaryWriter

            # What an interrupted run wrote after its last snapshot is about to be written again.
            self._events = SummaryWriter(events, purge_step=int(entries[-1]["iteration"]) + 1 if entries else 0)

    def write(self) -> None:
        """To be called after each new entry."""
        entry = self.entries[-1]
        write_json(self.folder / "log", self.entries)
        logger.info(" ".join(f"{key}={value:.5g}" for key, value in entry.items()))
        for key, value in entry.items():
            if self._events and "main/" in key:
                self._events.add_scalar(key, value, int(entry["iteration"]))

    def plot(self) -> None:
        from espnet_lite.plots import plot_curves

        everything: dict[str, tuple[list[float], list[float]]] = {}
        for key in self.plot_keys:
            curves = {}
            for name in (f"main/{key}", f"validation/main/{key}"):
                if found := [entry for entry in self.entries if name in entry]:
                    curves[name] = [entry["iteration"] for entry in found], [entry[name] for entry in found]
            plot_curves(self.folder / f"{file_name(key)}.png", curves, "update")
            everything |= curves
        plot_curves(self.folder / "all_loss.png", everything, "update")

    def close(self) -> None:
        if self._events:
            self._events.close()


class Progress:
    """A bar with the time left on a terminal; elsewhere the same as a line, after 10 s and then ever less often."""

    def __init__(self, name: str, done: int, total: int, row: int = 0) -> None:
        lent = os.environ.get(PROGRESS_FD)
        self._out = os.fdopen(int(lent), "w", closefd=False) if lent else sys.stderr
        self._bar = tqdm(
            desc=name, initial=done, total=total, file=self._out, disable=None, position=row, leave=False, smoothing=0
        )
        self._name, self._first, self._done, self._total = name, done, done, total
        self._start, self._next_line = time.monotonic(), 10.0

    def update(self, loss: float) -> None:
        self._done += 1
        self._bar.set_postfix_str(f"loss {loss:.3f}", refresh=False)
        self._bar.update()
        elapsed = time.monotonic() - self._start
        if self._bar.disable and elapsed >= self._next_line:
            self._next_line = elapsed + min(max(elapsed / 2, 30), 600)
            left = tqdm.format_interval(elapsed * (self._total - self._done) / (self._done - self._first))
            line = f"{self._name}: update {self._done} of {self._total}, loss {loss:.3f}, {left} left"
            print(line, file=self._out, flush=True)

    def close(self) -> None:
        self._bar.close()
