import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support import tone

from espnet_lite import VocoderInterface
from espnet_lite.audio import spectral
from espnet_lite.audio.phase import phase_at_samples, track_phase
from espnet_lite.audio.pitch import track_pitch
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.training.loading import Loaded
from espnet_lite.training.step import Stepper
from espnet_lite.vocoders.discriminator import Discriminator, DiscriminatorOptions
from espnet_lite.vocoders.overlap_add import OverlapAdd
from espnet_lite.vocoders.stft import _Power, spectrum
from espnet_lite.vocoders.storage import build, load_vocoder


def features(samples, spec):
    return spectral.features(spectral.magnitudes(samples, spec), spec)


@pytest.mark.parametrize("n_mels", [80, None])
def test_griffin_lim_converges_on_the_magnitudes(n_mels):
    spec, samples = FeatureSpec(fs=16000, win_length=800, n_mels=n_mels), tone(220, 0.512)
    wanted = spectral.magnitudes(samples, spec)

    def error(iterations):
        made = load_vocoder(None, None, spec, iterations).waveform(features(samples, spec))
        return np.linalg.norm(spectral.magnitudes(made, spec) - wanted) / np.linalg.norm(wanted)

    assert error(32) < min(0.35, 0.6 * error(0))
    assert len(load_vocoder(None, None, spec).waveform(features(samples, spec)[:2])) == 256


@pytest.mark.parametrize(("rate", "n_fft", "hop"), [(8000, 512, 128), (22050, 1024, 275), (48000, 2048, 601)])
def test_source_filter_learns_and_follows_pitch_at_any_rate(rate, n_fft, hop):
    torch.manual_seed(0)
    spec = FeatureSpec(fs=rate, n_fft=n_fft, n_shift=hop, n_mels=40)
    samples = tone(150, 1, rate)[: 30 * hop]
    mel, vocoder = (
        features(samples, spec),
        build("source_filter", spec, {"width": 16, "layers": 1}),
    )
    given = {"mel": torch.tensor(mel)[None], "f0": torch.full((1, 31), 150.0), "samples": torch.tensor(samples)[None]}
    optimiser, losses = torch.optim.Adam(vocoder.parameters(), 3e-3), []
    for _ in range(40):
        optimiser.zero_grad()
        losses.append(vocoder(**given)["generator"])
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < 0.7 * losses[0]
    made = vocoder.waveform(mel, np.full(31, 200.0))
    assert len(made) == 30 * hop and np.median(track_pitch(made, spec)) == pytest.approx(200, rel=0.02)
    np.testing.assert_array_equal(made, vocoder.waveform(mel, np.full(31, 200.0)))
    assert np.isfinite(vocoder.waveform(mel[:2], np.zeros(2))).all()


def test_pitch_is_learnt_from_the_mel():
    torch.manual_seed(0)
    spec, pitches = FeatureSpec(fs=16000), torch.linspace(100, 280, 60)
    vocoder = build("source_filter", spec, {"width": 8, "layers": 1, "pitch_width": 32})
    mels = torch.tensor(np.stack([features(tone(float(hz), 0.25), spec)[4:12] for hz in pitches]))
    optimiser = torch.optim.Adam(vocoder.pitch.parameters(), 3e-3)
    for _ in range(300):
        optimiser.zero_grad()
        vocoder.pitch.loss(*vocoder._split(mels)[:2], pitches[:, None].expand(-1, 8)).backward()
        optimiser.step()
    for hz in (125, 235):
        f0 = track_pitch(vocoder.waveform(features(tone(hz, 0.5), spec), None), spec)
        assert np.median(f0[f0 > 0]) == pytest.approx(hz, rel=0.08)


@pytest.mark.parametrize("size", [8, 9])
@pytest.mark.parametrize("transform", [_Power.apply, spectrum])
def test_the_spectrums_gradient(transform, size):
    assert torch.autograd.gradcheck(transform, torch.randn(2, 3, size, dtype=torch.float64, requires_grad=True))


def test_the_phase_is_recovered_from_a_rough_pitch():
    turns = 0.3 + np.cumsum(np.linspace(120, 180, 16000) / 16000)
    samples = sum(np.cos(2 * np.pi * k * turns + k - 1) for k in range(1, 8)).astype(np.float32)
    found = track_phase(samples, 1.03 * np.linspace(120, 180, 63), np.ones(63), 16000, 256)
    assert abs((phase_at_samples(found, 1003, 15001) - turns[1003:15001] + 0.5) % 1 - 0.5).max() < 0.02


