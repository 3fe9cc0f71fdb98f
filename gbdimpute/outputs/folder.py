"""A run's files, written into its folder together or not at all."""

import hashlib
import json
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.files import STAGING_PREFIX, clear_leftovers, read_csv, staged, write_csv
from gbdimpute.outputs.check import Validation
from gbdimpute.outputs.exports import export
from gbdimpute.outputs.fit import Fit

EXPORTS = {"xlsx": "countries.xlsx", "parquet": "countries.parquet", "netcdf": "fit.nc"}
_TABLES = (
    *("countries", "totals", "parameters", "contributions", "evidence", "missingness"),
    *("sensitivity", "priorities", "tipping_points", "loo", "scores", "comparisons", "coverage"),
    *("selection", "stress", "learning_curve", "model_totals", "ledger", "decisions"),
)
# All that a run may write, and so all that may ever be removed from its folder.
FILES = ("run.json", "report.html", *EXPORTS.values(), *(f"{name}.csv" for name in _TABLES))
PATIENCE = 5.0  # seconds; a live run stages its files for a small part of that
_TEXT_COLUMNS = (
    *("iso3", "country", "status", "tier", "borrows_from", "outside_data"),
    *("level", "group", "driven_by", "left_out", "study"),
)


def tables_of(fit: Fit | None, check: Validation | None) -> dict[str, pd.DataFrame]:
    """By file name. Contract tables are always there; the others only when they have rows."""
    always: dict[str, pd.DataFrame] = {}
    optional: dict[str, pd.DataFrame] = {}
    if fit is not None:
        always |= {"countries": fit.countries, "totals": fit.totals()}
        optional |= {"parameters": fit.parameters, "contributions": fit.contributions}
        optional |= {"evidence": fit.evidence, "missingness": fit.missingness()}
        if fit.has_denominators:
            optional |= {"sensitivity": fit.sensitivity(), "priorities": fit.priorities()}
            optional |= {"tipping_points": fit.tipping_points()}
    if check is not None:
        always |= {"loo": check.loo, "scores": check.scores, "comparisons": check.comparisons}
        optional |= {
            "coverage": check.coverage,
            "selection": check.selection,
            "stress": check.stress,
            "learning_curve": check.learning_curve,
            "model_totals": check.totals(),
        }
    result = fit or check
    if result is not None:
        always |= {"ledger": result.ledger, "decisions": result.decisions}
    return always | {name: table for name, table in optional.items() if len(table)}


def write_folder(
    folder: str | Path,
    fit: Fit | None,
    check: Validation | None,
    *,
    report: bool = True,
    exports: Collection[str] = (),
) -> None:
    """Write the tables, `run.json` and, if asked, `report.html` and some of the `EXPORTS`."""
    folder = Path(folder)
    run = (check.run if check else {}) | (fit.run if fit else {})
    if check is not None:
        run["verdict"] = str(check.verdict)
    tables = {f"{name}.csv": table for name, table in tables_of(fit, check).items()}
    extras = {EXPORTS[kind] for kind in exports if fit}
    run["files"] = sorted([*tables, *extras, *["report.html"] * report])
    if report:
        from gbdimpute.outputs.report.page import render

        page = render(fit, check)
    _sweep(folder)
    # An old report must not sit beside new tables, but `impute` and `validate` may share a folder.
    stale: set[str] = set()
    for earlier in read_records(folder):
        left = sorted(set(earlier["files"]) - set(run["files"]))
        if ("countries.csv" in earlier["files"]) == (fit is not None):
            stale |= set(left) & set(FILES)
        else:
            run["beside"] = earlier | {"files": left}
    inputs = [each["name"] for each in run["inputs"]]
    protect(inputs, [folder / name for name in (*run["files"], *stale)])
    with staged(folder, stale) as scratch:
        for name, table in tables.items():
            write_csv(table, scratch / name)
        if fit is not None:
            for name in extras:
                export(fit, scratch / name)
        if report:
            (scratch / "report.html").write_text(page, encoding="utf-8", newline="\n")
        run["checksum"] = _checksum(scratch, run)
        text = json.dumps(run, indent=2, ensure_ascii=False, allow_nan=False)
        (scratch / "run.json").write_text(text + "\n", encoding="utf-8", errors="backslashreplace")


def write_tables(folder: str | Path, tables: dict[str, pd.DataFrame]) -> None:
    """Tables that are no run, by file name."""
    _sweep(Path(folder))
    with staged(folder) as scratch:
        for name, table in tables.items():
            write_csv(table, scratch / name)


def _sweep(folder: Path) -> None:
    """Let another run finish staging, and remove what a killed one left.

    A lock would tell them apart at once, but many network drives have none.
    """
    deadline = time.monotonic() + PATIENCE
    while any(folder.glob(f"{STAGING_PREFIX}*")):
        if time.monotonic() > deadline:
            return clear_leftovers(folder)
        time.sleep(0.05)


def protect(inputs: Iterable[str | Path], outputs: Iterable[Path]) -> None:
    """Refuse to write over an input."""
    given = {Path(name).resolve() for name in inputs}
    if clashes := [path for path in outputs if path.resolve() in given]:
        raise InputError(
            *(
                f"{path} is an input, and would be overwritten. Give another --out."
                for path in clashes
            )
        )


def read_records(folder: Path) -> list[dict[str, Any]]:
    """The record of the last run, then of one whose files it left in place. Empty if damaged."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        last = json.loads((folder / "run.json").read_text(encoding="utf-8"))
        records = [last, last.pop("beside")] if "beside" in last else [last]
        if all(name == Path(name).name for record in records for name in record["files"]):
            return records
    return []


def is_intact(folder: Path, record: dict[str, Any]) -> bool:
    """Whether the record and all its files are as they were written."""
    try:
        return bool(record.get("checksum") == _checksum(folder, record))
    except OSError:
        return False


def read_table(folder: Path, name: str, text: Iterable[str] = ()) -> pd.DataFrame:
    return read_csv(folder / f"{name}.csv", [*_TEXT_COLUMNS, *text])


def _checksum(folder: Path, run: dict[str, Any]) -> str:
    own = {key: value for key, value in run.items() if key not in ("checksum", "beside")}
    digest = hashlib.sha256(json.dumps(own).encode())
    for name in run["files"]:
        digest.update((folder / name).read_bytes())
    return digest.hexdigest()
