"""Populations and live births by year."""

from __future__ import annotations

from functools import cache

import pandas as pd
from packages import by_name, factbook, field, groupings, prospects, r_dataset, taxonomy

YEARS = pd.RangeIndex(1980, 2027, name="year")
# The UN's age groups are rounded to thousands, which is too coarse below these populations.
SMALLEST_AGE_TABLE = 25_000
SMALLEST_FOR_CHILDREN = 250_000
SMALLEST_PROJECTION = 1_000_000
# More men per woman than this, or the reverse, is the mark of migrant labour.
LOPSIDED = 1.25


@cache
def populations() -> pd.DataFrame:
    bank = r_dataset("gt/countrypops").rename(columns={"country_code_3": "iso3"})
    who = r_dataset("tidyr/population")
    who["iso3"] = by_name(who["country"])
    # The World Bank lacks Niue and the Cook Islands.
    counted = pd.concat([bank, who[who["iso3"] == "NIU"]])
    counted = counted.pivot_table(index="year", columns="iso3", values="population")
    counted["COK"] = ages("COK").sum(axis=1).rolling(5, center=True).mean()
    countries = {iso3: _country(iso3, counted[iso3].dropna()) for iso3 in groupings().index}
    return pd.concat(countries, names=["iso3"])


def _country(iso3: str, counted: pd.Series) -> pd.DataFrame:
    population = counted.reindex(YEARS, method="nearest")
    source_year = pd.Series(counted.index, counted.index).reindex(YEARS, method="nearest")
    last = counted.index[-1]
    if counted[last] >= SMALLEST_PROJECTION:
        projection = ages(iso3).sum(axis=1)
        population.loc[last:] *= projection / projection[last]
    births = population * birth_rate(iso3) / 1000
    men = _sex_ratio(iso3, "25-54")
    if max(men, 1 / men) > LOPSIDED and counted[last] >= SMALLEST_FOR_CHILDREN:
        births *= _children_found(iso3)
    return pd.DataFrame(
        {
            "population": population.round().astype(int),
            "births": births.loc[YEARS].round().astype(int),
            "birth_rate_year": YEARS,
            "population_year": source_year,
        },
        index=YEARS,
    )


def _prospects(table: str, iso3: str) -> pd.DataFrame:
    return prospects(table).loc[int(taxonomy().loc[iso3, "m49 numerical code"])]


def fertility(iso3: str) -> pd.DataFrame:
    """Births per 1,000 women, by year and five-year age group."""
    return _prospects("FERT", iso3).drop(columns="region")


def ages(iso3: str) -> pd.DataFrame:
    """People by year and five-year age group."""
    return _prospects("POP", iso3).drop(columns="region") * 1000


def birth_rate(iso3: str) -> pd.Series:
    """Births per 1,000 people: each year's fertility by age, times the women of that age."""
    people = ages(iso3)
    if people.loc[2015].sum() < SMALLEST_AGE_TABLE:
        region = _prospects("POP", iso3)["region"].iloc[0]
        people = prospects("POP").loc[region].drop(columns="region")
    rates = fertility(iso3)
    # The age table does not split the sexes, and in the Gulf states most adults are men.
    bands = ["0-14"] + 2 * ["15-24"] + 6 * ["25-54"]
    female = [1 / (1 + _sex_ratio(iso3, band)) for band in bands]
    return (rates * people[rates.columns] * female).sum(axis=1) / people.sum(axis=1)


def _sex_ratio(iso3: str, band: str) -> float:
    text = field(factbook()[iso3], f"People and Society > Sex ratio > {band} years")
    return float(text.split()[0]) if text[:1].isdigit() else 1.0


def _children_found(iso3: str) -> pd.Series:
    """The UN's children under five, over the survivors of the derived births, by year of birth.

    Where migrants set the sex ratio, that of 2015 is a poor guide to the women of other years.
    """
    people = ages(iso3)
    births = birth_rate(iso3) * people.sum(axis=1) / 1000
    deaths = infant_mortality()[iso3].reindex(births.index.astype(int), method="nearest")
    # At mid-year the under-fives were born in four whole years and two halves.
    survivors = (births * (1 - deaths / 1000)).rolling(5).sum().rolling(2).mean()
    found = (people["0-4"] / survivors).rolling(2).mean().shift(-3)
    return found.rolling(5, center=True).mean()


@cache
def infant_mortality() -> pd.Series:
    """Gapminder's infant deaths per 1,000 live births, by country and year."""
    table = r_dataset("dslabs/gapminder").astype({"country": str})
    table["iso3"] = by_name(table["country"])
    return table.dropna(subset="iso3").set_index(["iso3", "year"])["infant_mortality"].dropna()
