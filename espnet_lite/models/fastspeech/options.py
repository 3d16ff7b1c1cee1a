"""FastSpeech's options. The defaults give FastSpeech 2 at full size."""

from dataclasses import dataclass

from espnet_lite.errors import require
from espnet_lite.layers.basic import require_odd
from espnet_lite.models.shared_options import PostfilterOptions, TokenOptions, VoiceOptions
from espnet_lite.models.structures import InferenceOptions
from espnet_lite.options import option, rate

INITS = ("pytorch", "xavier_uniform", "xavier_normal", "kaiming_uniform", "kaiming_normal")


@dataclass(frozen=True)
class FastSpeechOptions(PostfilterOptions, VoiceOptions, TokenOptions):
    """FastSpeech."""

    adim: int = option(256, "encoder width", least=1)
    ddim: int = option(384, "decoder width", least=1)
    aheads: int = option(2, "attention heads", least=1)
    elayers: int = option(4, "encoder blocks", least=0)
    eunits: int = option(1024, "width of the encoder's feed-forward layers", least=1)
    dlayers: int = option(4, "decoder blocks", least=0)
    dunits: int = option(1024, "width of the decoder's feed-forward layers", least=1)
    positionwise_layer_type: str = option("conv1d", "first feed-forward layer", choices=("conv1d", "linear"))
    positionwise_conv_kernel_size: int = option(9, "width of that convolution", least=1)
    reduction_factor: int = option(1, "frames per decoder step", least=1)
    encoder_normalize_before: bool = option(False, "layer norm before each sublayer, not after")
    decoder_normalize_before: bool = option(False, "likewise in the decoder")
    encoder_concat_after: bool = option(False, "map [input; attention] back to the width")
    decoder_concat_after: bool = option(False, "likewise in the decoder")
    use_encoder_attention: bool = option(True, "false leaves only the convolutions, and adds no positions")
    use_decoder_attention: bool = option(True, "likewise in the decoder")
    use_decoder_input_layer: bool = option(True, "false skips the map to ddim, which must then equal adim")
    use_token_progress: bool = option(False, "tell each frame its token's length, and its place in it")

    use_scaled_pos_enc: bool = option(True, "learn the weight of the position codes")
    initial_encoder_alpha: float = option(1.0, "that weight at the start")
    initial_decoder_alpha: float = option(1.0, "likewise in the decoder")
    transformer_enc_dropout_rate: float = rate(0.2, "dropout in the encoder's blocks")
    transformer_enc_positional_dropout_rate: float = rate(0.2, "after its position codes")
    transformer_enc_attn_dropout_rate: float = rate(0.2, "on its attention weights")
    transformer_dec_dropout_rate: float = rate(0.2, "dropout in the decoder's blocks")
    transformer_dec_positional_dropout_rate: float = rate(0.2, "after its position codes")
    transformer_dec_attn_dropout_rate: float = rate(0.2, "on its attention weights")

    duration_predictor_layers: int = option(2, "layers of each of the three predictors", least=1)
    duration_predictor_chans: int = option(256, "their channels", least=1)
    duration_predictor_kernel_size: int = option(3, "their convolutions' width", least=1)
    duration_predictor_dropout_rate: float = rate(0.5, "their dropout")
    use_pitch: bool = option(True, "predict and embed pitch")
    use_energy: bool = option(True, "predict and embed energy")
    pitch_bins: int = option(256, "pitch buckets", least=3)
    energy_bins: int = option(256, "energy buckets", least=3)
    prosody_embedding: str = option("buckets", "linear learns faster", choices=("buckets", "linear"))
    prosody_flow_chans: int = option(
        0, "draw prosody by a flow this wide, given pitch and energy; 0 predicts it", least=0
    )
    prosody_flow_dropout_rate: float = rate(0.2, "dropout on what that flow is told of the text")
    p_min: float = option(71.0, "lowest F0, Hz; this and the next seven come from the data")
    p_max: float = option(676.226, "highest F0, Hz")
    f0_mean: float = option(206.514, "mean F0, Hz")
    f0_std: float = option(53.633, "its deviation, Hz")
    e_min: float = option(0.017867, "lowest energy")
    e_max: float = option(130.534, "highest energy")
    e_mean: float = option(21.579, "mean energy")
    e_std: float = option(18.917, "its deviation")
    speaker_f0: list[list[float]] | None = option(None, "[mean, deviation] of each speaker's F0; from the data")
    duration_loss_weight: float = option(1.0, "weight of the duration loss, or of the flow's", least=0)
    prosody_loss_weight: float = option(1.0, "weight of the pitch, voicing and energy losses", least=0)

    postnet_layers: int = option(5, "postnet layers; 0 is no postnet", least=0)
    postnet_chans: int = option(256, "their channels", least=1)
    postnet_filts: int = option(5, "their width", least=1)
    postnet_dropout_rate: float = rate(0.5, "their dropout")
    use_batch_norm: bool = option(True, "batch norm in the postnet")

    adversarial_share: float = option(0.0, "the last this share of the updates has a discriminator", least=0)
    adversarial_weight: float = option(0.1, "weight of the adversarial loss", least=0)
    token_loss_weight: float = option(
        0.05, "weight of how hard the discriminator finds a frame's token to name", least=0
    )
    discriminator_width: int = option(128, "its channels", least=1)
    envelope_loss_weight: float = option(0.0, "weight of a loss on the frames' envelope alone", least=0)

    use_masking: bool = option(True, "leave padding out of the losses")
    use_weighted_masking: bool = option(False, "also give each utterance the same weight")
    transformer_init: str = option("pytorch", "how weights are first drawn", choices=INITS)
    spk_embed_integration_type: str = option("add", "how they join the encoder's output", choices=("add", "concat"))

    def __post_init__(self) -> None:
        super().__post_init__()
        require_odd(self, "positionwise_conv_kernel_size", "duration_predictor_kernel_size", "postnet_filts")
        for name, attends in (("adim", self.use_encoder_attention), ("ddim", self.use_decoder_attention)):
            width = getattr(self, name)
            require(not attends or width % self.aheads == 0, f"aheads {self.aheads} must divide {name} {width}.")
        require(
            self.use_decoder_input_layer or self.adim == self.ddim,
            f"Without use_decoder_input_layer, ddim {self.ddim} must equal adim {self.adim}.",
        )
        require(0 < self.p_min <= self.p_max, "p_min must be above 0, and at most p_max.")
        require(self.e_min <= self.e_max, "e_min must be at most e_max.")
        require(min(self.f0_mean, self.f0_std, self.e_std) > 0, "f0_mean, f0_std and e_std must be above 0.")
        require(self.adversarial_share <= 1, f"adversarial_share must be at most 1, not {self.adversarial_share}.")

    @property
    def draws_prosody(self) -> bool:
        return bool(self.prosody_flow_chans and self.use_pitch and self.use_energy)


@dataclass(frozen=True)
class FastSpeechInference(InferenceOptions):
    """Synthesis."""

    fastspeech_alpha: float = option(1.0, "multiplies the predicted durations; above 1 is slower", least=1e-3)
    pitch_scale: float = option(1.0, "multiplies the predicted pitch, which the decoder is given", least=1e-3)
    energy_scale: float = option(1.0, "likewise the predicted energy", least=1e-3)
    liveliness: float = option(1.0, "spread of drawn prosody: 0 is none, 1 the speaker's", least=0, below=3)
