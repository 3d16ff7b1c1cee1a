"""Stages 3 to 7: from manifests to a voice with its scores. torch is imported only by a step that must run."""

import shlex
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from espnet_lite.config import Parser, config_values
from espnet_lite.files import read_text
from espnet_lite.progress import show
from espnet_lite.recipe import jobs, records
from espnet_lite.recipe.launch import launch, with_progress
from espnet_lite.recipe.layout import Layout
from espnet_lite.recipe.plan import LOCAL, Plan
from espnet_lite.recipe.sizing import large_config
from espnet_lite.recipe.steps import UNFINISHED, Step

if TYPE_CHECKING:
    from espnet_lite.voice.synthesiser import Synthesiser

HELD_OUT = ("dev", "eval")
EXPORT_AHEAD = ".voice.onnx"  # stage 5 speaks through it, so that the scores are of what users hear
SPEAKING_CODE = "models layers vocoders voice audio kernels.py torch"


def _flags(values: dict[str, Any]) -> list[str]:
    """An option that was not set leaves the config's value alone."""
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items() if value not in (None, "")]


def train_steps(plan: Plan, layout: Layout) -> Iterator[Step]:
    o, exp, vocoder, raw = plan.options, layout.exp, layout.vocoder, layout.raw()
    config = config_values(o.train_config)
    last = (records.read(records.pending(exp / ".record")) or records.read(exp / ".record")).get("settings", {})
    minutes = o.minutes or (last.get("minutes") if last.get("config") == config else None)
    common: dict[str, Any] = {"ngpu": o.ngpu, "precision": o.precision, "verbose": 1}
    common |= {} if plan.side_by_side and plan.commands["cuda_cmd"] == LOCAL else {"cpu_share": 1}

    manifests = [f"{layout.manifests}{name}/data.json" for name in ("train", "dev")]
    parts = {exp: o.train_config} | ({vocoder: o.vocoder_config} if vocoder else {})
    lengths = {folder: float(minutes or config_values(path).get("minutes") or 0) for folder, path in parts.items()}
    large = {
        folder: large_config(path, folder / ".record", lengths[folder], manifests[0], o)
        for folder, path in parts.items()
    }

    def train(name: str, folder: Path, words: list[Any], flags: dict[str, Any]) -> jobs.Task:
        if large[folder]:
            print(f"note: The {name} has the sizes of {large[folder]}, for this much speech and time.", flush=True)
        flags = common | flags | {"config": large[folder] or parts[folder], "tensorboard_dir": folder / "tensorboard"}
        if lengths[folder]:
            flags["minutes"] = lengths[folder] / (2 if vocoder and not plan.side_by_side else 1)
        flags |= {"max_updates": "none", "epochs": "none", "patience": 0} if minutes else {}
        job = launch(plan, "cuda_cmd", folder / "train.log", [*words, *o.start, *_flags(flags)])
        return with_progress(job, name, folder / "results")

    def train_vocoder() -> jobs.Task:
        assert vocoder
        words = ["espnet_lite", "train-vocoder", raw / "train", raw / "dev", vocoder / "results"]
        return train("vocoder", vocoder, words, {"if_changed": "restart"})

    settings = {name: plan.values[name] for name in ("seed", "resume", "n_average", "minibatches")}

    def train_model() -> jobs.Task:
        print(f"Watch it in {(exp / 'report.html').absolute()}", flush=True)
        flags = settings | {"minibatches": o.minibatches or None, "use_speaker_embedding": o.spembs and True}
        flags |= {"train_json": manifests[0], "valid_json": manifests[1], "outdir": exp / "results"}
        flags |= {"html": exp / "report.html", "html_features": raw / "dev", "html_suspects": layout.suspects}
        flags |= {"html_vocoder": vocoder and vocoder / "results", "html_vocoder_module": plan.vocoder_module}
        if o.teacher and o.teacher_mode == "distil" and plan.has_prosody:
            flags |= {"use_pitch": False, "use_energy": False}  # the teacher's speech comes without them
        return train("acoustic model", exp, ["espnet_lite.bin.tts_train"], flags)

    if vocoder:
        made, own = [vocoder / "results/vocoder.json"], {"config": config_values(o.vocoder_config), "minutes": minutes}
        own |= {"large": True} if large[vocoder] else {}
        yield Step(f"the vocoder in {vocoder}", vocoder / ".record", train_vocoder, [raw, o.init_from], made, own)
    own, inputs = (
        settings | {"config": config, "minutes": minutes, "from_nothing": o.from_nothing},
        [*manifests, o.init_from],
    )
    own |= {"large": True} if large[exp] else {}
    yield Step(f"the acoustic model in {exp}", exp / ".record", train_model, inputs, [layout.checkpoint], own)


