"""Readers for clean files."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gbdimpute.inputs.plain import read_table
from gbdimpute.inputs.reading import AS_IT_IS
from gbdimpute.reference import members


@dataclass(frozen=True)
class Units:
    table: pd.DataFrame
    groupings: tuple[str, ...]
    hierarchy: tuple[str, ...]
    is_who: bool


@dataclass(frozen=True)
class Evidence:
    rows: pd.DataFrame
    ledger: pd.DataFrame
    label: str
    per: float | None

    def summary(self) -> str:
        return f"{len(self.rows)} rows used"


def read_units(source=None, *, groups=None, reading=AS_IT_IS):
    table = members().drop(columns=["iso2", "m49"])
    return Units(table, tuple(table.columns[1:-2]), ("who_region", "who_subregion"), True)


def _read(source, units):
    t = read_table(source)
    if "iso3" not in t:
        t["iso3"] = t["country"].replace(dict(zip(units.table.country, units.table.index)))
    t["year"] = t.get("year", np.nan) * 1.0
    t["row"] = t.index + 2
    ledger = t[["row", "iso3", "year"]].assign(
        file=str(source)[-40:], label=t.iso3, status="used", reason=""
    )
    return t, ledger[["file", "row", "label", "iso3", "year", "status", "reason"]]


def read_evidence(source, units, *, reading=AS_IT_IS, per=None, proportion=False, adjust=()):
    t, ledger = _read(source, units)
    floats = [
        "year",
        "value",
        "lower",
        "upper",
        "se",
        "log_se",
        "cases",
        "exposure",
        "denominator",
        "below",
    ]
    rows = t.reindex(columns=floats).astype(float)
    rows.insert(0, "iso3", t.iso3)
    implied = (rows.value * rows.denominator / rows.cases).median()
    rows["exposure"] = rows.denominator / (per or (1 if np.isnan(implied) else round(implied, -1)))
    rows["value"] = (rows.cases / rows.exposure).fillna(rows.value)
    rows = rows.assign(study=t.get("study", ""), row=t.row, **{a: t[a].astype(str) for a in adjust})
    return Evidence(rows[rows.value.notna()].reset_index(drop=True), ledger, "value", per)


def read_covariates(source, units, *, reading=AS_IT_IS):
    t, ledger = _read(source, units)
    names = [c for c in t.select_dtypes("number") if c not in ("year", "row")]
    return t.melt(["iso3", "year"], names, "covariate", "value").dropna(subset="value"), ledger


def read_denominators(source, units, *, reading=AS_IT_IS):
    long, ledger = read_covariates(source, units)
    return long.drop(columns="covariate").rename(columns={"value": "size"}), ledger


def read_unit_list(source, units, *, reading=AS_IT_IS):
    return source.split(",") if isinstance(source, str) else list(source)
