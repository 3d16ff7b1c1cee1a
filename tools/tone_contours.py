"""tone_contours.py VOICE: the pitch of a Mandarin syllable in a fixed sentence, when only its tone changes."""

import argparse

import numpy as np

from espnet_lite import Voice
from espnet_lite.audio.pitch import track_pitch
from espnet_lite.audio.spec import FeatureSpec

SENTENCE, PLACE = "ta1 shuo1 {}{} zhe4 ge4 zi4", 2
SYLLABLES = ("ma", "yi", "wang", "lao", "nian", "ming", "you", "wei")


def contour(voice: Voice, syllable: str, tone: int) -> np.ndarray:
    """Hz in the first, middle and last third of the syllable's voiced frames."""
    speech, spec = voice.say(SENTENCE.format(syllable, tone)), FeatureSpec(fs=voice.sample_rate, n_shift=128)
    _, start, end = speech.words[PLACE]
    f0 = track_pitch(speech.samples, spec)[round(start / spec.frame_seconds) : round(end / spec.frame_seconds)]
    return np.array([np.median(third) if len(third) else np.nan for third in np.array_split(f0[f0 > 0], 3)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voice")
    voice = Voice.load(parser.parse_args().voice)
    for tone in (1, 2, 3, 4):
        thirds = np.nanmedian([contour(voice, syllable, tone) for syllable in SYLLABLES], axis=0)
        print(f"tone {tone}:", ", ".join(f"{hz:.0f}" for hz in thirds), "Hz")


if __name__ == "__main__":
    main()
