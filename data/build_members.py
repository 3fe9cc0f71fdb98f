"""The table of WHO Member States."""

from __future__ import annotations

import re

import pandas as pd
from packages import factbook, field, groupings, taxonomy

NAMES = {
    "BOL": "Bolivia",
    "FSM": "Micronesia",
    "GBR": "United Kingdom",
    "IRN": "Iran",
    "NLD": "Netherlands",
    "NRU": "Nauru",
    "VEN": "Venezuela",
}
# The World Bank does not classify these three. See SOURCES.md.
UNCLASSIFIED = {"COK": "high", "NIU": "high", "VEN": "upper middle"}


def members() -> pd.DataFrame:
    un = taxonomy()
    table = pd.DataFrame(
        {
            "country": un["Preferred Term"],
            "iso2": un["ISO 3166-1 Alpha 2-Codes"],
            "m49": un["m49 numerical code"].astype(int),
        }
    ).join(groupings())
    table["income_group"] = un["World Bank Income Level"].str.lower()
    table.update(pd.DataFrame({"country": NAMES, "income_group": UNCLASSIFIED}))
    # OCHA's own coordinates put Portugal and New Zealand far out at sea.
    table[["latitude", "longitude"]] = [_centre(factbook()[iso3]) for iso3 in table.index]
    return table


def _centre(profile: dict) -> list[float]:
    place = profile["Geography"]["Geographic coordinates"]
    text = place.get("text") or field(place, "metropolitan France")
    return [
        round((int(degrees) + int(minutes) / 60) * (-1 if side in "SW" else 1), 2)
        for degrees, minutes, side in re.findall(r"(\d+) (\d+) ([NSEW])", text)[:2]
    ]
