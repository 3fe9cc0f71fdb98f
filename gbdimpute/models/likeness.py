"""The terms of `gp`: every way in which two units can be alike, none of them selected."""

import numpy as np

from gbdimpute.arrays import Floats
from gbdimpute.models import kernels
from gbdimpute.models.dataset import Dataset
from gbdimpute.models.description import Term
from gbdimpute.models.priors import Prior


def likeness_terms(data: Dataset, clusters: tuple[str, ...]) -> list[Term]:
    """Over units."""
    everyone = np.arange(len(data.units))
    share = Prior("share", (7**-0.5,))

    def term(name: str, factor: Floats) -> Term:
        return Term(name, share, np.zeros_like(everyone), everyone, factor)

    terms = [Term.indicator(name, share, data.codes(name)) for name in clusters]
    if {"latitude", "longitude"} <= set(data.units):
        distance = kernels.chord_km(*data.units[["latitude", "longitude"]].to_numpy(float).T)
        terms.append(term("nearby", kernels.factor(np.exp(-distance / 1500))))
        terms.append(term("distant", kernels.factor(np.exp(-distance / 6000))))
    if data.covariate_values.shape[2]:
        scores = kernels.normal_scores(data.covariate_values.mean(axis=1))
        scores /= np.sqrt(scores.shape[1])
        terms.append(term("covariates_linear", scores))
        nonlinear = np.exp(-(kernels.distances(scores) ** 2) / 2)
        terms.append(term("covariates_nonlinear", kernels.factor(nonlinear)))
    return [*terms, Term.indicator("country", Prior("share", (0.7,)), everyone)]
