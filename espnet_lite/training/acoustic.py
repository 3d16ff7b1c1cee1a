"""Training an acoustic model on two manifests."""

import argparse
import dataclasses
import io
import json
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from espnet_lite import __version__, checkpoint, devices
from espnet_lite.config import Parser
from espnet_lite.data.batching import BatchOptions
from espnet_lite.data.manifest import Input, Manifest, Utterance
from espnet_lite.data.preprocess import read_transform
from espnet_lite.data.streams import FEATS, STREAMS
from espnet_lite.errors import require
from espnet_lite.files import file_name, write_bytes
from espnet_lite.models.description import Description
from espnet_lite.models.registry import DEFAULT, MODELS
from espnet_lite.options import Options, option, own_defaults
from espnet_lite.training.adaptation import AUTO, BaseVoice, tell_start
from espnet_lite.training.length import Workload
from espnet_lite.training.manifest_batches import ManifestBatches
from espnet_lite.training.options import OptimiserOptions, RunOptions
from espnet_lite.training.resume import State
from espnet_lite.training.statistics import DATA_OPTIONS, data_options, speaker_vectors
from espnet_lite.training.trainer import Task, Trainer


@dataclass(frozen=True)
class AcousticOptions(Options):
    """The model, its inputs and its starting weights."""

    model_module: str = option(DEFAULT, f"{', '.join(MODELS.built_in)}, or package.module:Class")
    vocoder_config: str | None = option(None, "for the recipe: the vocoder to train with this model")
    num_save_attention: int = option(5, "utterances whose attention is plotted", least=0)
    keep_all_data_on_mem: bool = option(False, "read each feature only once")
    preprocess_conf: str | None = option(None, "YAML naming a cmvn transform, applied on loading")
    use_speaker_embedding: bool = option(False, "give the model the manifest's speaker vectors")
    use_speaker_table: bool | None = option(
        None, "learn a vector for each speaker of utt2spk; none is yes for a recipe's manifest with several"
    )
    use_second_target: bool = option(False, "give the model the manifest's STFT target")
    init_from: str | None = option(
        None, "a voice to adapt, with its model's options; auto is the shipped one, if it fits"
    )
    anchor_epochs: float = option(0.0, "weights decay to that voice's in this many epochs; 0 is never", least=0)
    scratch_lr_factor: float = option(1.0, "times the learning rate, without a voice to start from", least=0)
    enc_init: str | None = option(None, "checkpoint to take --enc-init-mods from")
    enc_init_mods: str = option("enc.", "comma-separated beginnings of weight names")
    dec_init: str | None = option(None, "checkpoint to take --dec-init-mods from")
    dec_init_mods: str = option("dec.", "comma-separated beginnings of weight names")
    freeze_mods: str | None = option(None, "comma-separated beginnings of weight names that stay as they are")


def add_arguments(parser: Parser) -> None:
    """The trainer's flags, and those of the model that they name. A model's own copy of a flag wins."""

    def add_model(args: argparse.Namespace, words: list[str]) -> None:
        adapts = args.init_from not in (None, AUTO)
        inherited = BaseVoice.read(args.init_from).model_options() if adapts else {}
        theirs = inherited.pop("model_module", DEFAULT)
        # A voice can select only a built-in model.
        module = args.model_module or (theirs if MODELS.built_in_name(theirs) else DEFAULT)
        require(
            not adapts or (MODELS.built_in_name(module) or module) == (MODELS.built_in_name(theirs) or theirs),
            f"{args.init_from} is a '{theirs}' model, not '{module}'. Set model-module to that in the train config.",
        )
        MODELS.find(module).add_arguments(parser)
        earlier = _earlier_run(Path(args.outdir)) if args.outdir else None
        if earlier and earlier.options.get("mel_end_value") == -0.5:  # it goes on with the default that it began with
            inherited["mel_end_value"] = -0.5
        parser.set_defaults(**inherited, model_module=module)

    parser.add_argument("--train-json", required=True, help="the training manifest")
    parser.add_argument("--valid-json", required=True, help="the validation manifest")
    parser.add_argument("--outdir", required=True, help="the results folder")
    parser.add_argument("--backend", choices=["pytorch"], default="pytorch", help="has no effect")
    for options in (AcousticOptions, BatchOptions, OptimiserOptions, RunOptions):
        options.add_arguments(parser)
    parser.set_defaults(model_module=None)
    parser.add_dependent = add_model


