"""espnet_lite tokens, align and manifest."""

import argparse
import dataclasses
from pathlib import Path

from espnet_lite.alignment import durations
from espnet_lite.bin.console import Action, show
from espnet_lite.bin.features import add_sets
from espnet_lite.data.manifest import FEATS
from espnet_lite.data.prepare import PrepareOptions
from espnet_lite.data.transcripts import tokenise_sets
from espnet_lite.data.voice_file import VoiceFile
from espnet_lite.errors import require
from espnet_lite.options import Parser, boolean
from espnet_lite.recipe.manifests import make_manifest
from espnet_lite.text.lexicon import read_lexicon
from espnet_lite.text.spec import TextSpec


def tokens(parser: Parser) -> Action:
    parser.add_argument("prefix", help="the data directories are PREFIX<set>")
    parser.add_argument("out", type=Path)
    parser.add_argument("--lexicon", default="", help="your own pronunciations: lines of 'word PHONES'")
    parser.add_argument("--nbpe", type=int, default=100, help="most subword pieces")
    parser.add_argument("--init-from", default="", help="a voice whose tokens and lexicon are kept too")
    add_sets(parser)
    TextSpec.add_arguments(parser)

    def action(args: argparse.Namespace) -> None:
        require(
            not args.lexicon or (args.language, args.trans_type) == ("en", "phn"),
            "--lexicon gives English phones, so it needs --trans-type phn, in English.",
        )
        spec = VoiceFile.read(args.init_from).text if args.init_from else TextSpec(args.trans_type, args.language)
        spec = dataclasses.replace(spec, lexicon=spec.lexicon | (read_lexicon(args.lexicon) if args.lexicon else {}))
        show(tokenise_sets({name: args.prefix + name for name in args.sets}, args.out, spec, args.nbpe))

    return action


def align(parser: Parser) -> Action:
    parser.add_argument("features", type=Path, help="the output of `features`, gathered")
    parser.add_argument("tokens", type=Path, help="the output of `tokens`")
    parser.add_argument("out", type=Path)
    parser.add_argument("--textgrids", default="", help="take the durations from this folder's TextGrids")
    parser.add_argument("--keep-suspects", type=boolean, default=False, help="train even on text that does not fit")
    parser.add_argument("--max-skipped", type=float, default=PrepareOptions.max_skipped, help="the most, as a share")
    add_sets(parser)

    def action(args: argparse.Namespace) -> None:
        rest = args.features, args.tokens, args.out, args.sets, args.filetype
        if args.textgrids:
            show(durations.import_textgrids(args.textgrids, *rest))
            return
        ranked, given = durations.align_sets(*rest, args.keep_suspects)
        clear, listed = [suspect for suspect in ranked if suspect.is_clear], args.out / durations.SUSPECTS
        show(map(str, clear))
        if ranked:
            fate = "are trained on all the same" if args.keep_suspects else "stay out of training"
            print(f"{len(clear)} suspects {fate}, and {len(ranked) - len(clear)} clips are doubtful; see {listed}")
        require(
            args.keep_suspects or len(clear) <= max(2, args.max_skipped * given),
            f"{len(clear)} of {given} texts do not fit their audio, which is over the share of {args.max_skipped:g}. "
            "Mend them, or raise --max-skipped; if they are right, pass --keep-suspects true.",
        )

    return action


def manifest(parser: Parser) -> Action:
    parser.add_argument("prefix", help="the data directories are PREFIX<set>")
    parser.add_argument("tokens", type=Path, help="the output of `tokens`")
    parser.add_argument("out", help="each manifest goes to OUT<set>/data.json")
    parser.add_argument("--feats", type=Path, required=True, help="a folder with <set>/feats.scp")
    for name in ("pitch", "energy", "durations"):
        parser.add_argument(f"--{name}", type=Path, help=f"a folder with <set>/{name}.scp")
    parser.add_argument("--spembs", type=Path, help="an scp of speaker vectors, by utterance or by speaker")
    parser.add_argument("--stft", type=Path, help="a folder with <set>/feats.scp, of STFT magnitudes")
    add_sets(parser)

    def action(args: argparse.Namespace) -> None:
        files = {FEATS: (args.feats, "feats"), "stft": (args.stft, "feats")}
        files |= {name: (getattr(args, name), name) for name in ("pitch", "energy", "durations")}
        for part in args.sets:
            scps = {name: folder / part / f"{stem}.scp" for name, (folder, stem) in files.items() if folder}
            scps |= {"spemb": args.spembs} if args.spembs else {}
            make_manifest(Path(args.prefix + part), args.tokens / part, scps).write(f"{args.out}{part}/data.json")

    return action
