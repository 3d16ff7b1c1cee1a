"""Two toy speakers, a low and a high one, through the recipe."""

import numpy as np
import pytest
from support import command, copy_recipe, edit_config, run_recipe, write_toy_corpus

from espnet_lite import Recipe, Voice, checkpoint
from espnet_lite.audio.pitch import track_pitch
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.bin import tts_decode, tts_train
from espnet_lite.data.archive import write_archive
from espnet_lite.recipe.options import RecipeOptions
from espnet_lite.recipe.teacher import teach_sets
from espnet_lite.training.log import TrainingLog

PITCHES = {"bdl": 110, "slt": 220}


pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    root = tmp_path_factory.mktemp("speakers")
    for name, hz in PITCHES.items():
        write_toy_corpus(root, 12, name, hz)
    recipe = copy_recipe("arctic", root)
    sizes = dict.fromkeys(["adim", "ddim", "eunits", "dunits"], 24)
    edit_config(recipe / "conf/train_fastspeech.yaml", **sizes, elayers=1, dlayers=1, max_updates=120, warmup_updates=9)
    edit_config(recipe / "conf/vocoder.yaml", width=8, layers=1, max_updates=2)
    run_recipe(recipe, "--db-root", root, "--spk", "slt bdl", "--stop-stage", 3)
    return recipe


def test_each_speaker_keeps_its_own_pitch(recipe, tmp_path, capsys):
    model, vocoder = (
        recipe / "exp/slt_bdl_phn_train_fastspeech/results/model.loss.best",
        recipe / "exp/slt_bdl_vocoder/results",
    )
    assert command("pack", model, tmp_path / "voice", "--vocoder", vocoder) == 0
    voice = Voice.load(tmp_path / "voice")
    for name, hz in PITCHES.items():
        f0 = track_pitch(voice.say("Moon palm nose.", speaker=name).samples, FeatureSpec(fs=16000))
        assert np.median(f0[f0 > 0]) == pytest.approx(hz, rel=0.05)
    assert command("say", tmp_path / "voice", "Moon.", "--speaker", "sly", "-o", tmp_path / "a.wav") == 1
    assert "It has: bdl, slt" in capsys.readouterr().err


@pytest.mark.parametrize("vectors", [False, True])
@pytest.mark.parametrize("model", ["tacotron2", "transformer"])
def test_attention_models_take_a_table_or_vectors_and_resume_their_schedules(
    recipe, tmp_path, monkeypatch, model, vectors
):
    monkeypatch.chdir(recipe)
    monkeypatch.setattr(TrainingLog, "plot", lambda self: None)
    with write_archive(tmp_path / "spembs") as write:
        write("bdl", np.array([1, 0, 2], "f"))
        write("slt", np.array([0, 3, 1], "f"))
    Recipe(recipe).run(2, 2, spk="slt bdl", spembs=tmp_path / "spembs.scp" if vectors else None)
    dump = "dump/slt_bdl_phn_" + "spembs_" * vectors
    flags = f"--config conf/train_{model}.yaml --train-json {dump}train/data.json --valid-json {dump}dev/data.json"
    flags += f" --outdir {tmp_path}/exp --lr-schedule constant --num-save-attention 0 --use-speaker-embedding {vectors}"
    flags += " --reduction-factor-schedule [[0,4],[1,3],[3,2]] --drop-n-heads-schedule [[0,0],[1,2]]" * (
        model == "transformer"
    )
    for updates, constants in ((2, [3, 2]), (4, [2, 2])):
        assert tts_train.main([*flags.split(), f"--max-updates={updates}", "--batch-frames-out=400"]) == 0
        weights = checkpoint.load_weights(tmp_path / "exp/model.last1.avg.best")
        assert model != "transformer" or weights["constants"].tolist() == constants
    assert any("speakers.table" in name for name in weights) != vectors
    decoding = f"--json {dump}eval/data.json --model {tmp_path}/exp/model.loss.best --out {tmp_path}/out/feats"
    assert tts_decode.main([*decoding.split(), "--max-length=12", "--num-save-attention=0"]) == 0
    teach_sets(
        RecipeOptions(teacher=f"{tmp_path}/exp/model.loss.best", decode_config="conf/decode.yaml"), dump, f"{tmp_path}/"
    )
    assert (
        command("pack", tmp_path / "exp/model.loss.best", tmp_path / "voice", "--maxlenratio=1.2", "--threshold=2") == 0
    )
    assert "length limit of 12 frames" in Voice.load(tmp_path / "voice").say("Moon.").problems[0]
    low, high = (Voice.load(tmp_path / "voice").say("Moon.", speaker=name).samples for name in PITCHES)
    assert not np.array_equal(low, high)
