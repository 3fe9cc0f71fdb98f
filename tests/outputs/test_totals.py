import districts
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from synthetic import MEMBERS, evidence

import gbdimpute as gi
from gbdimpute import reference
from gbdimpute.outputs.report import page


@pytest.fixture(scope="module")
def fit():
    return gi.impute(evidence(countries=60), "random", per=100_000)


def cases(fit):
    return fit.samples * fit.countries["denominator"].to_numpy() / 100_000


def test_totals_are_quantiles_of_sums_draw_by_draw(fit):
    table = fit.totals().set_index(["level", "group"])
    ends = ["cases_lower", "cases_median", "cases_upper"]
    in_africa = (MEMBERS["who_region"] == "AFR").to_numpy()
    for key, total in {
        ("world", "world"): cases(fit).sum(axis=1),
        ("who_region", "AFR"): cases(fit)[:, in_africa].sum(axis=1),
    }.items():
        row = table.loc[key]
        assert list(row[ends]) == pytest.approx(np.quantile(total, [0.025, 0.5, 0.975]))
        assert row["rate_median"] == pytest.approx(row["cases_median"] / row["denominator"] * 1e5)
        assert row["imputed_share"] + row["fixed_share"] == pytest.approx(1)


def test_joint_draws_make_totals_wider_than_independent_ones(fit):
    members = (MEMBERS["who_subregion"] == "AFR E").to_numpy()
    logs = np.log(fit.samples[:, members])
    assert logs.sum(axis=1).var() > 1.5 * logs.var(axis=0).sum()


def test_arithmetic_on_the_draws_in_place_changes_no_total():
    fit = districts.fit()
    before, draws = fit.totals(), fit.draws
    draws *= 1000
    pd.testing.assert_frame_equal(fit.totals(), before)


def test_a_dominant_country_is_named(fit):
    groups = pd.Series({"IND": "a", "BTN": "a", "AUS": "b"}, name="mine")
    assert fit.totals(groups)["driven_by"].tolist() == ["IND", ""]


def test_without_a_unit_there_are_rates_but_no_cases():
    world = gi.impute(evidence(), "random").totals("world").iloc[0]
    assert world["rate_median"] > 0
    assert world[["cases_median", "cases_lower", "cases_upper"]].isna().all()


def test_births_and_own_denominators():
    births = reference.populations().query("year == 2010")["births"].sum()
    own = pd.DataFrame({"iso3": MEMBERS.index, "population": 5000})
    for denominator, size in (("births", births), (own, 194 * 5000)):
        fit = gi.impute(evidence(), "random", per=1000, denominator=denominator)
        assert fit.totals("world")["denominator"][0] == pytest.approx(size)
    with pytest.raises(gi.InputError, match="lack AFG"):
        gi.impute(evidence(), "random", denominator=own.iloc[1:])


def test_small_states_without_a_denominator_are_left_out_of_totals_by_name(fit):
    sizes = fit.countries[["iso3", "denominator"]]
    is_listed = ~sizes["iso3"].isin(["COK", "NIU"])
    found = gi.impute(evidence(countries=60), "random", per=100_000, denominator=sizes[is_listed])
    assert found.countries["median"].equals(fit.countries["median"])
    assert found.countries["cases_median"].notna().equals(is_listed)
    totals, expected = (
        found.totals("world", "who_region"),
        fit.totals(is_listed.set_axis(MEMBERS.index)),
    )
    assert totals["cases_upper"][0] == pytest.approx(expected["cases_upper"][1], rel=1e-12)
    assert totals["left_out"].tolist() == ["COK; NIU", *[""] * 5, "COK; NIU"]
    assert found.totals(pd.Series({"NIU": "a", "FJI": "b"}))["group"].tolist() == ["b"]
    for table in (found.sensitivity(), found.priorities(), found.missingness()):
        assert np.isfinite(table.select_dtypes("number")).all(axis=None)
    assert found.tipping_points().equals(fit.tipping_points())
    assert "Totals leave out Cook Islands and Niue" in page.render(found, None)


@pytest.mark.parametrize("seed", range(3))
def test_any_grouping_adds_up_draw_by_draw_in_every_year(seed):
    rng = np.random.default_rng(seed)
    fit = districts.fit(districts.rates(seed), "random", year="2009-2011", disease_free="D11")
    groups = pd.Series(rng.choice(list("abc"), 12), fit.units.index).sample(10, random_state=seed)
    table = fit.totals(groups)
    assert len(table) == 3 * groups.nunique()
    for row in table.itertuples():
        codes = list(groups.index[groups == row.group])
        sizes = fit.units.loc[codes, "population"].to_numpy()
        total = fit.draws.sel(country=codes, year=row.year).to_numpy() @ sizes / 1000
        expected = np.quantile(total, [0.025, 0.5, 0.975])
        assert [row.cases_lower, row.cases_median, row.cases_upper] == pytest.approx(expected)
    one_year = table[table["year"] == 2010].reset_index(drop=True)
    pd.testing.assert_frame_equal(fit.in_year(2010).totals(groups), one_year)


def test_the_mean_is_that_of_the_capped_log_normal():
    prior = {"sd_cluster": "fixed(0.001)", "sd_country": "fixed(1.5)"}
    row = (
        gi.impute(evidence(), "random", prior=prior).countries.query("status == 'imputed'").iloc[0]
    )
    sd, cap = np.log(row["upper"] / row["median"]) / 1.96, stats.norm.ppf(0.999)
    expected = np.exp(sd**2 / 2) * stats.norm.cdf(cap - sd) + 0.001 * np.exp(sd * cap)
    assert row["mean"] == pytest.approx(row["median"] * expected, rel=0.005)
    assert row["tail_driven"]


def test_sensitivity_scales_only_the_imputed(fit):
    weights = np.where(fit.countries["status"] == "imputed", 2, 1)
    doubled = fit.sensitivity().set_index("factor").loc[2, "cases_median"]
    assert doubled == pytest.approx(np.median(cases(fit) @ weights))


@pytest.mark.parametrize("proportion", [False, True])
def test_a_tipping_point_moves_the_total_to_the_threshold(proportion):
    fit = districts.fit(proportion=proportion)
    threshold = 1.5 * fit.totals("world")["rate_median"][0]
    point = fit.tipping_points(threshold).iloc[-1]
    assert np.isnan(point["factor_down"])
    moved = fit.sensitivity(factors=[point["factor_up"]])["rate_median"][0]
    assert moved == pytest.approx(threshold, rel=0.03)


def test_the_first_study_goes_where_the_total_is_least_certain(fit):
    first = fit.priorities().iloc[0]
    spread = pd.Series(
        np.diff(np.quantile(cases(fit), [0.1, 0.9], axis=0), axis=0)[0], MEMBERS.index
    )
    assert first["iso3"] in spread.nlargest(2).index
    assert 0.05 < first["narrowing"] < 1


def test_missingness_counts_countries(fit):
    world = fit.missingness().iloc[0]
    assert (world["countries"], world["with_data"]) == (194, 60)


@pytest.mark.parametrize("model", ["median", "random"])
def test_two_diseases_under_one_seed_have_independent_draws(model):
    tables = [evidence(), evidence().assign(value=evidence()["value"][::-1].to_numpy())]
    totals = [np.log(gi.impute(table, model).samples.sum(axis=1)) for table in tables]
    assert abs(np.corrcoef(*totals)[0, 1]) < 4 / 4000**0.5
