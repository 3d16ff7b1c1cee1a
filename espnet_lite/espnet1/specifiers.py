"""Kaldi's read and write specifiers, such as scp:feats.scp and ark,scp:a.ark,a.scp."""

import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import numpy as np
from omniio import kaldi

from espnet_lite.data import pipes
from espnet_lite.data.archive import Write, hdf5_keys, is_hdf5, load_array, write_archive_at
from espnet_lite.data.tables import read_scp
from espnet_lite.errors import UserError, require

_STREAMS = {"r": "/dev/stdin", "w": "/dev/stdout"}


def stream_or_file(name: str, mode: str) -> str:
    return _STREAMS[mode] if name == "-" else name


def _split(specifier: str) -> tuple[list[str], str]:
    kinds, colon, rest = specifier.partition(":")
    require(
        colon and {"ark", "scp"} & set(kinds.split(",")),
        f"'{specifier}' is not a Kaldi specifier. Write it as scp:FILE, ark:FILE or ark,scp:FILE.ark,FILE.scp.",
    )
    return kinds.split(","), rest.strip()


def scp_of(rspecifier: str) -> str:
    kinds, name = _split(rspecifier)
    require("scp" in kinds, f"'{rspecifier}': this tool reads a table. Write it as scp:FILE.")
    return stream_or_file(name, "r")


def read_all(rspecifier: str) -> Iterator[tuple[str, np.ndarray]]:
    kinds, name = _split(rspecifier)
    if "scp" in kinds:
        yield from ((key, load_array(location)) for key, location in read_scp(scp_of(rspecifier)).items())
    elif name != "-" and not pipes.is_pipe(name) and is_hdf5(name):
        yield from ((key, load_array(f"{name}:{key}")) for key in hdf5_keys(name))
    else:
        with _open_archive(name) as file:
            try:
                yield from kaldi.load_ark(file)
            except kaldi.ReadError as error:
                raise UserError(f"{rspecifier}: cannot be read ({error}). Make it again.") from None


def _open_archive(name: str) -> IO[bytes]:
    if name == "-":
        return io.BytesIO(sys.stdin.buffer.read())
    # A command on the command line is the user's own, unlike one in a table.
    return io.BytesIO(pipes.run(name)) if pipes.is_pipe(name) else open(name, "rb")


@contextmanager
def writer(wspecifier: str, filetype: str = "mat", compression: int | None = None) -> Iterator[Write]:
    kinds, rest = _split(wspecifier)
    order = [kind for kind in kinds if kind in ("ark", "scp")]
    names = dict(zip(order, rest.split(",", len(order) - 1)))
    require(
        "ark" in names and len(names) == len(order) and not names["ark"].startswith("|"),
        f"'{wspecifier}': write it as ark:FILE or ark,scp:FILE.ark,FILE.scp. To feed a command, use ark:- and a pipe.",
    )
    with ExitStack() as stack:
        path = stream_or_file(names["ark"], "w")
        yield stack.enter_context(write_archive_at(path, names.get("scp"), filetype, compression, "t" in kinds))


def text_table_of(wspecifier: str) -> str:
    return stream_or_file(_split(wspecifier)[1], "w")
