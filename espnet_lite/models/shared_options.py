"""Options that several models have."""

from dataclasses import dataclass

from espnet_lite.errors import require
from espnet_lite.options import Options, option


@dataclass(frozen=True)
class TokenOptions(Options):
    use_token_traits: bool = option(False, "build token vectors from shared phonetic features, such as 'nasal'")
    token_traits: list[list[int]] | None = option(None, "the features of each token id; from the data")
    n_tones: int | None = option(None, "tone ids, padding included; from the data", least=2)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            self.token_traits or not self.use_token_traits,
            "use_token_traits needs token_traits, which only the recipe's manifests give. Turn it off.",
        )

    @property
    def token_features(self) -> list[list[int]] | None:
        return self.token_traits if self.use_token_traits else None


@dataclass(frozen=True)
class VoiceOptions(Options):
    n_speakers: int | None = option(None, "rows of the learnt speaker table; from the data", least=1)
    spk_embed_dim: int | None = option(None, "size of the speaker vectors; from the data", least=1)


@dataclass(frozen=True)
class PostfilterOptions(Options):
    use_postfilter: bool = option(False, "at synthesis, give the mel frames the variance that the recordings have")


@dataclass(frozen=True)
class GuidanceOptions(Options):
    use_guided_attn_loss: bool = option(False, "penalise attention far from the diagonal")
    guided_attn_loss_sigma: float = option(0.4, "how far is far", least=1e-3)
    guided_attn_loss_lambda: float = option(1.0, "weight of that loss", least=0)
    use_aligner_attn_loss: bool = option(False, "teach attention the aligner's durations")
    aligner_attn_loss_lambda: float = option(1.0, "weight of that loss", least=0)
