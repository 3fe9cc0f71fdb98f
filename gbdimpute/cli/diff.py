"""The `diff` command."""

import argparse
from typing import Any

from gbdimpute.cli import arguments as shared


def register(commands: Any) -> None:
    parser = commands.add_parser("diff", help="say what moved between two runs, and what changed")
    parser.add_argument("a", metavar="A", help="the earlier run: an output folder or a saved fit")
    parser.add_argument("b", metavar="B", help="the later run")
    parser.add_argument("--out", type=shared.folder, metavar="DIR", help="write every difference")
    parser.set_defaults(run=_diff)


def _diff(arguments: argparse.Namespace) -> None:
    from gbdimpute.outputs.diff import diff

    result = diff(arguments.a, arguments.b)
    if arguments.out:
        result.write(arguments.out)
    print(result)
