"""What a run decides by timing a few updates, which are then undone: its precision and its length."""

import statistics
import time
from collections.abc import Callable, Iterator

from espnet_lite import distributed

MOST_TRIALS, FEWEST_TRIALS, TRIAL_SECONDS = 12, 4, 3.0
SHORT_RUN = 600  # updates
CLEAR_GAIN = 0.9  # bfloat16 is used if it takes at most this share of float32's time
OVERHEAD = 1.12  # of validation, plots and snapshots
# Loads the next batches. Its result updates on them in a precision, as at a share of the run.
Trials = Iterator[Callable[[str, float], object]]


def _timings(trials: Trials, precisions: tuple[str, ...], budget: float = TRIAL_SECONDS) -> list[list[float]]:
    """Seconds for each precision, in the later trials. The first ones pay for kernels that the others use again."""
    found: list[list[float]] = []
    while len(found) < FEWEST_TRIALS or (len(found) < MOST_TRIALS and sum(map(sum, found)) < budget):
        start = time.monotonic()
        update = next(trials)
        loading, seconds = time.monotonic() - start, {}
        for number, precision in enumerate(precisions):
            start = time.monotonic()
            update(precision, (0.875 + 0.618 * len(found)) % 1)  # any few of these are spread over the run
            seconds[str(number)] = loading + time.monotonic() - start
        found.append(list(distributed.average(seconds).values()))  # so that all processes decide alike
    return found[len(found) // 3 :]


def quicker_precision(trials: Trials, updates: int | None = None) -> str:
    """A run of few `updates` has little to gain, and gets the fewest trials."""
    budget = 0 if updates and updates < SHORT_RUN else TRIAL_SECONDS
    ratios = [low / full for full, low in _timings(trials, ("float32", "bfloat16"), budget)]
    return "bfloat16" if statistics.median(ratios) < CLEAR_GAIN else "float32"


def updates_in(minutes: float, trials: Trials, precision: str) -> int:
    return max(1, round(60 * minutes / (OVERHEAD * statistics.mean(row[0] for row in _timings(trials, (precision,))))))
