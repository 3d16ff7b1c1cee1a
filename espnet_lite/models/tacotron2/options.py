"""Tacotron2's options, with ESPnet1's names and defaults."""

from dataclasses import dataclass

from espnet_lite.errors import require
from espnet_lite.layers.basic import require_odd
from espnet_lite.models.shared_options import GuidanceOptions, PostfilterOptions, TokenOptions, VoiceOptions
from espnet_lite.models.stopping import StoppingOptions
from espnet_lite.options import option, rate

ACTIVATIONS = "relu leaky_relu elu selu gelu silu softplus softsign sigmoid tanh hardtanh"


@dataclass(frozen=True)
class Tacotron2Options(PostfilterOptions, GuidanceOptions, VoiceOptions, TokenOptions):
    """Tacotron2."""

    embed_dim: int = option(512, "width of the token vectors", least=1)
    econv_layers: int = option(3, "encoder convolutions", least=0)
    econv_chans: int = option(512, "their channels", least=1)
    econv_filts: int = option(5, "their width", least=1)
    use_residual: bool = option(True, "add each one's input to its output")
    elayers: int = option(1, "layers of the encoder's LSTM", least=1)
    eunits: int = option(512, "its units, both directions together", least=2, flags=("-u",))

    atype: str = option("location", "kind of attention", choices=("location", "forward", "forward_ta"))
    adim: int = option(512, "its width", least=1)
    aconv_chans: int = option(32, "channels of its location filter", least=1)
    aconv_filts: int = option(15, "tokens that the filter sees on each side", least=0)
    cumulate_att_w: bool = option(True, "location: filter the sum of all weights so far, not the last")

    dlayers: int = option(2, "layers of the decoder's LSTM", least=1)
    dunits: int = option(1024, "their units", least=1)
    prenet_layers: int = option(2, "prenet layers", least=0)
    prenet_units: int = option(256, "their units", least=1)
    use_concate: bool = option(True, "the output layers also read the attention's context")
    zoneout_rate: float = rate(0.1, "share of the LSTM's state that stays as it was")
    reduction_factor: int = option(1, "frames per decoder step", least=1)
    output_activation: str | None = option(None, "applied to the frames", choices=ACTIVATIONS.split())
    postnet_layers: int = option(5, "postnet layers", least=0)
    postnet_chans: int = option(512, "their channels", least=1)
    postnet_filts: int = option(5, "their width", least=1)

    use_cbhg: bool = option(False, "also predict the linear spectrogram, and synthesise from that")
    spc_dim: int | None = option(None, "its bins; from the data", least=1)
    cbhg_conv_bank_layers: int = option(8, "widest convolution of the bank", least=1)
    cbhg_conv_bank_chans: int = option(128, "channels of each", least=1)
    cbhg_conv_proj_filts: int = option(3, "width of the projections", least=1)
    cbhg_conv_proj_chans: int = option(256, "channels between them", least=1)
    cbhg_highway_layers: int = option(4, "highway layers", least=0)
    cbhg_highway_units: int = option(128, "their units", least=1)
    cbhg_gru_units: int = option(256, "units of the GRU, both directions together", least=2)

    use_batch_norm: bool = option(True, "batch norm in the encoder and the postnet")
    dropout_rate: float = rate(0.5, "dropout in the encoder, the prenet and the postnet")
    conv_dropout_rate: float | None = option(None, "another rate for encoder and postnet", least=0, below=1)
    pretrained_model: str | None = option(None, "a checkpoint to start from")

    use_masking: bool = option(True, "leave padding out of the losses")
    use_weighted_masking: bool = option(False, "also give each utterance the same weight")
    bce_pos_weight: float = option(20.0, "weight of the frames at which to stop", least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        centred = {"econv_filts": self.econv_layers, "postnet_filts": self.postnet_layers}
        require_odd(self, *(name for name, used in (centred | {"cbhg_conv_proj_filts": self.use_cbhg}).items() if used))
        require(self.eunits % 2 == 0, f"eunits counts two directions, so it must be even, not {self.eunits}.")
        require(
            not self.use_cbhg or self.cbhg_gru_units % 2 == 0,
            f"cbhg_gru_units counts two directions, so it must be even, not {self.cbhg_gru_units}.",
        )
        require(
            not (self.use_residual and self.econv_layers) or self.embed_dim == self.econv_chans,
            f"With use_residual, embed_dim {self.embed_dim} must equal econv_chans {self.econv_chans}.",
        )
        require(self.spc_dim or not self.use_cbhg, "use_cbhg needs spc_dim, the size of the STFT target.")

    @property
    def conv_dropout(self) -> float:
        return self.dropout_rate if self.conv_dropout_rate is None else self.conv_dropout_rate


@dataclass(frozen=True)
class Tacotron2Inference(StoppingOptions):
    """Synthesis."""

    use_att_constraint: bool = option(False, "keep attention near its last peak")
    backward_window: int = option(1, "tokens that constrained attention may go back", least=0)
    forward_window: int = option(3, "tokens that it may reach ahead, its own included", least=1)
