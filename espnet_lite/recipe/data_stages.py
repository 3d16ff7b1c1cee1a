"""Stages -1 to 2: from a corpus to manifests. Only a teacher needs torch."""

import importlib
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.config import config_values
from espnet_lite.corpus.holdout import SETS
from espnet_lite.corpus.own.sources import SourceOptions
from espnet_lite.corpus.prepare import COPIES, Corpus, PrepareOptions, prepare, require_few
from espnet_lite.data import datadir, features
from espnet_lite.data.streams import FEATS
from espnet_lite.errors import require
from espnet_lite.files import read_text, write_lines
from espnet_lite.progress import show
from espnet_lite.recipe import jobs, records
from espnet_lite.recipe.launch import launch, showing
from espnet_lite.recipe.layout import Layout
from espnet_lite.recipe.manifests import make_manifest
from espnet_lite.recipe.options import DATA_SCRIPT, OWN
from espnet_lite.recipe.plan import Plan
from espnet_lite.recipe.steps import Step
from espnet_lite.text import espeak
from espnet_lite.text.lexicon import read_lexicon
from espnet_lite.voice.file import VoiceFile

ALL, LAST_ROOT = Path("data/all"), Path("data/.db_root")
AUDIO_CODE = "audio data av soundfile soxr swift-f0"
TEXT_CODE = "text data anyascii python-crfsuite gruut-lang-en kitten-text-processing pypinyin sentencepiece"


def _root(plan: Plan) -> Path:
    last = read_text(LAST_ROOT).removesuffix("\n") if LAST_ROOT.is_file() else "downloads"
    return Path(plan.options.db_root or (last if Path(last).exists() else "downloads"))


def _reader(plan: Plan) -> Any:
    return importlib.import_module(f"espnet_lite.corpus.public.{plan.values['corpus']}")


def download(plan: Plan, layout: Layout) -> list[Path]:
    """The folders of a public corpus's parts. One that is there is left as it is."""
    root, folders = _root(plan), []
    for part in [] if plan.values["corpus"] == OWN else layout.parts or [""]:
        folders.append(_reader(plan).folder(root, part))
        if not folders[-1].is_dir():
            print(f"stage -1, {folders[-1]} is not there, so it is being downloaded.", flush=True)
            _reader(plan).download(root, part)
    write_lines(LAST_ROOT, [str(root)])
    return folders


def run_data_script(plan: Plan) -> bool:
    """Whether the script has made the three sets itself. It runs each time, as only it knows what it reads."""
    print(f"stage 0, {DATA_SCRIPT}", flush=True)
    job = jobs.Job(["bash", str(DATA_SCRIPT), str(_root(plan))], Path("data/log/data.log"))
    variables = plan.shell_values() | {"db_root": str(_root(plan))}
    jobs.run_tasks(showing(jobs.running([job], 1, variables), [job.log]))
    for name in () if ALL.is_dir() else SETS:
        require(Path("data", name).is_dir(), f"{DATA_SCRIPT} must write {ALL}, or data/train, data/dev and data/eval.")
        datadir.validate(Path("data", name))
    return not ALL.is_dir()


def _as_before(layout: Layout) -> Path:
    """Marks data that release 0.2.0 has trained on."""
    return Path(f"data/.{layout.prefix}unmended")


def prepare_steps(plan: Plan, layout: Layout) -> Iterator[Step]:
    is_own, record = plan.values["corpus"] == OWN, Path(f"data/.{layout.prefix}record")
    root, as_before = ALL if DATA_SCRIPT.is_file() else _root(plan), _as_before(layout)
    # Release 0.2.0 neither cut nor mended. A model that it has trained keeps its data, until the user asks.
    old = records.read(record)
    is_old = as_before.exists() or (bool(old) and "code" not in old and any(Path("exp").glob("*/results/*")))
    is_old &= not any(name in plan.given and plan.values[name] for name in ("cut", "mend"))
    values = plan.values | ({"cut": False, "mend": False} if is_old else {})
    if is_own:
        from espnet_lite.corpus.cutting import finding  # slow, and of no use to a public corpus
    source, options, outputs = SourceOptions.of(values), PrepareOptions.of(values), list(layout.sets)

    def inputs() -> Iterator[Path]:
        yield from download(plan, layout) or finding.input_paths(root, source, options.max_seconds)

    def work() -> None:
        as_before.touch() if is_old else as_before.unlink(missing_ok=True)
        corpus = finding.read_or_cut(root, source, options, plan.options.lang) if is_own else Corpus()
        for part in [] if is_own else layout.parts or [""]:
            corpus += _reader(plan).read(root, part)
        before = {name.replace("-", "_"): value for name, value in old.get("settings", {}).items()}
        same_sizes = all(int(before.get(name, size)) == size for name, size in options.sizes().items())
        show(prepare(corpus, layout.data, options, plan.features.fs, keep_sets=same_sizes))
        outputs.extend(filter(Path.is_dir, [Path(layout.data + COPIES)]))

    settings = options.as_dict() | (source.as_dict() if is_own else {})
    title = f"{layout.data}{{train,dev,eval}} from {root}"
    yield Step(title, record, work, inputs(), outputs, settings, f"corpus text {AUDIO_CODE}")


