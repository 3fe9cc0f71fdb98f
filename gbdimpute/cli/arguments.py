"""Arguments that several commands share."""

import argparse
import os
import re
from pathlib import Path
from typing import Any

MODELS = "gp, median, random, mixed, METHOD:GROUPING, a shipped recipe or a recipe file"


class Pairs(argparse.Action):
    """A repeatable NAME=VALUE, gathered into a dict."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        name, separator, value = values.partition("=")
        found = getattr(namespace, self.dest, None) or {}
        if not separator or not name.strip():
            raise argparse.ArgumentError(self, f"write {self.metavar}, not {values!r}")
        if found.get(name.strip(), value) != value:
            raise argparse.ArgumentError(self, f"{name.strip()!r} is given twice; keep one")
        setattr(namespace, self.dest, found | {name.strip(): value})


def folder(text: str) -> Path:
    """An output folder, refused before the work rather than after it."""
    path = Path(text)
    try:
        nearest = next((each for each in (path, *path.absolute().parents) if each.exists()), path)
    except OSError as error:
        raise argparse.ArgumentTypeError(f"{path}: {error.strerror}") from None
    if not nearest.is_dir():
        raise argparse.ArgumentTypeError(f"{nearest} is not a folder")
    if not os.access(nearest, os.W_OK):
        raise argparse.ArgumentTypeError(f"{nearest} is read-only; choose another folder")
    return path


def unit(text: str) -> float:
    """A number, which may be written 100,000."""
    is_grouped = re.fullmatch(r"10{0,2}([, ']000)+", text)
    return float(re.sub(r"\D", "", text) if is_grouped else text)


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=folder, required=True, metavar="DIR", help="output folder")
    parser.add_argument("--no-report", dest="report", action="store_false", help="tables only")


def add_export(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--export",
        action="append",
        default=[],
        choices=["xlsx", "parquet", "netcdf"],
        help="repeatable: also write countries.xlsx, countries.parquet or fit.nc (the draws)",
    )


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="CSV, TSV, xlsx, Parquet or Stata file")


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the data").add_argument
    add("--per", type=unit, metavar="N", help="the rate's unit; without it, no case counts")
    add("--proportion", action=argparse.BooleanOptionalAction, help="value / per is at most 1")
    add("--column", action=Pairs, metavar="ROLE=NAME", help="which column plays a role")
    add("--where", action=Pairs, metavar="NAME=VALUE", help="which rows to use")
    add(
        "--name", dest="names", action=Pairs, metavar="TEXT=ISO3", help="a spelling, or TEXT=ignore"
    )
    add("--sheet", help="the workbook's sheet")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, where ambiguous")
    add("--adjust", action=Pairs, metavar="COLUMN=LEVEL", help="a study trait and its reference")
    add("--units", metavar="FILE", help="your own units, in place of the WHO members")
    add("--groups", metavar="FILE", help="your own groupings of the units")
    add = parser.add_argument_group("what to estimate").add_argument
    add("--label", metavar="TEXT", help="what the rate is, for the report's title")
    add("--year", help="a year, or a range such as 2000-2020 (default: the data's latest)")
    add("--denominator", metavar="WHAT", help="population (default), births or a file")
    add("--disease-free", metavar="LIST", help="a file or a comma-separated list of countries")
    add("--limit", type=float, metavar="RATE", help="the rate below which a bare zero lies")
    add = parser.add_argument_group("the model").add_argument
    add("--cluster", metavar="GROUPING", help="default who_subregion; gems_cluster for median")
    add("--covariates", action="append", metavar="FILE", help="a file, starter (default) or none")
    add("--include", action="append", metavar="NAME", help="force a covariate in")
    add("--exclude", action="append", metavar="NAME", help="force a covariate out")
    add("--max-missing", type=float, metavar="SHARE", help="of a covariate (default 0.26)")
    add("--components", type=int, metavar="N", help="use N principal components of the covariates")
    add("--penalty", type=float, metavar="K", help="of backward elimination by AIC (default 6)")
    add("--interval", metavar="KIND", help="predictive (default), or a published method's own")
    add("--prior", action=Pairs, metavar="NAME=PRIOR", help="such as 'sd_cluster=half_normal(1)'")
    add("--engine", choices=["marginal", "pymc"], help="default: marginal where its checks pass")
    add("--seed", type=int, metavar="N", help="default 2015")


def options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The arguments that are options of the Python interface."""
    from gbdimpute.workflows.options import Options

    return {k: v for k, v in vars(arguments).items() if k in Options.__dataclass_fields__}
