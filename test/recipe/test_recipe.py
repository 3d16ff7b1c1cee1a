"""run.sh and Recipe, on the toy speaker."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import torch
from support import ROOT, bare_recipe, command, edit_config, example, run_recipe, same_weights, write_own_corpus

from espnet_lite import Recipe, UserError, Voice, checkpoint
from espnet_lite.config import PRESETS, preset_names
from espnet_lite.data.tables import read_table
from espnet_lite.files import write_json, write_lines
from espnet_lite.recipe import sizing
from espnet_lite.recipe.options import RecipeOptions

EXP, QUICK = "exp/slt_phn_train_fastspeech", {"asr_model": "none", "precision": "float32"}


def steps(output):
    return [line.split("] ", 1)[1] for line in output.splitlines() if line.startswith("[")]


def test_all_stages_ran_and_the_voice_learnt(toy):
    assert {step[6] for step in steps(toy.output)} == set("01234567") and not any(": " in s for s in steps(toy.output))
    assert toy.output.count("there is no GPU") == (not torch.cuda.is_available())
    scores, log = (json.loads((toy.exp / name).read_text()) for name in ("results.json", "results/log"))
    # Against another toy sentence, a recording is about 3 dB away.
    assert 0 < scores["vocoded recordings"]["mcd"] < scores["synthesis"]["mcd"] < 1.4
    assert log[-1]["validation/main/l1_loss"] < 0.15
    entry = next(iter(json.loads(toy.manifest("eval").read_text())["utts"].values()))
    assert {item["name"] for item in entry["input"]} == {"input1", "pitch", "energy", "durations"}


def test_what_is_scored_is_what_the_voice_says(copy):
    texts, manifest = read_table(copy / "data/slt_eval/text"), copy / "dump/slt_phn_eval/data.json"
    content = json.loads(manifest.read_text())
    key = next(iter(texts))
    texts[key] = content["utts"][key]["output"][0]["text"] = "Sea moon. Fish lamp."  # the voice says these one by one
    manifest.write_text(json.dumps(content))
    edit_config(copy / "conf/decode.yaml", fastspeech_alpha=1.2, seed=5)
    voice = Voice.load(Recipe(copy).run(4, **QUICK))
    for key, text in texts.items():
        scored = soundfile.read(next(copy.glob(f"{EXP}/outputs_*/eval/wav/{key}.wav")))[0]
        np.testing.assert_allclose(scored, voice.say(text).samples, atol=1e-4)


def test_a_rerun_skips_all_and_a_changed_model_or_an_unheeded_option_stops(toy, copy):
    found = steps(run_recipe(copy, "--db-root", toy.corpus, *toy.options[2:]))
    assert len(found) == len(steps(toy.output)) and all(step.endswith(": up to date") for step in found)
    with pytest.raises(UserError, match=r"(?s)earlier stage.*n_mels: 80 -> 40"):
        Recipe(copy).run(3, n_mels=40)
    edit_config(copy / "conf/train_fastspeech.yaml", elayers=2)
    with pytest.raises(UserError, match="elayers: 1 -> 2"):
        Recipe(copy).run(3)


@pytest.mark.long
def test_another_vocoder_or_decode_config_overwrites_nothing(copy):
    def content():
        return [(copy / EXP / name).read_bytes() for name in ("voice/voice.json", "RESULTS.md", "report.html")]

    (copy / "other").mkdir()
    (copy / "other/decode.yaml").write_text("fastspeech-alpha: 2")
    before, recipe = content(), Recipe(copy)
    plain = recipe.run(4, **QUICK, vocoder_config="griffin_lim", griffin_lim_iters=1)
    slow = recipe.run(7, decode_config="other/decode.yaml")
    assert content() == before and (plain.parent / "RESULTS.md").is_file() and recipe.run(7) == copy / EXP / "voice"
    first, second = (json.loads((folder / "voice.json").read_text()) for folder in (plain, slow))
    assert (first["vocoder"]["type"], second["vocoder"]["type"]) == ("griffin_lim", "source_filter")
    assert (first["inference"]["fastspeech_alpha"], second["inference"]["fastspeech_alpha"]) == (1, 2)


@pytest.mark.long
def test_more_minutes_continue_a_finished_experiment(copy, capsys):
    def logs():
        return [json.loads((copy / name / "results/log").read_text()) for name in (EXP, "exp/slt_vocoder")]

    before, weights = logs(), checkpoint.load_weights(copy / EXP / "results/model.last1.avg.best")
    minutes = max(log[-1]["elapsed_time"] for log in before) / 60 + 0.1
    Recipe(copy).run(3, 3, minutes=minutes, **QUICK)
    for old, new in zip(before, after := logs()):
        assert new[: len(old)] == old and new[-1]["iteration"] > old[-1]["iteration"]
    assert after[0][len(before[0])]["main/l1_loss"] < 0.7 * before[0][0]["main/l1_loss"]  # it did not start afresh
    assert same_weights(checkpoint.load_weights(copy / EXP / "results/model.iter.300"), weights)
    Recipe(copy).run(3, 3, **QUICK)
    Recipe(copy).run(3, 3, minutes=minutes / 2, **QUICK)
    assert logs() == after and "stays as it is" in capsys.readouterr().out


@pytest.mark.long
def test_two_experiments_train_at_once_and_share_a_vocoder(toy, copy):
    shutil.rmtree(copy / "exp"), shutil.rmtree(copy / "dump")
    edit_config(copy / "conf/train_fastspeech.yaml", max_updates=100)
    environment = os.environ | {"ESPNET_LITE_VENV": sys.prefix}
    words = [copy / "run.sh", "--stage=1", *map(str, toy.options[2:])]
    runs = [
        subprocess.Popen([*words, f"--tag={tag}"], env=environment, stdout=subprocess.PIPE, text=True) for tag in "ab"
    ]
    outputs = "".join(run.communicate()[0] for run in runs)
    assert [run.returncode for run in runs] == [0, 0] and "waiting for another run" in outputs
    assert (copy / "exp/slt_vocoder/train.log").read_text().count("Training ") == 1
    assert same_weights(*(checkpoint.load_weights(copy / f"exp/slt_phn_{tag}/voice/model.safetensors") for tag in "ab"))


@pytest.mark.long
def test_the_whole_recipe_runs_with_two_processes_and_shows_their_progress(toy, copy, monkeypatch, capsys):
    shutil.rmtree(copy / "exp")
    shown = []
    monkeypatch.setattr("espnet_lite.progress.Progress.update", lambda self, done, remark="": shown.append(done))
    for name, updates in (("train_fastspeech", 200), ("vocoder", 30)):
        edit_config(copy / f"conf/{name}.yaml", cpu_processes=2, max_updates=updates, report_interval_iters=10)
    assert Voice.load(Recipe(copy).run(3, ngpu=0, **QUICK)).say("Moon.").samples.std() > 0.003
    assert "weights on 2 x cpu" in (copy / EXP / "train.log").read_text() and len({n for n in shown if n > 30}) >= 3


@pytest.mark.long
def test_the_model_and_the_vocoder_of_the_manual_go_through_the_recipe(toy, copy, tmp_path, monkeypatch, capsys):
    for page, code, config in (("own-model.md", "my_model", "my"), ("own-vocoder.md", "my_vocoder", "my_vocoder")):
        for text, name in zip(example(page), (f"{code}.py", f"conf/{config}.yaml")):
            (copy / name).write_text(text)
    (copy / "conf/decode_4.yaml").write_text("n-steps: 4")
    options = *toy.options[2:], "--stage", 3, "--train-config", "conf/my.yaml", "--decode-config", "conf/decode_4.yaml"
    assert "warning" not in run_recipe(copy, *options)
    assert "warning" not in run_recipe(copy, *options, "--vocoder-config", "conf/my_vocoder.yaml")
    usual, own = copy / "exp/slt_phn_my", next(copy.glob("exp/slt_phn_my/outputs_*_my_vocoder"))
    assert json.loads((usual / "voice/voice.json").read_text())["vocoder"]["type"] == "source_filter"
    for folder, most in ((usual, 1.6), (own, 2.6)):  # the manual's vocoder whispers; other words would be 3 dB away
        assert json.loads((folder / "results.json").read_text())["synthesis"]["mcd"] < most

    monkeypatch.chdir(copy)
    monkeypatch.setattr("sys.path", list(sys.path))
    words = "say", own / "voice", "Moon.", "-o", tmp_path / "a.wav", "--model-module", "my_model:MyModel"
    assert command(*words) == 1 and "--vocoder-module my_vocoder:MyVocoder" in capsys.readouterr().err
    assert command(*words, "--vocoder-module", "my_vocoder:MyVocoder", "--n-steps", 1) == 0
    voice = Voice.load(own / "voice", model_module="my_model:MyModel", vocoder_module="my_vocoder:MyVocoder")
    packed, four, one = (voice.say("Moon.", **given).samples for given in ({}, {"n_steps": 4}, {"n_steps": 1}))
    assert np.array_equal(packed, four) and not np.allclose(one, four, atol=1e-3)
    np.testing.assert_allclose(soundfile.read(tmp_path / "a.wav")[0], one, atol=1e-4)
    with (copy / "my_model.py").open("a") as file:
        file.write("# edited")
    assert "my_model.py changed" in run_recipe(copy, *options, "--stage", 7)


@pytest.mark.long
def test_variants_live_side_by_side_in_hdf5_too(toy, copy):
    edit_config(copy / "conf/train_fastspeech.yaml", max_updates=3, use_pitch="false")
    options = "--trans_type", "char", "--filetype", "hdf5", "--vocoder-config", "griffin_lim", "--nj", 3
    espnet1s = "--backend", "pytorch", "--verbose", 1, "--n_average", 2, "--N", 2
    output = run_recipe(copy, *toy.options[2:], *options, *espnet1s, "--stage", 1)
    assert "filetype: 'mat' -> 'hdf5'" in output and "main/loss=" in output
    assert not list(copy.glob("dump/slt_raw/*/*.ark")) and list(copy.glob("exp/slt_char_*/outputs_model.last2.*"))
    assert sorted(path.parent.name[:8] for path in copy.glob("exp/*/voice")) == ["slt_char", "slt_phn_"]


def test_a_data_script_serves_a_new_corpus_and_the_users_own_commands_run(tmp_path):
    texts = write_own_corpus(tmp_path / "takes", 12)
    recipe = bare_recipe(tmp_path / "r", "corpus=mine", "reader=ann # who speaks")
    (tmp_path / "r/local").mkdir()
    (tmp_path / "r/local/data.sh").write_text(
        """mkdir -p data/all; tr '|' ' ' < "$1/t.csv" > data/all/text
        awk -v d="$1" '{print $1, d "/wav/" $1 ".wav"}' data/all/text > data/all/wav.scp
        awk -v s="$reader" '{print $1, s}' data/all/text > data/all/utt2spk"""
    )
    with (tmp_path / "r/run.sh").open("a") as script:
        script.write('cp "${data}train/utt2spk" "${raw}.${reader}"\n')
    recipe.run(0, 1, db_root=tmp_path / "takes", reader="bob", dumpdir="feats", nj=1)
    assert read_table(tmp_path / "r/feats/raw.bob").items() < dict.fromkeys(texts, "bob").items()
    assert len(read_table(tmp_path / "r/feats/raw/train/feats.scp")) == 10


def test_every_input_of_stage_0_is_in_its_record(tmp_path):
    texts, recipe = write_own_corpus(tmp_path / "k", 6), bare_recipe(tmp_path / "r")
    (tmp_path / "k/wav.scp").write_text("".join(f"{key} cat {tmp_path}/k/wav/{key}.wav |\n" for key in texts))

    def prepared(name):
        recipe.run(0, 0, db_root=tmp_path / "k", transcript=tmp_path / "fixed.txt", allow_pipes=True)
        return {key: value for path in tmp_path.glob(f"r/data/*/{name}") for key, value in read_table(path).items()}

    for word in ("Sea", "Moon"):
        (tmp_path / "fixed.txt").write_text("".join(f"{key} {word} {key}\n" for key in texts))
        assert prepared("text")["a000"] == f"{word} a000"
    soundfile.write(tmp_path / "k/wav/a000.wav", np.full(8000, 0.1), 16000)
    assert prepared("utt2dur")["a000"] == "0.500"


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--stge", 1], 2, "--stge is not an option. Did you mean '--stage'"),
        (["--corpus", "x"], 2, "not an option"),
        (["--stage", "x"], 1, "invalid int value: 'x'"),
        (["--fmax", 9000], 1, "at most 8000"),
        (["--teacher", "exp/none/results"], 1, "no finished experiment"),
        (["--help"], 0, "--spk"),
    ],
)
def test_options_are_checked_before_any_work(toy, options, status, message):
    output = run_recipe(toy.recipe, *options, status=status)
    assert message in output and "stage 0," not in output


def test_any_assignment_in_run_sh_is_a_default_and_the_environment_is_not(toy, copy, monkeypatch):
    monkeypatch.setenv("tag", "inherited")
    monkeypatch.setenv("spk", "slt bdl")
    script = copy / "run.sh"
    script.write_text(script.read_text().replace("spk=slt #", 'spk="slt bdl" #'))
    assert Recipe(copy).run(-1, -1, spk="slt", db_root=toy.corpus) == copy / EXP / "voice"
    assert "(default: slt bdl)" in " ".join(run_recipe(copy, "--help").split())


@pytest.mark.parametrize("name", [name for name in preset_names() if "train_" in name])
def test_every_preset_is_valid_and_a_fault_in_one_is_found(tmp_path, name):
    recipe = bare_recipe(tmp_path)
    assert recipe.run(-1, -1, train_config=name) == tmp_path / f"exp/phn_{name.split('/')[-1]}/voice"
    (tmp_path / "bad.yaml").write_text(f"base: {name}\nlr: -1")
    with pytest.raises(UserError, match=r"bad\.yaml: lr must be at least 0"):
        recipe.run(-1, -1, train_config="bad.yaml")


def test_each_recipe_has_a_config_of_its_own_for_each_preset():
    for recipe in set(ROOT.glob("egs/*/tts1")) - {ROOT / "egs/base/tts1"}:  # that one makes the pretrained voice
        found = {path: path.read_text().split()[1] for path in recipe.glob("conf/**/*.yaml") if not path.is_symlink()}
        assert found == {recipe / f"conf/{name}.yaml": name for name in preset_names() if not name.startswith("base/")}


def test_enough_speech_and_time_get_the_large_networks_and_a_run_keeps_its_size(copy, monkeypatch):
    monkeypatch.setattr(sizing, "usable_cores", lambda: 2)
    config, record = copy / "other/train_fastspeech.yaml", copy / "other/.record"
    write_lines(config, ["base: train_fastspeech", "minutes: 3"])

    def chosen(minutes, ngpu=0):
        manifest = copy / "dump/slt_phn_train/data.json"
        return sizing.large_config(str(config), record, minutes, str(manifest), RecipeOptions(ngpu=ngpu))

    assert not chosen(600)
    monkeypatch.setattr(sizing, "LEAST_HOURS", 0.001)
    assert chosen(600) == chosen(15, 1) == str(PRESETS / "train_fastspeech_large.yaml") and not chosen(15)
    write_json(record, {"settings": {}})
    assert not chosen(600)
    write_json(record, {"settings": {"large": True}})
    assert chosen(1)
    record.unlink()
    edit_config(config, adim=64)
    assert not chosen(600)


def test_a_dump_keeps_swiftf0_until_the_other_tracker_is_named(copy):
    def tracker(**given):
        Recipe(copy).run(1, 1, **given)
        return json.loads((copy / "dump/slt_raw/.record").read_text())["settings"]["pitch_tracker"]

    assert [tracker(), tracker(pitch_tracker="swiftf0"), tracker()] == ["quick", "swiftf0", "swiftf0"]
    assert tracker(pitch_tracker="quick") == "quick"


def test_a_copy_of_run_sh_runs_its_own_commands(copy):
    (copy / "mine.sh").write_text((copy / "run.sh").read_text() + 'echo "mine: ${exp}"\n')
    (copy / "mine.sh").chmod(0o755)
    assert f"mine: {EXP}" in run_recipe(copy, "--stage", 2, "--stop-stage", 2, script="mine.sh")
