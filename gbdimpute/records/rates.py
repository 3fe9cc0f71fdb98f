"""A prevalence or case fatality ratio from records whose outcome is sometimes unknown."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError, listing
from gbdimpute.filling.checks import require_choice
from gbdimpute.filling.methods import IMPUTERS
from gbdimpute.records import estimators
from gbdimpute.records.cases import NO_GROUP, Cases, read_cases
from gbdimpute.records.estimators import Figures
from gbdimpute.records.events import as_list
from gbdimpute.records.learners import LEARNERS
from gbdimpute.records.nuisance import Settings
from gbdimpute.records.results import Result
from gbdimpute.records.robust import doubly_robust
from gbdimpute.records.thresholds import threshold

RECOMMENDED = "doubly-robust"
DEFAULT_METHODS = (RECOMMENDED, "mi", "complete-case")
METHODS: dict[str, Callable[[Cases, Settings], Figures]] = {
    RECOMMENDED: doubly_robust,
    "mi": estimators.imputation,
    "ipw": estimators.ipw,
    "aipw": estimators.aipw,
    "complete-case": estimators.complete_case,
    "complete-case-naive": estimators.naive_complete_case,
    "threshold": threshold,
    "threshold-adjusted": partial(threshold, adjust=True),
    "doubly-robust-imputed": partial(doubly_robust, holes="imputed"),
    "doubly-robust-recorded": partial(doubly_robust, holes="recorded"),
    **{f"mi-{name}": partial(estimators.imputation, imputer=name) for name in IMPUTERS},
    **{f"single-{n}": partial(estimators.imputation, imputer=n, single=True) for n in IMPUTERS},
}
_FIGURES = ["estimate", "se", "lower", "upper"]


@dataclass(frozen=True, repr=False, eq=False)
class Estimates(Result):
    """One row for each method, for everyone (an empty `group`) and then for each group."""

    by: str | None

    @property
    def estimate(self) -> float:
        """The first method's figure for everyone."""
        return float(self.table.estimate.iloc[0])

    def by_group(self) -> pd.DataFrame:
        """The first method's figure for each group that has one. With groups that are countries,
        `gbdimpute.impute(table, proportion=True)` takes it as it stands."""
        if self.by is None:
            raise InputError("There are no groups. Estimate with by=COLUMN first.")
        table = self.table[self.table.method == self.table.method.iloc[0]].iloc[1:]
        columns = ["method", *_FIGURES]  # by these `impute` knows a table of estimates
        table = table[table.group != NO_GROUP].dropna(subset="estimate")[["group", *columns]]
        name = "group" if self.by in columns else self.by
        return table.rename(columns={"group": name}).reset_index(drop=True)


def choose_method(name: str, settings: Settings) -> Callable[[Cases], Figures]:
    """A method by name. `threshold:forest` overrides the learner for that method alone."""
    method, _, learner = name.partition(":")
    require_choice("method", method, METHODS)
    require_choice("learner", learner or settings.learner, LEARNERS)
    chosen = replace(settings, learner=learner or settings.learner)
    return lambda cases: METHODS[method](cases, chosen)


def estimate(
    frame: pd.DataFrame,
    outcome: str,
    *,
    methods: Sequence[str] = DEFAULT_METHODS,
    learner: str = "adaptive",
    tune: int = 0,
    m: int = 20,
    seed: int = 0,
    **roles: Any,
) -> Estimates:
    """The share of all rows that have the event, counting those whose outcome is unknown.

    The first default method is the recommended one: cross-fitted augmented weighting (Robins et
    al. 1994; Chernozhukov et al. 2018). It assumes that loss depends only on the predictors.
    Where they have holes, its interval allows for loss by their true values or by their record.

    `roles` say what the columns are:

    - `event`, `non_event`, `unknown`: outcome values, unless they are 0/1, true/false or yes/no.
    - `predictors` (default: every other column), `exclude`, and `kinds` as for the imputers.
    - `by`: also estimate within each value of this column.
    - `screen`, `screen_positive`: a first stage, after which only positives were assessed.
    - `weights`, `cluster`, `strata`: the sampling design.

    >>> cases = pd.DataFrame({"died": [1, 0, 0, 0, None, None] * 20})
    >>> round(estimate(cases, "died").estimate, 2)
    0.25
    """
    settings = Settings(learner, tune, m, seed=seed)
    chosen = {name: choose_method(name, settings) for name in as_list(methods)}
    if not chosen:
        raise InputError("Name at least one method.")
    cases = read_cases(frame, outcome, **roles)
    rows, notes = [], [describe(cases), *cases.notes]
    for name, method in chosen.items():
        figures = method(cases)
        notes += figures.notes
        for (group, members), row in zip(cases.domains.items(), figures.rows, strict=True):
            counts = {"n": len(members), "known": int(np.isfinite(cases.y[members]).sum())}
            rows.append(
                {"method": name, **dict.fromkeys(_FIGURES, np.nan), "group": group, **counts, **row}
            )
    table = pd.DataFrame(rows).assign(group=pd.Series([row["group"] for row in rows], dtype=object))
    table.loc[table.group.isna(), "group"] = np.nan  # which prints as an empty cell
    table = table.sort_values("group", key=pd.notna, kind="stable", ignore_index=True)
    notes += _unbounded_notes(table)
    table = table.drop(columns="group" if cases.groups is None else [])
    return Estimates(table, tuple(dict.fromkeys(notes)), roles.get("by"))


def _unbounded_notes(table: pd.DataFrame) -> list[str]:
    """Narrow intervals beside a bounded one would read as corroboration."""
    bounded = table.reindex(columns=["bounded"]).bounded.eq(True)
    beside = table[table.group.isin(table.group[bounded]) & ~bounded].dropna(subset="lower")
    note = (
        f"Where `bounded` is true, the intervals of {listing(beside.method.unique())} ignore this "
        "doubt. They may be far too narrow, and do not confirm the estimate."
    )
    return [note] if len(beside) else []


def describe(cases: Cases) -> str:
    return (
        f"Event: {cases.event}. The outcome is unknown in {np.isnan(cases.y).sum():,} of "
        f"{len(cases.y):,} rows. Predictors: {listing(cases.schema.names, 25) or 'none'}."
    )
