"""Coverage and speed of covariate selection: `python benchmarks/selection.py DATA`.

DATA holds covariates.csv (iso3, year, one column per indicator) and outcomes/, whose index.csv
gives each outcome's name, year and leaking_covariates.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from gbdimpute import reference
from gbdimpute.covariates import prepare
from gbdimpute.covariates.selection import select

SIZES = (33, 15, 8)
REPEATS = 40


def coverage(X: np.ndarray, y: np.ndarray, train: np.ndarray, seed: int) -> dict[str, float]:
    """How often 95% least-squares intervals after selection hold the other rows."""
    chosen = select(X[train], y[train], seed=seed)
    design = np.c_[np.ones(len(y)), X[:, list(chosen.columns)]]
    solver = np.linalg.pinv(design[train])
    errors = y - design @ solver @ y[train]
    freedom = train.sum() - design.shape[1]
    variance = (errors[train] ** 2).sum() / freedom * (1 + ((design @ solver) ** 2).sum(axis=1))
    miss = (np.abs(errors) / (stdtrit(freedom, 0.975) * np.sqrt(variance)))[~train]
    return {
        "plain": (miss <= 1).mean(),
        "inflated": (miss <= chosen.inflation).mean(),
        "inflation": chosen.inflation,
    }


def splits(n: int, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    for _ in range(REPEATS // 10):
        fold = rng.permutation(n) % 10
        yield from (("10-fold", fold != number) for number in range(10))
    for size in SIZES:
        yield from ((f"{size} countries", rng.permutation(n) < size) for _ in range(REPEATS))


def main(folder: Path) -> None:
    units, rng = reference.members().index, np.random.default_rng(2015)
    wide = pd.read_csv(folder / "covariates.csv")
    sets = {
        "starter": reference.starter_covariates(),
        "folder": wide.melt(["iso3", "year"], var_name="covariate"),
    }
    rows = []
    for outcome in pd.read_csv(folder / "outcomes" / "index.csv").fillna("").itertuples():
        rates = pd.read_csv(folder / "outcomes" / f"{outcome.name}.csv", index_col="iso3")["value"]
        rates = rates[rates > 0]
        if len(rates) <= max(SIZES) + 5:
            continue
        for label, long in sets.items():
            prepared = prepare(long, units, [outcome.year])
            usable = ~np.isin(prepared.names, outcome.leaking_covariates.split(";"))
            X = prepared.values[units.get_indexer(rates.index), 0][:, usable]
            for design, train in splits(len(rates), rng):
                scores = coverage(X, np.log(rates.to_numpy()), train, seed=len(rows))
                rows.append({"design": design, "set": label, "outcome": outcome.name, **scores})
    table = pd.DataFrame(rows).groupby(["design", "set", "outcome"], sort=False).mean()
    print(table.index.unique("outcome").size, "outcomes")
    print(table.groupby(["design", "set"], sort=False).mean().round(3))

    X = prepare(sets["folder"], units, [2005]).values[:110, 0]
    start = time.process_time()
    for column in range(51, 101):
        select(X[:, :51], X[:, column])
    print(f"select at 110 x 51: {(time.process_time() - start) / 50 * 1000:.1f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
