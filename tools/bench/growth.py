"""growth.py CORPUS: time and memory of stages 0 to 2 and one epoch, on a corpus and on ten copies of it.

CORPUS is a folder that `espnet_lite check` can read.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from bench.commands import measure
from espnet_lite.corpus.own.corpus import read_corpus
from espnet_lite.corpus.own.sources import SourceOptions
from espnet_lite.corpus.settings import suitable_rate
from espnet_lite.files import write_lines
from espnet_lite.recipe.new import write_recipe

COPIES = 10


def run(source: Path, copies: int, home: Path) -> dict[str, tuple[float, float]]:
    clips, rows = read_corpus(source, SourceOptions()).clips, []
    (home / "corpus").mkdir(parents=True)
    for copy in range(copies):
        for clip in clips:
            (home / f"corpus/{copy}_{clip.key}{Path(clip.audio).suffix}").symlink_to(clip.audio)
            rows.append(f"{copy}_{clip.key}|{clip.text}")
    write_lines(home / "corpus/metadata.csv", rows)
    write_recipe(home / "recipe", {"db_root": home / "corpus", "fs": suitable_rate(clips, 30)}, None)
    found = {
        f"stage {n}": measure("./run.sh", f"--stage={n}", f"--stop-stage={n}", cwd=home / "recipe") for n in range(3)
    }
    flags = "--config conf/train_fastspeech.yaml --outdir exp/epoch --epochs 1 --max-updates 1000000 --cpu-share 1"
    flags += " --train-json dump/phn_train/data.json --valid-json dump/phn_dev/data.json --eval-interval-iters 1000000"
    found["one epoch"] = measure(sys.executable, "-m", "espnet_lite.bin.tts_train", *flags.split(), cwd=home / "recipe")
    pairs = {step: (seconds, memory) for step, (seconds, _, memory) in found.items()}
    return pairs | {"all": (sum(pair[0] for pair in pairs.values()), max(pair[1] for pair in pairs.values()))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (run(corpus, copies, Path(scratch, str(copies))) for copies in (1, COPIES))
        print(f"| Step | Seconds, 1 : {COPIES} | Ratio | Peak MB | Ratio |\n|---|---|---|---|---|")
        for step in small:
            print(
                f"| {step} |",
                *(f"{a:.0f} : {b:.0f} | {b / a:.1f} |" for a, b in zip(small[step], large[step])),
                flush=True,
            )


if __name__ == "__main__":
    main()
