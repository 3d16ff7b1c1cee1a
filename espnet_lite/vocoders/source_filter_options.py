"""The source-filter vocoder's options. Their defaults are those of a stored vocoder that lacks them."""

from dataclasses import dataclass

from espnet_lite.errors import require
from espnet_lite.options import Options, option


@dataclass(frozen=True)
class SourceFilterOptions(Options):
    """Source-filter vocoder."""

    width: int = option(128, "channels of the network", least=1)
    layers: int = option(3, "its blocks", least=1)
    filter_ms: float = option(8.0, "time between filters; the nearest whole fraction of a frame is used", least=1)
    cepstrum_ms: float = option(4.0, "longest quefrency of a filter: its detail", least=0.5)
    envelope_ms: float = option(1.9, "longest quefrency of the mel that the network sees", least=0.5)
    filters_per_frame: int | None = option(None, "in place of filter_ms", least=1)
    ringing_ms: float = option(16.0, "room beside each filtered piece for its ringing", least=1)
    taper: bool = option(False, "the ringing fades out in that room, and is not cut off")
    phase_bands: int = option(0, "bands of the pulses' learnt phase; with 0 it is the minimum phase", least=0)
    mixed_excitation: bool = option(False, "one filter shapes a mix of pulses and noise, by a learnt voicing")
    noise_harmonics: int = option(0, "terms by which the noise swells and fades within each period", least=0)
    shared_phase: bool = option(False, "the noise goes through the phase of the pulses' filter, which is quicker")
    pitch_width: int = option(96, "channels of the network that reads pitch off the mel", least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.phase_bands or not self.mixed_excitation, "mixed_excitation needs phase_bands, such as 32.")

    @property
    def sources(self) -> int:
        """Those with a filter of their own: the pulses, and then the noise."""
        return 1 if self.mixed_excitation else 2
