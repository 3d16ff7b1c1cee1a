"""Continuing from an ESPnet1 snapshot: Chainer's counters, and Adam's moments."""

import json
import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import nn


def is_espnet1(snapshot: Mapping[str, Any]) -> bool:
    return "updater/iteration" in snapshot["trainer"]


def progress(snapshot: Mapping[str, Any]) -> dict[str, Any]:
    """Fields of the trainer's state. ESPnet1 writes its snapshots between epochs."""
    saved = snapshot["trainer"]
    log = json.loads(saved.get("extensions/LogReport/_log") or "[]")
    best = min((entry.get("validation/main/loss", math.inf) for entry in log), default=math.inf)
    return {
        "epoch": int(saved["updater/iterator:main/epoch"]),
        "iteration": int(saved["updater/iteration"]),
        "best_loss": saved.get("extension_triggers/snapshot_object/best_value") or best,
        "elapsed_time": float(saved.get("_snapshot_elapsed_time", 0)),
        "log": log,
    }


def restore_moments(snapshot: Mapping[str, Any], model: nn.Module, optimiser: torch.optim.Optimizer) -> bool:
    """Whether they fitted. The optimiser numbers its weights in the order of the snapshot's names."""
    saved = snapshot["optimizer"].get("optimizer", snapshot["optimizer"])  # Noam wraps Adam
    ours = {name.replace(".cell.", "."): p for name, p in model.named_parameters() if p.requires_grad}
    weights = [ours[name] for name in (name.replace(".cell.", ".") for name in snapshot["model"]) if name in ours]
    numbers = [number for group in saved.get("param_groups", []) for number in group["params"]]
    states = [(weight, saved["state"][n]) for weight, n in zip(weights, numbers) if n in saved["state"]]
    if len(numbers) != len(weights) or any(state["exp_avg"].shape != weight.shape for weight, state in states):
        return False
    for weight, state in states:
        names = ("step", "exp_avg", "exp_avg_sq")
        optimiser.state[weight] = {name: torch.as_tensor(state[name]).to(weight).contiguous() for name in names}
    return True
