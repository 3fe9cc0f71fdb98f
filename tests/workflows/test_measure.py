"""A file's own words about its unit are never overruled in silence."""

import numpy as np
import pandas as pd
import pytest
from synthetic import MEMBERS, evidence

import gbdimpute as gi


def labelled(label):
    return evidence().rename(columns={"value": label})


def test_a_rate_per_births_is_totalled_over_births():
    table = labelled("Maternal mortality ratio (per 100 000 live births)")
    expected = gi.impute(evidence(), "random", per=1e5, denominator="births").totals("world")
    pd.testing.assert_frame_equal(gi.impute(table, "random", per=1e5).totals("world"), expected)
    with pytest.raises(gi.InputError, match="--denominator births"):
        gi.impute(table, "random", per=1e5, denominator="population")


def test_a_file_with_population_and_births_gives_the_one_meant():
    sizes = pd.DataFrame({"iso3": MEMBERS.index, "population": 1000, "live_births": 20})
    for label, size in (("value", 1000), ("deaths per 1000 live births", 20)):
        fit = gi.impute(labelled(label), "random", per=1000, denominator=sizes)
        assert (fit.countries["denominator"] == size).all()


def test_a_rate_among_women_needs_their_number_for_cases():
    with pytest.raises(gi.InputError, match="--denominator FILE"):
        gi.impute(labelled("Cases per 100,000 women"), "random", per=1e5, denominator="population")


PARTS = {
    "women": labelled("Cases per 100,000 women"),
    "at risk": labelled("Incidence (per 100 000 population at risk)"),
    "ages": labelled("Incidence, ages 15-49 (per 100 000)"),
    "under 5": labelled("Deaths in under-5s per 100k"),
    "elderly": labelled("Rate, 65+"),
    "patients": labelled("Deaths per 100,000 cases"),
    "sex column": evidence().assign(sex="F"),
    "age column": evidence().assign(age_name="<5 years", sex_name="Both"),
    "standardised": evidence().assign(age_name="Age-standardized"),
    "dimension": evidence().assign(Dim1="Rural"),
}
WHOLES = {
    "population": labelled("Incidence (per 100 000 population per year)"),
    "births": labelled("Infant deaths per 100,000 live births"),
    "columns": evidence().assign(age_name="All ages", age_id=22, sex_name="Both sexes"),
    "all ages": evidence().assign(age="0-99+", age_start=0),
    "dimension": evidence().assign(Dim1="Vaccine type 2"),
}


@pytest.mark.parametrize("name", PARTS)
def test_a_rate_for_some_people_is_never_multiplied_by_everyone_unasked(name):
    fit = gi.impute(PARTS[name], "median", per=1e5)
    assert fit.countries["cases_median"].isna().all()
    assert fit.totals().empty


@pytest.mark.parametrize("name", WHOLES)
def test_a_rate_for_everyone_has_case_counts(name):
    assert gi.impute(WHOLES[name], "median", per=1e5).countries["cases_median"].notna().all()


def test_a_label_that_only_mentions_children_can_be_overruled():
    given = {"per": 1e5, "label": "Tuberculosis in children"}
    assert gi.impute(evidence(), "median", **given).totals().empty
    assert len(gi.impute(evidence(), "median", denominator="population", **given).totals())


def population():
    return gi.reference.populations().query("year == 2010").set_index("iso3")["population"]


def test_counts_in_a_value_column_are_not_taken_for_rates():
    table = evidence()
    table["value"] = np.ceil(table["value"] * table["iso3"].map(population()) / 1e4)
    with pytest.raises(gi.InputError, match="look like counts"):
        gi.impute(table, "median", per=1e5)
    assert len(gi.impute(table, "median", column={"value": "value"}).countries) == 194
    assert len(gi.impute(evidence().round(), "median").countries) == 194


def test_populations_in_thousands_are_multiplied_out_if_labelled_and_else_refused():
    thousands = population() / 1000
    with pytest.raises(gi.InputError, match="in thousands"):
        gi.impute(evidence(), "median", per=1e5, denominator=thousands.reset_index())
    table = evidence().drop(columns="value").assign(cases=range(1, 41))
    table["population"] = table["iso3"].map(thousands)
    with pytest.raises(gi.InputError, match="in thousands"):
        gi.impute(table, "median", per=1e5)
    table = table.rename(columns={"population": "Population (thousands)"})
    rows = gi.check(table, per=1e5, column={"denominator": "Population (thousands)"}).rows
    np.testing.assert_allclose(rows["value"], 1e5 * rows["cases"] / rows["iso3"].map(population()))


