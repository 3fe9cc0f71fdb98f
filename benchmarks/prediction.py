"""Accuracy, speed and honesty of the prediction workflows.

python benchmarks/prediction.py accuracy DATA   DATA holds cardiotocography.csv
python benchmarks/prediction.py chance DATA
python benchmarks/prediction.py speed DATA
python benchmarks/prediction.py intervals       synthetic data
"""

from __future__ import annotations

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from gbdimpute import records
from gbdimpute.records.learners.base import deal_folds
from gbdimpute.records.scores import SCORES, score
from gbdimpute.records.simulation import Trial

NAMES = [name for name in records.WORKFLOWS if name not in ("mi-me", "mi-mnar")]


def hiding(table: pd.DataFrame) -> records.Scenario:
    return records.Scenario([name for name in table if name != "NSP"], 0.48)


def accuracy(table: pd.DataFrame) -> None:
    """The default against scikit-learn's histogram boosting, on the same holes and split."""

    def run(trial: Trial) -> dict:
        y, rng = pd.factorize(trial.holed.NSP, sort=True)[0], np.random.default_rng(trial.seed)
        test, X = deal_folds(y, 4, rng) == 0, trial.holed.drop(columns="NSP")
        ours = records.train(trial.holed[~test], "NSP").predict(X[test]).table.filter(like="p_")
        theirs = HistGradientBoostingClassifier().fit(X[~test], y[~test]).predict_proba(X[test])
        return {
            f"{name} {how}": roc_auc_score(y[test], chances, multi_class=how)
            for how in ("ovo", "ovr")
            for name, chances in (("default", ours), ("boosting", theirs))
        }

    runs = records.simulate(table, [hiding(table)], {"": run}, 10).runs.filter(like=" ov")
    gains = {
        f"gain {how}": runs[f"default {how}"] - runs[f"boosting {how}"] for how in ("ovo", "ovr")
    }
    print(runs.assign(**gains).agg(["mean", "sem", "min"]).round(4).to_string())


def chance(table: pd.DataFrame) -> None:
    """Every workflow on shuffled labels. Five columns keep the reduced models few."""

    def shuffled(rng: np.random.Generator) -> pd.DataFrame:
        sample = table[["AC", "ASTV", "ALTV", "Mean", "Variance"]].sample(600, random_state=rng)
        return sample.assign(NSP=rng.choice(table.NSP, 600))

    def run(name: str, trial: Trial) -> dict:
        error = records.MeasurementError("Mean", variance=10) if name == "mi-me" else None
        delta = {"Mean": 5} if name == "mi-mnar" else None
        options = {"folds": 2, "resamples": 0, "error": error, "delta": delta, "seed": trial.seed}
        return {"auc": records.compare(trial.holed, "NSP", [name], **options).table.auc[0]}

    methods = {name: partial(run, name) for name in records.WORKFLOWS}
    runs = records.simulate(
        shuffled, [hiding(shuffled(np.random.default_rng(0)))], methods, 10
    ).runs
    print(runs.groupby("method", sort=False).auc.agg(["mean", "sem"]).round(3).T.to_string())
    print("All:", runs.groupby("repeat").auc.mean().agg(["mean", "sem"]).round(4).tolist())


def speed(table: pd.DataFrame) -> None:
    """CPU time to train on 2,100 rows, then to classify one row: first, and again."""
    holed, rows = hiding(table).hide(table), []
    for name in NAMES:
        start = time.process_time()
        predictor = records.train(holed[5:2105], "NSP", name)
        times = [time.process_time() - start]
        for place in [*range(5)] * 2:
            start = time.process_time()
            predictor.predict(holed.iloc[[place]])
            times.append(time.process_time() - start)
        rows.append((name, times[0], 1e3 * np.median(times[1:6]), 1e3 * np.median(times[6:])))
    print(pd.DataFrame(rows, columns=["workflow", "train s", "first ms", "again ms"]).round(1))


def intervals() -> None:
    """Whether the intervals hold the scores of the model trained on all rows, in new patients."""
    people = records.synthetic_clinic(rows=30_000)[["age", "score_1", "score_5", "diagnosis"]]
    people = records.Scenario(["score_1", "score_5"], 0.48).hide(
        people.assign(ill=people.pop("diagnosis") != "healthy")
    )

    def run(trial: Trial) -> list[dict]:
        found = records.compare(trial.holed, "ill", ["single"], resamples=200, seed=trial.seed)
        chances = (
            records.train(trial.holed, "ill", "single").predict(people).table.filter(like="p_")
        )
        truths = score(people.ill.to_numpy(dtype=int), chances.to_numpy(), np.array([0]))
        row, ends = found.table.iloc[0], {"estimate": "", "lower": "_lower", "upper": "_upper"}
        return [
            {"target": name, "truth": truth} | {key: row[name + end] for key, end in ends.items()}
            for name, truth in zip(SCORES, truths, strict=True)
        ]

    print(records.simulate(people, [records.Scenario(size=500 / len(people))], {"": run}, 200))


if __name__ == "__main__":
    match sys.argv[1:]:
        case [("accuracy" | "chance" | "speed") as part, folder]:
            globals()[part](pd.read_csv(Path(folder, "cardiotocography.csv")))
        case ["intervals"]:
            intervals()
        case _:
            sys.exit(__doc__)
