"""Workflows compared on rows that they never saw."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError, listing
from gbdimpute.filling.checks import require_columns, rows_at
from gbdimpute.filling.schema import Kinds
from gbdimpute.progress import track
from gbdimpute.records.events import as_list
from gbdimpute.records.hiding import Scenario
from gbdimpute.records.learners.base import deal_folds
from gbdimpute.records.measurement.design import MeasurementError
from gbdimpute.records.prediction.holes import LearnedHoles
from gbdimpute.records.prediction.predictor import Fit, check_options, thin
from gbdimpute.records.prediction.training import read_labelled
from gbdimpute.records.prediction.workflow import Workflow, choose_workflow, takes_delta
from gbdimpute.records.results import Result
from gbdimpute.records.scores import SCORES, filling_r2, score, scored_classes

USUAL = ("default", "boosting", "mi-mar", "H")
BINS = np.array([0, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 1])


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """`table` has a row per workflow. `gain` is its `auc` less the first workflow's, with a paired
    interval. `calibration` sets observed shares beside predicted ones, and `predictions` has
    every held-out row."""

    calibration: pd.DataFrame
    predictions: pd.DataFrame

    def _shown(self) -> pd.DataFrame:
        table = super()._shown()
        return table.loc[:, ~table.columns.str.fullmatch(r"(?!auc_|gain_).*_(lower|upper)|auroc")]


def compare(
    frame: pd.DataFrame,
    outcome: str,
    workflows: Sequence[str | Workflow] = (),
    *,
    folds: float | str = 5,
    hide: Scenario | LearnedHoles | None = None,
    complete: pd.DataFrame | None = None,
    cluster: str | None = None,
    resamples: int = 500,
    predictors: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    unknown: Any = None,
    error: MeasurementError | None = None,
    delta: Mapping | None = None,
    kinds: Kinds | None = None,
    seed: int = 0,
    **changes: Any,
) -> Comparison:
    """Score workflows, each fitted anew in every training fold (McCombe et al. 2021).

    `folds` is a number of folds, `"loo"` for leave-one-out, or a share such as 0.2 to hold out
    once. Rows of one `cluster`, such as a patient's visits, stay together. `hide` makes holes
    first; `complete` is the table before holes that were made elsewhere. With an `error`, the
    workflows default to `mi-me`, `single`, `mi-mar` and, given a `delta`, `mi-mnar`. Other
    arguments are those of `train`.

    >>> x = np.random.default_rng(0).normal(size=100)
    >>> compare(pd.DataFrame({"x": x, "ill": x > 0}), "ill", ["single"]).table.auc.round(1).item()
    1.0
    """
    usual = USUAL if error is None else ("mi-me", "single", "mi-mar")
    workflows = list(dict.fromkeys(as_list(workflows) or [*usual, *["mi-mnar"] * bool(delta)]))
    check_options(frame, workflows, delta, kinds)
    chosen = [choose_workflow(workflow, **changes) for workflow in workflows]
    require_columns(frame, [cluster])
    # Its own stream, so that the folds never line up with a caller's use of the same seed.
    rng = np.random.default_rng([seed, 2021])
    if hide is not None:
        complete, frame = frame, hide.hide(frame, rng)
    left_out = [*as_list(exclude), *as_list(cluster)]
    data = read_labelled(frame, outcome, predictors, left_out, unknown, error)
    y, units = data.y, _units(None if cluster is None else frame[cluster].iloc[data.rows], data.y)
    splits = list(_splits(y, units, folds, data.classes, rng))
    tested = np.sort(np.concatenate([test for _, test in splits]))
    truth = None if complete is None else complete.iloc[data.rows]
    # A new patient has no gold standard, whoever was validated in training.
    arriving = data.table if error is None else error.without_truth(data.table)

    chances, costs = np.empty((len(chosen), len(y), len(data.classes))), []
    work = [(number, split) for number in range(len(chosen)) for split in splits]
    for number, (train, test) in track(work, "Comparing"):
        own = delta if takes_delta(workflows[number]) else None
        table = data.table.iloc[train]
        fit = Fit(table, y[train], chosen[number], seed, error=error, delta=own, kinds=kinds)
        start = time.process_time()
        chances[number, test] = fit.chances(fit.filling.read(arriving.iloc[test]))
        spent = {"row_seconds": (time.process_time() - start) / len(test)}
        r2 = np.nan if truth is None else _r2(fit, truth.iloc[train])
        costs.append({"number": number, "filling_r2": r2} | fit.seconds | spent)

    names = [_name(given, workflow) for given, workflow in zip(workflows, chosen, strict=True)]
    y, chances, classes = y[tested], chances[:, tested], scored_classes(y)
    samples = [np.arange(len(y)), *_bootstrap(units[tested], resamples, rng)]
    scores = np.array([[score(y[s], own[s], classes) for s in samples] for own in chances])
    table = pd.DataFrame({"workflow": names} | _figures("auc", scores[:, :, 0]))
    table = table.assign(**_figures("gain", scores[:, :, 0] - scores[0, :, 0]))
    for place, name in enumerate(SCORES[1:], 1):
        table = table.assign(**_figures(name, scores[:, :, place]))
    table = table.join(pd.DataFrame(costs).groupby("number").mean())
    bins = [
        _calibration(y == label, own[:, label], samples, name, data.classes[label])
        for name, own in zip(names, chances, strict=True)
        for label in classes
    ]
    rows = {"row": data.table.index[tested], "observed": np.array(data.classes)[y]}
    held_out = [
        pd.DataFrame(
            {"workflow": name}
            | rows
            | {f"p_{c}": p for c, p in zip(data.classes, own.T, strict=True)}
        )
        for name, own in zip(names, chances, strict=True)
    ]
    note = (
        f"Scored on {len(y):,} held-out rows. Precision, Brier score and calibration are for: "
        f"{listing(data.classes[label] for label in classes)}."
    )
    notes = (*data.notes, *fit.filling.described.notes, note)
    return Comparison(table, notes, *(pd.concat(t, ignore_index=True) for t in (bins, held_out)))


def _name(given: str | Workflow, workflow: Workflow) -> str:
    return (
        given if isinstance(given, str) else f"{workflow.fill}/{workflow.new}/{workflow.classifier}"
    )


def _units(cells: pd.Series | None, y: np.ndarray) -> np.ndarray:
    if cells is None:
        return np.arange(len(y))
    if cells.isna().any():
        raise InputError(
            f"Column '{cells.name}', {rows_at(cells, cells.isna())}: no cluster. Fill it in."
        )
    return pd.factorize(cells)[0]


def _splits(
    y: np.ndarray,
    units: np.ndarray,
    folds: float | str,
    classes: Sequence[str],
    rng: np.random.Generator,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Training and test rows. Holding out a row makes its class rarer in training, which drags
    pooled scores below chance, so every training set is trimmed to the same class counts."""
    strata = y[np.unique(units, return_index=True)[1]]
    is_number = isinstance(folds, int | float)
    if folds == "loo":
        dealt, count = units, len(strata)
    elif is_number and 0 < float(folds) < 1:
        # Every class is laid along one line, and each step past a whole number takes a row.
        place = deal_folds(strata, len(strata), rng)
        dealt, count = (
            (np.floor((place + 1) * folds) == np.floor(place * folds))[units].astype(int),
            1,
        )
    elif is_number and folds in range(2, len(strata) + 1):
        dealt, count = deal_folds(strata, int(folds), rng)[units], int(folds)
    else:
        raise InputError(
            f"Folds must be a whole number from 2 to {len(strata):,}, a share to hold out such as "
            f"0.2, or loo; not {folds}."
        )
    held = np.zeros((dealt.max() + 2, len(classes)), dtype=int)
    np.add.at(held, (dealt, y), 1)
    fewest = np.bincount(y) - held[:count].max(axis=0)
    if (scarce := (fewest == 0) | (held[:count].sum(axis=0) == 0)).any():
        raise InputError(
            f"Too few rows or clusters of {listing(np.array(classes)[scarce])} to both learn from "
            "and test on. Merge rare classes, or list them under --unknown."
        )
    for fold in range(count):
        rest = np.flatnonzero(dealt != fold)
        yield rest[thin(y[rest], fewest, rng)], np.flatnonzero(dealt == fold)


