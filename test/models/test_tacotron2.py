import argparse
import dataclasses
import json

import numpy as np
import pytest
import torch
from support import shared
from tiny import IDIM, UTTERANCES, batch, build, other_value, utterance
from torch.testing import assert_close

from espnet_lite import checkpoint
from espnet_lite.layers.guidance import aligner_loss, diagonal_loss, diagonal_penalty
from espnet_lite.layers.masks import length_mask
from espnet_lite.layers.recurrent import LoopMatrix
from espnet_lite.models import Tacotron2
from espnet_lite.models.stopping import ending_problem
from espnet_lite.models.structures import Batch
from espnet_lite.models.tacotron2.options import Tacotron2Inference, Tacotron2Options

REFERENCES = """location location_no_cumulation forward forward_ta cbhg speaker_embedding reduction3 no_norm_no_concat
output_activation constraint_location constraint_forward_ta"""
CLOSE = {"atol": 1e-4, "rtol": 0, "check_dtype": False}
TEXT = Batch(UTTERANCES[1]["xs"][None], torch.tensor([7]))


@pytest.fixture(params=REFERENCES.split())
def reference(request):
    file = np.load(shared(f"reference/tacotron2/{request.param}.npz"))

    def group(name):
        return {key.partition("/")[2]: torch.tensor(file[key]) for key in file if key.startswith(f"{name}/")}

    model = Tacotron2(int(file["idim"]), int(file["odim"]), argparse.Namespace(**json.loads(str(file["options"]))))
    assert model.state_dict().keys() == group("state").keys()
    model.load_state_dict(group("state"))
    return model.eval(), group, json.loads(str(file["inference_options"]))


@pytest.mark.parametrize("padded", [False, True])
@torch.no_grad()
def test_outputs_equal_espnet1s(reference, padded):
    model, group, options = reference
    one = {name: value[0] for name, value in group("input").items() if name not in ("ilens", "olens", "labels")}
    longer = {name: value if name == "spembs" else torch.cat([value.flip(0)[1:], value]) for name, value in one.items()}
    given = Batch.of(batch(longer, one, more=2) if padded else batch(one))
    decoded, lengths = model.teacher_forced(given)
    mask = length_mask(lengths, decoded.frames.shape[1])
    before, after = model.refine(decoded.frames, mask)
    ours = {"before_outs": before, "after_outs": after, "logits": decoded.logits, "att_ws": decoded.attention}
    ours |= {"encoder": model.enc(given), "cbhg_outs": model.cbhg and model.cbhg(after, mask)}
    for name, theirs in group("forward").items():
        assert_close(ours[name][-1:][tuple(map(slice, theirs.shape))], theirs, **CLOSE)
    made = model.generate(given, Tacotron2Inference.of(options))[-1]
    assert_close({"outs": made.feats, "probs": made.stop_probs, "att_ws": made.attention}, group("inference"), **CLOSE)


