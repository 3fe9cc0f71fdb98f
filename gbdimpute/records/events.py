"""Which values of a column count as the event. Nothing is guessed."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError, listing
from gbdimpute.filling.checks import rows_at

_PLAIN = (("1", "0"), ("true", "false"), ("yes", "no"))
_DEATH = {"death", "died", "dead", "deceased", "fatal"}
_SURVIVAL = {"recover", "recovered", "recovery", "alive", "survived", "survivor", "survival"}
_VAGUE = {"unknown", "missing", "pending", "lost", "n/a", "na", "?", ".", "-", "not known"}


def as_list(values: Any) -> list:
    if values is None:
        return []
    return list(values) if pd.api.types.is_list_like(values) else [values]


def spelling(value: object) -> str:
    """The same text for 1, 1.0 and "1", and for "Death" and "death "."""
    return str(value).strip().casefold().removesuffix(".0")


def read_events(
    cells: pd.Series,
    event: Any = None,
    non_event: Any = None,
    unknown: Any = None,
    option: str = "event",
) -> tuple[np.ndarray, str]:
    """1, 0 or NaN for each row, and a description of the event such as "died = 1"."""
    codes, values = pd.factorize(cells)
    words = [spelling(value) for value in values]
    yes, no, blank = (
        {spelling(v) for v in as_list(given)} for given in (event, non_event, unknown)
    )
    blank.add("")
    shown = {
        word: str(value).strip().removesuffix(".0")
        for word, value in zip(words, values, strict=True)
    }
    classes, where = set(words) - blank, f"Column '{cells.name}'"
    choices = listing(sorted(shown[word] for word in classes))
    if not classes:
        raise InputError(f"{where} has no known value, so there is nothing to estimate from.")
    if yes & (no | blank) or no & blank:
        raise InputError(f"{where}: a value can be only one of event, non-event and unknown.")
    plain: tuple[str, ...] = next((pair for pair in _PLAIN if classes <= set(pair)), ())
    deaths, rest = classes & _DEATH, classes - _DEATH
    if option == "event" and len(deaths) == len(rest) == 1 and rest <= _SURVIVAL:
        plain = (*deaths, *rest)
    if not yes and not plain:
        raise InputError(f"{where}: say which value is meant with --{option}. It has: {choices}.")
    yes = yes or {plain[0]}
    # An event that never happened is fine if it is plain, or if the other class is named too.
    if (absent := yes - classes - set(plain)) and not (no and classes <= no):
        raise InputError(
            f"{where} has no value {listing(sorted(absent))}. It has: {choices}. "
            "If there were no events, also name the other value with --non-event."
        )
    rest = classes - yes - no
    if rest and (no or len(rest) > 1 or rest & _VAGUE):
        rows = rows_at(cells, np.r_[[word in rest for word in words], False][codes])
        remedy = (
            "List each under --non-event or --unknown." if option == "event" else "Use two values."
        )
        raise InputError(
            f"{where}, {rows}: it is not plain whether "
            f"{listing(sorted(shown[word] for word in rest))} means no event or not known. {remedy}"
        )
    meanings = [np.nan if word in blank else float(word in yes) for word in words]
    label = " or ".join(sorted(shown.get(word, word) for word in yes))
    return np.r_[meanings, np.nan][codes], f"{cells.name} = {label}"
