"""The population or births that each rate applies to."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from gbdimpute import inputs, reference
from gbdimpute.errors import InputError, listing
from gbdimpute.inputs import Evidence, Reading, Source, Units
from gbdimpute.workflows.measure import is_shipped, whom

# The World Bank lists neither the Cook Islands nor Niue, and other series skip more such states.
SMALL_STATE = 100_000
_MULTIPLES = {"thousands": 1e3, "millions": 1e6}


def denominators(
    source: Source | None,
    units: Units,
    years: tuple[int, ...],
    reading: Reading,
    evidence: Evidence,
) -> tuple[pd.DataFrame, list[pd.DataFrame], list[str]]:
    """Units x years, each from its nearest year; with any ledger, and notes for the user."""
    codes, ledgers, notes = units.table.index, [], []
    unknown = pd.DataFrame(np.nan, codes, list(years))
    if source is None:
        return unknown, [], []
    if (
        isinstance(source, str)
        and source.isalpha()
        and not (is_shipped(source) or Path(source).exists())
    ):
        raise InputError(f"--denominator {source}: give population, births or a file.")
    if not is_shipped(source):
        births = whom(evidence) == "births"
        table, ledger = inputs.read_denominators(source, units, reading=reading, births=births)
        ledgers.append(ledger)
        check_scale(table.set_index("iso3")["size"], units, years[-1], ledger["file"].iloc[0])
        if len(lacking := codes.difference(table.dropna(subset="size")["iso3"])):
            notes.append(_left_out(lacking, units, years[-1], ledger["file"].iloc[0]))
    elif units.is_who:
        table = reference.populations().rename(columns={source: "size"})
    elif source in units.table and units.table[source].notna().all():
        table = units.table[source].rename("size").reset_index().assign(year=np.nan)
    else:
        note = f"There are no totals, as the units lack a {source} column. Give --denominator FILE."
        return unknown, [], [note]

    chosen = {year: _nearest(table.dropna(subset="size"), year).reindex(codes) for year in years}
    used = pd.concat(chosen, names=["target"]).reset_index()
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


def check_scale(sizes: pd.Series, units: Units, year: int, file: str) -> None:
    """Refuse sizes that are the members' populations or births in thousands or millions."""
    sizes = sizes.dropna().groupby(level=0).median()
    if not units.is_who or len(sizes) < 5:
        return
    shipped = _nearest(reference.populations(), year).reindex(sizes.index)
    for name, (word, multiple) in product(("population", "births"), _MULTIPLES.items()):
        if (sizes * multiple / shipped[name]).between(0.7, 1.4).mean() > 0.8:
            raise InputError(
                f"{file}: the denominators are about each country's {name} in {word}. Multiply "
                f'them out, or add "({word})" to the name of their column.'
            )


def _left_out(lacking: pd.Index, units: Units, year: int, file: str) -> str:
    """No shipped figure can stand in, since the file may count any part of the population."""
    needed = lacking
    if units.is_who:
        needed = lacking[with_population(units, year)["population"][lacking] >= SMALL_STATE]
    if len(needed):
        raise InputError(
            f"{file}: the denominators lack {listing(needed, 20)}. Totals need them: add them."
        )
    return (
        f"The denominators lack {listing(lacking, 20)} (under {SMALL_STATE:,} people each). "
        "Their rates are estimated, but they have no case counts and totals leave them out."
    )


def _nearest(table: pd.DataFrame, year: int) -> pd.DataFrame:
    """One row for each unit. A tie goes to the later year, and an undated row comes last."""
    gap = (table["year"] - year - 0.25).abs().fillna(1e6)
    return table.loc[gap.groupby(table["iso3"]).idxmin()].set_index("iso3")