def decode_steps(plan: Plan, layout: Layout) -> Iterator[Step]:
    o = plan.options
    for name in HELD_OUT:
        out, manifest = layout.outputs / name, f"{layout.manifests}{name}/data.json"
        flags = {"config": o.decode_config, "model": layout.checkpoint, "model_module": plan.model_module}
        flags |= {"json": manifest, "out": out / "feats", "filetype": o.filetype, "ngpu": o.ngpu}
        words = ["espnet_lite.bin.tts_decode", *_flags(flags), "--save-durations=true", "--verbose=1"]
        work = partial(launch, plan, "decode_cmd", layout.outputs / f"log/{name}.log", words, sharing=len(HELD_OUT))
        inputs: list[Any] = [layout.checkpoint, manifest, *plan.user_code]
        settings = {"config": config_values(o.decode_config)}
        yield Step(f"features in {out}", out / ".record", work, inputs, [out / "feats.scp"], settings, SPEAKING_CODE)


def _synthesiser(plan: Plan, layout: Layout) -> "Synthesiser":
    from espnet_lite.export.pack import with_vocoder
    from espnet_lite.voice import decode

    decode.add_arguments(parser := Parser(prog="tts_decode.py"))
    parser.add_argument("model")
    parser.add_argument("--verbose")
    flags = _flags({"config": plan.options.decode_config, "model_module": plan.model_module})
    synthesiser = decode.open_synthesiser(parser.parse_args([*flags, str(layout.checkpoint)]))
    return with_vocoder(synthesiser, _vocoder(layout), plan.vocoder_module, plan.options.griffin_lim_iters)


def _vocoder(layout: Layout) -> Path | None:
    return layout.vocoder and layout.vocoder / "results"


def _voice_sources(plan: Plan, layout: Layout) -> tuple[list[Any], dict[str, Any]]:
    """The inputs and settings of the voice."""
    folder, config = _vocoder(layout), config_values(plan.options.decode_config)
    files = [folder / "vocoder.json", *folder.glob("vocoder.safetensors")] if folder else []
    iterations = {} if folder else {"griffin_lim_iters": plan.options.griffin_lim_iters}
    return [layout.checkpoint, *files, *plan.user_code], {"config": config} | iterations


def waveform_steps(plan: Plan, layout: Layout) -> Iterator[Step]:
    folders, manifests = (
        [layout.outputs / name for name in HELD_OUT],
        [f"{layout.manifests}{n}/data.json" for n in HELD_OUT],
    )

    def work() -> None:
        from espnet_lite.devices import choose_device
        from espnet_lite.export.pack import export_ahead
        from espnet_lite.voice.waveforms import write_waveforms

        export = export_ahead(synthesiser := _synthesiser(plan, layout), layout.outputs / EXPORT_AHEAD)
        synthesiser.ready_on(choose_device(plan.options.ngpu))
        for folder, manifest in zip(folders, manifests):
            write_waveforms(synthesiser, export, manifest, folder)

    inputs, settings = _voice_sources(plan, layout)
    inputs += [*manifests, *(folder / "feats.scp" for folder in folders)]
    title, made = f"waveforms in {layout.outputs}/{{dev,eval}}/wav", [folder / "wav" for folder in folders]
    yield Step(title, layout.outputs / ".record_wav", work, inputs, made, settings, f"{SPEAKING_CODE} text export")


def score_steps(plan: Plan, layout: Layout) -> Iterator[Step]:
    o, home, decoded = plan.options, layout.home, layout.outputs / "eval"
    features, words, texts = layout.raw() / "eval", layout.tokens / "eval/words", layout.sets[-1] / "text"

    def work() -> object:
        from espnet_lite.devices import choose_device
        from espnet_lite.evaluation import report, results

        training = report.Training(layout.exp / "results", _vocoder(layout), layout.suspects)
        sources = results.Sources(features, words, texts, decoded, training, plan.vocoder_module, o.griffin_lim_iters)
        lines, complete = results.write_results(sources, home, o.lang, o.asr_model, choose_device(o.ngpu))
        show(lines)
        return None if complete else UNFINISHED

    inputs, made = [decoded / "wav", features, words, texts], [home / "RESULTS.md", home / "report.html"]
    yield Step(
        f"scores in {made[0]}", home / ".record_score", work, inputs, made, {"asr_model": o.asr_model}, "evaluation"
    )


def pack_steps(plan: Plan, layout: Layout) -> Iterator[Step]:
    voice, results = layout.home / "voice", layout.home / "RESULTS.md"
    inputs, settings = _voice_sources(plan, layout)
    # Scores from before the last training or decode config are another voice's.
    sources = [Path(path) for path in (*inputs, plan.options.decode_config) if path and Path(path).exists()]
    is_scored = results.is_file() and all(path.stat().st_mtime <= results.stat().st_mtime for path in sources)

    def work() -> None:
        from espnet_lite.export.pack import save_voice

        scores = read_text(results).partition("\n")[2] if is_scored else ""
        save_voice(voice, _synthesiser(plan, layout), scores, layout.outputs / EXPORT_AHEAD)

    inputs += [results] * is_scored
    yield Step(f"the voice in {voice}", layout.home / ".record_voice", work, inputs, [voice], settings, "export voice")
    classes = _flags({"model_module": plan.model_module, "vocoder_module": plan.vocoder_module})
    words = [shutil.which("espnet_lite") or "espnet_lite", "say", str(voice.absolute()), *classes]
    print(f"Try it: {shlex.join(words)} 'Hello there.' -o hello.wav")
