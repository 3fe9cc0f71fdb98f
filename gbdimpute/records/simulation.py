"""The one simulation loop: draw a table, hide values, run every method, repeat, and summarise."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from gbdimpute.errors import FitError, InputError
from gbdimpute.filling.chains import stream
from gbdimpute.progress import track
from gbdimpute.records.hiding import Scenario
from gbdimpute.records.results import Result

_SETTING = ["scenario", "rate", "size", "method"]
_INTERVAL = ["estimate", "lower", "upper", "truth"]


@dataclass(frozen=True)
class Trial:
    """One repeat, the same for every method. `origin` gives each row's place in the source,
    which repeats when rows were resampled."""

    complete: pd.DataFrame
    holed: pd.DataFrame
    origin: np.ndarray
    seed: int


Scores = Mapping[str, Any]
Method = Callable[[Trial], Scores | Sequence[Scores]]
Source: TypeAlias = pd.DataFrame | Callable[[np.random.Generator], pd.DataFrame]


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Result):
    """`table` has one row for each scenario, method and target; `runs` has every repeat."""

    runs: pd.DataFrame


def simulate(
    source: Source,
    scenarios: Sequence[Scenario],
    methods: Mapping[str, Method],
    repeats: int = 100,
    resample: bool = False,
    seed: int = 0,
    jobs: int = 1,
) -> Simulation:
    """Score methods on tables with values hidden (after Morris et al. 2019).

    `source` is a table, or a function of a generator that makes one. With `resample`, each
    repeat takes a bootstrap sample, which coverage of a fixed table's own figure needs.

    A method takes a `Trial` and returns a dict of numbers, or a list of dicts that each name a
    `target`. `estimate`, `lower`, `upper` and `truth` become bias, error and coverage, with
    Monte Carlo errors. Any other number is averaged. CPU time is added as `seconds`.

    >>> table = pd.DataFrame({"x": np.arange(100.0)})
    >>> share = {"count": lambda trial: {"left": trial.holed.x.notna().mean()}}
    >>> simulate(table, [Scenario(["x"], 0.3)], share, repeats=50).table.left.round(1).item()
    0.7
    """
    if repeats < 1 or jobs < 1 or not scenarios or not methods:
        raise InputError("A simulation needs at least one scenario, method, repeat and job.")
    work = [(scenario, repeat) for repeat in range(repeats) for scenario in scenarios]
    with threadpool_limits(1):
        done = Parallel(jobs, return_as="generator")(
            delayed(_repeat)(source, scenario, methods, resample, seed, repeat)
            for scenario, repeat in work
        )
        runs = pd.DataFrame([row for rows in track(done, "Simulating", len(work)) for row in rows])
    notes = []
    for name, own in runs.groupby("method", sort=False):
        failures = own.get("failure", pd.Series()).dropna()
        if len(failures) == len(own):
            raise InputError(f"'{name}' failed in every repeat. {failures.iloc[0]}")
        if len(failures):
            notes.append(f"'{name}' failed {len(failures)} times, first with: {failures.iloc[0]}")
    scored = runs[runs.failure.isna()] if notes else runs
    keys = [*_SETTING, *(["target"] if "target" in runs else [])]
    rows = [
        dict(zip(keys, key, strict=True)) | _summarise(own.drop(columns=[*keys, "repeat"]))
        for key, own in scored.groupby(keys, sort=False, dropna=False)
    ]
    table = pd.DataFrame(rows)
    table = table.drop(columns="size" if (table["size"] == 1).all() else [])
    return Simulation(table.assign(seconds=table.pop("seconds")), tuple(notes), runs)


def _repeat(
    source: Source,
    scenario: Scenario,
    methods: Mapping[str, Method],
    resample: bool,
    seed: int,
    repeat: int,
) -> list[dict]:
    # Scenarios share a repeat's random numbers, which sharpens the contrasts between them.
    rng = stream(seed, 5, repeat)
    table = source if isinstance(source, pd.DataFrame) else source(rng)
    rows, origin = round(scenario.size * len(table)), np.arange(len(table))
    if resample or rows != len(table):
        origin = rng.choice(len(table), rows, replace=resample or rows > len(table))
    complete = table.iloc[origin].reset_index(drop=True)
    trial = Trial(complete, scenario.hide(complete, rng), origin, int(rng.integers(2**31)))
    results = []
    for name, method in methods.items():
        start = time.process_time()
        try:
            scores = method(trial)
        except (InputError, FitError) as error:
            scores = {"failure": str(error)}
        seconds = time.process_time() - start
        values = [scenario.name or scenario.mechanism, scenario.rate, scenario.size, name]
        setting = dict(zip(_SETTING, values, strict=True)) | {"repeat": repeat, "seconds": seconds}
        results += [{**setting, **s} for s in ([scores] if isinstance(scores, Mapping) else scores)]
    return results


def _summarise(runs: pd.DataFrame) -> dict[str, float]:
    summary: dict[str, float] = {"repeats": len(runs)}
    if "truth" in runs and runs.truth.notna().any():
        error = runs.estimate - runs.truth
        summary |= {"truth": runs.truth.mean(), "bias": error.mean(), "bias_mc_error": error.sem()}
        summary["rmse"] = np.sqrt((error**2).mean())
        if "lower" in runs and runs.lower.notna().any():
            covered = ((runs.lower <= runs.truth) & (runs.truth <= runs.upper)).mean()
            summary["coverage"] = covered
            summary["coverage_mc_error"] = np.sqrt(covered * (1 - covered) / len(runs))
            summary["width"] = (runs.upper - runs.lower).mean()
    rest = runs.drop(columns=[*_INTERVAL, "failure"], errors="ignore")
    return summary | rest.astype(float).mean().to_dict()