@pytest.mark.parametrize("mixed", [False, True])
def test_locked_pulses_learn_the_waveform_and_carry_over_to_another_rate(mixed):
    torch.manual_seed(0)
    options = {"width": 16, "layers": 1, "filters_per_frame": 2, "phase_bands": 32, "noise_harmonics": 1}
    spec, other = (FeatureSpec(fs=rate, n_mels=40, fmax=7600) for rate in (22050, 16000))
    vocoder = build("source_filter", spec, options)
    lower = build("source_filter", other, options | {"mixed_excitation": mixed})
    assert lower.can_take(vocoder) and vocoder.can_take(lower) != mixed
    turns = torch.arange(20 * 256) * 150 / 22050
    samples = sum(0.1 / k * (2 * torch.pi * k * turns + 2 + 0.2 * k).cos() for k in range(1, 20))[None]
    samples += 1e-3 * torch.randn_like(samples)
    mel, f0 = torch.tensor(features(samples[0].numpy(), spec))[None], torch.full((1, 21), 150.0)
    optimiser = torch.optim.Adam(vocoder.parameters(), 0.01)
    for _ in range(60):
        optimiser.zero_grad()
        vocoder(mel, f0, samples, turns[None], torch.ones(1, 21))["generator"].backward()
        optimiser.step()
    with torch.no_grad():
        assert np.corrcoef(vocoder.inference(mel, f0, None, turns[None])[0], samples[0])[0, 1] > 0.85

        def harmonics(one):
            phase = torch.arange(20 * 256) * 150 / one.spec.fs
            made = one.inference(mel, f0, torch.zeros(1), phase[None])[0]
            return (made * (-2j * torch.pi * torch.arange(1, 20)[:, None] * phase).exp())[:, 1000:4000].mean(1)

        def likeness():
            return abs(torch.vdot(*(torch.nn.functional.normalize(harmonics(v), dim=0) for v in (vocoder, lower))))

        before = likeness()
        lower.take_weights(vocoder)
        assert 1 - likeness() < 0.1 * (1 - before)


def test_a_mixed_excitation_learns_to_hiss_only_where_speech_is_unvoiced():
    torch.manual_seed(0)
    spec, options = FeatureSpec(fs=16000, n_mels=40), {"width": 16, "layers": 1, "phase_bands": 8}
    vocoder = build("source_filter", spec, options | {"mixed_excitation": True})
    samples = torch.cat([torch.tensor(tone(150, 1)[: 16 * 256]), 0.02 * torch.randn(16 * 256)])[None]
    mel, f0 = torch.tensor(features(samples[0].numpy(), spec))[None], torch.full((1, 33), 150.0)
    turns, voiced = torch.arange(32 * 256)[None] * 150 / 16000, (torch.arange(33)[None] <= 16).float()
    optimiser = torch.optim.Adam(vocoder.parameters(), 0.01)
    for _ in range(60):
        optimiser.zero_grad()
        vocoder(mel, f0, samples, turns, voiced)["generator"].backward()
        optimiser.step()
    with torch.no_grad():
        made, pulses = (vocoder.inference(mel, f0, noise).view(4, -1) for noise in (None, torch.zeros(1)))
    noise_shares = (made - pulses).var(1) / made.var(1)
    assert noise_shares[0] < 0.02 and noise_shares[3] > 0.3


@pytest.mark.parametrize("waveform_weight", [0, 1])
def test_the_discriminator_learns_to_tell(waveform_weight):
    torch.manual_seed(0)
    discriminator, real = (
        Discriminator(16000, DiscriminatorOptions(discriminator_width=8, waveform_weight=waveform_weight)),
        torch.tensor(tone(150, 0.25))[None],
    )
    made, optimiser = real + 0.02 * torch.randn_like(real), torch.optim.Adam(discriminator.parameters(), 0.01)
    for _ in range(60):
        optimiser.zero_grad()
        (loss := discriminator(made, real)[1]).backward()
        optimiser.step()
    assert loss < 0.25  # guessing gives 0.5, for the spectrograms and again for the waveform


def test_each_loss_reaches_only_its_own_optimiser():
    class Rivals(VocoderInterface, torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight, self.discriminator = (torch.nn.Parameter(torch.tensor(value)) for value in (2.0, 3.0))

        def forward(self):
            return {"generator": self.weight * self.discriminator, "discriminator": -self.weight * self.discriminator}

    rivals = Rivals()
    optimisers = rivals.optimisers(lambda weights: torch.optim.SGD(weights, 1))
    Stepper(rivals, optimisers, torch.device("cpu"), 0).update(None, [Loaded([], {}, 1)], 1, "float32")
    assert (rivals.weight.item(), rivals.discriminator.item()) == (2 - 3, 3 + 2)


def test_a_taper_fades_the_ringing_that_would_be_cut_off():
    endless = torch.fft.rfft(torch.ones(1, 1, 6 * 32))
    cut, faded = (
        OverlapAdd(32, 6, 32, taper).samples(*(F.pad(part, (0, 0, 3, 6)) for part in (endless.real, endless.imag)), 288)
        for taper in (False, True)
    )
    assert cut.diff().abs().max() == pytest.approx(1) and faded.diff().abs().max() < 0.06
    torch.testing.assert_close(faded[0, 64:160], torch.ones(96))
