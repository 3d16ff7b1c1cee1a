"""What all commands share: logging, and one message in place of a traceback."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence

from espnet_lite.config import Action, Parser
from espnet_lite.data import pipes
from espnet_lite.errors import UsageError, UserError, missing_package


class _Labelled(logging.Formatter):
    """A recipe shows the lines of its jobs' logs that have a label."""

    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        return text if record.levelno < logging.WARNING or text.startswith("note: ") else f"warning: {text}"


def _leave_garbage() -> None:
    """A last search of torch's objects would take a quarter of a second. But without it, Triton reports leaks."""
    if "triton" not in sys.modules:
        gc.freeze()


def run(command: Callable[[], int | None]) -> int:
    """The exit status of `command`."""
    (handler := logging.StreamHandler()).setFormatter(_Labelled())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    if "matplotlib" not in sys.modules:
        os.environ.pop("MPLBACKEND", None)  # a notebook's, which may not be installed here
    if isinstance(sys.stdout, io.TextIOWrapper):  # tables are UTF-8 in any locale
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    atexit.register(_leave_garbage)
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
        return 2 if isinstance(error, UsageError) else 1
    except ModuleNotFoundError as error:
        print(f"error: {missing_package(error)}", file=sys.stderr)
        return 1
    except OSError as error:
        remedy = "Free some space" if "space" in str(error.strerror) else "Check the path"
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{error.strerror or error}. {remedy}, and run the same command again.", file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, earlier)


def call(parser: Parser, add_flags: Callable[[Parser], Action], words: Sequence[str] | None) -> int | None:
    """`add_flags` returns what to do with them. That finds the words themselves as `argv`."""
    parser.add_argument("--verbose", "-V", type=int, default=0, help="above 0 logs more")
    parser.add_argument("--allow-pipes", action="store_true", help="run table entries that end in |")
    action, words = add_flags(parser), list(sys.argv[1:] if words is None else words)
    args = parser.parse_args(words)
    logging.getLogger("espnet_lite").setLevel(logging.INFO if args.verbose > 0 else logging.WARNING)
    if args.allow_pipes:
        pipes.allow()
    args.argv = words
    return action(args)
