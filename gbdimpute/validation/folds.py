"""The ways of holding countries out. All of a country's rows always go together."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gbdimpute.arrays import Ints, Mask
from gbdimpute.engines.bayesian import Bayesian
from gbdimpute.engines.methods import Method
from gbdimpute.engines.quantiles import SCORES, Quantiles
from gbdimpute.models.dataset import FEWEST_POSITIVE, FEWEST_UNITS, Dataset
from gbdimpute.progress import track
from gbdimpute.validation.scoring import absolute_errors, score_rows
from gbdimpute.validation.summaries import mean_scores

POORER = ("low", "lower middle")
CURVE_STEP, CURVE_SMALLEST = 5, 15


def leave_one_out(method: Method, seed: int) -> pd.DataFrame:
    return _scored(method, method.data.row_unit, method.leave_one_out(), seed)


def held_out(method: Method, fold: Ints, seed: int) -> pd.DataFrame:
    """Refit for each fold of rows. Rows in a negative fold only ever train."""
    values = np.empty((len(fold), len(SCORES)))
    for each in np.unique(fold[fold >= 0]):
        values[fold == each] = method.predict(fold == each, rough=True).values
    return _scored(method, fold, Quantiles(values[fold >= 0]), seed)


def _scored(method: Method, fold: Ints, predicted: Quantiles, seed: int) -> pd.DataFrame:
    table = score_rows(method.data, fold, predicted, seed)
    table.insert(0, "model", method.recipe.label)
    return table


def stress_tests(methods: Sequence[Method], seed: int) -> pd.DataFrame:
    """Scores with a whole region missing, and with the poorer countries missing."""
    designs = _stress_designs(methods[0].data) if methods else {}
    jobs = [(name, method) for name in designs for method in methods]
    tables = [
        held_out(method, designs[name], seed).assign(held_out=name)
        for name, method in track(jobs, "Holding out regions and poorer countries")
    ]
    if not tables:
        return pd.DataFrame(columns=["held_out", "model", "n", "coverage", "mae_log"])
    return mean_scores(pd.concat(tables), ["held_out", "model"])


def _stress_designs(data: Dataset) -> dict[str, Ints]:
    designs = {}
    if data.hierarchy:
        designs["region"] = data.codes(data.hierarchy[0])[data.row_unit]
    if "income_group" in data.units:
        is_poorer = data.units["income_group"].isin(POORER).to_numpy()
        designs["poorer"] = np.where(is_poorer[data.row_unit], 0, -1)
    for fold in designs.values():
        for each in np.unique(fold):
            if not _can_train(data, fold != each):
                fold[fold == each] = -1
    return {name: fold for name, fold in designs.items() if fold.max() >= 0}


def selection_frequency(methods: Sequence[Method]) -> pd.DataFrame:
    """The share of leave-one-out folds in which each covariate was chosen."""
    rows = []
    for method in methods:
        if isinstance(method, Bayesian) and method.recipe.method == "mixed":
            units, final = method.data.row_unit, method.selected(method.no_rows)
            folds = [method.selected(units == unit) for unit in np.unique(units)]
            counts = Counter(dict.fromkeys(final, 0))
            counts.update(name for fold in folds for name in fold)
            rows += [
                (method.recipe.label, name, count / len(folds), name in final)
                for name, count in counts.most_common()
            ]
    return pd.DataFrame(rows, columns=["model", "covariate", "share_of_folds", "in_final_model"])


def learning_curve(method: Method, samples: int, seed: int) -> pd.DataFrame:
    """The paper's database-size experiment: fit to random subsets and predict the countries left.

    The bounds hold 95% of the samples' mean errors.
    """
    data, rng = method.data, np.random.default_rng(seed)
    units = np.unique(data.row_unit)
    sizes = range(CURVE_SMALLEST, len(units) - 2, CURVE_STEP)
    rows = []
    for size in track(sizes, "Database size"):
        errors = []
        for _ in range(samples):
            hidden = ~np.isin(data.row_unit, rng.choice(units, size, replace=False))
            if _can_train(data, ~hidden):
                errors.append(_mean_errors(method, hidden))
        if errors:
            summary = np.vstack([np.mean(errors, 0), np.quantile(errors, [0.025, 0.975], 0)])
            rows.append((method.recipe.label, size, len(errors), *summary.T.ravel()))
    names = [f"mae_{scale}{end}" for scale in ("rate", "log") for end in ("", "_lower", "_upper")]
    return pd.DataFrame(rows, columns=["model", "countries", "samples", *names])


def _mean_errors(method: Method, hidden: Mask) -> list[float]:
    unit = method.data.row_unit[hidden]
    weight = 1 / np.bincount(unit)[unit]
    errors = absolute_errors(method.data, hidden, method.predict(hidden, rough=True).median)
    return [float(np.average(error, weights=weight)) for error in errors]


def _can_train(data: Dataset, rows: Mask) -> bool:
    positive = np.unique(data.row_unit[rows & data.observations.is_positive])
    return len(np.unique(data.row_unit[rows])) >= FEWEST_UNITS and len(positive) >= FEWEST_POSITIVE
