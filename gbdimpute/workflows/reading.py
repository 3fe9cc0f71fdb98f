"""Reading the user's files: the units with their groupings, the evidence and the covariates."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from gbdimpute import inputs, reference
from gbdimpute.errors import InputError
from gbdimpute.inputs import Evidence, Reading, Source, Units
from gbdimpute.inputs.units import with_grouping
from gbdimpute.workflows.options import Options, listed

UNGROUPED = ""


def read_data(
    source: Source, options: Options, clusters: Sequence[str], *, held_out_only: bool = False
) -> tuple[Units, Evidence]:
    """With `held_out_only`, a unit without data may be `UNGROUPED` in one of the `clusters`."""
    units = inputs.read_units(options.units, groups=options.groups, reading=options.reading)
    evidence = inputs.read_evidence(
        source,
        units,
        reading=options.reading,
        per=options.per,
        proportion=bool(options.proportion),
        adjust=tuple(options.adjust),
    )
    files = [source, *(each for each in listed(options.covariates) if not _keyword(each))]
    reading = replace(options.reading, sheet=None)
    for name in clusters:
        is_known = name in (*units.groupings, "world")
        if is_known and name not in options.clusters:
            continue
        # Under --cluster, the data's own column comes before a shipped grouping of its name.
        looked_in = files[:1] if is_known else files
        try:
            units = with_grouping(units, name, looked_in, reading)
        except InputError:
            if not held_out_only:
                raise
            units = _grouped_where_seen(units, evidence, name, looked_in, reading)
    return units, evidence


def _grouped_where_seen(
    units: Units, evidence: Evidence, name: str, files: Sequence[Source], reading: Reading
) -> Units:
    has_data = units.table.index.isin(evidence.rows["iso3"])
    others = units.table["country"][~has_data]
    names = dict.fromkeys([*others.index, *others], "ignore") | dict(reading.names)
    seen = replace(units, table=units.table[has_data])
    seen = with_grouping(seen, name, files, replace(reading, names=names))
    groups = seen.table[name].reindex(units.table.index, fill_value=UNGROUPED)
    return replace(seen, table=units.table.assign(**{name: groups}))


def read_covariates(options: Options, units: Units) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    default = ["starter"] if units.is_who else []
    tables, ledgers = [], []
    sources = default if options.covariates is None else listed(options.covariates)
    for source in sources:
        if _keyword(source) == "starter":
            starter = reference.starter_covariates()
            tables.append(starter[starter["iso3"].isin(units.table.index)])
        elif not _keyword(source):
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


def _keyword(source: object) -> str:
    """`starter` or `none`, where a file's name could stand."""
    word = source.lower() if isinstance(source, str) else "none" if source is None else ""
    return word if word in ("starter", "none") else ""
