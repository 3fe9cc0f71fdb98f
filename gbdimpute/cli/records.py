"""`gbdimpute records`: commands for tables with one row per person."""

from typing import Any

from gbdimpute.cli import prediction
from gbdimpute.cli.arguments import Pairs
from gbdimpute.cli.verbs import LIST, add_verb, count, numbers
from gbdimpute.filling.methods import IMPUTERS


def register(commands: Any) -> None:
    text = "fill, estimate from and diagnose incomplete patient records"
    parser = commands.add_parser("records", help=text, description=text)
    verbs = parser.add_subparsers(title="verbs", metavar="VERB", required=True)
    for add in (_fill, _estimate, _sensitivity, _diagnose, _simulate, *prediction.VERBS):
        add(verbs)


def _add_roles(parser: Any, required: bool = True) -> None:
    add = parser.add_argument_group("what the columns are").add_argument
    add("--outcome", required=required, metavar="COLUMN", help="empty where it is not known")
    add("--event", action="append", metavar="VALUE", help="needed unless 0/1, true/false or yes/no")
    add("--non-event", action="append", metavar="VALUE", help="needed if there are several")
    add("--unknown", action="append", metavar="VALUE", help="an outcome that means not known")
    add("--predictors", **LIST, help="default: all others")
    add("--exclude", **LIST, help="columns not to predict from")
    add("--screen", metavar="COLUMN", help="a first stage: only its positives were assessed")
    add("--screen-positive", metavar="VALUE", help="needed unless 0/1, true/false or yes/no")
    add("--weights", metavar="COLUMN", help="sampling weights")
    add("--cluster", metavar="COLUMN", help="primary sampling units")
    add("--strata", metavar="COLUMN", help="sampling strata")


def _add_methods(parser: Any, text: str) -> None:
    add = parser.add_argument
    add("--method", dest="methods", **LIST, help=text)
    add(
        "--learner",
        metavar="NAME",
        help="adaptive (default), logistic, forest, boosting, bart, network, or another learner",
    )
    add(
        "--tune", type=count, metavar="N", help="random settings of the learner to try in each fold"
    )
    add("--m", type=count, help="imputations (default 20)")


def _fill(verbs: Any) -> None:
    add = add_verb(verbs, "fill", "write copies of a table with its holes filled").add_argument
    add(
        "--method",
        choices=list(IMPUTERS),
        metavar="NAME",
        help=f"{', '.join(IMPUTERS)} (default: the first)",
    )
    add("--m", type=count, help="tables to write (default 20 for the first four methods, else 1)")
    add(
        "--iterations",
        type=count,
        metavar="N",
        help="of chained methods (default 10, or 50 if unsettled)",
    )
    add("--plot", action="store_true", help="draw the chains even if they have settled")
    add("--step", dest="steps", action=Pairs, metavar="COLUMN=STEP", help="one column's own step")
    add("--delta", action=Pairs, metavar="COLUMN[:LEVEL]=SHIFT", help="for missing not at random")
    add("--k", type=count, help="neighbours (default 5)")
    add("--components", type=count, metavar="N", help="of bpca (default 10)")
    add("--by", metavar="COLUMN", help="the classes of class-mean")


def _estimate(verbs: Any) -> None:
    parser = add_verb(verbs, "estimate", "a prevalence or case fatality ratio, with its interval")
    _add_roles(parser)
    _add_methods(
        parser,
        "to show after doubly-robust: mi and complete-case (the default), ipw, aipw, "
        "doubly-robust-imputed, doubly-robust-recorded, complete-case-naive, threshold, "
        "threshold-adjusted, mi-IMPUTER, single-IMPUTER",
    )
    add = parser.add_argument
    add("--by", metavar="COLUMN", help="also by group; by country, groups.csv suits `impute`")
    add("--terms", **LIST, help="also their odds ratios")
    add("--importance", action="store_true", help="also each predictor's permutation importance")


def _sensitivity(verbs: Any) -> None:
    parser = add_verb(verbs, "sensitivity", "the estimate if outcomes are missing not at random")
    _add_roles(parser)
    add = parser.add_argument
    add("--reference", type=float, metavar="SHARE", help="find the tipping point against this")
    add("--deltas", type=numbers, metavar="LIST", help="log odds ratios, as --deltas=-1,0,1")
    add("--m", type=count, help="imputations (default 20)")


def _diagnose(verbs: Any) -> None:
    _add_roles(add_verb(verbs, "diagnose", "patterns of holes, Little's test and overlap"), False)


def _simulate(verbs: Any) -> None:
    parser = add_verb(verbs, "simulate", "hide known values, and score methods on them", True)
    _add_roles(parser, required=False)
    _add_methods(parser, "estimators if there is an outcome, else imputers")
    add = parser.add_argument
    add("--recipe", metavar="NAME", help="a TOML file, or a shipped one such as attrition-2025")
    add("--hide", **LIST, help="columns to make holes in")
    add("--mechanism", dest="mechanisms", **LIST, help="default mcar,mar,mnar")
    add("--rate", dest="rates", **LIST | {"type": numbers}, help="default 0.2,0.4")
    add("--repeats", type=count, metavar="N", help="default 100 for estimators, 20 for imputers")
    add("--jobs", type=count, metavar="N", help="processes (default 1)")
