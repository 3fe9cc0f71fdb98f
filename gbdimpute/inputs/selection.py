"""Which rows belong together: --where, mixed indicators, and repeated countries."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.inputs import vocabulary, years
from gbdimpute.inputs.columns import Roles
from gbdimpute.inputs.groups import combine, shared
from gbdimpute.inputs.ledger import Account
from gbdimpute.inputs.messages import choices, option, quoted
from gbdimpute.inputs.tables import Table, as_text, level_key
from gbdimpute.reference.names import fold


def wanted_texts(wanted: object) -> list[str]:
    many = wanted if isinstance(wanted, list | tuple | set | frozenset | range) else [wanted]
    return [as_text(item) for item in many]


def where_column(table: Table, name: str) -> str:
    """The column that --where names: its header, or a general word such as sex."""
    family = vocabulary.DIMENSIONS.get(name.casefold(), ())
    if column := table.find(name) or vocabulary.first(table.cells, family):
        return column
    raise InputError(table.no_column("--where", name))


def matching(table: Table, name: str, wanted: object) -> np.ndarray:
    """The rows where a column has the wanted text, or one of several joined by |."""
    column = where_column(table, name)
    codes, texts = table.distinct(column)
    keys = [level_key(text) for text in texts]
    present = {keys[code] for code in pd.unique(codes)}
    asked = [
        level_key(part)
        for text in wanted_texts(wanted)
        for part in ([text] if level_key(text) in present else text.split("|"))
    ]
    if absent := [key for key in asked if key not in present]:
        raise InputError(
            f"{table.file}: no row has {quoted(absent[0])} in {quoted(column)}. Choose:"
            + choices("where", (f"{column}={level}" for level in levels(table, column)))
        )
    return np.isin(keys, asked)[codes]


def in_years(table: Table, year: np.ndarray, wanted: object) -> np.ndarray:
    """The rows dated in a year or a range of years. Undated rows are left to be faulted."""
    asked = [years.span(part) for text in wanted_texts(wanted) for part in text.split("|")]
    keep = np.zeros(len(year), dtype=bool)
    for first, last in filter(None, asked):
        keep |= (first <= year) & (year <= last)
    if not keep.any() or None in asked:
        present = np.unique(year[~np.isnan(year)])[::-1]
        dated = " or ".join(wanted_texts(wanted))
        options = choices("where", (f"year={y:.0f}" for y in present))
        remedy = f"Choose:{options}" if len(present) else "It has no years."
        raise InputError(f"{table.file}: no row with a value is dated {dated}. {remedy}")
    return keep | np.isnan(year)


def left_out(name: str, wanted: object) -> str:
    return "left out by " + option("where", f"{name}={'|'.join(wanted_texts(wanted))}")


def levels(table: Table, column: str, rows: np.ndarray | slice = slice(None)) -> list[str]:
    codes, labels = table.labels(column)
    return sorted({" ".join(x.split()) for x in labels[pd.unique(codes[rows])]}, key=level_key)


def mixtures(
    table: Table,
    rows: np.ndarray,
    exempt: Collection[str],
    families: Mapping[str, Collection[str]],
    *,
    blank_counts: bool = True,
) -> list[str]:
    """A fault for each way in which these rows measure different things."""
    faults = []
    for names in families.values():
        columns = vocabulary.among(table.cells, names)
        if any(column in exempt for column in columns[:1]):
            continue
        for column in (column for column in columns if column not in exempt):
            found = [level for level in levels(table, column, rows) if level or blank_counts]
            if len(found) > 1:
                faults.append(
                    f"{table.file}: the rows differ in {quoted(column)}, and are never averaged. "
                    f"Choose one:{choices('where', (f'{column}={level}' for level in found))}"
                )
                break
    return faults


def level_codes(table: Table, column: str) -> np.ndarray:
    codes, labels = table.labels(column)
    return pd.factorize(labels)[0].astype(np.int32)[codes]


def check_repeats(account: Account, roles: Roles) -> None:
    """Accept a country's rows for one year only as separate studies."""
    table = account.table
    cell = combine(account.unit, account.year)
    if not shared(cell, account.live).any():
        return
    # A running number tells two copies of a row apart no better than their position does.
    content = {
        name: level_codes(table, name)
        for name in table.cells
        if name not in roles.places and (name in roles.used or not vocabulary.is_row_label(name))
    }
    same = combine(cell, *content.values())
    if roles.is_review:
        copy = pd.Series(np.where(account.live, same, -1)).duplicated().to_numpy()
        account.set_aside(copy, "an exact copy of an earlier row")
        return
    copies = shared(same, account.live)
    account.fault(
        copies,
        "the same row is repeated. Remove the copies or, if they are separate studies, tell them "
        "apart in a study column.",
    )
    told_apart = [*filter(None, [roles.get("study")]), *roles.adjust.values()]
    cell = combine(cell, *(content[name] for name in told_apart))
    repeated = shared(cell, account.live & ~copies)
    if not repeated.any():
        return
    has_errors = bool(
        roles.bounds or roles.get("study") or (roles.get("cases") and roles.get("denominator"))
    )
    groups = len(np.unique(cell[repeated]))
    for name, codes in content.items():
        split = len(np.unique(combine(cell, codes)[repeated]))
        if name in roles.used or split == groups:
            continue
        # Urban and rural rows for every country are a breakdown, whatever the column is called.
        is_breakdown = (
            groups > 2
            and split >= 0.9 * repeated.sum()
            and 2 * repeated.sum() >= account.live.sum()
            and len(np.unique(codes[repeated])) <= np.bincount(cell[repeated]).max()
        )
        if is_breakdown or not has_errors or fold(name) in vocabulary.DIMENSION_NAMES:
            options = choices("where", (f"{name}={x}" for x in levels(table, name, repeated)), 12)
            account.fault(
                repeated,
                f"a country has several rows for one year, which differ in {quoted(name)}. If "
                f"they are separate studies, give {option('column', f'study={name}')}. "
                f"Otherwise choose one:{options}",
            )
            return
