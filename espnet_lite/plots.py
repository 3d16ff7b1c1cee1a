"""Curves and attention maps as PNG files."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from espnet_lite.files import PathLike, atomic_write


def plot_curves(path: PathLike, curves: Mapping[str, tuple[Sequence[float], Sequence[float]]], xlabel: str) -> None:
    """`curves` maps a label to (x, y). Validation curves get markers, since they have few points."""
    figure = Figure(figsize=(7, 4.5))
    axes = figure.subplots()
    for label, (x, y) in curves.items():
        axes.plot(x, y, "o--" if label.startswith("validation") or len(x) == 1 else "-", label=label)
    axes.set_xlabel(xlabel)
    axes.grid(alpha=0.3)
    if curves:
        axes.legend(fontsize="small")
    _save(figure, path)


def plot_attention(path: PathLike, weights: np.ndarray) -> None:
    """One panel for (queries, keys), a row for (heads, ...), a grid for (layers, heads, ...)."""
    grid = weights.reshape((1,) * (4 - weights.ndim) + weights.shape)
    rows, columns = grid.shape[:2]
    figure = Figure(figsize=(2 + 3.5 * columns, 1 + 3 * rows))
    for axes, matrix in zip(figure.subplots(rows, columns, squeeze=False).flat, grid.reshape(-1, *grid.shape[2:])):
        axes.imshow(matrix.T, aspect="auto", origin="lower", interpolation="nearest")
    figure.supxlabel("output step")
    figure.supylabel("input position")
    _save(figure, path)


def _save(figure: Figure, path: PathLike) -> None:
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=90)
