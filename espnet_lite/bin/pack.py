"""espnet_lite pack."""

import argparse
from pathlib import Path

from espnet_lite.bin.console import Action
from espnet_lite.bin.vocoder import add_vocoder, chosen_vocoder
from espnet_lite.errors import UserError
from espnet_lite.models.description import load_model
from espnet_lite.models.structures import InferenceOptions
from espnet_lite.options import Parser
from espnet_lite.synthesis.decode import DecodeOptions
from espnet_lite.synthesis.pack import Parts, save_voice


def add_voice_options(parser: Parser) -> None:
    parser.add_configs()
    add_vocoder(parser)
    InferenceOptions.add_arguments(parser)
    DecodeOptions.add_arguments(parser)  # so that it can read a decode config


def pack(parser: Parser) -> Action:
    parser.add_argument("model", type=Path, help="a checkpoint")
    parser.add_argument("out", type=Path, help="the voice folder")
    add_voice_options(parser)

    def action(args: argparse.Namespace) -> None:
        model, description = load_model(args.model, args.model_conf, args.model_module)
        text, features = description.text, description.output_features
        if text is None or features is None:
            raise UserError(
                f"{description.source} does not say what its tokens and features mean. Train on the manifests "
                "that a recipe's stage 2 makes, or use `espnet_lite import`."
            )
        vocoder = chosen_vocoder(args)
        parts = Parts(model, description, text, features, InferenceOptions.of(args), vocoder, args.griffin_lim_iters)
        save_voice(args.out, parts)

    return action
