"""compare_alignments.py OURS THEIRS: the share of word boundaries on which two folders of TextGrids agree."""

import argparse
import difflib
from pathlib import Path

import numpy as np

from espnet_lite.alignment.textgrid import read_tiers


def boundary_errors(ours: Path, theirs: Path) -> np.ndarray:
    """Seconds between the two starts, and the two ends, of each word that both folders spell alike."""
    references = {path.name: path for path in theirs.rglob("*.TextGrid")}
    errors = []
    for path in sorted(ours.rglob("*.TextGrid")):
        mine, other = read_tiers(path)[0], read_tiers(references[path.name])[0]
        matcher = difflib.SequenceMatcher(None, [w.label for w in mine], [w.label for w in other], False)
        for i, j, size in matcher.get_matching_blocks():
            for a, b in zip(mine[i : i + size], other[j : j + size]):
                errors += [a.start - b.start, a.end - b.end]
    return np.array(errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ours", type=Path)
    parser.add_argument("theirs", type=Path)
    args = parser.parse_args()
    errors = np.abs(boundary_errors(args.ours, args.theirs))
    shares = ", ".join(f"{np.mean(errors <= ms / 1000):.1%} within {ms} ms" for ms in (20, 50, 100))
    print(f"{len(errors)} word boundaries: {shares}")


if __name__ == "__main__":
    main()
