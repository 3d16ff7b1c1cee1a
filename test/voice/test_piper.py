"""Piper's format, in the players themselves."""

import argparse
import json
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
import sherpa_onnx
import torch
from piper_tts import PiperVoice, SynthesisConfig
from support import RATE, command, oldest_python

from espnet_lite import UserError, Voice
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.export.piper import export_for_piper
from espnet_lite.export.piper_symbols import runs_of
from espnet_lite.models import FeedForwardTransformer
from espnet_lite.models.description import Description
from espnet_lite.text.spec import GAPS, TextSpec, token_list
from espnet_lite.vocoders import storage
from espnet_lite.voice.synthesiser import Synthesiser


@pytest.fixture(scope="module")
def path(toy, tmp_path_factory):
    path = tmp_path_factory.mktemp("piper") / "toy.onnx"
    assert command("export", toy.exp / "voice", "--format", "piper", "-o", path) == 0
    return path


def token_reader(path, names):
    """From ids to the tokens that the voice inside the graph is given."""
    model = onnx.load(path)
    model.graph.output.append(onnx.helper.make_tensor_value_info("voice_tokens", onnx.TensorProto.INT64, None))
    session = onnxruntime.InferenceSession(model.SerializeToString())

    def read(ids):
        values = [np.array([ids]), np.array([len(ids)]), np.ones(3, "f"), np.array([0])]
        found = session.run(["voice_tokens"], {one.name: value for one, value in zip(session.get_inputs(), values)})[0]
        return " ".join(names[number - 1] for number in found[:-1]).replace("<space>", "_")

    return read


def test_espeaks_symbols_become_the_voices_tokens_wherever_the_pads_are(path, toy):
    piper = PiperVoice.load(path)
    read = token_reader(path, json.loads((toy.exp / "voice/voice.json").read_text())["text"]["tokens"])
    for text, tokens in {
        "Hi, joy church.": "_ HH AY1 , JH OY1 _ CH ER1 CH .",
        "Sea: foam; button": "_ S IY1 , F OW1 M , B AH1 T AH0 N .",
        "Moon,": "_ M UW1 N ,",
    }.items():
        ids = piper.phonemes_to_ids(piper.phonemize(text)[0])
        assert read(ids) == read(ids[2:-1:2]) == read(ids[:1] + ids[2:]) == tokens
    assert read([1, 0, 2]) == "_"


def test_piper_and_sherpa_play_it(path, toy):
    piper, text = PiperVoice.load(path), "Sea foam, moon."

    def played(**settings):
        (chunk,) = piper.synthesize(text, SynthesisConfig(normalize_audio=False, **settings))
        return chunk.audio_float_array

    usual, even, slow = played(), played(noise_w_scale=0), played(noise_w_scale=0, length_scale=2)
    said = Voice.load(toy.exp / "voice").say(text, liveliness=0).samples
    assert len(even) == pytest.approx(len(said), rel=0.25) and even.std() == pytest.approx(said.std(), rel=0.5)
    assert len(slow) == pytest.approx(2 * len(even), rel=0.05) and not np.array_equal(usual, even)

    files = {name: str(path.with_suffix(f".{name}.txt")) for name in ("tokens", "lexicon")}
    model = sherpa_onnx.OfflineTtsModelConfig(vits=sherpa_onnx.OfflineTtsVitsModelConfig(model=str(path), **files))
    other = sherpa_onnx.OfflineTts(sherpa_onnx.OfflineTtsConfig(model=model, silence_scale=1)).generate(text)
    assert other.sample_rate == piper.config.sample_rate == RATE and (other.samples - usual).std() < 0.01 * usual.std()
    with pytest.raises(UserError, match="Piper's format"):
        Voice.load(path)


@pytest.mark.long
def test_the_runtime_of_android_plays_it(path, tmp_path):
    python = oldest_python()
    subprocess.run(
        [python, "-m", "pip", "install", "-q", "--no-deps", "-t", tmp_path, "onnxruntime==1.17.1"], check=True
    )
    script = f"""import numpy as np, onnxruntime as ort
assert ort.__version__ == "1.17.1"
given = {{"input": np.arange(40)[None], "input_lengths": np.array([40]), "scales": np.ones(3, "f")}}
np.save("old.npy", ort.InferenceSession({str(path)!r}).run(None, given)[0])"""
    subprocess.run([python, "-c", script], cwd=tmp_path, check=True)
    given = {"input": np.arange(40)[None], "input_lengths": np.array([40]), "scales": np.ones(3, "f")}
    new = onnxruntime.InferenceSession(path).run(None, given)[0]
    assert new.std() > 0.003 and (np.load(tmp_path / "old.npy") - new).std() < 0.02 * new.std()


@pytest.mark.long
@pytest.mark.parametrize(
    "kind, tokens, text, wanted",
    [
        ("phn", ["tʃ", "t", "ˈa", "o", "ˈaː", "k", "z", "a"], "Ciao, casa!", "_ tʃ ˈa o , k ˈa z a !"),
        ("char", [*"acehlt", "è", "'"], "L'ATE è, che", "_ l ' a t e _ è , c h e ."),
    ],
)
def test_other_languages_letters_and_speakers(tmp_path, kind, tokens, text, wanted):
    torch.manual_seed(0)
    spec, features = (
        TextSpec(kind, "it", tokens=token_list([*tokens, *GAPS])),
        FeatureSpec(mean=[-2.0] * 80, std=[0.3] * 80),
    )
    options = {"adim": 8, "ddim": 8, "elayers": 1, "dlayers": 1, "eunits": 8, "dunits": 8, "model_module": "fastspeech"}
    options |= {"n_speakers": 2, "speakers": ["a", "b"], "speaker_f0": [[90.0, 9.0], [200.0, 20.0]]}
    model = FeedForwardTransformer(spec.idim, 80, argparse.Namespace(**options)).eval()
    torch.nn.init.constant_(model.duration_predictor.out.bias, 1.3)
    vocoder = storage.build("source_filter", features, {"width": 8, "layers": 1}).eval()
    described = Description(spec.idim, 80, options).with_specs(spec, features)
    export_for_piper(Synthesiser(model, described, {}, vocoder), tmp_path / "a.onnx")
    piper = PiperVoice.load(tmp_path / "a.onnx")
    assert token_reader(tmp_path / "a.onnx", spec.tokens)(piper.phonemes_to_ids(piper.phonemize(text)[0])) == wanted
    a, b = (next(iter(piper.synthesize(text, SynthesisConfig(speaker_id=n)))).audio_int16_bytes for n in (0, 1))
    assert piper.config.speaker_id_map == {"a": 0, "b": 1} and a != b


def test_a_voice_that_the_players_cannot_feed_is_refused():
    for text in (TextSpec("bpe"), TextSpec(language="zh"), TextSpec(front_end="espnet1")):
        with pytest.raises(UserError, match="espnet_lite serve"):
            runs_of(text)
