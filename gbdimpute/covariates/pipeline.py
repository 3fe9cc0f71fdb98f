"""From raw indicators to a complete, standardised table, with a record of each decision."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd

from gbdimpute.covariates import shapes
from gbdimpute.covariates.copies import likeness
from gbdimpute.covariates.holes import complete
from gbdimpute.covariates.years import describe, nearest
from gbdimpute.errors import InputError


@dataclass(frozen=True, eq=False)
class Covariates:
    """Complete, standardised `values` by unit, year and covariate.

    `forced` lists the columns that selection must keep, `filled` marks by unit and covariate
    the values that were imputed, and `decisions` has a row for each automatic decision.
    """

    names: tuple[str, ...]
    values: np.ndarray
    forced: tuple[int, ...]
    filled: np.ndarray
    decisions: pd.DataFrame

    def to_frame(self) -> pd.DataFrame:
        return self.decisions.copy()

    def __repr__(self) -> str:
        units, years, count = self.values.shape
        return (
            f"Covariates({count} for {units} units and {years} year(s), "
            f"{len(self.forced)} forced, {self.filled.sum()} values filled)"
        )

    def _repr_html_(self) -> str:
        return f"<p>{self!r}</p>{self.decisions.to_html(index=False, max_rows=60)}"


def prepare(
    long: pd.DataFrame,
    units: Sequence[str],
    years: Sequence[int],
    *,
    outcome: pd.Series | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    max_missing: float = 0.26,
    max_correlation: float = 0.95,
    components: int | None = None,
    imputations: int = 100,
) -> Covariates:
    """Match years, screen, transform and fill covariates, after McDonald et al. (2015).

    `long` has the columns iso3, year (NaN if timeless), covariate and value. `outcome`, a rate
    by unit, serves only to leave out covariates that copy it.

    >>> from gbdimpute.reference import members, starter_covariates
    >>> prepare(starter_covariates(), members().index, [2005], components=3).names
    ('pc1', 'pc2', 'pc3')
    """
    # Filling draws its random numbers row by row, so the rows have one fixed order.
    ordered = sorted(units)
    matched = nearest(long, ordered, years)
    faults = _unknown(matched.names, include, exclude)
    for setting, share in (("max_missing", max_missing), ("max_correlation", max_correlation)):
        if not 0 <= share <= 1:
            faults.append(f"{setting} is {share}. Give a number from 0 to 1.")
    for setting, count in (("components", components), ("imputations", imputations)):
        if count is not None and count < 1:
            faults.append(f"{setting} is {count}. Give 1 or more.")
    if faults:
        raise InputError(*faults)
    table = _Table(
        dict(zip(matched.names, np.moveaxis(matched.values, 2, 0), strict=True)), include
    )
    for name in sorted(set(exclude)):
        table.drop("exclude", name, "excluded by the user")
    table.drop_uninformative()
    if outcome is not None:
        table.drop_copies(outcome.groupby(level=0).mean().reindex(ordered).to_numpy(dtype=float))
    table.drop_sparse(max_missing)
    table.transform()
    if table.columns:
        table.drop_correlated(max_correlation)
    for column, name in enumerate(matched.names):
        if name in table.columns:
            table.note("year", name, *describe(matched.true_years[:, :, column], years))

    names = list(table.columns)
    values = np.empty((len(ordered), len(years), 0))
    filled = np.empty((len(ordered), 0), dtype=bool)
    if names:
        values, filled = table.fill(ordered, imputations)
    if components is not None and set(names) - set(include):
        names, values, filled = table.reduce(values, filled, components)
    rows = pd.Index(ordered).get_indexer(pd.Index(units))
    return Covariates(
        names=tuple(names),
        values=values[rows],
        forced=tuple(sorted({names.index(name) for name in include})),
        filled=filled[rows],
        decisions=pd.DataFrame(table.log, columns=["step", "subject", "decision", "reason"]),
    )


def _unknown(names: list[str], include: Sequence[str], exclude: Sequence[str]) -> list[str]:
    faults = []
    by_case = {name.casefold(): name for name in names}
    for verb, given in (("include", include), ("exclude", exclude)):
        for name in sorted(set(given) - set(names)):
            near = [repr(by_case[key]) for key in get_close_matches(name.casefold(), by_case)]
            known = ", ".join(names[:10]) + (", ..." if len(names) > 10 else "") or "none"
            hint = f"Did you mean {' or '.join(near)}?" if near else f"The covariates are: {known}."
            faults.append(f"There is no covariate {name!r} to {verb}. {hint}")
    for name in sorted(set(include) & set(exclude)):
        faults.append(f"Covariate {name!r} is both included and excluded. Choose one.")
    return faults


class _Table:
    """The covariates still in play, each an array by unit and year, and the decisions so far."""

    def __init__(self, columns: dict[str, np.ndarray], forced: Sequence[str]) -> None:
        self.columns = columns
        self.forced = set(forced)
        self.log: list[tuple[str, str, str, str]] = []
        for name in sorted(self.forced):
            self.note("include", name, "forced", "included by the user")

    def note(self, step: str, subject: str, decision: str, reason: str) -> None:
        self.log.append((step, subject, decision, reason))

    def drop(self, step: str, name: str, reason: str) -> None:
        if name in self.forced:
            self.note(step, name, "kept", f"included by the user, although {reason}")
        else:
            del self.columns[name]
            self.note(step, name, "dropped", reason)

    def standardised(self) -> np.ndarray:
        return shapes.standardise(np.stack(list(self.columns.values()), axis=2))

    def drop_uninformative(self) -> None:
        faults = []
        for name, values in list(self.columns.items()):
            if np.isnan(values).all():
                step, reason = "empty", "it has no value for any of these countries"
            elif not shapes.varies(values):
                step, reason = "constant", "it has the same value everywhere"
            else:
                continue
            if name in self.forced:
                faults.append(f"Covariate {name!r} cannot be included: {reason}. Leave it out.")
            self.drop(step, name, reason)
        if faults:
            raise InputError(*faults)

    def drop_copies(self, rates: np.ndarray) -> None:
        for name, values in list(self.columns.items()):
            if reason := likeness(values.mean(axis=1), rates):
                self.drop("copy", name, f"it is a copy of the outcome: {reason}")

    def drop_sparse(self, limit: float) -> None:
        for name, values in list(self.columns.items()):
            share = np.isnan(values[:, 0]).mean()
            if share > limit:
                reason = f"it is missing for {share:.1%} of countries, above {100 * limit:g}%"
                self.drop("missingness", name, reason)

    def transform(self) -> None:
        for name, values in self.columns.items():
            if change := shapes.logged(values):
                self.columns[name], formula, reason = change
                self.note("transform", name, formula, reason)

    def drop_correlated(self, limit: float) -> None:
        """Of each pair, keep the forced one, else the more complete, else the first by name."""
        names, means = list(self.columns), self.standardised().mean(axis=1)
        # Ranks find the twins of which only one was logged.
        ranks = pd.DataFrame(means.round(9)).rank(pct=True).to_numpy()
        r, rho = shapes.correlations(means), shapes.correlations(ranks)
        r, holes = np.where(np.abs(rho) > np.abs(r), rho, r), np.isnan(means).sum(axis=0)
        kept = np.zeros(len(names), dtype=bool)
        for j in np.lexsort((holes, [name not in self.forced for name in names])):
            twin = (np.abs(r[j]) * kept).argmax()
            if kept[twin] and abs(r[j, twin]) > limit:
                reason = f"its correlation with {names[twin]} is {r[j, twin]:.3f}"
                self.drop("correlation", names[j], reason)
            kept[j] = names[j] in self.columns

    def fill(self, units: list[str], imputations: int) -> tuple[np.ndarray, np.ndarray]:
        values = self.standardised()
        means = values.mean(axis=1)
        holes = np.isnan(means)
        if holes.any():
            values = np.where(holes[:, None], complete(means, imputations)[:, None], values)
        for name, count in zip(self.columns, holes.sum(axis=0), strict=True):
            if count:
                reason = (
                    f"{count} of {len(units)} countries get the mean of {imputations} imputations"
                )
                self.note("fill", name, "filled", reason)
        for unit, count in zip(units, holes.sum(axis=1), strict=True):
            if count > len(self.columns) / 2:
                reason = f"{count} of its {len(self.columns)} covariates had to be filled"
                self.note("fill", unit, "mostly filled", reason)
        return shapes.standardise(values), holes

    def reduce(
        self, values: np.ndarray, filled: np.ndarray, count: int
    ) -> tuple[list[str], np.ndarray, np.ndarray]:
        """Replace the covariates that are not forced by their principal components."""
        names = np.array(list(self.columns), dtype=object)
        free = np.array([name not in self.forced for name in names])
        axes, shares = shapes.principal_axes(values[:, :, free].reshape(-1, free.sum()), count)
        labels = [f"pc{number}" for number in range(1, len(shares) + 1)]
        for label, axis, share in zip(labels, axes.T, shares, strict=True):
            leading = ", ".join(names[free][np.argsort(-np.abs(axis).round(8), stable=True)[:3]])
            reason = f"{share:.0%} of the variance of {free.sum()} covariates, led by {leading}"
            self.note("components", label, "added", reason)
        scores = shapes.standardise(values[:, :, free] @ axes)
        return (
            [*names[~free], *labels],
            np.concatenate([values[:, :, ~free], scores], axis=2),
            np.c_[filled[:, ~free], filled[:, free] @ axes**2 > 0.5],
        )
