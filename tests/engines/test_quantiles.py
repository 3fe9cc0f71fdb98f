import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import ndtr

from gbdimpute.engines.quantiles import SCORES, Quantiles


@pytest.mark.parametrize("spread", [0.05, 0.4, 1.0])
@pytest.mark.parametrize("components", [1, 3, 2000])
def test_mixture_quantiles_equal_root_finding(components, spread):
    rng = np.random.default_rng(components)
    weight = rng.dirichlet(np.ones(components))
    mean = rng.normal(0, spread, (4, components))
    sd = np.exp(rng.normal(0, spread, (4, components)))
    found = Quantiles.of_mixture(weight, mean, sd**2)
    for i in range(4):
        for level, value in ((0.025, found.lower), (0.5, found.median), (0.975, found.upper)):
            exact = optimize.brentq(
                lambda x, i=i, level=level: weight @ ndtr((x - mean[i]) / sd[i]) - level, -1e4, 1e4
            )
            assert value[i] == pytest.approx(exact, abs=0.015 * found.sd[i])


def test_bounds_are_the_central_95_percent():
    found = Quantiles(3 + 2 * SCORES[None])
    assert [found.lower[0], found.upper[0]] == pytest.approx(stats.norm(3, 2).interval(0.95))


def test_score_undoes_at_inside_and_beyond_the_nodes():
    found = Quantiles(np.sinh(SCORES)[None])
    scores = np.linspace(-6, 6, 25)[None]
    np.testing.assert_allclose(found.score(found.at(scores)), scores, atol=1e-9)


def test_arranged_draws_keep_ranks_and_take_the_margins():
    draws = np.random.default_rng(0).normal(size=(2000, 2))
    found = Quantiles(np.array([5 + SCORES, 3 * SCORES])).arranged_like(draws)
    np.testing.assert_array_equal(found.argsort(axis=0), draws.argsort(axis=0))
    np.testing.assert_allclose([found.mean(0), found.std(0)], [[5, 0], [1, 3]], atol=0.01)
