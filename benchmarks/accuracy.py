"""Held-out accuracy and coverage of each model over real outcomes, relative to `random`.

python benchmarks/accuracy.py DATA_FOLDER [--models ...] [--covariates folder|starter|none]
"""

import argparse
import sys

import numpy as np
import outcomes
import pandas as pd
from threadpoolctl import threadpool_limits

from gbdimpute.validation import folds

SMALL = 33
FEWEST_POSITIVE = 40  # fewer leave nothing to predict from 33


def scores(arguments):
    entries = [
        entry
        for entry in outcomes.index(arguments.folder).itertuples()
        if len(outcomes.positive_values(arguments.folder, entry.name)) >= FEWEST_POSITIVE
    ]
    for position, entry in enumerate(entries):
        print(entry.name, file=sys.stderr)
        table = outcomes.positive_values(arguments.folder, entry.name)
        covariates = outcomes.covariates(arguments.folder, entry, arguments.covariates)
        models = dict.fromkeys(["random", *arguments.models])
        rng = np.random.default_rng(position)
        splits = [
            np.where(rng.permutation(len(table)) < SMALL, -1, 0) for _ in range(arguments.splits)
        ]
        labels = {
            "outcome": entry.name,
            "kind": entry.kind,
            "half": ("choose", "confirm")[position % 2],
        }
        for method in outcomes.methods(table, models, covariates=covariates):
            yield folds.leave_one_out(method, 0).assign(countries="all", **labels)
            for split in splits:
                yield folds.held_out(method, split, 0).assign(countries=str(SMALL), **labels)


def summary(table):
    keys = ["countries", "model", "outcome"]
    means = table.groupby(keys, sort=False)[
        ["log_error", "interval_score", "crps", "covered"]
    ].mean()
    ratios = (means / means.xs("random", level="model")).drop(columns="covered")
    result = ratios.groupby(keys[:2], sort=False).agg(outcomes.geometric_mean)
    coverage = means["covered"].groupby(keys[:2], sort=False)
    return result.assign(coverage=coverage.mean(), lowest=coverage.min()).sort_index(
        ascending=False
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--models", nargs="+", default=["median", "mixed", "gp"])
    parser.add_argument("--covariates", default="folder")
    parser.add_argument("--splits", type=int, default=10, help=f"of {SMALL} countries")
    parser.add_argument("--save", help="write every held-out prediction to this CSV file")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        table = pd.concat(scores(arguments))
    if arguments.save:
        table.to_csv(arguments.save, index=False)
    print(f"{table['outcome'].nunique()} outcomes\n{summary(table).round(3).to_string()}")
    for column in ("half", "kind"):
        for label, part in table.groupby(column):
            print(f"\n{label}\n{summary(part).round(3).to_string()}")


if __name__ == "__main__":
    main()
