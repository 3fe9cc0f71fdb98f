"""The imputers beside R's, in CPU seconds and error.

python benchmarks/filling.py peers FOLDER --method pmm   FOLDER has {size}_{amputed,complete}.csv
python benchmarks/filling.py covariates                  mean_of_pmm on a synthetic 194 x 51 table
python benchmarks/filling.py scale                       PMM on up to a million synthetic rows
python benchmarks/filling.py coverage                    pooled intervals of each drawing imputer
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from gbdimpute.filling import make_imputer, mean_of_pmm
from gbdimpute.records import Scenario, pool, simulate
from gbdimpute.records.scores import cell_errors


def in_r(rscript, method, table, m=1, iterations=10):
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "in.csv"), Path(folder, "out.csv")
        table.to_csv(source, index=False)
        script = Path(__file__).with_suffix(".R")
        command = [rscript, script, method, str(m), str(iterations), source, result]
        package, version, seconds = subprocess.check_output(command, text=True).split()[-3:]
        stacked = pd.read_csv(result)
    tables = [
        part.reset_index(drop=True) for _, part in stacked.groupby(stacked.index // len(table))
    ]
    return f"{package} {version}", float(seconds), tables


def timed(work, *arguments):
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def peers(given):
    m = 5 if given.method == "pmm" else 1

    def ours(table):
        options = {"iterations": 10} if given.method == "pmm" else {}  # as mice is run
        return list(make_imputer(given.method, m, **options).fit(table).draws())

    for size in given.sizes:
        holed, complete = (
            pd.read_csv(given.folder / f"{size}_{x}.csv") for x in ("amputed", "complete")
        )
        ours(holed.iloc[:50])  # imports and compiled code load outside the timing, as in R
        runs = [("gbdimpute", *timed(ours, holed)), in_r(given.rscript, given.method, holed, m)]
        for name, seconds, tables in runs:
            errors = {key: round(x, 4) for key, x in cell_errors(complete, holed, tables).items()}
            print(size, given.method, name, f"{seconds:.3f} s", errors, flush=True)
        print(f"  {runs[1][1] / runs[0][1]:.1f} times as fast", flush=True)


def factor_table(rows, columns):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, 5)) @ rng.normal(size=(5, columns))
    complete = pd.DataFrame(values + rng.normal(size=values.shape)).add_prefix("x")
    return complete, complete.mask(rng.random(values.shape) < rng.uniform(0.1, 0.25, columns))


def covariates(given):
    complete, holed = factor_table(194, 51)
    seconds, _ = timed(mean_of_pmm, holed.to_numpy())
    name, theirs, tables = in_r(given.rscript, "pmm", holed, m=5, iterations=5)
    print(f"100 imputations in {seconds:.2f} s; {name}: {theirs / 5:.2f} s each")
    print(f"  {20 * theirs / seconds:.0f} times as fast")
    ours = pd.DataFrame(mean_of_pmm(holed.to_numpy(), m=5), columns=holed.columns)
    print("Mean of 5:", *(cell_errors(complete, holed, [t]) for t in (ours, sum(tables) / 5)))


def scale(given):
    for rows in (10_000, 100_000, 1_000_000):
        holed = factor_table(rows, 20)[1]
        imputer = make_imputer("pmm", given.m, iterations=given.iterations)
        seconds, left = timed(
            lambda i, t: sum(x.isna().sum().sum() for x in i.fit(t).draws()), imputer, holed
        )
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
            1 if sys.platform == "darwin" else 1024
        )
        print(
            f"{rows:,} rows, m={given.m}: {seconds:.2f} s, {peak / 1e9:.2f} GB, {left} holes",
            flush=True,
        )


def coverage(given):
    """The mean of a column of which 40% is missing at random, in 400 rows."""

    def draw(rng):
        return pd.DataFrame(
            rng.normal(size=(400, 3)) + rng.normal(size=(400, 1)), columns=list("abc")
        )

    def method(name):
        def run(trial):
            imputer = make_imputer(name, 10, seed=trial.seed).fit(trial.holed)
            draws = np.array([table[:, 0] for table in imputer.complete()])
            row = pool(draws.mean(axis=1), draws.var(axis=1, ddof=1) / 400, 399).iloc[0]
            return {**row[["estimate", "lower", "upper"]], "truth": 0}

        return run

    methods = {name: method(name) for name in ("pmm", "linear", "forest", "knn", "bpca", "mean")}
    print(simulate(draw, [Scenario(["a"], 0.4, "mar")], methods, 300))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, covariates, scale, coverage)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--method", choices=["pmm", "missforest", "knn"], default="pmm")
    parser.add_argument("--sizes", nargs="+", default=["small", "medium", "large"])
    parser.add_argument("--m", type=int, default=2)
    parser.add_argument("--iterations", type=int, default=10)
    parser.add_argument("--rscript", default="Rscript", help="needs mice, missForest or VIM")
    given = parser.parse_args()
    parts[given.part](given)
