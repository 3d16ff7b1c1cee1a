"""The training loop. It knows a model only as a module that returns a loss and has a reporter."""

import copy
import gc
import logging
import math
import random
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.parallel import DistributedDataParallel

from espnet_lite import checkpoint, devices, distributed
from espnet_lite.errors import require, suggestion
from espnet_lite.progress import Progress
from espnet_lite.reporter import Summary
from espnet_lite.training import snapshots, trials
from espnet_lite.training.length import Workload
from espnet_lite.training.loading import Batches, Loaded, load, merged
from espnet_lite.training.log import Entry, TrainingLog
from espnet_lite.training.muon import hidden_matrices
from espnet_lite.training.optimiser import Anchor, MovingAverage, make_optimiser, rate_factor
from espnet_lite.training.options import OptimiserOptions, RunOptions
from espnet_lite.training.resume import Checkpointer, State
from espnet_lite.training.step import Stepper

logger = logging.getLogger(__name__)
MOST_BAD_UPDATES = 10
LEAST_MEMORY = 200  # updates; with a stronger anchor, a model would keep something of its first speaker


@dataclass(frozen=True)
class Task:
    """Among several processes, only the first calls `on_start`, `on_validation` and `on_end`."""

    name: str
    model: Any
    train: Batches
    valid: Batches
    settings: dict[str, Any]  # what a snapshot must share with this run for it to continue
    defaults: dict[str, Any] = field(default_factory=dict)  # of settings that a snapshot may be too old to know
    remade: Collection[str] = ()  # settings in which a snapshot of an earlier release may differ
    workload: Workload = field(default_factory=Workload)
    width: int = 1  # for Noam's rate
    anchor_epochs: float = 0.0  # in which what it learns fades back towards its starting weights; 0 is never
    optimisers: Callable[[Any], dict[str, torch.optim.Optimizer]] | None = None  # as in VocoderInterface
    on_start: Callable[[], None] = lambda: None  # once it is certain that the folder is this run's
    on_progress: Callable[[int, float], None] = lambda done, share: None  # before each update and validation
    on_validation: Callable[[str, State], None] = lambda label, state: None  # in eval mode, once the log is written
    on_end: Callable[[], None] = lambda: None  # likewise


