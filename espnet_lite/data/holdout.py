"""Which clips are kept out of training."""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np


def hold_out(
    texts: Mapping[str, str], speakers: Mapping[str, str], n_dev: int, n_eval: int, spread: bool
) -> tuple[list[str], list[str], list[str]]:
    """(train, dev, eval), with each speaker in turn giving a clip, from the end or from all over.

    All clips of one text go to the same set, so that no held-out sentence is trained on in another's voice.
    """
    keys = sorted(texts)
    words = {key: tuple(re.findall(r"\w+", texts[key].lower())) for key in keys}
    if len(set(words.values())) < max(3, len(keys) // 50):  # too few texts to keep any unseen
        words = {key: (key,) for key in keys}
    groups: dict[tuple[str, ...], list[str]] = {}
    for key in keys:
        groups.setdefault(words[key], []).append(key)

    def preference(key: str) -> tuple[bool, int]:
        return not spread or 4 <= len(words[key]) <= 14, -len(groups[words[key]])

    order = [keys[n] for n in np.random.default_rng(0).permutation(len(keys))] if spread else keys
    queues: dict[str, list[str]] = {}
    for key in sorted(order, key=preference):
        queues.setdefault(speakers[key], []).append(key)
    left = Counter(speakers[key] for key in keys)

    def take(wanted: int, spare: int) -> list[str]:
        """Each speaker keeps `spare` clips for training."""
        taken: list[str] = []
        shares = Counter(dict.fromkeys(sorted(queues), 0))
        while len(taken) < wanted and shares:
            speaker = min(shares, key=shares.__getitem__)
            if not queues[speaker]:
                del shares[speaker]
                continue
            text = words[queues[speaker].pop()]
            owners = Counter(speakers[key] for key in groups.get(text, ()))
            if owners and all(left[owner] - count >= spare for owner, count in owners.items()):
                taken += groups.pop(text)
                left.subtract(owners)
                shares.update({owner: count for owner, count in owners.items() if owner in shares})
        return taken

    sets = []
    for wanted in (n_eval, n_dev):
        size = max(1, min(wanted, len(keys) // 10))
        if not (taken := take(size, 1)):  # every speaker has a single clip
            taken = groups.pop(next(reversed(groups)))
        sets.append(taken)
    return [key for group in groups.values() for key in group], sets[1], sets[0]
