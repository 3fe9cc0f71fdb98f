"""Synthetic evidence for the tests, drawn from a known hierarchical model."""

import numpy as np
import pandas as pd

from gbdimpute import reference
from gbdimpute.engines.methods import method_for
from gbdimpute.models.recipes import as_recipe
from gbdimpute.workflows.loading import load
from gbdimpute.workflows.options import Options

MEMBERS = reference.members()


def covariates(count=6, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(194, count)), columns=[f"x{j}" for j in range(count)])
    return table.assign(iso3=MEMBERS.index)


def true_log_rates(seed=0):
    rng = np.random.default_rng([seed, 1])
    cluster = pd.factorize(MEMBERS["who_subregion"])[0]
    x = covariates()
    effects = rng.normal(0, 0.8, 14)[cluster] + rng.normal(0, 0.5, 194)
    return pd.Series((2 + 0.7 * x["x0"] - 0.5 * x["x1"] + effects).to_numpy(), MEMBERS.index)


def evidence(kind="exact", countries=40, seed=0):
    """One of exact, bounds, counts, zeros, binomial, studies and panel."""
    rng = np.random.default_rng([seed, 2])
    truth = true_log_rates(seed).iloc[np.sort(rng.choice(194, countries, replace=False))]
    table = pd.DataFrame({"iso3": truth.index, "year": 2010, "value": np.exp(truth.to_numpy())})
    if kind == "bounds":
        spread = np.exp(rng.uniform(0.1, 1, countries))
        return table.assign(lower=table["value"] / spread, upper=table["value"] * spread**1.2)
    if kind in ("counts", "binomial"):
        size = np.round(10 ** rng.uniform(3, 5.5, countries))
        cases = rng.poisson(table["value"] * size / 1e5)
        if kind == "binomial":
            size = np.ceil(size / 1000)
            cases = rng.binomial(size.astype(int), table["value"] / (table["value"] + 30))
        return table.drop(columns="value").assign(cases=cases, denominator=size)
    if kind == "zeros":
        return table.assign(
            value=table["value"].where(table["value"] > table["value"].quantile(0.3), 0)
        )
    if kind == "studies":
        table = table.loc[table.index.repeat(rng.integers(1, 5, countries))].reset_index(drop=True)
        study = table["iso3"] + rng.integers(0, 2, len(table)).astype(str)
        test, log_se = (
            rng.choice(["pcr", "culture"], len(table)),
            rng.uniform(0.05, 0.5, len(table)),
        )
        noise = rng.normal(0, 0.3, len(table))[pd.factorize(study)[0]] + rng.normal(0, log_se)
        value = table["value"] * np.exp(noise - 0.7 * (test == "culture"))
        year = rng.integers(2006, 2011, len(table))
        return table.assign(value=value, study=study, test=test, log_se=log_se, year=year)
    if kind == "panel":
        table = table.drop(columns="year").merge(pd.DataFrame({"year": range(2005, 2011)}), "cross")
        slope = np.repeat(rng.normal(-0.05, 0.03, countries), 6)
        table["value"] *= np.exp(slope * (table["year"] - 2010) + rng.normal(0, 0.1, len(table)))
        return table[rng.random(len(table)) < 0.8].reset_index(drop=True)
    return table


def options(kind):
    extra = {
        "counts": {"per": 100_000},
        "binomial": {"proportion": True},
        "studies": {"adjust": {"test": "pcr"}},
    }
    return {"covariates": covariates()} | extra.get(kind, {})


def method(model, table, **given):
    settings = Options.of(given)
    recipe = settings.applied_to(as_recipe(model))
    return method_for(recipe, load(table, settings, [recipe]).data, settings.seed, settings.engine)


def method_on(model, kind="exact", countries=40, seed=0, **given):
    return method(model, evidence(kind, countries, seed), **options(kind) | given)


def gap(found, expected):
    """The largest difference in a median or a bound, in predictive SDs."""
    pairs = [(getattr(found, end), getattr(expected, end)) for end in ("lower", "median", "upper")]
    return max((np.abs(a - b) / np.maximum(expected.sd, 1e-3)).max() for a, b in pairs)
