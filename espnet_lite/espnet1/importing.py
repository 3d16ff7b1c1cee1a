"""An ESPnet1 experiment to a voice. Its checkpoint says nothing of tokens or features, so the user must."""

import dataclasses
from pathlib import Path

from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.data import cmvn
from espnet_lite.data.archive import load_array
from espnet_lite.data.tables import read_scp
from espnet_lite.errors import UserError, require
from espnet_lite.models.description import Description
from espnet_lite.text.phones import PHONES, without_stress
from espnet_lite.text.spec import TextSpec, read_dictionary


def find_checkpoint(path: Path) -> Path:
    """`path` itself, or the model.loss.best of an experiment or of its results folder."""
    if not path.is_dir():
        return path
    for found in (path / "model.loss.best", path / "results" / "model.loss.best"):
        if found.is_file():
            return found
    raise UserError(f"{path} holds no results/model.loss.best. Name the checkpoint itself.")


def text_spec(description: Description, dictionary: Path, trans_type: str) -> TextSpec:
    spec = TextSpec(trans_type=trans_type, front_end="espnet1", tokens=read_dictionary(dictionary))
    require(
        spec.idim == description.idim,
        f"{dictionary} has {len(spec.tokens)} tokens, but the model was trained with {description.idim - 2}. "
        "Name the dictionary of its training set.",
    )
    long = [token for token in spec.tokens if len(token) > 1 and token[0] != "<"]
    if trans_type == "char":
        require(not long, f"{dictionary} holds '{''.join(long[:1])}', which is no character. Use --trans-type phn.")
    else:
        known = {without_stress(phone) for phone in PHONES}
        require(
            long and sum(without_stress(token).upper() in known for token in long) > len(long) / 2,
            f"{dictionary} does not hold ARPAbet phones. For characters, use --trans-type char.",
        )
    return spec


def feature_spec(description: Description, settings: FeatureSpec, statistics: Path) -> FeatureSpec:
    """Of what the model gives: with CBHG the STFT, which has statistics of its own."""
    cbhg = bool(description.options.get("use_cbhg"))
    require(
        settings.n_mels == description.odim,
        f"--n-mels is {settings.n_mels}, but the model's frames have {description.odim} bins. Use its run.sh's value.",
    )
    spec = dataclasses.replace(settings, n_mels=None, fmin=None, fmax=None) if cbhg else settings
    require(
        not cbhg or spec.dim == description.options["spc_dim"],
        f"--n-fft {spec.n_fft} gives {spec.dim} bins, but the model's CBHG gives {description.options.get('spc_dim')}. "
        "Use its run.sh's value.",
    )
    mean, std = cmvn.mean_and_std(cmvn.read_cmvn(statistics))
    require(
        len(mean) == spec.dim,
        f"{statistics} has {len(mean)} bins, but the model gives {spec.dim}. Name the training set's "
        + ("STFT statistics, data/<set>_stft/cmvn.ark." if cbhg else "cmvn.ark."),
    )
    return spec.with_statistics(mean, std)


def with_speakers(description: Description, scp: Path | None) -> Description:
    """The keys of `scp` become the names of the voice's speakers."""
    size = description.options.get("spk_embed_dim")
    require(size or not scp, "This model takes no speaker vectors. Leave --spembs out.")
    require(
        scp or not size, "This model needs speaker vectors. Pass --spembs with an scp of them, one for each speaker."
    )
    vectors = {name: load_array(location).ravel().tolist() for name, location in read_scp(scp).items()} if scp else {}
    for name, vector in vectors.items():
        require(len(vector) == size, f"{scp}: '{name}' has {len(vector)} values, but the model takes {size}.")
    return dataclasses.replace(description, options=description.options | {"speaker_vectors": vectors})
