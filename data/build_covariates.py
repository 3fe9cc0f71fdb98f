"""The starter covariates: one row per country and year, one column per covariate."""

# ruff: noqa: E501  (the tables read best at one line a covariate)

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from build_members import members
from build_populations import ages, birth_rate, fertility, infant_mortality, populations
from packages import factbook, field, groupings, r_dataset

# The UN's figures for later years are projections.
YEARS = slice(1990, 2021)
# In smaller states, rounding each age group to thousands erases the old.
SMALLEST_FOR_SHARES = 100_000
SCALES = {"million": 1e6, "billion": 1e9, "trillion": 1e12, None: 1.0}
FIGURE = re.compile(r"(-?\d[\d,]*(?:\.\d+)?)\s*(million|billion|trillion)?")
DATE = re.compile(r"\([^()]*?\b((?:19|20)\d\d)\b[^()]*\)")
PEOPLE = "People and Society"
Covariate = tuple[str, str, pd.Series]

# Name: label, Factbook field, and the words that come before the figure.
FACTBOOK = {
    "agricultural_land": ("Agricultural land (% of land)", "Geography > Land use > agricultural land", ""),
    "arable_land": ("Arable land (% of land)", "Geography > Land use > agricultural land", "arable land"),
    "permanent_crops": ("Permanent crops (% of land)", "Geography > Land use > agricultural land", "permanent crops"),
    "pasture": ("Permanent pasture (% of land)", "Geography > Land use > agricultural land", "permanent pasture"),
    "forest": ("Forest (% of land)", "Geography > Land use > forest", ""),
    "water_withdrawal": ("Freshwater withdrawal (m³ per person)", "Geography > Freshwater withdrawal (domestic/industrial/agricultural) > per capita", ""),
    "death_rate": ("Deaths (per 1,000 people)", f"{PEOPLE} > Death rate", ""),
    "net_migration": ("Net migration (per 1,000 people)", f"{PEOPLE} > Net migration rate", ""),
    "sex_ratio": ("Males per female", f"{PEOPLE} > Sex ratio > total population", ""),
    "health_spending": ("Health spending (% of GDP)", f"{PEOPLE} > Health expenditures", ""),
    "physicians": ("Physicians (per 1,000 people)", f"{PEOPLE} > Physicians density", ""),
    "hospital_beds": ("Hospital beds (per 1,000 people)", f"{PEOPLE} > Hospital bed density", ""),
    "improved_water": ("Improved drinking water (% of people)", f"{PEOPLE} > Drinking water source > improved", "total:"),
    "improved_water_rural": ("Improved drinking water (% of rural people)", f"{PEOPLE} > Drinking water source > improved", "rural:"),
    "improved_sanitation": ("Improved sanitation (% of people)", f"{PEOPLE} > Sanitation facility access > improved", "total:"),
    "obesity": ("Obesity (% of adults)", f"{PEOPLE} > Obesity - adult prevalence rate", ""),
    "literacy": ("Literacy (% of adults)", f"{PEOPLE} > Literacy > total population", ""),
    "school_years": ("School life expectancy (years)", f"{PEOPLE} > School life expectancy (primary to tertiary education) > total", ""),
    "education_spending": ("Education spending (% of GDP)", f"{PEOPLE} > Education expenditures", ""),
    "agriculture_gdp": ("Agriculture (% of GDP)", "Economy > GDP - composition, by sector of origin > agriculture", ""),
    "industry_gdp": ("Industry (% of GDP)", "Economy > GDP - composition, by sector of origin > industry", ""),
    "exports_gdp": ("Exports of goods and services (% of GDP)", "Economy > GDP - composition, by end use > exports of goods and services", ""),
    "agricultural_labour": ("Labour force in agriculture (%)", "Economy > Labor force - by occupation > agriculture", ""),
    "unemployment": ("Unemployment (% of labour force)", "Economy > Unemployment rate", ""),
    "poverty": ("Below the national poverty line (% of people)", "Economy > Population below poverty line", ""),
    "government_revenue": ("Taxes and other revenue (% of GDP)", "Economy > Taxes and other revenues", ""),
    "fossil_electricity": ("Fossil fuels (% of generating capacity)", "Energy > Electricity - from fossil fuels", ""),
    "internet_users": ("Internet users (% of people)", "Communications > Internet users > percent of population", ""),
}  # fmt: skip
# Name: label, Factbook field, and the factor that turns total / population into the label's unit.
PER_PERSON = {
    "renewable_water": ("Renewable water (m³ per person)", "Geography > Total renewable water resources", 1e9),
    "irrigated_land": ("Irrigated land (m² per person)", "Geography > Irrigated land", 1e6),
    "electricity_use": ("Electricity use (kWh per person)", "Energy > Electricity - consumption", 1),
    "oil_use": ("Refined oil use (barrels per person)", "Energy > Refined petroleum products - consumption", 365),
    "co2_emissions": ("CO2 from energy (tonnes per person)", "Energy > Carbon dioxide emissions from consumption of energy", 1),
    "fixed_phones": ("Fixed telephone lines (per 100 people)", "Communications > Telephones - fixed lines > total subscriptions", 100),
    "mobile_phones": ("Mobile subscriptions (per 100 people)", "Communications > Telephones - mobile cellular > total", 100),
}  # fmt: skip
# Printed figures that cannot be right, most of them off by a power of ten. They are left missing.
MISPRINTS = {
    "co2_emissions": ["FSM", "MNE"],
    "hospital_beds": ["ETH", "IRN", "NPL", "TLS"],
    "internet_users": ["MDG", "MLI"],
    "government_revenue": ["CUB"],
    "exports_gdp": ["SOM"],
    "agriculture_gdp": ["AND"],
    "industry_gdp": ["AND"],
    "agricultural_land": ["SDN"],
    "pasture": ["SDN"],
    "forest": ["SDN"],
}


