"""The trainer's options."""

from dataclasses import dataclass

from espnet_lite.errors import require
from espnet_lite.options import Options, option

DEFAULT_EPOCHS = 30
OPTIMISERS = ("adam", "adamw", "muon", "noam")
PRECISIONS = ("auto", "float32", "bfloat16")


@dataclass(frozen=True)
class OptimiserOptions(Options):
    """Optimiser. A resumed run must keep these."""

    opt: str = option("adam", "noam is Adam with the Transformer's schedule", choices=OPTIMISERS)
    lr: float = option(1e-3, "all but noam: learning rate", least=0)
    eps: float = option(1e-6, "all but noam: epsilon", least=0)
    weight_decay: float = option(1e-6, "all but noam: weight decay", least=0)
    adam_beta2: float = option(0.999, "all but noam: memory of the squared gradient", least=0, below=1)
    lr_schedule: str = option("constant", "linear falls to 0 at the end", choices=("constant", "linear"))
    warmup_updates: int = option(0, "all but noam: updates over which the rate rises", least=0)
    transformer_lr: float = option(1.0, "noam: factor of the rate", least=0)
    transformer_warmup_steps: int = option(4000, "noam: updates over which the rate rises", least=1)
    accum_grad: int = option(1, "batches per update", least=1)
    grad_clip: float = option(1.0, "limit of the gradient's norm; 0 is none", least=0)
    ema_decay: float = option(0.0, "keep a moving average of the weights, to validate and speak with", least=0, below=1)
    seed: int = option(1, "seed of all random draws", least=0, below=2**32)


@dataclass(frozen=True)
class RunOptions(Options):
    """The run. These may change when it is resumed."""

    epochs: int | None = option(None, "last epoch; none is 30, or no limit with another", least=1, flags=("-e",))
    max_updates: int | None = option(None, "last update, however large the corpus", least=1)
    minutes: float | None = option(None, "as many updates as take about this long here", least=0.01, below=1e6)
    hour_updates: int | None = option(
        None, "if no length is given: updates for an hour of speech; other corpora get fewer or more", least=1
    )
    scratch_factor: float = option(1.0, "times those, without a voice to start from", least=0.01)
    gpu_merge: int = option(1, "with minutes or hour_updates, a GPU takes up to this many batches as one", least=1)
    eval_interval_epochs: int = option(1, "validate and plot this often", least=1)
    eval_interval_iters: int | None = option(None, "or after this many updates", least=1)
    save_interval_epochs: int = option(1, "write a snapshot this often", least=1)
    save_interval_iters: int | None = option(None, "or after this many updates", least=1)
    save_interval_minutes: float = option(5.0, "in between, renew snapshot.latest this often", least=0)
    keep_snapshots: int = option(0, "keep only the newest this many; 0 keeps all", least=0)
    n_average: int = option(1, "at the end, average this many snapshots into model.last<n>.avg.best", least=0)
    report_interval_iters: int = option(100, "updates per entry of the log", least=1)
    early_stop_criterion: str = option("validation/main/loss", "what must keep falling")
    patience: int = option(3, "stop after this many validations without gain; 0 never stops", least=0)
    resume: str | None = option(None, "snapshot to continue from; none is the newest in --outdir", flags=("-r",))
    if_changed: str = option(
        "stop", "when --outdir holds a run with other settings; restart sets it aside", choices=("stop", "restart")
    )
    tensorboard_dir: str | None = option(None, "where TensorBoard events go")
    ngpu: int | None = option(None, "GPUs on each node; 0 is the CPU; none is one if there is one", least=0)
    cpu_processes: int = option(1, "on the CPU, share each batch among this many processes", least=1)
    device: str = option("auto", "cuda stops if there is no GPU", choices=("auto", "cpu", "cuda"))
    precision: str = option("auto", "auto is bfloat16 where that is quicker", choices=PRECISIONS)
    cpu_share: float = option(1.0, "share of the CPU's threads to use")
    num_iter_processes: int = option(0, "processes that load batches", least=0)
    cuda_graphs: bool = option(False, "on one GPU, replay the kernels of each shape of batch; not yet run on one")
    debugmode: int = option(1, "0 lets CUDA pick faster, less repeatable kernels")

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 < self.cpu_share <= 1, f"cpu_share must be above 0 and at most 1, not {self.cpu_share}.")

    @property
    def last_epoch(self) -> int | None:
        return self.epochs or (None if self.max_updates or self.minutes or self.hour_updates else DEFAULT_EPOCHS)
