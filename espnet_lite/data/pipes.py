"""Table entries that end in `|` are shell commands. They run only if the user has said so."""

import os
import signal
import subprocess

from espnet_lite.errors import UserError, require

SWITCH = "ESPNET_LITE_ALLOW_PIPES"  # in the environment, so that jobs and loader processes see it too
TIME_LIMIT = 600  # seconds


def allow() -> None:
    os.environ[SWITCH] = "1"


def is_pipe(location: str) -> bool:
    return location.endswith("|")


def require_allowed(location: str, where: str = "") -> None:
    require(
        not is_pipe(location) or os.environ.get(SWITCH) == "1",
        f"{where + ': ' if where else ''}'{location}' is a shell command, and was not run. "
        f"If you trust it, pass --allow-pipes, or export {SWITCH}=1 in path.sh.",
    )


def output_of(location: str) -> bytes:
    require_allowed(location)
    return run(location)


def run(location: str) -> bytes:
    with subprocess.Popen(
        location[:-1],
        shell=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=TIME_LIMIT)
        except subprocess.TimeoutExpired:
            raise UserError(f"'{location}' did not end within {TIME_LIMIT} seconds") from None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    said = errors.decode(errors="replace").strip()[-300:]
    require(process.returncode == 0, f"'{location}' ended with status {process.returncode}: {said}")
    return output
