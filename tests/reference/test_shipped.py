import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path

from gbdimpute import reference
from gbdimpute.errors import InputError

MEMBERS = reference.members()


def test_members_are_complete():
    assert len(MEMBERS) == 194
    assert MEMBERS.index.is_unique and MEMBERS.index.is_monotonic_increasing
    assert MEMBERS.notna().all(axis=None)
    assert MEMBERS.loc["NAM", "iso2"] == "NA"
    assert MEMBERS.nunique().iloc[:10].tolist() == [194, 194, 194, 6, 14, 17, 17, 21, 7, 4]


def test_a_caller_cannot_spoil_the_tables():
    for read in (reference.members, reference.populations, reference.starter_covariates):
        table, before = read(), read().copy()
        table.iloc[0] = table.iloc[-1]
        pd.testing.assert_frame_equal(read(), before)


def test_populations_cover_every_member_and_year():
    table = reference.populations()
    people = table.pivot(index="year", columns="iso3", values="population")
    assert people.columns.tolist() == MEMBERS.index.tolist()
    assert people.index.tolist() == list(range(1980, 2027))
    assert (people > 0).all(axis=None)
    assert (1000 * table["births"] / table["population"]).between(4, 62).all()


def test_world_totals_match_the_un():
    # World Population Prospects 2022: 6.56 billion people and 137 million births in 2005.
    world = reference.populations().query("year == 2005")
    assert world["population"].sum() == pytest.approx(6.56e9, rel=0.02)
    assert world["births"].sum() == pytest.approx(137e6, rel=0.03)


def test_migrant_men_bear_no_children():
    # World Population Prospects 2022 has 3,214,000 Saudi children under five in 2015.
    births = reference.populations().query("iso3 == 'SAU' and 2011 <= year <= 2015")["births"]
    assert births.sum() == pytest.approx(3_214_000, rel=0.03)


def test_starter_covariates_are_labelled_and_mostly_complete():
    long = reference.starter_covariates()
    assert set(long["covariate"]) == set(reference.covariate_labels())
    assert set(long["iso3"]) == set(MEMBERS.index)
    assert not long.duplicated(["iso3", "year", "covariate"]).any()
    assert np.isfinite(long["value"]).all()
    assert (long.groupby("covariate")["iso3"].nunique() >= 0.74 * 194).sum() >= 40


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("co2_emissions", 0.01, 60),
        ("electricity_use", 10, 60_000),
        ("gdp_per_capita", 150, 250_000),
        ("mobile_phones", 3, 250),
        ("fertility", 0.8, 9),
        ("urban", 5, 100),
        ("improved_water", 20, 100),
    ],
)
def test_no_unit_has_slipped(name, low, high):
    values = reference.starter_covariates().query("covariate == @name")["value"]
    assert low <= values.min() < values.max() <= high


def test_outlines_are_closed_and_stop_at_the_antimeridian():
    outlines = reference.outlines()
    assert set(outlines) == {"", *MEMBERS.index}
    for rings in outlines.values():
        for ring in rings:
            assert (ring[0] == ring[-1]).all()
            assert (np.abs(ring) <= [180, 90]).all()
            assert np.abs(np.diff(ring[:, 0])).max() < 30


def test_each_centre_lies_in_or_near_its_outline():
    outlines = reference.outlines()
    for iso3, centre in MEMBERS[["longitude", "latitude"]].iterrows():
        inside = any(Path(ring).contains_point(tuple(centre)) for ring in outlines[iso3])
        gap = np.hypot(*(np.vstack(outlines[iso3]) - centre.to_numpy()).T).min()
        # These are spread over thousands of kilometres of ocean.
        assert inside or gap < 3 or iso3 in ("KIR", "MDV", "MHL"), iso3


@pytest.mark.parametrize("name", reference.EXAMPLES)
def test_examples_match_their_records(name):
    table = pd.read_csv(reference.example(name))
    assert table["iso3"].isin(MEMBERS.index).all()
    assert table["year"].max() == reference.EXAMPLES[name].year
    assert table.notna().all(axis=None)
    assert not table.duplicated(["iso3", "year"]).any()


def test_examples_have_the_gaps_and_zeros_they_are_meant_to_show():
    rates = pd.read_csv(reference.example("tuberculosis"))
    assert len(rates) <= 194 - 20 and (rates["value"] > 0).all()
    assert (pd.read_csv(reference.example("tuberculosis_children"))["cases"] == 0).sum() > 20


def test_an_unknown_example_lists_the_known():
    with pytest.raises(InputError, match="hiv_deaths"):
        reference.example("flu")
