"""One run at a time in a recipe folder. The kernel frees the lock when the run ends, however it ends,
and the run's commands end with it."""

import ctypes
import fcntl
import os
import signal
import socket
import sys
import time

from espnet_lite.errors import UserError

RECIPE_PROCESS = "ESPNET_LITE_RECIPE_PROCESS"  # the driver exports pid@host under this name
_SET_PARENT_DEATH_SIGNAL = 1  # PR_SET_PDEATHSIG
PATIENCE = 10.0  # seconds for the jobs of a killed run to notice and end


def lock(descriptor: int) -> None:
    """Lock a file that the calling shell holds open. The lock lasts while the shell does."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            if time.monotonic() > deadline:
                holder = os.pread(descriptor, 200, 0).decode(errors="replace").strip()
                raise UserError(f"Another run is using this folder: {holder}. Wait for it, or stop it.") from None
            time.sleep(0.1)
    os.ftruncate(descriptor, 0)
    os.pwrite(
        descriptor, f"process {os.getppid()} on {socket.gethostname()}, since {time.strftime('%F %T')}\n".encode(), 0
    )


def end_with_parent(parent: int, how: signal.Signals) -> None:
    """Have the kernel send this signal once the calling process is orphaned, even by kill -9."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, int(how))
    try:
        os.kill(parent, 0)
    except ProcessLookupError:  # it went before we could ask
        os.kill(os.getpid(), how)


def follow_recipe() -> None:
    """For a command that a driver may have started. What the command starts in turn is its own care."""
    driver, _, host = os.environ.pop(RECIPE_PROCESS, "").partition("@")
    if host == socket.gethostname():  # a queue may have carried the variable to another machine
        end_with_parent(int(driver), signal.SIGTERM)
