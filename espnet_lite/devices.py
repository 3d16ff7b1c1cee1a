"""Which device and precision a run uses."""

import ctypes
import logging
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from espnet_lite.errors import require

logger = logging.getLogger(__name__)
CPU = torch.device("cpu")
PRECISIONS = ("auto", "float32", "bfloat16")


def choose_device(ngpu: int | None = None, device: str = "auto") -> torch.device:
    """A GPU if there is one and `ngpu` is not 0. Only device "cuda" insists on it."""
    present = torch.cuda.is_available()
    require(
        present or device != "cuda",
        "--device cuda was given, but PyTorch finds no GPU. Check the driver, or leave the option out.",
    )
    if device == "cpu" or (ngpu == 0 and device == "auto"):
        return torch.device("cpu")
    if ngpu and not present:
        logger.warning("*** --ngpu %d was given, but there is no GPU: the CPU is used ***", ngpu)
    if present and "LOCAL_RANK" in os.environ:  # one of torchrun's processes
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    return torch.device("cuda" if present else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def use_bfloat16(precision: str, device: torch.device) -> bool:
    if precision == "bfloat16" and not has_bfloat16(device):
        logger.warning("This device only emulates bfloat16, which is many times slower than float32.")
    return precision == "bfloat16" or (precision == "auto" and has_bfloat16(device))


def keep_freed_memory() -> None:
    """glibc hands large freed blocks back to the kernel, and each update then pays for its pages again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, most_mappings = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, -1)
        ctypes.CDLL(None).mallopt(most_mappings, 0)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Draw from a known random state, and leave the surrounding one as it was."""
    with torch.random.fork_rng([torch.cuda.current_device()] if device.type == "cuda" else []):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.manual_seed(seed)
        yield