def _earlier_run(outdir: Path) -> Description | None:
    return Description.read(outdir / "model.json") if (outdir / "model.json").is_file() else None


# Given the model in eval mode, its description, the validation manifest, the updates done and their total.
Watcher = Callable[[Any, Description, Manifest, int, int], None]


def train_acoustic(args: argparse.Namespace, watcher: Watcher | None = None) -> None:
    """`args` holds all flags of tts_train.py. `watcher` is called after each validation."""
    batching, optimising, run = BatchOptions.of(args), OptimiserOptions.of(args), RunOptions.of(args)
    acoustic, outdir = AcousticOptions.of(args), Path(args.outdir)
    train, valid = Manifest.read(args.train_json), Manifest.read(args.valid_json)
    if getattr(args, "use_cbhg", False):
        acoustic = dataclasses.replace(acoustic, use_second_target=True)
    base = BaseVoice.read(acoustic.init_from) if acoustic.init_from else None
    if base and acoustic.init_from != AUTO:
        require(train.text, f"{train.path} does not name its tokens. --init-from needs a manifest of stage 2.")
        base.require_fit(train.features, train.text)
        if base.description.speakers:
            acoustic = dataclasses.replace(acoustic, use_speaker_table=True)
    inputs = _inputs(train, valid, acoustic)
    model_class = MODELS.find(args.model_module)
    defaults = own_defaults(model_class.add_arguments)
    speakers = _table_speakers(train, acoustic)
    description = _describe(args, train, inputs, speakers, defaults)

    random.seed(optimising.seed)
    np.random.seed(optimising.seed)
    torch.manual_seed(optimising.seed)
    model = model_class(description.idim, description.odim, argparse.Namespace(**description.options))
    if base and acoustic.init_from == AUTO:
        base = base if base.offer_model(model, train.features, train.text, speakers) else None
        tell_start("acoustic model", bool(base))
    elif base and train.text:
        base.fill_model(model, train.text, speakers)
    # A model that has yet to learn its tokens trains as one from nothing does.
    adapts = bool(base and (acoustic.init_from != AUTO or base.reads(train.text)))
    if not adapts:
        optimising = dataclasses.replace(optimising, lr=optimising.lr * acoustic.scratch_lr_factor)
    _start_from(model, acoustic)
    width = description.options.get("adim") or description.options.get("d_encoder")
    require(
        width or optimising.opt != "noam", "--opt noam needs a model with the option adim or d_encoder. Use --opt adam."
    )

    transform = read_transform(acoustic.preprocess_conf) if acoustic.preprocess_conf else None
    cache: dict[Input, np.ndarray] | None = {} if acoustic.keep_all_data_on_mem else None
    training = ManifestBatches(train, inputs, speakers, batching, optimising.seed, transform, cache)
    validation = dataclasses.replace(training, manifest=valid, options=dataclasses.replace(batching, sortagrad=0))
    if not run.num_iter_processes:
        training = training.held_on(devices.choose_device(run.ngpu, run.device))
    settings = {name: description.options[name] for name in defaults if name != "pretrained_model"}
    settings |= batching.as_dict() | {"freeze_mods": acoustic.freeze_mods, "training data": train.digest()}
    settings["model_module"] = MODELS.built_in_name(args.model_module) or args.model_module
    settings["starting voice"] = base and base.digest()
    settings["anchor_epochs"] = acoustic.anchor_epochs

    def on_progress(done: int, share: float) -> None:
        model.set_step(done)
        model.set_progress(share)

    def on_validation(label: str, state: State) -> None:
        _save_attention(model, validation, valid.utterances[: acoustic.num_save_attention], outdir / "att_ws", label)
        if watcher:
            watcher(model, description, valid, state.iteration, state.total)

    task = Task(
        "acoustic model",
        model,
        training,
        validation,
        settings,
        defaults | {"starting voice": None, "anchor_epochs": 0.0},
        {"training data", *DATA_OPTIONS} if _same_speech(_earlier_run(outdir), description) else (),
        Workload(train.hours, adapts, forgets=True),
        width or 1,
        acoustic.anchor_epochs if adapts else 0,
        on_start=lambda: description.write(outdir / "model.json"),
        on_progress=on_progress,
        on_validation=on_validation,
    )
    Trainer(task, outdir, optimising, run).train()


