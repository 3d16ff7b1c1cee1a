"""The training loop. It knows a model only as a module that returns a loss and has a reporter."""

import gc
import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.parallel import DistributedDataParallel

from espnet_lite import checkpoint, devices, distributed
from espnet_lite.errors import UserError, require, suggestion
from espnet_lite.reporter import Summary
from espnet_lite.training import snapshots
from espnet_lite.training.loading import Batches, Loaded, load
from espnet_lite.training.optimiser import learning_rate, make_optimiser
from espnet_lite.training.options import OptimiserOptions, RunOptions
from espnet_lite.training.record import Entry, Progress, Record
from espnet_lite.training.resume import Keeper, State

logger = logging.getLogger(__name__)
MOST_BAD_UPDATES = 10


@dataclass(frozen=True)
class Task:
    """Among several processes, only the first calls `on_start`, `on_validation`, `on_record` and `on_end`."""

    name: str
    model: Any
    train: Batches
    valid: Batches
    settings: dict[str, Any]  # what a snapshot must share with this run for it to continue
    defaults: dict[str, Any] = field(default_factory=dict)  # of settings that a snapshot may be too old to know
    width: int = 1  # for Noam's rate
    bar_row: int = 0
    on_start: Callable[[], None] = lambda: None  # once it is certain that the folder is this run's
    on_progress: Callable[[float], None] = lambda done: None  # before each update, with the share of them that is done
    on_validation: Callable[[str], None] = lambda label: None  # in eval mode
    on_record: Callable[[int, int], None] = lambda done, total: None  # likewise, once the log has the scores
    on_end: Callable[[], None] = lambda: None


