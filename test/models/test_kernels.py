"""The quick routes give what the plain ones do."""

import os
import subprocess
import sys

import pytest
import tiny
import torch
import torch.nn.functional as F
from support import ROOT

from espnet_lite import kernels
from espnet_lite.layers.basic import Conv, ConvBlock, Dropout
from espnet_lite.models.tacotron2.energies import Energies


@pytest.mark.parametrize("wide", [False, True])
def test_products_equal_torchs_by_any_route(monkeypatch, wide):
    monkeypatch.setattr(kernels, "WIDE_CPU", wide)
    monkeypatch.setattr(kernels, "LEAST_DIVERTED", 0)
    monkeypatch.setattr(kernels, "LEAST_PACKED", 0)
    torch.manual_seed(0)
    x, weight, bias, other = (torch.randn(size, requires_grad=True) for size in ((3, 23, 5), (7, 5), (7,), (69, 7)))
    ours, theirs = kernels.linear(x, weight, bias), F.linear(x, weight, bias)
    torch.testing.assert_close([ours, kernels.Packed(weight)(x.detach(), bias.detach())], [theirs] * 2)
    torch.testing.assert_close(*(torch.autograd.grad(y.sin().sum(), (x, weight, bias)) for y in (ours, theirs)))
    torch.testing.assert_close(kernels.outer_sum(other, x.flatten(0, 1)), other.T @ x.flatten(0, 1))
    torch.testing.assert_close(kernels.Packed(weight)(x.detach()[0]), F.linear(x[0], weight))
    conv = Conv(5, 4, 3)
    with torch.no_grad():
        plain = conv(x)
        kernels.pack(conv)
        torch.testing.assert_close(conv(x), plain)


@pytest.mark.parametrize("width", [2, 3, 5, 7, 9, 15])
@pytest.mark.parametrize("least_tiled", [0, 10**9])
def test_convolutions_have_torchs_outputs_and_gradients(monkeypatch, width, least_tiled):
    monkeypatch.setattr(kernels, "WIDE_CPU", False)
    monkeypatch.setattr(kernels, "LEAST_TILED", least_tiled)
    torch.manual_seed(0)
    for length in range(1, 14):
        sizes = (2, length + width - 1, 5), (7, 5, width), (7,)
        x, weight, bias = inputs = [torch.randn(size, requires_grad=True) for size in sizes]
        both, given = (kernels.convolve(*inputs, None), F.conv1d(x.mT, weight, bias).mT), torch.randn(2, length, 7)
        torch.testing.assert_close(*((y, torch.autograd.grad(y, inputs, given)) for y in both), atol=1e-4, rtol=1e-4)


def test_a_relu_with_its_dropout_is_the_two_in_turn():
    x, layers, found = torch.randn(3, 50, 8, requires_grad=True), (torch.nn.ReLU(), Dropout(0.3)), []
    for block in (ConvBlock(*layers), torch.nn.Sequential(*layers)):
        torch.manual_seed(0)
        found.append((y := block(x), torch.autograd.grad(y.sin().sum(), x)))
    torch.testing.assert_close(*found)
    assert 0.25 < (y[x > 0] == 0).float().mean() < 0.35


def test_the_energies_have_autograds_gradients():
    torch.manual_seed(0)
    inputs = [torch.randn(size, requires_grad=True) for size in ((2, 5, 4), (3, 4), (4,), (6, 2, 4), (2, 5, 3))]
    keys, location, vector, queries, first = inputs

    def through(energies):
        nearby = first
        for query in queries:
            nearby = nearby * energies(query, nearby).softmax(1)[..., None] * 4
        return nearby, torch.autograd.grad(nearby.sin().sum(), inputs)

    plain = through(lambda query, nearby: (keys + query[:, None] + nearby @ location).tanh() @ vector)
    torch.testing.assert_close(through(Energies(keys, location, vector)), plain, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(("name", "options"), [*((name, {}) for name in tiny.SIZES), ("tacotron2", {"use_cbhg": True})])
def test_each_model_has_the_loss_and_gradients_of_its_plain_twin(monkeypatch, name, options):
    monkeypatch.setattr(kernels, "LEAST_DIVERTED", 0)
    monkeypatch.setattr(kernels, "LEAST_TILED", 0)
    model, found = tiny.build(name, **options), []
    for plain in (False, True):
        monkeypatch.setattr(kernels, "PLAIN", plain)
        loss = model(**tiny.batch(*tiny.UTTERANCES))
        found.append((loss, torch.autograd.grad(loss, list(model.parameters()), materialize_grads=True)))
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-3)


def test_bfloat16_products_have_few_shapes(monkeypatch):
    shapes, linear = set(), F.linear
    monkeypatch.setattr(F, "linear", lambda x, *rest: shapes.add(x.numel()) or linear(x, *rest))
    with torch.autocast("cpu", torch.bfloat16):
        for rows in range(1, 129):
            assert kernels.linear(torch.ones(1, rows, 4), torch.ones(3, 4)).tolist() == [[[4] * 3] * rows]
    assert len(shapes) == 2


def test_tacotron2_trains_in_bfloat16_on_a_cpu_that_has_only_avx2():
    script = """
import tiny, torch
model = tiny.build("tacotron2", dunits=256, use_cbhg=True).train()
with torch.autocast("cpu", torch.bfloat16):
    loss = model(**tiny.batch(*tiny.UTTERANCES))
loss.backward()
assert loss.isfinite()
"""
    held = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "PYTHONPATH": str(ROOT / "test")}
    subprocess.run([sys.executable, "-c", script], env=os.environ | held, check=True)
