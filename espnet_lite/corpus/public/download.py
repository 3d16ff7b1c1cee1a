"""Fetching and unpacking a corpus. A folder appears only when it is whole."""

import hashlib
import http.client
import shutil
import tarfile
import urllib.error
import urllib.request
import zipfile
import zlib
from http import HTTPStatus
from pathlib import Path
from typing import IO

from tqdm import tqdm

from espnet_lite.errors import UserError, require
from espnet_lite.files import atomic_folder, read_lines

_CHECKSUMS = Path(__file__).with_name("checksums.txt")


def fetch(url: str, target: Path, digest: str | None = None) -> None:
    """Download `url`, from where an earlier try broke off. A file that is there already is kept.

    `digest` is 'algorithm:hex'; by default the one that checksums.txt has for the address's file name.
    """
    if target.is_file():
        return
    known = {line.split()[1]: f"sha256:{line.split()[0]}" for _, line in read_lines(_CHECKSUMS) if line[0] != "#"}
    algorithm, _, expected = (digest or known.get(url.rpartition("/")[2], "")).partition(":")
    partial = target.with_name(f"{target.name}.part")
    partial.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("ab") as file:
            _append(url, file)
    except (OSError, http.client.HTTPException) as error:
        raise UserError(
            f"{url}: {error}. The same command continues the download. Or fetch it yourself and save it as "
            f"{target}, or pass --db-root with the folder that holds the corpus."
        ) from None
    if expected:
        with partial.open("rb") as file:
            found = hashlib.file_digest(file, algorithm).hexdigest()
        if found != expected:
            partial.unlink()
            raise UserError(f"{url}: its {algorithm} is {found}, not {expected}, so it was deleted. Try again.")
    partial.replace(target)


def _append(url: str, file: IO[bytes]) -> None:
    request = urllib.request.Request(url, headers={"Range": f"bytes={file.tell()}-"} if file.tell() else {})
    try:
        response = urllib.request.urlopen(request, timeout=60)
    except urllib.error.HTTPError as error:
        if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # it was whole already
            return
        raise
    with response:
        if response.status != HTTPStatus.PARTIAL_CONTENT:
            file.truncate(file.seek(0))
        size = file.tell() + int(response.headers.get("Content-Length") or 0)
        with tqdm.wrapattr(
            response, "read", size or None, initial=file.tell(), desc="download", disable=None
        ) as source:
            shutil.copyfileobj(source, file)
    if file.tell() < size:
        raise OSError(f"the download broke off after {file.tell()} of {size} bytes")


def unpack(archive: Path, folder: Path, top: str | None = None) -> None:
    """Make `folder` from a tar or zip archive, or from the archive's folder `top`. Nothing lands outside."""
    with atomic_folder(folder) as partial:
        try:
            if zipfile.is_zipfile(archive):
                with zipfile.ZipFile(archive) as members:
                    members.extractall(partial)
            else:
                with tarfile.open(archive) as tar:
                    tar.extractall(partial, filter="data")
        except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error) as error:
            cause = str(error).split("\n")[0]
            raise UserError(f"{archive}: damaged or unsafe ({cause}). Delete it and try again.") from None
        if top:
            require((partial / top).is_dir(), f"{archive}: holds no folder {top}. Delete it and try again.")
            for member in list((partial / top).iterdir()):
                member.rename(partial / member.name)
            shutil.rmtree(partial / Path(top).parts[0])


def fetch_folder(url: str, root: Path, folder: Path, top: str | None = None, digest: str | None = None) -> None:
    """The archive is kept in `root`."""
    archive = root / url.rpartition("/")[2]
    fetch(url, archive, digest)
    unpack(archive, folder, top)
