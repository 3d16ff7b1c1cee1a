"""Checkpoints of PyTorch before 1.6, as ESPnet1 wrote them. torch now opens those only if they may run code.

The file is five pickles and then the storages. Each class that it may name gets a stand-in that does nothing.
"""

import pickle
from collections import OrderedDict
from typing import IO, Any

import numpy as np
import torch

MAGIC = pickle.dumps(0x1950A86A20F9469CFC6C, 2)  # the first pickle
_BUILDERS = [f"{core}.multiarray.{name}" for core in ("core", "_core") for name in ("_reconstruct", "scalar")]
NUMPY_NAMES = [f"numpy.{name}" for name in ("ndarray", "dtype", *_BUILDERS)]
_STORAGES = {"Float": torch.float32, "Double": torch.float64, "Half": torch.float16, "BFloat16": torch.bfloat16}
_STORAGES |= {"Long": torch.int64, "Int": torch.int32, "Short": torch.int16, "Char": torch.int8}
_STORAGES |= {"Byte": torch.uint8, "Bool": torch.bool}


class Pickled:
    """Stands in for NumPy's array and dtype, in which ESPnet1's snapshots keep Chainer's counters.

    It only remembers what it is given, so a file never drives NumPy's own constructors.
    """

    def __init__(self, *arguments: Any) -> None:
        self.arguments, self.state = arguments, ()

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def plain(self) -> Any:
        """The number or text of an array with one element; None for any other."""
        if self.state:
            _, _, dtype, _, data = self.state
        else:
            dtype, data = self.arguments  # a scalar
        code = dtype.arguments[0]
        if not isinstance(data, bytes) or code[0] not in "biufU":
            return None
        values = np.frombuffer(data, dtype.state[1] + code) if data else np.zeros(0)
        return values.item() if values.size == 1 else None


class _View(Pickled):
    """Stands in for a tensor: its storage's key, offset, shape and strides."""


class _Reader(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="utf-8")
        self.types: dict[str, torch.dtype] = {}  # of the storages

    def find_class(self, module: str, name: str) -> Any:
        known: dict[str, Any] = dict.fromkeys(NUMPY_NAMES, Pickled)
        known |= {f"torch.{kind}Storage": dtype for kind, dtype in _STORAGES.items()}
        known |= {"collections.OrderedDict": OrderedDict, "_codecs.encode": lambda text, _: text.encode("latin-1")}
        known |= {"torch._utils._rebuild_tensor_v2": _View, "torch._utils._rebuild_parameter": lambda view, *_: view}
        if f"{module}.{name}" not in known:
            raise pickle.UnpicklingError(f"{module}.{name}")
        return known[f"{module}.{name}"]

    def persistent_load(self, saved: Any) -> str:
        _, dtype, key, *_ = saved
        self.types[key] = dtype
        return key


def load(file: IO[bytes]) -> Any:
    """Raises UnpicklingError for any other class."""
    for _ in ("magic number", "version", "system"):
        _Reader(file).load()
    content, keys = (main := _Reader(file)).load(), _Reader(file).load()
    rest, storages, place = memoryview(file.read()), {}, 0
    for key in keys:
        count = int.from_bytes(rest[place : place + 8], "little")
        end = place + 8 + count * main.types[key].itemsize
        if end > len(rest):
            raise ValueError("it is cut off")
        storages[key] = torch.empty(count, dtype=main.types[key])
        storages[key].view(torch.uint8).numpy()[:] = rest[place + 8 : end]
        place = end
    made: dict[int, Any] = {}  # a part may stand in many places

    def built(part: Any) -> Any:
        if id(part) not in made:
            if isinstance(part, _View):
                key, offset, shape, strides, *_ = part.arguments
                made[id(part)] = storages[key].as_strided(shape, strides, offset)
            elif isinstance(part, dict):
                made[id(part)] = {name: built(value) for name, value in part.items()}
            else:
                made[id(part)] = type(part)(map(built, part)) if isinstance(part, list | tuple) else part
        return made[id(part)]

    return built(content)
