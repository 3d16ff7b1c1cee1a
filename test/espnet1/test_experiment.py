"""ESPnet1's own files, from ../shared/reference/experiment."""

import json
import shutil

import numpy as np
import pytest
import torch
from support import command, shared

from espnet_lite import Voice, checkpoint
from espnet_lite.bin import espnet1, tts_decode, tts_train
from espnet_lite.data.archive import load_array
from espnet_lite.data.tables import read_scp

RESULTS = "exp/train_pytorch_tiny/results"
DECODED = "exp/train_pytorch_tiny/outputs_model.loss.best_decode"
FEATURES = "--fs 16000 --n_fft 1024 --n_shift 256 --n_mels 80 --fmin 80 --fmax 7600"
IMPORT = f"--dict data/lang_1char/train_units.txt --cmvn data/train/cmvn.ark --trans_type char {FEATURES}"


@pytest.fixture(autouse=True)
def _in_the_experiment(monkeypatch):
    monkeypatch.chdir(shared("reference/experiment"))


def assert_same(ours, theirs, atol=1e-4):
    ours, theirs = read_scp(ours), read_scp(theirs)
    assert list(ours) == list(theirs) != []
    for key in ours:
        np.testing.assert_allclose(load_array(ours[key]), load_array(theirs[key]), atol=atol, rtol=0, strict=True)


def decode(out, model="model.loss.best", form=""):
    flags = f"--config conf/decode.yaml --json dump/dev/data{form}.json --num-save-attention 0".split()
    return tts_decode.main([*flags, "--model", model if "/" in model else f"{RESULTS}/{model}", "--out", str(out)])


@pytest.mark.parametrize(
    ("model", "form"),
    [
        ("model.loss.best", ""),
        ("snapshot.ep.1", "_text_only"),
        ("model.legacy.best", "_hdf5"),
        ("snapshot.ep.1", "_xvector"),
    ],
)
def test_decoding_equals_espnet1s(tmp_path, model, form):
    assert decode(tmp_path / "feats", model, form) == 0
    for name in ("feats", "durations", "focus_rates"):
        assert_same(tmp_path / f"{name}.scp", f"{DECODED}/dev/{name}.scp")
    assert (tmp_path / "incomplete.txt").read_text().count("reached its length limit") == 2


def test_averaging_equals_espnet1s(tmp_path):
    snapshots = [f"{RESULTS}/snapshot.ep.{n}" for n in (3, 1, 2)]
    assert espnet1.main("average_checkpoints.py", ["--snapshots", *snapshots, "--num=2", f"--out={tmp_path}/m"]) == 0
    ours, theirs = (checkpoint.load_weights(path) for path in (tmp_path / "m", f"{RESULTS}/model.last2.avg.best"))
    torch.testing.assert_close(*({k: v for k, v in w.items() if v.is_floating_point()} for w in (ours, theirs)))


def test_a_moved_model_needs_neither_its_starting_weights_nor_every_option(tmp_path, capsys):
    shutil.copy(f"{RESULTS}/snapshot.ep.1", tmp_path / "renamed")
    with open(f"{RESULTS}/model.json") as file:
        idim, odim, options = json.load(file)
    del options["output_activation"]

    def attempt(**changes):
        (tmp_path / "model.json").write_text(json.dumps([idim, odim, options | changes]))
        return decode(tmp_path / "out", f"{tmp_path}/renamed"), capsys.readouterr().err

    assert attempt(pretrained_model="gone")[0] == 0
    assert_same(tmp_path / "out.scp", f"{DECODED}/dev/feats.scp")
    status, message = attempt(adim=10, dlayers=1)
    assert status == 1 and "dec.att.mlp_enc.weight" in message and "dec.lstm.1.cell.weight_ih" in message
    status, message = attempt(model_module="espnet.nets.pytorch_backend.e2e_tts_transformer:Transformer")
    assert status == 1 and "other networks" in message


def train(outdir, flags, manifest="dump/train/data.json"):
    common = f"--config conf/train.yaml --train-json {manifest} --precision float32 --num-save-attention 0"
    valid = "dump/dev/data.json" if "train/" in manifest else manifest
    return tts_train.main([*common.split(), "--valid-json", valid, "--outdir", str(outdir), *flags.split()])


