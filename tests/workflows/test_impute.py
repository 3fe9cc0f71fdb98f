"""What an analyst sees from `impute`, on synthetic evidence."""

import numpy as np
import pandas as pd
import pytest
from synthetic import MEMBERS, covariates, evidence, method_on, options, true_log_rates

import gbdimpute as gi
from gbdimpute.models import choosing

SUBREGION = MEMBERS["who_subregion"]
ENDS = ["lower", "median", "upper"]


def estimates(table, model="random", **given):
    return gi.impute(table, model, **given).countries.set_index("iso3")


def log_width(rows):
    return np.log(rows["upper"] / rows["lower"])


def with_rows(table, *rows):
    added = pd.DataFrame(list(rows)).assign(year=2010)
    return pd.concat([table[~table["iso3"].isin(added["iso3"])], added], ignore_index=True)


@pytest.mark.parametrize(
    "kind", ["exact", "bounds", "counts", "zeros", "binomial", "studies", "panel"]
)
@pytest.mark.parametrize("model", ["median", "mixed", "gp"])
def test_every_member_gets_an_ordered_finite_interval(model, kind):
    fit = gi.impute(evidence(kind, countries=25), model, **options(kind))
    table = fit.countries
    assert list(table.columns[:8]) == [
        *("iso3", "country", "status", "reported", "median", "mean", "lower", "upper")
    ]
    assert list(table["iso3"]) == list(MEMBERS.index)
    assert (table["status"] == "observed").sum() == 25
    assert np.isfinite(table[[*ENDS, "mean"]]).all(axis=None)
    assert (np.diff(table[ENDS].assign(floor=0)[["floor", *ENDS]]) >= 0).all()
    assert kind != "binomial" or table["upper"].max() <= 1
    drawn = np.quantile(fit.samples, [0.025, 0.5, 0.975], axis=0).T
    is_clear = (table["lower"] > 0).to_numpy() & (table["upper"] != 1)
    assert np.median(np.abs(drawn / table[ENDS] - 1)[is_clear]) < 0.01


@pytest.mark.parametrize("model", ["median", "random", "mixed", "gp"])
def test_order_unit_and_spelling_do_not_change_a_result(model):
    table, given = evidence(countries=30), covariates()
    plain = estimates(table, model, covariates=given)
    respelled = table.assign(
        value=table["value"] * 1000, country=table["iso3"].map(MEMBERS["country"])
    )
    shuffled = respelled.drop(columns="iso3").sample(frac=1, random_state=0)
    rescaled = given.assign(x0=given["x0"] * 1e13).iloc[::-1]
    found = estimates(shuffled, model, covariates=rescaled)
    np.testing.assert_allclose(found[[*ENDS, "mean"]], 1000 * plain[[*ENDS, "mean"]], rtol=1e-3)


@pytest.mark.parametrize("kind", ["bounds", "counts", "zeros", "studies", "panel"])
def test_order_and_spelling_change_no_draw_of_any_kind_of_evidence(kind):
    table = evidence(kind, countries=12)
    other = table.assign(iso3=table["iso3"].map(MEMBERS["country"].str.upper()))
    other = other.rename(columns={"iso3": "country"}).sample(frac=1, random_state=0)
    a, b = (gi.impute(each, "median", **options(kind)) for each in (table, other))
    # Every model sees only these rows.
    pd.testing.assert_frame_equal(*(fit.evidence.drop(columns="row") for fit in (a, b)))
    np.testing.assert_array_equal(a.samples, b.samples)
    pd.testing.assert_frame_equal(a.totals(), b.totals(), check_exact=True)


def test_a_national_figure_is_kept_with_its_bounds():
    table = evidence("bounds")
    table.loc[0, ["lower", "upper"]] = np.nan
    table.loc[1, "lower"] = 0
    fit = gi.impute(table, "random")
    found, given = fit.countries.set_index("iso3").loc[table["iso3"]], table.set_index("iso3")
    assert found["median"].equals(given["value"].rename("median"))
    assert found[["lower", "upper"]].iloc[1:].equals(given[["lower", "upper"]].iloc[1:])
    draws = fit.draws.sel(country=list(table["iso3"])).to_numpy()
    assert (draws[:, 0] == table["value"][0]).all()
    expected = table[["lower", "value", "upper"]].to_numpy()[1:]
    drawn = np.quantile(draws[:, 1:], [0.025, 0.5, 0.975], axis=0).T
    np.testing.assert_allclose(drawn, expected, rtol=0.01, atol=1e-6)
    assert found["fixed"].tolist() == [True] + [False] * 39


