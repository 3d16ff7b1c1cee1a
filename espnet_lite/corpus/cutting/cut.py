"""Recordings, with their texts or without, to clips and an account of what was left out."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from espnet_lite.audio.levels import runs
from espnet_lite.corpus.cutting import clips
from espnet_lite.corpus.cutting.book import Book
from espnet_lite.corpus.cutting.clips import Piece, choose_clips, clock
from espnet_lite.corpus.cutting.documents import Line
from espnet_lite.corpus.cutting.hearing import Listener, Recording
from espnet_lite.corpus.own.sources import SourceOptions
from espnet_lite.corpus.prepare import Clip, Corpus
from espnet_lite.corpus.settings import language_of
from espnet_lite.data.datadir import Segment
from espnet_lite.data.recordings import require_within_limit
from espnet_lite.errors import UserError
from espnet_lite.text.spec import TextSpec

ENGLISH_MODEL = "facebook/wav2vec2-base-960h"
LEAST_FOUND = 0.15  # of a recording's speech: with less, a text that merely lies nearby is not its text


@dataclass(frozen=True, eq=False)
class Job:
    key: str  # its clips are called key-0001 and so on
    recording: Recording
    speaker: str
    text: tuple[Line, ...] = ()  # none: it is transcribed
    is_own_text: bool = True  # and not just a book in the same folder


def cut(jobs: Sequence[Job], options: SourceOptions, language: str | None, longest: float) -> Corpus:
    """Its clips are segments of the recordings. With no `language`, that follows from the text or the speech."""
    TextSpec(language=language or "en")  # a wrong code is refused before any model is fetched
    for job in jobs:
        require_within_limit(job.recording.path, job.recording.seconds)
    cutter, corpus = _Cutter(options, language and language.partition("-")[0], longest), Corpus(is_cut=True)
    done = cutter.run(jobs, corpus.skipped)
    for job, (pieces, is_transcribed) in done.items():
        path, count = job.recording.path, 0
        for piece in pieces:
            where = f"{path} at {clock(piece.start)}"
            if piece.fault:
                heard = f' Heard: "{_shortened(piece.text)}"' * bool(piece.text)
                reason = _reason(piece, is_transcribed) + f": {piece.detail}" * bool(piece.detail)
                corpus.left_out.append(f"{where} to {clock(piece.end)}: {reason}.{heard}")
            else:
                segment = Segment(job.key, piece.start, piece.end)
                key = f"{job.key}-{(count := count + 1):04}"
                corpus.clips.append(Clip(key, piece.text, job.speaker, str(path), where, segment))
        if not count:
            found = (
                "no words were agreed on; add its text"
                if is_transcribed
                else "none of its speech fits its text; check the text"
            )
            has_speech = any(piece.text for piece in pieces)
            corpus.skipped[job.key] = f"{f'{found}, or pass --lang' if has_speech else 'it holds no speech'} ({path})"
    corpus.language = cutter.language
    corpus.left_out += cutter.unread(done)
    corpus.notes += _summary(done, options)
    return corpus


Result = tuple[list[Piece], bool]  # and whether the text is a machine's


class _Cutter:
    def __init__(self, options: SourceOptions, language: str | None, longest: float) -> None:
        self._options, self.language, self._longest = options, language, longest
        self._listener, self._books = Listener(), dict[int, Book]()

    def run(self, jobs: Sequence[Job], failed: dict[str, str]) -> dict[Job, Result]:
        """Each recogniser hears all of its recordings in turn, so that it is loaded once."""

        def each[T](work: Callable[[Job], T], some: Iterable[Job]) -> dict[Job, T]:
            results = {}
            for job in some:
                try:
                    results[job] = work(job)
                except UserError as error:
                    if not str(error).startswith(f"{job.recording.path}: "):  # the fault is not this file's
                        raise
                    failed[job.key] = str(error)
            return results

        given = self.language
        books = {job: self._book(job) for job in jobs if job.text}  # their faults come before the long work
        read = each(lambda job: self._clips(job, books[job], strict=False), books)
        read = {job: pieces for job, pieces in read.items() if job.is_own_text or _is_found(pieces)}
        self.language = self.language if read else given  # a text that fits nothing says nothing of the language
        written = each(self._transcript, [job for job in jobs if job not in read and job.key not in failed])
        checked = each(lambda job: self._clips(job, written[job], strict=True), written)
        done = read | checked
        return {job: (done[job], job in checked) for job in jobs if job in done}

    def _book(self, job: Job) -> Book:
        if id(job.text) not in self._books:
            sample = " ".join(line.text[:2000] for line in job.text[:: max(1, len(job.text) // 300)])
            self.language = self.language or language_of(sample)
            self._books[id(job.text)] = Book(job.text, self.language)
        return self._books[id(job.text)]

    def _transcript(self, job: Job) -> Book:
        """Whisper writes the book, and a second hearing is matched to it."""
        model = self._options.whisper_model
        self.language = language = self.language or self._listener.language(job.recording, model)
        words = self._listener.hear(job.recording, model, language).words
        # Whisper leaves the last sentence of a window open at times, so a long gap is a border too.
        gaps = [n for n in range(1, len(words)) if words[n].start - words[n - 1].end > 1.5]
        parts = ("".join(word.text for word in words[a:b]) for a, b in zip([0, *gaps], [*gaps, len(words)]))
        lines = [Line(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text), "the transcript", False) for text in parts]
        return Book(lines, language)

    def _clips(self, job: Job, book: Book, strict: bool) -> list[Piece]:
        o = self._options
        model = o.match_model or (ENGLISH_MODEL if book.language == "en" else o.whisper_model)
        speed = 1.08 if strict and model == o.whisper_model else 1.0
        heard = self._listener.hear(job.recording, model, book.language, speed)
        return choose_clips(book, heard, self._longest, strict, o.all_takes)

    def unread(self, done: dict[Job, Result]) -> Iterator[str]:
        read = {key: np.zeros(len(book.words), bool) for key, book in self._books.items()}
        for job, (pieces, is_transcribed) in done.items():
            for piece in () if is_transcribed else pieces:
                read[id(job.text)][slice(*piece.span or (0, 0))] = True
        for key, book in self._books.items():
            for first, last in runs(~read[key]).tolist():
                if text := _shortened(book.text(first, last)):
                    yield f'{book.places[first]}: not read in any recording: "{text}"'


def _is_found(pieces: Sequence[Piece]) -> bool:
    spoken = sum(piece.end - piece.start for piece in pieces if piece.text)
    return sum(p.end - p.start for p in pieces if p.fault in ("", clips.RETAKEN)) >= LEAST_FOUND * spoken


def _reason(piece: Piece, is_transcribed: bool) -> str:
    is_doubt = is_transcribed and piece.fault in (clips.FOREIGN, clips.DISPUTED)
    return "the two hearings disagree" if is_doubt else piece.fault


def _shortened(text: str) -> str:
    return text if len(text) <= 200 else f"{text[:130]} ... {text[-60:]}"


def _summary(done: dict[Job, Result], options: SourceOptions) -> list[str]:
    seconds, count = Counter[str](), 0
    for pieces, is_transcribed in done.values():
        for piece in pieces:
            seconds[_reason(piece, is_transcribed)] += piece.end - piece.start  # type: ignore[assignment]
            count += not piece.fault
    whole, kept = sum(job.recording.seconds for job in done), seconds.pop("", 0)
    lost = ", ".join(f"{reason} {clock(length)[:-2]}" for reason, length in seconds.most_common())
    notes = [f"{len(done)} recordings, {whole / 60:.1f} minutes, were cut into {count} clips, {kept / 60:.1f} minutes"]
    notes += [f"left out, in minutes and seconds: {lost}"] * bool(lost)
    if names := [job.recording.path.name for job, (_, is_transcribed) in done.items() if is_transcribed]:
        shown = ", ".join(names[:3]) + f" and {len(names) - 3} more" * (len(names) > 3)
        notes.append(
            f"the text of {shown} is a machine's: none was found that fits, so {options.whisper_model} wrote it. "
            "It has mistakes, above all in names"
        )
    return notes
