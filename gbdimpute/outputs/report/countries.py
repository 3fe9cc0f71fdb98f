"""The country table, and why each country has its number."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, ClassVar

import pandas as pd

from gbdimpute.outputs.fit import Fit
from gbdimpute.outputs.report.terms import covariate_text, term_text
from gbdimpute.outputs.wording import (
    capitalised,
    grouping_text,
    list_text,
    number_text,
    places_text,
    range_text,
    unit_text,
)

MOST_YEARLY_ROWS = 6000
MOST_FACTORS = 5000


@dataclass(frozen=True)
class Row:
    """Each cell is its text and, for a number, the value to sort by."""

    name: str
    code: str
    cells: list[tuple[str, str | None]]
    flags: list[str]
    reasons: list[str]
    factors: list[tuple[str, str]]
    years: str


@dataclass(frozen=True)
class CountryTable:
    """The header has each column's name, and whether it holds numbers."""

    kind: ClassVar[str] = "countries"
    place: str
    note: str
    header: list[tuple[str, bool]]
    rows: list[Row]


def country_table(fit: Fit) -> CountryTable:
    run, year = fit.run, fit.run["years"][-1]
    rows = fit.in_year().countries.sort_values("country", kind="stable")
    columns: dict[str, tuple[list[str], pd.Series | None]] = {
        "Rate": ([number_text(rate) for rate in rows["median"]], rows["median"]),
        "95% interval": (
            [_interval(row) for row in rows.itertuples()],
            rows["upper"] - rows["lower"],
        ),
    }
    imputed = (rows["status"] == "imputed").map({True: "imputed: ", False: ""})
    columns["Evidence"] = ([capitalised(tier) for tier in imputed + rows["tier"]], None)
    if rows["cases_median"].notna().any():
        cases = rows["cases_median"]
        columns["Cases"] = ([number_text(count) for count in cases], cases.fillna(-1))
    for level in run["hierarchy"][-1:]:
        groups = rows["iso3"].map(fit.units[level]).astype(str)
        columns[capitalised(grouping_text(level)) + " "] = (list(groups), None)

    cells = [
        zip_longest(texts, [] if keys is None else map("{:.6g}".format, keys))
        for texts, keys in columns.values()
    ]
    factors, years, evidence = _factors(fit), _years(fit), _evidence(fit)
    names = fit.units["country"].to_dict()
    table = [
        Row(
            row.country,
            row.iso3,
            own,
            ["extrapolated"] * row.extrapolated + ["long tail"] * row.tail_driven,
            _reasons(run, row, evidence.get(row.iso3, ""), names),
            factors.get(row.iso3, []),
            years.get(row.iso3, ""),
        )
        for row, *own in zip(rows.itertuples(), *cells, strict=True)
    ]
    note = f"Rates in {year}, {unit_text(run)}."
    if len(run["years"]) > 1:
        note += f" The other years are {'under each name and ' * bool(years)}in countries.csv."
    header = [(name, keys is not None) for name, (_, keys) in columns.items()]
    return CountryTable(places_text(run, 1), note, header, table)


def _interval(row: Any) -> str:
    return "fixed" if row.fixed else range_text(row.lower, row.upper)


def _reasons(run: dict[str, Any], row: Any, evidence: str, names: dict[str, str]) -> list[str]:
    if row.status == "disease_free":
        return ["Listed as disease-free by the analyst, so its rate is set to exactly zero."]
    if row.status == "imputed":
        reasons = [f"Imputed: it has no data of its own. {_nearest(run, row.tier)}"]
    elif row.reported == row.median:
        how = "It is fixed, with no interval." if row.fixed else "Its own error gives the interval."
        reasons = [f"Its reported figure is kept. {how}"]
    else:
        method = "their median" if run["method"] == "median" else "the model's reading of them"
        reasons = [f"It has {evidence}. The estimate is {method}."]
        if not math.isnan(row.reported):
            reasons[0] += f" The figure given for {row.year} was {number_text(row.reported)}."
    if row.borrows_from:
        donors = [each.rsplit(" ", 1) for each in row.borrows_from.split("; ")]
        shares = list_text(f"{names.get(each[0], each[0])} ({each[-1]})" for each in donors)
        equally = "The median counts its sources equally, among them"
        lead = equally if run["method"] == "median" else "It borrows most from"
        reasons.append(f"{lead} {shares}.")
    if row.extrapolated:
        outside = "; ".join(covariate_text(run, name) for name in row.outside_data.split("; "))
        reasons.append(f"Extrapolated: it lies well outside the data in {outside}.")
    if row.tail_driven:
        reasons.append(
            f"Long tail: unlikely high values lift its mean to {number_text(row.mean)}. "
            "Quote the median shown."
        )
    return reasons


def _nearest(run: dict[str, Any], tier: str) -> str:
    levels = [grouping_text(level) for level in run["hierarchy"]]
    if not levels:
        return ""
    return {
        "data in subregion": f"There are data in its {levels[-1]}.",
        "data in region": f"The nearest data are in its {levels[0]}.",
    }.get(tier, f"Nor are there any in its {levels[0]}.")


def _evidence(fit: Fit) -> dict[str, str]:
    spans = fit.evidence.groupby("iso3")["year"].agg(["size", "min", "max"])
    return {
        code: f"{size:,} row{'s' * (size > 1)} of data, from {first}"
        + f" to {last}" * (last > first)
        for code, size, first, last in spans.itertuples()
    }


def _factors(fit: Fit) -> dict[str, list[tuple[str, str]]]:
    """The baseline, then the terms by size; those that barely matter are multiplied together."""
    run, given = fit.run, fit.in_year().contributions
    labels = {term: capitalised(term_text(run, term)) for term in given["term"].unique()}
    odds = "odds" if run["link"] == "logit" else "rate"
    terms: dict[str, dict[str, float]] = defaultdict(dict)
    for code, term, factor in given[["iso3", "term", "factor"]].to_numpy():
        terms[code][term] = max(factor, 1e-300)
    factors = {}
    for code, own in terms.items():
        start = (f"Typical {odds} where there are data", number_text(own.pop("baseline")))
        ranked = sorted(own, key=lambda term: -abs(math.log(own[term])))
        main = [t for t in ranked[: MOST_FACTORS // len(terms)] if abs(math.log(own[t])) > 0.03]
        steps = [(labels[term], own.pop(term)) for term in main]
        steps += [("Everything else", math.prod(own.values()))] * bool(own)
        factors[code] = [start, *((label, f"× {number_text(factor)}") for label, factor in steps)]
    return factors


def _years(fit: Fit) -> dict[str, str]:
    if len(fit.run["years"]) == 1 or len(fit.countries) > MOST_YEARLY_ROWS:
        return {}
    years = defaultdict(list)
    for row in fit.countries.query("status != 'disease_free'").itertuples():
        interval = "" if row.fixed else f" ({_interval(row)})"
        years[row.iso3].append(f"{row.year}: {number_text(row.median)}{interval}")
    return {code: "\n".join(lines) for code, lines in years.items()}
