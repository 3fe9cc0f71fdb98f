"""Bias and coverage of the record-level estimators.

python benchmarks/records_coverage.py FOLDER STUDY [--repeats N] [--method NAME ...]

FOLDER holds ebola_simulated.csv: the list of Forna et al. (2021), with died = 1 - dead.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from gbdimpute import records
from gbdimpute.inputs import read_table
from gbdimpute.records import Scenario, Study


def ebola(folder):
    return Study.read("ebola-smooth"), read_table(folder / "ebola_simulated.csv")


def ebola_cutoff(folder):
    study, table = ebola(folder)
    return replace(study, scenarios=[Scenario(["died"], 0.4, "cutoff", {"delay": 1})]), table


def ebola_holes(folder):
    study, table = ebola(folder)
    return replace(study, scenarios=[replace(study.scenarios[0], others=0.4)]), table


def attrition(folder):
    study = Study.read("attrition-2025")
    return replace(study, scenarios=study.scenarios[-1:]), None


def associations(folder):
    study = Study.read("attrition-2025-associations")
    return replace(study, scenarios=study.scenarios[5:6]), None


def small(folder):
    """Line lists of 150 and of 600 cases, with 20 predictors."""
    study = Study.read("ebola-smooth")
    scenarios = [replace(study.scenarios[0], size=n / 12_049, name=str(n)) for n in (150, 600)]
    return replace(study, scenarios=scenarios), None


def curved(folder):
    """Outcome and loss share a curve and an interaction that main effects miss."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(100_000, 4)), columns=list("abcd"))
    shape = np.tanh(table.a**2 - 1) + 0.7 * table.b * table.c
    table["ill"] = (rng.random(len(table)) < expit(shape - 1)).astype(int)
    scenario = Scenario(["ill"], 0.4, "mar", {"shape": 0.8}, size=0.02)
    options = {"outcome": "ill", "exclude": ["shape"]}
    return Study("estimate", [], [scenario], options), table.assign(shape=shape)


def holes(repeats, methods):
    """1,600 rows, half of them events. The one predictor that drives the loss lacks 40%."""

    def run(name, kind, trial):
        rng, n = np.random.default_rng(trial.seed), 1600
        x, z = rng.normal(size=(2, n))
        hole = rng.random(n) < 0.4
        mark = (hole - 0.4) * (kind == "telling holes")
        risk = expit(1.5 * x + 0.5 * z + mark)
        driver = np.where(hole & (kind == "loss by the record"), 0, x)
        lost = rng.random(n) < expit(driver + mark - 0.5)
        died = rng.random(n) < risk
        table = pd.DataFrame({"x": np.where(hole, np.nan, x), "z": z})
        table["died"] = np.where(lost, np.nan, died)
        for number, share in enumerate([0.02, 0.02, 0.05, 0.05, 0.1] * kind.startswith("sparse")):
            result = rng.normal(died * (kind == "sparse tests"))
            table[f"test_{number}"] = np.where(rng.random(n) < share, result, np.nan)
        row = records.estimate(table, "died", methods=[name], seed=trial.seed).table.iloc[0]
        return {"target": kind, "truth": 0.5, **row[["estimate", "lower", "upper"]]}

    kinds = ["plain", "telling holes", "sparse noise", "sparse tests", "loss by the record"]
    chosen = {name: lambda t, name=name: [run(name, kind, t) for kind in kinds] for name in methods}
    return records.simulate(pd.DataFrame({"unused": [0]}), [Scenario()], chosen, repeats)


def groups(repeats, methods):
    """Twenty groups of 30 to 300 rows, with their own rates and their own losses."""
    rng = np.random.default_rng(0)
    sizes, effects = np.geomspace(30, 300, 20).astype(int), rng.normal(-1.5, 0.8, 20)
    losses, grid = rng.normal(-0.7, 0.6, 20), np.random.default_rng(1).normal(size=10**6)
    truth = [expit(effect + grid).mean() for effect in effects]

    def draw(rng):
        group = np.repeat(np.arange(20), sizes)
        x = rng.normal(size=len(group))
        ill = pd.Series(rng.random(len(x)) < expit(effects[group] + x), dtype=float)
        lost = rng.random(len(x)) < expit(losses[group] + 0.7 * x)
        return pd.DataFrame({"group": group, "x": x, "ill": ill.mask(lost)})

    def method(name):
        def run(trial):
            fit = records.estimate(trial.holed, "ill", by="group", methods=[name], seed=trial.seed)
            table = fit.by_group()[["estimate", "lower", "upper"]].assign(truth=truth)
            return table.assign(target=np.where(sizes < 100, "under 100", "100 up")).to_dict(
                "records"
            )

        return run

    return records.simulate(draw, [Scenario()], {name: method(name) for name in methods}, repeats)


if __name__ == "__main__":
    studies = [ebola, ebola_cutoff, ebola_holes, attrition, associations, small, curved]
    studies = {study.__name__: study for study in [*studies, holes, groups]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--repeats", type=int, default=500)
    parser.add_argument("--method", nargs="+", default=["doubly-robust", "complete-case"])
    given = parser.parse_args()
    if given.study in ("holes", "groups"):
        result = studies[given.study](given.repeats, given.method)
    else:
        study, table = studies[given.study](given.folder)
        result = replace(study, methods=given.method, repeats=given.repeats).run(table)
    print(result)
