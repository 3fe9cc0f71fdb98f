"""A plain list of units, such as the disease-free countries."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError, listing
from gbdimpute.inputs import formats, vocabulary
from gbdimpute.inputs.ledger import Account
from gbdimpute.inputs.messages import quoted
from gbdimpute.inputs.places import Gazetteer
from gbdimpute.inputs.reading import AS_IT_IS, Reading
from gbdimpute.inputs.sources import Source
from gbdimpute.inputs.tables import as_text, only
from gbdimpute.inputs.units import Units
from gbdimpute.reference.names import fold

_BINARY = (*formats.WORKBOOKS, *formats.LABELLED)
_YES, _NO = {"yes", "y", "true", "1", "x"}, {"no", "n", "false", "0", ""}


def read_unit_list(
    source: Source | Iterable[str], units: Units, *, reading: Reading = AS_IT_IS
) -> list[str]:
    """Codes of the units in a file, a comma-separated text or a sequence, in their order.

    >>> from gbdimpute.inputs import read_units
    >>> read_unit_list("Korea, Rep., Iceland, NZ", read_units())
    ['KOR', 'ISL', 'NZL']
    """
    gazetteer = units.gazetteer(reading)
    if isinstance(source, str) and not _is_file(source):
        return _from_lines([source], "The list of countries", gazetteer)
    if isinstance(source, pd.DataFrame):
        return _from_table(source, gazetteer, reading)
    if not isinstance(source, str | os.PathLike):
        return _from_lines([as_text(item) for item in source], "The list of countries", gazetteer)
    path = Path(source)
    formats.check_file(path)
    if path.suffix.lower() in formats.WORKBOOKS:
        grids = [grid for grid in formats.read_workbook(path).values() if len(grid)]
        if len(grids) == 1 and grids[0].shape[1] == 1:
            return _from_lines([as_text(cell) for cell in grids[0][0]], path.name, gazetteer)
    if path.suffix.lower() in _BINARY:
        return _from_table(path, gazetteer, reading)
    lines = formats.read_text(path).splitlines()
    for line in lines[:20]:
        cells = list(filter(None, map(fold, re.split(r"[,;\t|]", line))))
        if len(cells) > 1 and any(_is_header(cell, gazetteer) for cell in cells):
            return _from_table(path, gazetteer, reading)
    return _from_lines(lines, path.name, gazetteer)


def _is_file(text: str) -> bool:
    # os.path, unlike pathlib, takes a text too long for a file name.
    return text.lower().endswith((".csv", ".tsv", ".txt", *_BINARY)) or os.path.isfile(text)  # noqa: PTH113


def _is_header(key: str, gazetteer: Gazetteer) -> bool:
    known = (*vocabulary.PLACES, *vocabulary.PERHAPS_PLACES, *gazetteer.headers, "diseasefree")
    return key in known


def _from_lines(lines: list[str], file: str, gazetteer: Gazetteer) -> list[str]:
    codes: list[str] = []
    faults = []
    for number, line in enumerate(lines, 1):
        where = f"{file}, row {number}" if len(lines) > 1 else file
        parts = [part for part in (p.strip(' "\ufeff') for p in re.split(r"[,;\t]", line)) if part]
        if line.startswith("#") or (not codes and _is_header(fold(line), gazetteer)):
            continue
        while parts:
            # Names hold commas too, so the longest known run of parts is one name.
            runs = [", ".join(parts[:size]) for size in range(min(len(parts), 3), 0, -1)]
            text = next((run for run in runs if any(gazetteer.match(run)[:2])), runs[-1])
            parts = parts[len(runs) - runs.index(text) :]
            match = gazetteer.match(text)
            if match.code:
                codes.append(match.code)
            elif not match.aside:
                faults.append(f"{where}: {gazetteer.refusal(text)}")
            elif not match.is_override:
                faults.append(f"{where}: {quoted(text)} is {match.aside}. Take it off the list.")
    if faults:
        raise InputError(*faults)
    return list(dict.fromkeys(codes))


def _mixes_statuses(name: str, flags: set[str]) -> bool:
    says_present = any(re.match(r"endemic|present|affected|not free", flag) for flag in flags)
    is_status = "status" in fold(name) or any("free" in flag for flag in flags)
    return says_present or (is_status and len(flags) > 1)


def _from_table(source: Source, gazetteer: Gazetteer, reading: Reading) -> list[str]:
    table = only(gazetteer.load(source, reading))
    account = Account(table)
    places = gazetteer.columns(table)
    for name in (name for name in table.cells if name not in places):
        flags = np.array([text.casefold() for text in table.text(name)], dtype=object)
        if "free" in fold(name):
            account.set_aside(np.isin(flags, list(_NO)), "not marked")
            account.fault(~np.isin(flags, list(_YES)), f"{quoted(name)} must be yes or no.")
        elif set(flags) <= _YES | _NO and set(flags) & _YES and set(flags) & _NO:
            raise InputError(
                f"{table.file}: {quoted(name)} marks some rows and not others. Keep only the "
                "countries to list, or call the column disease_free."
            )
        elif _mixes_statuses(name, set(flags)):
            raise InputError(
                f"{table.file}: {quoted(name)} holds {listing(sorted(set(flags)))}, so not every "
                "row may be meant. Keep only the countries to list, and no other column."
            )
    listed = account.live
    gazetteer.locate(account, places)
    account.check()
    for i in pd.unique(account.spelling[listed & ~account.live]):
        if not any(gazetteer.match(text).is_override for text in account.labels[i].split(" / ")):
            account.faults.append(
                f"{account.where(account.spelling == i)}: this is not one of the units to "
                "estimate. Take it off the list."
            )
    account.check()
    return list(dict.fromkeys(account.iso3[account.live]))
