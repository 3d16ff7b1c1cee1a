"""A run's state into a snapshot, and out of one."""

import dataclasses
import logging
import math
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import nn

from espnet_lite import __version__, checkpoint, distributed
from espnet_lite.errors import UserError, differences, listing, require
from espnet_lite.files import PathLike
from espnet_lite.training import espnet1, snapshots
from espnet_lite.training.log import Entry
from espnet_lite.training.optimiser import MovingAverage
from espnet_lite.training.options import RunOptions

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
    total: int = 0  # updates of the whole run
    minutes: float = 0.0  # that those were chosen to fill, if any
    restart: int = 0  # the update at which a finished run was last taken up
    precision: str = ""
    merged: int = 1  # planned batches that are loaded as one


@dataclass(frozen=True)
class Checkpointer:
    model: nn.Module
    optimisers: list[torch.optim.Optimizer]
    average: MovingAverage
    device: torch.device
    settings: dict[str, Any]  # what a snapshot must share with this run for it to continue
    defaults: dict[str, Any]  # what it had, for a setting that it does not know
    remade: Collection[str]  # settings in which a snapshot of an earlier release may differ

    def weights(self) -> checkpoint.Weights:
        return {name: value.cpu() for name, value in self.model.state_dict().items()}

    def snapshot(self, state: State) -> dict[str, Any]:
        random = {"cpu": torch.get_rng_state()}
        if self.device.type == "cuda":
            random["cuda"] = torch.cuda.get_rng_state()
        ours = {"format": snapshots.FORMAT, "version": __version__, "settings": self.settings, "random": random}
        first, *others = (optimiser.state_dict() for optimiser in self.optimisers)
        return {
            "model": self.weights(),
            "ema": {name: value.cpu() for name, value in self.average.weights.items()},
            "optimizer": first,
            "other_optimizers": others,
            "trainer": dataclasses.asdict(state) | ours,
        }

    def restore(self, content: dict[str, Any], source: PathLike) -> State:
        saved = content["trainer"]
        checkpoint.restore(self.model, content["model"], source)
        for name, weight in self.average.weights.items():
            weight.copy_(content["ema"][name])
        for optimiser, stored in zip(self.optimisers, [content["optimizer"], *content["other_optimizers"]]):
            optimiser.load_state_dict(stored)
        torch.set_rng_state(saved["random"]["cpu"])
        if self.device.type == "cuda" and "cuda" in saved["random"]:
            torch.cuda.set_rng_state(saved["random"]["cuda"])
        return State(**{f.name: saved[f.name] for f in dataclasses.fields(State) if f.name in saved})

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
            moments = "with" if espnet1.restore_moments(content, self.model, self.optimisers[0]) else "without"
            logger.warning("note: Continuing ESPnet1's %s after epoch %d, %s Adam's state.", path, state.epoch, moments)
            return state
        require(saved.get("format", 0) <= snapshots.FORMAT, f"{path} is from a newer espnet_lite. Upgrade.")
        if saved.get("format", 0) < 2:
            _from_format_1(content)
        then = {key: value for key, value in (self.defaults | saved["settings"]).items() if key in self.settings}
        then = {key: then[key] for key in then if key not in self.remade or saved.get("version") == __version__}
        if changes := differences(then, {key: self.settings[key] for key in then}):
            _refuse_or_restart(path, changes, outdir, run)
            return State()
        logger.warning("note: Continuing from %s, after update %d.", path, saved["iteration"])
        return self.restore(content, path)


def _from_format_1(content: dict[str, Any]) -> None:
    """Its vocoder had one optimiser, with the discriminator's weights last, and other names for some things."""
    saved, shared = content["trainer"], content["optimizer"]
    saved["total"] = saved["settings"].get("max_updates", 0)
    for old, new in (("critic_", "discriminator_"), ("piece_", "segment_")):
        saved["settings"] = {key.replace(old, new): value for key, value in saved["settings"].items()}
    count = sum(name.startswith("adversary.critics.") for name in content["model"])
    content["model"] = {name.replace("adversary.critics.", "discriminator."): w for name, w in content["model"].items()}

    def part(numbers: list[int]) -> dict[str, Any]:
        states = {number: shared["state"][number] for number in numbers if number in shared["state"]}
        return {"state": states, "param_groups": [shared["param_groups"][0] | {"params": numbers}]}

    numbers = shared["param_groups"][0]["params"]
    content["optimizer"] = part(numbers[: len(numbers) - count])
    content["other_optimizers"] = [part(numbers[-count:])] if count else []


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
