import dataclasses
import functools
import itertools
import json
import math
import re
import subprocess
import sys
import types

import pytest
import torch
from support import same_weights

from espnet_lite import checkpoint
from espnet_lite.bin import tts_train
from espnet_lite.models import FeedForwardTransformer
from espnet_lite.training import trials
from espnet_lite.training.length import Workload
from espnet_lite.training.log import TrainingLog
from espnet_lite.training.optimiser import rate_factor
from espnet_lite.training.options import OptimiserOptions, RunOptions
from espnet_lite.training.resume import State

SMALL = "--model-module fastspeech --adim 8 --ddim 8 --elayers 1 --dlayers 1 --eunits 8 --dunits 8 --postnet-layers 1"
SMALL += " --duration-predictor-chans 8 --batch-size 7 --epochs 3 --patience 0 --num-save-attention 0"


@pytest.fixture
def train(toy, monkeypatch):
    """Plots are slow, so they are drawn only where a test asks."""

    def run(outdir, flags="", model=SMALL, plots=False):
        with monkeypatch.context() as patch:
            if not plots:
                patch.setattr(TrainingLog, "plot", lambda self: None)
            data = ("--train-json", toy.manifest("train"), "--valid-json", toy.manifest("dev"), "--outdir", outdir)
            return tts_train.main([*map(str, data), "--precision", "float32", *model.split(), *flags.split()])

    return run


def final(outdir):
    return checkpoint.load_weights(outdir / "model.last1.avg.best")


def log(outdir):
    return [
        {k: v for k, v in entry.items() if k != "elapsed_time"} for entry in json.loads((outdir / "log").read_text())
    ]


def sabotage(monkeypatch, calls, fault):
    """Apply `fault` to the keywords of these training batches, counted from 1."""
    forward, count = FeedForwardTransformer.forward, [0]

    def patched(self, **batch):
        count[0] += self.training
        return forward(self, **(fault(batch) if self.training and count[0] in calls else batch))

    monkeypatch.setattr(FeedForwardTransformer, "forward", patched)


def interrupt(batch):
    raise KeyboardInterrupt


def test_a_run_writes_what_espnet1_does(train, tmp_path):
    flags = f"--epochs 2 --eval-interval-epochs 2 --num-save-attention 1 --n-average 2 --tensorboard-dir {tmp_path}/tb"
    assert train(tmp_path, flags + " --use-energy false --resume --backend pytorch -N 0", plots=True) == 0
    names = "model.json log snapshot.ep.1 snapshot.ep.2 model.loss.best loss.png all_loss.png pitch_loss.png"
    assert all((tmp_path / name).exists() for name in names.split())
    assert list(tmp_path.glob("att_ws/*.encoder.0.ep.2.png")) and list(tmp_path.glob("tb/events*"))
    assert {"main/loss", "validation/main/l1_loss", "epoch", "iteration"} <= log(tmp_path)[-1].keys()
    _, odim, options = json.loads((tmp_path / "model.json").read_text())
    assert odim == 80 and options["f0_mean"] == pytest.approx(125, rel=0.1)
    weights = [checkpoint.load_weights(tmp_path / n)["feat_out.weight"] for n in ("snapshot.ep.1", "snapshot.ep.2")]
    torch.testing.assert_close(
        checkpoint.load_weights(tmp_path / "model.last2.avg.best")["feat_out.weight"], sum(weights) / 2
    )


@pytest.mark.parametrize(
    "flags",
    [
        "--save-interval-minutes 0 --accum-grad 2 --ema-decay 0.9",
        "--opt noam --num-iter-processes 1",
        "--opt muon --prosody-flow-chans 32 --adversarial-share 0.9 --discriminator-width 8",
    ],
)
def test_an_interrupted_run_continues_exactly(train, tmp_path, monkeypatch, flags):
    flags += " --batch-jitter 0.1 --report-interval-iters 2"
    assert train(tmp_path / "whole", flags) == 0
    sabotage(monkeypatch, {4, 12}, interrupt)
    assert [train(tmp_path / "broken", flags) for _ in range(3)] == [130, 130, 0]
    assert same_weights(final(tmp_path / "whole"), final(tmp_path / "broken"))
    assert log(tmp_path / "whole") == log(tmp_path / "broken")


def test_a_damaged_snapshot_is_passed_over_and_other_settings_are_refused(train, tmp_path, caplog, capsys):
    assert train(tmp_path / "run") == 0
    whole = final(tmp_path / "run")
    (tmp_path / "run/snapshot.ep.3").write_bytes((tmp_path / "run/snapshot.ep.3").read_bytes()[:5000])
    assert train(tmp_path / "run") == 0
    assert "snapshot.ep.3" in caplog.text and same_weights(final(tmp_path / "run"), whole)
    description = (tmp_path / "run/model.json").read_text()
    assert train(tmp_path / "run", "--adim 4") == 1
    assert "adim: 8 -> 4" in capsys.readouterr().err and (tmp_path / "run/model.json").read_text() == description
    assert train(tmp_path / "run", "--adim 4 --if-changed restart --epochs 1") == 0
    assert same_weights(final(tmp_path / "run.old1"), whole)


