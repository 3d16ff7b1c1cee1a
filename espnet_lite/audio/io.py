"""Sound files in and out."""

import io
import itertools
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import soundfile
import soxr

from espnet_lite.audio.spec import HIGHEST_RATE, LOWEST_RATE
from espnet_lite.errors import UserError, require
from espnet_lite.files import PathLike

SUFFIXES: tuple[str, ...] = (".wav", ".flac", ".aiff", ".aif", ".caf", ".ogg", ".oga", ".opus", ".mp3")
SUFFIXES += (".m4a", ".m4b", ".aac", ".webm", ".weba", ".mka", ".wma", ".amr", ".3gp", ".g722")
# FFmpeg may take a file for these alone, and so never for a playlist of other files.
_CONTAINERS = {"format_whitelist": "aac,amr,asf,caf,flac,g722,matroska,mov,mp3,ogg"}
MOST_CHANNELS = 8
BLOCK = 2**17  # samples decoded at a time
_CUT_OFF = "cut off: it holds less audio than its header promises"
_PADDING = 4096  # samples that an encoder may add, and its header then takes back
_PLACEHOLDER = 0x7FFF0000  # a writer that cannot seek leaves a length from here up, or 0


@dataclass(frozen=True)
class Sound:
    samples: np.ndarray  # float32, mono, within ±1
    rate: int
    notes: tuple[str, ...] = ()  # what was changed on reading

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def at_rate(self, rate: int) -> np.ndarray:
        return self.samples if rate == self.rate else soxr.resample(self.samples, self.rate, rate)


class Block(NamedTuple):
    channels: np.ndarray  # (samples, channels), float32
    rate: int
    start: int  # samples into the file


def stem(name: str) -> str:
    """A name without its audio extension, in NFC and with forward slashes."""
    base, suffix = os.path.splitext(name)
    return unicodedata.normalize("NFC", base if suffix.lower() in SUFFIXES else name).replace("\\", "/")


def read_sound(path: PathLike) -> Sound:
    with opened(path) as file:
        return decode_sound(file, Path(path).suffix.lower())


@contextmanager
def opened(path: PathLike) -> Iterator[IO[bytes]]:
    """Faults in reading it are given its name."""
    try:
        with open(path, "rb") as file:
            yield file
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def decode_sound(file: IO[bytes], suffix: str = ".wav") -> Sound:
    blocks = list(decode_blocks(file, suffix))
    require(blocks, "holds no samples")
    return to_sound(np.concatenate([block.channels for block in blocks]), blocks[0].rate)


def decode_blocks(file: IO[bytes], suffix: str, skip: float = 0) -> Iterator[Block]:
    """The first `skip` seconds are passed over, if the format lets that be done to the sample."""
    if kind := _headerless(file, suffix):
        return _with_ffmpeg(file, kind)
    file = _with_open_end(file)
    return _with_ffmpeg(file) if _stated_seconds(file) is None else _with_libsndfile(file, skip)


def _headerless(file: IO[bytes], suffix: str) -> str | None:
    """FFmpeg's name for a format that has no header to know it by."""
    head = file.read(8)
    file.seek(0)
    has_header = head[:4] in (b"RIFF", b"fLaC", b"OggS") or head[4:8] == b"ftyp"
    return suffix[1:] if suffix in (".aac", ".g722") and not has_header else None


def _with_open_end(file: IO[bytes]) -> Any:
    """libsndfile takes a length of 0 at its word, but reads the other placeholder to the end."""
    streamed = re.match(rb"RIFF.{4}(WAVE(?:(?!data).)*data)\0{4}", file.read(4096), re.DOTALL)
    file.seek(0)
    return _OtherHead(file, b"RIFF\xff\xff\xff\xff" + streamed[1] + b"\xff" * 4) if streamed else file


class _OtherHead(io.RawIOBase):
    """A file as it would be if it began with `head`."""

    def __init__(self, file: IO[bytes], head: bytes) -> None:
        self._file, self._head = file, head

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        head, content = self._head[self._file.tell() :], self._file.read(len(buffer))
        buffer[: len(content)] = head[: len(content)] + content[len(head) :]
        return len(content)


def rough_seconds(path: PathLike) -> float:
    """A file's length without decoding it, to within an encoder's padding; 0 if it is not audio."""
    with suppress(OSError, UserError), open(path, "rb") as file:
        kind = _headerless(file, Path(path).suffix.lower())
        stated = None if kind else _stated_seconds(_with_open_end(file))
        return _packet_seconds(file, kind) if stated is None else stated
    return 0.0


def _packet_seconds(file: IO[bytes], kind: str | None = None) -> float:
    with _container(file, kind) as container:
        return float(sum(packet.duration * packet.time_base for packet in container.demux(audio=0) if packet.duration))


def promised_seconds(path: PathLike) -> float:
    """A file's length by its header, or 0 if that takes decoding."""
    try:
        with open(path, "rb") as file:
            return _stated_seconds(file) or 0.0
    except (OSError, UserError):
        return 0.0


