"""The verbs of `gbdimpute records` for prediction and measurement error."""

import argparse
from pathlib import Path
from typing import Any

from gbdimpute.cli.arguments import Pairs
from gbdimpute.cli.verbs import LIST, add_verb, count

_WORKFLOWS = (
    "default, boosting, A to P, single, mi-mar, mi-mnar or mi-me; NAME:CLASSIFIER; or "
    "FILL/NEW/CLASSIFIER, such as missforest/reduced/svm"
)


def folds(text: str) -> float | str:
    return text if text == "loo" else float(text)


def _add_error(parser: Any, required: bool = False) -> None:
    add = parser.add_argument_group("measurement error").add_argument
    add(
        "--true",
        dest="column",
        required=required,
        metavar="COLUMN",
        help="the value measured with error",
    )
    add("--proxies", **LIST, help="recorded in its place, where some rows have the true value")
    add("--readings", **LIST, help="unbiased repeated measurements of it")
    add("--variance", type=float, metavar="V", help="of the error, if that is known")
    parser.add_argument("--delta", action=Pairs, metavar="COLUMN[:LEVEL]=SHIFT", help="for mi-mnar")
    parser.add_argument(
        "--unknown", action="append", metavar="VALUE", help="an outcome that means not known"
    )
    parser.add_argument("--m", type=count, help="imputations")


def _add_training(parser: Any) -> None:
    add = parser.add_argument
    add("--outcome", required=True, metavar="COLUMN", help="the class; empty where not known")
    add("--predictors", **LIST, help="default: all other columns")
    add("--exclude", **LIST, help="columns not to predict from")
    add("--select", type=count, metavar="N", help="keep N columns, by mutual information")
    add("--balance", action=argparse.BooleanOptionalAction, help="thin the larger classes")
    add("--tune", type=count, metavar="N", help="random settings of the classifier to try")
    _add_error(parser)


def _predict(verbs: Any) -> None:
    parser = add_verb(verbs, "predict", "classify new rows, however incomplete")
    add = parser.add_argument
    add("--new", type=Path, required=True, metavar="FILE", help="the rows to classify")
    add("--new-sheet", metavar="SHEET", help="their workbook's sheet")
    add("--workflow", metavar="NAME", help=_WORKFLOWS)
    _add_training(parser)


def _compare(verbs: Any) -> None:
    parser = add_verb(verbs, "compare", "score ways to classify incomplete rows, on held-out ones")
    add = parser.add_argument
    add("--workflow", dest="workflows", **LIST, help=_WORKFLOWS)
    add("--folds", type=folds, metavar="K", help="default 5; loo; or a share to hold out, as 0.2")
    add("--cluster", metavar="COLUMN", help="rows to keep together, such as a patient's visits")
    add("--resamples", type=count, metavar="N", help="for the intervals (default 500)")
    _add_training(parser)
    add = parser.add_argument_group("hiding values first").add_argument
    add("--rate", type=float, metavar="SHARE", help="of cells to hide")
    add("--mechanism", metavar="NAME", help="mcar, mar, mar-linear, mnar or cutoff")
    add("--holes-like", type=Path, metavar="FILE", help="copy the holes of another table")
    add("--hide", **LIST, help="columns to make holes in (default: all predictors)")
    add("--driver", metavar="COLUMN", help="a number that the holes depend on")


def _correct(verbs: Any) -> None:
    parser = add_verb(
        verbs, "correct", "a regression or a prevalence, corrected for measurement error"
    )
    add = parser.add_argument
    add("--outcome", metavar="COLUMN", help="regress this on the true value")
    add("--at-least", type=float, metavar="X", help="or: the share whose true value is X or more")
    add("--at-most", type=float, metavar="X", help="or: the share whose true value is X or less")
    add("--terms", **LIST, help="other predictors; in a regression also products, as dose*age")
    add("--event", action="append", metavar="VALUE", help="needed unless 0/1, true/false or yes/no")
    add("--non-event", action="append", metavar="VALUE", help="needed if there are several")
    add(
        "--method",
        dest="methods",
        **LIST,
        help="mi-me, calibration, naive (the default three), single, mi-mar, mi-mnar",
    )
    _add_error(parser, required=True)


VERBS = (_predict, _compare, _correct)