def test_resuming_an_earlier_snapshot_does_not_average_the_later_ones(train, tmp_path):
    assert train(tmp_path) == train(tmp_path, f"--resume {tmp_path}/snapshot.ep.1 --epochs 2") == 0
    assert same_weights(final(tmp_path), checkpoint.load_weights(tmp_path / "snapshot.ep.2"))


def test_bad_updates_are_skipped_and_then_stop_the_run(train, tmp_path, monkeypatch, caplog, capsys):
    sabotage(
        monkeypatch,
        {2, *range(16, 40)},
        lambda batch: batch | {"ys": batch["ys"] * math.nan, "ps": batch["ps"] * math.inf},
    )
    assert train(tmp_path / "once") == 0
    assert re.search(r"Update 2 was skipped.*slt_a0", caplog.text)
    assert all(value.isfinite().all() for value in final(tmp_path / "once").values())
    assert train(tmp_path / "always") == 1 and "10 updates in a row" in capsys.readouterr().err


def test_running_out_of_memory_names_the_setting(train, tmp_path, monkeypatch, capsys):
    def fault(batch):
        raise torch.OutOfMemoryError

    sabotage(monkeypatch, {1}, fault)
    assert train(tmp_path) == 1 and re.search(r"Lower --batch-size.*\d+ frames", capsys.readouterr().err)


def test_early_stopping_keeps_the_best(train, tmp_path):
    assert train(tmp_path, "--lr 0 --postnet-layers 0 --epochs 9 --patience 2 --keep-snapshots 1") == 0
    assert [path.name for path in tmp_path.glob("snapshot.*")] == ["snapshot.ep.3"]


def test_accumulation_equals_a_larger_batch(train, tmp_path):
    rates = [
        f"--{key}-dropout-rate 0"
        for key in (
            "duration-predictor",
            *(f"transformer-{side}{part}" for side in ("enc", "dec") for part in ("", "-positional", "-attn")),
        )
    ]
    flags = " ".join([*rates, "--use-weighted-masking true --postnet-layers 0 --max-updates 1 --eps 1 --lr 1"])
    assert (
        train(tmp_path / "a", flags + " --batch-size 32")
        == train(tmp_path / "b", flags + " --batch-size 8 --accum-grad 4")
        == 0
    )
    torch.testing.assert_close(final(tmp_path / "a"), final(tmp_path / "b"))


def test_parts_can_be_taken_over_and_frozen(train, tmp_path):
    assert train(tmp_path / "a", "--epochs 1") == 0
    flags = f"--epochs 1 --seed 2 --enc-init {tmp_path}/a/snapshot.ep.1 --enc-init-mods encoder. --freeze-mods encoder."
    assert train(tmp_path / "b", flags) == 0
    first, second = final(tmp_path / "a"), final(tmp_path / "b")
    assert all(torch.equal(first[n], second[n]) == n.startswith("encoder.") for n in first if n.endswith("weight"))


def test_learning_rates():
    noam = OptimiserOptions(opt="noam", transformer_warmup_steps=100)
    assert [rate_factor(noam, n, 0, 4) for n in (50, 100, 400)] == pytest.approx([0.025, 0.05, 0.025])
    linear = OptimiserOptions(lr=1, lr_schedule="linear", warmup_updates=4)
    assert [rate_factor(linear, n, 100, 0) for n in (1, 51, 100)] == pytest.approx([0.25, 0.5, 0.01])


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_only_device_cuda_insists_on_a_gpu(train, tmp_path, capsys):
    assert train(tmp_path, "--device cuda") == 1 and "finds no GPU" in capsys.readouterr().err


def test_the_moving_average_is_what_is_kept_and_leaves_training_alone(train, tmp_path):
    flags = "--max-updates 3 --save-interval-iters 1 --lr 0.1"
    assert train(tmp_path / "plain", flags) == train(tmp_path / "ema", f"{flags} --ema-decay 0.2") == 0
    second, third = (checkpoint.load(tmp_path / f"ema/snapshot.iter.{n}") for n in (2, 3))
    assert same_weights(third["model"], final(tmp_path / "plain"))
    expected = 0.2 * second["ema"]["feat_out.weight"] + 0.8 * third["model"]["feat_out.weight"]
    for name in ("model.last1.avg.best", "model.loss.best"):
        torch.testing.assert_close(checkpoint.load_weights(tmp_path / "ema" / name)["feat_out.weight"], expected)


