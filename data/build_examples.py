"""The real example outcomes, and small files that show the form of users' own inputs."""

from __future__ import annotations

import numpy as np
import pandas as pd
from build_covariates import PEOPLE, figures
from build_members import members
from build_populations import populations
from packages import by_name, groupings, r_dataset


def _notified(columns: str) -> pd.Series:
    """Tuberculosis cases, where a member reported every one of these age and sex groups."""
    who = r_dataset("tidyr/who")
    who = who[who["iso3"].isin(groupings().index)].set_index(["iso3", "year"]).sort_index()
    return who.filter(regex=columns).sum(axis=1, skipna=False).dropna().astype(int)


def _rates(cases: pd.Series, years: range) -> pd.DataFrame:
    cases = cases[(cases > 0) & cases.index.isin(years, level="year")]
    rates = 100_000 * cases / populations()["population"].loc[cases.index]
    return rates.rename("value").reset_index()


def outcomes() -> dict[str, pd.DataFrame]:
    children = _notified("new_sp_[mf]014").xs(2012, level="year", drop_level=False)
    children = children.to_frame("cases").assign(denominator=populations()["population"])
    factbook = r_dataset("openintro/cia_factbook").astype({"country": str})
    maternal = pd.DataFrame(
        {
            "iso3": by_name(factbook["country"]),
            "year": 2010,
            "value": factbook["maternal_mortality_rate"],
        }
    ).dropna()
    return {
        "tuberculosis": _rates(_notified("new_sp_"), range(2005, 2006)),
        "tuberculosis_children": children.reset_index(),
        "tuberculosis_panel": _rates(_notified("new_sp_"), range(2000, 2013)),
        "extrapulmonary_tuberculosis": _rates(_notified("new_ep_"), range(2012, 2013)),
        "hiv_deaths": _rates(figures(f"{PEOPLE} > HIV/AIDS - deaths"), range(2014, 2015)),
        # South Sudan's figure, nearly twice any other, is not known to be of the same year.
        "maternal_mortality": maternal[maternal["iso3"] != "SSD"].sort_values("iso3"),
    }


def inputs() -> dict[str, pd.DataFrame]:
    table = members()
    zones = pd.cut(
        table["latitude"].abs(),
        [0, 23.5, 40, 90],
        labels=["tropical", "subtropical", "temperate"],
        include_lowest=True,
    )
    clusters = (table["who_region"] + " " + zones.astype(str)).rename("climate_zone")
    people = populations().xs(2005, level="year", drop_level=False)
    own = pd.DataFrame(
        {
            "births_per_100_people": 100 * people["births"] / people["population"],
            "degrees_north": table["latitude"].reindex(people.index, level="iso3"),
        }
    )
    return {
        "own_clusters": clusters.reset_index(),
        "own_covariates": own.reset_index(),
        "synthetic_studies": _synthetic_studies(table),
    }


def _synthetic_studies(table: pd.DataFrame) -> pd.DataFrame:
    """Made-up studies of a made-up disease, in which the rapid test reads 1.5 times too high."""
    rng = np.random.default_rng(0)
    regions, region = np.unique(table["who_subregion"], return_inverse=True)
    truth = np.log(20) + rng.normal(0, 0.8, len(regions))[region] + rng.normal(0, 0.4, len(table))
    studied = np.sort(rng.choice(len(table), 45, replace=False))
    country = np.repeat(studied, rng.integers(1, 5, len(studied)))
    n = len(country)
    year, rapid, se = rng.integers(2000, 2021, n), rng.random(n) < 0.4, rng.uniform(0.1, 0.5, n)
    log_rate = truth[country] - 0.02 * (year - 2010) + np.log(1.5) * rapid
    value = np.exp(log_rate + rng.normal(0, 0.2, n) + rng.normal(0, se))
    return pd.DataFrame(
        {
            "iso3": table.index[country],
            "study": [f"synthetic-{number:03}" for number in range(1, n + 1)],
            "year": year,
            "value": value,
            "lower": value * np.exp(-1.96 * se),
            "upper": value * np.exp(1.96 * se),
            "test": np.where(rapid, "rapid", "culture"),
        }
    )
