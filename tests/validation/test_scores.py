import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from synthetic import evidence, method, method_on

from gbdimpute.engines.quantiles import LOWER, SCORES, UPPER, Quantiles
from gbdimpute.validation.counts import count_cdf, count_quantiles
from gbdimpute.validation.scoring import score_rows
from gbdimpute.validation.summaries import signed_rank_p

WILCOXON = json.loads((Path(__file__).parent / "reference" / "wilcoxon.json").read_text())


@pytest.mark.parametrize("case", WILCOXON, ids=lambda case: str(len(case["differences"])))
def test_wilcoxon_matches_r_with_ties_and_zeros(case):
    assert signed_rank_p(np.array(case["differences"], float)) == pytest.approx(case["p"], rel=1e-8)


def test_identical_models_do_not_differ():
    assert signed_rank_p(np.zeros(10)) == 1


def test_scores_of_a_normal_prediction_have_their_closed_forms():
    data = method_on("random").data
    y, mean, sd = data.observations.value, 2.0, 0.7
    scores = score_rows(data, data.row_unit, Quantiles(np.tile(mean + sd * SCORES, (len(y), 1))), 0)
    z, (lower, upper) = (y - mean) / sd, stats.norm(mean, sd).interval(0.95)
    crps = sd * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)
    miss = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    assert miss.any()
    np.testing.assert_allclose(scores["crps"], crps, atol=0.005)
    np.testing.assert_allclose(scores["log_score"], -stats.norm.logpdf(y, mean, sd))
    np.testing.assert_allclose(scores["interval_score"], upper - lower + 40 * miss)
    np.testing.assert_allclose(scores["pit"], stats.norm.cdf(z), atol=1e-12)
    np.testing.assert_array_equal(scores["covered"], miss == 0)


@pytest.mark.parametrize("kind", ["counts", "binomial"])
def test_the_distribution_of_a_count_matches_simulation(kind):
    rows, rng, size = method_on("random", kind).data.observations, np.random.default_rng(0), 40_000
    mean = rows.value + rng.normal(0, 0.5, len(rows))
    rate = Quantiles(mean[:, None] + 0.8 * SCORES)
    rates = rows.link.inverse(rng.normal(mean, 0.8, (size, len(rows))))
    if kind == "counts":
        cases = rng.poisson(rates * rows.exposure)
    else:
        cases = rng.binomial(rows.exposure.astype(int), rates)
    found = count_cdf(rate, rows, rows.cases[:, None])[:, 0]
    np.testing.assert_allclose(found, (cases <= rows.cases).mean(axis=0), atol=4 * 0.5 / size**0.5)
    bounds, slack = count_quantiles(rate, rows), 4 * (0.025 / size) ** 0.5
    for node, level in ((LOWER, 0.025), (UPPER, 0.975)):
        assert ((cases <= bounds[:, node]).mean(axis=0) > level - slack).all()
        assert ((cases < bounds[:, node]).mean(axis=0) < level + slack).all()


@pytest.mark.parametrize("kind", ["counts", "zeros", "binomial"])
@pytest.mark.parametrize("model", ["median", "random"])
def test_scores_stay_defined_at_zero(model, kind):
    each = method_on(model, kind)
    scores = score_rows(each.data, each.data.row_unit, each.leave_one_out(), 0)
    assert (scores["observed"] == 0).any()
    assert np.isfinite(scores.select_dtypes("number")).all().all()
    assert scores["covered"].between(0, 1 + 1e-9).all()


def test_one_high_limit_leaves_the_other_rows_scores_alone():
    table = evidence().astype({"value": object})
    errors = []
    for limit in ("<0.01", "<500"):
        table.loc[0, "value"] = limit
        data = method("median", table).data
        predicted = Quantiles(np.tile(2 + SCORES, (len(table), 1)))
        errors.append(score_rows(data, data.row_unit, predicted, 0)["log_error"][1:])
    np.testing.assert_allclose(*errors)
