"""From a job file, or one long table, to a list of checked jobs."""

import os
from collections import Counter
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.files import read_toml
from gbdimpute.inputs import Source, formats
from gbdimpute.inputs.messages import quoted
from gbdimpute.models.recipes import Recipe
from gbdimpute.outputs.folder import EXPORTS
from gbdimpute.workflows.jobs import Job
from gbdimpute.workflows.options import RULES, SWITCH, TABLES, Rules, checked, listed
from gbdimpute.workflows.record import FILE_OPTIONS
from gbdimpute.workflows.splitting import split

MOST_JOBS = 10_000
_MOST_FAULTS = 40
_KEYWORDS = {"covariates": ("starter", "none"), "denominator": ("population", "births")}
_SUFFIXES = (".csv", ".tsv", ".txt", *formats.WORKBOOKS, *formats.LABELLED)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_model(value: Any) -> bool:
    return _is_text(value) or isinstance(value, Recipe | os.PathLike)


_KEYS: Rules = {
    **RULES,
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
    **dict.fromkeys(["report", "no_report", "quick", "learning_curve"], SWITCH),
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
            jobs += islice(split(job, entry["split"]), MOST_JOBS + 1) if "split" in entry else [job]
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
    tables = {key: under[key] | over[key] for key in TABLES if key in under and key in over}
    return under | over | tables


def _settings(
    table: Mapping[str, Any], base: Path, place: str, faults: list[str]
) -> dict[str, Any]:
    """The table's sound entries, with their files made absolute. The others join `faults`."""
    keys = [key.replace("-", "_") for key in table]
    settings, own = checked(dict(zip(keys, table.values(), strict=True)), _KEYS)
    counts = Counter(key.removeprefix("no_") for key in keys)
    own += [f"{key:.60} is set twice. Keep one." for key, count in counts.items() if count > 1]
    faults += [f"{place}: {fault}" for fault in own]
    if "no_report" in settings:
        settings["report"] = not settings.pop("no_report")
    for key in settings.keys() & {"data", *FILE_OPTIONS}:
        items = [_located(key, item, base) for item in listed(settings[key])]
        settings[key] = items[0] if len(items) == 1 else items
    return settings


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
        options={key: entry[key] for key in RULES if key in entry},
        model=model(entry.get("model")),
        rivals=None if rivals is None else tuple(map(model, rivals)),
        exports=tuple(sorted(set(listed(entry.get("export", []))))),
        base=base,
        **{key: entry[key] for key in ("quick", "learning_curve", "report") if key in entry},
    )