def test_losses_equal_espnet1s(reference):
    model, group, _ = reference
    model(**group("input"))
    assert model.reporter.latest == pytest.approx({key: value.item() for key, value in group("loss").items()}, abs=1e-4)
    p, o = group("padded"), model.options
    mask = length_mask(p["olens"], p["ys"].shape[1])
    terms = model.taco2_loss(p["before_outs"], p["after_outs"], p["logits"], p["ys"], p["labels"], mask)
    if "attn_loss" in p:
        penalty = diagonal_loss(p["att_ws"], p["ilens"], p["olens"] // o.reduction_factor, o.guided_attn_loss_sigma)
        terms["attn_loss"] = o.guided_attn_loss_lambda * penalty
    assert_close(terms, {key: value for key, value in p.items() if key.endswith("_loss")}, **CLOSE)


@pytest.mark.parametrize(
    ("options", "weights", "entries"), [({}, 26_639_490, 80), ({"use_cbhg": True, "spc_dim": 513}, 28_332_531, 178)]
)
def test_the_full_size_is_espnet1s(options, weights, entries):
    with torch.device("meta"):
        model = Tacotron2(40, 80, argparse.Namespace(**options))
    assert (sum(p.numel() for p in model.parameters()), len(model.state_dict())) == (weights, entries)


def test_guidance():
    penalty = diagonal_penalty(torch.tensor([5, 3]), torch.tensor([5, 6]), 0.4)
    assert_close(penalty[0, 0], torch.tensor([0, 0.1175, 0.3935, 0.6753, 0.8647]), **CLOSE)
    assert_close(penalty[1, 5, :3], torch.tensor([0.8858, 0.5422, 0.0831]), **CLOSE)
    weights = torch.tensor([[[1, 0, 0], [0.5, 0, 0.5]]])
    assert aligner_loss(weights, torch.tensor([[3, 0, 2]]), torch.tensor([4]), 2) == pytest.approx(
        np.log(2) / 2, abs=1e-4
    )


def test_a_loop_matrix_has_autograds_gradients():
    def loop(weight, x, offset):
        matrix = LoopMatrix(weight)
        for _ in range(3):
            x = matrix(x, offset).tanh()
        return x

    inputs = [torch.randn(*shape, dtype=torch.float64, requires_grad=True) for shape in ((3, 3), (2, 3), (3,))]
    assert torch.autograd.gradcheck(loop, inputs)


@pytest.mark.parametrize("options", [{}, {"reduction_factor": 3, "atype": "forward_ta", "zoneout_rate": 0.2}])
def test_teacher_forcing_repeats_synthesis_and_is_causal(options):
    model = build("tacotron2", postnet_layers=0, **options)
    made, r = model.generate(TEXT, Tacotron2Inference(minlenratio=3))[0], model.reduction_factor

    def forced(ys):
        return model.teacher_forced(Batch.of(batch({"xs": TEXT.xs[0], "ys": ys})))[0].frames[0]

    assert_close(forced(made.feats), made.feats)
    changed = forced(made.feats + (torch.arange(len(made.feats)) == 3 * r - 1)[:, None])
    assert torch.equal(changed[: 3 * r], forced(made.feats)[: 3 * r]) and not torch.allclose(changed, made.feats)


@pytest.mark.parametrize(
    ("options", "frames", "problem"),
    [
        ({"threshold": 2, "maxlenratio": 1}, 9, "length limit"),
        ({"threshold": 2, "maxlenratio": 0}, 3, "length limit"),
        ({"threshold": 2, "maxlenratio": 1, "minlenratio": 2}, 15, "length limit"),
        ({"threshold": 0, "use_att_constraint": True, "forward_window": 1}, 3, "before the text's end"),
    ],
)
def test_length_rules(options, frames, problem):
    made = build("tacotron2", reduction_factor=3).generate(TEXT, Tacotron2Inference(**options))[0]
    assert len(made.feats) == len(made.stop_probs) == frames and problem in made.problem
    assert ending_problem(True, 9, torch.eye(9)) is None


def test_each_utterance_keeps_one_stop_label():
    model, given = build("tacotron2", reduction_factor=3, bce_pos_weight=1), batch(*UTTERANCES)
    model.dec.prob_out.weight.data.zero_()
    model.dec.prob_out.bias.data.fill_(-50)
    assert model.losses(Batch.of(given))["bce_loss"].item() == pytest.approx(50 * 3 / (12 + 21 + 6))
    with pytest.raises(ValueError, match="reduction_factor"):
        model(**batch(utterance(2, 2)))


def test_prenet_dropout_follows_each_utterances_seed():
    model, options = build("tacotron2", dropout_rate=0.5), Tacotron2Inference(minlenratio=10)
    together = model.generate(Batch.of(batch(*UTTERANCES)), options, [5, 6, 7])[1].feats
    assert_close(model.generate(TEXT, options, [6])[0].feats, together)
    assert not torch.allclose(model.generate(TEXT, options, [5])[0].feats, together)


def test_a_checkpoint_overrides_neither_zoneout_nor_the_stop_weight(tmp_path):
    source = build("tacotron2", zoneout_rate=0.1, bce_pos_weight=3)
    checkpoint.save(tmp_path / "m", source.state_dict())
    weights = build("tacotron2", bce_pos_weight=7, pretrained_model=str(tmp_path / "m")).state_dict()
    assert torch.equal(weights["dec.lstm.1.weight_hh"], source.state_dict()["dec.lstm.1.cell.weight_hh"])
    assert weights["taco2_loss.bce_criterion.pos_weight"] == 7


@pytest.mark.parametrize(
    "options",
    [
        {"elayers": 0},
        {"eunits": 7},
        {"econv_filts": 4},
        {"embed_dim": 5},
        {"output_activation": "dropout"},
        {"use_cbhg": True, "spc_dim": None},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        build("tacotron2", **options)


TESTED_APART = ("pretrained_model", "spc_dim", "use_postfilter")
FIELDS = [field for field in dataclasses.fields(Tacotron2Options) if field.name not in TESTED_APART]


@pytest.mark.parametrize("field", FIELDS, ids=lambda field: field.name)
def test_every_option_has_an_effect(field):
    base = dict.fromkeys(["use_cbhg", "use_guided_attn_loss", "use_aligner_attn_loss"], True)
    base |= {"use_residual": False, "token_traits": [[n % 3] for n in range(IDIM)], "conv_dropout_rate": 0.0}
    base |= {"use_token_traits": field.name == "token_traits", "spk_embed_dim": 4}
    other = other_value(field, getattr(build("tacotron2", **base).options, field.name))

    def loss(**options):
        return build("tacotron2", **base | options).train()(**batch(*UTTERANCES)).item()

    assert loss() != loss(**{field.name: other})
