"""data.json: ESPnet1's list of utterances, with further entries that are found by name."""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.data import manifest_cache, pipes
from espnet_lite.data.manifest_cache import Cache
from espnet_lite.data.streams import FEATS, STREAMS
from espnet_lite.data.tables import Locator
from espnet_lite.data.utterance import Index, Input, Selection, Utterance
from espnet_lite.errors import UserError, raise_all, require
from espnet_lite.files import PathLike, read_json, write_json
from espnet_lite.text.spec import NO_TONE, TextSpec

FORMAT = 1


@dataclass(frozen=True)
class Manifest:
    utterances: Sequence[Utterance]
    idim: int
    features: FeatureSpec | None = None  # ESPnet1's manifests have no specs
    stft: FeatureSpec | None = None
    text: TextSpec | None = None
    durations_digest: str | None = None
    path: str = "data.json"
    cache: Cache | None = dataclasses.field(default=None, init=False)  # so a changed copy has none

    @classmethod
    def read(cls, path: PathLike, *, may_be_empty: bool = False) -> Self:
        """A large one is parsed and checked once, and from then on read through its cache."""
        version = manifest_cache.version_of(path)
        if not (cache := version and Cache.open(path, version)):
            content = read_json(path)
            whole = cls._of(content, path, may_be_empty)
            entries, head = content.pop("utts"), content | {"idim": whole.idim}
            cache = version and Cache.write(path, version, head, entries, whole.index, whole.digest)
            if not cache:
                return whole
        fetch = partial(_fetch, cache, path, Locator(path))
        manifest = cls._with(Selection(fetch, range(len(cache))), cache.head["idim"], cache.head, path)
        object.__setattr__(manifest, "cache", cache)
        return manifest

    @classmethod
    def _of(cls, content: Any, path: PathLike, may_be_empty: bool) -> Self:
        require(
            isinstance(content, dict) and isinstance(content.get("utts"), dict) and (content["utts"] or may_be_empty),
            f'{path}: expected {{"utts": {{...}}}} with at least one utterance. Name a data.json of stage 2.',
        )
        require(content.get("format", FORMAT) <= FORMAT, f"{path} is from a newer espnet_lite. Upgrade to read it.")
        utterances, idims, problems, locate = [], set(), [], Locator(path)
        for key, entry in content["utts"].items():
            try:
                utterance, idim = _checked(key, entry, path, locate)
                utterances.append(utterance)
                idims.add(idim)
            except UserError as error:
                problems.append(str(error))
        raise_all(problems)
        require(len(idims) <= 1, f"{path}: its utterances come from different dictionaries. Use one.")
        return cls._with(utterances, max(idims, default=0), content, path)

    @classmethod
    def _with(cls, utterances: Sequence[Utterance], idim: int, head: dict[str, Any], path: PathLike) -> Self:
        return cls(
            utterances,
            idim,
            FeatureSpec.from_dict(head["features"]) if head.get("features") else None,
            FeatureSpec.from_dict(head["stft"]) if head.get("stft") else None,
            TextSpec.from_dict(head["text"]) if head.get("text") else None,
            head.get("durations_digest"),
            str(path),
        )

    @cached_property
    def index(self) -> Index:
        return self.cache.index if self.cache else Index.of(self.utterances)

    def select(self, numbers: np.ndarray) -> Selection:
        return Selection(self.utterances.__getitem__, numbers)

    def remember(self, name: str, compute: Callable[[], Any]) -> Any:
        """The result, in plain values, of a computation that depends only on this manifest and its archives."""
        return self.cache.remember(name, compute) if self.cache else compute()

    def specs(self) -> dict[str, Any]:
        specs = {"features": self.features, "stft": self.stft, "text": self.text}
        return {name: spec.as_dict() for name, spec in specs.items() if spec}

    def entries(self) -> dict[str, Any]:
        return {u.key: _entry(u, self.idim) for u in self.utterances}

    def write(self, path: PathLike) -> None:
        write_json(
            path, {"utts": self.entries(), "format": FORMAT, **self.specs(), "durations_digest": self.durations_digest}
        )

    @property
    def hours(self) -> float:
        return float(self.index.columns[FEATS].sum()) * (self.features or FeatureSpec()).frame_seconds / 3600

    def digest(self) -> str:
        """Changes with the data, but not with where it is stored."""
        if self.cache:
            return self.cache.digest
        summary = hashlib.sha256(json.dumps([self.specs(), self.durations_digest]).encode())
        for u in self.utterances:
            shapes = sorted((name, source.shape) for name, source in u.inputs.items())
            summary.update(json.dumps([u.key, u.token_ids.tolist(), shapes, u.speaker]).encode())
            summary.update(b"" if u.tones is None else u.tones.tobytes())
        return summary.hexdigest()[:16]

    def require_input(self, name: str, remedy: str) -> None:
        for u in self.select(np.flatnonzero(self.index.lacks(name))):
            raise UserError(f"{self.path}: '{u.key}' has no input '{name}'. {remedy}")

    def require_shapes(self, name: str, like: Input) -> None:
        """That input has rows as `like` has, and as many as its stream needs."""
        columns, row = self.index.columns, f"{name} row"
        counts = {"frame": columns[FEATS], "token": columns["tokens"] + 1}
        needed = counts.get(STREAMS[name].per, np.full_like(columns[name], like.shape[0]))
        odd_rows = np.array(self.index.labels[row]) != str(like.shape[1:])
        for number in np.flatnonzero((columns[name] != needed) | odd_rows[columns[row]]):
            u, shape = self.utterances[int(number)], (int(needed[number]), *like.shape[1:])
            raise UserError(
                f"{self.path}: '{u.key}': {name} has shape {u.inputs[name].shape}, but {shape} is needed. "
                "Make the features and the manifest again."
            )

    def require_fit(self, idim: int, text: TextSpec | None, other: str) -> None:
        """Refuse token ids that mean something else to `other`."""
        if text and self.text:
            text.require_same(self.text, f"{other} and {self.path}")
        require(
            idim == self.idim or not self.utterances,
            f"{other} has {idim} token ids, but {self.path} has {self.idim}. Make both from one dictionary.",
        )


