"""What a GPU does in place of waiting must give what a CPU gives."""

import copy

import pytest
import torch
from tiny import batch, build, utterance
from torch import nn

from espnet_lite import UserError, kernels
from espnet_lite.layers.basic import BatchNorm
from espnet_lite.layers.masks import length_mask
from espnet_lite.training.loading import merged

UTTERANCES = utterance(9, 37), utterance(5, 21), utterance(3, 9)
GUIDED = {"use_guided_attn_loss": True, "use_aligner_attn_loss": True}


@pytest.mark.parametrize("coarse", [False, True])
@pytest.mark.parametrize(
    "name, options",
    [
        ("fastspeech", {}),
        ("fastspeech", {"reduction_factor": 2, "adversarial_share": 0.5, "use_token_progress": True}),
        ("tacotron2", GUIDED | {"reduction_factor": 2, "use_cbhg": True}),
        ("tacotron2", {"atype": "forward_ta", "cumulate_att_w": False}),
        ("transformer", GUIDED | {"use_place_feedback": True}),
    ],
)
def test_fixed_shapes_change_neither_the_loss_nor_its_gradient(name, options, coarse):
    model, plain, found = build(name, **options).train(), batch(*UTTERANCES), []
    model.set_progress(0.9)
    _, fixed = model.for_graph(plain, coarse)
    assert (fixed["xs"].shape[1], fixed["ys"].shape[1]) == ((16, 48) if coarse else (10, 40))
    for keywords in (plain, fixed):
        model.zero_grad()
        (loss := model(**keywords)).backward()
        found.append([loss, *(weight.grad for weight in model.parameters())])
    torch.testing.assert_close(*found, atol=2e-4, rtol=1e-3)


def test_a_batch_for_a_graph_is_still_checked():
    keywords = batch(*UTTERANCES)
    with pytest.raises(UserError, match="sum to"):
        build("fastspeech").for_graph(keywords | {"ds": keywords["ds"] * 2}, False)
    with pytest.raises(UserError, match="shorter than one step"):
        build("tacotron2", reduction_factor=10).for_graph(keywords, False)
    assert build("fastspeech", use_masking=False).for_graph(keywords, False) is None


@pytest.mark.parametrize("lengths", [[7, 3], [1, 0]])
def test_batch_norm_by_weights_is_that_of_the_real_rows(lengths):
    torch.manual_seed(0)
    x, mask, picking = torch.randn(2, 7, 4), length_mask(torch.tensor(lengths), 7), BatchNorm(4)
    nn.init.normal_(picking.bias)
    weighing = copy.deepcopy(picking)
    found = weighing._by_weights(x.flatten(0, 1), mask.flatten()[:, None].float())
    torch.testing.assert_close(found.view_as(x), picking(x, mask), atol=1e-4, rtol=0)
    torch.testing.assert_close(weighing.state_dict(), picking.state_dict())


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_a_row_given_twice_is_read_both_ways_over_its_own_length(kind):
    torch.manual_seed(0)
    given = kind(4, 3, batch_first=True, bidirectional=True), torch.randn(3, 8, 4), torch.tensor([8, 1, 5])
    torch.testing.assert_close(kernels._with_both_paddings(*given), kernels.bidirectional(*given))


def test_merged_batches_hold_every_item_once_and_differ_by_at_most_one():
    assert merged([[0], [1, 2, 3, 4, 5], [6], [7, 8], [9]], 2) == [[0, 1, 2], [3, 4, 5], [6, 7, 8, 9]]