@pytest.mark.parametrize("model", ["random", "gp"])
def test_empty_subregions_are_wider_and_have_their_own_effects(model):
    truth = np.exp(true_log_rates())
    seen = truth[SUBREGION.isin(["AFR D", "EUR A"])].iloc[::2]
    fit = gi.impute(seen.rename("value").reset_index(), model, covariates="none")
    table = fit.countries.set_index("iso3").query("status == 'imputed'")
    has_data = SUBREGION[table.index].isin(["AFR D", "EUR A"])
    assert log_width(table[~has_data]).median() > 1.1 * log_width(table[has_data]).median()
    assert set(table.loc[has_data, "tier"]) == {"data in subregion"}
    assert table.loc[["KEN", "PER"], "tier"].tolist() == ["data in region", "data elsewhere"]
    ranks = fit.draws.sel(country=["PER", "BOL", "IND"]).to_pandas().corr("spearman")
    assert ranks.loc["PER", "IND"] + 0.1 < ranks.loc["PER", "BOL"] < 0.95


@pytest.mark.parametrize("model", ["random", "gp"])
def test_a_precise_study_outweighs_a_vague_one(model):
    table = with_rows(
        evidence().assign(log_se=0.1),
        {"iso3": "KEN", "value": 1, "log_se": 0.05},
        {"iso3": "KEN", "value": 10, "log_se": 2},
    )
    kenya = estimates(table, model, covariates="none").loc["KEN"]
    assert np.isnan(kenya["reported"])
    assert 0.8 < kenya["median"] < 1.6


def test_zero_cases_in_many_pull_lower_than_zero_in_few():
    table = with_rows(
        evidence("counts"),
        {"iso3": "KEN", "cases": 0, "denominator": 1e3},
        {"iso3": "TZA", "cases": 0, "denominator": 1e7},
    )
    found = estimates(table, per=100_000).loc[["KEN", "TZA"]]
    assert (found["status"] == "observed").all()
    assert (found["reported"] == 0).all()
    assert 0 < found.loc["TZA", "median"] < found.loc["KEN", "median"] / 20


def test_bare_zeros_and_less_than_signs_are_censored():
    table = evidence("zeros")
    limit = table["value"][table["value"] > 0].min()
    is_zero = table["value"] == 0
    fit = gi.impute(table, "random")
    zeros = fit.countries.set_index("iso3").loc[table["iso3"][is_zero]]
    assert ((zeros["lower"] > 0) & (zeros["upper"] <= limit)).all()
    assert f"{limit:.4g}" in fit.summary()
    signed = table.assign(value=table["value"].astype(object).mask(is_zero, "<0.5"))
    np.testing.assert_allclose(estimates(signed)[ENDS], estimates(table, limit=0.5)[ENDS])


def test_a_study_adjustment_is_recovered_and_predicted_at_its_reference():
    table = evidence("studies", countries=80)
    fit = gi.impute(table, "random", adjust={"test": "PCR"})
    effect = fit.parameters.set_index("parameter").loc["test=culture"]
    assert effect["lower"] < -0.7 < effect["upper"] < 0
    other = gi.impute(table, "random", adjust={"test": "culture"})
    shift = np.log(other.countries["median"] / fit.countries["median"]).mean()
    assert shift == pytest.approx(effect["median"], abs=0.05)


def test_a_range_of_years_follows_the_trend_with_joint_draws():
    fit = gi.impute(evidence("panel"), "random", year="2005-2012")
    assert fit.draws.sizes == {"draw": 4000, "country": 194, "year": 8}
    code = fit.countries.query("status == 'imputed'")["iso3"].iloc[0]
    path = np.log(fit.draws.sel(country=code)).to_pandas()
    assert (path[2010] - path[2005]).median() == pytest.approx(-0.25, abs=0.12)
    assert path[2009].corr(path[2010]) > 0.9
    observed = fit.countries.query("status == 'observed'")
    widths = log_width(observed).groupby(observed["year"]).mean()
    assert widths[2010] < widths[2011] < widths[2012]
    assert set(observed.query("year > 2010")["tier"]) == {"own data, other years"}


