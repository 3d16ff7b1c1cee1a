"""Token folders: the words and tokens of each set, the dictionary and the TextSpec."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path

from espnet_lite.data.tables import Table, read_table, write_table
from espnet_lite.errors import UserError, raise_all, require
from espnet_lite.files import PathLike, write_lines
from espnet_lite.text import espeak
from espnet_lite.text.frontend import Frontend, Word, tokens_of, tones_of
from espnet_lite.text.languages import frontend_for
from espnet_lite.text.spec import GAPS, SPEC_FILE, UNKNOWN, TextSpec, token_list, write_dictionary
from espnet_lite.text.subwords import train_subwords


def tokenise_sets(sets: Mapping[str, PathLike], out: PathLike, spec: TextSpec, nbpe: int) -> list[str]:
    """Write `out`/<set>/{words,tokens,tones}. Returns notes for the user.

    The first set gives the dictionary, along with any tokens that `spec` has already.
    """
    texts = {name: read_table(Path(folder, "text")) for name, folder in sets.items()}
    train = next(iter(texts))
    inherited, spec = set(spec.tokens), dataclasses.replace(spec, tokens=[])
    if spec.trans_type == "bpe" and not spec.subwords:
        letters = frontend_for(dataclasses.replace(spec, trans_type="char"))
        words = [word.text for row in read_words(texts[train], letters).values() for word in row]
        spec = dataclasses.replace(spec, subwords=train_subwords(words, nbpe))
    if spec.trans_type == "phn" and not spec.all_phones:
        spec = dataclasses.replace(spec, espeak_version=espeak.version())
    frontend = frontend_for(spec)
    readings = {name: read_words(table, frontend) for name, table in texts.items()}
    seen = {token for row in readings[train].values() for token in tokens_of(row)} | inherited
    # A phone that training lacks can still be made from its traits, and a new subword from its letters.
    letters_seen = {letter for token in seen for letter in token if token not in GAPS}
    spare = spec.all_phones if spec.trans_type == "phn" else letters_seen
    spec = dataclasses.replace(spec, tokens=token_list(seen | spare))
    spec.save(Path(out, SPEC_FILE))
    write_dictionary(Path(out, "units.txt"), spec.tokens)

    notes = frontend.remarks.warnings()
    for name, rows in readings.items():
        tokens = {key: _spell_new_pieces(tokens_of(row), spec) for key, row in rows.items()}
        write_table(Path(out, name, "words"), {key: " ".join(w.text for w in row) for key, row in rows.items()})
        write_table(Path(out, name, "tokens"), {key: " ".join(row) for key, row in tokens.items()})
        if spec.n_tones:
            write_table(Path(out, name, "tones"), {key: " ".join(map(str, tones_of(row))) for key, row in rows.items()})
        if unseen := {token for row in tokens.values() for token in row} - seen:
            fates = (token if token in spec.ids else f"{token} (as {UNKNOWN})" for token in sorted(unseen))
            notes.append(f"Tokens in {name} that training lacks: {' '.join(fates)}")
    guessed = frontend.remarks.guessed
    write_lines(Path(out, "guessed.txt"), (f"{word} {' '.join(guessed[word])}" for word in sorted(guessed)))
    if guessed:
        notes.append(
            f"{len(guessed)} pronunciations were guessed. To correct some, copy their lines from "
            f"{Path(out, 'guessed.txt')} to a file of your own, and pass it as --lexicon."
        )
    return notes


def _spell_new_pieces(tokens: list[str], spec: TextSpec) -> list[str]:
    splits = spec.trans_type == "bpe"
    return [part for token in tokens for part in (token if splits and token not in spec.ids else [token])]


def read_words(table: Table, frontend: Frontend, where: Callable[[str], str] | None = None) -> dict[str, list[Word]]:
    """`where` gives the place of a text in the user's own files."""
    readings, problems = {}, []
    for key, text in table.items():
        try:
            readings[key] = frontend.read(text)
            require(readings[key], "there is nothing to speak. Write its text, or remove the utterance.")
        except UserError as error:
            problems.append(f"{(where or table.where)(key)}: '{key}': {error}")
    raise_all(problems)
    return readings