class Trainer:
    def __init__(self, task: Task, outdir: Path, optimising: OptimiserOptions, run: RunOptions) -> None:
        self.task, self.outdir, self.optimising, self.run = task, outdir, optimising, run
        self.device = devices.choose_device(run.ngpu, run.device)
        self.model = task.model.to(self.device)
        make = partial(make_optimiser, o=optimising, matrices=hidden_matrices(self.model))
        self.parameters = [p for p in self.model.parameters() if p.requires_grad]
        require(self.parameters, "The model has no weights left to train. Freeze fewer of them.")
        optimisers = task.optimisers(make) if task.optimisers else {"model": make(self.parameters)}
        self.stepper = Stepper(self.model, optimisers, self.device, optimising.grad_clip)
        self.average = MovingAverage(self.model, optimising.ema_decay)
        self.batches = len(task.train.plan(0))
        self.anchor = Anchor(self.parameters if task.anchor_epochs else [])
        settings = task.settings | optimising.as_dict(), task.defaults | {"ema_decay": 0.0}, task.remade
        self.checkpointer = Checkpointer(self.model, list(optimisers.values()), self.average, self.device, *settings)
        self.snapshots, self.state, self.last_update = snapshots.Snapshots(outdir), State(), math.inf

    @property
    def per_epoch(self) -> int:
        return math.ceil(self.batches / (self.optimising.accum_grad * self.state.merged))

    def train(self) -> None:
        devices.keep_freed_memory()
        with (
            distributed.joined(self.device),
            devices.repeatable(self.device, self.run.debugmode > 0),
            ExitStack() as stack,
        ):
            self.state = self.checkpointer.resume(self.outdir, self.run)
            if self.device.type == "cuda" and not self.state.iteration:
                self.state.merged = self.task.workload.merged_on_gpu(self.run)
            if self.run.cuda_graphs:
                self.stepper.use_graphs(self.state.merged > 1)
            if distributed.size() > 1:
                self.stepper.shared = DistributedDataParallel(self.model, find_unused_parameters=True)
                stack.callback(self._unshare)
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(max(1, int(torch.get_num_threads() * self.run.cpu_share)))
            self.model.train()
            self._choose_precision()
            self._choose_length()
            if distributed.rank() > 0:
                self._loop(None)
                return
            for partial_file in self.outdir.glob(".*.partial"):  # a killed run's
                partial_file.unlink()
            self.task.on_start()
            state, weights = self.state, sum(p.numel() for p in self.parameters)
            where = f"{distributed.size()} x {self.device} in {state.precision}"
            logger.info("Training %d weights on %s for %d updates", weights, where, state.total)
            bar = Progress(self.task.name, state.iteration, state.total)
            log = TrainingLog(self.outdir, state.log, self.model.base_plot_keys, self.run.tensorboard_dir, bar)
            stack.callback(log.close)
            self._loop(log)
        if self.run.n_average:
            self.snapshots.write_average(self.run.n_average, self.state.iteration)
        with self._evaluating():
            self.task.on_end()

    def _unshare(self) -> None:
        """DDP must go first: as the process group's last owner, it would join gloo's threads holding the GIL."""
        self.stepper.shared = self.model
        gc.collect()

    def _choose_precision(self) -> None:
        """A resumed run keeps its own, so that it ends as an unbroken one would."""
        asked, able = self.run.precision, devices.has_bfloat16(self.device)
        if asked == "bfloat16" and not able:
            logger.warning("This device only emulates bfloat16, which is many times slower than float32.")
        chosen = asked if asked != "auto" else self.state.precision if able else "float32"
        if not chosen and self.device.type == "cpu":
            with self._trials() as updates:
                chosen = trials.quicker_precision(updates, self.task.workload.updates(self.run))
        self.state.precision = chosen or "bfloat16"

    def _choose_length(self) -> None:
        run, done, planned, spent = self.run, self.state.iteration, self.state.total, self.state.minutes
        by_time = planned if run.minutes else None
        if run.minutes and run.minutes != spent:
            left = run.minutes - (spent * done / planned if spent else self.state.elapsed_time / 60)
            with self._trials() as updates:
                by_time = done + (trials.updates_in(left, updates, self.state.precision) if left > 0 else 0)
            if (most := self.task.workload.most_updates(run, self.state.merged)) and by_time > most:
                by_time = max(done, most)
                advice = "With more, it forgets how to say new words. Record more speech, or set max-updates."
                logger.warning("note: The %s stops after %d updates. %s", self.task.name, by_time, advice)
        state = self.state
        by_count = self.task.workload.updates(run, state.merged)
        self.last_update = min(by_count or math.inf, math.inf if by_time is None else by_time)
        state.total, state.minutes = (
            int(min(self.last_update, self.per_epoch * (run.last_epoch or math.inf))),
            run.minutes or 0,
        )
        leads, final = distributed.rank() == 0, self.outdir / f"model.last{run.n_average}.avg.best"
        if done and self._finished():
            logger.warning("note: The %s has had %d updates, so it stays as it is.", self.task.name, done)
            if leads and (self.outdir / snapshots.LATEST).exists():
                self._save(f"snapshot.iter.{done}")
        elif 0 < planned <= done:
            state.restart = done if self.optimising.lr_schedule == "linear" else state.restart
            if leads and final.exists() and not run.resume:
                shutil.copyfile(final, self.outdir / f"model.iter.{done}")

    @contextmanager
    def _trials(self) -> Iterator[trials.Trials]:
        def attempt(group: list[Loaded], precision: str, share: float) -> None:
            self.task.on_progress(round(share * (self.run.max_updates or self.state.iteration)), share)
            self.stepper.update(self.task.train, group, 0.0, precision)

        def endless() -> trials.Trials:
            while True:
                yield from (partial(attempt, group) for group, _ in self._updates())

        before = copy.deepcopy(self.checkpointer.snapshot(self.state))
        draws = random.getstate(), np.random.get_state()
        yield endless()
        self.state = self.checkpointer.restore(before, self.outdir)
        random.setstate(draws[0])
        np.random.set_state(draws[1])

    def _loop(self, log: TrainingLog | None) -> None:
        state, run, summary = self.state, self.run, Summary(self.state.totals)
        began, saved = time.monotonic() - state.elapsed_time, time.monotonic()
        while not self._finished():
            for group, ends_epoch in self._updates():
                loss = self._update(group, summary)
                state.iteration += 1
                state.epoch += ends_epoch
                state.position = 0 if ends_epoch else state.position + len(group) * state.merged
                if log:
                    log.advance(state.iteration, state.total, loss)
                validates = self._finished() or self._due(run.eval_interval_epochs, run.eval_interval_iters)
                scores = self._validate() if validates else {}
                state.elapsed_time = time.monotonic() - began
                if validates or state.iteration % run.report_interval_iters == 0:
                    counters = {"epoch": state.epoch, "iteration": state.iteration, "elapsed_time": state.elapsed_time}
                    state.log.append(summary.take() | scores | counters)
                    if log:
                        log.write()
                if validates:
                    self._judge(state.log[-1], log)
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
            or state.iteration >= self.last_update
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
        plan, size = self.task.train.plan(self.state.epoch), self.state.merged
        plan, group = (merged(plan, size) if size > 1 else plan)[self.state.position // size :], []
        for number, batch in enumerate(load(self.task.train, plan, self.device, self.run.num_iter_processes), 1):
            group.append(batch)
            if len(group) == self.optimising.accum_grad or number == len(plan):
                yield group, number == len(plan)
                group = []

    def _update(self, group: list[Loaded], summary: Summary) -> float:
        state, batches = self.state, self.task.train
        self.task.on_progress(state.iteration, state.iteration / state.total)
        if distributed.size() > 1:  # each process needs draws of its own, and a snapshot holds only the first one's
            seeds = np.random.SeedSequence([self.optimising.seed, state.iteration, distributed.rank()])
            torch.manual_seed(int(seeds.generate_state(1)[0]))
        factor = rate_factor(self.optimising, state.iteration + 1, state.total, self.task.width, state.restart)
        if reports := self.stepper.update(batches, group, factor, state.precision):
            state.bad_updates = 0
            self.anchor.pull(factor / max(self.task.anchor_epochs * self.per_epoch, LEAST_MEMORY / state.merged))
            self.average.update(state.iteration)
            for report in reports:
                summary.add(report, "main/")
            return sum(report["loss"] for report in reports) / len(reports)
        state.bad_updates += 1
        culprits = "; ".join(batches.describe(batch.planned) for batch in group)
        logger.warning(
            "Update %d was skipped, as its loss or gradient is not finite: %s", state.iteration + 1, culprits
        )
        require(
            state.bad_updates < MOST_BAD_UPDATES,
            f"{MOST_BAD_UPDATES} updates in a row were not finite. Lower --lr, or check the features of: {culprits}",
        )
        return math.nan

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        """With the averaged weights, if any; with the same draws each time, and none taken from training."""
        self.model.eval()
        with torch.no_grad(), self.average.applied(), devices.seeded(self.optimising.seed, self.device):
            yield
        self.model.train()

    def _validate(self) -> Entry:
        summary, batches, state = Summary(), self.task.valid, self.state
        self.task.on_progress(state.iteration, state.iteration / state.total)
        with self._evaluating():
            for batch in load(batches, batches.plan(0), self.device, self.run.num_iter_processes):
                summary.add(self.stepper.run(batches, batch, state.precision), "validation/main/")
        return summary.take()

    def _judge(self, entry: Entry, log: TrainingLog | None) -> None:
        """Keep the best weights, show the scores, and count the validations without gain."""
        state, key = self.state, self.run.early_stop_criterion
        is_best = entry["validation/main/loss"] < state.best_loss
        state.best_loss = entry["validation/main/loss"] if is_best else state.best_loss
        if log:
            log.plot()
            with self._evaluating(), devices.repeatable(self.device, False):
                if is_best:
                    checkpoint.save(self.outdir / "model.loss.best", self.checkpointer.weights())
                self.task.on_validation(self._label(self.run.eval_interval_iters), state)
        if not self.run.patience:
            return
        require(key in entry, f"--early-stop-criterion '{key}' is not reported.{suggestion(key, entry)}")
        state.checks_without_gain = 0 if entry[key] < state.best_criterion else state.checks_without_gain + 1
        state.best_criterion = min(state.best_criterion, entry[key])
        if state.checks_without_gain >= self.run.patience:
            logger.warning("Stopping early: %s has not fallen in %d validations.", key, self.run.patience)

    def _save(self, name: str) -> float:
        if distributed.rank() == 0:
            keep = self.run.keep_snapshots
            self.snapshots.save(name, self.checkpointer.snapshot(self.state), keep and max(keep, self.run.n_average))
        return time.monotonic()
