"""The training loop. It knows a model only as a module that returns a loss and has a reporter."""

import dataclasses
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from espnet_lite import checkpoint, devices
from espnet_lite.errors import UserError, differences, listing, require, suggestion
from espnet_lite.reporter import Summary
from espnet_lite.training import espnet1, snapshots
from espnet_lite.training.optimiser import learning_rate, make_optimiser
from espnet_lite.training.options import OptimiserOptions, RunOptions
from espnet_lite.training.record import Entry, Progress, Record

logger = logging.getLogger(__name__)
MOST_BAD_UPDATES = 10
Tensors = dict[str, Tensor]


class Batches(Protocol):
    def plan(self, epoch: int) -> Sequence[Any]:
        """What each batch of an epoch holds. It must depend on the epoch alone."""

    def load(self, planned: Any) -> Tensors:
        """The model's keywords."""

    def describe(self, planned: Any) -> str:
        """The batch's utterances, for a message."""


@dataclass(frozen=True)
class Task:
    name: str
    model: Any
    train: Batches
    valid: Batches
    settings: dict[str, Any]  # what a snapshot must share with this run for it to continue
    width: int = 1  # for Noam's rate
    bar_row: int = 0
    on_start: Callable[[], None] = lambda: None  # once it is certain that the folder is this run's
    on_validation: Callable[[str], None] = lambda label: None


@dataclass
class State:
    """With the weights, the optimiser and the random state, all that a run needs to continue exactly."""

    epoch: int = 0  # finished ones
    position: int = 0  # batches done in this epoch
    iteration: int = 0  # updates, skipped ones included
    bad_updates: int = 0  # in a row
    best_loss: float = math.inf
    best_criterion: float = math.inf
    checks_without_gain: int = 0
    elapsed_time: float = 0.0
    totals: dict[str, list[float]] = field(default_factory=dict)  # since the log's last entry
    log: list[Entry] = field(default_factory=list)