def _fetch(cache: Cache, path: PathLike, locate: Locator, number: int) -> Utterance:
    return _checked(*cache.entry(number), path, locate)[0]


def _checked(key: str, entry: Any, path: PathLike, locate: Locator) -> tuple[Utterance, int]:
    try:
        return _parse(key, entry, locate)
    except UserError as error:
        raise UserError(f"{path}: '{key}': {error}") from None
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise UserError(f"{path}: '{key}' is malformed ({error!r}). Make the manifest again.") from None


def _parse(key: str, entry: dict[str, Any], locate: Locator) -> tuple[Utterance, int]:
    target = entry["output"][0]
    ids, idim = np.array(target["tokenid"].split(), dtype=np.int32), int(target["shape"][1])
    if len(ids) and not 0 < ids.min() <= ids.max() < idim:
        raise UserError(f"token ids must lie from 1 to {idim - 1}. Make the manifest again.")
    inputs: dict[str, Input] = {}
    for item in entry.get("input", []):
        pipes.require_allowed(item["feat"])
        name, shape = item.get("name", f"input{len(inputs) + 1}"), tuple(map(int, item["shape"]))
        # ESPnet1 numbers its inputs; their shapes say what they are.
        if name.startswith("input") and len(shape) == 1:
            name = "spemb"
        elif name == "input2":
            name = "durations" if shape[1] == 1 else "stft"
        inputs[name] = Input(locate(item["feat"]), shape, item.get("filetype", "mat"))
    tones = next((np.array(t["tokenid"].split(), np.int32) for t in entry["output"] if t.get("name") == "tones"), None)
    require(
        tones is None or (len(tones) == len(ids) and ((tones > 0) & (tones <= NO_TONE)).all()),
        f"each token needs one tone id from 1 to {NO_TONE}. Make the manifest again.",
    )
    speaker, category = str(entry.get("utt2spk", "")), entry.get("category", "")
    return Utterance(key, ids, inputs, target.get("text", ""), target.get("token", ""), speaker, category, tones), idim


def _entry(utterance: Utterance, idim: int) -> dict[str, Any]:
    inputs = [
        {"name": name, "feat": source.location, "shape": source.shape}
        | ({"filetype": source.filetype} if source.filetype != "mat" else {})
        for name, source in utterance.inputs.items()
    ]
    target = {
        "name": "target1",
        "shape": [len(utterance.token_ids), idim],
        "text": utterance.text,
        "token": utterance.tokens,
        "tokenid": " ".join(map(str, utterance.token_ids.tolist())),
    }
    outputs = [target]
    if utterance.tones is not None:
        shape = [len(utterance.tones), NO_TONE + 1]
        outputs.append({"name": "tones", "shape": shape, "tokenid": " ".join(map(str, utterance.tones))})
    category = {"category": utterance.category} if utterance.category else {}
    return {"input": inputs, "output": outputs, "utt2spk": utterance.speaker, **category}
