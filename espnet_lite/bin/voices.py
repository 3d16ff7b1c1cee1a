"""espnet_lite pack, import and export."""

import argparse
from pathlib import Path

from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.config import Action, Parser
from espnet_lite.errors import require
from espnet_lite.espnet1 import importing
from espnet_lite.export.onnx import exported
from espnet_lite.export.pack import save_voice, with_vocoder
from espnet_lite.export.piper import export_for_piper
from espnet_lite.files import write_bytes
from espnet_lite.models.description import Description
from espnet_lite.voice import decode
from espnet_lite.voice.file import EXPORT, digest
from espnet_lite.voice.hub import local_path
from espnet_lite.voice.synthesiser import Synthesiser

NEVER_GUESSED = ("fs", "n_fft", "n_shift", "n_mels", "fmin", "fmax")


def _add_voice_options(parser: Parser) -> None:
    parser.add_argument("--vocoder", help="a trained vocoder's folder; without one, Griffin-Lim")
    parser.add_argument("--vocoder-module", help="its class, if that is not built in")
    parser.add_argument("--griffin-lim-iters", type=int, default=64)
    decode.add_arguments(parser)  # so that it can read a decode config


def _save(folder: Path, synthesiser: Synthesiser, args: argparse.Namespace) -> None:
    save_voice(folder, with_vocoder(synthesiser, args.vocoder, args.vocoder_module, args.griffin_lim_iters))


def pack(parser: Parser) -> Action:
    parser.add_argument("model", type=Path, help="a checkpoint")
    parser.add_argument("out", type=Path, help="the voice folder")
    _add_voice_options(parser)
    return lambda args: _save(args.out, decode.open_synthesiser(args), args)


def import_(parser: Parser) -> Action:
    parser.epilog = (
        "Copy the feature settings from the experiment's run.sh. All but --win-length and --window must be given; "
        'for one that is empty there, pass "".'
    )
    checkpoint_help = "a checkpoint, or an experiment's folder for its model.loss.best"
    parser.add_argument("model", type=lambda path: importing.find_checkpoint(Path(path)), help=checkpoint_help)
    parser.add_argument("--output", "-o", type=Path, required=True, help="the voice folder")
    parser.add_argument("--dict", type=Path, required=True, help="data/lang_1<type>/<set>_units.txt")
    parser.add_argument("--cmvn", type=Path, required=True, help="the training set's cmvn.ark; with CBHG, the STFT's")
    parser.add_argument("--trans-type", choices=("char", "phn"), required=True)
    parser.add_argument("--spembs", type=Path, help="for a multi-speaker model, an scp of vectors: spk_xvector.scp")
    FeatureSpec.add_arguments(parser)
    for action in parser._actions:
        if action.dest in NEVER_GUESSED:
            action.required, action.help = True, str(action.help).rpartition(" (default")[0]
    _add_voice_options(parser)
    return _import


def _import(args: argparse.Namespace) -> None:
    def complete(described: Description) -> Description:
        text = importing.text_spec(described, args.dict, args.trans_type)
        features = importing.feature_spec(described, FeatureSpec.of(args), args.cmvn)
        return importing.with_speakers(described, args.spembs).with_specs(text, features)

    _save(args.output, decode.open_synthesiser(args, complete), args)
    print(f"{args.output} is a voice of {args.model}, with a window of {FeatureSpec.of(args).window_length} samples.")


def export(parser: Parser) -> Action:
    parser.add_argument("voice", help="a FastSpeech voice's folder, or hf:owner/name")
    parser.add_argument("--output", "-o", type=Path, required=True, help="the file, such as voice.onnx")
    parser.add_argument(
        "--format",
        choices=("onnx", "piper"),
        default="onnx",
        help="piper is for Piper's players and sherpa-onnx, with some files beside it",
    )
    parser.add_argument(
        "--precision", choices=("int8", "float32"), default="int8", help="of the largest products; int8 is quicker"
    )
    parser.add_argument("--model-module", help="the model's class, if it is not built in")
    parser.add_argument("--vocoder-module", help="the vocoder's class, if it is not built in")

    def action(args: argparse.Namespace) -> None:
        require(args.output.suffix.lower() == ".onnx", f"{args.output}: the name must end in .onnx.")
        folder, quantise = local_path(args.voice), args.precision == "int8"
        synthesiser = Synthesiser.load(folder, args.model_module, args.vocoder_module)
        if args.format == "onnx":
            source = "" if args.model_module or args.vocoder_module else digest(folder)
            write_bytes(args.output, exported(synthesiser, source, quantise))
        else:
            require(
                args.output.resolve() != (folder / EXPORT).resolve(),
                f"{args.output} is the voice's own export. Give Piper's another name.",
            )
            print("Wrote", *export_for_piper(synthesiser, args.output, quantise))

    return action
