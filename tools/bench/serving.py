"""serving.py VOICE [PART...]: a voice in its clients, and how quick and how steady the server is.

The parts are clients, first, load and book; by default all. VOICE is a folder of English FastSpeech.
"""

import argparse
import asyncio
import http.client
import io
import json
import os
import random
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from wyoming.client import AsyncTcpClient
from wyoming.tts import Synthesize

from bench import peers
from espnet_lite import Voice
from espnet_lite.audio.encoding import pcm
from espnet_lite.audio.io import Sound, decode_sound
from espnet_lite.data.tables import read_table

TEXTS = list(read_table(Path(__file__).parents[1] / "sentences/en_test.txt").values())[:30]
COMMAND = [sys.executable, "-m", "espnet_lite"]
WITH_DIGITS = "It is {} degrees outside, and the train leaves at 7:45."


@contextmanager
def running(*words: Any) -> Iterator[Any]:
    with subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def served(voice: Path) -> Iterator[tuple[int, ...]]:
    """Its process's id, its HTTP port and its Wyoming port."""
    with running(*COMMAND, "serve", voice, "--port=0", "--wyoming-port=0") as process:
        yield process.pid, *map(int, re.findall(r"://[\d.]+:(\d+)", process.stdout.readline()))


def post(port: int, **fields: Any) -> http.client.HTTPResponse:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("POST", "/v1/audio/speech", json.dumps(fields), {"Connection": "close"})
    return connection.getresponse()


def by_wyoming(port: int, text: str) -> tuple[Sound, float]:
    """And the seconds to its first chunk."""

    async def ask() -> tuple[Sound, float]:
        chunks, start, first = list[bytes](), time.perf_counter(), 0.0
        async with AsyncTcpClient("127.0.0.1", port) as client:
            await client.write_event(Synthesize(text).event())
            while (event := await client.read_event()) and event.type != "audio-stop":
                if event.payload:
                    first, rate = first or time.perf_counter() - start, event.data["rate"]
                    chunks.append(event.payload)
        return Sound(np.frombuffer(b"".join(chunks), "<i2").astype("f") / 2**15, rate), first

    return asyncio.run(ask())


def clients(voice: Path, folder: Path) -> None:
    import openai
    import sherpa_onnx as sherpa
    from piper_tts import PiperVoice

    from espnet_lite.evaluation.recogniser import Recogniser, error_rates

    subprocess.run([*COMMAND, "export", voice, "--format=piper", "-o", path := folder / "a.onnx"], check=True)
    vits = sherpa.OfflineTtsVitsModelConfig(str(path), f"{folder}/a.lexicon.txt", f"{folder}/a.tokens.txt")
    player = sherpa.OfflineTts(sherpa.OfflineTtsConfig(sherpa.OfflineTtsModelConfig(vits)))
    piper, recogniser, rate = PiperVoice.load(path), Recogniser(), player.sample_rate
    with served(voice) as (_, port, wyoming_port):
        speech = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="none").audio.speech
        ways: dict[str, Callable[[str], Sound]] = {
            "openai": lambda text: decode_sound(
                io.BytesIO(speech.create(model="tts-1", voice="alloy", input=text).content), ".mp3"
            ),
            "wyoming": lambda text: by_wyoming(wyoming_port, text)[0],
            "piper": lambda text: Sound(
                np.concatenate([one.audio_float_array for one in piper.synthesize(text)]), rate
            ),
            "sherpa-onnx": lambda text: Sound(np.array(player.generate(text).samples, "f"), rate),
        }
        for name, way in ways.items():
            print(f"CER through {name}: {error_rates(TEXTS, [recogniser.hear(way(text)) for text in TEXTS])[0]:.1f}%")


def in_turns(title: str, ways: dict[str, Callable[[int], float]], rounds: int) -> None:
    """The first round warms up."""

    def rested(way: Callable[[int], float], number: int) -> float:
        time.sleep(0.2)  # ONNX Runtime's threads spin for a while after their work
        return way(number)

    found = np.array([[rested(way, number) for way in ways.values()] for number in range(rounds + 1)])[1:]
    for name, values in zip(ways, found.T):
        print(f"{title}, {name}: {statistics.median(values):.0f} ({values.min():.0f} to {values.max():.0f})")


