import dataclasses

import pytest
import torch
from tiny import IDIM, UTTERANCES, batch, build, other_value, utterance
from torch.testing import assert_close

from espnet_lite.models.stopping import StoppingOptions
from espnet_lite.models.structures import Batch
from espnet_lite.models.transformer.blocks import Attention
from espnet_lite.models.transformer.feedback import Place
from espnet_lite.models.transformer.options import TransformerOptions

TEXT = Batch(UTTERANCES[1]["xs"][None], torch.tensor([7]))
ENDLESS = StoppingOptions(threshold=2, max_length=140)


def forced(model, ys):
    return model.teacher_forced(Batch.of(batch({"xs": TEXT.xs[0], "ys": ys})), {})


@pytest.mark.parametrize(("r", "feedback"), [(1, False), (3, False), (3, True)])
@torch.no_grad()
def test_cached_decoding_equals_teacher_forcing_on_its_own_frames(r, feedback):
    model = build("transformer", use_place_feedback=feedback, use_aligner_attn_loss=feedback)
    model.set_constants(r, 0)
    (before, _, _), lengths, _ = model.decoder.generate(model.encoder(TEXT), TEXT.token_mask, r, ENDLESS, None)
    assert lengths == [140]
    parallel = forced(model, before[0, :140])[0][:, :140]
    assert_close(parallel, before[:, :140], atol=1e-4, rtol=0)
    after = model.postnet(parallel, torch.ones(1, 140, dtype=torch.bool))
    assert_close(model.generate(TEXT, ENDLESS)[0].feats, after[0], atol=1e-4, rtol=0)


def test_targets_end_in_the_end_frame_and_the_decoder_is_causal():
    model, ys = build("transformer"), utterance(7, 5)["ys"]
    model.set_constants(2, 0)
    before, target = forced(model, ys)
    assert before.shape[1] == 6 and target[0, 5].eq(-3).all() and torch.equal(target[0, :5], ys)
    for frame, untouched in ((0, 6), (1, 2), (3, 4), (4, 6)):  # only frames 1 and 3 are fed back
        changed = forced(model, ys + (torch.arange(5) == frame)[:, None])[0]
        assert (changed == before).all(-1)[0].tolist() == [n < untouched for n in range(6)]


def test_the_stop_loss_weighs_one_end_frame_of_each_utterance():
    model = build("transformer")
    model.decoder.stop.weight.data.zero_()
    model.decoder.stop.bias.data = torch.tensor([-99.0, 0, -20])
    assert model.losses(Batch.of(batch(*UTTERANCES)))["stop_loss"].item() == pytest.approx(3 * 8 * 20 / (44 + 3 * 8))


