"""measure_controls.py VOICE FEATURES TOKENS: how well a voice keeps to its controls, timestamps and memory.

FEATURES and TOKENS are its recipe's dump/<v>raw and dump/<v><t>_tokens, on which an aligner is trained.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from espnet_lite import Voice
from espnet_lite.alignment.speech_set import SpeechSet
from espnet_lite.alignment.textgrid import token_times
from espnet_lite.audio import spectral
from espnet_lite.audio.io import Sound
from espnet_lite.audio.pitch import track_pitch
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.data.tables import read_table
from espnet_lite.text.frontend import word_spans

TEXTS = list(read_table(Path(__file__).with_name("sentences") / "en_test.txt").values())


def controls(voice: Voice) -> None:
    from espnet_lite.evaluation.recogniser import Recogniser, error_rates

    def length_and_pitch(sounds: list[np.ndarray]) -> np.ndarray:
        f0 = np.concatenate([track_pitch(samples, FeatureSpec(fs=voice.sample_rate)) for samples in sounds])
        return np.array([sum(map(len, sounds)), np.median(f0[f0 > 0])])

    plain, recogniser = length_and_pitch([voice.say(text).samples for text in TEXTS]), Recogniser()
    for speed, pitch in ((1.5, 0), (1, 4)):
        sounds = [voice.say(text, speed=speed, pitch=pitch).samples for text in TEXTS]
        errors = length_and_pitch(sounds) / plain / [1 / speed, 2 ** (pitch / 12)] - 1
        cer = error_rates(TEXTS, [recogniser.hear(Sound(samples, voice.sample_rate)) for samples in sounds])[0]
        print(
            f"speed {speed}, pitch {pitch}: length off by {errors[0]:+.1%}, pitch by {errors[1]:+.1%}, CER {cer:.1f}%"
        )


def timestamps(voice: Voice, recorded: SpeechSet) -> None:
    spec, speeches = recorded.spec, {text: voice.say(text) for text in TEXTS}
    tokens = {text: " ".join(next(voice.read(text)).tokens) for text in TEXTS}
    made = SpeechSet(
        spec,
        recorded.text,
        {},
        tokens,
        lambda text: spectral.features(spectral.magnitudes(speeches[text].samples, spec), spec),
    )
    errors = []
    for text, found in made.aligned(recorded.train_aligner(recorded.tokens)):
        assert found
        times, spans = token_times(found.durations, spec.frame_seconds), word_spans(tokens[text].split())
        errors += [abs(word.start - times[first]) for word, (first, _) in zip(speeches[text].words, spans, strict=True)]
    print(f"timestamps: {np.mean(np.array(errors) <= 0.05):.1%} of {len(errors)} word starts within 50 ms")


def long_text(path: str, voice: Voice) -> None:
    # The words are shuffled, so that the sentences have many lengths.
    words = np.random.default_rng(0).choice(" ".join(TEXTS).split(), 10_000)
    texts = {count: " ".join([TEXTS[0], *(w.capitalize() for w in words[:count])]) for count in (0, 1000, 10_000)}
    for count, text in texts.items():
        waits = []
        for _ in range(15):
            start = time.perf_counter()
            next(voice.stream(text))
            waits.append(time.perf_counter() - start)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "text").write_text(text, encoding="utf-8")
            command = [sys.executable, "-m", "espnet_lite", "say", path, "--file", f"{folder}/text"]
            process = subprocess.Popen(
                ["/usr/bin/time", "-f", "%M", *command, "-o", f"{folder}/a.wav"], stderr=subprocess.PIPE
            )
            peak = int(process.communicate()[1].split()[-1]) / 1024
        print(
            f"a sentence and {count} words: first audio after {1000 * statistics.median(waits):.0f} ms, {peak:.0f} MB"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("voice", "features", "tokens"):
        parser.add_argument(name)
    args = parser.parse_args()
    voice = Voice.load(args.voice)
    long_text(args.voice, voice)
    timestamps(voice, SpeechSet.of_sets(args.features, args.tokens, ["train"]))
    controls(voice)


if __name__ == "__main__":
    main()
