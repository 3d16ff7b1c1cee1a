"""Stage records: what a step was made from, so that a rerun can skip it or say why it does not."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from espnet_lite.data.tables import read_scp, split_location
from espnet_lite.errors import UserError, differences, require
from espnet_lite.files import read_json, visible_files, write_json

FORMAT = 1


def _files(path: Path) -> list[Path]:
    """A file, or all under a folder but logs and hidden files. With an scp come the files that it names."""
    if path.is_dir():
        return [file for file in visible_files(path) if "log" not in file.relative_to(path).parts]
    if path.suffix == ".scp":
        named = dict.fromkeys(Path(split_location(location)[0]) for location in read_scp(path).values())
        return [path, *(file for file in named if os.path.isfile(file))]
    return [path]


def _fingerprint(path: Path, earlier: Mapping[str, str]) -> dict[str, str]:
    """Contents are read only if some size or time has changed, and then decide alone."""
    files, stamps, contents = _files(path), hashlib.sha256(), hashlib.sha256()
    for file in files:
        status = file.stat()
        stamps.update(f"{file} {status.st_size} {status.st_mtime_ns}".encode(errors="surrogateescape"))
    if earlier.get("stamps") == stamps.hexdigest():
        return dict(earlier)
    for file in files:
        with file.open("rb") as stream:
            contents.update(file.name.encode(errors="surrogateescape") + hashlib.file_digest(stream, "sha256").digest())
    return {"stamps": stamps.hexdigest(), "contents": contents.hexdigest()}


def _pending(record: Path) -> Path:
    return record.with_name(record.name + ".pending")


def begin(record: Path, settings: Mapping[str, str], inputs: Sequence[Path], outputs: Sequence[Path]) -> str | None:
    """Why the step must run, or None if it is current. Until `finish`, a step that must run counts as not done."""
    for path in inputs:
        require(path.exists(), f"{path} is missing. Check the path, or run the earlier stages first.")
    try:
        old: dict[str, Any] = read_json(record) if record.is_file() else {}
    except UserError:
        old = {}
    known = old.get("inputs", {})
    prints = {str(path): _fingerprint(path, known.get(str(path), {})) for path in inputs}
    new = {"format": FORMAT, "settings": dict(settings), "inputs": prints, "outputs": list(map(str, outputs))}
    if not old:
        reasons = ["the last run did not finish" if _pending(record).exists() else "not made yet"]
    else:
        reasons = differences(old["settings"], settings)
        reasons += [
            f"{path} changed" for path in prints if known.get(path, {}).get("contents") != prints[path]["contents"]
        ]
        reasons += [f"{path} is no longer used" for path in known if path not in prints]
        reasons += [f"{path} is missing" for path in old["files"] if not Path(path).exists()][:1]
    if not reasons:
        if prints != known:
            write_json(record, old | {"inputs": prints})
        return None
    write_json(_pending(record), new)
    record.unlink(missing_ok=True)
    return "; ".join(reasons)


def finish(record: Path) -> None:
    content = read_json(_pending(record))
    files = [
        str(file) for path in map(Path, content["outputs"]) for file in (_files(path) if path.is_dir() else [path])
    ]
    write_json(record, content | {"files": files})
    _pending(record).unlink()
