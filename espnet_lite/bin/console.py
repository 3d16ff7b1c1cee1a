"""What all commands share: logging, and one message in place of a traceback."""

import argparse
import io
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterable

from espnet_lite.data import pipes
from espnet_lite.errors import UserError

Action = Callable[[argparse.Namespace], int | None]


def run(command: Callable[[], int | None]) -> int:
    """The exit status of `command`."""
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    if isinstance(sys.stdout, io.TextIOWrapper):  # tables are UTF-8 in any locale
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    earlier = signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # unwind, so that partial files go
    try:
        return command() or 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
    except OSError as error:
        remedy = "Free some space" if "space" in str(error.strerror) else "Check the path"
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{error.strerror or error}. {remedy}, and run the same command again.", file=sys.stderr)
    finally:
        signal.signal(signal.SIGTERM, earlier)
    return 1


def add_common(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--verbose", "-V", type=int, default=0, help="above 0 logs more")
    parser.add_argument("--allow-pipes", action="store_true", help="run table entries that end in |")


def apply_common(args: argparse.Namespace) -> None:
    logging.getLogger("espnet_lite").setLevel(logging.INFO if args.verbose > 0 else logging.WARNING)
    if args.allow_pipes:
        pipes.allow()


def show(lines: Iterable[str]) -> None:
    for line in lines:
        print(line)
