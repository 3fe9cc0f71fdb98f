"""From a job file, or one long table, to a list of checked jobs."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.inputs import Source, formats, read_units, selection
from gbdimpute.inputs.messages import at, quoted
from gbdimpute.inputs.tables import filled, only
from gbdimpute.models.recipes import Recipe, read_toml
from gbdimpute.outputs.folder import EXPORTS
from gbdimpute.workflows.jobs import Job
from gbdimpute.workflows.options import Options, listed
from gbdimpute.workflows.record import FILE_OPTIONS

MOST_JOBS = 10_000
_MOST_FAULTS = 40
_OPTIONS = tuple(each.name for each in fields(Options))
_TABLES = ("adjust", "column", "where", "names", "prior")
_KEYWORDS = {"covariates": ("starter", "none"), "denominator": ("population", "births")}
_SUFFIXES = (".csv", ".tsv", ".txt", *formats.WORKBOOKS, *formats.LABELLED)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_model(value: Any) -> bool:
    return _is_text(value) or isinstance(value, Recipe | os.PathLike)


_RULES: dict[str, tuple[str, Any]] = {
    **dict.fromkeys(["name", "split"], ("text", _is_text)),
    "data": ("a file", lambda v: _is_text(v) or isinstance(v, os.PathLike | pd.DataFrame)),
    "model": ("one model; compare others with validate = [...]", _is_model),
    "validate": (
        "true, false or a list of models",
        lambda value: isinstance(value, bool) or all(map(_is_model, listed(value))),
    ),
    "export": (
        f"some of {', '.join(EXPORTS)}",
        lambda value: all(item in tuple(EXPORTS) for item in listed(value)),
    ),
    **dict.fromkeys(
        ["report", "no_report", "quick", "learning_curve"],
        ("true or false", lambda value: isinstance(value, bool)),
    ),
}


def read_jobs(source: Source, overrides: Mapping[str, Any]) -> list[Job]:
    """The jobs of a job file or, if `overrides` has `split`, of a table. All faults at once."""
    faults: list[str] = []
    given = {key: value for key, value in overrides.items() if value is not None}
    forced = _settings(given, Path.cwd(), "The options", faults)
    is_file = not isinstance(source, pd.DataFrame)
    entries: list[dict[str, Any]]
    if "split" in given and not (is_file and Path(source).suffix.lower() == ".toml"):
        data = Path(source).absolute() if is_file else source
        base, entries = Path.cwd(), [{"name": "", "data": data} | forced]
    elif not is_file or Path(source).suffix.lower() in _SUFFIXES:
        raise InputError("Give a TOML job file, or name the table's diseases with --split COLUMN.")
    else:
        base = Path(source).absolute().parent
        for key in {"model", "validate"} & forced.keys():
            forced[key] = _from_here(forced[key])
        entries = [_merged(entry, forced) for entry in _entries(Path(source), base, faults)]
    jobs: list[Job] = []
    for entry in entries if not faults else []:
        job = _job(entry, base)
        try:
            jobs += _split(job, entry["split"]) if "split" in entry else [job]
        except InputError as error:
            faults += error.faults
        if len(jobs) > MOST_JOBS:
            raise InputError(f"There are over {MOST_JOBS:,} jobs. Make several batches.")
    names = [job.name for job in jobs] or [entry.get("name", "") for entry in entries]
    faults += [
        f"{count} jobs are called {quoted(name)}. Name them apart."
        for name, count in Counter(names).items()
        if name and count > 1
    ]
    if faults:
        more = [f"... and {len(faults) - _MOST_FAULTS:,} more."] * (len(faults) > _MOST_FAULTS)
        raise InputError(*faults[:_MOST_FAULTS], *more)
    return jobs


def _from_here(model: Any) -> Any:
    """A recipe file that the caller names is relative to the caller, not to the job file."""
    if isinstance(model, list | tuple):
        return [_from_here(each) for each in model]
    is_file = isinstance(model, str | os.PathLike) and Path(model).suffix.lower() == ".toml"
    return Path(model).absolute() if is_file else model


def _entries(path: Path, base: Path, faults: list[str]) -> list[dict[str, Any]]:
    """Each [[job]] laid over the [defaults]."""
    content = read_toml(path)
    defaults, tables = content.pop("defaults", {}), content.pop("job", [])
    faults += [f"{path}: {quoted(key)} is outside [defaults] and [[job]]." for key in content]
    if not isinstance(defaults, dict):
        faults.append(f"{path}: write [defaults] as one table, with single brackets.")
        defaults = {}
    if not (isinstance(tables, list) and tables and all(isinstance(t, dict) for t in tables)):
        faults.append(f"{path} has no jobs. Start each with [[job]], in double brackets.")
        tables = []
    shared, entries = _settings(defaults, base, f"{path}, [defaults]", faults), []
    for number, table in enumerate(tables, 1):
        place = f"{path}, job {number}" + f" ({quoted(table.get('name'))})" * ("name" in table)
        faults += [
            f'{place}: add {key} = "...".'
            for key in ("name", "data")
            if key not in defaults | table
        ]
        entries.append(_merged(shared, _settings(table, base, place, faults)))
    return entries


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """A job's own `where` adds to the default one: dropping a filter would mix rows."""
    tables = {key: under[key] | over[key] for key in _TABLES if key in under and key in over}
    return under | over | tables


