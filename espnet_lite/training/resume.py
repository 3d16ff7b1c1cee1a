"""A run's state into a snapshot, and out of one."""

import dataclasses
import logging
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import nn

from espnet_lite import checkpoint, distributed
from espnet_lite.errors import UserError, differences, listing, require
from espnet_lite.training import espnet1, snapshots
from espnet_lite.training.options import RunOptions
from espnet_lite.training.record import Entry

logger = logging.getLogger(__name__)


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


@dataclass(frozen=True)
class Keeper:
    model: nn.Module
    optimiser: torch.optim.Optimizer
    device: torch.device
    settings: dict[str, Any]  # what a snapshot must share with this run for it to continue
    defaults: dict[str, Any]  # what it had, for a setting that it does not know

    def weights(self) -> checkpoint.Weights:
        return {name: value.cpu() for name, value in self.model.state_dict().items()}

    def snapshot(self, state: State) -> dict[str, Any]:
        random = {"cpu": torch.get_rng_state()}
        if self.device.type == "cuda":
            random["cuda"] = torch.cuda.get_rng_state()
        ours = {"format": snapshots.FORMAT, "settings": self.settings, "random": random}
        return {
            "model": self.weights(),
            "optimizer": self.optimiser.state_dict(),
            "trainer": dataclasses.asdict(state) | ours,
        }

    def resume(self, outdir: Path, run: RunOptions) -> State:
        found = (Path(run.resume), checkpoint.load(run.resume)) if run.resume else snapshots.Snapshots(outdir).newest()
        distributed.wait_for_all()  # before the first process moves the folder aside, or writes to it
        if found is None:
            return State()
        path, content = found
        saved = content.get("trainer")
        if not isinstance(saved, dict) or "optimizer" not in content:
            raise UserError(f"{path} holds only weights. Resume from a snapshot, or start from it with --enc-init.")
        if espnet1.is_espnet1(content):
            checkpoint.restore(self.model, content["model"], path)
            state = State(**espnet1.progress(content))
            moments = "with" if espnet1.restore_moments(content, self.model, self.optimiser) else "without"
            logger.warning("Continuing ESPnet1's %s after epoch %d, %s Adam's state.", path, state.epoch, moments)
            return state
        require(saved.get("format", 0) <= snapshots.FORMAT, f"{path} is from a newer espnet_lite. Upgrade.")
        then = {key: value for key, value in (self.defaults | saved["settings"]).items() if key in self.settings}
        if changes := differences(then, {key: self.settings[key] for key in then}):
            _refuse_or_restart(path, changes, outdir, run)
            return State()
        checkpoint.restore(self.model, content["model"], path)
        self.optimiser.load_state_dict(content["optimizer"])
        torch.set_rng_state(saved["random"]["cpu"])
        if self.device.type == "cuda" and "cuda" in saved["random"]:
            torch.cuda.set_rng_state(saved["random"]["cuda"])
        logger.warning("Continuing from %s, after update %d.", path, saved["iteration"])
        return State(**{f.name: saved[f.name] for f in dataclasses.fields(State)})


def _refuse_or_restart(path: Path, changes: list[str], outdir: Path, run: RunOptions) -> None:
    if run.if_changed == "stop" or run.resume:
        raise UserError(
            f"{path} was trained with other settings or data. Undo the change, or start afresh with another "
            f"--tag (in a recipe) or --outdir, or delete {path.parent}.{listing(changes)}"
        )
    if distributed.rank() == 0:
        names = (Path(f"{outdir}.old{number}") for number in range(1, 10_000))
        aside = outdir.rename(next(name for name in names if not name.exists()))
        logger.warning("Starting afresh; the earlier run is now %s.%s", aside, listing(changes))
