"""The structured algebra against one dense covariance over all rows."""

from dataclasses import replace

import numpy as np
import pytest
from synthetic import method_on

from gbdimpute.engines.algebra import invert
from gbdimpute.engines.layout import FLAT_PRECISION, Layout
from gbdimpute.engines.sites import Sites

CASES = [
    ("random", "exact"),
    ("mixed", "bounds"),
    ("gp", "counts"),
    ("gp", "studies"),
    ("gp", "panel"),
    ("mixed", "panel"),
]


def dense(model, sds, sites, keep):
    """Universal kriging: the log likelihood, and the mean and covariance of all cells."""
    cells = np.arange(len(model.unit))
    kernel = sum(sd**2 * t.covariance(cells) for sd, t in zip(sds, model.terms, strict=False))
    rows, at = np.flatnonzero(keep), model.cell[keep]
    noise = np.diag(sites.variance[keep])
    for sd, term in zip(sds[len(model.terms) :], model.study_terms, strict=True):
        noise = noise + sd**2 * term.covariance(rows)
    inverse = np.linalg.inv(kernel[np.ix_(at, at)] + noise)
    x, y = model.design[:, model.active], sites.value[keep]
    priors = model.active_coefficients.values()
    prior = np.array([p.parameters[1] ** -2 if p.parameters else FLAT_PRECISION for p in priors])
    spread = np.linalg.inv(x[at].T @ inverse @ x[at] + np.diag(prior))
    b = spread @ x[at].T @ inverse @ y
    gain = kernel[:, at] @ inverse
    slope = x - gain @ x[at]
    determinants = np.linalg.slogdet(inverse)[1] + np.linalg.slogdet(spread * prior)[1]
    return (
        (determinants - y @ inverse @ (y - x[at] @ b)) / 2,
        x @ b + gain @ (y - x[at] @ b),
        kernel - gain @ kernel[at] + slope @ spread @ slope.T,
    )


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def case(request):
    model = method_on(*request.param, countries=25).model
    model = replace(model, targets=model.targets[::3])
    sds = np.random.default_rng(0).uniform(0.2, 0.9, len(model.all_terms))
    sites = Sites.start(model.observations)
    return model, sds, sites, sites.condition(Layout(model), sds)


def test_likelihood_and_targets(case):
    model, sds, sites, fit = case
    likelihood, mean, covariance = dense(model, sds, sites, model.cell >= 0)
    found = fit.at(fit.layout.target_slot)
    assert fit.log_likelihood == pytest.approx(likelihood, abs=1e-6)
    np.testing.assert_allclose(found[0], mean[model.targets], atol=1e-6)
    np.testing.assert_allclose(found[1], covariance.diagonal()[model.targets], atol=1e-6)


def test_each_fold_equals_a_refit_with_its_own_columns(case):
    model, sds, sites, _ = case
    units = np.unique(model.row_unit)
    active = np.random.default_rng(1).random((len(units), len(model.active))) < 0.5
    active[:, 0] = True
    layout = Layout(model, np.ones(len(model.active), bool))
    likelihoods, means, variances = sites.condition(layout, sds).held_out(layout.padded(active))
    for fold in range(0, len(units), 4):
        rows = model.row_unit == units[fold]
        likelihood, mean, covariance = dense(replace(model, active=active[fold]), sds, sites, ~rows)
        assert likelihoods[fold] == pytest.approx(likelihood, abs=1e-6)
        np.testing.assert_allclose(means[rows], mean[model.cell[rows]], atol=1e-6)
        np.testing.assert_allclose(variances[rows], covariance.diagonal()[model.cell[rows]], 1e-6)


def test_draws_have_the_joint_posterior(case):
    model, sds, sites, fit = case
    _, mean, covariance = dense(model, sds, sites, model.cell >= 0)
    covariance, count = covariance[np.ix_(model.targets, model.targets)], 20_000
    draws = fit.sample(np.random.default_rng(2), count)[0]
    sd = np.sqrt(np.maximum(covariance.diagonal(), 0)) + 1e-3
    assert (np.abs(draws.mean(axis=0) - mean[model.targets]) < 5 * sd / count**0.5).all()
    assert (np.abs(np.cov(draws.T) - covariance) < 5 * np.outer(sd, sd) * (2 / count) ** 0.5).all()


def test_a_stack_of_points_equals_each_point_alone(case):
    model, _, sites, fit = case
    layout, stack = fit.layout, np.random.default_rng(3).uniform(0.1, 1, (3, len(model.all_terms)))
    features = layout.padded(np.tile(model.active, (layout.observed, 1)))

    def results(each):
        targets = each.at(layout.target_slot)
        return each.log_likelihood, *targets, *each.cavities, *each.held_out(features)

    together = results(sites.condition(layout, stack))
    for k, sds in enumerate(stack):
        for found, alone in zip(together, results(sites.condition(layout, sds)), strict=True):
            np.testing.assert_allclose(found[k], alone, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("size", [1, 5, 30])
def test_a_matrix_that_is_not_positive_definite_spoils_only_its_own_inverse(size):
    x = np.random.default_rng(size).normal(size=(4, size, 2 * size))
    matrices = x @ x.mT
    matrices[2] *= -1
    with np.errstate(invalid="ignore"):
        inverse, log_determinant = invert(matrices.copy())
    good = [0, 1, 3]
    np.testing.assert_allclose(inverse[good], np.linalg.inv(matrices[good]), atol=1e-10)
    np.testing.assert_allclose(log_determinant[good], np.linalg.slogdet(matrices[good])[1])
    assert np.isnan(log_determinant[2])


def test_weights_and_parts_rebuild_the_mean(case):
    _, _, sites, fit = case
    mean = fit.at(fit.layout.target_slot)[0]
    terms, fixed = fit.parts()
    np.testing.assert_allclose(terms.sum(axis=1) + fixed.sum(axis=1), mean, atol=1e-6)
    np.testing.assert_allclose(fit.respond(sites.value[:, None])[:, 0], mean, atol=1e-6)


@pytest.mark.parametrize("kind", ["counts", "studies", "panel"])
def test_a_cavity_is_the_limit_of_an_uninformative_row(kind):
    model = method_on("gp", kind, countries=20).model
    sds, sites, layout = (
        np.full(len(model.all_terms), 0.4),
        Sites.start(model.observations),
        Layout(model),
    )
    mean, variance = sites.condition(layout, sds).cavities
    for row in range(0, len(mean), 5):
        # The likelihood in one row's value is Normal(cavity mean, cavity variance + its own).
        heights = []
        for step in (-1, 0, 1):
            value = sites.value + step * (np.arange(len(mean)) == row)
            heights.append(dense(model, sds, replace(sites, value=value), model.cell >= 0)[0])
        total = 1 / (2 * heights[1] - heights[0] - heights[2])
        assert variance[row] + sites.variance[row] == pytest.approx(total, rel=1e-5)
        centre = sites.value[row] + total * (heights[2] - heights[0]) / 2
        assert mean[row] == pytest.approx(centre, abs=1e-5)
