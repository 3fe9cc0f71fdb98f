"""The result of `batch`: tables over all jobs, and the page that links to their folders."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gbdimpute import __version__
from gbdimpute.files import staged, write_csv
from gbdimpute.outputs.estimates import FIRST_COLUMNS
from gbdimpute.outputs.folder import read_records, read_table
from gbdimpute.outputs.pages import filled
from gbdimpute.outputs.totals import COLUMNS
from gbdimpute.outputs.wording import number_text, unit_text

FILES = ("countries.csv", "totals.csv", "jobs.csv", "index.html")
_WORLD = [name for name in COLUMNS if name.startswith(("rate_", "cases_"))] + ["imputed_share"]
_JOB = ["job", "status", "folder", "model", "year", "unit", "observed", *_WORLD, "verdict", "error"]


@dataclass(frozen=True, repr=False, eq=False)
class Batch:
    """Attributes:
    jobs: One row for each job: `done` with its overall total, or `failed` with its error.
    countries, totals: The tables of the jobs that are done, with their `job` and `unit`.
    skipped: How many jobs were up to date already.
    """

    jobs: pd.DataFrame
    countries: pd.DataFrame
    totals: pd.DataFrame
    skipped: int

    def to_frame(self) -> pd.DataFrame:
        return self.jobs.copy()

    def failures(self) -> list[str]:
        failed = self.jobs[self.jobs["status"] == "failed"]
        return [f"Job {row.job!r} failed: {row.error}" for row in failed.itertuples()]

    def summary(self) -> str:
        failed = len(self.failures())
        parts = [f"{len(self.jobs) - failed} of {len(self.jobs)} jobs done"]
        parts += [f" ({self.skipped} unchanged and skipped)"] * bool(self.skipped)
        return "".join(parts + [f"; {failed} failed"] * bool(failed)) + "."

    def __repr__(self) -> str:
        return f"<Batch: {' '.join([self.summary(), *self.failures()])}>"

    def _repr_html_(self) -> str:
        shown = self.jobs[["job", "status", "model", "year", "unit", *_WORLD[:3], "error"]]
        table = shown.to_html(index=False, max_rows=20, float_format=number_text, na_rep="")
        return f"<p>{html.escape(self.summary())}</p>{table}"


def combine(out: Path, outcomes: Sequence[tuple[str, Path, str]], skipped: int) -> Batch:
    """From each job's name, folder and error. Reading back the files makes every route agree."""
    rows, countries, totals = [], [], []
    for name, folder, error in outcomes:
        if error:
            rows.append({"job": name, "status": "failed", "error": error})
            continue
        run = read_records(folder)[0]
        year, unit = run["years"][-1], unit_text(run)
        own, sums = (read_table(folder, table) for table in ("countries", "totals"))
        countries.append(own.assign(job=name, unit=unit))
        totals.append(sums.assign(job=name, unit=unit))
        row = {"job": name, "status": "done", "folder": folder.name, "model": run["model"]}
        row |= {"year": year, "unit": unit, "verdict": run.get("verdict", "")}
        row["observed"] = own["iso3"][own["status"] == "observed"].nunique()
        for world in sums.loc[sums["level"] == "world", _WORLD].to_dict("records")[-1:]:
            row |= world
        rows.append(row | {"files": run["files"]})
    jobs = pd.DataFrame(rows, columns=_JOB).astype({"year": "Int64", "observed": "Int64"})
    texts = ["folder", "model", "unit", "verdict", "error"]
    jobs[texts] = jobs[texts].astype(object).where(jobs[texts].notna(), "")
    result = Batch(jobs, _stacked(countries, FIRST_COLUMNS), _stacked(totals, COLUMNS), skipped)
    page = filled("index.html", jobs=rows, version=__version__)
    with staged(out) as scratch:
        for name in ("countries", "totals", "jobs"):
            write_csv(getattr(result, name), scratch / f"{name}.csv")
        (scratch / "index.html").write_text(page, encoding="utf-8", newline="\n")
    return result


def _stacked(tables: list[pd.DataFrame], least: list[str]) -> pd.DataFrame:
    tables = [table for table in tables if len(table)]
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=least)
    return table.reindex(columns=["job", *(c for c in table if c not in ("job", "unit")), "unit"])
