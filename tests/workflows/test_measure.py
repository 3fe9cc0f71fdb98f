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
        gi.impute(labelled("Cases per 100,000 women"), "random", per=1e5)


def test_a_rate_among_children_is_not_weighted_by_everyone_unasked():
    table = labelled("Cases per 100,000 children")
    fit = gi.impute(table, "median")
    assert fit.totals().empty
    assert "--denominator FILE" in fit.summary()
    assert len(gi.impute(table, "median", denominator="population").totals("world")) == 1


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
