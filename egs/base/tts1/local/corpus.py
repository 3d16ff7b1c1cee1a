"""corpus.py ROOT: the speech that the base voice learns from, as data directories.

data/all has the English speech, real and synthetic. data/mandarin_* is for the vocoder alone. Each clip is resampled
by one of a few factors, which moves its pitch and formants, and each factor counts as a speaker.
"""

import hashlib
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soxr
from huggingface_hub import hf_hub_download
from piper_tts import PiperVoice

from espnet_lite.audio.io import encode_wav, read_sound
from espnet_lite.corpus.holdout import SETS, hold_out
from espnet_lite.corpus.public import aishell3, arctic
from espnet_lite.data.tables import write_table
from espnet_lite.files import write_bytes
from espnet_lite.studio import prompts

RATE, WAVS = 22050, Path("data/wavs").absolute()
FACTORS = {
    "kathleen": (0.88, 1.0, 1.0, 1.12),
    "bdl": (0.88, 1.0, 1.15),
    "SSB0139": (0.9, 1.0, 1.15, 1.3),
    "john": (0.92, 1.0, 1.15),
    "cori": (1.0,),
}
PIPER = {"john": "en/en_US/john/medium/en_US-john-medium", "cori": "en/en_GB/cori/high/en_GB-cori-high"}
BOOK_SENTENCES = 2600
CORI_READS = range(0, 1160, 7)  # few of the sentences, as her model is slow
TESTED = 60  # sentences of ARCTIC's dev set, and of its eval set, which nobody may read here
Clip = tuple[str, str, str, Callable[[], np.ndarray]]  # reader, name, text, and what gives its samples at RATE


def number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:4])


def read(path: str | Path) -> np.ndarray:
    return read_sound(path).at_rate(RATE)


def speak(voice: PiperVoice, text: str) -> np.ndarray:
    return 0.5 * np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text)])


def real(root: Path) -> Iterator[Clip]:
    rows = [line.split("|") for line in (root / "kathleen/metadata.csv").read_text().splitlines()]
    texts = {name.rpartition("_")[0]: text for name, text in rows}
    sets = hold_out(texts, dict.fromkeys(texts, ""), TESTED, TESTED, {})
    clips = [("kathleen", name, text, root / f"kathleen/takes/{name}.opus") for name, text in rows]
    clips += [
        ("bdl", Path(clip.audio).stem, clip.text, clip.audio) for clip in arctic.read(root / "cmu_arctic", "bdl").clips
    ]
    for speaker, name, text, path in clips:
        if sets[name[: len("arctic_a0001")]] == "train":
            yield speaker, name, text, partial(read, path)


def mandarin(root: Path) -> Iterator[Clip]:
    for clip in aishell3.read(root, "SSB0139").clips:
        yield "SSB0139", Path(clip.audio).stem, clip.text, partial(read, clip.audio)


def synthetic(root: Path) -> Iterator[Clip]:
    """The studio's prompts, which have questions, and LJSpeech's texts but for its first book, which is tested on."""
    rows = [line.split("|") for line in (root / "ljspeech/metadata_full.csv").read_text().splitlines()]
    books = sorted((row[2] for row in rows if row[0] >= "LJ002" and row[2].isascii()), key=number)
    texts = Path(prompts.__file__).with_name("prompts_en.txt").read_text().splitlines() + books[:BOOK_SENTENCES]
    voices = {
        name: PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", f"{path}.onnx{end}") for end in ("", ".json")))
        for name, path in PIPER.items()
    }
    for place, text in enumerate(texts):
        name = "cori" if place in CORI_READS else "john"
        yield name, f"{place:04}", text, partial(speak, voices[name], text)


def write(folder: Path, clips: list[tuple[str, str, str]]) -> None:
    write_table(folder / "wav.scp", {key: WAVS / f"{key}.wav" for key, _, _ in clips})
    write_table(folder / "text", {key: text for key, _, text in clips})
    write_table(folder / "utt2spk", {key: speaker for key, speaker, _ in clips})


def store(clips: Iterator[Clip]) -> list[tuple[str, str, str]]:
    rows = []
    for reader, name, text, samples in clips:
        factor = FACTORS[reader][number(name) % len(FACTORS[reader])]
        speaker = f"{reader}{round(100 * factor):03}"
        if not (path := WAVS / f"{speaker}_{name}.wav").exists():
            write_bytes(path, encode_wav(soxr.resample(samples(), RATE * factor, RATE).clip(-1, 1), RATE))
        rows.append((f"{speaker}_{name}", speaker, text))
    return rows


if __name__ == "__main__":
    root = Path(sys.argv[1])
    WAVS.mkdir(parents=True, exist_ok=True)
    rows = store(mandarin(root))
    for name, part in zip(SETS, (rows[2:], rows[:1], rows[1:2])):
        write(Path(f"data/mandarin_{name}"), part)
    write(Path("data/all"), store(real(root)) + store(synthetic(root)))
