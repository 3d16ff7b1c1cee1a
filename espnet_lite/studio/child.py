"""Commands that run in the background, one after the other, and end with the studio however that ends."""

import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress

from espnet_lite.processes import end_with_parent
from espnet_lite.recipe.jobs import PYTHON

ESPNET_LITE = *PYTHON, "espnet_lite"
MOST_LINES = 200_000


class Children:
    def __init__(self, commands: Sequence[Sequence[str]], variables: Mapping[str, str]) -> None:
        self.lines = deque[str](maxlen=MOST_LINES)  # what they have printed
        self.status: int | None = None  # once they have ended
        self.was_stopped = False
        self._process: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()
        # The kernel ties a child to the thread that started it, so this one stays until they have ended.
        self._thread = threading.Thread(target=self._run, args=(commands, variables), daemon=True)
        self._thread.start()

    def _run(self, commands: Sequence[Sequence[str]], variables: Mapping[str, str]) -> None:
        status = 0
        try:
            for command in commands:
                with self._lock:
                    if status or self.was_stopped:
                        break
                    # Through this module, since a preexec_fn may hang in a process that has threads.
                    self._process = process = subprocess.Popen(
                        [*PYTHON, __name__, str(os.getpid()), *command],
                        stdin=subprocess.DEVNULL,
                        stdout=subprocess.PIPE,
                        stderr=subprocess.STDOUT,
                        encoding="utf-8",
                        errors="replace",
                        env={**os.environ, "PYTHONUNBUFFERED": "1", **variables},
                        start_new_session=True,
                    )
                with process:
                    for line in process.stdout or ():
                        self.lines.append(line.rstrip())
                status = process.returncode
        except OSError as error:
            self.lines.append(f"error: {error}")
            status = 1
        self.status = status

    def stop(self) -> None:
        for number in (signal.SIGTERM, signal.SIGKILL):
            with self._lock, suppress(ProcessLookupError):
                if self.status is not None:
                    return
                self.was_stopped = True
                if self._process:
                    os.killpg(self._process.pid, number)
            self._thread.join(15)

    def error(self) -> str:
        """Why they failed, in the words of the command."""
        lines = list(self.lines)
        starts = [number for number, line in enumerate(lines) if line.startswith("error: ")]
        return (
            "\n".join(lines[starts[-1] :][:30] if starts else lines[-15:]).removeprefix("error: ") or "It was killed."
        )


if __name__ == "__main__":
    end_with_parent(int(sys.argv[1]))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(sys.argv[2], sys.argv[2:])
