import os
import subprocess

import torch
from support import ROOT, oldest_python

from espnet_lite.reporter import Reporter

WITH_CHAINER = """
import sys, types
sys.modules["numpy.distutils"] = sys.modules["numpy.distutils.system_info"] = types.ModuleType("absent")
import chainer, tiny
model, batch = tiny.build("tacotron2"), tiny.batch(*tiny.UTTERANCES)
model(**batch)  # no reporter is in force
reporter, named, bare = chainer.Reporter(), {}, {}
with reporter.scope(bare):
    loss = model(**batch).item()
reporter.add_observer("main", model.reporter)
reporter.add_observers("main", model.reporter.namedlinks(skipself=True))
with reporter.scope(named):
    model(**batch)
assert bare["loss"] == named["main/loss"] == loss and "main/bce_loss" in named, (bare, named)
"""


def test_the_latest_values_stay_readable():
    reporter = Reporter()
    reporter.report([{"a": torch.ones((), requires_grad=True)}, {"b": 2.0}])
    assert reporter.take() == reporter.latest == {"a": 1, "b": 2} and reporter.take() == {}


def test_a_model_reports_into_real_chainer():
    subprocess.run(
        [oldest_python(), "-c", WITH_CHAINER],
        env=os.environ | {"PYTHONPATH": f"{ROOT}:{ROOT / 'test'}"},
        check=True,
    )
