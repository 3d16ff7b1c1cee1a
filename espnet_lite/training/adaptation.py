"""Starting from a packed voice: its options, and its weights moved to the places of a new corpus's tokens."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from espnet_lite import checkpoint
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.errors import require
from espnet_lite.layers.embeddings import TokenEmbedding
from espnet_lite.models.conditioning import Speakers
from espnet_lite.models.description import Description
from espnet_lite.text.spec import UNKNOWN, TextSpec
from espnet_lite.training.statistics import DATA_OPTIONS
from espnet_lite.vocoders import storage
from espnet_lite.voice.file import WEIGHTS, VoiceFile

logger = logging.getLogger(__name__)
AUTO = "auto"  # as a voice to start from: the shipped one, where it fits
SHIPPED = Path(__file__).parents[1] / "pretrained"
_OPTIONAL = ("discriminator.", "speakers.")  # parts of a model that it may lack, or have in addition
_OF_TOKENS = ("embed.", "tones.", "discriminator.tokens.")
_STATISTICS = ("mean", "std", "edges", "by_speaker", "membership")  # buffers that a model fills from its own data


@dataclass(frozen=True)
class BaseVoice:
    folder: Path
    file: VoiceFile

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        folder = SHIPPED if folder == AUTO else folder
        file = VoiceFile.read(folder)
        require(
            file.text.front_end != "espnet1",
            f"{folder} is imported. Start from its checkpoint with --pretrained-model.",
        )
        return cls(Path(folder), file)

    @property
    def description(self) -> Description:
        return Description(**self.file.model, source=str(self.folder))

    @property
    def features(self) -> FeatureSpec:
        """Of the model's mel frames, which for CBHG are not what it gives in the end."""
        found = self.file.model["options"].get("mel_features")
        require(found or self.file.features.n_mels, f"{self.folder} does not record its mel settings. Pack it again.")
        return FeatureSpec.from_dict(found) if found else self.file.features

    def digest(self) -> str:
        if self.folder == SHIPPED:  # a run continues under a release that ships other weights
            return AUTO
        weights = (path.read_bytes() for path in sorted(self.folder.glob("*.safetensors")))
        return hashlib.sha256(b"".join(weights)).hexdigest()[:16]

    def model_options(self) -> dict[str, Any]:
        """All but those that follow from the data. A schedule stays where it has ended."""
        kept = {name: value for name, value in self.description.options.items() if name not in DATA_OPTIONS}
        return kept | {
            name: [[0, pairs[-1][1]]] for name, pairs in kept.items() if name.endswith("_schedule") and pairs
        }

    def require_fit(self, features: FeatureSpec | None, text: TextSpec | None) -> None:
        if features:
            self.features.require_same(features, f"{self.folder} and this recipe")
        for name in ("language", "trans_type") if text else ():
            theirs, ours = getattr(self.file.text, name), getattr(text, name)
            require(theirs == ours, f"{self.folder} has the {name} {theirs}, and this recipe {ours}. Use the voice's.")

    def has_bands(self, features: FeatureSpec | None) -> bool:
        """Whether frames mean the same in both. The rate and the hop may differ, which training soon learns."""
        ours = self.features
        return bool(features and all(getattr(features, n) == getattr(ours, n) for n in ("n_mels", "band", "log_base")))

    def reads(self, text: TextSpec | None) -> bool:
        """Whether tokens mean the same in both."""
        return bool(text and text.all_phones == self.file.text.all_phones)

    def offer_model(
        self, model: nn.Module, features: FeatureSpec | None, text: TextSpec | None, speakers: Sequence[str]
    ) -> bool:
        """Fill a model of the same network and sizes, but for its tokens if it `reads` others. Whether it was one."""
        if not (text and self.has_bands(features)):
            return False
        weights = self._weights_for(model, text, speakers)
        if not self.reads(text):
            weights = {name: value for name, value in weights.items() if not name.startswith(_OF_TOKENS)}
            weights |= {name: value for name, value in model.state_dict().items() if name.startswith(_OF_TOKENS)}
        if _shapes(weights) != _shapes(model.state_dict()):
            return False
        model.load_state_dict(weights)
        return True

    def offer_vocoder(self, vocoder: Any) -> bool:
        """Likewise."""
        if vocoder.description["type"] != self.file.vocoder["type"] or not self.has_bands(vocoder.spec):
            return False
        if fits := vocoder.can_take(ours := storage.rebuild(self.file.vocoder, self.folder)):
            vocoder.take_weights(ours)
        return fits

    def fill_model(self, model: nn.Module, text: TextSpec, speakers: Sequence[str]) -> None:
        checkpoint.restore(model, self._weights_for(model, text, speakers), self.folder / WEIGHTS)

    def _weights_for(self, model: nn.Module, text: TextSpec, speakers: Sequence[str]) -> dict[str, Tensor]:
        """A new token starts as its phonetic features or the average token; a new speaker as the average one."""
        theirs, old = checkpoint.load_weights(self.folder / WEIGHTS), self.file.text
        ours, ids = model.state_dict(), [["<pad>", *spec.tokens, "<end>"] for spec in (old, text)]
        weights = {name: value for name, value in theirs.items() if name.rpartition(".")[2] not in _STATISTICS}
        weights |= {name: value for name, value in ours.items() if name.rpartition(".")[2] in _STATISTICS}
        # A user's model may have a plain table for its tokens.
        table = (
            TokenEmbedding if any(isinstance(module, TokenEmbedding) for module in model.modules()) else nn.Embedding
        )
        for prefix, module in model.named_modules():
            if isinstance(module, table):
                _move_rows(weights, f"{prefix}.weight", *ids)
                _move_rows(weights, f"{prefix}.traits", old.feature_names(), text.feature_names())
            elif isinstance(module, Speakers) and module.table:
                name = f"{prefix}.table.weight"
                _move_rows(weights, name, self.description.speakers, speakers)
                weights.setdefault(name, torch.zeros_like(ours[name]))
        for name in ("weight", "bias"):
            _move_rows(weights, f"discriminator.tokens.{name}", *ids)
        own = {name: value for name, value in ours.items() if name.startswith(_OPTIONAL)}
        fitting = dict(_shapes(own).items() & _shapes(weights).items())
        return own | {
            name: value for name, value in weights.items() if name in fitting or not name.startswith(_OPTIONAL)
        }


def _shapes(weights: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: value.shape for name, value in weights.items()}


def tell_start(part: str, pretrained: bool) -> None:
    start = "the pretrained one" if pretrained else "nothing, as the pretrained one has other sizes or features"
    logger.warning("note: The %s starts from %s.", part, start)


def _move_rows(weights: dict[str, Tensor], name: str, old: Sequence[str], new: Sequence[str]) -> None:
    if name in weights and len(weights[name]) == len(old):
        rows = dict(zip(old, weights[name]))
        usual = torch.stack([row for key, row in rows.items() if key not in ("<pad>", UNKNOWN)]).mean(0)
        weights[name] = torch.stack([rows.get(key, usual) for key in new])
