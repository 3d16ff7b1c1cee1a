"""What follows from a recipe's options and configs. All of it is checked once, before any work."""

import dataclasses
import inspect
import os
import shlex
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.config import PRESETS, Parser, preset_names
from espnet_lite.cores import usable_cores
from espnet_lite.errors import UserError, require, suggestion
from espnet_lite.recipe.options import RecipeOptions
from espnet_lite.text.spec import TextSpec

LOCAL = "espnet_lite jobs"


@dataclass(frozen=True)
class Plan:
    """Plain values, so that each stage's process can be handed it. Its paths count from the recipe's folder."""

    values: dict[str, Any]  # of all options, with the configs' paths; vocoder_config is empty for Griffin-Lim
    given: list[str]  # the options that the command line has set
    commands: dict[str, str]  # train_cmd, cuda_cmd and decode_cmd
    side_by_side: bool = False  # whether the vocoder and the acoustic model train at the same time
    needs_stft: bool = False
    has_prosody: bool = False
    model_module: str | None = None  # these two only for a user's classes
    vocoder_module: str | None = None
    user_code: list[str] = field(default_factory=list)  # the files of those
    started: float = field(default_factory=time.time)

    @cached_property
    def options(self) -> RecipeOptions:
        return RecipeOptions.of(self.values)

    @property
    def features(self) -> FeatureSpec:
        return FeatureSpec.of(self.values)

    @property
    def text(self) -> TextSpec:
        return TextSpec(self.options.trans_type, self.options.lang)

    def shell_values(self) -> dict[str, str]:
        """As a script sees them."""
        shown = {name: str(value).lower() if isinstance(value, bool) else value for name, value in self.values.items()}
        return {name: "" if value is None else str(value) for name, value in shown.items()} | self.commands


def make_plan(values: dict[str, Any], given: list[str]) -> Plan:
    o = RecipeOptions.of(values)
    commands, ngpu = _commands(o)
    found = {"train_config": find_config(o.train_config), "decode_config": find_config(o.decode_config)}
    found |= {"teacher": o.teacher and _teacher(Path(o.teacher))}
    plan = Plan(values | found | {"nj": o.nj or usable_cores(), "ngpu": ngpu}, given, commands)
    require(plan.features.n_mels, "A recipe needs --n-mels. For a linear spectrogram, use a config with CBHG.")
    _ = plan.text.with_lexicon({}) if o.lexicon else plan.text  # either refuses options that do not fit
    return _with_configs(plan)


def find_config(name: str, *folders: Path) -> str:
    """In one of `folders`, in the recipe's, or else among the presets."""
    short = f"{name.removeprefix('conf/').removesuffix('.yaml')}.yaml"
    for path in (*(folder / name for folder in folders), Path(name), Path("conf", short), PRESETS / short):
        if path.is_file():
            return os.path.normpath(path)
    raise UserError(f"The config {name} is no file and no preset.{suggestion(Path(name).stem, preset_names())}")


