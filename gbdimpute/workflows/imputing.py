"""`impute`: from some countries' rates to all countries'."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gbdimpute.engines.bayesian import Bayesian
from gbdimpute.engines.methods import Method, method_for
from gbdimpute.errors import InputError
from gbdimpute.inputs import Source
from gbdimpute.models.build import clusters_of
from gbdimpute.models.dataset import Dataset
from gbdimpute.models.recipes import DEFAULT, Recipe, as_recipe
from gbdimpute.outputs.estimates import FIRST_COLUMNS, estimates
from gbdimpute.outputs.fit import Fit
from gbdimpute.outputs.reasons import TIERS, balance, contributions, reasons
from gbdimpute.outputs.wording import SHORTCUTS
from gbdimpute.workflows.loading import Loaded, load
from gbdimpute.workflows.options import Options
from gbdimpute.workflows.record import record

if TYPE_CHECKING:
    import pymc as pm


def impute(data: Source, model: str | Path | Recipe = DEFAULT, **options: Any) -> Fit:
    """Estimate every country's rate, with 95% intervals and joint draws.

    `data` is a file or a DataFrame. `model` is `gp`, one of the `median`, `random` and `mixed` of
    McDonald et al. (2015), or a recipe. The options are those of `gbdimpute.Options`.

    >>> import gbdimpute as gi
    >>> fit = gi.impute(gi.example("tuberculosis"), "random", per=100_000)
    >>> len(fit.countries)
    194
    """
    return fitted(*set_up(data, model, Options.of(options)))


def pymc_model(data: Source, model: str | Path | Recipe = DEFAULT, **options: Any) -> pm.Model:
    """The `pm.Model` that `impute` samples with `engine="pymc"`, to inspect or extend."""
    from gbdimpute.engines.pymc_model import to_pymc

    method = set_up(data, model, Options.of(options))[0]
    if not isinstance(method, Bayesian):
        raise InputError(f"{method.recipe.label} is not a Bayesian model, so it has no PyMC form.")
    return to_pymc(method.model)


def set_up(
    data: Source, model: str | Path | Recipe, options: Options
) -> tuple[Method, Loaded, dict[str, Any]]:
    recipe = options.applied_to(as_recipe(model))
    loaded = load(data, options, [recipe])
    method = method_for(recipe, loaded.data, options.seed, options.engine)
    return method, loaded, record("impute", data, options, [recipe], loaded)


def fitted(method: Method, loaded: Loaded, run: dict[str, Any]) -> Fit:
    data, recipe, units = loaded.data, method.recipe, loaded.units.table
    # The matrices are small: more threads only wait for each other, and change the last digits.
    with threadpool_limits(1):
        posterior = method.fit()
        explanation = method.explain(posterior)
    table, draws = estimates(data, posterior, keep_reported=recipe.keep_reported)
    draws = draws.take(_own_order(data, draws.shape[1]), axis=1)
    countries, samples = _with_all_units(table.join(reasons(data, explanation)), draws, loaded)
    per = run["per"] or np.nan
    for end in ("median", "lower", "upper"):
        countries[f"cases_{end}"] = countries[end] * countries["denominator"] / per

    notes = list(run["notes"])
    if recipe.interval in SHORTCUTS:
        notes.append(
            f"These are {SHORTCUTS[recipe.interval]}, as published, and are too narrow for a "
            "country. `validate` measures by how much."
        )
    is_fixed = countries["fixed"] & (countries["status"] == "observed")
    if fixed := countries["iso3"][is_fixed].nunique():
        notes.append(
            f"{fixed} countries' figures come with no error and stay fixed, in the totals too."
        )
    model = {
        **described(method),
        "covariates": explanation.covariates,
        "priors": method.model.priors() if isinstance(method, Bayesian) else {},
        "diagnostics": posterior.diagnostics,
        "notes": notes,
    }
    return Fit(
        countries=countries,
        samples=samples,
        units=units,
        evidence=data.rows,
        ledger=loaded.ledger,
        decisions=pd.concat([loaded.decisions, method.decisions()], ignore_index=True),
        contributions=contributions(data, explanation, table, posterior.quantiles.median),
        balance=balance(data),
        posterior=posterior.parameters,
        run=run | model,
    )


def described(method: Method) -> dict[str, Any]:
    recipe = method.recipe
    clusters = list(clusters_of(recipe, method.data))
    return {"model": recipe.label, "method": recipe.method, "clusters": clusters}


def _own_order(data: Dataset, count: int) -> np.ndarray:
    """Diseases fitted with one seed share random numbers, yet users add them draw by draw."""
    ranks = np.argsort(data.observations.value, kind="stable")
    return np.random.default_rng([*data.row_unit[ranks][:1000], len(ranks)]).permutation(count)


def _with_all_units(
    table: pd.DataFrame, draws: np.ndarray, loaded: Loaded
) -> tuple[pd.DataFrame, np.ndarray]:
    """Add the disease-free countries as exact zeros, and each country's name and size."""
    units = loaded.units.table
    index = pd.MultiIndex.from_product([units.index, loaded.data.years], names=["iso3", "year"])
    free = {
        **dict.fromkeys(["median", "mean", "lower", "upper"], 0.0),
        **dict.fromkeys(["tail_driven", "extrapolated"], False),
        **dict.fromkeys(["borrows_from", "outside_data"], ""),
        **{"status": "disease_free", "tier": TIERS[-1], "fixed": True},
    }
    countries = table.set_index(["iso3", "year"])
    if len(absent := index.difference(countries.index)):
        countries = pd.concat([countries, pd.DataFrame(free, absent)]).loc[index]
    countries = countries.reset_index()
    countries["country"] = countries["iso3"].map(units["country"])
    countries["denominator"] = loaded.denominators.to_numpy(float).ravel()
    # Each country's draws lie together in memory, which is how totals read them.
    samples = np.zeros((len(countries), draws.shape[1]))
    samples[countries["status"] != "disease_free"] = draws
    return countries[FIRST_COLUMNS + list(countries.columns.drop(FIRST_COLUMNS))], samples.T
