"""espnet_lite say."""

import argparse
import sys
from pathlib import Path

from espnet_lite.bin.console import Action
from espnet_lite.data.tables import read_table
from espnet_lite.errors import UserError, require
from espnet_lite.files import file_name, read_text
from espnet_lite.options import Parser
from espnet_lite.synthesis.voice import Voice
from espnet_lite.text.spec import NO_TONE


def say(parser: Parser) -> Action:
    parser.add_argument("voice", help="a voice folder, such as exp/<name>/voice")
    parser.add_text_argument("text", "what to say")
    parser.add_argument("--file", type=Path, help="speak this text file")
    parser.add_argument("--list", type=Path, help="speak lines of 'id text', each into OUTPUT/id.wav")
    parser.add_argument("--output", "-o", type=Path, help="the WAV file, or with --list the folder")
    parser.add_argument("--speaker", help="for a voice with several")
    parser.add_argument("--dry-run", action="store_true", help="print the words and tokens, and make no sound")
    parser.add_argument("--lexicon", type=Path, help="further pronunciations: lines of 'word PHONES'")
    parser.add_argument("--skip-unknown", action="store_true", help="leave out letters that the voice cannot read")
    parser.add_argument("--model-module", help="the model's class, if it is not built in")
    parser.add_argument("--seed", type=int, default=1, help="another seed gives other random draws")
    return _say


def _say(args: argparse.Namespace) -> int:
    given = [source for source in (args.text, args.file, args.list) if source is not None]
    require(len(given) == 1, "Give one thing to speak: a text in quotes, --file or --list.")
    require(args.output or args.dry_run, "Say where the sound goes: -o out.wav, or with --list -o FOLDER.")
    if args.output and not args.list:
        require(
            args.output.suffix.lower() == ".wav" or (args.output.exists() and not args.output.is_file()),
            f"{args.output}: the output is a WAV file, so its name must end in .wav.",
        )
    voice = Voice.load(args.voice, lexicon=args.lexicon, model_module=args.model_module)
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
            failed += not _speak(voice, text, Path(args.output or "", f"{file_name(key)}.wav"), args)
        except UserError as error:
            print(f"error: {rows.where(key)}: '{key}' was skipped: {error}", file=sys.stderr)
            failed += 1
    if failed:
        print(f"{failed} of {len(rows)} lines were skipped or may be incomplete.", file=sys.stderr)
    return int(failed > 0)


def _speak(voice: Voice, text: str, output: Path, args: argparse.Namespace) -> bool:
    """Whether all of the text was spoken."""
    if args.dry_run:
        for piece in voice.read(text, skip_unknown=args.skip_unknown):
            print(" ".join(word.text for word in piece.words), " ".join(piece.tokens), sep="\n  ")
            if tones := [word.tone for word in piece.words if word.tone != NO_TONE]:
                print("  tones:", *tones)
        return True
    speech = voice.say(text, speaker=args.speaker, seed=args.seed, skip_unknown=args.skip_unknown)
    speech.save(output)
    return not speech.problems
