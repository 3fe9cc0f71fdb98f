"""A table of records, checked and set out for estimation."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError, listing
from gbdimpute.filling.chains import stream
from gbdimpute.filling.checks import require_columns, rows_at
from gbdimpute.filling.pmm import pmm_tables
from gbdimpute.filling.schema import Column, Kinds, Schema, standard_order
from gbdimpute.records.dependence import independence_p
from gbdimpute.records.events import as_list, read_events
from gbdimpute.records.features import Features
from gbdimpute.records.survey import Design

NO_GROUP = "(empty)"
MOST_CELLS = 3e8  # modelled rows x features


@dataclass(frozen=True)
class Cases:
    """`y` is 1, 0 or NaN for every row. `modelled` indexes, in a standard order, the rows whose
    outcome could have been lost: all but those that a screen settled. `values` holds their
    predictors."""

    y: np.ndarray
    event: str
    design: Design
    groups: pd.Series | None
    modelled: np.ndarray
    screened: np.ndarray | None  # which modelled rows screened positive
    schema: Schema
    values: np.ndarray
    notes: tuple[str, ...]
    terms: int = 0  # leading predictors that an analysis needs filled, whatever they predict

    @cached_property
    def domains(self) -> dict[Any, np.ndarray]:
        """The rows of everyone (under the key None) and of each group."""
        found = (
            {} if self.groups is None else self.groups.groupby(self.groups, observed=True).indices
        )
        return {None: np.arange(len(self.y)), **found}

    @cached_property
    def encoder(self) -> Features:
        encoder = Features(self.schema, self.values)
        if len(self.values) * len(encoder.sources) > MOST_CELLS:
            raise InputError(
                f"{len(self.values):,} rows by {len(encoder.sources):,} features is past the "
                f"limit of {MOST_CELLS:.0e} cells. Name fewer columns with --predictors."
            )
        return encoder

    @cached_property
    def features(self) -> np.ndarray:
        return self.encoder.expand(self.values)

    def features_of(self, table: np.ndarray) -> np.ndarray:
        """Of `values` or of an imputation. Holes stay flagged, as they may tell of themselves."""
        return self.features if table is self.values else self.encoder.expand(table, self.values)

    @cached_property
    def outcome(self) -> np.ndarray:
        """`y` of the modelled rows."""
        return self.y[self.modelled]

    @cached_property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.outcome)

    @cached_property
    def state(self) -> np.ndarray:
        """A code for each modelled row: no event, the event, or lost."""
        return np.unique(np.nan_to_num(self.outcome, nan=2), return_inverse=True)[1]

    @cached_property
    def imputed(self) -> np.ndarray:
        """Which predictors get their holes imputed. One that is related to neither outcome nor
        loss can cause no bias, and imputing a sparse one would invent such relations."""
        chosen = np.isnan(self.values).any(axis=0)
        for place in np.flatnonzero(chosen[self.terms :]) + self.terms:
            is_category = self.schema.levels[place] > 0
            chosen[place] = independence_p(self.values[:, place], self.state, is_category) < 0.01
        return chosen

    def completed(self, m: int, seed: int) -> Iterator[np.ndarray]:
        """`m` copies of `values` with the `imputed` columns filled, given each row's `state`.

        Without the fact of its loss, a predictor that drives the loss would be imputed alike in
        lost and in known rows, and adjusting for it would leave part of the bias.
        """
        if not self.imputed.any():
            yield from [self.values] * m
            return
        used = self.imputed | ~np.isnan(self.values).any(axis=0)
        table = np.c_[self.values[:, used], self.state]
        levels = np.r_[self.schema.levels[used], self.state.max() + 1]
        for filled in pmm_tables(table, levels, m, stream(seed, 6), self.state):
            values = self.values.copy()
            values[:, used] = filled[:, :-1]
            yield values

    def spread(self, values: np.ndarray, settled: np.ndarray | float) -> np.ndarray:
        """An array over all rows, from one over the modelled rows."""
        everyone = np.full(len(self.y), settled, dtype=float)
        everyone[self.modelled] = values
        return everyone


def read_cases(
    frame: pd.DataFrame,
    outcome: str,
    *,
    event: Any = None,
    non_event: Any = None,
    unknown: Any = None,
    predictors: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    by: str | None = None,
    screen: str | None = None,
    screen_positive: Any = None,
    weights: str | None = None,
    cluster: str | None = None,
    strata: str | None = None,
    kinds: Kinds | None = None,
) -> Cases:
    """Check a table. The arguments are explained under `estimate`."""
    roles, kinds = [outcome, by, screen, weights, cluster, strata], dict(kinds or {})
    require_columns(frame, [*roles, *as_list(predictors), *as_list(exclude), *kinds])
    if frame.empty or frame.columns.has_duplicates:
        raise InputError("The table needs at least one row, and a different name for each column.")
    if outcome in roles[1:]:
        raise InputError(f"'{outcome}' is the outcome, so it cannot have another role as well.")
    faults = [
        f"Column '{name}', {rows_at(frame[name], frame[name].isna())}: empty, but every row needs "
        "one. Fill it in, with a label such as 'other' if need be."
        for name in dict.fromkeys([cluster, strata])
        if name is not None and frame[name].isna().any()
    ]

    def attempt(read: Any, *arguments: Any) -> Any:
        try:
            return read(*arguments)
        except InputError as error:
            faults.extend(error.faults)

    events = attempt(read_events, frame[outcome], event, non_event, unknown)
    weight = np.ones(len(frame)) if weights is None else attempt(_read_weights, frame[weights])
    positive = None if screen is None else attempt(_read_screen, frame[screen], screen_positive)
    if faults:
        raise InputError(*faults)

    (y, label), notes = events, []
    modelled = np.arange(len(frame))
    names = as_list(predictors) if predictors is not None else [n for n in frame if n != cluster]
    names = [name for name in names if name not in [outcome, weights, *as_list(exclude)]]
    if positive is not None:
        y, modelled, note = _apply_screen(y, positive, str(screen))
        notes.append(note)
    names += [name for name in (by, screen) if name is not None]
    table = frame[sorted(set(names), key=str)].iloc[modelled]
    if np.ptp(weight) > 0:  # who responds may depend on how they were sampled
        table = table.assign(**{f"log({weights})": np.log(weight[modelled])})
    if not np.isfinite(y[modelled]).any():
        raise InputError(f"No one who screened positive has a known '{outcome}'.")

    kinds |= {name: "category" for name in (by, strata) if name is not None}
    schema, values, left_out = _usable(table, np.isnan(y[modelled]), kinds, quiet=screen)
    if np.nanmin(y) == np.nanmax(y):
        notes.append(
            f"{'All' if np.nanmax(y) else 'None'} of the known outcomes are events. An empty cell "
            "counts as not known: if it means the other class, write that in."
        )
    design = Design.read(weight, *(None if n is None else frame[n] for n in (cluster, strata)))
    groups = None if by is None else frame[by].reset_index(drop=True)
    if groups is not None and groups.isna().any():
        groups = groups.astype(object).fillna(NO_GROUP)
    units = np.zeros(len(y)) if cluster is None else pd.factorize(frame[cluster], sort=True)[0]
    order = standard_order(values, y[modelled], units[modelled])
    modelled, values = modelled[order], np.asfortranarray(values[order])
    screened = None if positive is None else positive[modelled]
    return Cases(y, label, design, groups, modelled, screened, schema, values, (*notes, *left_out))


def _read_weights(cells: pd.Series) -> np.ndarray:
    weight = Column(cells.name, "number").encode(cells)
    if (bad := ~(weight > 0)).any():
        raise InputError(
            f"Column '{cells.name}', {rows_at(cells, bad)}: a sampling weight must be above 0. "
            "Correct it, or remove rows that are outside the sample."
        )
    return weight / weight.mean()


def _read_screen(cells: pd.Series, positive: Any) -> np.ndarray:
    result = read_events(cells, positive, option="screen-positive")[0]
    if np.isnan(result).any():
        raise InputError(
            f"Column '{cells.name}', {rows_at(cells, np.isnan(result))}: no screening result. "
            "Fill it in, or remove people who were never screened."
        )
    return result == 1


def _apply_screen(
    y: np.ndarray, positive: np.ndarray, name: str
) -> tuple[np.ndarray, np.ndarray, str]:
    assessed, negatives = np.isfinite(y[~positive]).sum(), (~positive).sum()
    if 0 < assessed < negatives:
        note = (
            f"{assessed:,} of the {negatives:,} negative on '{name}' have a known outcome, and "
            "stand for the others."
        )
        return y, np.arange(len(y)), note
    how = (
        "as recorded"
        if assessed
        else "as non-cases, so cases that the screen misses are not counted"
    )
    note = f"The {negatives:,} negative on '{name}' count {how}."
    return np.where(positive, y, np.nan_to_num(y)), np.flatnonzero(positive), note


def following(table: pd.DataFrame, lost: np.ndarray) -> pd.Index:
    """Columns such as the date of death: written down with the outcome, and not before."""
    recorded = table.notna()
    return table.columns[recorded[lost].mean() < 0.1 * recorded[~lost].mean()]


def _usable(
    table: pd.DataFrame, lost: np.ndarray, kinds: dict, quiet: str | None
) -> tuple[Schema, np.ndarray, list[str]]:
    notes = []
    if lost.any():
        follows = following(table, lost)
        table = table.drop(columns=follows)
        if len(follows):
            notes.append(f"Left out, as recorded only with a known outcome: {listing(follows)}.")
    if table.shape[1] == 0:
        return Schema(()), np.empty((len(table), 0)), notes
    schema = Schema.among(table, kinds)
    unused = [c for c in schema.columns if c not in schema.used and c.name != quiet]
    if unused:
        notes.append(f"Left out: {listing(f'{c.name} ({c.kind})' for c in unused)}.")
    return schema, schema.encode(table), notes
