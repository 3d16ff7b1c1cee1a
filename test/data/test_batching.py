import numpy as np
import pytest

from espnet_lite import UserError
from espnet_lite.data.batching import BatchOptions, plan_epoch
from espnet_lite.data.manifest import Input, Manifest, Utterance

SIZES = np.random.default_rng(0).integers([3, 20], [40, 300], (60, 2))
MANIFEST = Manifest(
    [
        Utterance(f"u{n}", np.ones(tokens, int), {"input1": Input("", (frames, 8))}, category="ab"[n % 2])
        for n, (tokens, frames) in enumerate(SIZES)
    ],
    idim=10,
)


def plan(epoch=0, **options):
    return plan_epoch(MANIFEST, BatchOptions(**options), 1, epoch)


def keys(batches):
    return [[u.key for u in batch] for batch in batches]


@pytest.mark.parametrize(
    ("options", "size", "limit"),
    [
        ({"batch_size": 7}, lambda tokens, frames: 1, 7),
        ({"batch_bins": 9000}, lambda tokens, frames: frames * 8 + tokens * 10, 9000),
        ({"batch_frames_in": 100}, lambda tokens, frames: tokens, 100),
        ({"batch_frames_out": 900, "batch_jitter": 0.2}, lambda tokens, frames: frames, 900),
        ({"batch_frames_inout": 900}, lambda tokens, frames: tokens + frames, 900),
    ],
)
@pytest.mark.parametrize("sort_key", ["shuffle", "input", "output"])
def test_each_utterance_comes_once_within_the_limit(options, size, limit, sort_key):
    batches = plan(batch_sort_key=sort_key, **options)
    assert sorted(u.key for batch in batches for u in batch) == sorted(u.key for u in MANIFEST.utterances)
    loads = [len(b) * size(max(len(u.token_ids) for u in b), max(u.frames for u in b)) for b in batches]
    assert 0.8 * limit < max(loads) <= limit
    assert all(len({u.category for u in batch}) == 1 for batch in batches)


def test_only_the_order_changes_with_the_epoch_unless_jittered():
    first, second = (keys(plan(epoch, batch_size=4)) for epoch in (0, 1))
    assert first != second and sorted(first) == sorted(second) and first == keys(plan(batch_size=4))
    first, second = (keys(plan(e, batch_size=4, batch_sort_key="output", batch_jitter=0.3)) for e in (0, 1))
    assert sorted(first) != sorted(second)


def test_long_utterances_shrink_a_sorted_batch():
    batches = plan(batch_size=6, batch_sort_key="output", maxlen_out=200)
    assert {len(batch) for batch in batches if batch[0].frames >= 200} == {3}


def test_sortagrad_minibatches_and_no_limit():
    lengths = [len(u.token_ids) for batch in plan(batch_size=4, sortagrad=1) for u in batch if u.category == "a"]
    assert lengths == sorted(lengths)
    assert len(plan(batch_size=4, minibatches=2)) == 2
    with pytest.raises(UserError, match="--batch-size"):
        plan()
