import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from support import ROOT, command, run_recipe, write_toy_corpus

from espnet_lite import Voice
from espnet_lite.bin.espnet1 import TOOLS
from espnet_lite.text.languages import frontend_for
from espnet_lite.text.spec import TextSpec, token_list


@pytest.mark.long
def test_a_recipe_in_espnet1s_manner_goes_from_data_to_wav_and_imports(tmp_path):
    write_toy_corpus(tmp_path, 12)
    recipe = shutil.copytree(ROOT / "test/espnet1/recipe", tmp_path / "egs/toy/tts2")
    (recipe / "utils").symlink_to(ROOT / "utils")
    run_recipe(recipe, "--corpus", tmp_path / "cmu_us_slt_arctic")
    wavs = sorted((recipe / "exp/denorm/wav").iterdir())
    assert [path.name for path in wavs] == ["a010.wav", "a011.wav"]
    assert np.abs(soundfile.read(wavs[0])[0]).max() > 0.01

    settings = "--fs", 16000, "--n-fft", 512, "--n-shift", 256, "--n-mels", 20, "--fmin", "", "--fmax", ""
    given = "import", recipe / "exp", "-o", tmp_path / "voice", "--dict", recipe / "data/units.txt", *settings
    assert command(*given, "--trans-type", "char", "--cmvn", recipe / "data/train/cmvn.ark") == 1
    assert command(*given, "--trans-type", "char", "--cmvn", recipe / "data/train_stft/cmvn.ark") == 0
    assert next(Voice.load(tmp_path / "voice").read("Sea, me")).tokens == [*"SEA,", "<space>", *"ME."]


def test_phone_voices_have_no_token_between_words():
    spec = TextSpec(front_end="espnet1", tokens=token_list(["HH", "AY1", "M", "IY0", ",", "."]))
    frontend = frontend_for(spec)
    assert frontend.layout(frontend.read("Hi me; me!"))[0] == ["HH", "AY1", "M", "IY0", ",", "M", "IY0", "."]


def test_every_tool_has_its_link():
    assert {path.name for path in (ROOT / "utils").iterdir() if path.is_symlink()} == set(TOOLS)


@pytest.mark.parametrize(
    ("script", "printed"),
    [
        ("echo 'u a  <noise>b' | text2token.py -s 1 -l <(echo '<noise>')", "u a <space> <noise> b"),
        ("echo 'u AH sil B' | text2token.py -s 1 -t phn", "u AH <space> B"),
        ("echo 'u a z' | sym2int.pl --map-oov '<unk>' -f 2- <(printf '<unk> 1\\na 2')", "u 2 1"),
        ("printf 'a 1\\nb 2' | filter_scp.pl --exclude <(echo a)", "b 2"),
        ("printf 'a 1\\nb 2\\nc 3' >s; split_scp.pl s x y; cat y", "c 3"),
        ("echo 's a b' | spk2utt_to_utt2spk.pl | utt2spk_to_spk2utt.pl", "s a b"),
        ("run.pl --mem 1G JOB=2:2 log.JOB echo '$(false) JOB' \\| tr 2 3 \\> out; cat out", "$(false) 3"),
        ("printf 'k [\\n 1 2\\n 3 4\\n 5 6 ]\\n' >m; copy-feats ark:m ark:- | feat-to-len ark:- ark,t:-", "k 3"),
        ("printf 'k [\\n 1 2 ]\\n' >m; copy-feats.py --out-filetype hdf5 ark:m ark:h; feat-to-dim ark:h -", "2"),
        ("(echo first; echo 'a b' | scp2json.py -k x) >o; head -1 o", "first"),
    ],
)
def test_small_tools(tmp_path, script, printed):
    path = os.pathsep.join([f"{sys.prefix}/bin", str(ROOT / "utils"), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert (done.stdout.strip(), done.stderr) == (printed, "")