@pytest.mark.parametrize(("cost", "chosen"), [(3.0, "float32"), (0.95, "float32"), (0.6, "bfloat16")])
def test_a_timing_chooses_the_precision(monkeypatch, cost, chosen):
    clock = [0.0]
    monkeypatch.setattr(trials, "time", types.SimpleNamespace(monotonic=lambda: clock[0]))

    def update(precision, share):
        clock[0] += 0.1 * (cost if precision == "bfloat16" else 1)

    assert trials.quicker_precision(itertools.repeat(update)) == chosen
    assert trials.updates_in(1, itertools.repeat(update), "float32") == round(600 / trials.OVERHEAD)


def test_the_timing_leaves_no_trace_and_a_resumed_run_keeps_its_choice(train, tmp_path, monkeypatch):
    choices, timed = iter(["float32", "bfloat16"]), trials.quicker_precision
    monkeypatch.setattr("espnet_lite.devices.has_bfloat16", lambda device: True)
    monkeypatch.setattr(trials, "quicker_precision", lambda *given: timed(*given) and next(choices))
    monkeypatch.setattr(trials, "MOST_TRIALS", 4)
    assert train(tmp_path / "told") == train(tmp_path / "auto", "--precision auto --epochs 1") == 0
    assert train(tmp_path / "auto", "--precision auto") == 0 and next(choices) == "bfloat16"
    assert same_weights(final(tmp_path / "told"), final(tmp_path / "auto"))


@pytest.mark.long
def test_loader_processes_can_be_spawned(toy, tmp_path):
    script = (
        "import multiprocessing as m, sys; from espnet_lite.bin import cli, tts_train; m.set_start_method('spawn');"
    )
    flags = ["--num-iter-processes=1", "--max-updates=1", "--precision=float32"]
    model = [*SMALL.split(), f"--train-json={toy.manifest('train')}", f"--valid-json={toy.manifest('dev')}"]
    model += [f"--outdir={tmp_path}/model", "--keep-all-data-on-mem=true", *flags]
    vocoder = ["train-vocoder", *(f"{toy.recipe}/dump/slt_raw/{n}" for n in ("train", "dev")), f"{tmp_path}/v", *flags]
    subprocess.run(
        [sys.executable, "-c", f"{script} sys.exit(tts_train.main({model}) or cli.main({vocoder}))"], check=True
    )


def test_the_length_follows_the_corpus_the_start_and_the_device():
    run = RunOptions(hour_updates=2000, scratch_factor=1.5, gpu_merge=4)
    assert [Workload(hours, True).updates(run) for hours in (0.001, 0.25, 1, 4, 900)] == [400, 1000, 2000, 4000, 16000]
    assert Workload(0.25, True, forgets=True).updates(run) < 1000 < Workload(0.25).updates(run) == 1500
    assert [Workload(hours, True).merged_on_gpu(run) for hours in (0.01, 0.25, 9)] == [1, 2, 4]
    assert 500 < Workload(1, True).updates(run, 4) < 1000
    for own, updates, merged in (({"max_updates": 7}, 7, 1), ({"epochs": 2}, None, 1), ({"minutes": 1.0}, None, 4)):
        given = dataclasses.replace(run, **own)
        assert (Workload().updates(given), Workload().merged_on_gpu(given)) == (updates, merged)


def test_a_run_that_began_with_merged_batches_goes_on_with_them(train, tmp_path, monkeypatch):
    sizes = []
    flags = "--epochs none --hour-updates 14 --save-interval-iters 1"
    with monkeypatch.context() as patch:
        patch.setattr("espnet_lite.training.resume.State", functools.partial(State, merged=2))
        sabotage(patch, range(99), lambda batch: sizes.append(len(batch["xs"])) or batch)
        assert train(tmp_path, flags) == 0
    unbroken = final(tmp_path)
    assert sizes == [10, 11, 11, 10]
    for number in (2, 3, 4):
        (tmp_path / f"snapshot.iter.{number}").unlink()
    assert train(tmp_path, flags) == 0 and same_weights(final(tmp_path), unbroken)


def test_minutes_do_not_keep_a_pretrained_model_on_a_small_corpus(train, toy, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(trials, "updates_in", lambda *given: 9)
    flags = "--minutes 1 --hour-updates 5 --epochs none"
    assert train(tmp_path / "new", flags) == 0 and log(tmp_path / "new")[-1]["iteration"] == 9
    monkeypatch.chdir(toy.exp)
    assert train(tmp_path / "adapted", flags, "--batch-size 4 --init-from voice") == 0
    assert log(tmp_path / "adapted")[-1]["iteration"] == 3 and "stops after 3 updates" in caplog.text
