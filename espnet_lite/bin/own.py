"""espnet_lite check and new."""

import argparse
import os
import shlex
from pathlib import Path

from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.config import Action, Parser
from espnet_lite.corpus import check as checking
from espnet_lite.corpus import settings
from espnet_lite.corpus.cutting.finding import read_or_cut
from espnet_lite.corpus.own.index import is_audio
from espnet_lite.corpus.own.sources import SourceOptions
from espnet_lite.corpus.prepare import PrepareOptions
from espnet_lite.errors import require
from espnet_lite.files import require_free
from espnet_lite.progress import show
from espnet_lite.recipe import new as writing
from espnet_lite.recipe.options import RecipeOptions
from espnet_lite.text.lexicon import read_lexicon
from espnet_lite.text.spec import TextSpec


def _add_corpus_options(parser: Parser) -> None:
    parser.add_argument("--lang", help="the language's code, such as en or it; by default it follows from the text")
    parser.add_argument("--trans-type", choices=("phn", "char", "bpe"), help="tokens; by default as suits the language")
    parser.add_argument("--lexicon", type=Path, help="your own pronunciations: lines of 'word PHONES'")
    parser.add_argument("--fs", type=int, help="the voice's sample rate; by default it follows from the audio")
    SourceOptions.add_arguments(parser)
    PrepareOptions.add_arguments(parser)


def _check(args: argparse.Namespace, voice: Path | None = None) -> tuple[FeatureSpec, TextSpec]:
    """The settings, which a `voice` to start from gives."""
    source, options = SourceOptions.of(args), PrepareOptions.of(args)
    if voice:
        from espnet_lite.training.adaptation import BaseVoice  # it brings torch

        spec, text = (base := BaseVoice.read(voice)).features, base.file.text
        for flag, its in (("fs", spec.fs), ("lang", text.language), ("trans_type", text.trans_type)):
            given = getattr(args, flag)
            require(given in (None, its), f"--{flag} {given} differs from the {its} of {voice}. Leave it out.")
        text = TextSpec(text.trans_type, text.language, lexicon=text.lexicon)
        corpus = read_or_cut(args.corpus, source, options, text.language)
    else:
        corpus = read_or_cut(args.corpus, source, options, args.lang)
        spec = settings.features_at(args.fs or settings.suitable_rate(corpus.clips, args.max_seconds))
        text = settings.text_settings(corpus.clips, args.lang or corpus.language, args.trans_type)
    text = text.with_lexicon(read_lexicon(args.lexicon)) if args.lexicon else text
    print(f"language: {text.language}, read as {text.trans_type} (--lang, --trans-type)")
    print(f"sample rate: {spec.fs} Hz (--fs)", flush=True)
    checking.check(corpus, options, spec, text, show)
    return spec, text


def check(parser: Parser) -> Action:
    parser.add_argument(
        "corpus", type=Path, help="a folder of recordings, with text or without; one recording; a table"
    )
    _add_corpus_options(parser)

    def action(args: argparse.Namespace) -> None:
        _check(args)

    return action


def new(parser: Parser) -> Action:
    parser.add_argument("folder", type=Path, help="the recipe folder to make")
    parser.add_argument(
        "--corpus", type=Path, required=True, help="a folder of recordings, with text or without; or one"
    )
    parser.add_argument("--minutes", type=float, help="train for about this long")
    parser.add_argument("--init-from", help="a voice to adapt; none starts from nothing, not from the pretrained voice")
    _add_corpus_options(parser)
    return _new


def _absolute(path: Path) -> Path:
    """A link to a recording stays one, since the text lies beside the link."""
    return path.parent.resolve() / path.name if is_audio(path) else path.resolve()


def _new(args: argparse.Namespace) -> None:
    require_free(args.folder, writing.TAKEN)
    voice, minutes = None if args.init_from in (None, "none", "auto") else Path(args.init_from), args.minutes
    RecipeOptions(minutes=minutes)
    spec, text = _check(args, voice)
    values: dict[str, object] = {"lang": text.language, "trans_type": text.trans_type}
    values |= {name: getattr(spec, name) or "" for name in FeatureSpec.flag_names()}
    for kind in (SourceOptions, PrepareOptions):
        values |= dict(kind.of(args).as_dict().items() - kind().as_dict().items())
    paths = {"db_root": args.corpus, "transcript": args.transcript, "lexicon": args.lexicon, "init_from": voice}
    paths |= {name: values[name] for name in ("whisper_model", "match_model") if os.path.isdir(str(values.get(name)))}
    values |= {name: _absolute(Path(path)) for name, path in paths.items() if path}
    values |= {"init_from": "none"} if args.init_from == "none" else {}
    values |= {"allow_pipes": True} if args.allow_pipes else {}
    writing.write_recipe(args.folder, values, minutes)
    print(f"training: {f'about {minutes:g} minutes' if minutes else 'as long as suits this much speech'} (--minutes)")
    print(f"Now run: {shlex.quote(str(args.folder.absolute() / 'run.sh'))}")
