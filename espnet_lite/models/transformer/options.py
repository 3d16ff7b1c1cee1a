"""The Transformer's options. The defaults give the full size."""

from dataclasses import dataclass
from itertools import pairwise

from espnet_lite.errors import require
from espnet_lite.models.shared_options import GuidanceOptions, PostfilterOptions, TokenOptions, VoiceOptions
from espnet_lite.options import option, rate

Schedule = list[list[int]]


@dataclass(frozen=True)
class TransformerOptions(PostfilterOptions, GuidanceOptions, VoiceOptions, TokenOptions):
    """Transformer TTS."""

    d_encoder: int = option(512, "encoder width", least=1)
    d_decoder: int = option(256, "decoder width", least=1)
    n_heads: int = option(4, "attention heads", least=1)
    d_ffn: int = option(1024, "width of the feed-forward layers", least=1)
    encoder_layers: int = option(4, "encoder blocks", least=0)
    decoder_layers: int = option(4, "decoder blocks", least=1)
    encoder_conv_layers: int = option(0, "convolutions over the tokens, before the encoder's blocks", least=0)
    dropout: float = rate(0.1, "dropout in both stacks")
    spk_embed_integration_type: str = option("add", "how a speaker vector joins", choices=("add", "concat"))

    d_prenet: int = option(256, "prenet width", least=1)
    decoder_prenet_dropout: float = rate(0.5, "its dropout, at synthesis too")
    scale_prenet: bool = option(True, "multiply its output by sqrt(d_decoder), which needs a low learning rate")
    d_postnet: int = option(256, "postnet channels", least=1)
    postnet_layers: int = option(5, "postnet layers", least=1)
    postnet_kernel_size: int = option(5, "frames that each looks back over", least=1)

    max_reduction_factor: int = option(10, "most frames per decoder step", least=1)
    mel_start_value: float = option(0.5, "fills the frame before the speech")
    mel_end_value: float = option(-3.0, "fills the frame after it; must be quieter than any silence")
    stop_loss_scale: float = option(8.0, "weight of that frame in the stop loss", least=0)
    stop_loss_lambda: float = option(1.0, "weight of the stop loss, whose gradient also bends the frames", least=0)
    reduction_factor_schedule: Schedule | None = option(
        None, "JSON pairs [first update, frames per step]; none is [[0, 10], [80000, 4], [200000, 2]]"
    )
    drop_n_heads_schedule: Schedule | None = option(
        None, "JSON pairs [first update, heads dropped]; none is [[0, 0], [15000, 1]]"
    )
    num_layers_applied_guided_attn: int = option(2, "the last this many layers are guided", least=1)
    num_heads_applied_guided_attn: int = option(2, "and in each the first this many heads", least=1)
    use_place_feedback: bool = option(False, "tell each step where the last one was; needs use_aligner_attn_loss")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("d_encoder", "d_decoder"):
            require(getattr(self, name) % self.n_heads == 0, f"n_heads {self.n_heads} must divide {name}.")
        require(
            self.use_aligner_attn_loss or not self.use_place_feedback, "use_place_feedback needs use_aligner_attn_loss."
        )
        for name, schedule in self.schedules.items():
            pairs = isinstance(schedule, list | tuple) and all(
                isinstance(pair, list | tuple) and [type(n) for n in pair] == [int, int] for pair in schedule
            )
            require(
                pairs and schedule and schedule[0][0] == 0 and all(a[0] < b[0] for a, b in pairwise(schedule)),
                f"{name}_schedule must be pairs [first update, value], in order, from update 0: [[0, 4], [500, 2]].",
            )
            for _, value in schedule:
                self.require_valid(name, value)

    @property
    def schedules(self) -> dict[str, Schedule]:
        usual = [[step, min(r, self.max_reduction_factor)] for step, r in ((0, 10), (80000, 4), (200000, 2))]
        given = self.reduction_factor_schedule, self.drop_n_heads_schedule
        return {
            "reduction_factor": usual if given[0] is None else given[0],
            "drop_n_heads": [[0, 0], [15000, 1]] if given[1] is None else given[1],
        }

    def require_valid(self, name: str, value: int) -> None:
        low, limit = (1, "max_reduction_factor") if name == "reduction_factor" else (0, "n_heads")
        most = getattr(self, limit)
        require(low <= value <= most, f"{name} must be from {low} to {limit}, {most}, not {value}.")


def value_at(schedule: Schedule, step: int) -> int:
    return next(value for first, value in reversed(schedule) if first <= step)
