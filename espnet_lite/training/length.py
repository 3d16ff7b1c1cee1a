"""How many updates suit a corpus, and how large their batches are on a GPU."""

from dataclasses import dataclass

from espnet_lite.training.options import RunOptions

LEAST_SCALE, LEAST_FROM_SCRATCH, MOST_SCALE = 0.2, 0.5, 8.0  # of the updates for an hour
MOST_DWELLING = 3  # times the usual updates, for a model that forgets
FEWEST_UPDATES = 450  # for each batch that is merged into one
MERGE_GAIN = 0.7  # an update on n batches does the work of n to this power


@dataclass(frozen=True)
class Workload:
    hours: float = 1.0  # of speech
    pretrained: bool = False
    forgets: bool = False  # a pretrained acoustic model that dwells on a few minutes forgets how to say other words

    def updates(self, run: RunOptions, merged: int = 1) -> int | None:
        """None if the run has a length of another kind."""
        if run.max_updates or run.minutes or run.epochs or not run.hour_updates:
            return run.max_updates
        return self._usual(run.hour_updates, run.scratch_factor, merged)

    def most_updates(self, run: RunOptions, merged: int = 1) -> int | None:
        """Of a run by minutes, if more would make its speech less clear."""
        if not (self.pretrained and self.forgets and run.hour_updates):
            return None
        return MOST_DWELLING * self._usual(run.hour_updates, run.scratch_factor, merged)

    def _usual(self, hour_updates: int, scratch_factor: float, merged: int) -> int:
        # More speech needs more updates, but each of its frames is seen less often.
        scale = min(self.hours**0.5, MOST_SCALE)
        if not self.pretrained:
            scale = scratch_factor * max(scale, LEAST_FROM_SCRATCH)
        elif self.forgets:
            scale = min(scale, self.hours**0.75)
        return max(1, round(hour_updates * max(scale, LEAST_SCALE) / merged**MERGE_GAIN))

    def merged_on_gpu(self, run: RunOptions) -> int:
        """A GPU spends a small batch's time on launching kernels, so a few larger updates are quicker."""
        if run.max_updates or run.epochs:
            return 1
        updates = self.updates(run)
        return run.gpu_merge if updates is None else max(1, min(run.gpu_merge, round(updates / FEWEST_UPDATES)))
