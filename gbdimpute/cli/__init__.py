"""The command line: argument parsing and printing only."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

from gbdimpute import __version__
from gbdimpute.cli import batch, countries, diff, records
from gbdimpute.errors import FitError, InputError


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The exit status is 2 for bad input, and 1 for a failed fit, job or write."""
    if argv is None:
        _take_over_process()
    parser = argparse.ArgumentParser(
        prog="gbdimpute",
        description="Disease rates for every WHO Member State, with intervals that hold.",
    )
    parser.add_argument("--version", action="version", version=f"gbdimpute {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (countries, batch, diff, records):
        module.register(commands)
    arguments = parser.parse_args(argv)
    try:
        return arguments.run(arguments) or 0
    except InputError as error:
        return _fail(str(error), 2)
    except FitError as error:
        return _fail(str(error), 1)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}{error.strerror or error}. The results were not written.", 1)
    except MemoryError:
        return _fail("Out of memory. The results were not written.", 1)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)


def _take_over_process() -> None:
    # Thread pools cost more to start than they save on matrices this small.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The collector would search the imported libraries again and again, and at exit, for nothing.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # By default `kill`, or a scheduler's time limit, ends Python without removing staged files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows pipe lacks most letters


def _fail(message: str, status: int) -> int:
    print(f"gbdimpute: {message}", file=sys.stderr)
    return status
