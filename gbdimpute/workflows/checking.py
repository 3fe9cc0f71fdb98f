"""`check`: how a file is read, without fitting anything."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from gbdimpute.inputs import Source
from gbdimpute.inputs.ledger import row_counts
from gbdimpute.outputs.folder import protect, write_tables
from gbdimpute.workflows.options import Options
from gbdimpute.workflows.reading import read_covariates, read_data
from gbdimpute.workflows.record import input_files


@dataclass(frozen=True, repr=False, eq=False)
class Check:
    """The rows that a model would see, and the fate of every input row."""

    rows: pd.DataFrame
    ledger: pd.DataFrame
    headline: str
    inputs: tuple[Path, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        return self.rows.copy()

    def write(self, folder: str | Path) -> None:
        tables = {"rows.csv": self.rows, "ledger.csv": self.ledger}
        protect(self.inputs, [Path(folder) / name for name in tables])
        write_tables(folder, tables)

    def __repr__(self) -> str:
        lines = [self.headline]
        changed = self.ledger[self.ledger["status"] != "used"]
        groups = changed.groupby(["file", "status", "reason"], sort=False)
        for (file, status, reason), rows in sorted(groups, key=lambda pair: -len(pair[1]))[:25]:
            names = [str(name) for name in rows["label"].dropna().unique() if name != ""]
            examples = ", ".join(names[:4]) + (", ..." if len(names) > 4 else "")
            place = f" in {file}" if self.ledger["file"].nunique() > 1 else ""
            lines.append(
                f"  {sum(row_counts(rows)):>5,} {status}{place}: {reason}"
                + f" ({examples})" * bool(names)
            )
        if groups.ngroups > 25:
            lines.append(f"  ... and {groups.ngroups - 25} more reasons; --out writes them all")
        shown = self.rows.replace("", None).dropna(axis=1, how="all")
        return "\n".join([*lines, "", shown.to_string(index=False, max_rows=10, na_rep="")])


def check(data: Source, **options: Any) -> Check:
    """Read the data, and any covariate files, as `impute` would with the same options.

    >>> import gbdimpute as gi
    >>> set(gi.check(gi.example("tuberculosis")).ledger["status"])
    {'used'}
    """
    settings = Options.of(options)
    units, evidence = read_data(data, settings, settings.clusters)
    covariates, ledgers = read_covariates(settings, units)
    lines = [evidence.summary()]
    if ledgers:
        names = covariates["covariate"].unique()
        lines.append(f"Covariates ({len(names)}): {'; '.join(names[:200])}")
    ledger = pd.concat([evidence.ledger, *ledgers], ignore_index=True)
    return Check(evidence.rows, ledger, "\n".join(lines), input_files(data, settings))