class Trainer:
    def __init__(self, task: Task, outdir: Path, optimising: OptimiserOptions, run: RunOptions) -> None:
        self.task, self.outdir, self.optimising, self.run = task, outdir, optimising, run
        self.device = devices.choose_device(run.ngpu, run.device)
        self.bfloat16 = devices.use_bfloat16(run.precision, self.device)
        self.model = self._shared = task.model.to(self.device)
        self.parameters = [p for p in self.model.parameters() if p.requires_grad]
        self._running = [buffer for name, buffer in self.model.named_buffers() if ".running_" in f".{name}"]
        require(self.parameters, "The model has no weights left to train. Freeze fewer of them.")
        self.optimiser = make_optimiser(self.parameters, optimising)
        self.snapshots, self.state = snapshots.Snapshots(outdir), State()
        per_epoch = math.ceil(len(task.train.plan(0)) / optimising.accum_grad)
        self.total = min(n for n in (run.max_updates, per_epoch * (run.last_epoch or 0)) if n)
        settings = task.settings | optimising.as_dict()
        if optimising.lr_schedule == "linear":  # a longer run is then another run from its first update on
            settings["max_updates"] = self.total
        self.keeper, self.leads = Keeper(self.model, self.optimiser, self.device, settings, task.defaults), True

    def train(self) -> None:
        devices.keep_freed_memory()
        torch.backends.cudnn.deterministic = self.run.debugmode > 0
        with distributed.joined(self.device), ExitStack() as stack:
            self.leads, self.state = distributed.rank() == 0, self.keeper.resume(self.outdir, self.run)
            if distributed.size() > 1:
                self._shared = DistributedDataParallel(self.model, find_unused_parameters=True)
                stack.callback(self._unshare)
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(max(1, int(torch.get_num_threads() * self.run.cpu_share)))
            if not self.leads:
                self._loop(None, None)
                return
            self.task.on_start()
            logger.info(
                "Training %d weights on %d x %s in %s for %d updates",
                sum(p.numel() for p in self.parameters),
                distributed.size(),
                self.device,
                "bfloat16" if self.bfloat16 else "float32",
                self.total,
            )
            record = Record(self.outdir, self.state.log, self.model.base_plot_keys, self.run.tensorboard_dir)
            progress = Progress(self.task.name, self.state.iteration, self.total, self.task.bar_row)
            stack.callback(record.close)
            stack.callback(progress.close)
            self._loop(record, progress)
        if self.run.n_average:
            self.snapshots.write_average(self.run.n_average, self.state.iteration)
        self.task.on_end()

    def _unshare(self) -> None:
        """DDP must go first: as the process group's last owner, it would join gloo's threads holding the GIL."""
        self._shared = self.model
        gc.collect()

    def _loop(self, record: Record | None, progress: Progress | None) -> None:
        state, run, summary = self.state, self.run, Summary(self.state.totals)
        began, saved = time.monotonic() - state.elapsed_time, time.monotonic()
        self.model.train()
        while not self._finished():
            for group, ends_epoch in self._updates():
                loss = self._update(group, summary)
                if progress:
                    progress.update(loss)
                state.iteration += 1
                state.epoch += ends_epoch
                state.position = 0 if ends_epoch else state.position + len(group)
                validates = self._finished() or self._due(run.eval_interval_epochs, run.eval_interval_iters)
                scores = self._validate() if validates else {}
                state.elapsed_time = time.monotonic() - began
                if validates or state.iteration % run.report_interval_iters == 0:
                    counters = {"epoch": state.epoch, "iteration": state.iteration, "elapsed_time": state.elapsed_time}
                    state.log.append(summary.take() | scores | counters)
                    if record:
                        record.write()
                if validates:
                    self._judge(state.log[-1])
                if validates and record:
                    record.plot()
                    with self._evaluating():
                        self.task.on_record(state.iteration, self.total)
                if self._finished() or self._due(run.save_interval_epochs, run.save_interval_iters):
                    saved = self._save(f"snapshot.{self._label(run.save_interval_iters)}")
                elif time.monotonic() - saved > 60 * run.save_interval_minutes:
                    saved = self._save(snapshots.LATEST)
                if self._finished():
                    break

    def _finished(self) -> bool:
        state, run = self.state, self.run
        return (
            state.epoch >= (run.last_epoch or math.inf)
            or state.iteration >= (run.max_updates or math.inf)
            or state.checks_without_gain >= (run.patience or math.inf)
        )

    def _due(self, epochs: int, updates: int | None) -> bool:
        state = self.state
        return state.iteration % updates == 0 if updates else state.position == 0 and state.epoch % epochs == 0

    def _label(self, by_updates: int | None) -> str:
        state = self.state
        return f"iter.{state.iteration}" if by_updates or state.position else f"ep.{state.epoch}"

    def _updates(self) -> Iterator[tuple[list[Loaded], bool]]:
        """The rest of this epoch: the batches of each update, and whether it is the epoch's last."""
        plan = self.task.train.plan(self.state.epoch)[self.state.position :]
        group = []
        for number, batch in enumerate(load(self.task.train, plan, self.device, self.run.num_iter_processes), 1):
            group.append(batch)
            if len(group) == self.optimising.accum_grad or number == len(plan):
                yield group, number == len(plan)
                group = []

    def _loss(self, batches: Batches, batch: Loaded, share: float | None, last: bool = True) -> dict[str, float]:
        """One pass, and with `share` that much of its gradient. Returns what the model reported."""
        model, planned = self.model if share is None else self._shared, batch.planned
        try:
            with nullcontext() if last or model is self.model else model.no_sync():
                with (
                    torch.autocast(self.device.type, torch.bfloat16, self.bfloat16),
                    distributed.sharing_batch(batch.weight),
                ):
                    loss = model(**batch.tensors)
                if share is not None:
                    (loss * (share * batch.weight)).backward()
        except UserError as error:
            raise UserError(f"{error} The batch: {batches.describe(planned)}") from None
        except RuntimeError as error:
            if isinstance(error, torch.OutOfMemoryError) or "can't allocate memory" in str(error):
                raise UserError(
                    "Out of memory. Lower --batch-size, --batch-bins or --batch-frames-out, and raise --accum-grad "
                    f"to match. The batch: {batches.describe(planned)}"
                ) from None
            raise
        return distributed.average(self.model.reporter.take() | {"loss": loss.item()})

    def _update(self, group: list[Loaded], summary: Summary) -> float:
        state, batches = self.state, self.task.train
        self._set_step()
        self.task.on_progress(state.iteration / self.total)
        if distributed.size() > 1:  # each process needs draws of its own, and a snapshot holds only the first one's
            seeds = np.random.SeedSequence([self.optimising.seed, state.iteration, distributed.rank()])
            torch.manual_seed(int(seeds.generate_state(1)[0]))
        for settings in self.optimiser.param_groups:
            settings["lr"] = learning_rate(self.optimising, state.iteration + 1, self.total, self.task.width)
        statistics = [(buffer, buffer.clone()) for buffer in self._running]
        self.optimiser.zero_grad()
        reports = [self._loss(batches, batch, 1 / len(group), batch is group[-1]) for batch in group]
        loss = sum(report["loss"] for report in reports) / len(reports)
        norm = torch.nn.utils.clip_grad_norm_(self.parameters, self.optimising.grad_clip or math.inf, foreach=True)
        if math.isfinite(loss) and math.isfinite(norm):
            self.optimiser.step()
            state.bad_updates = 0
            for report in reports:
                summary.add(report, "main/")
            return loss
        for buffer, earlier in statistics:  # batch norm has already taken the bad batch in
            buffer.copy_(earlier)
        state.bad_updates += 1
        culprits = "; ".join(batches.describe(batch.planned) for batch in group)
        logger.warning(
            "Update %d was skipped, as its loss or gradient is not finite: %s", state.iteration + 1, culprits
        )
        require(
            state.bad_updates < MOST_BAD_UPDATES,
            f"{MOST_BAD_UPDATES} updates in a row were not finite. Lower --lr, or check the features of: {culprits}",
        )
        return loss

    def _set_step(self) -> None:
        if hasattr(self.model, "set_step"):
            self.model.set_step(self.state.iteration)

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        """With the same draws each time, and none taken from training."""
        self.model.eval()
        with torch.no_grad(), devices.seeded(self.optimising.seed, self.device):
            yield
        self.model.train()

    def _validate(self) -> Entry:
        summary, batches = Summary(), self.task.valid
        self._set_step()
        with self._evaluating():
            for batch in load(batches, batches.plan(0), self.device, self.run.num_iter_processes):
                summary.add(self._loss(batches, batch, None), "validation/main/")
            if self.leads:
                self.task.on_validation(self._label(self.run.eval_interval_iters))
        return summary.take()

    def _judge(self, entry: Entry) -> None:
        """Keep the best weights, and count the validations without gain."""
        state, key = self.state, self.run.early_stop_criterion
        if entry["validation/main/loss"] < state.best_loss:
            state.best_loss = entry["validation/main/loss"]
            if self.leads:
                checkpoint.save(self.outdir / "model.loss.best", self.keeper.weights())
        if not self.run.patience:
            return
        require(key in entry, f"--early-stop-criterion '{key}' is not reported.{suggestion(key, entry)}")
        state.checks_without_gain = 0 if entry[key] < state.best_criterion else state.checks_without_gain + 1
        state.best_criterion = min(state.best_criterion, entry[key])
        if state.checks_without_gain >= self.run.patience:
            logger.warning("Stopping early: %s has not fallen in %d validations.", key, self.run.patience)

    def _save(self, name: str) -> float:
        if self.leads:
            keep = self.run.keep_snapshots
            self.snapshots.save(name, self.keeper.snapshot(self.state), keep and max(keep, self.run.n_average))
        return time.monotonic()
