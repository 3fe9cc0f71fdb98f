"""The population or births that each rate applies to."""

import numpy as np
import pandas as pd

from gbdimpute import inputs, reference
from gbdimpute.errors import InputError
from gbdimpute.inputs import Evidence, Reading, Source, Units
from gbdimpute.workflows.measure import is_shipped, whom


def denominators(
    source: Source, units: Units, years: tuple[int, ...], reading: Reading, evidence: Evidence
) -> tuple[pd.DataFrame, list[pd.DataFrame], list[str]]:
    """Units x years, each from its nearest year; with any ledger, and notes for the user."""
    codes, ledgers = units.table.index, []
    if not is_shipped(source):
        births = whom(evidence) == "births"
        table, ledger = inputs.read_denominators(source, units, reading=reading, births=births)
        ledgers.append(ledger)
        if len(lacking := codes.difference(table.dropna(subset="size")["iso3"])):
            raise InputError(
                f"{ledger['file'].iloc[0]}: the denominators lack {', '.join(lacking[:20])}"
                f"{' and others' if len(lacking) > 20 else ''}. Totals need every unit: add them."
            )
    elif units.is_who:
        table = reference.populations().rename(columns={source: "size"})
    elif source in units.table and units.table[source].notna().all():
        table = units.table[source].rename("size").reset_index().assign(year=np.nan)
    else:
        note = f"There are no totals, as the units lack a {source} column. Give --denominator FILE."
        return pd.DataFrame(np.nan, codes, list(years)), [], [note]

    chosen = {year: _nearest(table.dropna(subset="size"), year).loc[codes] for year in years}
    used = pd.concat(chosen, names=["target"]).reset_index()
    notes = []
    if len(off := used[used["year"].notna() & (used["year"] != used["target"])]):
        notes.append(
            f"Denominators of {off['iso3'].nunique()} countries are from the nearest year, up to "
            f"{(off['year'] - off['target']).abs().max():.0f} away."
        )
    if "population_year" in used and used["population_year"].max() < used["year"].max():
        notes.append(f"Populations after {used['population_year'].max():.0f} are projections.")
    if "birth_rate_year" in used and "births" not in used:
        notes.append("Births are derived from UN birth rates. Give your own with --denominator.")
    return pd.DataFrame({year: rows["size"] for year, rows in chosen.items()}), ledgers, notes


def with_population(units: Units, year: int) -> pd.DataFrame:
    """The units' table, with each member's population for models whose variance depends on it."""
    if not units.is_who:
        return units.table
    return units.table.assign(population=_nearest(reference.populations(), year)["population"])


def _nearest(table: pd.DataFrame, year: int) -> pd.DataFrame:
    """One row for each unit. A tie goes to the later year, and an undated row comes last."""
    gap = (table["year"] - year - 0.25).abs().fillna(1e6)
    return table.loc[gap.groupby(table["iso3"]).idxmin()].set_index("iso3")
