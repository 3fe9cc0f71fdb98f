"""Simulation-based calibration of `marginal` for each likelihood (Talts et al. 2018).

python benchmarks/calibration.py [RUNS]

Parameters come from fixed proper priors and synthetic data from the model. If the posterior is
right, the posterior CDF at each true value is uniform.
"""

import sys
from dataclasses import replace
from unittest import mock

import numpy as np
from scipy import stats
from scipy.special import expit, ndtr

from gbdimpute.engines import marginal
from gbdimpute.engines.integration import ROUGH, Precision
from gbdimpute.models.description import Model, Term
from gbdimpute.models.likelihood import Kind, Observations
from gbdimpute.models.links import Link
from gbdimpute.models.priors import Prior

LIKELIHOODS = ("exact", "known errors", "poisson", "binomial", "censored", "studies")
UNITS, OBSERVED, CLUSTERS = 20, 16, 5
SD = Prior("half_normal", (0.8,))


def rows_of(likelihood, truth, rng):
    size, zeros = len(truth), np.zeros(len(truth))
    rows = Observations(Link(), zeros.astype(int), truth, zeros, zeros, zeros + 1, zeros > 0)
    if likelihood in ("known errors", "studies"):
        error = rng.uniform(0.1, 0.8, size)
        return replace(rows, value=rng.normal(truth, error), variance=error**2)
    if likelihood == "censored":
        return replace(
            rows, kind=np.where(truth < -0.4, Kind.BELOW, 0), value=np.maximum(truth, -0.4)
        )
    if likelihood == "exact":
        return rows
    exposure = rng.choice([1.0, 3.0, 10.0, 50.0], size)
    rows = replace(rows, kind=rows.kind + Kind.COUNT, exposure=exposure)
    if likelihood == "poisson":
        cases = rng.poisson(exposure * np.exp(truth)).astype(float)
        return replace(rows, cases=cases, value=np.log(np.maximum(cases, 0.5) / exposure))
    cases = rng.binomial(exposure.astype(int), expit(truth)).astype(float)
    value = np.log(np.maximum(cases, 0.5) / np.maximum(exposure - cases, 0.5))
    return replace(rows, link=Link(1.0), cases=cases, value=value)


def levels(likelihood, seed):
    """The posterior CDF at the true values of one simulated data set."""
    rng, units = np.random.default_rng(seed), np.arange(UNITS)
    cluster = units % CLUSTERS
    sds = np.abs(rng.normal(0, SD.parameters[0], 3))
    truth = rng.normal() + rng.normal(0, sds[0], CLUSTERS)[cluster] + rng.normal(0, sds[1], UNITS)
    cell, study_terms = units[:OBSERVED], ()
    shown = truth[cell]
    if likelihood == "studies":
        cell = np.repeat(cell, 3)
        study = 2 * cell + np.tile([0, 0, 1], OBSERVED)
        study_terms = (Term.indicator("study", SD, study),)
        shown = truth[cell] + rng.normal(0, sds[2], 2 * OBSERVED)[study]
    model = Model(
        unit=units,
        design=np.ones((UNITS, 1)),
        coefficients={"intercept": Prior("normal", (0.0, 1.0))},
        active=np.ones(1, bool),
        terms=(Term.indicator("cluster", SD, cluster), Term.indicator("country", SD, units)),
        study_terms=study_terms,
        cell=cell,
        observations=rows_of(likelihood, shown, rng),
        targets=units,
    )
    # Fewer points than usual: the noise that this adds can only make the test harder to pass.
    with mock.patch.object(Precision, "of", return_value=ROUGH):
        posterior = marginal.fit(model, seed)
    cdf = ndtr(posterior.quantiles.score(truth[:, None])[:, 0])
    uncertain = np.flatnonzero(posterior.quantiles.sd[:OBSERVED] > 1e-4)
    total = np.exp(posterior.draws[:, OBSERVED:]).sum(axis=1)
    return {
        "imputed": cdf[-1],
        "observed": cdf[uncertain[0]] if len(uncertain) else np.nan,
        "total": np.mean(total < np.exp(truth[OBSERVED:]).sum()),
        "sd_country": np.mean(posterior.parameters["sd_country"] < sds[1]),
    }


def uniformity(likelihood, runs):
    """By quantity: the Kolmogorov-Smirnov p-value and the 95% interval's coverage."""
    # Each likelihood has its own data sets, so that their tests are independent.
    found = [levels(likelihood, 100_000 * LIKELIHOODS.index(likelihood) + k) for k in range(runs)]
    result = {}
    for name in found[0]:
        values = np.array([each[name] for each in found])
        if len(values := values[np.isfinite(values)]):
            result[name] = (
                stats.kstest(values, "uniform").pvalue,
                np.mean(np.abs(values - 0.5) < 0.475),
            )
    return result


if __name__ == "__main__":
    for likelihood in LIKELIHOODS:
        result = uniformity(likelihood, int(sys.argv[1]) if len(sys.argv) > 1 else 200)
        print(likelihood, *(f"| {k}: p {p:.3f}, covers {c:.3f}" for k, (p, c) in result.items()))
