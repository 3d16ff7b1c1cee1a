import argparse
import dataclasses

import pytest
import torch
from tiny import IDIM, UTTERANCES, batch, build, other_value, utterance
from torch.testing import assert_close

from espnet_lite.models.fastspeech.options import FastSpeechInference, FastSpeechOptions
from espnet_lite.models.fastspeech.prosody import frames_to_steps
from espnet_lite.models.structures import Batch

TEXT = Batch(UTTERANCES[1]["xs"][None], torch.tensor([7]))


def predicted(model, options):
    return model.predict(TEXT, options, torch.tensor([10_000]), torch.zeros(1, 4), 1)[0]


@pytest.mark.parametrize("r", [1, 3])
def test_teacher_forcing_on_its_own_prosody_repeats_synthesis(r):
    model = build("fastspeech", reduction_factor=r)
    free = predicted(model, FastSpeechInference())
    made = model.generate(TEXT, FastSpeechInference())[0]
    assert made.durations.sum() == len(made.feats) == len(made.pitch)
    own = {"ds": made.durations, "ps": made.pitch, "es": free.energy[0].repeat_interleave(r), "ys": made.feats}
    assert_close(model.teacher_forced(Batch.of(batch(own | {"xs": TEXT.xs[0]}))).after[0], made.feats)


def test_speed_scales_durations_before_rounding_and_pitch_scales():
    model = build("fastspeech")
    model.pitch.predictor.out.bias.data[1] = 9
    plain = predicted(model, FastSpeechInference())
    slow = predicted(model, FastSpeechInference(fastspeech_alpha=2.5))
    steps = model.duration_predictor(model.encode(TEXT), TEXT.token_mask)[..., 0].expm1()
    assert slow.durations.tolist() == (2.5 * steps).round().clamp_min(0).tolist()
    scaled = predicted(model, FastSpeechInference(pitch_scale=2, energy_scale=3))
    assert_close((scaled.f0, scaled.energy), (2 * plain.f0, 3 * plain.energy))
    assert plain.f0.all() and not torch.equal(scaled.after, plain.after)


def test_all_zero_durations_become_one_step_each(caplog):
    model = build("fastspeech", reduction_factor=2)
    model.duration_predictor.out.bias.data.fill_(-9)
    feats, probs, attention = model.inference(torch.tensor([IDIM - 1]), argparse.Namespace())
    assert (len(feats), probs, attention) == (2, None, None) and "each token gets one step" in caplog.text


def test_the_length_limit_is_kept_and_reported():
    made = build("fastspeech").generate(TEXT, FastSpeechInference(max_length=4))[0]
    assert len(made.feats) == made.durations.sum() == 4 and "length limit" in made.problem


def test_steps_and_buckets():
    assert frames_to_steps(torch.tensor([[1, 1, 3, 0, 2]]), 2).tolist() == [[0, 1, 1, 0, 1]]
    model = build("fastspeech", pitch_bins=4, p_min=100, p_max=400, energy_bins=4, e_min=0, e_max=2)
    assert model.pitch.pool(torch.tensor([[0, 100, 0, 0, 100, 200.0]]), 2, 3).tolist() == [[100, 0, 150]]
    assert_close(model.pitch.embed(torch.tensor([0, 50, 200, 201, 900.0])), model.pitch.table.weight[[0, 1, 1, 2, 3]])
    assert_close(model.energy.embed(torch.tensor([0, 1, 1.1, 9])), model.energy.table.weight[[0, 1, 2, 3]])


def test_losses_follow_their_definitions():
    model, one = build("fastspeech", postnet_layers=0), UTTERANCES[1]
    made, terms, o = model.teacher_forced(Batch.of(batch(one))), model.losses(Batch.of(batch(one))), model.options
    voiced = one["ps"] > 0
    pitch = (one["ps"][voiced] / o.f0_mean).log() * o.f0_mean / o.f0_std
    assert_close(terms["pitch_loss"], (made.predicted["pitch"][0, voiced, 0] - pitch).square().mean())
    assert_close(terms["duration_loss"], (made.predicted["duration"][0] - (one["ds"] + 1).log()).square().mean())
    assert_close(terms["l1_loss"], (made.before[0] - one["ys"]).abs().mean())
    assert "after_loss" not in terms
    assert model.losses(Batch.of(batch(one | {"ps": 0 * one["ps"]})))["pitch_loss"] == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ds": torch.tensor([[1, 1, 1]])}, "sum to"),
        ({"ds": torch.tensor([[0, 0, 0]])}, "sum to"),
        ({"ds": torch.tensor([[7, -1, 0]])}, "negative"),
        ({"ds": None}, "'ds'"),
        ({"ps": None}, "'ps'"),
        ({"spembs": None}, "spembs"),
    ],
)
def test_bad_batches(change, message):
    with pytest.raises(ValueError, match=message):
        build("fastspeech", spk_embed_dim=4)(**batch(utterance(3, 6)) | change)


@pytest.mark.parametrize("options", [{"postnet_filts": 4}, {"aheads": 3}, {"transformer_init": "x"}, {"p_min": 0}])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        build("fastspeech", **options)


def test_other_inits_zero_biases_but_keep_norms():
    weights = build("fastspeech", transformer_init="kaiming_normal", initial_encoder_alpha=2).state_dict()
    assert not weights["feat_out.bias"].any() and weights["postnet.postnet.0.1.weight"].eq(1).all()
    assert weights["encoder.positions.alpha"] == 2


@pytest.mark.parametrize(
    "field",
    [f for f in dataclasses.fields(FastSpeechOptions) if f.name != "use_postfilter"],
    ids=lambda field: field.name,
)
def test_every_option_has_an_effect(field):
    base = {"ddim": 8, "spk_embed_dim": 4, "token_traits": [[n % 3] for n in range(IDIM)]}
    base["use_token_traits"] = field.name == "token_traits"
    base |= {"n_speakers": 2} if field.name == "speaker_f0" else {}
    base |= {"prosody_flow_chans": 4} if field.name == "prosody_flow_dropout_rate" else {}
    base |= {"adversarial_share": 0.5} if field.name.startswith(("adversarial", "token_loss", "discriminator")) else {}
    value = getattr(build("fastspeech", **base).options, field.name)
    other = other_value(field, value)

    def loss(**options):
        model = build("fastspeech", **base | options).train()
        model.set_progress(0.6)
        return model(**batch(*UTTERANCES)).item()

    assert loss() != loss(**{field.name: other})