class Trainer:
    def __init__(self, task: Task, outdir: Path, optimising: OptimiserOptions, run: RunOptions) -> None:
        self.task, self.outdir, self.optimising, self.run = task, outdir, optimising, run
        self.device = devices.choose_device(run.ngpu, run.device)
        self.bfloat16 = devices.use_bfloat16(run.precision, self.device)
        self.model = task.model.to(self.device)
        self.parameters = [p for p in self.model.parameters() if p.requires_grad]
        require(self.parameters, "The model has no weights left to train. Freeze fewer of them.")
        self.optimiser = make_optimiser(self.parameters, optimising)
        self.snapshots, self.state = snapshots.Snapshots(outdir), State()
        per_epoch = math.ceil(len(task.train.plan(0)) / optimising.accum_grad)
        self.total = min(n for n in (run.max_updates, per_epoch * (run.last_epoch or 0)) if n)
        self.settings = task.settings | optimising.as_dict()
        if optimising.lr_schedule == "linear":  # a longer run is then another run from its first update on
            self.settings["max_updates"] = self.total

    def train(self) -> None:
        self._resume()
        self.task.on_start()
        precision = "bfloat16" if self.bfloat16 else "float32"
        weights = sum(p.numel() for p in self.parameters)
        logger.info("Training %d weights on %s in %s for %d updates", weights, self.device, precision, self.total)
        record = Record(self.outdir, self.state.log, self.model.base_plot_keys, self.run.tensorboard_dir)
        progress = Progress(self.task.name, self.state.iteration, self.total, self.task.bar_row)
        devices.keep_freed_memory()
        threads = torch.get_num_threads()
        torch.set_num_threads(max(1, int(threads * self.run.cpu_share)))
        torch.backends.cudnn.deterministic = self.run.debugmode > 0
        try:
            self._loop(record, progress)
        finally:
            torch.set_num_threads(threads)
            progress.close()
            record.close()
        if self.run.n_average:
            self.snapshots.write_average(self.run.n_average, self.state.iteration)

    def _loop(self, record: Record, progress: Progress) -> None:
        state, run, summary = self.state, self.run, Summary(self.state.totals)
        began, saved = time.monotonic() - state.elapsed_time, time.monotonic()
        self.model.train()
        while not self._finished():
            for group, ends_epoch in self._updates():
                progress.update(self._update(group, summary))
                state.iteration += 1
                state.epoch += ends_epoch
                state.position = 0 if ends_epoch else state.position + len(group)
                validates = self._finished() or self._due(run.eval_interval_epochs, run.eval_interval_iters)
                scores = self._validate() if validates else {}
                state.elapsed_time = time.monotonic() - began
                if validates or state.iteration % run.report_interval_iters == 0:
                    counters = {"epoch": state.epoch, "iteration": state.iteration, "elapsed_time": state.elapsed_time}
                    record.add(summary.take() | scores | counters)
                if validates:
                    self._judge(state.log[-1])
                    record.plot()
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

    def _updates(self) -> Iterator[tuple[list[tuple[Any, Tensors]], bool]]:
        """The rest of this epoch: the batches of each update, and whether it is the epoch's last."""
        plan = self.task.train.plan(self.state.epoch)[self.state.position :]
        group = []
        for number, pair in enumerate(self._load(self.task.train, plan), 1):
            group.append(pair)
            if len(group) == self.optimising.accum_grad or number == len(plan):
                yield group, number == len(plan)
                group = []

    def _load(self, batches: Batches, plan: Sequence[Any]) -> Iterator[tuple[Any, Tensors]]:
        loader: DataLoader = DataLoader(
            _Planned(batches, plan),
            batch_size=None,
            num_workers=self.run.num_iter_processes,
            pin_memory=self.device.type == "cuda",
            generator=torch.Generator(),  # or it would draw from the model's random state
        )
        for planned, batch in zip(plan, loader):
            if isinstance(batch, Exception):
                raise batch
            yield planned, {name: value.to(self.device, non_blocking=True) for name, value in batch.items()}

    def _loss(self, batches: Batches, planned: Any, batch: Tensors, share: float | None) -> dict[str, float]:
        """One pass, and with `share` that much of its gradient. Returns what the model reported."""
        try:
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
                loss = self.model(**batch)
            if share is not None:
                (loss * share).backward()
        except UserError as error:
            raise UserError(f"{error} The batch: {batches.describe(planned)}") from None
        except RuntimeError as error:
            if isinstance(error, torch.OutOfMemoryError) or "can't allocate memory" in str(error):
                raise UserError(
                    "Out of memory. Lower --batch-size, --batch-bins or --batch-frames-out, and raise --accum-grad "
                    f"to match. The batch: {batches.describe(planned)}"
                ) from None
            raise
        return self.model.reporter.take() | {"loss": loss.item()}

    def _update(self, group: list[tuple[Any, Tensors]], summary: Summary) -> float:
        state, batches = self.state, self.task.train
        self._set_step()
        for settings in self.optimiser.param_groups:
            settings["lr"] = learning_rate(self.optimising, state.iteration + 1, self.total, self.task.width)
        statistics = [(b, b.clone()) for name, b in self.model.named_buffers() if ".running_" in f".{name}"]
        self.optimiser.zero_grad()
        reports = [self._loss(batches, planned, batch, 1 / len(group)) for planned, batch in group]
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
        culprits = "; ".join(batches.describe(planned) for planned, _ in group)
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

    def _validate(self) -> Entry:
        summary, batches = Summary(), self.task.valid
        self._set_step()
        self.model.eval()
        # The same draws at every validation, and none taken from training.
        with torch.no_grad(), devices.seeded(self.optimising.seed, self.device):
            for planned, batch in self._load(batches, batches.plan(0)):
                summary.add(self._loss(batches, planned, batch, None), "validation/main/")
            self.task.on_validation(self._label(self.run.eval_interval_iters))
        self.model.train()
        return summary.take()

    def _judge(self, entry: Entry) -> None:
        """Keep the best weights, and count the validations without gain."""
        state, key = self.state, self.run.early_stop_criterion
        if entry["validation/main/loss"] < state.best_loss:
            state.best_loss = entry["validation/main/loss"]
            checkpoint.save(self.outdir / "model.loss.best", self._weights())
        if not self.run.patience:
            return
        require(key in entry, f"--early-stop-criterion '{key}' is not reported.{suggestion(key, entry)}")
        state.checks_without_gain = 0 if entry[key] < state.best_criterion else state.checks_without_gain + 1
        state.best_criterion = min(state.best_criterion, entry[key])
        if state.checks_without_gain >= self.run.patience:
            logger.warning("Stopping early: %s has not fallen in %d validations.", key, self.run.patience)

    def _weights(self) -> Tensors:
        return {name: value.cpu() for name, value in self.model.state_dict().items()}

    def _save(self, name: str) -> float:
        random = {"cpu": torch.get_rng_state()}
        if self.device.type == "cuda":
            random["cuda"] = torch.cuda.get_rng_state()
        ours = {"format": snapshots.FORMAT, "settings": self.settings, "random": random}
        content = {
            "model": self._weights(),
            "optimizer": self.optimiser.state_dict(),
            "trainer": dataclasses.asdict(self.state) | ours,
        }
        keep = self.run.keep_snapshots
        self.snapshots.save(name, content, keep and max(keep, self.run.n_average))
        return time.monotonic()

    def _resume(self) -> None:
        named = self.run.resume
        found = (Path(named), checkpoint.load(named)) if named else self.snapshots.newest()
        if found is None:
            return
        path, content = found
        saved = content.get("trainer")
        if not isinstance(saved, dict) or "optimizer" not in content:
            raise UserError(f"{path} holds only weights. Resume from a snapshot, or start from it with --enc-init.")
        if espnet1.is_espnet1(content):
            checkpoint.restore(self.model, content["model"], path)
            self.state = State(**espnet1.progress(content))
            moments = "with" if espnet1.restore_moments(content, self.model, self.optimiser) else "without"
            logger.warning("Continuing ESPnet1's %s after epoch %d, %s Adam's state.", path, self.state.epoch, moments)
            return
        require(saved.get("format", 0) <= snapshots.FORMAT, f"{path} is from a newer espnet_lite. Upgrade.")
        # An option that the snapshot does not know was added since, and changes nothing by default.
        now = {key: value for key, value in self.settings.items() if key in saved["settings"]}
        if changes := differences({key: saved["settings"][key] for key in now}, now):
            self._refuse_or_restart(path, changes)
            return
        checkpoint.restore(self.model, content["model"], path)
        self.optimiser.load_state_dict(content["optimizer"])
        self.state = State(**{f.name: saved[f.name] for f in dataclasses.fields(State)})
        torch.set_rng_state(saved["random"]["cpu"])
        if self.device.type == "cuda" and "cuda" in saved["random"]:
            torch.cuda.set_rng_state(saved["random"]["cuda"])
        logger.warning("Continuing from %s, after update %d.", path, self.state.iteration)

    def _refuse_or_restart(self, path: Path, changes: list[str]) -> None:
        if self.run.if_changed == "stop" or self.run.resume:
            raise UserError(
                f"{path} was trained with other settings or data. Undo the change, or start afresh with another "
                f"--tag (in a recipe) or --outdir, or delete {path.parent}.{listing(changes)}"
            )
        names = (Path(f"{self.outdir}.old{number}") for number in range(1, 10_000))
        aside = self.outdir.rename(next(name for name in names if not name.exists()))
        logger.warning("Starting afresh; the earlier run is now %s.%s", aside, listing(changes))


@dataclass
class _Planned(torch.utils.data.Dataset):
    batches: Batches
    plan: Sequence[Any]

    def __len__(self) -> int:
        return len(self.plan)

    def __getitem__(self, index: int) -> Tensors | UserError:
        try:
            return self.batches.load(self.plan[index])
        except UserError as error:
            return error  # raised in a loader process, it would arrive wrapped in a traceback
