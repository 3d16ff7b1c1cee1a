"""How a text is to be spoken."""

from dataclasses import dataclass
from typing import NamedTuple

from espnet_lite.errors import require
from espnet_lite.options import Options, option

SLOWEST, FASTEST = 0.25, 4.0
MOST_SEMITONES, MOST_ENERGY = 12.0, 4.0
LONGEST_PAUSE = 60.0  # seconds


class Style(NamedTuple):
    speed: float = 1.0
    pitch: float = 0.0  # semitones
    energy: float = 1.0  # factor of the amplitude

    def within(self, outer: "Style") -> "Style":
        return Style(self.speed * outer.speed, self.pitch + outer.pitch, self.energy * outer.energy).checked()

    def checked(self) -> "Style":
        require(
            SLOWEST <= self.speed <= FASTEST, f"The speed must be from {SLOWEST} to {FASTEST:g}, not {self.speed:g}."
        )
        require(
            abs(self.pitch) <= MOST_SEMITONES,
            f"The pitch must be from -{MOST_SEMITONES:g} to {MOST_SEMITONES:g} semitones, not {self.pitch:g}.",
        )
        require(0 <= self.energy <= MOST_ENERGY, f"The energy must be from 0 to {MOST_ENERGY:g}, not {self.energy:g}.")
        return self


@dataclass(frozen=True)
class Controls(Options):
    """Delivery."""

    speed: float = option(1.0, f"{SLOWEST} to {FASTEST:g}; 1.5 takes two thirds of the time")
    pitch: float = option(0.0, f"semitones up or down, at most {MOST_SEMITONES:g}")
    energy: float = option(1.0, f"multiplies the amplitude, by at most {MOST_ENERGY:g}")
    sentence_pause: float = option(0.15, "seconds added between sentences", least=0, below=LONGEST_PAUSE)
    paragraph_pause: float = option(0.6, "seconds added between paragraphs", least=0, below=LONGEST_PAUSE)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.style.checked()

    @property
    def style(self) -> Style:
        return Style(self.speed, self.pitch, self.energy)
