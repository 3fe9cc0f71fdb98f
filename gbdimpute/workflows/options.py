"""The options of `impute` and `validate`, the same in Python, job files and the command line."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from numbers import Integral, Real
from os import PathLike
from typing import Any

import pandas as pd

from gbdimpute.engines.methods import ENGINES
from gbdimpute.errors import InputError
from gbdimpute.inputs import Reading, Source
from gbdimpute.models.recipes import Recipe, split_levels

DEFAULT_SEED = 2015
MOST_YEARS = 100
TABLES = ("adjust", "column", "where", "names", "prior")
SEVERAL = list | tuple | range | set | pd.Index
Rules = Mapping[str, tuple[str, Callable[[Any], bool]]]  # what a value must be, and the test


@dataclass(frozen=True)
class Options:
    """Keyword arguments of `impute`, `validate` and `check`.

    cluster: The grouping for `median`, `random` and `mixed`; several, nested, with commas.
    covariates: `"starter"` (the default), `"none"`, a table, or a list of those.
    year: The year to estimate, or a range such as `"2000-2020"`. Default: the data's latest.
    per: The rate's unit, such as 100,000. Without it there are no case counts.
    denominator: `"population"`, `"births"` or a table.
        Default: population, or births if the file says so.
    proportion: Model `value / per` on the logit scale, as for prevalence or case fatality.
        Default: if the file says that its values are percentages.
    limit: The rate below which a bare zero lies. Default: the smallest positive value.
    adjust: Study-level columns, each with the level to predict at.
    disease_free: Countries whose rate is exactly zero: a list, or a file.
    units: Your own list of units with its hierarchy, in place of the WHO members.
    groups: A table of further groupings of the units.
    column, where, names, sheet, decimal: How to read the data, where a file leaves it open.
    include, exclude: Covariates forced in or out.
    max_missing: The largest share of units that a covariate may lack.
    components: Replace the covariates by this many principal components.
    penalty: Of backward elimination by AIC. Default 6.
    interval: `"predictive"` (the default) or a published method's own.
    prior: Priors by parameter, such as `{"sd_cluster": "half_normal(1)"}`.
    engine: `"marginal"` or `"pymc"`. Default: `marginal` wherever its checks pass.
    seed: Of every random step.
    label: What the rate is, for titles. Default: the file's own name for it.
    """

    cluster: str | Sequence[str] | None = None
    covariates: Source | Sequence[Source] | None = None
    year: int | str | Sequence[int] | None = None
    per: float | None = None
    denominator: Source | None = None
    proportion: bool | None = None
    limit: float | None = None
    adjust: Mapping[str, str] = field(default_factory=dict)
    disease_free: Source | Sequence[str] | None = None
    units: Source | None = None
    groups: Source | None = None
    column: Mapping[str, str] = field(default_factory=dict)
    where: Mapping[str, str] = field(default_factory=dict)
    names: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    decimal: str | None = None
    include: str | Sequence[str] = ()
    exclude: str | Sequence[str] = ()
    max_missing: float = 0.26
    components: int | None = None
    penalty: float | None = None
    interval: str | None = None
    prior: Mapping[str, str] = field(default_factory=dict)
    engine: str | None = None
    seed: int = DEFAULT_SEED
    label: str | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Options:
        """Checked options. `None` stands for an option's default."""
        sound, faults = checked({k: v for k, v in given.items() if v is not None}, RULES)
        if faults:
            raise InputError(*faults)
        return cls(**sound)

    @property
    def reading(self) -> Reading:
        return Reading(
            columns=self.column,
            where=self.where,
            names=self.names,
            sheet=self.sheet,
            decimal=self.decimal,  # type: ignore[arg-type]
        )

    @property
    def years(self) -> tuple[int, ...]:
        """Empty if the data are to decide."""
        return () if self.year is None else _years(self.year)

    @property
    def clusters(self) -> tuple[str, ...]:
        return split_levels(",".join(listed(self.cluster or "")))

    def applied_to(self, recipe: Recipe) -> Recipe:
        """The recipe with the options that change a model. `METHOD:GROUPING` keeps its grouping."""
        changes: dict[str, Any] = {"name": recipe.label}
        is_pinned = recipe.cluster and recipe.label.startswith((f"{recipe.method}:", "global_"))
        if self.cluster and not is_pinned:
            changes["cluster"] = self.clusters
        if self.penalty is not None:
            changes["penalty"] = self.penalty
        if self.interval:
            changes["interval"] = self.interval
        if recipe.method != "median":
            changes["priors"] = {**recipe.priors, **self.prior}
        return replace(recipe, **changes)


