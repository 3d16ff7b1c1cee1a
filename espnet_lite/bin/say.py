"""espnet_lite say."""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path

from espnet_lite.audio.output import FORMATS, sound_file, write_raw
from espnet_lite.bin.console import Action
from espnet_lite.data.tables import read_table
from espnet_lite.errors import UserError, require
from espnet_lite.files import file_name, read_text
from espnet_lite.options import Parser
from espnet_lite.synthesis.controls import Controls
from espnet_lite.synthesis.script import as_written, read_script
from espnet_lite.synthesis.timestamps import SUBTITLES, write_timestamps
from espnet_lite.synthesis.voice import Voice
from espnet_lite.text.spec import NO_TONE

RAW = Path("-")


def say(parser: Parser) -> Action:
    parser.add_argument("voice", help="a voice folder, such as exp/<name>/voice, or an exported .onnx file")
    parser.add_text_argument("text", "what to say")
    parser.add_argument("--file", type=Path, help="speak this text file")
    parser.add_argument("--list", type=Path, help="speak lines of 'id text', each into OUTPUT/id.wav")
    parser.add_argument(
        "--output",
        "-o",
        type=Path,
        help=f"a {', '.join(FORMATS)} file; - is raw 16-bit samples on standard output; with --list, a folder",
    )
    parser.add_argument("--format", choices=[suffix[1:] for suffix in FORMATS], help="of the files of --list (wav)")
    parser.add_argument("--timestamps", type=Path, help="write when each word is spoken to this .json file")
    parser.add_argument("--subtitles", type=Path, help="write the text to this .srt or .vtt file")
    parser.add_argument("--ssml", action="store_true", help="the text has SSML tags: break, prosody, phoneme, sub")
    parser.add_argument("--speaker", help="for a voice with several")
    parser.add_argument("--dry-run", action="store_true", help="print the words and tokens, and make no sound")
    parser.add_argument("--lexicon", type=Path, help="further pronunciations: lines of 'word PHONES'")
    parser.add_argument("--skip-unknown", action="store_true", help="leave out letters that the voice cannot read")
    parser.add_argument("--model-module", help="the model's class, if it is not built in")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--seed", type=int, default=1, help="another seed gives other random draws")
    Controls.add_arguments(parser)
    return _say


def _check(args: argparse.Namespace) -> None:
    given = [source for source in (args.text, args.file, args.list) if source is not None]
    require(len(given) == 1, "Give one thing to speak: a text in quotes, --file or --list.")
    require(args.output or args.dry_run, "Say where the sound goes: -o out.wav, or with --list -o FOLDER.")
    Controls.of(args)
    if args.list:
        require(args.output != RAW, "--list writes a file for each line. Name a folder with -o.")
        require(not args.timestamps and not args.subtitles, "Timestamps and subtitles are for one text, not --list.")
    elif args.output:
        require(not args.format, "--format goes with --list. One file's format follows from its name.")
        require(
            args.output == RAW
            or args.output.suffix.lower() in FORMATS
            or (args.output.exists() and not args.output.is_file()),
            f"{args.output}: the name must end in {', '.join(FORMATS)}, which says the format.",
        )
    for path, suffixes in ((args.timestamps, (".json", *SUBTITLES)), (args.subtitles, SUBTITLES)):
        require(not path or path.suffix.lower() in suffixes, f"{path}: the name must end in {' or '.join(suffixes)}.")


def _say(args: argparse.Namespace) -> int:
    _check(args)
    voice = Voice.load(args.voice, lexicon=args.lexicon, model_module=args.model_module, device=args.device)
    args.speaker = voice.choose_speaker(args.speaker)
    if not args.list:
        try:
            return int(not _speak(voice, read_text(args.file) if args.file else args.text, args.output, args))
        except UserError as error:
            raise UserError(
                f"{args.file}: {error}" if args.file and str(args.file) not in str(error) else error
            ) from None
    rows, failed = read_table(args.list), 0
    require(rows, f"{args.list} is empty. Write one line of 'id text' for each file.")
    for key, text in rows.items():
        try:
            failed += not _speak(voice, text, Path(args.output or "", f"{file_name(key)}.{args.format or 'wav'}"), args)
        except UserError as error:
            print(f"error: {rows.where(key)}: '{key}' was skipped: {error}", file=sys.stderr)
            failed += 1
    if failed:
        print(f"{failed} of {len(rows)} lines were skipped or may be incomplete.", file=sys.stderr)
    return int(failed > 0)


def _speak(voice: Voice, text: str, output: Path, args: argparse.Namespace) -> bool:
    """Whether all of the text was spoken."""
    controls = Controls.of(args)
    options = {"skip_unknown": args.skip_unknown, "ssml": args.ssml} | controls.as_dict()
    if args.dry_run:
        for piece in voice.read(text, **options):
            print(" ".join(word.text for word in piece.words), " ".join(piece.tokens), sep="\n  ")
            if tones := [word.tone for word in piece.words if word.tone != NO_TONE]:
                print("  tones:", *tones)
        return True
    if output == RAW:
        print(f"Raw audio: {voice.sample_rate} Hz, mono, signed 16-bit little-endian.", file=sys.stderr)
    timed, words, complete = [path for path in (args.timestamps, args.subtitles) if path], [], True
    with nullcontext(write_raw) if output == RAW else sound_file(output, voice.sample_rate) as write:
        for speech in voice.stream(text, speaker=args.speaker, seed=args.seed, **options):
            require(
                speech.words or not timed, "This model does not tell when it says each word, so it has no timestamps."
            )
            write(speech.samples)
            words += speech.words if timed else []
            complete &= not speech.problems
    for path in timed:
        write_timestamps(path, words, as_written(read_script(text, controls.style, args.ssml)))
    return complete
