"""From files of records to predictions, comparisons and corrections for measurement error."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from gbdimpute import records
from gbdimpute.errors import InputError, listing
from gbdimpute.filling.checks import require_columns
from gbdimpute.filling.schema import Schema
from gbdimpute.records.results import Result
from gbdimpute.workflows.record_files import RecordFile, save
from gbdimpute.workflows.records import read_deltas

FEWEST_NEW = 20  # new rows from which a wholly empty column is taken as not collected


def predict(
    data: RecordFile,
    out: Path,
    outcome: str,
    new: Path,
    new_sheet: str | None = None,
    **options: Any,
) -> Result:
    """Write `predictions.csv`: each new row's number and identifiers, then its probabilities."""
    arrivals = replace(data, path=new, sheet=new_sheet)
    rows = arrivals.frame
    with data as frame:
        _read_options(frame, options)
        notes, error = data.notes, options.get("error")
        spared = [outcome, *([error.column, *error.recorded] if error else [])]
        if blank := [n for n in _not_collected(frame, rows) if n not in spared]:
            options["exclude"] = [*options.get("exclude", ()), *blank]
            notes.append(f"Left out, as empty in every new row: {listing(blank)}.")
        predictor = records.train(frame, outcome, **options)
        labels = [
            name
            for name in rows
            if name in frame
            and name not in (outcome, *predictor.columns)
            and Schema.among(frame[[name]], options.get("kinds")).columns[0].kind == "identifier"
        ]
    if not labels:
        arrivals.keep_empty_rows()  # since predictions are then matched to records by position
    with arrivals as rows:
        result = predictor.predict(rows)
    notes += [*predictor.notes, *(f"{new.name}: {n}" for n in (*arrivals.notes, *result.notes))]
    labels = [name for name in labels if name not in (*result.table, "row")]
    given = arrivals.as_given(rows)[labels].set_axis(rows.index) if labels else None
    table = pd.concat([given, result.table], axis=1).reset_index(names="row")
    save(out, "predict", {"predictions": table}, notes)
    return Result(table, tuple(notes))


def _not_collected(frame: pd.DataFrame, rows: pd.DataFrame) -> list[str]:
    """Columns too empty in the new rows to be so by chance. What a hole meant in training, such
    as no date of death, it does not mean there."""
    return [
        name
        for name in frame
        if name in rows
        and len(rows) >= FEWEST_NEW
        and rows[name].isna().all()
        and frame[name].isna().mean() ** len(rows) < 1e-3
    ]


def compare(
    data: RecordFile,
    out: Path,
    outcome: str,
    hide: Sequence[str] = (),
    rate: float | None = None,
    mechanism: str | None = None,
    holes_like: Path | None = None,
    driver: str | None = None,
    **options: Any,
) -> Result:
    """Write `comparison.csv`, `calibration.csv` and `held_out.csv`, after hiding any values."""
    if holes_like is not None and (rate, mechanism) != (None, None):
        raise InputError("--holes-like sets the rate and the mechanism. Leave those two out.")
    if rate is None and holes_like is None and (hide or mechanism or driver):
        raise InputError("To hide values, give --rate or --holes-like.")
    if outcome in hide:
        raise InputError(f"'{outcome}' is the outcome, which is hidden anyway in held-out rows.")
    with data as frame:
        _read_options(frame, options)
        require_columns(frame, [*hide, driver])
    spared = (outcome, driver, options.get("cluster"))
    columns, notes = list(hide) or [name for name in frame if name not in spared], data.notes
    if holes_like is not None:
        with replace(data, path=holes_like, sheet=None) as source:
            shared = [name for name in columns if name in source]
            if shared == columns or (shared and not hide):
                holes = records.learn_holes(source, shared, driver)
            else:
                holes = records.learn_holes(
                    source.drop(columns=outcome, errors="ignore"), (), driver, columns
                )
        options["hide"] = holes
        notes.append(
            f"Hidden as in {holes_like.name}: {holes.rate:.1%} of {listing(holes.columns)}."
        )
    elif rate is not None:
        mechanism = mechanism or ("mcar" if driver is None else "mar")
        drivers = None if driver is None else {driver: 0.06 if mechanism == "mar-linear" else 1}
        options["hide"] = records.Scenario(columns, rate, mechanism, drivers)
    with data as frame:
        result = records.compare(frame, outcome, **options)
    result = replace(result, notes=(*notes, *result.notes))
    tables = {"comparison": result.table, "calibration": result.calibration}
    save(out, "compare", tables | {"held_out": result.predictions}, result.notes)
    return result


def correct(
    data: RecordFile,
    out: Path,
    outcome: str | None = None,
    at_least: float | None = None,
    at_most: float | None = None,
    terms: Sequence[str] = (),
    **options: Any,
) -> Result:
    """Write `corrected.csv`: the regression of `outcome`, or the share past a threshold."""
    if [outcome, at_least, at_most].count(None) != 2:
        raise InputError("Give one of --outcome, --at-least and --at-most.")
    foreign = set(options) & {"methods", "delta", "event", "non_event", "unknown"}
    if outcome is None and foreign:
        raise InputError(f"Without --outcome there is no use for: {listing(sorted(foreign))}.")
    with data as frame:
        _read_options(frame, options)
        if outcome is not None:
            result = records.correct_association(frame, outcome, terms=terms, **options)
        else:
            threshold, below = (at_most, True) if at_least is None else (at_least, False)
            result = records.correct_prevalence(
                frame, threshold=threshold, predictors=terms, below=below, **options
            )
    result = replace(result, notes=(*result.notes, *data.notes))
    save(out, "correct", {"corrected": result.table}, result.notes)
    return result


def _read_options(frame: pd.DataFrame, options: dict[str, Any]) -> None:
    """Turn the command line's pieces into an `error` and a `delta`, in place."""
    keys = [key for key in ("column", "proxies", "readings", "variance") if key in options]
    if keys and "column" not in keys:
        raise InputError("Name the value that is measured with error, with --true.")
    if keys:
        options["error"] = records.MeasurementError(**{key: options.pop(key) for key in keys})
    if "delta" in options:
        options["delta"] = read_deltas(frame, options["delta"])