def first(voice: Path, folder: Path) -> None:
    def by_http(number: int, format: str) -> float:
        start = time.perf_counter()
        with post(port, input=WITH_DIGITS.format(number), response_format=format) as reply:
            reply.read(1000)
        return 1000 * (time.perf_counter() - start)

    with socket.create_server(("127.0.0.1", 0)) as free:
        theirs = free.getsockname()[1]
    model, _ = (Path(hf_hub_download("rhasspy/piper-voices", peers.PIPER_VOICE + end)) for end in ("", ".json"))
    peer = ["wyoming_piper", "--voice", model.stem, "--data-dir", model.parent, "--uri", f"tcp://127.0.0.1:{theirs}"]
    with served(voice) as (_, port, ours), running(sys.executable, "-m", *peer) as process:
        while process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", theirs)):
                break
            time.sleep(0.1)
        ways: dict[str, Callable[[int], float]] = {
            "wav": lambda n: by_http(n, "wav"),
            "mp3": lambda n: by_http(n, "mp3"),
            "Wyoming": lambda n: 1000 * by_wyoming(ours, WITH_DIGITS.format(n))[1],
            "wyoming-piper": lambda n: 1000 * by_wyoming(theirs, WITH_DIGITS.format(n))[1],
        }
        in_turns("ms to the first audio", ways, 11)


def load(voice: Path, folder: Path, seconds: int = 120, count: int = 16) -> None:
    texts, own = [" ".join(TEXTS[n : n + 1 + n % 3]) for n in range(len(TEXTS))], Voice.load(voice)
    said = {text: pcm(own.say(text).samples) for text in texts}
    bad: Sequence[dict] = [{"input": "a " * 3000}, {"input": "Hi", "speed": 9}, {"input": "Hi", "voice": "/a"}, {}]

    def client(seed: int) -> Counter[str]:
        draw, outcomes = random.Random(seed), Counter[str]()
        while time.monotonic() < end:
            text, kind = draw.choice(texts), draw.choice(["wav", "wav", "wyoming", "coded", "bad", "dropped"])
            format = "wav" if kind == "wav" else draw.choice(["mp3", "opus", "aac", "flac"])
            if kind == "wyoming":
                is_right = pcm(by_wyoming(wyoming_port, text)[0].samples) == said[text]
            else:
                fields = {"input": " ".join(TEXTS) if kind == "dropped" else text, "response_format": format}
                with closing(post(port, **draw.choice(bad) if kind == "bad" else fields)) as reply:
                    content = reply.read(100 if kind == "dropped" else None)
                is_right = reply.status == (400 if kind == "bad" else 200) and (
                    kind != "wav" or content[44:] == said[text]
                )
            outcomes[kind if is_right else "FAILED"] += 1
        return outcomes

    with served(voice) as (pid, port, wyoming_port), ThreadPoolExecutor(count) as pool:
        end, memory = time.monotonic() + seconds, []
        results = pool.map(client, range(count))
        for _ in range(6):
            time.sleep(seconds / 6)
            memory.append(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") // 10**6)
        print(f"{count} clients for {seconds} s: {dict(sum(results, Counter()))}; MB at each sixth: {memory}")


def book(voice: Path, folder: Path) -> None:
    draw, words = random.Random(0), statistics.mean(len(text.split()) for text in TEXTS)
    chapters = [
        f"# Chapter {number}\n\n"
        + "".join(" ".join(draw.sample(TEXTS, 8)) + "\n\n" for _ in range(int(5000 / words / 8) + 1))
        for number in range(1, 21)
    ]
    for text in (chapters[0], "".join(chapters)):
        (folder / "a.md").write_text(text)
        start, words_of = (
            time.perf_counter(),
            [*COMMAND, "say", str(voice), "--file", f"{folder}/a.md", "-o", f"{folder}/a.m4b"],
        )
        with subprocess.Popen(words_of) as process:
            peak = 0
            while process.poll() is None:  # its own peak: that of wait4 starts from this process's
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
                time.sleep(0.05)
        listed = json.loads(
            subprocess.check_output(["ffprobe", "-v", "error", "-show_chapters", "-of", "json", folder / "a.m4b"])
        )["chapters"]
        print(
            f"A book of {len(text.split())} words: {time.perf_counter() - start:.0f} s, {peak // 1000} MB; "
            f"ffprobe lists {len(listed)} chapters, to {float(listed[-1]['end_time']) / 3600:.2f} hours"
        )


def main() -> None:
    parts = {part.__name__: part for part in (clients, first, load, book)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voice", type=Path)
    parser.add_argument("parts", nargs="*")
    args = parser.parse_args()
    for name in args.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](args.voice, Path(folder))


if __name__ == "__main__":
    main()
