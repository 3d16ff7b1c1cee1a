"""The options of run.sh and of Recipe.run, with their defaults."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.config import Parser
from espnet_lite.corpus.own.sources import SourceOptions
from espnet_lite.corpus.prepare import PrepareOptions
from espnet_lite.corpus.public import CORPORA
from espnet_lite.data.archive import FILETYPES
from espnet_lite.errors import UsageError, require, suggestion
from espnet_lite.files import read_text
from espnet_lite.options import Options, option
from espnet_lite.training.options import PRECISIONS

OWN, DATA_SCRIPT = "own", Path("local/data.sh")
PATHS = ("db_root", "lexicon", "textgrids", "teacher", "spembs", "resume", "init_from", "transcript")
MODELS = ("asr_model", "match_model", "whisper_model")  # folders, or names on the hub
CONFIGS = ("train_config", "decode_config", "vocoder_config")


@dataclass(frozen=True)
class RecipeOptions(Options):
    """The recipe."""

    stage: int = option(-1, "first stage: -1 download, 0 prepare, 1 features, 2 manifests, 3 train", least=-1, below=8)
    stop_stage: int = option(7, "last stage: 4 decode, 5 waveforms, 6 score, 7 pack", least=-1)
    db_root: str = option("", "the recordings, or the folder that holds a public corpus; empty is the last one used")
    minutes: float | None = option(None, "train this long in all; more than last time continues", least=0.02, below=1e6)
    ngpu: int | None = option(None, "GPUs on each node; 0 is the CPU; none is one if there is one", least=0)
    nodes: int = option(1, "that train together, through Slurm (see cmd.sh)", least=1)
    nj: int | None = option(None, "parallel jobs; none is one for each core", least=1)
    precision: str = option("", "of training; empty is the config's, or auto", choices=("", *PRECISIONS))
    seed: int | None = option(None, "of the acoustic model's training; none is the config's, or 1", least=0)
    tag: str = option("", "names the experiment, in place of the train config's name")
    resume: str = option("", "a snapshot to continue from; empty is the newest")
    train_config: str = option("", "a file or a preset; empty is conf/train_fastspeech.yaml")
    decode_config: str = option("conf/decode.yaml", "the options of synthesis")
    vocoder_config: str = option("", "a file, a preset or griffin_lim; empty is the one that the train config names")
    model: str = option("", "the checkpoint to decode and pack; empty is model.last<n-average>.avg.best")
    n_average: int | None = option(None, "snapshots to average; none is the config's", least=0)
    lang: str = option("en", "the language: en, zh, or another code, such as it")
    trans_type: str = option("", "tokens; empty is phn for en and zh, else char", choices=("", "phn", "char", "bpe"))
    nbpe: int = option(100, "most subword pieces, for bpe", least=1)
    lexicon: str = option("", "your own pronunciations, for phn: lines of 'word PHONES'")
    textgrids: str = option("", "take durations from the TextGrids in this folder, not from the aligner")
    teacher: str = option("", "or from this finished experiment of a model with attention, or from its checkpoint")
    teacher_mode: str = option("forcing", "distil learns from the teacher's speech", choices=("forcing", "distil"))
    focus_rate_thres: float = option(0.0, "leave out utterances whose attention is less sharp", least=0, below=1)
    spembs: str = option("", "an scp of speaker vectors, by utterance or speaker, in place of a learnt table")
    init_from: str = option("", "a voice to adapt, by conf/adapt.yaml; none starts from nothing; empty is the configs'")
    from_nothing: bool = False  # --init-from none
    keep_suspects: bool = option(False, "train even on clips whose text does not seem to fit")
    allow_pipes: bool = option(False, "run the entries of a wav.scp that are shell commands")
    filetype: str = option("mat", "ark/scp or HDF5", choices=FILETYPES)
    pitch_tracker: str = option("quick", "swiftf0 is slower, and finer", choices=("quick", "swiftf0"))
    dumpdir: str = option("dump", "where features and manifests go")
    griffin_lim_iters: int = option(64, "where Griffin-Lim makes the waveforms", least=0)
    asr_model: str = option("", "the recogniser of stage 6, or none; empty is wav2vec2 for English, else Whisper")
    verbose: int = option(0, "above 0 shows all that the jobs log")
    minibatches: int = option(0, "for a trial: train on only this many batches", least=0, flags=("--N",))
    backend: str = option("pytorch", "has no effect; cmd.sh says where jobs run", choices=("pytorch",))

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.stage <= self.stop_stage, f"--stage {self.stage} comes after --stop-stage {self.stop_stage}.")
        require(not (self.teacher and self.textgrids), "Durations come from --teacher or from --textgrids. Drop one.")
        require("/" not in self.tag + self.model, "--tag and --model take a name, with no slash.")

    @property
    def start(self) -> list[str]:
        """The flag that tells both trainers what to start from, unless their configs do."""
        return [f"--init-from={self.init_from}"] if self.init_from or self.from_nothing else []


def make_parser(variables: Mapping[str, str]) -> Parser:
    """`variables` are those of the run.sh here. They are the defaults, and one that is not ours is a flag too."""
    script, parser = read_text("run.sh"), Parser(prog="run.sh", allow_abbrev=False)
    # What run.sh has merely inherited from the environment does not count.
    assigned = {k: v for k, v in variables.items() if k not in os.environ or re.search(rf"\b{k}=", script)}
    assigned.pop("backend", None)  # cmd.sh's, if run.sh has sourced that
    corpus = assigned.pop("corpus", "") or OWN
    require(corpus in (OWN, *CORPORA) or DATA_SCRIPT.is_file(), f"run.sh: the corpus '{corpus}' needs a {DATA_SCRIPT}.")
    corpus = OWN if DATA_SCRIPT.is_file() else corpus
    own = parser.add_argument_group("This corpus")
    for group in (RecipeOptions, FeatureSpec, PrepareOptions, SourceOptions)[: 3 + (corpus == OWN)]:
        group.add_arguments(parser)
    ours = {action.dest for action in parser._actions}
    for name in sorted(assigned.keys() - ours):
        if line := re.search(rf"(?m)^{name}=.*?(?: # (.*))?$", script):
            help = f"{(line[1] or '').replace('%', '%%')} (default: %(default)s)"
            own.add_argument(f"--{name.replace('_', '-')}", default=assigned[name], help=help)
    taken = {action.dest for action in parser._actions if action.nargs == "?" or assigned.get(action.dest)}
    parser.set_defaults(corpus=corpus, fmin=80.0, fmax=7600.0)
    parser.set_defaults(**{name: value for name, value in assigned.items() if name in taken})
    return parser


def parse(parser: Parser, words: Sequence[str], caller: Path) -> tuple[dict[str, Any], list[str]]:
    """The values of all options, and the names of those in `words`. `caller` is where the user stands."""
    args, others = parser.parse_known_args(list(words))
    for word in others[:1]:
        known = parser._option_string_actions
        raise UsageError(f"{word.partition('=')[0]} is not an option.{suggestion(word, known)} See run.sh --help.")
    values, flags = vars(args), [word.partition("=")[0].replace("_", "-") for word in words]
    given = [action.dest for action in parser._actions if set(action.option_strings) & set(flags)]
    values["from_nothing"] = values["init_from"].lower() in ("none", "null")
    values["init_from"] = "" if values["from_nothing"] or values["init_from"] == "auto" else values["init_from"]
    # A relative path counts from where the user stands or, if nothing is there, from the recipe.
    for name in (*PATHS, *MODELS, *CONFIGS):
        if path := values.get(name) and os.path.expanduser(values[name]):
            theirs = (caller / path).exists() or (name == "db_root" and not os.path.exists(path))
            found = Path(os.path.normpath(caller / path if theirs and name in given else path))
            values[name] = str(found.relative_to(Path.cwd()) if found.is_relative_to(Path.cwd()) else found)
    values["trans_type"] = values["trans_type"] or ("phn" if values["lang"] in ("en", "zh") else "char")
    usual = "conf/adapt.yaml" if values["init_from"] else "conf/train_fastspeech.yaml"
    return values | {"train_config": values["train_config"] or usual}, given