def test_data_from_another_year_are_not_taken_as_exact():
    found = estimates(evidence(), year=2015).query("status == 'observed'")
    assert found["reported"].isna().all()
    assert (log_width(found) > 0.5).all()


def test_disease_free_countries_are_exact_zeros_outside_the_fit():
    table = evidence().query("iso3 not in ('ISL', 'NZL')")
    fit = gi.impute(
        with_rows(table, {"iso3": "ISL", "value": 0}), "random", disease_free="Iceland,NZL"
    )
    found = fit.countries.set_index("iso3")
    assert (found.loc[["ISL", "NZL"], "status"] == "disease_free").all()
    assert not fit.draws.sel(country=["ISL", "NZL"]).any()
    others = found.index.drop(["ISL", "NZL"])
    np.testing.assert_allclose(found.loc[others, ENDS], estimates(table).loc[others, ENDS], 1e-6)
    assert fit.ledger.query("iso3 == 'ISL'")["status"].tolist() == ["set aside"]
    with pytest.raises(gi.InputError, match=r"ISL has a rate of 2 but is listed"):
        gi.impute(with_rows(table, {"iso3": "ISL", "value": 2}), disease_free=["ISL"])


def test_mixed_selects_the_true_covariates_and_obeys_the_user():
    table = evidence(countries=100)
    fit = gi.impute(table, "mixed", covariates=covariates())
    assert {"x0", "x1"} <= set(fit.run["covariates"])
    forced = gi.impute(table, "mixed", covariates=covariates(), include="x5", exclude="x0")
    assert "x5" in forced.run["covariates"]
    assert "x0" not in forced.run["covariates"]
    assert {"x0", "x5"} <= set(forced.decisions["subject"])


def test_gp_frees_a_standout_covariate_and_flags_extrapolation(monkeypatch):
    rng, given = np.random.default_rng(0), covariates(40)
    given.loc[0, "x8"] = 500
    table = pd.DataFrame(
        {"iso3": given["iso3"], "value": np.exp(given["x7"] + rng.normal(0, 0.5, 194))}
    )
    fit = gi.impute(table.iloc[1:41], covariates=given)
    assert fit.decisions.query("decision == 'selected'")["subject"].tolist() == ["x7"]
    found = fit.countries
    monkeypatch.setattr(choosing, "STANDOUT_BAYES_FACTOR", np.inf)
    shrunk = gi.impute(table.iloc[1:41], covariates=given).countries
    errors = [np.abs(np.log(each["median"] / table["value"]))[41:] for each in (shrunk, found)]
    assert (errors[0] - errors[1]).mean() > 3 * (errors[0] - errors[1]).sem()
    assert "x8" in found.loc[0, "outside_data"]
    products = fit.contributions.groupby("iso3")["factor"].prod()
    np.testing.assert_allclose(products, found.set_index("iso3").loc[products.index, "median"])


def test_a_covariate_that_copies_the_outcome_is_left_out_by_name():
    given = covariates().assign(copy=np.exp(true_log_rates()).to_numpy() * 10)
    fit = gi.impute(evidence(), "mixed", covariates=given)
    assert "copy" not in fit.run["covariates"]
    assert fit.decisions.query("subject == 'copy'")["decision"].tolist() == ["dropped"]


def test_own_units_with_a_hierarchy_run_without_coordinates_or_covariates():
    rng = np.random.default_rng(0)
    units = pd.DataFrame(
        {"unit": [f"D{i:02}" for i in range(60)], "province": np.repeat(list("abcdef"), 10)}
    )
    rates = np.exp(np.repeat(rng.normal(0, 2, 6), 10) + rng.normal(0, 0.2, 60))
    table = pd.DataFrame({"unit": units["unit"], "value": rates}).iloc[::2]
    fit = gi.impute(table, units=units)
    assert np.abs(np.log(fit.countries["median"] / rates)).max() < 1
    assert fit.totals().empty
    assert len(gi.impute(table, units=units.assign(population=1000)).totals("province")) == 6