def test_the_bounds_of_a_count_are_divided_with_it():
    table = pd.DataFrame({"iso3": ["PER"], "deaths": 50, "deaths_lo": 40, "deaths_hi": 70})
    rows = gi.check(table.assign(denominator=1000), per=100).rows
    assert rows[["value", "lower", "upper"]].iloc[0].tolist() == pytest.approx([5, 4, 7])


def test_a_rounded_zero_is_not_estimated_just_below_the_next_value():
    table = evidence().assign(value=[0, *range(60, 99)])
    fit = gi.impute(table, "random", per=100, proportion=True)
    assert fit.countries.query("reported == 0")["upper"].item() <= 0.5


def test_estimates_from_small_samples_are_all_shrunk():
    table = evidence(countries=8).drop(columns="value").assign(method="doubly-robust", se=0.2)
    table = table.assign(estimate=[0.05, 0.5, 0.5, 0.5, 0.4, 0.6, 0.5, 0.5], lower=0.001, upper=0.9)
    row = gi.impute(table, "random", proportion=True).countries.query("reported == 0.05")
    assert 0.1 < row["median"].item() < 0.5


def test_a_slipped_unit_and_a_hopeless_total_are_pointed_out():
    table = evidence()
    table.loc[3, "value"] *= 1e4
    name = MEMBERS.loc[table.loc[3, "iso3"], "country"]
    assert f"Check the figures for {name}:" in str(gi.validate(table, "random", quick=True).verdict)
    assert "Check the" not in str(gi.validate(evidence(), "random", quick=True).verdict)
    wild = evidence(countries=8).assign(value=np.logspace(-4, 3, 8))
    assert "Do not quote the total" in gi.impute(wild, "random").summary()
    assert "Do not quote" not in gi.impute(evidence(), "random").summary()


def test_a_rate_among_children_is_not_weighted_by_everyone_unasked():
    table = labelled("Cases per 100,000 children")
    fit = gi.impute(table, "median")
    assert fit.totals().empty
    assert "--denominator FILE" in fit.summary()
    assert len(gi.impute(table, "median", denominator="population").totals("world")) == 1


def test_the_end_of_a_long_label_is_read():
    start = "A synthetic indicator whose name, like many of WHO's, runs on for well over a line "
    assert (
        gi.impute(labelled(start + "(per 1000 live births)"), "median").run["denominator"]
        == "births"
    )
    table = evidence().assign(value=np.linspace(40, 99, 40), indicator=start + "(%)")
    assert gi.impute(table, "median").run["link"] == "logit"


def test_percentages_stay_below_100():
    table = labelled("Coverage (%)").assign(**{"Coverage (%)": np.linspace(40, 99, 40)})
    assert gi.impute(table, "random").countries["upper"].max() < 100
    assert gi.impute(table, "random", proportion=False).countries["upper"].max() > 100


def test_a_list_of_statuses_is_not_a_list_of_free_countries():
    statuses = pd.DataFrame({"country": ["Fiji", "Niue"], "status": ["free", "endemic"]})
    with pytest.raises(gi.InputError, match="endemic"):
        gi.impute(evidence(), "random", disease_free=statuses)


def test_an_own_column_comes_before_the_shipped_grouping_of_its_name():
    zones = pd.DataFrame({"iso3": MEMBERS.index, "who_region": np.arange(194) % 3})
    fit = gi.impute(zones.merge(evidence(), how="left"), "random", cluster="who_region")
    assert fit.units["who_region"].nunique() == 3
    same = evidence().assign(who_region=lambda table: table["iso3"].map(MEMBERS["who_region"]))
    assert gi.impute(same, "random", cluster="who_region").units["who_region"].nunique() == 6


def test_a_year_in_the_corner_cell_still_heads_the_countries(tmp_path):
    (tmp_path / "a.csv").write_text("2005,value\nKenya,1\nPeru,2\nChad,3\nFiji,4\n")
    assert list(gi.check(tmp_path / "a.csv").rows["iso3"]) == ["KEN", "PER", "TCD", "FJI"]


@pytest.mark.parametrize(("year", "is_projected"), [(2015, False), (2025, True)])
def test_populations_are_called_projections_only_past_the_last_estimate(year, is_projected):
    summary = gi.impute(evidence().assign(year=year), "median").summary()
    assert ("after 2022 are projections" in summary) == ("projections" in summary) == is_projected
