"""The commands for country rates: `demo`, `check`, `impute` and `validate`."""

import argparse
from typing import Any

from gbdimpute.cli import arguments as shared
from gbdimpute.errors import InputError


def register(commands: Any) -> None:
    parser = commands.add_parser("demo", help="the paper's protocol on a shipped real example")
    shared.add_output(parser)
    shared.add_export(parser)
    parser.add_argument("--seed", type=int, default=2015, metavar="N", help="default 2015")
    parser.set_defaults(run=_demo)

    parser = commands.add_parser("check", help="show how a file is read, without fitting")
    parser.add_argument("--out", type=shared.folder, metavar="DIR", help="write ledger.csv here")
    shared.add_data(parser)
    shared.add_options(parser)
    parser.set_defaults(run=_check)

    parser = commands.add_parser("impute", help="estimate every country's rate")
    shared.add_output(parser)
    shared.add_export(parser)
    parser.add_argument("--model", action="append", help=f"{shared.MODELS} (default gp)")
    shared.add_data(parser)
    shared.add_options(parser)
    parser.set_defaults(run=_impute)

    parser = commands.add_parser("validate", help="compare models on held-out countries")
    shared.add_output(parser)
    parser.add_argument("--model", action="append", help=f"repeatable: {shared.MODELS}")
    parser.add_argument("--quick", action="store_true", help="leave-one-out only")
    parser.add_argument("--learning-curve", action="store_true", help="error by database size")
    shared.add_data(parser)
    shared.add_options(parser)
    parser.set_defaults(run=_validate)


def _demo(arguments: argparse.Namespace) -> None:
    from gbdimpute.workflows.runs import demo

    fit, check = demo(
        arguments.out, seed=arguments.seed, report=arguments.report, exports=arguments.export
    )
    _show(arguments, fit.summary(), check.summary())


def _check(arguments: argparse.Namespace) -> None:
    from gbdimpute.workflows.checking import check

    result = check(arguments.data, **shared.options(arguments))
    print(result)
    if arguments.out:
        result.write(arguments.out)


def _impute(arguments: argparse.Namespace) -> None:
    from gbdimpute.workflows.runs import run_impute

    model, *others = arguments.model or [None]
    if others:
        raise InputError("impute takes one --model. Compare several with validate.")
    fit, check = run_impute(
        arguments.data,
        arguments.out,
        model,
        shared.options(arguments),
        report=arguments.report,
        exports=arguments.export,
    )
    _show(arguments, fit.summary(), *([str(check.verdict)] if check else []))


def _validate(arguments: argparse.Namespace) -> None:
    from gbdimpute.outputs.folder import write_folder
    from gbdimpute.workflows.validating import validate

    check = validate(
        arguments.data,
        arguments.model,
        quick=arguments.quick,
        learning_curve=arguments.learning_curve,
        **shared.options(arguments),
    )
    write_folder(arguments.out, None, check, report=arguments.report)
    _show(arguments, "\n".join(check.run["notes"]), check.summary())


def _show(arguments: argparse.Namespace, *paragraphs: str) -> None:
    start = f"Open {arguments.out / 'report.html'}" if arguments.report else f"See {arguments.out}"
    print(*paragraphs, start, sep="\n\n")