def _settings(
    table: Mapping[str, Any], base: Path, place: str, faults: list[str]
) -> dict[str, Any]:
    """The table's sound entries, with their files made absolute. The others join `faults`."""
    settings: dict[str, Any] = {}
    for written, value in table.items():
        try:
            key, value = _setting(written.replace("-", "_"), value, base)
            if key in settings:
                raise InputError(f"{key} is set twice. Keep one.")
            settings[key] = value
        except InputError as error:
            faults += [f"{place}: {fault}" for fault in error.faults]
    return settings


def _setting(key: str, value: Any, base: Path) -> tuple[str, Any]:
    if any(isinstance(item, str) and "\0" in item for item in listed(value)):
        raise InputError(f"{quoted(key)} holds a zero character. Remove it.")
    if key in _TABLES:
        value = _pairs(key, value)
    if key in _OPTIONS:
        Options.of({key: value}).years  # noqa: B018 - reading the years checks them
    elif key not in _RULES:
        known = [*_RULES, *_OPTIONS]
        near = get_close_matches(key[:50], known, 1)
        hint = f"Did you mean {near[0]}?" if near else f"The keys are {', '.join(known)}."
        raise InputError(f"unknown key {quoted(key)}. {hint}")
    elif not _RULES[key][1](value):
        raise InputError(f"{key} must be {_RULES[key][0]}, not {value!r:.60}.")
    if key == "no_report":
        return "report", not value
    if key == "data" or key in FILE_OPTIONS:
        items = [_located(key, item, base) for item in listed(value)]
        value = items[0] if len(items) == 1 else items
    return key, value


def _pairs(key: str, value: Any) -> dict[str, str]:
    """From a table, or from NAME=VALUE texts as on the command line."""
    if all(isinstance(item, str) and "=" in item for item in listed(value)):
        pairs = [item.split("=", 1) for item in listed(value)]
        value = {name.strip(): text for name, text in pairs}
        if len(value) < len(pairs):
            raise InputError(f"{key} names the same thing twice. Keep one.")
    if not isinstance(value, Mapping) or any(isinstance(v, Mapping) for v in value.values()):
        raise InputError(f'{key} must be a table, such as {{ "NAME" = "VALUE" }}.')
    return {name: "|".join(map(str, listed(item))) for name, item in value.items()}


def _located(key: str, item: Any, base: Path) -> Any:
    if isinstance(item, str):
        if item.lower() in _KEYWORDS.get(key, ()):
            return item.lower()
        # os.path, unlike pathlib, takes a list of countries too long for a file name.
        is_file = item.lower().endswith(_SUFFIXES) or os.path.isfile(base / item)  # noqa: PTH113
        if key == "disease_free" and not is_file:
            return item
    return item if isinstance(item, pd.DataFrame) else base / item


def _job(entry: dict[str, Any], base: Path) -> Job:
    def model(given: Any) -> Any:
        return os.fspath(given) if isinstance(given, os.PathLike) else given

    rivals = entry.get("validate", False)
    rivals = None if rivals is False else () if rivals is True else listed(rivals)
    return Job(
        name=entry["name"],
        data=entry["data"],
        options={key: entry[key] for key in _OPTIONS if key in entry},
        model=model(entry.get("model")),
        rivals=None if rivals is None else tuple(map(model, rivals)),
        exports=tuple(sorted(set(listed(entry.get("export", []))))),
        base=base,
        **{key: entry[key] for key in ("quick", "learning_curve", "report") if key in entry},
    )


def _split(job: Job, name: str) -> list[Job]:
    """Each job reads the whole table through `where`, so that messages give its real rows."""
    options = Options.of(job.options)
    units = read_units(options.units, groups=options.groups, reading=options.reading)
    table = only(units.gazetteer(options.reading).load(job.data, options.reading, is_data=True))
    if not (column := table.find(name)):
        raise InputError(table.no_column("--split", name))
    rows, where = filled(table.cells[column]), dict(options.where)
    if not rows.all():
        raise InputError(
            f"{at(table.file, table.rows[~rows].tolist())}: {quoted(column)} is empty, so no job "
            "would use these figures. Fill it in, or remove the rows."
        )
    for key in [key for key in where if table.find(key) == column]:
        rows = rows & selection.matching(table, key, where.pop(key))
    frame = (list(table.cells), table.titles, table.proven_mark, table.file)
    codes, texts = selection.level_codes(table, column)[rows], table.text(column)[rows]
    jobs = []
    for members in pd.Series(codes).groupby(codes).indices.values():
        level = " ".join(texts[members[0]].split())
        own = table.cells.loc[table.rows[rows][members]].to_csv()
        jobs.append(
            replace(
                job,
                name=f"{job.name} {level}".strip(),
                options={**job.options, "where": where | {column: level}},
                part=hashlib.sha256(ascii((frame, own)).encode()).hexdigest(),
            )
        )
        if len(jobs) > MOST_JOBS:
            break
    return jobs
