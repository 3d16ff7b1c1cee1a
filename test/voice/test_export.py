import argparse
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest
import torch
from support import ROOT, command

from espnet_lite import UserError, Voice, checkpoint
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.export.onnx import exported
from espnet_lite.models import FeedForwardTransformer
from espnet_lite.models.description import Description
from espnet_lite.text import pinyin
from espnet_lite.text.spec import GAPS, TextSpec, token_list
from espnet_lite.vocoders import storage
from espnet_lite.vocoders.interface import at_samples
from espnet_lite.vocoders.overlap_add import MatrixOverlapAdd, OverlapAdd
from espnet_lite.vocoders.source_filter import SourceFilter
from espnet_lite.voice.onnx_engine import OnnxEngine
from espnet_lite.voice.synthesiser import Synthesiser


@pytest.fixture
def by_tracing(monkeypatch):
    """Every recipe would wait for the slow way, so the built-in classes must not need it."""
    monkeypatch.delattr("espnet_lite.export.onnx._by_torch_export")


def assert_same(first, second, text, **options):
    a, b = (voice.say(text, **options) for voice in (first, second))
    assert a.words == b.words and a.problems == b.problems and a.samples.std() > 0.003
    np.testing.assert_allclose(b.samples, a.samples, atol=1e-3, rtol=0)


def test_an_exported_voice_speaks_the_same_without_torch(toy, tmp_path, by_tracing):
    path = tmp_path / "voice.onnx"
    assert (
        command("export", toy.exp / "voice", "-o", path, "--model-module", "fastspeech", "--precision", "float32") == 0
    )
    assert list(tmp_path.iterdir()) == [path] and str(ROOT).encode() not in path.read_bytes()
    ours, theirs = Voice(Synthesiser.load(toy.exp / "voice")), Voice.load(path)
    for text in ("A", "Sea foam, moon.", "palm leaf " * 3, "palm leaf " * 20):
        assert_same(ours, theirs, text)
        assert_same(ours, theirs, text, speed=1.3, pitch=-2, energy=0.7, seed=4, liveliness=0.5)
    assert_same(ours, theirs, 'Sea <break/> <prosody rate="slow">foam</prosody> moon', ssml=True)
    script = "import sys; from espnet_lite.bin.cli import main; sys.exit(main(sys.argv[1:]) or 'torch' in sys.modules)"
    flags = ["-o", tmp_path / "a.wav", "--liveliness", "0.5"]
    for voice in (path, toy.exp / "voice"):
        subprocess.run([sys.executable, "-c", script, "say", voice, "Moon 2.", *flags], check=True)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(UserError, match="is damaged"):
        Voice.load(path)


