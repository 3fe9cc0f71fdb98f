"""The benchmark outcomes of a data folder, as the scripts here share them.

The folder holds `covariates.csv` (iso3, year and one column per indicator) and `outcomes/`, with
one CSV per outcome and an `index.csv` of name, year, per, kind and leaking_covariates.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from gbdimpute.engines.methods import method_for
from gbdimpute.models.recipes import as_recipe
from gbdimpute.workflows.loading import load
from gbdimpute.workflows.options import Options


def index(folder):
    return pd.read_csv(Path(folder, "outcomes", "index.csv")).fillna({"leaking_covariates": ""})


def positive_values(folder, outcome):
    table = pd.read_csv(Path(folder, "outcomes", f"{outcome}.csv"))
    return table.loc[table["value"] > 0, ["iso3", "year", "value"]]


def covariates(folder, entry, source="folder"):
    """The folder's covariates without those that leak this outcome; or `starter`, or `none`."""
    if source != "folder":
        return source
    table = pd.read_csv(Path(folder, "covariates.csv"))
    return table.drop(columns=entry.leaking_covariates.split(";"), errors="ignore")


def methods(data, models, **options):
    """Each model ready to fit, on one shared data set."""
    settings = Options.of(options)
    recipes = [settings.applied_to(as_recipe(model)) for model in models]
    dataset = load(data, settings, recipes).data
    return [method_for(recipe, dataset, settings.seed, settings.engine) for recipe in recipes]


def geometric_mean(values):
    return float(np.exp(np.log(values).mean()))
