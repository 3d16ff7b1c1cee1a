"""From a --model-module value to a class."""

import importlib
import os
import sys
from typing import Any

from torch import nn

from espnet_lite.errors import UserError, require, suggestion
from espnet_lite.models.interface import OTHER_NETWORK, TTSInterface

BUILT_IN = {
    "tacotron2": "espnet_lite.models:Tacotron2",
    "fastspeech": "espnet_lite.models:FeedForwardTransformer",
    "transformer": "espnet_lite.models:TransformerTTS",
}
DEFAULT = "tacotron2"
_ESPNET1 = "espnet.nets.pytorch_backend.e2e_tts_"
_OTHER_NAMES = {path: alias for alias, path in BUILT_IN.items()} | {f"{_ESPNET1}tacotron2:Tacotron2": "tacotron2"}


def built_in_name(name: str) -> str | None:
    """The alias of a built-in model, or None for a user's class."""
    require(not name.startswith((f"{_ESPNET1}transformer:", f"{_ESPNET1}fastspeech:")), f"{name} {OTHER_NETWORK}")
    return name if name in BUILT_IN else _OTHER_NAMES.get(name)


def model_class(name: str) -> Any:
    """Imports the module, and so runs its code: `name` must come from the user, or be built in."""
    module_name, colon, class_name = BUILT_IN.get(built_in_name(name) or "", name).partition(":")
    require(
        colon and module_name and not module_name.startswith("."),
        f"--model-module '{name}' is neither package.module:Class nor one of {', '.join(BUILT_IN)}."
        + suggestion(name, BUILT_IN),
    )
    if not built_in_name(name) and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = getattr(importlib.import_module(module_name), class_name, None)
    except ModuleNotFoundError as error:
        raise UserError(
            f"--model-module '{name}': {error}. It is looked for on PYTHONPATH and in {os.getcwd()}."
        ) from None
    require(found is not None, f"--model-module '{name}': {module_name} has no '{class_name}'. Check the name.")
    require(
        isinstance(found, type) and issubclass(found, TTSInterface) and issubclass(found, nn.Module),
        f"--model-module '{name}' must be a class that derives from TTSInterface and torch.nn.Module.",
    )
    return found
