"""What the verbs of `gbdimpute records` share."""

import argparse
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from gbdimpute.cli.arguments import Pairs, folder


def add_verb(verbs: Any, name: str, text: str, data_optional: bool = False) -> Any:
    """A verb that runs the workflow of its name. An option that is not given is not passed, so
    defaults live in one place."""
    parser = verbs.add_parser(name, help=text, description=text, argument_default=argparse.SUPPRESS)
    parser.set_defaults(run=lambda arguments: _run(name, arguments))
    parser.add_argument(
        "data",
        metavar="DATA",
        help="CSV, TSV, xlsx, Parquet or Stata file",
        nargs="?" if data_optional else None,
        default=None,
    )
    parser.add_argument("--out", type=folder, required=True, metavar="DIR", help="output folder")
    parser.add_argument("--seed", type=count, metavar="N", help="default 0")
    add = parser.add_argument_group("reading the data").add_argument
    add("--sheet", help="the workbook's sheet")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, where ambiguous")
    add("--missing", action="append", metavar="TEXT", help="a mark that means not known")
    add(
        "--kind",
        dest="kinds",
        action=Pairs,
        metavar="COLUMN=KIND",
        help="number, category, date or identifier",
    )
    return parser


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


LIST = {"type": names, "action": "extend", "metavar": "LIST"}


def numbers(text: str) -> list[float]:
    return [float(name) for name in names(text)]


def _run(verb: str, arguments: argparse.Namespace) -> None:
    from gbdimpute.workflows import prediction, records
    from gbdimpute.workflows.record_files import RecordFile

    options = {key: value for key, value in vars(arguments).items() if key != "run"}
    reading = {key: options.pop(key) for key in ("sheet", "decimal", "missing") if key in options}
    path = options.pop("data")
    data = None if path is None else RecordFile(Path(path), **reading)
    if hasattr(records, verb):
        with data or nullcontext():
            results = getattr(records, verb)(data, **options)
    else:  # these may read a second file, so they say which one a fault is in
        results = getattr(prediction, verb)(data, **options)
    print(*(results if isinstance(results, list) else [results]), sep="\n\n")
    print(f"Written to {arguments.out}")
