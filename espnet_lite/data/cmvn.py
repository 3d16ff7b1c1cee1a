"""Mean and variance statistics, in Kaldi's 2 x (dim + 1) form."""

import io
from collections.abc import Iterable

import numpy as np
from omniio import kaldi

from espnet_lite.data.archive import load_array
from espnet_lite.errors import UserError, require
from espnet_lite.files import PathLike, write_bytes

SMALLEST_STD = 1e-7  # a constant bin must not be divided by zero


def accumulate(matrices: Iterable[np.ndarray]) -> np.ndarray:
    """Row 0: the sums, then the frame count. Row 1: the sums of squares, then 0."""
    stats = None
    for matrix in matrices:
        values = matrix.astype(np.float64)
        rows = np.array([[*values.sum(0), len(values)], [*np.square(values).sum(0), 0]])
        require(
            stats is None or stats.shape == rows.shape,
            "The features differ in width. Make all of them with the same settings.",
        )
        stats = rows if stats is None else stats + rows
    if stats is None:
        raise UserError("There are no features to take statistics of. Check the table's path.")
    return stats


def mean_and_std(stats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, square = stats[:, :-1].astype(np.float64) / stats[0, -1]
    return mean, np.sqrt(np.maximum(square - mean**2, SMALLEST_STD**2))


def apply(
    feats: np.ndarray, stats: np.ndarray, means: bool = True, variances: bool = True, reverse: bool = False
) -> np.ndarray:
    require(
        feats.shape[-1] == stats.shape[1] - 1,
        f"The features have {feats.shape[-1]} bins, but the statistics have {stats.shape[1] - 1}. Use their own.",
    )
    mean, std = mean_and_std(stats)
    shift, scale = mean if means else 0, std if variances else 1
    return (feats * scale + shift if reverse else (feats - shift) / scale).astype(np.float32)


def write_cmvn(path: PathLike, stats: np.ndarray) -> None:
    record = io.BytesIO()
    kaldi.save_ark(record, {"_": stats})
    write_bytes(path, record.getvalue().removeprefix(b"_ "))  # the file holds one object, with no key


def read_cmvn(path: PathLike) -> np.ndarray:
    stats = load_array(str(path))
    require(
        stats.ndim == 2 and len(stats) == 2 and stats[0, -1] > 0,
        f"{path}: expected global statistics, a matrix of two rows. Name the training set's cmvn.ark.",
    )
    return stats
