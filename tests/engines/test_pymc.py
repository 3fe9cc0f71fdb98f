"""The sampler as the referee of `marginal`, and its refusal to export a bad fit."""

import numpy as np
import pytest
from synthetic import evidence, gap, method, method_on, options

import gbdimpute as gi
from gbdimpute.engines import marginal
from gbdimpute.engines.integration import AIM

pytestmark = pytest.mark.sampling


def counts_and_zeros():
    """Poisson rows, exact values and bare zeros in one table."""
    table = evidence("counts", countries=30)
    table["value"] = table["cases"] / table["denominator"] * 1e5
    table.loc[::2, ["cases", "denominator"]] = np.nan
    return table


@pytest.mark.parametrize("model", ["random", "gp"])
def test_the_engines_agree_on_counts_and_zeros(model):
    sampled, fast = (
        method(model, counts_and_zeros(), engine=engine, **options("counts")).fit()
        for engine in ("pymc", "marginal")
    )
    is_uncertain = fast.quantiles.sd > 0.01
    effective = min(sampled.diagnostics["ess_bulk"], sampled.diagnostics["ess_tail"])
    error = np.hypot(2.67 / np.sqrt(effective), AIM)  # the SE of a 2.5% point, in SDs
    assert gap(sampled.quantiles[is_uncertain], fast.quantiles[is_uncertain]) < 3 * error


def test_a_bad_fit_is_retried_and_then_refused(monkeypatch):
    from gbdimpute.engines import pymc

    monkeypatch.setattr(pymc, "ATTEMPTS", ((5, 10, 0.8), (5, 20, 0.8)))
    with pytest.raises(gi.FitError, match="failed its checks in 2 attempts"):
        gi.impute(evidence(), "random", engine="pymc")


def test_pymc_takes_over_when_the_fast_path_fails_its_checks(monkeypatch):
    from gbdimpute.engines import pymc

    def fail(model, seed, searcher):
        raise gi.FitError("It did not settle.")

    expected = marginal.fit(method_on("random").model, 0)
    monkeypatch.setattr(marginal, "fit", fail)
    monkeypatch.setattr(pymc, "fit", lambda model, seed: expected)
    assert method_on("random").fit().draws is expected.draws
    with pytest.raises(gi.FitError, match="--engine pymc"):
        method_on("random", engine="marginal").fit()


@pytest.mark.parametrize("kind", ["binomial", "studies", "panel"])
def test_users_get_a_pymc_model_with_a_finite_density(kind):
    model = gi.pymc_model(evidence(kind, countries=8), "random", **options(kind))
    assert {"sd_who_subregion", "sd_country", "coefficients"} <= set(model.named_vars)
    assert np.isfinite(model.compile_logp(mode="FAST_COMPILE")(model.initial_point()))


@pytest.mark.parametrize("model", ["median", "random"])
def test_arviz_reads_the_draws(model):
    import arviz as az

    fit = gi.impute(evidence(), model)
    data = fit.to_arviz()
    assert data["predictions"]["rate"].shape == (1, 4000, 194)
    if model == "random":
        assert set(az.summary(data).index) == set(fit.parameters["parameter"])
