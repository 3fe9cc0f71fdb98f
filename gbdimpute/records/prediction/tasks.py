"""Prediction and measurement error as tasks of the simulation harness."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gbdimpute.filling.checks import require_columns
from gbdimpute.records.hiding import Scenario
from gbdimpute.records.measurement.design import MeasurementError
from gbdimpute.records.prediction.metrics import SCORES
from gbdimpute.records.prediction.synthetic import synthetic_clinic, synthetic_myopia
from gbdimpute.records.prediction.workflow import choose_workflow, takes_delta
from gbdimpute.records.simulation import Trial

if TYPE_CHECKING:
    from gbdimpute.records.studies import Contest

_KEPT = [*SCORES, "filling_r2", "fill_seconds", "fit_seconds", "row_seconds"]


def predicting(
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
    from gbdimpute.records.prediction.comparison import compare
    from gbdimpute.records.studies import Contest  # which imports this module

    require_columns(frame, [outcome, *reserved])
    described = None if error is None else MeasurementError(**error)
    further = Scenario(**also_hide or {})
    corrects = {name: choose_workflow(name).fill == "compatible" for name in methods}

    def run(name: str, trial: Trial) -> list[dict]:
        hidden = further.hide(trial.complete, [trial.seed, 1]).isna()  # type: ignore[arg-type]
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


MORE_SYNTHETIC: dict[str, Callable[..., pd.DataFrame]] = {
    "clinic": synthetic_clinic,
    "myopia": partial(synthetic_myopia, rows=150_000),
}
