"""The sound of each utterance: from a file, an archive, a command, or a part of a longer recording."""

from espnet_lite.audio.io import Sound, promised_seconds
from espnet_lite.data import pipes
from espnet_lite.data.archive import load_sound
from espnet_lite.data.datadir import Segment, parse_segment
from espnet_lite.data.tables import Table
from espnet_lite.errors import UserError, require

OVERSHOOT = 0.5  # seconds by which a segment may pass the end of its recording
LONGEST_HOURS = 6  # of a recording that segments are cut from; it is held in memory


class Recordings:
    """Keeps the last recording, so that its segments, taken in turn, need one decoding."""

    def __init__(self, wav_scp: Table, segments: Table | None = None) -> None:
        for key, location in wav_scp.items():
            pipes.require_allowed(location, wav_scp.where(key))
        self._wav_scp = wav_scp
        self._segments = {key: parse_segment(segments, key) for key in segments} if segments else {}
        for key in sorted({segment.recording for segment in self._segments.values()} & wav_scp.keys()):
            hours = promised_seconds(wav_scp[key]) / 3600
            require(
                hours <= LONGEST_HOURS,
                f"{wav_scp[key]} lasts {hours:.1f} hours, and the limit is {LONGEST_HOURS}. Split the file.",
            )
        self._last: tuple[str, Sound] | None = None

    def keys(self) -> list[str]:
        """The utterances, in the order that is quickest to read."""
        return sorted(self._segments, key=self._segments.__getitem__) if self._segments else sorted(self._wav_scp)

    def promised_seconds(self, utterance: str) -> float:
        """A whole file's length, where its header tells; else 0."""
        return 0.0 if utterance in self._segments else promised_seconds(self._wav_scp[utterance])

    def sound(self, utterance: str) -> Sound:
        segment = self._segments.get(utterance)
        recording = segment.recording if segment else utterance
        require(recording in self._wav_scp, f"the recording '{recording}' is not in {self._wav_scp.path}")
        if self._last is None or self._last[0] != recording:
            self._last = recording, load_sound(self._wav_scp[recording])
        return _cut(self._last[1], segment) if segment else self._last[1]

    def require_sound(self, utterance: str) -> Sound:
        """As `sound`, for callers that stop at a fault: the message says where, and what to do."""
        try:
            return self.sound(utterance)
        except UserError as error:
            key = self._segments[utterance].recording if self._segments else utterance
            raise UserError(
                f"{self._wav_scp.where(key)}: '{utterance}': {error}. Replace the audio, or remove the utterance."
            ) from None


def _cut(whole: Sound, segment: Segment) -> Sound:
    end = whole.seconds if segment.end == -1 else segment.end
    require(
        0 <= segment.start < min(end, whole.seconds) and end <= whole.seconds + OVERSHOOT,
        f"the segment from {segment.start:g} to {end:g} s is not within its {whole.seconds:.2f} s recording",
    )
    notes = (f"ends {end - whole.seconds:.2f} s past its recording; cut there",) * (end > whole.seconds + 0.005)
    samples = whole.samples[round(segment.start * whole.rate) : round(end * whole.rate)]
    require(len(samples), "the segment holds no samples")
    return Sound(samples, whole.rate, whole.notes + notes)
