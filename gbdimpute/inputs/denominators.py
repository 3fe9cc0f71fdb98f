"""A user's own populations or births."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError, listing
from gbdimpute.inputs.indicators import read_indicators
from gbdimpute.inputs.messages import at, quoted
from gbdimpute.inputs.reading import AS_IT_IS, Reading
from gbdimpute.inputs.scale import multiple_in, unit_in
from gbdimpute.inputs.sources import Source
from gbdimpute.inputs.units import Units
from gbdimpute.inputs.vocabulary import among, words

_CHOSEN = ("size", "denominator")
_PEOPLE = ("population", "pop", "populationtotal")
_BIRTHS = ("births", "livebirths")
_RATE = re.compile(r"\b(rate|ratio|share|density|growth)\b")


def read_denominators(
    source: Source, units: Units, *, reading: Reading = AS_IT_IS, births: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A user's populations or births, as rows of iso3, year and size, and the ledger.

    Of a file with both, `births` chooses. Figures labelled as thousands or millions are
    multiplied out.

    >>> from gbdimpute.inputs import read_units
    >>> table = pd.DataFrame({"iso3": ["PER"], "Births (thousands)": [594]})
    >>> read_denominators(table, read_units())[0].values.tolist()
    [['PER', nan, 594000.0]]
    """
    gazetteer = units.gazetteer(reading)
    table, *others = gazetteer.load(source, reading)
    if others:
        raise InputError(f"{table.file}: several sheets hold data. Keep only the denominators.")
    long, ledger, positions = read_indicators(table, gazetteer, False)
    names = list(long["covariate"].unique())
    name = _choose(table.file, names, births)
    keep = (long["covariate"] == name).to_numpy()
    sizes = long[keep].drop(columns="covariate").rename(columns={"value": "size"})
    rows = table.rows[np.concatenate(positions)][keep]
    if name != table.stem and (unit_in(name) or _RATE.search(words(name))):
        raise InputError(f"{table.file}: {quoted(name)} is a rate. Give numbers of people.")
    if (bad := sizes["size"].to_numpy() <= 0).any():
        raise InputError(
            f"{at(table.file, rows[bad].tolist())}: a denominator is not above zero. Correct it."
        )
    if len(names) > 1:
        ledger.loc[ledger["reason"] == "", "reason"] = f"its {quoted(name)} is the denominator"
        is_row = ledger["row"].map(lambda row: isinstance(row, int))
        is_other = (ledger["status"] != "set aside") & is_row & ~ledger["row"].isin(rows)
        ledger.loc[is_other, ["status", "reason"]] = "set aside", f"no {name}"
    labels = [name, *(title for title in table.titles if not unit_in(title))]
    if multiple := next(filter(None, map(multiple_in, labels)), None):
        sizes["size"] *= multiple
        is_used = ledger["status"] != "set aside"
        ledger.loc[is_used, ["status", "reason"]] = "converted", f"multiplied by {multiple:,.0f}"
    return sizes.reset_index(drop=True), ledger


def _choose(file: str, names: list[str], births: bool) -> str:
    of_people, of_births = among(names, _PEOPLE), among(names, _BIRTHS)
    known = (of_births or of_people) if births else (of_people or of_births)
    chosen = among(names, _CHOSEN)[:1] or known or names
    if len(chosen) != 1:
        raise InputError(
            f"{file}: it holds {listing(map(quoted, names))}. Keep one, or call the column to use "
            "denominator."
        )
    return chosen[0]
