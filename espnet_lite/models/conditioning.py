"""Tones and speakers, as every built-in model takes them."""

import torch
from torch import Tensor, nn

from espnet_lite.layers.embeddings import unit_speaker_vectors
from espnet_lite.models.shared_options import VoiceOptions
from espnet_lite.models.structures import Batch


class Tones(nn.Embedding):
    def __init__(self, n_tones: int, width: int) -> None:
        super().__init__(n_tones, width, padding_idx=0)

    def of(self, batch: Batch) -> Tensor:
        return self(batch.need("tones", "It was built with n_tones, so each token needs a tone."))


class Speakers(nn.Module):
    """Joins the speaker to every position: a row of a learnt table, a given vector, or both."""

    def __init__(self, o: VoiceOptions, width: int, integration: str | None) -> None:
        """A vector is mapped and added ("add"), appended and mapped back ("concat"), or only appended (None)."""
        super().__init__()
        self.size, self.adds = o.spk_embed_dim, integration == "add"
        self.table = nn.Embedding(o.n_speakers, width) if o.n_speakers else None
        if self.table:
            nn.init.normal_(self.table.weight, std=0.3)
        self.projection: nn.Module = nn.Identity()
        if self.size and integration:
            self.projection = nn.Linear(self.size if self.adds else width + self.size, width)

    def forward(self, hidden: Tensor, batch: Batch) -> Tensor:
        if self.table:
            hidden = hidden + self.table(batch.need("sids", "It was built with n_speakers."))[:, None]
        if not self.size:
            return hidden
        speaker = unit_speaker_vectors(batch.spembs, self.size)[:, None]
        if self.adds:
            return hidden + self.projection(speaker)
        return self.projection(torch.cat([hidden, speaker.expand(-1, hidden.shape[1], -1)], -1))
