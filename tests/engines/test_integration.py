"""The adaptive pool against brute force, and its stated error against its real one."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from synthetic import MEMBERS, evidence, gap, method, method_on

from gbdimpute.engines import grid, marginal
from gbdimpute.engines.integration import AIM, Precision, integrate
from gbdimpute.engines.layout import Layout
from gbdimpute.engines.proposal import find_mode, normalised
from gbdimpute.engines.quantiles import SCORES, Quantiles
from gbdimpute.engines.search import Search
from gbdimpute.engines.sweep import Sweep
from gbdimpute.models.priors import JointPrior, Prior

PRIOR = JointPrior([Prior("share", (0.4,))] * 6)
SEEDS = 24


def ridge(sds):
    """Data that fix the total variance, and a target that rests on one part, as a tiny country."""
    total = np.vecdot(sds, sds)
    fit = -15 * (np.log(total) + 1 / total) + np.sin(3 * sds[:, 1])
    return fit[:, None], sds[:, 1:2], 0.3 + 4 * sds[:, :1] ** 2


def test_the_stated_error_is_the_real_one():
    scores = np.random.default_rng(0).normal(size=(300_000, 6))
    sds, density = PRIOR.at(scores)
    fit, mean, variance = ridge(sds)
    weight = normalised(fit.T + density + np.vecdot(scores, scores) / 2)
    truth = Quantiles.of_mixture(weight, mean.T, variance.T)

    mode = find_mode(PRIOR, lambda sds: ridge(sds)[0][:, 0], lambda sds: None)
    errors = []
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        pool = integrate(PRIOR, mode, ridge, np.zeros(1, int), rng, Precision())
        found = Quantiles.of_mixture(pool.weight, pool.mean, pool.variance)
        assert pool.error[0] <= AIM
        errors.append(np.append(found.lower - truth.lower, found.upper - truth.upper) / truth.sd)
    # Three standard errors of a root mean square, and of a mean.
    assert (np.sqrt(np.square(errors).mean(axis=0)) < AIM * (1 + 3 / np.sqrt(2 * SEEDS))).all()
    assert (np.abs(np.mean(errors, axis=0)) < 3 * AIM / np.sqrt(SEEDS)).all()


@pytest.mark.parametrize("kind", ["counts", "zeros"])
def test_guessed_sites_give_what_settled_ones_do(kind):
    model = method_on("gp", kind, countries=30).model
    search, layout = Search(model), Layout(model)
    sds = search.prior.at(search.mode.sample(np.random.default_rng(0), 80))[0]
    mean, variance = Sweep(search, layout).read(lambda fit, _: fit.at(layout.target_slot), sds)
    for k in range(0, 80, 8):
        sites = search.sites.settled(layout, sds[k], tolerance=0.001)
        slow_mean, slow_variance = sites.condition(layout, sds[k]).at(layout.target_slot)
        # The sweep stops when the rows' errors have a root sum of squares under 0.17 SDs.
        scale = np.sqrt(slow_variance) + 0.02
        assert (np.abs(mean[k] - slow_mean) < 0.17 * scale).all()
        assert (np.abs(np.sqrt(variance[k]) - np.sqrt(slow_variance)) < 0.17 * scale).all()


def test_the_draws_of_an_sd_have_its_exact_margin():
    model = method_on("random", countries=30).model
    points, weight, _, _ = grid.solve(model)
    draws = marginal.fit(model, 0).parameters["sd_who_subregion"]
    for level in (0.025, 0.5, 0.975):
        share = weight[points[:, 0] <= np.quantile(draws, level)].sum()
        assert share == pytest.approx(level, abs=weight.max())


def test_one_free_sd_gives_the_exact_student_t():
    each = method_on("random", countries=20, cluster="world")
    values, found = each.data.observations.value, each.fit().quantiles[~each.model.target_has_data]
    # A flat prior on the SD leaves n - 2 degrees of freedom.
    scale = np.sqrt(values.var() * 20 / 18 * (1 + 1 / 20))
    exact = stats.t.ppf(stats.norm.cdf(SCORES), 18, values.mean(), scale)
    assert gap(found, Quantiles(exact[None])) < 3 * AIM


def test_sites_that_never_settle_give_no_likelihood(monkeypatch):
    model = method_on("random", "zeros").model
    search = Search(model)
    monkeypatch.setattr("gbdimpute.engines.sweep._MOST_UPDATES", 1)
    sds = np.array([search.sds, 20 * search.sds])
    (total,) = Sweep(search, Layout(model)).read(lambda _, extra: (extra.sum(axis=1),), sds)
    assert np.isnan(total).tolist() == [False, True]


def test_zeros_leave_room_for_one_covariate_in_five_positive_countries():
    rng, table = np.random.default_rng(0), evidence(countries=30)
    x = rng.normal(size=(194, 12))
    signal = x[MEMBERS.index.get_indexer(table["iso3"]), :5].sum(axis=1)
    given = {"covariates": pd.DataFrame(x).add_prefix("x").assign(iso3=MEMBERS.index)}
    full = method("mixed", table.assign(value=np.exp(signal)), **given)
    is_high = signal > np.sort(signal)[15]
    censored = method("mixed", table.assign(value=np.exp(signal) * is_high), **given)
    assert len(censored.selected(censored.no_rows)) <= 2 < len(full.selected(full.no_rows))
