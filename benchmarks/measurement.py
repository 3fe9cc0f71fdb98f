"""Bias, coverage and speed of the corrections for measurement error.

python benchmarks/measurement.py recovery [REPEATS]   synthetic data
python benchmarks/measurement.py smcfcs               needs R and its package smcfcs
python benchmarks/measurement.py obesity DATA         DATA holds mice's selfreport.csv
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from gbdimpute import records
from gbdimpute.records.simulation import Trial

ERRORS = {
    "validation": records.MeasurementError("x", proxies=["biased"]),
    "replicates": records.MeasurementError("x", readings=["first", "second"]),
    "known variance": records.MeasurementError("x", readings=["first"], variance=0.5),
}


def cohort(rng: np.random.Generator, rows: int = 1000) -> pd.DataFrame:
    """The true `x` has a coefficient of 1. A fifth are validated, and 30% read twice."""
    z, rest, *noise = rng.normal(size=(6, rows))
    x = 0.5 * z + 0.75**0.5 * rest
    return pd.DataFrame(
        {
            "y": (rng.random(rows) < expit(-1 + x - 0.5 * z)).astype(int),
            "curved": x + 0.5 * x**2 - 0.5 * z + noise[3],
            "z": z,
            "x": np.where(rng.random(rows) < 0.2, x, np.nan),
            "biased": 0.3 + 0.9 * x + 0.2 * z + 0.75 * noise[0],
            "first": x + 0.5**0.5 * noise[1],
            "second": np.where(rng.random(rows) < 0.3, x + 0.5**0.5 * noise[2], np.nan),
        }
    )


def for_design(table: pd.DataFrame, design: str) -> pd.DataFrame:
    return table if design == "validation" else table.drop(columns="x")


def recovery(repeats: int) -> None:
    def run(design: str, outcome: str, method: str, trial: Trial) -> dict:
        terms, term, truth = (["z"], "x", 1) if outcome == "y" else (["z", "x*x"], "x*x", 0.5)
        table, error = for_design(trial.holed, design), ERRORS[design]
        fit = records.correct_association(
            table, outcome, error, terms, methods=[method], m=10, seed=trial.seed
        ).table.set_index("term")
        return {"truth": truth, **fit.loc[term, ["estimate", "lower", "upper"]]}

    holes = records.Scenario(["z"], 0.3, "mar", {"y": 0.5})
    for outcome, designs, method, share in (
        ("y", ERRORS, "mi-me", 1),
        ("y", ERRORS, "naive", 0.4),
        ("y", ERRORS, "calibration", 0.1),  # each fit is 200 bootstrap refits
        ("curved", ["replicates"], "mi-me", 0.4),
        ("curved", ["replicates"], "naive", 0.4),
    ):
        methods = {f"{outcome}, {d}, {method}": partial(run, d, outcome, method) for d in designs}
        done = records.simulate(cohort, [holes], methods, int(repeats * share))
        print(done.table.iloc[:, 2:].round(3).to_string(index=False), flush=True)


def smcfcs(m: int = 20) -> None:
    """R runs `m` chains at its default of 10 sweeps, and at 40 to be sure of convergence."""
    rng = np.random.default_rng(1)
    table = records.Scenario(["z"], 0.3, "mar", {"y": 0.5}).hide(cohort(rng), rng)
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "data.csv"), Path(folder, "out.csv")
        table.to_csv(data, index=False)
        script = Path(__file__).with_suffix(".R")
        subprocess.run(["Rscript", script, data, out, str(m)], check=True)
        theirs = pd.read_csv(out)
    for (design, sweeps), own in theirs.groupby(["design", "sweeps"], sort=False):
        arguments = (for_design(table, design), "y", ERRORS[design], ["z"])
        records.correct_association(*arguments, methods=["mi-me"], m=2)
        start = time.process_time()
        ours = records.correct_association(*arguments, methods=["mi-me"], m=m).table
        seconds = time.process_time() - start
        both = ours.merge(own, on="term", suffixes=("", "_r"))
        both["z"] = (both.estimate - both.estimate_r) / np.hypot(both.mc_error, both.mc_error_r)
        print(f"{design}, {sweeps} sweeps in R: {seconds:.2f} s against {own.seconds.max():.1f} s")
        print(both[["term", "estimate", "estimate_r", "z", "se", "se_r"]].round(3))


def obesity(folder: Path, repeats: int = 200) -> None:
    people = pd.read_csv(folder / "selfreport.csv").query("src == 'krul'")
    error = records.MeasurementError("bm", proxies=["br"])

    def run(trial: Trial) -> list[dict]:
        fit = records.correct_prevalence(trial.holed, error, 30, ["age", "sex"], seed=trial.seed)
        rows = fit.table.assign(target=fit.table.method, truth=(people.bm >= 30).mean())
        return rows[["target", "estimate", "lower", "upper", "truth"]].to_dict("records")

    holes = records.Scenario(["bm"], 0.8)
    print(records.correct_prevalence(holes.hide(people), error, 30, ["age", "sex"]))
    for resample in (False, True):
        done = records.simulate(people, [holes], {"": run}, repeats, resample)
        print("Resampled" if resample else "The same people", done, sep="\n")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["recovery", *repeats]:
            recovery(int(*repeats or [500]))
        case ["smcfcs"]:
            smcfcs()
        case ["obesity", folder]:
            obesity(Path(folder))
        case _:
            sys.exit(__doc__)
