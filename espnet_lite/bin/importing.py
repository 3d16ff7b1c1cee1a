"""espnet_lite import."""

import argparse
from pathlib import Path

from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.bin.console import Action
from espnet_lite.bin.pack import add_voice_options
from espnet_lite.bin.vocoder import chosen_vocoder
from espnet_lite.espnet1 import importing
from espnet_lite.models.description import load_model
from espnet_lite.models.structures import InferenceOptions
from espnet_lite.options import Parser
from espnet_lite.synthesis.pack import Parts, save_voice

NEVER_GUESSED = ("fs", "n_fft", "n_shift", "n_mels", "fmin", "fmax")


def import_(parser: Parser) -> Action:
    parser.epilog = (
        "Copy the feature settings from the experiment's run.sh. All but --win-length and --window must be given; "
        'for one that is empty there, pass "".'
    )
    parser.add_argument("model", type=Path, help="a checkpoint, or an experiment's folder for its model.loss.best")
    parser.add_argument("--output", "-o", type=Path, required=True, help="the voice folder")
    parser.add_argument("--dict", type=Path, required=True, help="data/lang_1<type>/<set>_units.txt")
    parser.add_argument("--cmvn", type=Path, required=True, help="the training set's cmvn.ark; with CBHG, the STFT's")
    parser.add_argument("--trans-type", choices=("char", "phn"), required=True)
    parser.add_argument("--spembs", type=Path, help="for a multi-speaker model, an scp of vectors: spk_xvector.scp")
    FeatureSpec.add_arguments(parser)
    for action in parser._actions:
        if action.dest in NEVER_GUESSED:
            action.required, action.help = True, str(action.help).rpartition(" (default")[0]
    add_voice_options(parser)
    return _import


def _import(args: argparse.Namespace) -> None:
    checkpoint = importing.find_checkpoint(args.model)
    model, description = load_model(checkpoint, args.model_conf, args.model_module)
    parts = Parts(
        model,
        importing.with_speakers(description, args.spembs),
        importing.text_spec(description, args.dict, args.trans_type),
        importing.feature_spec(description, FeatureSpec.of(args), args.cmvn),
        InferenceOptions.of(args),
        chosen_vocoder(args),
        args.griffin_lim_iters,
    )
    save_voice(args.output, parts)
    print(f"{args.output} is a voice of {checkpoint}, with a window of {parts.features.window_length} samples.")