def figures(path: str, after: str = "") -> pd.Series:
    """The first figure of a Factbook field by country and year. Undated figures are left out."""
    found = {}
    for iso3, profile in factbook().items():
        text = field(profile, path).partition(after)[2] if after else field(profile, path)
        figure = FIGURE.match(text.strip())
        # A field with several parts states its year once, after the last.
        section, name = path.split(" > ")[:2]
        date = DATE.search(text) or DATE.search(str(profile.get(section, {}).get(name)))
        if figure and date:
            found[iso3, int(date[1])] = float(figure[1].replace(",", "")) * SCALES[figure[2]]
    return pd.Series(found).rename_axis(["iso3", "year"])


def _from_factbook() -> Iterator[Covariate]:
    for name, (label, path, after) in FACTBOOK.items():
        yield name, label, figures(path, after)
    for name, (label, path, factor) in PER_PERSON.items():
        totals = figures(path)
        # A total of zero is a figure too small to print.
        yield name, label, totals[totals > 0] * factor / populations()["population"]


def _demography(iso3: str) -> pd.DataFrame:
    rates, people = fertility(iso3), ages(iso3)
    shares = 100 * people.div(people.sum(axis=1), axis=0)
    shares[people.sum(axis=1) < SMALLEST_FOR_SHARES] = np.nan
    midpoints = np.arange(12.5, 55, 5)
    return pd.DataFrame(
        {
            "birth_rate": birth_rate(iso3),
            "fertility": rates.sum(axis=1) * 5 / 1000,
            "adolescent_fertility": rates["15-19"],
            "age_at_childbirth": rates @ midpoints / rates.sum(axis=1),
            "under_15": shares.iloc[:, :3].sum(axis=1, skipna=False),
            "over_65": shares.loc[:, "65-69":].sum(axis=1, skipna=False),
        }
    )


def _from_series() -> Iterator[Covariate]:
    un = pd.concat({iso3: _demography(iso3) for iso3 in groupings().index}, names=["iso3"])
    yield "birth_rate", "Births (per 1,000 people)", un["birth_rate"]
    yield "fertility", "Total fertility (births per woman)", un["fertility"]
    yield "adolescent_fertility", "Births (per 1,000 women aged 15-19)", un["adolescent_fertility"]
    yield "age_at_childbirth", "Mean age at childbirth (years)", un["age_at_childbirth"]
    yield "under_15", "Aged under 15 (% of people)", un["under_15"]
    yield "over_65", "Aged 65 and over (% of people)", un["over_65"]

    table = populations()
    people = table["population"][table["population_year"] == table.index.get_level_values("year")]
    growth = 100 / 5 * np.log(people).groupby("iso3").diff(5)
    yield "population", "Population (people)", people
    yield "population_growth", "Population growth over the last five years (% a year)", growth
    yield "population_density", "Population density (per km²)", people.div(_areas(), level="iso3")

    wide = r_dataset("tidyr/world_bank_pop").rename(columns={"country": "iso3"})
    long = wide.drop(columns="rownames").melt(["iso3", "indicator"], var_name="year")
    bank = long.astype({"year": int}).pivot(index=["iso3", "year"], columns="indicator")["value"]
    yield "urban", "Urban (% of people)", 100 * bank["SP.URB.TOTL"] / bank["SP.POP.TOTL"]

    bank = r_dataset("stevedata/wbd_example").rename(columns={"iso3c": "iso3"})
    bank = bank.dropna(subset="iso3").set_index(["iso3", "year"])
    yield "gdp_per_capita", "Real GDP per person (constant US$)", bank["rgdppc"]
    yield "life_expectancy", "Life expectancy at birth (years)", bank["lifeexp"]
    yield "human_capital", "Human capital index (0 to 1)", bank["hci"]

    deaths = infant_mortality()
    others = figures(f"{PEOPLE} > Infant mortality rate > total")
    others = others.drop(deaths.index.unique("iso3"), level="iso3", errors="ignore")
    yield "infant_mortality", "Infant deaths (per 1,000 live births)", pd.concat([deaths, others])


def _undated(path: str) -> pd.Series:
    texts = pd.Series({iso3: field(profile, path) for iso3, profile in factbook().items()})
    parts = texts.str.extract(FIGURE)
    values = parts[0].str.replace(",", "").astype(float) * parts[1].map(SCALES).fillna(1)
    return values.rename_axis("iso3")


def _areas() -> pd.Series:
    return _undated("Geography > Area > land").fillna(_undated("Geography > Area > total"))


def _timeless() -> Iterator[Covariate]:
    yield "absolute_latitude", "Distance from the equator (degrees)", members()["latitude"].abs()
    coast = 1000 * _undated("Geography > Coastline") / _areas()
    yield "coastline", "Coastline (m per km² of land)", coast


def covariates() -> tuple[pd.DataFrame, pd.Series]:
    """The table, in which timeless values have no year, and the covariates' labels."""
    dated, timeless = [*_from_series(), *_from_factbook()], list(_timeless())
    table = pd.DataFrame({name: values.dropna() for name, _, values in dated}).sort_index()
    table = table.loc[pd.IndexSlice[list(groupings().index), YEARS], :].reset_index()
    for name, countries in MISPRINTS.items():
        table.loc[table["iso3"].isin(countries), name] = np.nan
    fixed = pd.DataFrame({name: values for name, _, values in timeless}).reset_index()
    labels = pd.Series({name: label for name, label, _ in dated + timeless}, name="label")
    return pd.concat([table, fixed]).astype({"year": "Int64"}), labels.rename_axis("covariate")
