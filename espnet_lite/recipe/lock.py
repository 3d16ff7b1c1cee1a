"""One run at a time in a recipe folder. The kernel frees the lock when the run ends, however it ends."""

import fcntl
import os
import socket
import time

from espnet_lite.errors import UserError

PATIENCE = 3.0  # seconds for the jobs of a killed run to notice and end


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