def _bootstrap(units: np.ndarray, resamples: int, rng: np.random.Generator) -> list[np.ndarray]:
    codes = np.unique(units, return_inverse=True)[1]
    count = codes.max() + 1
    times = (
        np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(resamples)
    )
    return [np.repeat(np.arange(len(codes), dtype=np.int32), each[codes]) for each in times]


def _figures(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """From things x samples, of which the first is the data itself."""
    lower, upper = pd.DataFrame(values[:, 1:].T).quantile([0.025, 0.975]).to_numpy()
    return {name: values[:, 0], f"{name}_lower": lower, f"{name}_upper": upper}


def _calibration(
    event: np.ndarray, chance: np.ndarray, samples: list[np.ndarray], name: str, label: str
) -> pd.DataFrame:
    found, which, rows = np.unique(BINS[1:-1].searchsorted(chance), False, True, True)
    totals = np.array(
        [[np.bincount(which[s], w, len(found)) for w in (event[s], None)] for s in samples]
    )
    with np.errstate(invalid="ignore"):
        observed = _figures("observed", (totals[:, 0] / totals[:, 1]).T)
    # A bin that holds one class only would resample to an interval of no width.
    reach = 1 - 0.025 ** (1 / rows)
    observed["observed_lower"] = np.minimum(observed["observed_lower"], 1 - reach)
    observed["observed_upper"] = np.maximum(observed["observed_upper"], reach)
    about = {"workflow": name, "class": label, "rows": rows}
    return pd.DataFrame(about | {"predicted": np.bincount(which, chance) / rows} | observed)


def _r2(fit: Fit, truth: pd.DataFrame) -> float:
    """Of the numbers hidden in training rows, each at its mean over the imputations."""
    filling = fit.filling
    if filling.imputer is None:
        return np.nan
    hidden = np.isnan(filling.values) & (filling.schema.levels == 0)
    return filling_r2(filling.read(truth)[:, filling.shown], filling.tables.mean(axis=0), hidden)
