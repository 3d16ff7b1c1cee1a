import os
import pickle
from collections import OrderedDict

import numpy as np
import pytest
import torch

from espnet_lite import UserError, checkpoint
from espnet_lite.files import atomic_write, file_name, read_lines


def test_a_failed_write_keeps_the_old_file_and_names_it(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(OSError, match=str(path)), atomic_write(path) as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert path.read_text() == "old"
    assert os.listdir(tmp_path) == ["file"]


def test_two_writers_of_one_file_do_not_mix(tmp_path):
    with atomic_write(tmp_path / "file") as slow:
        slow.write(b"slow, ")
        slow.flush()
        with atomic_write(tmp_path / "file") as quick:
            quick.write(b"quick and longer")
        assert (tmp_path / "file").read_bytes() == b"quick and longer"
        slow.write(b"too")
    assert (tmp_path / "file").read_bytes() == b"slow, too" and os.listdir(tmp_path) == ["file"]


def test_only_cr_and_lf_end_a_line(tmp_path):
    (tmp_path / "t").write_bytes("\ufeffa\u2028b\r\n\r\n c \rd".encode())
    assert read_lines(tmp_path / "t") == [(1, "a\u2028b"), (3, "c"), (4, "d")]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_refused(tmp_path, encoding):
    (tmp_path / "t").write_bytes("a b\nc café".encode(encoding))
    with pytest.raises(UserError, match="Save it as UTF-8"):
        read_lines(tmp_path / "t")


def test_ids_stay_inside_their_folder():
    names = [file_name(key) for key in ("../x", "..", "a/b", "a%2Fb", "/etc", "take.1")]
    assert len(set(names)) == 6 and names[-1] == "take.1"
    assert not any("/" in name or name.startswith(".") for name in names)


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": Trap()}, tmp_path / "zipped")
    (tmp_path / "plain").write_bytes(pickle.dumps(Trap(), protocol=2))
    torch.save({"model": Trap()}, tmp_path / "old", _use_new_zipfile_serialization=False)
    for name in ("zipped", "plain", "old"):
        with pytest.raises(UserError, match="not loaded"):
            checkpoint.load_weights(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_a_snapshot_from_before_torch_had_zip_files_opens_whole(tmp_path):
    shared = torch.arange(24.0).view(4, 6)
    weights = {"view": shared.T[1:], "all": torch.nn.Parameter(shared), "count": torch.tensor(3), "none": shared[:0]}
    weights |= {"half": torch.ones(3).half(), "mask": torch.tensor([True, False]), "empty": torch.zeros(0)}
    content = {"model": OrderedDict(weights), "optimizer": [{"betas": (0.9, 0.99)}], "trainer": {"done": np.array(7)}}
    torch.save(content, tmp_path / "old", _use_new_zipfile_serialization=False)
    found = checkpoint.load(tmp_path / "old")
    torch.testing.assert_close(found.pop("model"), weights, atol=0, rtol=0)
    assert found == {"optimizer": [{"betas": (0.9, 0.99)}], "trainer": {"done": 7}}
    whole = (tmp_path / "old").read_bytes()
    for damaged in (whole[:-1], whole.replace(b"K\x04K\x06", b"K\x40K\x06")):  # a view beyond its storage
        (tmp_path / "old").write_bytes(damaged)
        with pytest.raises(UserError, match="damaged"):
            checkpoint.load(tmp_path / "old")


def test_one_flipped_byte_is_noticed(tmp_path):
    checkpoint.save(tmp_path / "c", {"w": torch.zeros(5000)})
    content = bytearray((tmp_path / "c").read_bytes())
    content[10000] ^= 1
    (tmp_path / "c").write_bytes(content)
    with pytest.raises(UserError, match="damaged"):
        checkpoint.load(tmp_path / "c")


def test_average_takes_snapshots_by_content(tmp_path):
    checkpoint.save(tmp_path / "a", {"w": torch.tensor([1.0]), "n": torch.tensor(3)})
    checkpoint.save(tmp_path / "b", {"model": {"w": torch.tensor([2.0]), "n": torch.tensor(8)}, "trainer": {}})
    mean = checkpoint.average([tmp_path / "a", tmp_path / "b"])
    assert (mean["w"].item(), mean["n"].item()) == (1.5, 8)
