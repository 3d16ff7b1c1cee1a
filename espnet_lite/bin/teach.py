"""espnet_lite teach."""

import argparse
from pathlib import Path

from espnet_lite import devices
from espnet_lite.bin.console import Action, show
from espnet_lite.data.manifest import Manifest
from espnet_lite.data.prepare import SETS
from espnet_lite.models.description import load_model
from espnet_lite.models.structures import InferenceOptions
from espnet_lite.options import Parser
from espnet_lite.recipe.teacher import Teacher, TeacherOptions
from espnet_lite.synthesis.decode import DecodeOptions


def teach(parser: Parser) -> Action:
    parser.add_configs()
    parser.add_argument("model", type=Path, help="the teacher's checkpoint")
    parser.add_argument("source", help="the manifests are SOURCE<set>/data.json")
    parser.add_argument("out", help="the new ones go to OUT<set>/data.json")
    parser.add_argument("--sets", nargs="+", default=SETS, help="the sets; nothing is left out of 'eval'")
    for options in (TeacherOptions, InferenceOptions, DecodeOptions):
        options.add_arguments(parser)

    def action(args: argparse.Namespace) -> None:
        model, description = load_model(args.model, args.model_conf, args.model_module)
        model.to(devices.choose_device(args.ngpu, args.device))
        teacher = Teacher(model, description, DecodeOptions.of(args), InferenceOptions.of(args))
        for name in args.sets:
            source, folder = Manifest.read(f"{args.source}{name}/data.json"), Path(args.out + name)
            manifest, skipped = teacher.teach(source, folder, TeacherOptions.of(args), keep_all=name == "eval")
            manifest.write(folder / "data.json")
            show([f"skipped {key}: {reason}" for key, reason in skipped.items()][:10])
            listed = f"; see {folder / 'skipped'}" if skipped else ""
            print(f"{name}: {len(manifest.utterances)} used + {len(skipped)} skipped{listed}")

    return action
