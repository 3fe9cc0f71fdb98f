"""Both engines against JAGS and metafor. `reference/make.R` wrote the stored values."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from synthetic import MEMBERS, method

from gbdimpute.engines import marginal
from gbdimpute.models.description import Model, Term
from gbdimpute.models.likelihood import Z95, Observations
from gbdimpute.models.links import Link
from gbdimpute.models.priors import FLAT, Prior

HERE = Path(__file__).parent / "reference"
JAGS = json.loads((HERE / "jags.json").read_text())
METAFOR = json.loads((HERE / "metafor.json").read_text())


def errors_against_jags(run, **options):
    """In predictive SDs: asked countries x (lower, median, upper)."""
    rates = pd.DataFrame({"iso3": JAGS["iso3"], "value": JAGS["rate"]})
    covariates = pd.DataFrame(JAGS["x"], columns=["a", "b"]).assign(iso3=JAGS["iso3"])
    if run["method"] == "mixed":
        options |= {"covariates": covariates, "include": ["a", "b"], "interval": "given_selection"}
    posterior = method(run["method"], rates[rates["iso3"].isin(run["seen"])], **options).fit()
    found = posterior.quantiles[MEMBERS.index.get_indexer(run["asked"])]
    ends = np.column_stack([found.lower, found.median, found.upper])
    return np.abs(ends - run["quantiles"]) / found.sd[:, None], posterior.diagnostics


def name(run):
    return f"{run['method']}-{len(run['seen'])}"


@pytest.mark.parametrize("run", JAGS["runs"], ids=name)
def test_the_grid_matches_jags(run):
    errors, diagnostics = errors_against_jags(run)
    assert diagnostics["integration"] == "grid"
    assert errors.max() < 0.05


@pytest.mark.parametrize("run", JAGS["runs"], ids=name)
def test_importance_sampling_matches_jags(run):
    # JAGS's own vague prior, which the grid does not take.
    errors, diagnostics = errors_against_jags(run, prior={"intercept": "normal(0, 1000)"})
    assert diagnostics["integration"] == "importance sampling"
    assert errors.max() < 0.05


@pytest.mark.sampling
@pytest.mark.parametrize("run", JAGS["runs"][1:3], ids=name)
def test_pymc_matches_jags(run):
    errors, diagnostics = errors_against_jags(run, engine="pymc")
    # An empirical 2.5% point of n draws has an SE of 2.67 / sqrt(n) SDs; a mixture's has less.
    assert errors.max() < 3 * 2.67 / np.sqrt(min(diagnostics["ess_bulk"], diagnostics["ess_tail"]))
    assert diagnostics["r_hat"] <= 1.01
    assert diagnostics["divergences"] == 0


@pytest.mark.parametrize("which", ["plain", "moderated"])
def test_known_errors_match_metafor_on_the_bcg_trials(which):
    expected, y = METAFOR[which], np.array(METAFOR["y"])
    cells, zeros = np.arange(len(y) + 1), np.zeros(len(y))
    model = Model(
        unit=cells,
        design=np.column_stack([np.ones(len(cells)), [*METAFOR["latitude"], 30]]),
        coefficients={"intercept": FLAT, "latitude": FLAT},
        active=np.array([True, which == "moderated"]),
        terms=(Term.indicator("trial", Prior("fixed", (expected["tau"],)), cells),),
        study_terms=(),
        cell=cells[:-1],
        observations=Observations(
            Link(), zeros, y, np.array(METAFOR["v"]), zeros, zeros + 1, zeros > 0
        ),
        targets=cells,
    )
    posterior = marginal.fit(model, seed=0)
    found = posterior.quantiles
    np.testing.assert_allclose(found.median[:-1], expected["blup"], atol=1e-6)
    np.testing.assert_allclose((found.upper - found.median)[:-1] / Z95, expected["blup_se"], 1e-5)
    new = [found.median[-1], found.lower[-1], found.upper[-1]]
    np.testing.assert_allclose(new, expected["new"], atol=1e-6)
    for key, b, se in zip(model.active_coefficients, expected["b"], expected["se"], strict=True):
        draws = posterior.parameters[key]
        assert draws.mean() == pytest.approx(b, abs=4 * se / draws.size**0.5)
        assert draws.std() == pytest.approx(se, rel=4 / (2 * draws.size) ** 0.5)
