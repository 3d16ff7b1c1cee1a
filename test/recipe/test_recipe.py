"""The driver, on the toy speaker."""

import json
import shutil

import pytest
from support import ROOT, command, edit_config, run_recipe


@pytest.fixture
def copy(toy, tmp_path):
    """The finished recipe in another place."""
    shutil.copytree(toy.recipe.parents[2], tmp_path / "moved", symlinks=True)
    return tmp_path / "moved/egs/arctic/tts1"


def test_all_stages_ran_and_the_voice_learnt(toy):
    assert all(f"stage {stage}, " in toy.output for stage in range(8))
    assert toy.output.count("there is no GPU") <= 1
    scores = json.loads((toy.exp / "results.json").read_text())
    assert scores["recordings"]["mcd"] == 0
    assert scores["synthesis"]["mcd"] < 2 * scores["vocoded recordings"]["mcd"]
    entry = next(iter(json.loads(toy.manifest("eval").read_text())["utts"].values()))
    assert {item["name"] for item in entry["input"]} == {"input1", "pitch", "energy", "durations"}


def test_a_rerun_skips_all_and_a_changed_model_stops(toy, copy):
    options = "--db-root", toy.corpus, *toy.options[2:], "--stage", 1
    assert "making it" not in run_recipe(copy, *options)
    edit_config(copy / "conf/train_fastspeech.yaml", elayers=2)
    assert "elayers: 1 -> 2" in run_recipe(copy, *options, "--stage", 3, status=1)


@pytest.mark.long
def test_variants_live_side_by_side_in_hdf5_too(toy, copy):
    edit_config(copy / "conf/train_fastspeech.yaml", max_updates=3, use_pitch="false")
    options = "--trans_type", "char", "--filetype", "hdf5", "--vocoder-config", "griffin_lim", "--nj", 3
    output = run_recipe(copy, *toy.options[2:], *options, "--stage", 1)
    assert "filetype: 'mat' -> 'hdf5'" in output
    assert not list(copy.glob("dump/slt_raw/*/*.ark"))
    assert sorted(path.parent.name for path in copy.glob("exp/*/voice")) == [
        "slt_char_train_fastspeech",
        "slt_phn_train_fastspeech",
    ]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--stge", 1], 2, "--stge is not an option"),
        (["--corpus", "x"], 2, "not an option"),
        (["--stage", "x"], 1, "takes -1 to 7"),
        (["--fmax", 9000], 1, "at most 8000"),
        (["--help"], 0, "--spk"),
    ],
)
def test_options_are_checked_before_any_work(toy, options, status, message):
    output = run_recipe(toy.recipe, *options, status=status)
    assert message in output and "stage 0," not in output


@pytest.mark.parametrize(
    "config", sorted(ROOT.glob("egs/*/tts1/conf/**/train_*.yaml")), ids=lambda p: f"{p.relative_to(ROOT)}"
)
def test_every_shipped_config_is_valid(config, monkeypatch):
    monkeypatch.chdir(next(folder for folder in config.parents if folder.name == "tts1"))
    assert command("plan", "--train-config", config, "--decode-config", "conf/decode.yaml") == 0