def feature_steps(plan: Plan, layout: Layout) -> Iterator[Step]:
    filetype, nj = plan.options.filetype, plan.values["nj"]

    def extract(raw: Path, settings: dict[str, Any]) -> jobs.Task:
        for name in SETS:
            shutil.rmtree(raw / name, ignore_errors=True)
        flags = [f"--{name}={value}" for name, value in settings.items()]
        words = "espnet_lite", "features", layout.data, raw, "--job", "JOB", f"--nj={nj}", *flags
        yield from launch(plan, "train_cmd", raw / "log/features.JOB.log", words, nj)
        for name in SETS:
            features.gather(raw / name, nj)

    mel = {name: plan.values[name] for name in FeatureSpec.flag_names()} | {"filetype": filetype}
    stft = mel | dict.fromkeys(["n_mels", "fmin", "fmax"])
    # Experiments that have been trained on SwiftF0's pitch, as all of release 0.2.0 were, go on with it.
    earlier = records.read(layout.raw() / ".record")
    keeps = earlier["settings"].get("pitch_tracker") != "quick" if earlier else _as_before(layout).exists()
    keeps &= "pitch_tracker" not in plan.given
    mel |= {"pitch_tracker": "swiftf0" if keeps else plan.options.pitch_tracker}
    for kind, title, settings in [("", "features", mel), ("stft_", "STFT magnitudes", stft)][: 1 + plan.needs_stft]:
        raw, out = layout.raw(kind), layout.normalised(kind)
        audio = [folder / "wav.scp" for folder in layout.sets]
        audio += filter(Path.exists, (folder / "segments" for folder in layout.sets))
        recorded = {name: value for name, value in settings.items() if not kind or value is not None}
        yield Step(
            f"{title} in {raw}", raw / ".record", partial(extract, raw, settings), audio, [raw], recorded, AUDIO_CODE
        )
        work = partial(features.normalise_sets, raw, out, SETS, filetype)
        yield Step(f"normalised {title} in {out}", out / ".record", work, [raw], [out], code="audio data")


def manifest_steps(plan: Plan, layout: Layout) -> Iterator[Step]:
    o, raw, tokens, durations = plan.options, layout.raw(), layout.tokens, layout.durations
    texts, share = [folder / "text" for folder in layout.sets], plan.values["max_skipped"]

    def tokenise() -> None:
        from espnet_lite.data.transcripts import tokenise_sets

        spec = VoiceFile.read(o.init_from).text if o.init_from else plan.text
        spec = spec.with_lexicon(read_lexicon(o.lexicon)) if o.lexicon else spec
        show(tokenise_sets(dict(zip(SETS, layout.sets)), tokens, spec, o.nbpe, partial(require_few, share=share)))

    def align() -> None:
        from espnet_lite.alignment.durations import align_sets, import_textgrids
        from espnet_lite.corpus.check import require_few_suspects

        if o.textgrids:
            return show(import_textgrids(o.textgrids, raw, tokens, durations, SETS, o.filetype))
        ranked, given = align_sets(raw, tokens, durations, SETS, o.filetype, o.keep_suspects)
        show(clear := [str(suspect) for suspect in ranked if suspect.is_clear])
        if ranked:
            fate = "are trained on all the same" if o.keep_suspects else "stay out of training"
            print(f"{len(clear)} suspects {fate}, and {len(ranked) - len(clear)} are doubtful; see {layout.suspects}")
        require_few_suspects([] if o.keep_suspects else ranked, given, share)

    scps = {FEATS: (layout.normalised(), "feats")}
    scps |= {"stft": (layout.normalised("stft_"), "feats")} if plan.needs_stft else {}
    scps |= {"pitch": (raw, "pitch"), "energy": (raw, "energy"), "durations": (durations, "durations")}

    def join() -> None:
        for name, data, path in zip(SETS, layout.sets, manifests):
            inputs = {stream: folder / name / f"{stem}.scp" for stream, (folder, stem) in scps.items()}
            make_manifest(data, tokens / name, inputs | ({"spemb": Path(o.spembs)} if o.spembs else {})).write(path)

    def teach() -> None:
        from espnet_lite.recipe.teacher import teach_sets

        teach_sets(o, layout.recorded, layout.manifests)

    uses_espeak = o.trans_type == "phn" and not plan.text.all_phones
    settings = {"lang": o.lang, "max_skipped": share, "espeak-ng": uses_espeak and espeak.version()}
    inputs: list[Any] = [*texts, o.lexicon, o.init_from]
    yield Step(f"tokens in {tokens}", tokens / ".record", tokenise, inputs, [tokens], settings, TEXT_CODE)
    settings, inputs = {"keep_suspects": o.keep_suspects, "max_skipped": share}, [raw, tokens, o.textgrids]
    yield Step(f"durations in {durations}", durations / ".record", align, inputs, [durations], settings, "alignment")
    manifests = [Path(layout.recorded + name, "data.json") for name in SETS]
    inputs = [
        *texts,
        *(text.with_name("utt2spk") for text in texts),
        tokens,
        *dict.fromkeys(folder for folder, _ in scps.values()),
        o.spembs,
    ]
    title, record = f"{layout.recorded}{{train,dev,eval}}/data.json", manifests[0].with_name(".record")
    yield Step(title, record, join, inputs, manifests, code="data recipe/manifests.py")
    if o.teacher:
        folders = [Path(layout.manifests + name) for name in SETS]
        settings = {"focus_rate_thres": o.focus_rate_thres, "filetype": o.filetype}
        settings |= {"decoding": config_values(o.decode_config)} if o.teacher_mode == "distil" else {}
        title, code = f"the teacher's {layout.manifests}{{train,dev,eval}}/data.json", "models layers recipe/teacher.py"
        yield Step(title, folders[0] / ".record", teach, [o.teacher, *manifests], folders, settings, code)
