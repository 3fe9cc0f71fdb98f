"""The starter covariates and the user's files, as one long table."""

import pandas as pd

from gbdimpute import inputs, reference
from gbdimpute.inputs import Units
from gbdimpute.workflows.options import Options, listed


def read_covariates(options: Options, units: Units) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    default = ["starter"] if units.is_who else []
    tables, ledgers = [], []
    sources = default if options.covariates is None else listed(options.covariates)
    for source in sources:
        if keyword(source) == "starter":
            starter = reference.starter_covariates()
            tables.append(starter[starter["iso3"].isin(units.table.index)])
        elif not keyword(source):
            table, ledger = inputs.read_covariates(source, units, reading=options.reading)
            tables.append(table)
            ledgers.append(ledger)
    if not tables:
        return pd.DataFrame(columns=["iso3", "year", "covariate", "value"]), ledgers
    seen: set[str] = set()
    for position, table in enumerate(tables):
        # Two files may use one name for different things, so neither may overwrite the other.
        names = table["covariate"].astype(str)
        names = names.where(~names.isin(seen), names + f" ({position + 1})")
        seen.update(names.unique())
        tables[position] = table.assign(covariate=names)
    return pd.concat(tables, ignore_index=True), ledgers


def keyword(source: object) -> str:
    """`starter` or `none`, where a file's name could stand."""
    word = source.lower() if isinstance(source, str) else "none" if source is None else ""
    return word if word in ("starter", "none") else ""
