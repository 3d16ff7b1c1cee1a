import argparse

import pytest
import torch
from tiny import UTTERANCES, batch, build

from espnet_lite import checkpoint
from espnet_lite.errors import UserError
from espnet_lite.layers.postfilter import Postfilter

MODELS = ["fastspeech", "tacotron2", "transformer"]


def loss(model):
    torch.manual_seed(0)
    return model(**batch(*UTTERANCES))


def frames(model):
    torch.manual_seed(0)
    return model.eval().inference(UTTERANCES[1]["xs"], argparse.Namespace(minlenratio=2, maxlenratio=2))[0]


def test_the_postfilter_restores_the_variance_that_smoothing_took():
    torch.manual_seed(0)
    real, contrast = torch.randn(4, 300, 6), Postfilter(6)
    torch.testing.assert_close(contrast(real[0]), real[0], atol=1e-5, rtol=0)
    smooth = 0.4 * real + 0.3 * (real.roll(1, 1) + real.roll(-1, 1)) / 2
    contrast.observe(smooth, real, torch.ones(4, 300, dtype=torch.bool))
    assert smooth.std() < 0.5 and contrast(smooth[0]).std() == pytest.approx(1, abs=0.12)
    assert (contrast(smooth[0]) - real[0]).std() < 0.65 * (smooth[0] - real[0]).std()


@pytest.mark.parametrize("name", MODELS)
def test_the_postfilter_learns_in_training_and_acts_only_at_synthesis(name):
    plain, filtered = (
        build(name, use_postfilter=on, postnet_layers=int(name == "transformer")).train() for on in (False, True)
    )
    for model in (plain, filtered) if name == "transformer" else ():
        model.postnet.norm.weight.data.mul_(0.3)  # untrained, this norm already gives the recordings' variance
    filtered.postfilter.running_variances.zero_()
    assert loss(plain) == loss(filtered)
    dull, sharp = frames(plain), frames(filtered)
    assert sharp.diff(dim=0).std() > 1.2 * dull.diff(dim=0).std()
    torch.testing.assert_close(sharp, filtered.postfilter(dull))


def test_only_training_may_start_from_weights_that_have_no_postfilter(tmp_path):
    plain, path = build("tacotron2", use_postfilter=False), tmp_path / "model.safetensors"
    plain.dec.feat_out.weight.data.fill_(0.25)
    checkpoint.save_safetensors(path, plain.state_dict())
    filtered = build("tacotron2", use_postfilter=True, pretrained_model=str(path))
    assert (filtered.dec.feat_out.weight == 0.25).all()
    with pytest.raises(UserError, match="running_variances"):
        filtered.load_pretrained_model(path)
