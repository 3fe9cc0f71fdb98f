"""Why a target has its estimate: whose data it leans on, and what each term adds."""

from dataclasses import dataclass

import numpy as np

from gbdimpute.arrays import Floats
from gbdimpute.engines.layout import Layout
from gbdimpute.engines.posterior import Posterior
from gbdimpute.engines.sites import Sites
from gbdimpute.models.description import Model


@dataclass(frozen=True)
class Explanation:
    """The sources of each target's estimate.

    Attributes:
        weights: Targets x units: how far a target moves when a unit's rows all move by one.
        parts: By term or coefficient, its share of each target on the link scale.
        covariates: Those that the model uses.
    """

    weights: Floats
    parts: dict[str, Floats]
    covariates: list[str]


def explain(model: Model, posterior: Posterior, covariates: list[str]) -> Explanation:
    """At the posterior medians of the SDs, where an estimate is a weighted sum of the rows."""
    sds = np.array([np.median(posterior.parameters[f"sd_{t.name}"]) for t in model.all_terms])
    layout = Layout(model)
    fit = Sites.start(model.observations).settled(layout, sds, tolerance=0.1).condition(layout, sds)
    membership = model.row_unit[:, None] == np.arange(model.unit.max() + 1)
    terms, fixed = fit.parts()
    parts = dict(zip(model.active_coefficients, fixed.T, strict=True))
    parts |= {term.name: part for term, part in zip(model.terms, terms.T, strict=True)}
    return Explanation(fit.respond(membership.astype(float)), parts, covariates)