def _with_configs(plan: Plan) -> Plan:
    from espnet_lite import devices
    from espnet_lite.data.batching import BatchOptions
    from espnet_lite.models.inference import given_inference
    from espnet_lite.models.registry import MODELS
    from espnet_lite.training import acoustic, vocoder
    from espnet_lite.training.adaptation import BaseVoice
    from espnet_lite.training.options import OptimiserOptions, RunOptions
    from espnet_lite.vocoders.storage import VOCODERS
    from espnet_lite.voice import decode

    o, elsewhere = plan.options, plan.commands["cuda_cmd"] != LOCAL
    if o.init_from:
        BaseVoice.read(o.init_from).require_fit(plan.features, plan.text)
    acoustic.add_arguments(parser := _parser("tts_train.py", configs=True, conflict_handler="resolve"))
    train = parser.parse_args(["--config", o.train_config, "--train-json=", "--valid-json=", "--outdir=", *o.start])
    model_class, use_cbhg = MODELS.find(train.model_module), bool(getattr(train, "use_cbhg", False))
    with _blaming(o.train_config):
        train.token_traits, train.spc_dim = [[0]], 1  # they come with the data
        for group in (getattr(model_class, "options_class", RunOptions), OptimiserOptions, RunOptions):
            group.of(train)
        _ = BatchOptions.of(train).counting
    decode.add_arguments(parser := _parser("tts_decode.py"), model_class)
    decoding = parser.parse_args(["--config", o.decode_config])
    with _blaming(o.decode_config):
        given_inference(decoding, model_class), decode.DecodeOptions.of(decoding)

    usual = "griffin_lim" if use_cbhg else "vocoder_adapt.yaml" if o.init_from else "vocoder.yaml"
    named = o.vocoder_config or (not (use_cbhg and o.init_from) and train.vocoder_config) or usual
    require(
        named == "griffin_lim" or not use_cbhg,
        f"{o.train_config}: CBHG gives a linear spectrogram, which only Griffin-Lim reads. Name no vocoder config.",
    )
    own: dict[str, Any] = {"model_module": (MODELS, train.model_module)}
    vocoder_config, side_by_side = "", False
    if named != "griffin_lim":
        beside = Path(o.train_config).parent
        vocoder_config = find_config(named, *[] if o.vocoder_config or beside.is_relative_to(PRESETS) else [beside])
        vocoder.add_arguments(parser := _parser("espnet_lite train-vocoder"))
        args = parser.parse_args(["--config", vocoder_config, *o.start])
        with _blaming(vocoder_config):
            OptimiserOptions.of(args), RunOptions.of(args), vocoder.untrained(plan.features, args)
        own["vocoder_module"] = VOCODERS, args.vocoder_module
        side_by_side = elsewhere or (usable_cores() > 1 and train.cpu_share + args.cpu_share <= 1)
    own = {flag: (registry, name) for flag, (registry, name) in own.items() if not registry.built_in_name(name)}

    ngpu = train.ngpu if o.ngpu is None else o.ngpu
    if not elsewhere:
        ngpu = (ngpu or 1) if devices.choose_device(ngpu, train.device).type == "cuda" else 0
    count = train.n_average if o.n_average is None else o.n_average
    model = o.model or (f"model.last{count}.avg.best" if count else "model.loss.best")
    return dataclasses.replace(
        plan,
        values=plan.values | {"ngpu": ngpu or 0, "vocoder_config": vocoder_config, "model": model},
        side_by_side=side_by_side,
        needs_stft=use_cbhg or train.use_second_target,
        has_prosody=hasattr(train, "use_pitch") and hasattr(train, "use_energy"),
        user_code=[os.path.relpath(inspect.getfile(registry.find(name))) for registry, name in own.values()],
        **{flag: name for flag, (_, name) in own.items()},
    )


def _parser(name: str, **keywords: Any) -> Parser:
    parser = Parser(prog=name, **keywords)
    parser.add_argument("--verbose")
    return parser


@contextmanager
def _blaming(config: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{config}: {error}") from None


def _commands(o: RecipeOptions) -> tuple[dict[str, str], int | None]:
    """What cmd.sh says, and the GPUs that it then asks for."""
    names = "backend", "slurm_options", "ngpu", "train_cmd", "cuda_cmd", "decode_cmd"
    script = f"unset {' '.join(names)}; ngpu=$1 nodes=$2; [ ! -f cmd.sh ] || . ./cmd.sh >&2; printf '%s\\0' "
    words = ["bash", "-ec", script + " ".join(f'"${name}"' for name in names), "-"]
    done = subprocess.run([*words, "" if o.ngpu is None else str(o.ngpu), str(o.nodes)], capture_output=True, text=True)
    require(not done.returncode, f"cmd.sh failed: {done.stderr.strip()}")
    backend, more, asked, *own = done.stdout.split("\0")
    require(backend in ("", "local", "slurm"), f"The backend in cmd.sh is local or slurm, not '{backend}'.")
    require(o.nodes == 1 or backend == "slurm", f"--nodes {o.nodes} needs backend=slurm in cmd.sh.")
    ngpu, usual = int(asked) if asked.isdigit() else 1 if backend == "slurm" else None, [LOCAL] * 3
    if backend == "slurm":
        asks = "", f"--cpus 4 --gpus {ngpu} --nodes {o.nodes}", f"--cpus 2 --gpus {min(ngpu or 0, 1)}"
        usual = [shlex.join(["espnet_lite", "slurm", *ask.split(), *shlex.split(more)]) for ask in asks]
    return {name: theirs or ours for name, theirs, ours in zip(names[3:], own, usual)}, ngpu


def _teacher(path: Path) -> str:
    """An experiment's folder, or its results, stand for its final weights."""
    folders = path / "results", path
    found = [file for folder in folders for name in ("last*.avg", "loss") for file in folder.glob(f"model.{name}.best")]
    require(path.is_file() or found, f"--teacher {path} is no finished experiment or checkpoint. Train it first.")
    return str(found[0] if found else path)
