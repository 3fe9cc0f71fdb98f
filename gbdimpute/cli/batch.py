"""The `batch` command."""

import argparse
import sys
from typing import Any

from gbdimpute.cli import arguments as shared


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "batch",
        help="many diseases, from a job file or one long table",
        description="Options given here apply to every job, and override the job file.",
    )
    add = parser.add_argument
    add("jobs", metavar="JOBS", help="a TOML job file or, with --split, a long table")
    shared.add_output(parser)
    shared.add_export(parser)
    add("--split", metavar="COLUMN", help="one job for each value of this column")
    add("--workers", type=int, metavar="N", help="processes (default: one a core, at most 8)")
    add("--scheduler", metavar="ADDRESS", help="run the jobs on this Dask cluster")
    add("--model", help=f"{shared.MODELS} (default gp)")
    add("--validate", action="store_true", default=None, help="also run validate for each job")
    shared.add_options(parser)
    parser.set_defaults(run=_batch, report=None)


def _batch(arguments: argparse.Namespace) -> int:
    from gbdimpute.workflows.batch import batch

    names = ("split", "workers", "scheduler", "model", "validate", "report")
    given = {name: getattr(arguments, name) for name in names} | shared.options(arguments)
    result = batch(arguments.jobs, arguments.out, export=arguments.export or None, **given)
    for fault in result.failures():
        print(f"gbdimpute: {fault}", file=sys.stderr)
    print(result.summary(), f"Open {arguments.out / 'index.html'}", sep="\n\n")
    return 1 if result.failures() else 0
