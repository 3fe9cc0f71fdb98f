"""Populations and live births by year."""

from __future__ import annotations

from functools import cache

import pandas as pd
from packages import by_name, factbook, field, groupings, prospects, r_dataset, taxonomy

YEARS = pd.RangeIndex(1980, 2027, name="year")
# The UN's age groups are rounded to thousands, which is too coarse below these populations.
SMALLEST_AGE_TABLE = 25_000
SMALLEST_PROJECTION = 1_000_000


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
    return pd.DataFrame(
        {
            "population": population.round().astype(int),
            "births": (population * birth_rate(iso3) / 1000).loc[YEARS].round().astype(int),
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
    ratios = [field(factbook()[iso3], f"People and Society > Sex ratio > {b} years") for b in bands]
    female = [1 / (1 + float(ratio.split()[0] if ratio[:1].isdigit() else 1)) for ratio in ratios]
    return (rates * people[rates.columns] * female).sum(axis=1) / people.sum(axis=1)