def _same_speech(earlier: Description | None, now: Description) -> bool:
    """An upgrade makes a dump anew, and it may round or pronounce otherwise. Its statistics tell if it is the same."""
    old, new = earlier and earlier.features(), now.features()
    if not (earlier and old and new and old.mean and new.mean) or earlier.text != now.text or old.dim != new.dim:
        return False
    return np.allclose(old.mean, new.mean, rtol=0, atol=1e-5) and earlier.speakers == now.speakers


def _inputs(train: Manifest, valid: Manifest, options: AcousticOptions) -> list[str]:
    """The names of the inputs that every batch carries."""
    valid.require_fit(train.idim, train.text, train.path)
    if train.features and valid.features:
        train.features.require_same(valid.features, f"{train.path} and {valid.path}", statistics=True)
    first = train.utterances[0].inputs
    names = [name for name, stream in STREAMS.items() if name == FEATS or (stream.always and name in first)]
    if options.use_speaker_embedding:
        names.append("spemb")
    # ESPnet1 calls durations a second target too, but its manifests have no specs.
    if options.use_second_target and ("stft" in first or "durations" not in first or train.text):
        names.append("stft")
    for manifest in (train, valid):
        for name in names:
            manifest.require_input(name, "Make both manifests with it, or turn off the option that asks for it.")
            manifest.require_shapes(name, first[name])
    return names


def _table_speakers(train: Manifest, options: AcousticOptions) -> list[str]:
    """The rows of the speaker table. ESPnet1 made no use of utt2spk, so its manifests get none unasked."""
    names = train.index.labels["speaker"]
    by_default = len(names) > 1 and train.text is not None and not options.use_speaker_embedding
    return names if (by_default if options.use_speaker_table is None else options.use_speaker_table) else []


def _describe(
    args: argparse.Namespace, train: Manifest, inputs: list[str], speakers: list[str], defaults: dict[str, Any]
) -> Description:
    first, options = train.utterances[0].inputs, dict(vars(args))
    options |= data_options(train, {name for name, value in defaults.items() if options[name] == value}, speakers)
    options["speakers"] = speakers
    options["speaker_vectors"] = speaker_vectors(train) if "spemb" in inputs else {}
    options["spk_embed_dim"] = first["spemb"].shape[0] if "spemb" in inputs else None
    options["spc_dim"] = first["stft"].shape[1] if "stft" in inputs else None
    options |= {"specs": train.specs(), "version": __version__}
    return Description(train.idim, first[FEATS].shape[1], json.loads(json.dumps(options, default=str)))


def _start_from(model: Any, options: AcousticOptions) -> None:
    def matching(flag: str, prefixes: str) -> list[str]:
        names = [name for name in model.state_dict() if name.startswith(tuple(filter(None, prefixes.split(","))))]
        parts = ", ".join(f"{name}." for name, _ in model.named_children())
        require(names, f"{flag} '{prefixes}' matches no weight. This model's names begin with: {parts}")
        return names

    for side in ("enc", "dec"):
        if path := getattr(options, f"{side}_init"):
            names = matching(f"--{side}-init-mods", getattr(options, f"{side}_init_mods"))
            theirs = checkpoint.load_weights(path)
            ours = {name: value for name, value in model.state_dict().items() if name not in names}
            checkpoint.restore(model, ours | {name: theirs[name] for name in names if name in theirs}, path)
    frozen = matching("--freeze-mods", options.freeze_mods) if options.freeze_mods else []
    for name, parameter in model.named_parameters():
        if name in frozen:
            parameter.requires_grad_(False)


def _save_attention(model: Any, batches: ManifestBatches, shown: Sequence[Utterance], folder: Path, label: str) -> None:
    from espnet_lite.plots import plot_attention

    device = next(model.parameters()).device
    for utterance in shown:
        batch = batches.send(batches.load([utterance]), device)
        try:
            found = model.calculate_all_attentions(**batch)
        except NotImplementedError:
            return
        for name, weights in found.items() if isinstance(found, dict) else [("", found)]:
            stem = ".".join(filter(None, [file_name(utterance.key), file_name(name), label]))
            plot_attention(folder / f"{stem}.png", np.asarray(weights[0]))
            buffer = io.BytesIO()
            np.save(buffer, np.asarray(weights[0]))
            write_bytes(folder / f"{stem}.npy", buffer.getvalue())
