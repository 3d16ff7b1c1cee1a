"""Checkpoint files. Loading never runs code from them."""

import io
import pickle
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from espnet_lite import old_checkpoint
from espnet_lite.errors import UserError, listing, require
from espnet_lite.files import PathLike, write_bytes
from espnet_lite.old_checkpoint import Pickled

Weights = dict[str, Tensor]
_ALLOWED: list[Any] = [(Pickled, name) for name in old_checkpoint.NUMPY_NAMES]


def save(path: PathLike, content: Mapping[str, Any]) -> None:
    buffer = io.BytesIO()  # torch's own writer would hide a full disk behind another error
    torch.save(content, buffer)
    write_bytes(path, buffer.getvalue())


def load(path: PathLike) -> dict[str, Any]:
    """A state dict, or a snapshot with the entries `model`, `optimizer` and `trainer`, on the CPU."""
    with open(path, "rb") as file:
        try:
            if zipfile.is_zipfile(file) and (damaged := zipfile.ZipFile(file).testzip()):
                raise ValueError(f"wrong checksum in {damaged}")  # torch would not notice
            file.seek(0)
            is_old = file.read(len(old_checkpoint.MAGIC)) == old_checkpoint.MAGIC
            file.seek(0)
            with torch.serialization.safe_globals(_ALLOWED):
                content = old_checkpoint.load(file) if is_old else torch.load(file, "cpu", weights_only=True)
            if isinstance(content, dict) and isinstance(counters := content.get("trainer"), dict):
                counters |= {key: value.plain() for key, value in counters.items() if isinstance(value, Pickled)}
        except pickle.UnpicklingError:
            raise UserError(
                f"{path}: not a checkpoint of tensors and plain values. It was not loaded, since other "
                "objects could run code. Check the path, or save the model's state_dict() instead."
            ) from None
        except Exception as error:  # a damaged file can fail in any way
            cause = str(error).split("\n")[0][:100] or type(error).__name__
            raise UserError(f"{path}: the checkpoint is damaged ({cause}). Use another one.") from None
    require(isinstance(content, dict), f"{path}: holds no weights. Name a snapshot or a model file.")
    return content


def load_weights(path: PathLike) -> Weights:
    """The weights in a state dict, a snapshot or a safetensors file. A snapshot's moving average goes first."""
    if Path(path).suffix == ".safetensors":
        try:
            return safetensors.torch.load(Path(path).read_bytes())
        except safetensors.SafetensorError as error:
            raise UserError(f"{path}: the file is damaged ({error}). Copy or pack it again.") from None
    content = load(path)
    weights = content["model"] | content.get("ema", {}) if isinstance(content.get("model"), dict) else content
    require(
        weights and all(isinstance(value, Tensor) for value in weights.values()),
        f"{path}: holds no weights. Name a snapshot or a model file.",
    )
    return weights


def save_safetensors(path: PathLike, weights: Weights) -> None:
    copies = {name: value.cpu().clone(memory_format=torch.contiguous_format) for name, value in weights.items()}
    write_bytes(path, safetensors.torch.save(copies))


def restore(module: nn.Module, weights: Weights, source: PathLike) -> None:
    """Load all of `weights` into `module`, or name what differs."""
    try:
        module.load_state_dict(weights)
    except RuntimeError as error:
        lines = [line.strip() for line in str(error).split("\n")[1:] if line.strip()]
        raise UserError(
            f"{source} does not fit the model's options. Use the config that it was trained with." + listing(lines)
        ) from None


def average(paths: Sequence[PathLike]) -> Weights:
    """The mean of several checkpoints. Counters and other integers come from the last."""
    last = load_weights(paths[-1])
    totals = {name: value.double().clone() for name, value in last.items() if value.is_floating_point()}
    shapes = {name: value.shape for name, value in last.items()}
    for path in paths[:-1]:
        weights = load_weights(path)
        require(
            {name: value.shape for name, value in weights.items()} == shapes,
            f"{path} and {paths[-1]} are different models. Average the snapshots of one run.",
        )
        for name, total in totals.items():
            total += weights[name]
    return last | {name: (total / len(paths)).to(last[name].dtype) for name, total in totals.items()}
