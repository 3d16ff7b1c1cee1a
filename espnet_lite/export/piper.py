"""A voice for Piper's players and sherpa-onnx: its export, inside a graph that turns their symbols into its tokens."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from espnet_lite.audio.noise import seeded_noise
from espnet_lite.audio.output import LOUDEST
from espnet_lite.export.onnx import exported
from espnet_lite.export.piper_symbols import MARKS, UNSPOKEN, Runs, runs_of, word_list
from espnet_lite.files import write_bytes, write_json, write_lines
from espnet_lite.text.frontend import Frontend
from espnet_lite.text.spec import SPACE, TextSpec
from espnet_lite.voice.controls import RANGES
from espnet_lite.voice.engine import PLAIN, STRETCH
from espnet_lite.voice.file import VoiceFile
from espnet_lite.voice.synthesiser import Synthesiser

SCALES = {"noise_scale": 0.667, "length_scale": 1.0, "noise_w": 0.8}  # what the players send unless told otherwise
MOST_FRAMES = 100_000
_RANKS = {SPACE: 1, ",": 3, ".": 4, "!": 5, "?": 6}  # of gaps that meet, the highest stays
_OPENING, _CLOSING = 7, 2  # the ranks of the gaps that are added at both ends
# Its names that begin with voice_ are the export's. `Voice` stands for the export's nodes.
_GRAPH = """
piper (int64[1, T] input, int64[1] input_lengths, float[3] scales SID) => (float[1, 1, N] output)
<int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64[1] flat = {-1}, int64[1] axis = {1}, int64[1] last = {2},
 int64[3] nested = {1, 1, -1}, bool yes = {1}>
{
    # Pads are dropped by their value, since players differ in where they put them.
    given = Reshape(input, flat)
    is_used = Gather(used, given)
    inner = Compress<axis = 0>(given, is_used)
    symbols = Concat<axis = 0>(opening, inner, closing)

    # The longest run that begins at each place. In a pattern, 0 stands for anything.
    count = Size(symbols)
    places = Range(zero, count, one)
    column = Unsqueeze(places, axis)
    spans = Add(column, offsets)
    padded = Concat<axis = 0>(symbols, padding)
    rows = Gather(padded, spans)
    windows = Unsqueeze(rows, axis)
    same = Equal(windows, patterns)
    anything = Equal(patterns, zero)
    fits = Or(same, anything)
    fitting = Cast<to = 1>(fits)
    matches = ReduceMin<keepdims = 0>(fitting, last)
    longest = ArgMax<axis = 1, keepdims = 0>(matches)
    unused, chosen = Loop(count, yes, zero)
    <body = step (int64 turn, bool on, int64 at) => (bool more, int64 next, int64 run) {
        run = Gather(longest, at)
        size = Gather(sizes, run)
        next = Add(at, size)
        more = Less(next, count)
    }>

    # Their tokens, with one gap between two words.
    table = Gather(meanings, chosen)
    cells = Reshape(table, flat)
    is_token = Greater(cells, zero)
    tokens = Compress<axis = 0>(cells, is_token)
    rank_table = Gather(ranks, chosen)
    rank_cells = Reshape(rank_table, flat)
    rank = Compress<axis = 0>(rank_cells, is_token)
    is_sound = Equal(rank, zero)
    sound = Cast<to = 7>(is_sound)
    sounds = CumSum(sound, zero)
    doubled = Mul(sounds, two)
    group = Sub(doubled, sound)
    length = Size(tokens)
    order = Range(zero, length, one)
    weight = Mul(rank, length)
    whole_score = Add(weight, order)
    score = Cast<to = 1>(whole_score)
    nothing = Sub(score, score)
    start = Concat<axis = 0>(nothing, nothing)
    best = ScatterElements<reduction = "max">(start, group, score)
    wanted = Gather(best, group)
    stays = Equal(score, wanted)
    kept = Compress<axis = 0>(tokens, stays)
    voice_tokens = Concat<axis = 0>(kept, end)

    asked = Gather(scales, one)
    stretch = Clip(asked, shortest, slowest)
    row = Where(is_stretch, stretch, plain)
    total = Shape(voice_tokens)
    shape = Concat<axis = 0>(total, axis)
    voice_delivery = Expand(row, shape)
    voice_speaker = Identity(sid)
    noise_w = Gather(scales, two)
    lively = Div(noise_w, usual_noise_w)
    livelier = Mul(lively, liveliness)
    voice_liveliness = Min(livelier, liveliest)

    voice_samples = Voice()

    heights = Abs(voice_samples)
    peak = ReduceMax(heights)
    over = Div(peak, loudest)
    divisor = Max(over, unit)
    samples = Div(voice_samples, divisor)
    output = Reshape(samples, nested)
}
"""


def export_for_piper(synthesiser: Synthesiser, path: Path, quantise: bool = True) -> list[Path]:
    """The files that were written."""
    file = synthesiser.file
    runs = runs_of(file.text)
    symbols = list(dict.fromkeys(["_", "^", "$", *MARKS, *UNSPOKEN, *sorted(set("".join(runs)))]))
    model, settings = onnx.load_from_string(exported(synthesiser, quantise=quantise)), _settings(file, symbols, path)
    model.graph.CopyFrom(_wrapped(model.graph, file, _tables(file.text, runs, symbols)))
    metadata = {"model_type": "vits", "comment": "piper", "language": file.text.language, "has_espeak": "1"}
    metadata |= {"voice": settings["espeak"]["voice"], "punctuation": ", . ? ! ; :"}
    metadata |= {"sample_rate": str(file.features.fs), "n_speakers": str(settings["num_speakers"])}
    onnx.helper.set_model_props(model, metadata)
    paths = [path, path.with_name(f"{path.name}.json"), path.with_suffix(".tokens.txt")]
    write_bytes(paths[0], model.SerializeToString())
    write_json(paths[1], settings)
    write_lines(paths[2], (f"{symbol} {number}" for number, symbol in enumerate(symbols)))
    if words := word_list(file.text, runs):
        paths.append(path.with_suffix(".lexicon.txt"))
        write_lines(paths[3], words)
    return paths


def _settings(file: VoiceFile, symbols: Sequence[str], path: Path) -> dict[str, Any]:
    language, several = file.text.language, len(file.speakers) > 1
    return {
        "dataset": path.stem,
        "audio": {"sample_rate": file.features.fs, "quality": "medium"},
        "espeak": {"voice": "en-us" if language == "en" else language},
        "language": {"code": "en_US" if language == "en" else language, "family": language.partition("-")[0]},
        "inference": SCALES,
        "phoneme_type": "espeak" if file.text.trans_type == "phn" else "text",
        "phoneme_map": {},
        "phoneme_id_map": {symbol: [number] for number, symbol in enumerate(symbols)},
        "num_symbols": len(symbols),
        "num_speakers": max(len(file.speakers), 1),
        "speaker_id_map": {name: number for number, name in enumerate(file.speakers) if several},
        "hop_length": file.features.n_shift,
    }


def _tables(text: TextSpec, runs: Runs, symbols: Sequence[str]) -> dict[str, np.ndarray]:
    """A row for each run, the longest first; for the two ends; and for a symbol that begins no run."""
    ordered = sorted(runs, key=len, reverse=True)
    patterns = [*([symbols.index(symbol) for symbol in run] for run in ordered), [1], [2], [0]]
    meanings = [*(runs[run] for run in ordered), [SPACE], [Frontend(text).gap(".")], []]
    ranks = [*([_RANKS.get(token, 0) for token in runs[run]] for run in ordered), [_OPENING], [_CLOSING], []]

    def table(rows: Sequence[Sequence[int]]) -> np.ndarray:
        return np.array([[*row, *[0] * (max(map(len, rows)) - len(row))] for row in rows])

    return {
        "used": np.array([any(symbol in run for run in runs) for symbol in symbols]),
        "opening": np.array([1]),
        "closing": np.array([2]),
        "end": np.array([text.idim - 1]),
        "patterns": table(patterns),
        "offsets": np.arange(len(patterns[0])),
        "padding": np.zeros(len(patterns[0]), np.int64),
        "sizes": np.array(list(map(len, patterns))),
        "meanings": table([[text.ids[token] for token in tokens] for tokens in meanings]),
        "ranks": table(ranks),
    }


def _wrapped(export: onnx.GraphProto, file: VoiceFile, tables: dict[str, np.ndarray]) -> onnx.GraphProto:
    several = len(file.speakers) > 1
    graph = onnx.parser.parse_graph(_GRAPH.replace("SID", ", int64[1] sid" * several))
    voice = onnx.compose.add_prefix_graph(export, "voice_")
    numbers: dict[str, Any] = {
        "shortest": 1 / RANGES["speed"][1],
        "slowest": 1 / RANGES["speed"][0],
        "loudest": LOUDEST,
        "unit": 1,
        "liveliest": 3,
    }
    numbers |= {"usual_noise_w": SCALES["noise_w"], "liveliness": [file.inference.get("liveliness", 1)]}
    constants = tables | {name: np.array(value, np.float32) for name, value in numbers.items()}
    constants |= {"plain": PLAIN, "is_stretch": np.arange(len(PLAIN)) == STRETCH}
    constants |= {"voice_noise": seeded_noise(file.seed), "voice_most_frames": np.array([MOST_FRAMES])}
    constants |= {} if several else {"sid": np.array([0])}
    nodes = [part for node in graph.node for part in (voice.node if node.op_type == "Voice" else [node])]
    ours = [onnx.numpy_helper.from_array(value, name) for name, value in constants.items()]
    return onnx.helper.make_graph(
        nodes, "piper", graph.input, graph.output, [*graph.initializer, *ours, *voice.initializer]
    )
