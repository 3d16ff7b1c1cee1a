"""Fetching and unpacking a corpus. A folder appears only when it is whole."""

import hashlib
import http.client
import shutil
import tarfile
import urllib.request
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from espnet_lite.errors import UserError, listing, require
from espnet_lite.files import atomic_folder, atomic_write


def fetch(urls: Sequence[str], target: Path) -> None:
    """Download the first of `urls` that answers. A file that is there already is kept."""
    failures = []
    for url in urls:
        if target.is_file():
            break
        try:
            with urllib.request.urlopen(url, timeout=60) as response, atomic_write(target) as file:
                size = int(response.headers.get("Content-Length") or 0)
                with tqdm.wrapattr(response, "read", total=size or None, desc=target.name, disable=None) as source:
                    shutil.copyfileobj(source, file)
                if file.tell() < size:
                    raise OSError(f"the download broke off after {file.tell()} of {size} bytes")
        except (OSError, http.client.HTTPException) as error:
            failures.append(f"{url}: {error}")
    require(
        target.is_file(),
        f"The download failed. Try again, or fetch it yourself and save it as {target}, or pass --db-root "
        f"with the folder that holds the corpus.{listing(failures)}",
    )


def require_sha1(archive: Path, expected: str) -> None:
    with archive.open("rb") as file:
        found = hashlib.file_digest(file, "sha1").hexdigest()
    require(found == expected, f"{archive}: its SHA-1 is {found}, not {expected}. Delete it and try again.")


def unpack(archive: Path, folder: Path, top: str | None = None) -> None:
    """Make `folder` from a tar or zip archive, or from the archive's folder `top`. Nothing lands outside."""
    with atomic_folder(folder) as partial:
        try:
            if zipfile.is_zipfile(archive):
                with zipfile.ZipFile(archive) as members:
                    members.extractall(partial)
            else:
                require(hasattr(tarfile, "data_filter"), "Safe unpacking needs Python 3.11.4 or newer. Upgrade it.")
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


def download_folder(urls: Sequence[str], folder: Path) -> None:
    """Get an archive whose top folder has `folder`'s name, unless that folder is there."""
    if not folder.is_dir():
        archive = folder.with_name(urls[0].rpartition("/")[2])
        fetch(urls, archive)
        unpack(archive, folder, top=folder.name)
