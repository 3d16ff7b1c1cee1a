"""Arrays and sounds in Kaldi archives and HDF5 files. A location is `file:offset` or `file:key`."""

import io
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from omniio import kaldi

from espnet_lite.audio.io import Sound, decode_sound, encode_wav, read_sound, to_int16, to_sound
from espnet_lite.data import pipes
from espnet_lite.data.tables import read_scp, split_location, write_table
from espnet_lite.errors import UserError, require
from espnet_lite.files import PathLike, atomic_write

FILETYPES = ("mat", "hdf5")
Write = Callable[[str, np.ndarray | Sound], None]
_HDF5_MAGIC = b"\x89HDF"


def is_hdf5(path: PathLike) -> bool:
    with open(path, "rb") as file:  # by content, since ESPnet1 gives some HDF5 files the name .ark
        return file.read(4) == _HDF5_MAGIC


def load_array(location: str) -> np.ndarray:
    content = _load(location)
    require(
        isinstance(content, np.ndarray) and content.dtype.kind in "fiu",
        f"{location}: expected a matrix or a vector of numbers. Name features here, not audio.",
    )
    return content


def load_sound(location: str) -> Sound:
    """A sound file, a sound inside an archive, or the output of a command."""
    if pipes.is_pipe(location):
        return decode_sound(io.BytesIO(pipes.output_of(location)))
    if split_location(location)[1] is None:
        return read_sound(location)
    content = _load(location)
    if isinstance(content, tuple):
        return to_sound(content[1], content[0])
    require(content.dtype.kind == "V", f"{location}: holds numbers, not a sound")
    return decode_sound(io.BytesIO(content.tobytes()))


def _load(location: str) -> Any:
    path, inside = split_location(location)
    try:
        if pipes.is_pipe(location):
            return kaldi.read_object(io.BytesIO(pipes.output_of(location)))
        if path.endswith((".npy", ".npz")):
            content = np.load(path, allow_pickle=False)
            return content if inside is None else content[inside]
        if path.endswith(".scp") and inside:
            return _load(_scp(path, os.stat(path).st_mtime_ns)[inside])
        if is_hdf5(path):
            return np.asarray(_hdf5(path, os.getpid(), os.stat(path).st_mtime_ns)[inside][()])
        with open(path, "rb") as file:
            file.seek(int(inside or 0))
            return kaldi.read_object(file)
    except UserError:
        raise
    except FileNotFoundError:
        raise UserError(f"{location}: no such file. Run the stage that makes it again.") from None
    except (kaldi.ReadError, KeyError, OSError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise UserError(f"{location}: cannot be read ({error}). Run the stage that makes it again.") from None


@lru_cache(maxsize=8)
def _scp(path: str, version: int) -> dict[str, str]:
    return read_scp(path)


def hdf5_keys(path: str) -> list[str]:
    return list(_hdf5(path, os.getpid(), os.stat(path).st_mtime_ns))


@lru_cache(maxsize=64)
def _hdf5(path: str, process: int, version: int) -> Any:
    """One handle for each process and each version of the file."""
    import h5py

    return h5py.File(path, "r", locking=False)


@contextmanager
def write_archive(prefix: PathLike, filetype: str = "mat", compression: int | None = None) -> Iterator[Write]:
    """Gives write(key, value) for `prefix`.ark or .h5, and `prefix`.scp. Nothing appears unless all is well."""
    path = f"{prefix}.h5" if filetype == "hdf5" else f"{prefix}.ark"
    with write_archive_at(path, f"{prefix}.scp", filetype, compression) as write:
        yield write


@contextmanager
def write_archive_at(
    path: PathLike, scp: PathLike | None, filetype: str, compression: int | None = None, text: bool = False
) -> Iterator[Write]:
    """`compression` is one of Kaldi's methods; for HDF5 any of them means gzip."""
    locations = {}
    with ExitStack() as stack:
        file = stack.enter_context(atomic_write(path))
        if filetype == "hdf5":
            import h5py

            store = stack.enter_context(h5py.File(file, "w"))

        def write(key: str, value: np.ndarray | Sound) -> None:
            if filetype != "hdf5":
                offset = file.tell() + len(key.encode()) + 1 if scp else 0
                _append(file, key, value, compression, text)
                locations[key] = f"{path}:{offset}"
                return
            name = key.replace("%", "%25").replace("/", "%2F")  # a slash would make a group
            if isinstance(value, Sound):
                store[name] = np.void(encode_wav(value.samples, value.rate))
            else:
                store.create_dataset(name, data=value, compression="gzip" if compression else None)
            locations[key] = f"{path}:{name}"

        yield write
        if scp:
            Path(scp).unlink(missing_ok=True)  # its offsets are about to be wrong
    if scp:
        write_table(scp, locations)


def _append(file: IO[bytes], key: str, value: np.ndarray | Sound, compression: int | None, text: bool) -> None:
    record = io.BytesIO()
    if isinstance(value, Sound):
        kaldi.save_ark(record, {key: (value.rate, to_int16(value.samples))})
    else:
        kaldi.save_ark(record, {key: value}, text=text, compression_method=compression if value.ndim == 2 else None)
    file.write(record.getvalue())
