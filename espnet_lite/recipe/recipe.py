"""The stages of a recipe, as its run.sh calls them one by one, and as Recipe runs them from Python."""

import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from espnet_lite.data import pipes
from espnet_lite.errors import differences, listing, require
from espnet_lite.files import PathLike, read_text
from espnet_lite.recipe import data_stages, jobs, model_stages, options, records
from espnet_lite.recipe.launch import showing
from espnet_lite.recipe.layout import Layout
from espnet_lite.recipe.plan import Plan, make_plan
from espnet_lite.recipe.steps import Step, perform

Steps = Callable[[Plan, Layout], Iterator[Step]]
STAGES: dict[str, Steps] = {
    "download": lambda plan, layout: iter(()),
    "prepare": data_stages.prepare_steps,
    "features": data_stages.feature_steps,
    "manifests": data_stages.manifest_steps,
    "train": model_stages.train_steps,
    "decode": model_stages.decode_steps,
    "waveforms": model_stages.waveform_steps,
    "score": model_stages.score_steps,
    "pack": model_stages.pack_steps,
}
NUMBERS = {name: number for number, name in enumerate(STAGES, -1)}
_STAGE_LINE = re.compile(r'if runs \S+; then espnet_lite stage \w+; fi|\. "\$\{utils\}/tts\.sh"')


def run_stage(name: str, plan: Plan) -> None:
    """In the recipe's folder."""
    layout, number = Layout(plan), NUMBERS[name]
    if plan.options.allow_pipes:
        pipes.allow()
    if name == "download":
        data_stages.download(plan, layout)
    if name == "prepare" and options.DATA_SCRIPT.is_file() and data_stages.run_data_script(plan):
        return
    earlier = [step for other in list(STAGES)[1 : min(number + 1, 4)] for step in STAGES[other](plan, layout)]
    for step in earlier if number == plan.options.stage else ():
        _require_as_given(step, plan)
    uses = [step.record for step in earlier] if number >= 3 else []
    tasks = (perform(step, number, plan.started, uses) for step in STAGES[name](plan, layout))
    if name == "decode" or (name == "train" and plan.side_by_side):
        jobs.run_tasks(*tasks)
    for task in tasks:
        jobs.run_tasks(task)


def run_stages(plan: Plan) -> None:
    """All that are asked for, in this process, so that torch is imported once."""
    for name in list(STAGES)[plan.options.stage + 1 : plan.options.stop_stage + 2]:
        run_stage(name, plan)


def has_own_commands(script: str = "run.sh") -> bool:
    """Whether that script here does anything but call each stage."""
    rest = re.sub(r"(?m)(^| +)#.*", "", read_text(script)).partition('parse_recipe_options "$@"')[2]
    lines = _STAGE_LINE.findall(rest)
    usual = [f"if runs {number}; then espnet_lite stage {name}; fi" for name, number in NUMBERS.items()]
    return bool(_STAGE_LINE.sub("", rest).strip()) or lines not in (usual, ['. "${utils}/tts.sh"'])


def _require_as_given(step: Step, plan: Plan) -> None:
    """An option that belongs to a stage that is left out must not pass unheeded."""
    old = records.read(step.record)
    asked = {name: value for name, value in step.settings.items() if name in plan.given}
    changes = differences({name: old["settings"].get(name) for name in asked}, asked) if "code" in old else []
    require(
        not changes, f"{step.outputs[0]} was made with other options. Start from an earlier stage.{listing(changes)}"
    )


class Recipe:
    """A folder with a run.sh, such as egs/arctic/tts1 or one that `espnet_lite new` has written."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder).expanduser().resolve()
        require((self.folder / "run.sh").is_file(), f"{folder} has no run.sh. Make a recipe with `espnet_lite new`.")

    def run(self, stage: int = 0, stop_stage: int = 7, **values: Any) -> Path:
        """`values` are run.sh's other options. Returns the folder of the voice, which stage 7 fills."""
        values |= {"stage": stage, "stop_stage": stop_stage}
        spelt = {name: " ".join(v) if isinstance(v, list | tuple) else v for name, v in values.items() if v is not None}
        words, caller = [f"--{name.replace('_', '-')}={value}" for name, value in spelt.items()], Path.cwd()
        with self._inside():
            done = subprocess.run(["bash", "run.sh", "--list-variables"], capture_output=True)
            require(not done.returncode, f"{self.folder}/run.sh failed: {done.stderr.decode(errors='replace').strip()}")
            plan = make_plan(*options.parse(options.make_parser(read_variables(done.stdout)), words, caller))
            if has_own_commands():
                # Only the shell can run the commands that the user has put between the stages.
                job = jobs.Job(
                    ["bash", "-c", 'cd "$0" && exec bash "$@"', str(caller), str(self.folder / "run.sh"), *words],
                    Path("exp/run.log"),
                )
                jobs.run_tasks(showing(jobs.running([job]), [job.log]))
            else:
                run_stages(plan)
            layout = Layout(plan)
            return self.folder / (layout.home if stop_stage > 3 else layout.exp) / "voice"

    @contextlib.contextmanager
    def _inside(self) -> Iterator[None]:
        """Afterwards the process is as it was, and has forgotten the recipe's own modules, which may be edited."""
        environment, path, modules = dict(os.environ), list(sys.path), set(sys.modules)
        os.environ.setdefault("ESPNET_LITE_VENV", sys.prefix)
        os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", "")])
        try:
            with contextlib.chdir(self.folder):
                yield
        finally:
            os.environ.clear()
            os.environ.update(environment)
            sys.path[:] = path
            for name in sys.modules.keys() - modules:
                file = Path(getattr(sys.modules[name], "__dict__", {}).get("__file__") or "")
                if file.is_relative_to(self.folder) and not file.is_relative_to(sys.prefix):
                    del sys.modules[name]


def read_variables(listed: bytes) -> dict[str, str]:
    """From name=value entries that each end in a zero byte. The first is empty, and cuts off any other output."""
    return dict(entry.split("=", 1) for entry in os.fsdecode(listed).split("\0")[1:-1])
