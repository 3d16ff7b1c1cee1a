import argparse
import json

import pytest
import torch

from espnet_lite import Voice, checkpoint
from espnet_lite.bin import tts_train
from espnet_lite.config import PRESETS, Parser
from espnet_lite.corpus.settings import features_at
from espnet_lite.models import FeedForwardTransformer
from espnet_lite.text.spec import TextSpec
from espnet_lite.training import vocoder
from espnet_lite.training.adaptation import AUTO, SHIPPED, BaseVoice
from espnet_lite.training.log import TrainingLog


def test_the_shipped_voice_is_small_and_speaks():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 20e6
    speech = Voice.load(SHIPPED).say("The north wind and the sun had a quarrel.", speaker="kathleen100")
    assert 1.5 < len(speech.samples) / speech.sample_rate < 5 and speech.samples.std() > 0.005


@pytest.mark.parametrize(
    ("flags", "pretrained"), [([], True), (["--init-from=none"], False), (["--dlayers=1"], False)], ids=str
)
def test_the_default_model_starts_from_it_where_it_fits(toy, tmp_path, monkeypatch, flags, pretrained):
    monkeypatch.setattr(TrainingLog, "plot", lambda self: None)
    data = [f"--train-json={toy.manifest('dev')}", f"--valid-json={toy.manifest('dev')}", f"--outdir={tmp_path}"]
    quick = ["--max-updates=1", "--lr=0", "--precision=float32", "--num-save-attention=0"]
    assert tts_train.main([f"--config={PRESETS}/train_fastspeech.yaml", *data, *quick, *flags]) == 0
    ours, theirs = (checkpoint.load_weights(p) for p in (tmp_path / "model.loss.best", SHIPPED / "model.safetensors"))
    assert torch.equal(ours["feat_out.weight"], theirs["feat_out.weight"].float()) == pretrained
    # Nothing names or selects the speakers that it learnt from.
    assert json.loads((tmp_path / "model.json").read_text())[2]["speakers"] == []
    assert not any(name.startswith("speakers.") for name in ours)


@pytest.mark.parametrize(
    "text", [TextSpec("phn", "zh", tokens=["a", "b"]), TextSpec("char", "en", tokens=["a", "b"])], ids=["zh", "letters"]
)
def test_a_model_of_other_tokens_takes_all_but_their_vectors(text):
    base = BaseVoice.read(AUTO)
    options = base.model_options() | {"n_tones": text.n_tones, "token_traits": None, "use_token_traits": False}
    model = FeedForwardTransformer(text.idim, 80, argparse.Namespace(**options))
    before = {name: value.clone() for name, value in model.state_dict().items()}
    assert base.offer_model(model, features_at(22050), text, []) and not base.reads(text)
    theirs = checkpoint.load_weights(SHIPPED / "model.safetensors")
    for name, value in model.named_parameters():
        is_own = name.startswith(("embed.", "tones.", "discriminator.tokens."))
        assert torch.equal(value, before[name] if is_own else theirs[name].float()), name


@pytest.mark.parametrize(
    ("rate", "flags", "pretrained"),
    [(16000, [], True), (22050, [], True), (44100, [], True), (8000, [], False), (22050, ["--width=8"], False)],
)
def test_the_default_vocoder_starts_from_it_where_it_fits(rate, flags, pretrained):
    vocoder.add_arguments(parser := Parser())
    made, settings = vocoder.untrained(
        features_at(rate), parser.parse_args([f"--config={PRESETS}/vocoder.yaml", *flags])
    )
    assert bool(made.out.weight.any()) == bool(settings["starting voice"]) == pretrained
    assert made.out.weight.abs().max() < 10
