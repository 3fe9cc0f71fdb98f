"""Rebuild the shipped tables and example inputs: `python data/build.py`. Needs pip and npm."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
import pandas as pd
from build_covariates import covariates
from build_examples import inputs, outcomes
from build_members import members
from build_names import places_and_names
from build_outlines import outlines
from build_populations import populations
from packages import HERE

from gbdimpute.reference.shipped import TABLES


def write(table: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    table.to_csv(path, index=False, lineterminator="\n", float_format=_short)


def _short(number: float) -> str:
    return np.format_float_positional(number, 5, fractional=False, trim="-")


def main() -> None:
    write(members().reset_index(), TABLES / "members.csv")
    write(populations().reset_index(), TABLES / "populations.csv")
    values, labels = covariates()
    write(values, TABLES / "covariates.csv")
    write(labels.reset_index(), TABLES / "covariate_labels.csv")
    shapes = json.dumps(outlines(), separators=(",", ":"))
    (TABLES / "outlines.json").write_text(shapes + "\n", encoding="utf-8", newline="\n")
    for name, table in outcomes().items():
        write(table, TABLES / "examples" / f"{name}.csv")
    for name, table in inputs().items():
        write(table, HERE / "examples" / f"{name}.csv")
    for name, table in zip(("places", "names"), places_and_names(), strict=True):
        write(table, TABLES / f"{name}.csv")


if __name__ == "__main__":
    main()