def test_training_continues_a_snapshot_with_its_moments(tmp_path, caplog):
    assert train(tmp_path, f"--resume {RESULTS}/snapshot.ep.2") == 0
    assert "with Adam's state" in caplog.text
    assert [entry["iteration"] for entry in json.loads((tmp_path / "log").read_text())] == [1, 2, 3, 4, 5, 6]
    start, ours, theirs = (
        checkpoint.load_weights(path)["dec.feat_out.weight"]
        for path in (f"{RESULTS}/snapshot.ep.2", tmp_path / "snapshot.ep.3", f"{RESULTS}/snapshot.ep.3")
    )
    assert (ours - theirs).norm() < 0.4 * (start - theirs).norm()


@pytest.mark.parametrize(
    ("form", "flags", "found"),
    [
        ("xvector", "--use-speaker-embedding true", {"spk_embed_dim": 512}),
        ("stft", "--use_cbhg true --use-second-target true", {"spc_dim": 513}),
        ("hdf5", f"--pretrained-model {RESULTS}/model.legacy.best --preprocess-conf {{}}", {"spc_dim": None}),
    ],
)
def test_training_on_each_form_of_manifest(tmp_path, form, flags, found):
    (tmp_path / "cmvn.yaml").write_text("process:\n- {type: cmvn, stats: data/train/cmvn.ark, norm_vars: true}")
    assert train(tmp_path, flags.format(tmp_path / "cmvn.yaml") + " --epochs 1", f"dump/dev/data_{form}.json") == 0
    assert json.loads((tmp_path / "model.json").read_text())[2].items() >= found.items()
    if form == "hdf5":  # normalised on loading, so the pretrained model does as well as it did in ESPnet1
        assert json.loads((tmp_path / "log").read_text())[-1]["validation/main/loss"] < 5.5


def test_an_imported_voice_reads_text_as_the_experiment_did(tmp_path, capsys):
    assert command("import", "exp/train_pytorch_tiny", "-o", tmp_path / "voice", *IMPORT.split()) == 0
    voice = Voice.load(tmp_path / "voice")
    with open("dump/train/data.json") as file:
        for entry in json.load(file)["utts"].values():
            assert " ".join(next(voice.read(entry["output"][0]["text"])).tokens) == entry["output"][0]["token"]
    assert command("say", tmp_path / "voice", "Keep an eye on him.", "-o", tmp_path / "a.wav") == 1
    assert (tmp_path / "a.wav").exists() and "length limit" in voice.say("Keep.").problems[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("--n_shift 256", ""), "required: --n-shift"),
        (("--n_mels 80", "--n_mels 40"), "frames have 80 bins"),
        (("char --fs", "phn --fs"), "ARPAbet"),
        (("data/train/cmvn.ark", "../kaldi/global_cmvn.mat"), "the model gives 80"),
    ],
)
def test_import_guesses_nothing(tmp_path, capsys, change, message):
    assert command("import", RESULTS, "-o", tmp_path / "voice", *IMPORT.replace(*change).split()) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "voice").exists()


def test_the_tools_give_espnet1s_outputs(tmp_path, capsys):
    def tool(name, arguments):
        assert espnet1.main(name, arguments.format(tmp_path).split()) == 0

    tool(
        "compute-fbank-feats.py",
        FEATURES + " --normalize 16 --win_length --window hann scp:data/all/wav.scp ark,scp:{0}/f.ark,{0}/f.scp",
    )
    assert_same(tmp_path / "f.scp", "data/all/feats.scp")
    tool("dump.sh", "data/dev/feats.scp data/train/cmvn.ark log {}")
    assert_same(tmp_path / "feats.scp", "dump/dev/feats.scp", atol=0.03)
    tool(
        "apply-cmvn",
        "--norm-vars=true --reverse=true data/train/cmvn.ark "
        f"scp:{DECODED}/dev/feats.scp ark,scp:{{0}}/d.ark,{{0}}/d.scp",
    )
    assert_same(tmp_path / "d.scp", f"{DECODED}_denorm/dev/feats.scp")
    tool("data2json.sh", "--feat dump/dev/feats.scp --out {}/data.json data/dev data/lang_1char/train_units.txt")
    with open("dump/dev/data.json") as file:
        assert json.loads((tmp_path / "data.json").read_text()) == json.load(file)
    assert "became <unk>: , E Y r" in capsys.readouterr().err