def test_sentences_made_side_by_side_are_those_made_in_turn(toy, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    voice, threads, speak = Voice.load(toy.exp / "voice"), [], OnnxEngine.speak
    monkeypatch.setattr(OnnxEngine, "speak", lambda *both: threads.append(threading.current_thread()) or speak(*both))
    text = " ".join(f"Sea {'foam ' * (n % 7)}moon{'.?'[n % 2]}" for n in range(50))
    in_turn = list(voice.speak(voice.read(text)))
    assert len(in_turn) == 50 and set(threads) == {threading.current_thread()}
    for one, other in zip(in_turn, voice.stream(text), strict=True):
        assert one.words == other.words and np.array_equal(one.samples, other.samples)
    assert len(set(threads)) == 3

    # A reader that leaves has caused little work, and leaves no thread behind.
    threads.clear()
    pieces = voice.stream(text)
    next(pieces), next(pieces), pieces.close()
    assert 2 <= len(threads) <= 6 and not any(thread.is_alive() for thread in threads[1:])


def assert_alike(first, second, text, share=0.01, **options):
    a, b = (voice.say(text, **options) for voice in (first, second))
    assert a.words == b.words and (a.samples - b.samples).std() < share * a.samples.std()


def test_the_default_export_multiplies_in_8_bits_unless_that_changes_the_sound(toy, tmp_path, monkeypatch):
    assert command("export", toy.exp / "voice", "-o", tmp_path / "a.onnx") == 0
    assert (content := (tmp_path / "a.onnx").read_bytes()) == (toy.exp / "voice/voice.onnx").read_bytes()
    assert b"MatMulInteger" in content
    synthesiser = Synthesiser.load(toy.exp / "voice")
    assert_alike(Voice(synthesiser), Voice.load(tmp_path / "a.onnx"), "Sea foam, moon. Palm leaf.", 0.1)
    monkeypatch.setattr("espnet_lite.export.quantise.LEVELS", 1)
    assert b"MatMulInteger" not in exported(synthesiser)


@pytest.mark.parametrize("taper", [False, True])
@pytest.mark.parametrize("step, spans, lead", [(64, 8, 64), (75, 7, 0), (5, 6, 5), (64, 5, 64), (8, 3, 8)])
def test_matrices_filter_as_the_fft_does(step, spans, lead, taper):
    torch.manual_seed(0)
    source, gains = torch.randn(2, 9 * step + 3), torch.randn(2, 2, 11, step * spans // 2 + 1)
    made = []
    for pieces in (OverlapAdd(step, spans, lead, taper), MatrixOverlapAdd(step, spans, lead, taper)):
        spectra = pieces.spectra(source, 11)
        torch.testing.assert_close(pieces.samples(*spectra, source.shape[1]), source, atol=1e-4, rtol=0)
        made.append(pieces.samples(*(torch.stack(spectra) * gains[..., pieces.bins]), source.shape[1]))
    torch.testing.assert_close(*made, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "options",
    [{"mixed_excitation": True}, {"noise_harmonics": 2}, {"shared_phase": True}, {"ringing_ms": 11.5, "taper": True}],
)
def test_a_vocoder_folded_for_export_makes_the_same_sound(options):
    torch.manual_seed(0)
    vocoder = storage.build(
        "source_filter", FeatureSpec(fs=22050), {"width": 8, "layers": 1, "phase_bands": 4} | options
    )
    for weight in vocoder.parameters():
        torch.nn.init.normal_(weight, std=0.2)
    mel, f0 = np.random.default_rng(0).normal(-1.5, 0.3, (12, 80)), np.linspace(120, 180, 12)
    expected = vocoder.waveform(mel, f0)
    np.testing.assert_allclose(vocoder.for_export().waveform(mel, f0), expected, atol=1e-3 * expected.std())


def test_a_folder_uses_its_export_only_where_that_gives_the_same(toy, tmp_path, caplog):
    folder = shutil.copytree(toy.exp / "voice", tmp_path / "voice")
    assert_alike(Voice(Synthesiser.load(folder)), Voice.load(folder), "Sea foam.", fastspeech_alpha=1.5)
    assert not caplog.text
    weights = checkpoint.load_weights(folder / "model.safetensors")
    checkpoint.save_safetensors(folder / "model.safetensors", weights | {"feat_out.bias": weights["feat_out.bias"] + 1})
    for content in ((folder / "voice.onnx").read_bytes(), b"damaged"):
        (folder / "voice.onnx").write_bytes(content)
        caplog.clear()
        assert_alike(Voice(Synthesiser.load(folder)), Voice.load(folder), "Sea foam.")
        assert "espnet_lite export" in caplog.text


class CountingVocoder(SourceFilter):
    """Tracing would take its length for a constant."""

    def for_export(self):
        return self

    def inference(self, mel, f0, noise):
        length = mel.shape[1] if torch.compiler.is_exporting() else len(mel[0])
        return at_samples(mel[..., 0].tanh(), self.spec.n_shift) * 0.5 / (0 * mel[0, 0, 0] + length) ** 0.5


@pytest.mark.long
def test_a_class_that_tracing_would_get_wrong_is_exported_the_slow_way(toy, tmp_path):
    synthesiser = Synthesiser.load(toy.exp / "voice")
    synthesiser.vocoder.__class__ = CountingVocoder
    (tmp_path / "a.onnx").write_bytes(exported(synthesiser, quantise=False))
    assert_alike(Voice(synthesiser), Voice.load(tmp_path / "a.onnx"), "Sea foam, moon. Palm.")


@pytest.mark.long
@pytest.mark.parametrize("use_pitch", [True, False])
def test_attention_buckets_tones_speakers_and_other_rates_export_too(tmp_path, use_pitch, by_tracing):
    torch.manual_seed(0)
    text, spec = (
        TextSpec(language="zh", tokens=token_list([*pinyin.PHONES, *GAPS])),
        FeatureSpec(mean=[-2.0] * 80, std=[0.3] * 80),
    )
    options = {"adim": 8, "ddim": 12, "elayers": 1, "dlayers": 1, "eunits": 8, "dunits": 8, "postnet_layers": 2}
    options |= {"model_module": "fastspeech", "n_tones": 7, "reduction_factor": 2, "use_pitch": use_pitch}
    if use_pitch:
        options |= {"n_speakers": 2, "speakers": ["a", "b"], "speaker_f0": [[90.0, 9.0], [200.0, 20.0]]}
    else:
        options |= {"spk_embed_dim": 2, "speaker_vectors": {"a": [1.0, 0.0], "b": [0.0, 1.0]}}
    model = FeedForwardTransformer(text.idim, 80, argparse.Namespace(**options)).eval()
    torch.nn.init.constant_(model.duration_predictor.out.bias, 1.3)
    vocoder = storage.build("source_filter", spec, {"width": 8, "layers": 1, "filter_ms": 4}).eval()
    synthesiser = Synthesiser(
        model, Description(text.idim, 80, options).with_specs(text, spec), {"max_length": 300}, vocoder
    )
    (tmp_path / "a.onnx").write_bytes(exported(synthesiser, quantise=False))
    ours, theirs = Voice(synthesiser), Voice.load(tmp_path / "a.onnx")
    for speaker, words in (("a", "你好。"), ("b", "今天天气很好。")):
        assert_same(ours, theirs, words, speaker=speaker)
    cut, also_cut = (voice.say("很长" * 40) for voice in (ours, theirs))
    assert cut.problems == also_cut.problems != [] and len(cut.samples) == len(also_cut.samples)
