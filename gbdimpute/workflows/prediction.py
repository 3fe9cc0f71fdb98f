"""From files of records to predictions, comparisons and corrections for measurement error."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from gbdimpute import records
from gbdimpute.errors import InputError
from gbdimpute.filling.checks import listed, require_columns
from gbdimpute.filling.schema import Schema
from gbdimpute.records.results import Result
from gbdimpute.workflows.records import opened, read_deltas, save, set_aside

FEWEST_NEW = 20  # new rows from which a wholly empty column is taken as not collected


def predict(
    data: Path, out: Path, outcome: str, new: Path, reading: Mapping[str, Any], **options: Any
) -> Result:
    """Write `predictions.csv`: each new row's number and identifiers, then its probabilities."""
    with opened(new, **{**reading, "sheet": options.pop("new_sheet", None)}) as rows:
        if rows.empty:
            raise InputError("There are no rows to classify.")
    with opened(data, **reading) as frame:
        _read_options(frame, options)
        notes, error = set_aside(frame), options.get("error")
        spared = [outcome, *([error.column, *error.recorded] if error else [])]
        if blank := [n for n in _not_collected(frame, rows) if n not in spared]:
            options["exclude"] = [*options.get("exclude", ()), *blank]
            notes.append(f"Left out, as empty in every new row: {listed(blank)}.")
        predictor = records.train(frame, outcome, **options)
        spare = [n for n in rows if n in frame and n not in (outcome, *predictor.columns)]
        kinds = {name: kind for name, kind in options.get("kinds", {}).items() if name in spare}
        labels = [name for name in spare if _is_identifier(frame[[name]], kinds)]
    if not labels:
        rows = _with_empty_rows(rows)
    try:
        result = predictor.predict(rows)
    except InputError as refusal:
        raise InputError(*(f"{Path(new).name}: {fault}" for fault in refusal.faults)) from None
    notes += [
        *predictor.notes,
        *(f"{Path(new).name}: {n}" for n in (*set_aside(rows), *result.notes)),
    ]
    labels = [name for name in labels if name not in (*result.table, "row")]
    table = pd.concat([rows[labels], result.table], axis=1).reset_index(names="row")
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


def _with_empty_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Without an identifier, predictions are matched to records by position. So an empty row
    among the records is one of them, about which nothing is known."""
    aside = rows.attrs.get("set_aside", {})
    header = min(set(range(1, rows.index[0] + 1)) - set(aside))
    empty = [n for n, why in aside.items() if why == "empty row" and header < n < rows.index[-1]]
    whole = rows.reindex(rows.index.union(empty))
    whole.attrs = {"set_aside": {n: why for n, why in aside.items() if n not in empty}}
    return whole


def _is_identifier(column: pd.DataFrame, kinds: Mapping[str, str]) -> bool:
    own = {name: kind for name, kind in kinds.items() if name in column}
    return Schema.learn(column, own).columns[0].kind == "identifier"


def compare(
    data: Path,
    out: Path,
    outcome: str,
    reading: Mapping[str, Any],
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
    with opened(data, **reading) as frame:
        _read_options(frame, options)
        require_columns(frame, [*hide, driver])
    spared = (outcome, driver, options.get("cluster"))
    columns, notes = list(hide) or [name for name in frame if name not in spared], set_aside(frame)
    if holes_like is not None:
        with opened(holes_like, None, reading.get("decimal"), reading.get("missing", ())) as source:
            shared = [name for name in columns if name in source]
            if shared == columns or (shared and not hide):
                holes = records.learn_holes(source, shared, driver)
            else:
                holes = records.learn_holes(
                    source.drop(columns=outcome, errors="ignore"), (), driver, columns
                )
        options["hide"] = holes
        notes.append(
            f"Hidden as in {Path(holes_like).name}: {holes.rate:.1%} of {listed(holes.columns)}."
        )
    elif rate is not None:
        mechanism = mechanism or ("mcar" if driver is None else "mar")
        drivers = None if driver is None else {driver: 0.06 if mechanism == "mar-linear" else 1}
        options["hide"] = records.Scenario(columns, rate, mechanism, drivers)
    with opened(data, **reading) as frame:
        result = records.compare(frame, outcome, **options)
    result = replace(result, notes=(*notes, *result.notes))
    tables = {"comparison": result.table, "calibration": result.calibration}
    save(out, "compare", tables | {"held_out": result.predictions}, result.notes)
    return result


def correct(
    data: Path,
    out: Path,
    reading: Mapping[str, Any],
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
        raise InputError(f"Without --outcome there is no use for: {listed(sorted(foreign))}.")
    with opened(data, **reading) as frame:
        _read_options(frame, options)
        if outcome is not None:
            result = records.correct_association(frame, outcome, terms=terms, **options)
        else:
            threshold, below = (at_most, True) if at_least is None else (at_least, False)
            result = records.correct_prevalence(
                frame, threshold=threshold, predictors=terms, below=below, **options
            )
    result = replace(result, notes=(*result.notes, *set_aside(frame)))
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