def _stated_seconds(file: IO[bytes]) -> float | None:
    """None if libsndfile cannot read the file to its true end, and FFmpeg must.

    libsndfile reads as far as the header says. A file that was piped says nothing, and joined files say too little.
    """
    try:
        found = soundfile.info(file)
        if found.format not in ("MP3", "OGG"):
            return float(found.duration) if found.frames < 2**62 else None
        file.seek(0)
        tag = file.read(10)  # an ID3 tag's size is four bytes of seven bits
        file.seek(sum(byte << 7 * n for n, byte in enumerate(tag[:5:-1])) if tag[:3] == b"ID3" else 0)
        is_guess = found.format == "MP3" and not re.search(b"Xing|Info", file.read(4096))
        more = (_packet_seconds(file) - found.duration) * found.samplerate
        return float(found.duration) if (abs(more) < 1 if is_guess else more < _PADDING) else None
    except soundfile.LibsndfileError:
        return None
    finally:
        file.seek(0)


def to_sound(channels: np.ndarray, rate: int) -> Sound:
    """Check (samples,) or (samples, channels), integer or float, and mix it to mono."""
    require(channels.size, "holds no samples")
    if channels.dtype.kind == "i":
        channels = channels / -float(np.iinfo(channels.dtype).min)
    channels = channels.astype(np.float32, copy=False).reshape(len(channels), -1)
    require(np.isfinite(channels).all(), "holds samples that are not numbers")
    require(LOWEST_RATE <= rate <= HIGHEST_RATE, f"its rate of {rate} Hz is outside 8 to 192 kHz")
    require(channels.shape[1] <= MOST_CHANNELS, f"has {channels.shape[1]} channels; the limit is 8")
    samples, notes = channels[:, 0], []
    if channels.shape[1] > 1:
        samples, levels = channels.mean(axis=1), channels.std(axis=0)
        if levels.min() < 0.03 * levels.max() or samples.std() < 0.3 * levels.max():
            samples = channels[:, levels.argmax()]
            notes.append(f"a channel is dead or the channels cancel; used channel {levels.argmax() + 1}")
    if (peak := float(np.abs(samples).max())) > 1:
        samples = samples / peak
        notes.append(f"peak of {peak:.2f} scaled down to 1")
    return Sound(np.ascontiguousarray(samples), rate, tuple(notes))


class _Forward(soundfile.SoundFile):
    def seekable(self) -> bool:
        return False  # or soundfile would seek after each read, which disturbs a lossy decoder


def _with_libsndfile(file: IO[bytes], skip: float) -> Iterator[Block]:
    try:
        with _Forward(file) as sound:
            is_exact = skip and re.match("PCM|FLOAT|DOUBLE", sound.subtype)
            done = sound.seek(min(int(skip * sound.samplerate), max(sound.frames - 1, 0))) if is_exact else 0
            while len(channels := sound.read(BLOCK, dtype="float32", always_2d=True)):
                yield Block(channels, sound.samplerate, done)
                done += len(channels)
            promised, log = sound.frames, sound.extra_info
    except soundfile.LibsndfileError as error:
        raise UserError(f"not audio, or damaged ({error.error_string.rstrip('.')})") from None
    claimed = re.search(r"^\s*(?:data|SSND) : (\d+) \(should be (\d+)\)", log, re.MULTILINE)
    short = claimed is not None and int(claimed[2]) < int(claimed[1]) < _PLACEHOLDER
    require(not short and done >= 0.98 * promised and "lacks an end-of-stream" not in log, _CUT_OFF)


@contextmanager
def _container(file: IO[bytes], kind: str | None = None) -> Iterator[Any]:
    import av

    try:
        file.seek(0)
        with av.open(file, "r", format=kind, container_options=_CONTAINERS) as container:
            yield container
    except (av.FFmpegError, IndexError, OSError) as error:
        raise UserError(f"not audio, or damaged ({getattr(error, 'strerror', error)})") from None


def _with_ffmpeg(file: IO[bytes], kind: str | None = None) -> Iterator[Block]:
    import av

    done = rate = 0
    with _container(file, kind) as container:
        planar = av.AudioResampler(format="fltp", frame_size=BLOCK)
        try:
            for frame in itertools.chain(container.decode(audio=0), [None]):
                for piece in planar.resample(frame):
                    yield Block(piece.to_ndarray().T, rate := piece.sample_rate, done)
                    done += piece.samples
        except av.FFmpegError:
            raise
        except ValueError:
            raise UserError("its rate or channels change on the way; keep the joined files apart") from None
        is_stated = len(container.streams) == 1 and re.match("matroska|mov", container.format.name)
        promised = (container.duration or 0) / av.time_base if is_stated else 0
    require(done, "holds no samples")
    require(done + _PADDING >= 0.98 * promised * rate, _CUT_OFF)


def to_int16(samples: np.ndarray) -> np.ndarray:
    return np.clip(np.round(samples * 32768), -32768, 32767).astype(np.int16)


def encode_wav(samples: np.ndarray, rate: int) -> bytes:
    buffer = io.BytesIO()
    soundfile.write(buffer, to_int16(samples), rate, format="WAV", subtype="PCM_16")
    return buffer.getvalue()
