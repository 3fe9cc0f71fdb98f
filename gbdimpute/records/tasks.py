"""The methods of this package as contestants in a simulation."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from gbdimpute.filling.checks import require_columns
from gbdimpute.filling.methods import make_imputer
from gbdimpute.records.associations import associate
from gbdimpute.records.cases import read_cases
from gbdimpute.records.estimators import complete_case
from gbdimpute.records.hiding import Scenario
from gbdimpute.records.measurement.design import MeasurementError
from gbdimpute.records.nuisance import Settings
from gbdimpute.records.prediction.comparison import compare
from gbdimpute.records.prediction.workflow import choose_workflow, takes_delta
from gbdimpute.records.rates import choose_method
from gbdimpute.records.scores import SCORES, auc, cell_errors, f1
from gbdimpute.records.simulation import Method, Source, Trial

_KEPT = [*SCORES, "filling_r2", "fill_seconds", "fit_seconds", "row_seconds"]


@dataclass(frozen=True)
class Contest:
    """What a task hands to `simulate`."""

    source: Source
    methods: Mapping[str, Method]
    resample: bool
    notes: Sequence[str] = ()


def _population(frame: pd.DataFrame, outcome: str, roles: dict) -> tuple[pd.DataFrame, list[str]]:
    """The rows with a known outcome, which is recoded so that every resample reads the same."""
    y = read_cases(frame, outcome, **roles).y
    for key in ("event", "non_event", "unknown"):
        roles.pop(key, None)
    lost = np.isnan(y).sum()
    notes = [f"The {lost:,} rows whose outcome is really unknown take no part."] if lost else []
    return frame.assign(**{outcome: y})[~np.isnan(y)], notes


def _estimating(frame: pd.DataFrame, methods: Sequence[str], outcome: str, **roles: Any) -> Contest:
    given = {item.name: roles.pop(item.name) for item in fields(Settings) if item.name in roles}
    frame, notes = _population(frame, outcome, roles)
    truth = complete_case(read_cases(frame, outcome, **roles), Settings()).rows[0]["estimate"]

    def run(name: str, trial: Trial) -> dict:
        cases = read_cases(trial.holed, outcome, **roles)
        figures = choose_method(name, replace(Settings(**given), seed=trial.seed))(cases)
        row = figures.rows[0]
        scores = {key: row[key] for key in ("estimate", "lower", "upper", "bounded") if key in row}
        # Resampling makes twins, and a row whose twin is known would be too easy to classify.
        origin = trial.origin[cases.modelled]
        tested = ~np.isin(origin, origin[cases.known])
        if figures.risk is not None and tested.any():
            y = trial.complete[outcome].to_numpy()[cases.modelled][tested]
            called = figures.risk > 0.5 if figures.called is None else figures.called
            scores |= {"auc": auc(y, figures.risk[tested]), "f1": f1(y, called[tested])}
        return scores | {"truth": truth}

    for name in methods:
        choose_method(name, Settings(**given))
    return Contest(frame, {name: partial(run, name) for name in methods}, True, notes)


def _associating(
    frame: pd.DataFrame, methods: Sequence[str], outcome: str, terms: Sequence[str], **options: Any
) -> Contest:
    given = {key: options.pop(key) for key in ("learner", "tune", "m") if key in options}
    frame, notes = _population(frame, outcome, options)
    fit: Callable = partial(associate, outcome=outcome, terms=terms, **given, **options)
    truth = fit(frame, methods=["complete-case"]).table.set_index("term").estimate

    def run(name: str, trial: Trial) -> list[dict]:
        table = fit(trial.holed, methods=[name], seed=trial.seed).table
        table = table.assign(target=table.term, truth=table.term.map(truth))
        return table[["target", "estimate", "lower", "upper", "truth"]].to_dict("records")

    return Contest(frame, {name: partial(run, name) for name in methods}, True, notes)


def _filling(frame: pd.DataFrame, methods: Sequence[str], **options: Any) -> Contest:
    def run(name: str, trial: Trial) -> dict:
        imputer = make_imputer(name, seed=trial.seed, **options).fit(trial.holed)
        tables, schema = list(imputer.draws()), imputer.schema_
        scores = cell_errors(trial.complete, trial.holed, tables)
        truth = schema.indicators(schema.encode(trial.complete))
        hidden = (np.isnan(schema.indicators(imputer.values_)) & ~np.isnan(truth)).any(axis=0)
        if not hidden.any():
            return scores
        errors = [
            np.nanmean(schema.indicators(t) - truth, axis=0)[hidden] for t in imputer.complete()
        ]
        error, m = abs(np.mean(errors, axis=0)), len(errors)
        scores["mean_error"] = (error / np.nanstd(truth[:, hidden], axis=0)).mean()
        if m > 1:
            # The table is the population, so only imputation varies (Vink and van Buuren 2014).
            margin = stdtrit(m - 1, 0.975) * np.sqrt(1 + 1 / m) * np.std(errors, axis=0, ddof=1)
            scores["coverage"] = (error <= margin).mean()
        return scores

    for name in methods:
        make_imputer(name, **options)
    return Contest(frame, {name: partial(run, name) for name in methods}, False)


def _predicting(
    frame: pd.DataFrame,
    methods: Sequence[str],
    outcome: str,
    rows: int | None = None,
    also_hide: Mapping[str, Any] | None = None,
    error: Mapping[str, Any] | None = None,
    reserved: Sequence[str] = (),
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    **options: Any,
) -> Contest:
    """Run `compare` in each repeat, on a sample of `rows` if that is given.

    `also_hide` is a second scenario on top of each. Only workflows that correct the `error` see
    the `reserved` columns. Each of the `variants` changes some options, and is scored apart.
    """
    require_columns(frame, [outcome, *reserved])
    described = None if error is None else MeasurementError(**error)
    further = Scenario(**also_hide or {})
    corrects = {name: choose_workflow(name).fill == "compatible" for name in methods}

    def run(name: str, trial: Trial) -> list[dict]:
        hidden = further.hide(trial.complete, trial.seed).isna()
        holed, results = trial.holed.mask(hidden), []
        for target, changes in (variants or {"": {}}).items():
            own = {**options, **changes, "seed": trial.seed, "resamples": 0}
            if not takes_delta(name):
                own.pop("delta", None)
            if corrects[name]:
                own["error"] = described
            table = holed if corrects[name] else holed.drop(columns=list(reserved))
            truth = trial.complete
            if described is not None:
                # The simulation knows the true value, and no workflow may.
                table, truth = described.without_truth(table), described.without_truth(truth)
            scores = compare(table, outcome, [name], complete=truth, **own).table[_KEPT]
            results.append(scores.iloc[0].to_dict() | ({"target": target} if variants else {}))
        return results

    def sample(rng: np.random.Generator) -> pd.DataFrame:
        return frame.sample(min(rows or len(frame), len(frame)), random_state=rng)

    # No resampling: a row's twin in training would give its class away.
    return Contest(sample, {name: partial(run, name) for name in methods}, False)


# A task takes the table, the methods' names and a recipe's options.
TASKS: dict[str, Callable[..., Contest]] = {
    "estimate": _estimating,
    "associate": _associating,
    "fill": _filling,
    "predict": _predicting,
}