def listed(value: Any) -> list[Any]:
    """One item or several, as a list."""
    return list(value) if isinstance(value, SEVERAL) else [value]


def checked(given: Mapping[str, Any], rules: Rules) -> tuple[dict[str, Any], list[str]]:
    """The sound settings, and a fault for each of the others."""
    sound, faults = {}, list[str]()
    for name, value in given.items():
        try:
            sound[name] = _checked(name, value, rules)
        except InputError as error:
            faults += error.faults
    return sound, faults


def _checked(name: str, value: Any, rules: Rules) -> Any:
    if name not in rules:
        near = get_close_matches(name[:50], rules, 1)
        hint = f"Did you mean {near[0]}?" if near else f"Choose from {', '.join(sorted(rules))}."
        raise InputError(f"Unknown option {name!r:.60}. {hint}")
    if not rules[name][1](value):
        raise InputError(f"{name} must be {rules[name][0]}, not {value!r:.60}.")
    if any(isinstance(item, str) and "\0" in item for item in listed(value)):
        raise InputError(f"{name} holds a zero character. Remove it.")
    if name == "year":
        _years(value)
    return _pairs(name, value) if name in TABLES else value


def _years(given: Any) -> tuple[int, ...]:
    if isinstance(given, str):
        span = re.fullmatch(r"\s*(\d{4})\s*(?:[-:\u2013]\s*(\d{4})\s*)?", given)
        years = list(range(int(span[1]), int(span[2] or span[1]) + 1)) if span else []
    else:
        years = sorted({int(year) for year in listed(given)})
    if not (0 < len(years) <= MOST_YEARS and years[0] >= 1800 and years[-1] <= 2200):
        raise InputError(
            f"The year {given!r:.60} is not valid. Give one year, such as 2005, or a "
            f"rising range of at most {MOST_YEARS}, such as 2000-2020."
        )
    return tuple(years)


def _pairs(name: str, value: Any) -> dict[str, str]:
    """From a table, or from NAME=VALUE texts as on the command line."""
    if isinstance(value, Mapping):
        return {str(key): "|".join(map(str, listed(item))) for key, item in value.items()}
    pairs = {key.strip(): text for key, text in (item.split("=", 1) for item in listed(value))}
    if len(pairs) < len(listed(value)):
        raise InputError(f"{name} names the same thing twice. Keep one.")
    return pairs


def _is_table(value: Any) -> bool:
    if isinstance(value, Mapping):
        return not any(isinstance(item, Mapping) for item in value.values())
    return all(isinstance(item, str) and "=" in item for item in listed(value))


def _number(low: float, high: float, kind: Any = Real) -> Any:
    return lambda v: isinstance(v, kind) and not isinstance(v, bool) and low <= v <= high


def _several(*kinds: Any) -> Any:
    return lambda value: all(isinstance(item, kinds) for item in listed(value))


_TEXT = ("text", lambda value: isinstance(value, str))
_SOURCE = ("a file or a table", lambda value: isinstance(value, str | PathLike | pd.DataFrame))
SWITCH = ("true or false", lambda value: isinstance(value, bool))
RULES: Rules = {
    **dict.fromkeys(["sheet", "interval", "label"], _TEXT),
    **dict.fromkeys(["denominator", "units", "groups"], _SOURCE),
    **dict.fromkeys(["cluster", "include", "exclude"], ("a name or a list", _several(str))),
    **dict.fromkeys(
        ["covariates", "disease_free"],
        ("a file, a table or a list", _several(str, PathLike, pd.DataFrame)),
    ),
    **dict.fromkeys(TABLES, ('a table of "NAME" = "VALUE"', _is_table)),
    **dict.fromkeys(["per", "limit"], ("a positive number", _number(1e-30, 1e30))),
    "year": ("a year or a range", lambda v: isinstance(v, str) or _several(Integral)(v)),
    "proportion": SWITCH,
    "decimal": ("'.' or ','", lambda value: value in (".", ",")),
    "max_missing": ("a share from 0 to 0.9", _number(0, 0.9)),
    "components": ("a positive whole number", _number(1, math.inf, Integral)),
    "penalty": ("a number from 0 to 1000", _number(0, 1000)),
    "engine": (" or ".join(ENGINES), lambda value: value in ENGINES),
    "seed": ("a whole number from 0 to 2000000000", _number(0, 2e9, Integral)),
}
