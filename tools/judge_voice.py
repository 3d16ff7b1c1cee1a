"""judge_voice.py VOICE SENTENCES: CER, WER and predicted MOS of a voice on lines of `id text`.

It needs `make -C tools judge`. The scores compare designs; nothing in a recipe may use them.
"""

import argparse
import contextlib
import statistics
import sys
import types

import torch

from espnet_lite import Voice
from espnet_lite.audio.io import Sound
from espnet_lite.audio.pitch import track_pitch
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.data.tables import read_table
from espnet_lite.evaluation.recogniser import RATE, Recogniser, error_rates


def mos_predictor() -> torch.nn.Module:
    sys.modules.setdefault("torchaudio", types.ModuleType("torchaudio"))  # only its command line uses that
    import distillmos

    with contextlib.redirect_stdout(None):
        return distillmos.ConvTransformerSQAModel().eval()


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voice")
    parser.add_argument("sentences")
    parser.add_argument("--show", action="store_true", help="print what the recogniser heard")
    parser.add_argument("--speaker")
    parser.add_argument("--language", default="en", help="for the recogniser")
    args = parser.parse_args()
    voice, texts = Voice.load(args.voice), list(read_table(args.sentences).values())
    recogniser, predictor = Recogniser(args.language), mos_predictor()
    heard, scores, pitches, stopped = [], [], [], 0
    for text in texts:
        speech = voice.say(text, speaker=args.speaker)
        sound = Sound(speech.samples, speech.sample_rate)
        heard.append(recogniser.hear(sound))
        scores.append(float(predictor(torch.tensor(sound.at_rate(RATE))[None])))
        pitches += [hz for hz in track_pitch(sound.samples, FeatureSpec(fs=sound.rate)) if hz]
        stopped += not speech.problems
        if args.show:
            print(f"{scores[-1]:.2f} {heard[-1]}")
    cer, wer = error_rates(texts, heard, args.language)
    mos = sum(scores) / len(scores)
    print(f"median pitch {statistics.median(pitches):.0f} Hz", end=", ")
    print(f"CER {cer:.1f}%, WER {wer:.1f}%, predicted MOS {mos:.2f}, {stopped} of {len(texts)} ended by themselves")


if __name__ == "__main__":
    main()
