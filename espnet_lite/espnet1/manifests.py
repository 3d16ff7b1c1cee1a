"""Tokens and data.json as ESPnet1's text2token.py, data2json.sh and addjson.py make them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from espnet_lite.data.datadir import validate
from espnet_lite.data.manifest import Input, Manifest, Utterance
from espnet_lite.data.tables import Table, read_scp
from espnet_lite.errors import require
from espnet_lite.text.spec import SPACE, UNKNOWN, read_dictionary


def tokenise(text: str, trans_type: str, width: int = 1, symbols: Sequence[str] = (), space: str = SPACE) -> list[str]:
    """`symbols`, such as <noise>, stay whole. Characters come in groups of `width`."""
    if trans_type == "phn":
        return [space if token == "sil" else token for token in text.split()]
    pattern = "|".join([*map(re.escape, sorted(symbols, key=len, reverse=True)), "."])
    units = re.findall(pattern, " ".join(text.split()))
    return ["".join(units[n : n + width]).replace(" ", space) for n in range(0, len(units), width)]


def make_manifest(
    data: Path, dictionary: Path, texts: Table, tokens: Mapping[str, list[str]], scps: Sequence[str], oov: str = UNKNOWN
) -> tuple[Manifest, set[str]]:
    """Also the tokens that the dictionary lacks."""
    speakers = validate(data, needs=()).tables["utt2spk"]
    ids = {token: number for number, token in enumerate(read_dictionary(dictionary), 1)}
    require(oov in ids, f"{dictionary} has no '{oov}'. Its first line should be: {oov} 1")
    tables, utterances = [read_scp(path) for path in scps], []
    for key in sorted(texts):
        for table in (speakers, *tables):
            require(key in table, f"{texts.where(key)}: '{key}' is not in {table.path}. Run utils/fix_data_dir.sh.")
        inputs = {f"input{n}": Input.at(table[key]) for n, table in enumerate(tables, 1)}
        row = np.array([ids.get(token, ids[oov]) for token in tokens[key]], np.int32)
        utterances.append(Utterance(key, row, inputs, texts[key], " ".join(tokens[key]), speakers[key]))
    return Manifest(utterances, len(ids) + 2), {token for row in tokens.values() for token in row} - ids.keys()


def add_entries(utts: dict[str, Any], additions: Sequence[Mapping[str, Any]], side: str) -> None:
    """Append one entry to each utterance's `side`, input or output, from the fields in `additions`."""
    for key, utterance in utts.items():
        fields: dict[str, Any] = {}
        for addition in additions:
            require(key in addition, f"'{key}' is in the manifest, but not in what is to be added. Add it there.")
            fields |= addition[key]
        entry = {"name": f"{'input' if side == 'input' else 'target'}{len(utterance[side]) + 1}"}
        sizes = [fields.pop(name) for name in ("ilen", "idim", "olen", "odim") if name in fields]
        shape = [int(size) for size in re.findall(r"\d+", str(fields.pop("shape", sizes)))]
        utterance[side].append(entry | fields | {"shape": shape})
