import numpy as np
import pandas as pd
import pytest
from scipy import stats
from synthetic import MEMBERS, evidence, method

import gbdimpute as gi


@pytest.mark.parametrize("kind", ["exact", "zeros"])
def test_the_estimate_is_the_cluster_median_else_the_global_one(kind):
    table = evidence(kind, countries=25)
    cluster = MEMBERS["gems_cluster"]
    medians = table.groupby(table["iso3"].map(cluster))["value"].median()
    found = gi.impute(table, "median").countries.query("status == 'imputed'")
    expected = found["iso3"].map(cluster).map(medians)
    assert expected.isna().any()
    np.testing.assert_allclose(found["median"], expected.fillna(table["value"].median()))


def test_the_bootstrap_equals_a_plain_loop():
    table = evidence(countries=60)
    table["cluster"] = table["iso3"].map(MEMBERS["gems_cluster"])
    wanted = table["cluster"].mode()[0]
    values, is_member = table["value"].to_numpy(), (table["cluster"] == wanted).to_numpy()
    samples = np.random.default_rng(2015).integers(60, size=(1000, 60))
    medians = [np.median(values[s[is_member[s]] if is_member[s].any() else s]) for s in samples]
    found = gi.impute(table.drop(columns="cluster"), "median", interval="bootstrap").countries
    row = found[
        (found["status"] == "imputed") & (MEMBERS["gems_cluster"] == wanted).to_numpy()
    ].iloc[0]
    assert [row["lower"], row["upper"]] == pytest.approx(np.quantile(medians, [0.025, 0.975]))


def test_the_default_interval_covers_and_the_bootstrap_does_not():
    covered = {"predictive": [], "bootstrap": []}
    for seed in range(4):
        table = evidence(countries=100, seed=seed)
        for interval, hits in covered.items():
            found = method("median", table, interval=interval).leave_one_out()
            hits += list(np.log(table["value"]).between(found.lower, found.upper))
    assert np.mean(covered["predictive"]) == pytest.approx(0.95, abs=3 * (0.95 * 0.05 / 400) ** 0.5)
    assert np.mean(covered["bootstrap"]) < 0.75


def test_a_cluster_of_zeros_has_a_median_of_zero_and_room_above():
    table = evidence(countries=80)
    is_zero = table["iso3"].map(MEMBERS["gems_cluster"]) == "G05"
    found = gi.impute(table.assign(value=table["value"].mask(is_zero, 0)), "median").countries
    rows = found[(found["status"] == "imputed") & (MEMBERS["gems_cluster"] == "G05").to_numpy()]
    assert (rows[["lower", "median"]] == 0).all().all()
    assert (rows["upper"] > 0).all()


def test_a_country_is_represented_by_its_nearest_year():
    codes = list(MEMBERS.index[MEMBERS["gems_cluster"] == "G13"][:5])
    table = pd.DataFrame(
        {"iso3": codes[:4] * 2, "year": [2000] * 4 + [2010] * 4, "value": range(1, 9)}
    )
    found = gi.impute(table, "median", year=2002).countries.set_index("iso3")
    assert found.loc[codes[4], "median"] == pytest.approx(2.5)


@pytest.mark.parametrize("kind", ["counts", "binomial"])
def test_a_count_keeps_its_rate_with_the_exact_interval(kind):
    table = evidence(kind)
    found = gi.impute(table, "median", proportion=kind == "binomial").countries
    found = found.set_index("iso3").loc[table["iso3"]]
    k, n = table["cases"].to_numpy(), table["denominator"].to_numpy()
    if kind == "counts":
        ends = np.nan_to_num(stats.chi2.ppf([[0.025], [0.975]], [2 * k, 2 * k + 2]) / (2 * n)).T
    else:
        ends = [stats.binomtest(a, int(b)).proportion_ci() for a, b in zip(k, n, strict=True)]
    np.testing.assert_allclose(found["median"], k / n)
    np.testing.assert_allclose(found[["lower", "upper"]], ends, rtol=1e-6)


def test_an_old_figure_is_uncertain_even_beside_zeros():
    table = evidence("zeros")
    found = gi.impute(table, "median", year=2020).countries.query("status == 'observed'")
    assert (found["upper"] > found["median"]).all()
