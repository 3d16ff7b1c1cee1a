import numpy as np
import pytest
from support import shared, tone

from espnet_lite import UserError
from espnet_lite.audio.io import Sound, read_sound
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.data import cmvn, pipes
from espnet_lite.data.archive import load_array, load_sound, write_archive
from espnet_lite.data.manifest import Manifest
from espnet_lite.data.tables import read_scp


def test_every_kaldi_archive_reads_as_kaldi_reads_it():
    folder = shared("reference/kaldi")
    expected, scps = np.load(folder / "expected.npz"), list(folder.glob("*.scp"))
    assert len(scps) == 10
    for scp in scps:
        for key, location in read_scp(scp).items():
            np.testing.assert_allclose(load_array(location), expected[f"{scp.stem}/{key}"], rtol=1e-6, atol=1e-5)


def test_statistics_and_normalising_equal_kaldis(tmp_path):
    folder = shared("reference/kaldi")
    matrices = {key: load_array(location) for key, location in read_scp(folder / "float_matrix.scp").items()}
    cmvn.write_cmvn(tmp_path / "cmvn.ark", cmvn.accumulate(matrices.values()))
    stats = cmvn.read_cmvn(tmp_path / "cmvn.ark")
    for name in ("global_cmvn.mat", "global_cmvn_text.mat"):
        np.testing.assert_allclose(stats, cmvn.read_cmvn(folder / name), rtol=1e-5, atol=1e-4)
    spec = FeatureSpec(n_mels=stats.shape[1] - 1).with_statistics(*cmvn.mean_and_std(stats))
    for key, matrix in matrices.items():
        np.testing.assert_allclose(
            spec.normalise(matrix), np.load(folder / "expected.npz")[f"normalised/{key}"], atol=1e-5
        )


def test_espnet1s_hdf5_and_manifests():
    folder = shared("reference/experiment")
    plain = read_scp(folder / "data/all/feats.scp")
    for key, location in read_scp(folder / "fbank/hdf5.scp").items():
        np.testing.assert_array_equal(load_array(location), load_array(plain[key]))
    for key, location in read_scp(folder / "wav/dev_hdf5.scp").items():
        np.testing.assert_array_equal(load_sound(location).samples, read_sound(folder / f"wav/{key}.wav").samples)
    forms = {"": {}, "_hdf5": {}, "_xvector": {"spemb": (512,)}, "_stft": {"stft": (83, 513)}}
    for form, second in forms.items():
        manifest = Manifest.read(folder / f"dump/dev/data{form}.json")
        shapes = {name: source.load().shape for name, source in manifest.utterances[0].inputs.items()}
        assert (manifest.idim, shapes) == (28, {"input1": (83, 80), **second})
    assert Manifest.read(folder / "dump/dev/data_text_only.json").utterances[0].token_ids[:3].tolist() == [1, 20, 24]


@pytest.mark.parametrize("filetype", ["mat", "hdf5"])
def test_round_trip_with_awkward_names(tmp_path, filetype):
    values = {key: np.random.default_rng(0).random((n + 1, 3), "f") for n, key in enumerate(["a", "a/b", "7", "é:1"])}
    with write_archive(tmp_path / "x: y" / "feats", filetype) as write:
        for key, value in values.items():
            write(key, value)
        write("sound", Sound(tone(200), 16000))
    table = read_scp(tmp_path / "x: y" / "feats.scp")
    for key, value in values.items():
        np.testing.assert_array_equal(load_array(table[key]), value)
    np.testing.assert_allclose(load_sound(table["sound"]).samples, tone(200), atol=1e-4)


@pytest.mark.parametrize("filetype", ["mat", "hdf5"])
def test_a_failed_archive_leaves_nothing(tmp_path, filetype):
    with pytest.raises(KeyError), write_archive(tmp_path / "feats", filetype) as write:
        write("a", np.zeros((2, 2), "f"))
        raise KeyError
    assert not list(tmp_path.iterdir())


def test_a_header_cannot_claim_more_than_the_file_holds(tmp_path):
    (tmp_path / "a.ark").write_bytes(b"a \0BFM \4\xff\xff\xff\x7f\4\xff\xff\xff\x7f")
    with pytest.raises(UserError, match=r"a.ark:2: cannot be read"):
        load_array(f"{tmp_path}/a.ark:2")


def test_commands_run_only_when_allowed(tmp_path):
    location = f"touch {tmp_path}/ran; echo oops >&2; false |"
    for load in (load_array, load_sound):
        with pytest.raises(UserError, match="--allow-pipes"):
            load(location)
    assert not (tmp_path / "ran").exists()
    pipes.allow()
    with pytest.raises(UserError, match="status 1: oops"):
        load_sound(location)
