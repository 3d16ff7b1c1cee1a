"""The WAV files of a decoded set, each as the packed voice would say its text."""

from pathlib import Path

import numpy as np
import torch

from espnet_lite.audio.noise import text_seed
from espnet_lite.audio.output import within_full_scale, write_sound
from espnet_lite.data.archive import load_array
from espnet_lite.data.manifest import Manifest, Utterance
from espnet_lite.data.tables import read_scp, read_table
from espnet_lite.errors import UserError
from espnet_lite.files import PathLike, atomic_folder, file_name
from espnet_lite.models.structures import Generation
from espnet_lite.voice.endings import ends_loud
from espnet_lite.voice.engine import Engine
from espnet_lite.voice.synthesiser import Synthesiser
from espnet_lite.voice.voice import Voice


def write_waveforms(synthesiser: Synthesiser, export: Engine | None, manifest: PathLike, folder: Path) -> None:
    """Without an export, the decoded features are used wherever the voice would make the same: for one statement."""
    voice, device, source = Voice(export or synthesiser), synthesiser.mean.device, Manifest.read(manifest)
    tables = [read_scp(path) for path in (folder / "feats.scp", folder / "pitch.scp") if path.is_file()]
    incomplete = read_table(folder / "incomplete.txt")
    with atomic_folder(folder / "wav") as out:
        for u in source.utterances:
            ids, speaker = np.append(u.token_ids, [source.idim - 1]), u.speaker if u.speaker in voice.speakers else None
            differs = _differs(voice, u, ids, speaker, bool(export) or "spemb" in u.inputs or u.key in incomplete)
            if not differs:
                feats, *pitch = (torch.tensor(load_array(table[u.key]), device=device) for table in tables)
                made = Generation(feats, pitch=pitch[0][:, 0] if pitch else None)
                samples = within_full_scale(synthesiser.render(made, text_seed(synthesiser.seed, ids))[0])
            if differs or (differs is False and ends_loud(samples, voice.sample_rate)):  # the voice may add a decay
                samples = voice.say(u.text, speaker=speaker).samples
            write_sound(out / f"{file_name(u.key)}.wav", samples, voice.sample_rate)


def _differs(voice: Voice, utterance: Utterance, ids: np.ndarray, speaker: str | None, otherwise: bool) -> bool | None:
    """None if the voice cannot say the text."""
    try:
        first, *others = voice.read(utterance.text)
    except UserError:  # a letter that training lacks: the manifest has <unk> for it, where the voice refuses
        return None
    return (
        otherwise or bool(others or first.rises) or not np.array_equal(voice.request(first, speaker, 0, {}).tokens, ids)
    )
