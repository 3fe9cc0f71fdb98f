"""The operations that every method offers to the layers above."""

from typing import Protocol

import pandas as pd

from gbdimpute.arrays import Mask
from gbdimpute.engines.bayesian import Bayesian
from gbdimpute.engines.explanation import Explanation
from gbdimpute.engines.median import ClusterMedian
from gbdimpute.engines.posterior import Posterior
from gbdimpute.engines.quantiles import Quantiles
from gbdimpute.engines.stack import Stack
from gbdimpute.models.dataset import Dataset
from gbdimpute.models.recipes import Recipe

ENGINES = ("marginal", "pymc")


class Method(Protocol):
    @property
    def recipe(self) -> Recipe: ...

    @property
    def data(self) -> Dataset: ...

    def fit(self) -> Posterior:
        """Every unit in every year to estimate, from all rows."""

    def predict(self, rows: Mask, *, rough: bool = False) -> Quantiles:
        """These rows, from a fresh fit to the others. `rough` is enough for a mean of scores."""

    def leave_one_out(self) -> Quantiles:
        """Every row, as `predict` gives it without any of its unit's rows."""

    def decisions(self) -> pd.DataFrame:
        """What the fit to all rows chose by itself."""

    def explain(self, posterior: Posterior) -> Explanation:
        """Where each target's estimate comes from."""


def method_for(recipe: Recipe, data: Dataset, seed: int, engine: str | None = None) -> Method:
    if recipe.method == "median":
        return ClusterMedian(recipe, data, seed)
    return (Stack if recipe.method == "stack" else Bayesian)(recipe, data, seed, engine)
