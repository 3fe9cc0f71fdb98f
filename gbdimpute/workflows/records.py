"""From a file of records to a folder of results: what `gbdimpute records` does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gbdimpute import filling, records
from gbdimpute.errors import InputError, listing
from gbdimpute.files import write_csv
from gbdimpute.filling.checks import require_columns
from gbdimpute.records.events import spelling
from gbdimpute.records.results import Result
from gbdimpute.workflows.record_files import RecordFile, results_folder, save


def fill(
    data: RecordFile,
    out: Path,
    method: str = "chained",
    by: str | None = None,
    delta: Mapping[str, str] | None = None,
    plot: bool = False,
    **options: Any,
) -> Result:
    """Write `filled_1.csv` to `filled_M.csv`, and for chained methods their convergence."""
    require_columns(frame := data.frame, [by])
    if by is not None and method != "class-mean":
        raise InputError("--by names the classes of --method class-mean, and has no other use.")
    if delta:
        options["delta"] = read_deltas(frame, delta)
    imputer = filling.make_imputer(method, **options).fit(frame, None if by is None else frame[by])
    notes = [*data.notes, *imputer.schema_.notes]
    if imputer.m == 1:
        notes.append("Analysing one filled table as if it were complete makes errors too small.")
    elif not isinstance(imputer, filling.ChainedImputer) or method == "missforest":
        notes.append(f"For several tables, '{method}' draws at random in place of its best guess.")
    chains = filling.convergence(imputer) if hasattr(imputer, "trace_") else pd.DataFrame()
    if len(chains) and chains.is_unsettled.any():
        plot = True
        notes.append(
            f"Not settled: {listing(chains.column[chains.is_unsettled])}. Leave out any column "
            "that is computed from others, or raise --iterations."
        )
    with results_folder(out, "fill", notes) as folder:
        for number, table in enumerate(imputer.draws(), 1):
            write_csv(data.as_given(table), folder / f"filled_{number}.csv")
        if len(chains):
            write_csv(chains, folder / "convergence.csv")
        if len(chains) and plot:  # drawing costs more than most imputations
            filling.plot_convergence(imputer).savefig(folder / "convergence.png")
    rows = [(c.name, c.kind, frame[c.name].isna().sum()) for c in imputer.schema_.columns]
    return Result(pd.DataFrame(rows, columns=["column", "kind", "holes"]), tuple(notes))


def read_deltas(frame: pd.DataFrame, given: Mapping[str, str]) -> dict:
    """From `{"bmi": "2", "died:yes": "0.5"}`."""
    deltas: dict = {}
    for key, text in given.items():
        name, _, level = (key, "", "") if key in frame else key.partition(":")
        require_columns(frame, [name])
        size = pd.to_numeric(text, errors="coerce")
        if not np.isfinite(size):
            raise InputError(f"The delta of '{key}' must be a number, not '{text}'.")
        if level:
            levels = {spelling(value): value for value in frame[name].dropna().unique()}
            deltas.setdefault(name, {})[levels.get(spelling(level), level)] = size
        else:
            deltas[name] = size
    return deltas


def estimate(
    data: RecordFile,
    out: Path,
    outcome: str,
    methods: Sequence[str] = (),
    terms: Sequence[str] = (),
    importance: bool = False,
    **options: Any,
) -> list[Result]:
    """Write `estimates.csv`, with the recommended method first, and what else was asked for."""
    from gbdimpute.records.rates import DEFAULT_METHODS

    frame = data.frame
    rates = records.estimate(
        frame, outcome, methods=[DEFAULT_METHODS[0], *(methods or DEFAULT_METHODS)], **options
    )
    results = {"estimates": replace(rates, notes=(*rates.notes, *data.notes))}
    if terms:
        results["associations"] = records.associate(frame, outcome, terms, **options)
    if importance:
        options.pop("m", None)
        results["importance"] = records.importance(frame, outcome, **options)
    tables = {name: result.table for name, result in results.items()}
    if rates.by is not None:
        tables["groups"] = rates.by_group()
    notes: list[str] = []
    for name, result in results.items():
        results[name] = replace(result, notes=tuple(n for n in result.notes if n not in notes))
        notes += results[name].notes
    save(out, "estimate", tables, notes)
    return list(results.values())


def sensitivity(data: RecordFile, out: Path, outcome: str, **options: Any) -> Result:
    result = records.tipping_point(data.frame, outcome, **options)
    save(out, "sensitivity", {"sensitivity": result.table}, [*result.notes, *data.notes])
    return result


def diagnose(data: RecordFile, out: Path, outcome: str | None = None, **roles: Any) -> Result:
    """Write each column's holes, the patterns, Little's test and, given an outcome, the overlap."""
    frame, kinds = data.frame, roles.get("kinds")
    rows = [
        (c.name, c.kind, frame[c.name].isna().mean())
        for c in filling.Schema.learn(frame, kinds).columns
    ]
    tables = {
        "columns": pd.DataFrame(rows, columns=["column", "kind", "share_missing"]),
        "patterns": records.patterns(frame),
    }
    notes = [*data.notes, f"Patterns of missingness: {len(tables['patterns']):,}."]
    try:
        test = records.little_test(frame, kinds)
        tables["little"] = test.to_frame()
        notes.append(
            f"Little's test of missing completely at random: chi-square {test.statistic:.1f} on "
            f"{test.df} degrees of freedom, p = {test.p:.2g}."
        )
    except InputError as error:
        notes.append(f"Little's test was not run. {error}")
    if outcome is not None:
        overlap = records.check_overlap(frame, outcome, **roles)
        tables["overlap"] = overlap.table
        notes += [
            f"The outcome is known for {known} of the {size:,} rows where {where}."
            for where, size, known in overlap.table.itertuples(index=False)
        ] + list(overlap.notes)
    save(out, "diagnose", tables, notes)
    return Result(tables["columns"], tuple(notes))


def simulate(
    data: RecordFile | None,
    out: Path,
    recipe: str | None = None,
    hide: Sequence[str] = (),
    mechanisms: Sequence[str] = (),
    rates: Sequence[float] = (),
    methods: Sequence[str] = (),
    repeats: int | None = None,
    seed: int = 0,
    jobs: int = 1,
    **options: Any,
) -> Result:
    """Run a recipe, or compare estimators of `outcome`, or else imputers of the `hide` columns."""
    if recipe is not None:
        if hide or mechanisms:
            raise InputError("A recipe has its own columns and mechanisms. Edit a copy of it.")
        study = records.Study.read(recipe)
        kept = [s for s in study.scenarios if not rates or s.rate in rates]
        if not kept:
            raise InputError(
                f"The recipe's rates are {listing(sorted({s.rate for s in study.scenarios}))}."
            )
        study = replace(study, scenarios=kept, options={**study.options, **options})
    elif data is None or not (hide or "outcome" in options):
        raise InputError("Give --recipe, or DATA with --outcome or --hide.")
    else:
        study = _own_study(
            hide, mechanisms or ["mcar", "mar", "mnar"], rates or [0.2, 0.4], options
        )
    repeats = study.repeats if repeats is None else repeats
    result = replace(study, methods=methods or study.methods, repeats=repeats).run(
        None if data is None else data.frame, seed, jobs
    )
    save(out, "simulate", {"simulation": result.table, "runs": result.runs}, result.notes)
    return result


def _own_study(
    hide: Sequence[str], mechanisms: Sequence[str], rates: Sequence[float], options: dict
) -> Any:
    from gbdimpute.records.rates import DEFAULT_METHODS

    outcome, within = options.get("outcome"), None
    if "screen" in options:
        within = f"{options['screen']}={options.get('screen_positive', '')}"
    columns = list(hide) if outcome is None else [outcome, *hide]
    scenarios = [
        records.Scenario(columns, rate, how, within=within) for how in mechanisms for rate in rates
    ]
    if outcome is None:
        return records.Study(
            "fill", ["chained", "missforest", "knn", "mean"], scenarios, options, 20
        )
    return records.Study("estimate", DEFAULT_METHODS, scenarios, options)
