"""espnet_lite check and new."""

import argparse
import shlex
from pathlib import Path

from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.bin.console import Action, show
from espnet_lite.data.own.corpus import read_corpus
from espnet_lite.data.own.sources import SourceOptions
from espnet_lite.data.prepare import Corpus, PrepareOptions
from espnet_lite.errors import require
from espnet_lite.options import Parser
from espnet_lite.recipe import check as checking
from espnet_lite.recipe import new as writing
from espnet_lite.recipe import settings
from espnet_lite.text.lexicon import read_lexicon
from espnet_lite.text.spec import TextSpec

LONG_MINUTES = 15  # from here on the larger networks of the best config do better


def _add_corpus_options(parser: Parser) -> None:
    parser.add_argument("--lang", help="the language's code, such as en or it; by default it follows from the text")
    parser.add_argument("--trans-type", choices=("phn", "char", "bpe"), help="tokens; by default as suits the language")
    parser.add_argument("--lexicon", type=Path, help="your own pronunciations: lines of 'word PHONES'")
    parser.add_argument("--fs", type=int, help="the voice's sample rate; by default it follows from the audio")
    SourceOptions.add_arguments(parser)
    PrepareOptions.add_arguments(parser)


def _check(corpus: Corpus, args: argparse.Namespace, spec: FeatureSpec, text: TextSpec) -> checking.Findings:
    options, reads_lexicon = PrepareOptions.of(args), (text.language, text.trans_type) == ("en", "phn")
    require(
        reads_lexicon or not args.lexicon, "--lexicon gives English phones, so it needs --trans-type phn, in English."
    )
    print(f"language: {text.language}, read as {text.trans_type} (--lang, --trans-type)")
    print(f"sample rate: {spec.fs} Hz (--fs)", flush=True)
    lexicon = read_lexicon(args.lexicon) if args.lexicon else {}
    found = checking.check(corpus, options, spec, TextSpec(text.trans_type, text.language, lexicon=lexicon))
    show(found.lines)
    found.survey.require_enough(options.max_skipped, "listed above")
    return found


def _settings(corpus: Corpus, args: argparse.Namespace) -> tuple[FeatureSpec, TextSpec]:
    rate = args.fs or settings.suitable_rate(corpus.clips, args.max_seconds)
    return settings.features_at(rate), settings.text_settings(corpus.clips, args.lang, args.trans_type)


def check(parser: Parser) -> Action:
    parser.add_argument("corpus", type=Path, help="a folder of recordings with their transcripts, or its table")
    _add_corpus_options(parser)

    def action(args: argparse.Namespace) -> None:
        corpus = read_corpus(args.corpus, SourceOptions.of(args))
        _check(corpus, args, *_settings(corpus, args))

    return action


def new(parser: Parser) -> Action:
    parser.add_argument("folder", type=Path, help="the recipe folder to make")
    parser.add_argument("--corpus", type=Path, required=True, help="a folder of recordings with their transcripts")
    parser.add_argument("--minutes", type=float, help="train for about this long on this machine")
    parser.add_argument("--init-from", type=Path, help="adapt this voice, in place of starting from nothing")
    _add_corpus_options(parser)
    return _new


def _new(args: argparse.Namespace) -> None:
    # These bring torch, which `check` does without.
    from espnet_lite.bin import plan
    from espnet_lite.recipe import length
    from espnet_lite.training.adaptation import Start

    writing.require_free(args.folder)
    require(args.minutes is None or 0 < args.minutes < 1e6, f"--minutes must be above 0, not {args.minutes}.")
    corpus, voice = read_corpus(args.corpus, SourceOptions.of(args)), args.init_from and Start.read(args.init_from)
    if voice:
        spec, text = voice.features, voice.file.text
        for flag, given, its in (
            ("fs", args.fs, spec.fs),
            ("lang", args.lang, text.language),
            ("trans-type", args.trans_type, text.trans_type),
        ):
            require(given in (None, its), f"--{flag} {given} differs from the {its} of {args.init_from}. Leave it out.")
    else:
        spec, text = _settings(corpus, args)
    speech = _check(corpus, args, spec, text).survey.minutes

    name = "adapt" if voice else "train_fastspeech_best" if (args.minutes or 0) >= LONG_MINUTES else "train_fastspeech"
    configs = plan.read_configs(str(writing.TEMPLATE / f"conf/{name}.yaml"), "", str(args.init_from or ""))
    scale = length.scale_for(speech, adapting=bool(voice))
    chosen = length.choose_length(configs.train, configs.vocoder, spec, scale, args.minutes)
    files = zip((f"{name}.yaml", Path(configs.vocoder_path).name), chosen.updates)
    defaults = _defaults(args, spec, text) | {"train_config": f"conf/{name}.yaml"}
    writing.write_recipe(args.folder, defaults, {file: {"max-updates": updates} for file, updates in files})
    counts = " and ".join(f"{n} of the {part}" for n, part in zip(chosen.updates, ("acoustic model", "vocoder")))
    print(f"training: about {chosen.minutes:.1f} minutes here (--minutes); updates: {counts}")
    print(f"Now run: {shlex.quote(str(args.folder.absolute() / 'run.sh'))}")


def _defaults(args: argparse.Namespace, spec: FeatureSpec, text: TextSpec) -> dict[str, object]:
    """What run.sh must say, beyond the defaults that it shares with every recipe."""
    values: dict[str, object] = {"lang": text.language, "trans_type": text.trans_type}
    values |= {
        name: getattr(spec, name) or "" for name in ("fs", "n_fft", "n_shift", "win_length", "n_mels", "fmin", "fmax")
    }
    for kind in (SourceOptions, PrepareOptions):
        usual = kind().as_dict()
        values |= {name: value for name, value in kind.of(args).as_dict().items() if value != usual[name]}
    paths = {
        "db_root": args.corpus,
        "transcript": args.transcript,
        "lexicon": args.lexicon,
        "init_from": args.init_from,
    }
    values |= {name: Path(path).resolve() for name, path in paths.items() if path}
    values |= {"allow_pipes": True} if args.allow_pipes else {}
    return {name: "true" if value is True else value for name, value in values.items()}
