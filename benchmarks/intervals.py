"""Held-out coverage under default settings, on evidence as it comes, and of world totals.

python benchmarks/intervals.py DATA_FOLDER outcomes|studies|panels|totals [--model gp]
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
import outcomes
import pandas as pd

import gbdimpute as gi

NEAR_COMPLETE = 165
HIDDEN = 0.4


def held_out(paths, model):
    """Fit and validate each file with its zeros, counts, bounds and years."""
    coverages = []
    for path in paths:
        start = time.process_time()
        fit = gi.impute(path, model)
        check = gi.validate(path, model, quick=True)
        scores = check.scores.set_index("model")
        coverages.append(scores.loc[model, "coverage"])
        print(
            f"{path.stem:36} {len(fit.evidence):5} rows  coverage {coverages[-1]:.3f}  error "
            f"{scores.loc[model, 'mae_log']:.3f} (global median {scores['mae_log'].iloc[-1]:.3f})  "
            f"{fit.run['diagnostics']['engine']}  {time.process_time() - start:.0f} s  "
            f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
        )
    print(f"mean coverage {np.mean(coverages):.3f}, lowest {min(coverages):.3f}")


def world_totals(folder, model, runs):
    """Hide 40% of the countries at random; does the interval hold the total of all with data?"""
    rng, hits = np.random.default_rng(0), {}
    for entry in outcomes.index(folder).itertuples():
        table = pd.read_csv(Path(folder, "outcomes", f"{entry.name}.csv"))[
            ["iso3", "year", "value"]
        ]
        if len(table) < NEAR_COMPLETE:
            continue
        known = pd.Series("known", table["iso3"], name="known")
        denominator = "births" if entry.denominator == "live_births" else "population"
        hits[entry.name] = []
        for _ in range(runs):
            fit = gi.impute(table[rng.random(len(table)) > HIDDEN], model, denominator=denominator)
            size = fit.countries.set_index("iso3").loc[table["iso3"], "denominator"]
            truth, total = np.average(table["value"], weights=size), fit.totals(known).iloc[0]
            hits[entry.name].append(total["rate_lower"] <= truth <= total["rate_upper"])
        print(f"{entry.name:36} {sum(hits[entry.name])} of {runs}")
    print(f"covered in {np.mean(list(hits.values())):.3f} of {runs * len(hits)} runs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=["outcomes", "studies", "panels", "totals"])
    parser.add_argument("--model", default="gp")
    parser.add_argument("--only", default="*", help="a pattern of file names")
    parser.add_argument("--runs", type=int, default=10, help="per outcome, for totals")
    arguments = parser.parse_args()
    if arguments.part == "totals":
        world_totals(arguments.folder, arguments.model, arguments.runs)
    else:
        files = sorted((arguments.folder / arguments.part).glob(arguments.only))
        held_out([path for path in files if path.stem != "index"], arguments.model)