@pytest.mark.parametrize(
    ("options", "frames", "limited"),
    [
        ({"threshold": 0}, 1, False),
        ({"threshold": 0, "minlenratio": 1}, 7, False),
        ({"threshold": 2, "maxlenratio": 1.5}, 10, True),
        ({"threshold": 2, "max_length": 8}, 8, True),
        ({"threshold": 2, "max_length": 2, "minlenratio": 1}, 7, True),
    ],
)
def test_length_rules(options, frames, limited):
    made = build("transformer").generate(TEXT, StoppingOptions(**options))[0]
    assert (len(made.feats), len(made.stop_probs), made.attention.shape) == (frames, frames, (2, 2, -(-frames // 4), 7))
    assert ("length limit" in (made.problem or "")) == limited


def test_schedules_travel_in_the_weights():
    options = {"reduction_factor_schedule": [[0, 4], [10, 2]], "drop_n_heads_schedule": [[0, 0], [5, 1]]}
    model, seen = build("transformer", **options), []
    for step in (0, 5, 9, 10):
        model.set_step(step)
        seen.append((model.reduction_factor, model.drop_n_heads))
    assert seen == [(4, 0), (4, 1), (4, 1), (2, 1)]
    fresh = build("transformer", **options)
    fresh.load_state_dict(model.state_dict())
    assert (fresh.reduction_factor, fresh.decoder.blocks[0].source.dropped) == (2, 1)
    with pytest.raises(ValueError, match="max_reduction_factor"):
        model.set_constants(5, 0)


@pytest.mark.parametrize("dropped", [1, 4])
def test_drophead_zeroes_exactly_n_heads_of_each_utterance(dropped):
    torch.manual_seed(0)
    attention, x = Attention(4, 4, 4), torch.randn(50, 3, 4)
    attention.out = torch.nn.Identity()
    whole = attention(x, attention.read(x), None)
    attention.dropped = dropped
    thinned = attention(x, attention.read(x), None)
    assert torch.equal(thinned[..., :4], x)
    factors = (thinned / whole)[..., 4:].detach()
    assert_close(factors.sort().values, torch.tensor([0.0] * dropped + [4 / 3] * (4 - dropped)).expand(50, 3, 4))
    assert dropped == 4 or len(factors[:, 0].argmin(1).unique()) == 4
    assert torch.equal(attention.eval()(x, attention.read(x), None), whole)


def test_the_place_is_the_same_from_durations_and_from_attention_that_follows_them():
    told = Place.of_durations(torch.tensor([[4, 0, 7, 3, 0]]), torch.tensor([4]), 6, 3)
    assert (told.token.tolist(), told.frames.tolist()) == ([[0, 0, 2, 2, 2, 3]], [[0, 3, 3, 6, 9, 3]])
    place, staying = Place.start(1, torch.device("cpu")), torch.ones(1, 1)
    for step in range(1, 6):
        place, staying = place.after(torch.eye(4)[told.token[:, step]], staying, 3)
        assert (place.token, place.frames) == (told.token[0, step], told.frames[0, step])
    assert place.after(torch.eye(4)[:1], staying, 3)[0].token == 3


def test_a_token_that_is_always_likelier_to_last_still_ends():
    place, staying, tokens = Place.start(1, torch.device("cpu")), torch.ones(1, 1), []
    for _ in range(5):
        place, staying = place.after(torch.tensor([[0.8, 0.2, 0]]), staying, 2)
        tokens.append(int(place.token))
    assert tokens == [0, 0, 0, 0, 1]


def test_prenet_dropout_follows_each_utterances_seed():
    model = build("transformer", decoder_prenet_dropout=0.5)
    together = model.generate(Batch.of(batch(*UTTERANCES)), ENDLESS, [5, 6, 7])[1].feats
    assert_close(model.generate(TEXT, ENDLESS, [6])[0].feats, together, atol=1e-4, rtol=0)
    assert not torch.allclose(model.generate(TEXT, ENDLESS, [5])[0].feats, together, atol=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"n_heads": 3},
        {"reduction_factor_schedule": [[1, 2]]},
        {"reduction_factor_schedule": [0, 2]},
        {"drop_n_heads_schedule": [[0, 0], [0, 1]]},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        build("transformer", **options)


@pytest.mark.parametrize(
    "field",
    [f for f in dataclasses.fields(TransformerOptions) if f.name != "use_postfilter"],
    ids=lambda field: field.name,
)
def test_every_option_has_an_effect(field):
    base = dict.fromkeys(["use_guided_attn_loss", "use_aligner_attn_loss"], True)
    base |= dict.fromkeys(["num_layers_applied_guided_attn", "num_heads_applied_guided_attn"], 1)
    base |= {"token_traits": [[n % 3] for n in range(IDIM)], "use_token_traits": field.name == "token_traits"}
    base |= {"spk_embed_dim": 4}
    other = other_value(field, getattr(build("transformer", **base).options, field.name))

    def loss(**options):
        model = build("transformer", **base | options).train()
        model.set_step(0)
        return model(**batch(*UTTERANCES)).item()

    assert loss() != loss(**{field.name: other})
