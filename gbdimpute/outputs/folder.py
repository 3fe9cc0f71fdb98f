"""A run's files, written into its folder together or not at all."""

import json
from contextlib import suppress
from pathlib import Path

import pandas as pd

from gbdimpute.files import staged, write_csv
from gbdimpute.outputs.check import Validation
from gbdimpute.outputs.fit import Fit


def tables_of(fit: Fit | None, check: Validation | None) -> dict[str, pd.DataFrame]:
    """By file name. Contract tables are always there; the others only when they have rows."""
    always, optional = {}, {}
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
    folder: str | Path, fit: Fit | None, check: Validation | None, *, report: bool = True
) -> None:
    """Write the tables, `run.json` and, if asked, `report.html`."""
    folder = Path(folder)
    run = (check.run if check else {}) | (fit.run if fit else {})
    if check is not None:
        run["verdict"] = str(check.verdict)
    stale = _earlier_files(folder, run["command"])
    with staged(folder) as scratch:
        for name, table in tables_of(fit, check).items():
            write_csv(table, scratch / f"{name}.csv")
        if report:
            from gbdimpute.outputs.report import write_report

            write_report(scratch / "report.html", fit, check)
        run["files"] = sorted(file.name for file in scratch.iterdir())
        text = json.dumps(run, indent=2, ensure_ascii=False, allow_nan=False)
        (scratch / "run.json").write_text(text + "\n", encoding="utf-8")
    for name in stale - set(run["files"]):
        (folder / name).unlink(missing_ok=True)


def _earlier_files(folder: Path, command: str) -> set[str]:
    """What the same command last wrote here: an old report must not sit beside new tables."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        earlier = json.loads((folder / "run.json").read_text(encoding="utf-8"))
        if earlier["command"] == command:
            return set(earlier["files"]) & {
                file.name for file in folder.iterdir() if file.is_file()
            }
    return set()
