"""The terms of `gp`: every way in which two units can be alike, shrunk rather than selected.

No term looks at the outcome. The weights were chosen on half of the benchmark's outcomes and
confirmed on the other half (docs/accuracy.md).
"""

from dataclasses import replace

import numpy as np

from gbdimpute.arrays import Floats
from gbdimpute.models import kernels
from gbdimpute.models.dataset import Dataset
from gbdimpute.models.description import Term
from gbdimpute.models.priors import Prior

STANDARD_CLUSTERS = {"who_subregion": 0.3, "gbd_region": 0.2, "gems_cluster": 0.2}
_OWN_CLUSTERS = 0.6
# Rates are less predictable where surveillance is thinner.
_INCOME_VARIANCE = {"low": 4.0, "lower middle": 2.0, "upper middle": 1.0, "high": 0.25}
# Above 1, the covariates' leading components count for more than their share of variance.
_TEMPER = 1.25


def likeness_terms(data: Dataset, clusters: tuple[str, ...]) -> list[Term]:
    """Over units: those that the units' columns and the covariates allow."""
    units, everyone = data.units, np.arange(len(data.units))

    def share(weight: float) -> Prior:
        return Prior("share", (weight,))

    def shared(name: str, weight: float, factor: Floats) -> Term:
        return Term(name, share(weight), np.zeros_like(everyone), everyone, factor)

    def own(name: str, weight: float, variance: Floats) -> Term:
        return Term(
            name, share(weight), everyone, everyone, np.sqrt(variance / variance.mean())[:, None]
        )

    each = _OWN_CLUSTERS / max(len(set(clusters) - set(STANDARD_CLUSTERS)), 1) ** 0.5
    terms = [
        Term.indicator(name, share(STANDARD_CLUSTERS.get(name, each)), data.codes(name))
        for name in clusters
        if name != "world"
    ]
    alike = np.ones(1)
    if data.covariate_values.shape[2]:
        axes, spreads, _ = np.linalg.svd(unit_covariates(data), full_matrices=False)
        scores = axes * spreads**_TEMPER
        scores /= np.sqrt((scores**2).sum(axis=1).mean()) + 1e-12
        alike = np.exp(-(kernels.distances(scores) ** 2) / 2)
        terms.append(shared("covariates_linear", 0.6, scores))
        terms.append(shared("covariates_nonlinear", 0.8, kernels.factor(alike)))
    if (place := _complete(data, "latitude", "longitude")) is not None:
        distance = kernels.distances(kernels.on_sphere(*place.T))
        # In the units' own mean distance, so that districts and countries get the same model.
        distance /= 0.9 * distance.mean() + 1e-12
        terms.append(shared("nearby", 0.5, kernels.factor(alike * np.exp(-2 * distance))))
        terms.append(shared("distant", 0.5, kernels.factor(np.exp(-distance))))
    if "income_group" in units and units["income_group"].isin(_INCOME_VARIANCE).all():
        terms.append(
            own("country_poorer", 0.3, units["income_group"].map(_INCOME_VARIANCE).to_numpy(float))
        )
    if (size := _complete(data, "population")) is not None:
        terms.append(own("country_smaller", 0.35, np.maximum(size[:, 0], 1) ** -0.5))
    terms.append(Term.indicator("country", share(0.45), everyone))
    total = np.linalg.norm([term.prior.parameters for term in terms])
    return [replace(term, prior=share(float(term.prior.parameters[0] / total))) for term in terms]


def unit_covariates(data: Dataset) -> Floats:
    """Each unit's mean over the years, standardised, with extremes pulled in to 3 SDs."""
    return _standardised(np.clip(_standardised(data.covariate_values.mean(axis=1)), -3, 3))


def _standardised(values: Floats) -> Floats:
    spread = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(spread > 1e-9, spread, np.inf)


def _complete(data: Dataset, *columns: str) -> Floats | None:
    table = data.units.reindex(columns=columns)
    return table.to_numpy(float) if table.notna().all(axis=None) else None