def test_own_groups_and_priors_are_used():
    groups = pd.DataFrame(
        {"iso3": MEMBERS.index, "half": np.where(MEMBERS["latitude"] > 15, "n", "s")}
    )
    fit = gi.impute(
        evidence(), "random", groups=groups, cluster="half", prior={"sd_country": "fixed(0.3)"}
    )
    assert fit.run["priors"]["sd_country"] == "fixed(0.3)"
    imputed = fit.countries.query("status == 'imputed'")
    assert imputed["median"].round(6).nunique() == 2
    assert log_width(imputed).max() == pytest.approx(3.92 * 0.3, rel=0.1)


@pytest.mark.parametrize(
    ("table", "given", "message"),
    [
        (evidence(countries=3), {}, "too few countries"),
        (evidence().assign(value=[1.0, 2.0] + [0] * 38), {}, "Only 2 have a rate above zero"),
        (evidence(), {"model": "lasso"}, "Unknown model 'lasso'"),
        (evidence(), {"cluster": "continent"}, "Unknown cluster 'continent'"),
        (evidence(), {"prior": {"sd_cuntry": "half_normal(1)"}}, "no parameter sd_cuntry"),
        (evidence(), {"prior": {"sd_country": "normal(0, 1)"}}, "half_normal"),
        (evidence(), {"year": "2010-2005"}, "rising range"),
        (evidence(), {"per": -1, "yaer": 2010}, "per must be a positive number(.|\n)*'yaer'"),
        (evidence("zeros"), {"model": "stack"}, "Use gp"),
        (evidence("studies"), {"adjust": {"test": "elisa"}}, "'culture', 'pcr'"),
    ],
)
def test_bad_requests_name_their_cause(table, given, message):
    with pytest.raises(gi.InputError, match=message):
        gi.impute(table, **{"covariates": "none"} | given)


def test_last_years_rate_is_not_taken_for_this_years():
    table = evidence(countries=30)
    noisy = table.assign(value=table["value"] ** 3)
    assert log_width(estimates(noisy, year=2011).query("status == 'observed'")).min() > 1


def test_a_citation_or_a_second_row_does_not_change_a_panels_model():
    table = evidence("panel", countries=20)
    plain = estimates(table)
    pd.testing.assert_frame_equal(estimates(table.assign(study="WHO GHO")), plain)
    extra = pd.concat([table, table.iloc[:1].assign(value=table["value"][0] * 1.1)])
    assert "sd_country_year" in gi.impute(extra, "random").run["priors"]


def test_a_bare_100_percent_stays_near_the_top():
    table = evidence().assign(value=np.linspace(2, 30, 40))
    found = estimates(with_rows(table, {"iso3": "KEN", "value": 100}), per=100, proportion=True)
    assert found.loc["KEN", "lower"] >= 97


def test_ties_alone_are_refused_rather_than_given_no_width():
    table = evidence()
    copied = table.groupby(table["iso3"].map(SUBREGION))["value"].transform("first")
    with pytest.raises(gi.InputError, match="Within each who_subregion all values are equal"):
        gi.impute(table.assign(value=copied), "random")
    with pytest.raises(gi.InputError, match="all positive values are equal"):
        gi.impute(table.assign(value=0.1), "median")


def test_a_cluster_prior_reaches_gp():
    priors = method_on("gp", prior={"sd_cluster": "half_normal(0.2)"}).model.priors()
    assert priors["sd_who_subregion"] == priors["sd_gems_cluster"] == "half_normal(0.2)"


def test_a_cluster_may_be_a_column_of_the_data_or_of_the_covariates():
    zones = pd.DataFrame(
        {"iso3": MEMBERS.index, "zone": np.where(MEMBERS["latitude"] > 15, "n", "s")}
    )
    expected = estimates(evidence(), groups=zones, cluster="zone")
    in_data = estimates(zones.merge(evidence(), how="left"), cluster="zone")
    in_covariates = estimates(evidence(), covariates=zones.merge(covariates()), cluster="zone")
    for found in (in_data, in_covariates):
        np.testing.assert_allclose(found[ENDS], expected[ENDS])
    with pytest.raises(gi.InputError, match="no group for"):
        gi.impute(zones.merge(evidence()), "random", cluster="zone")
