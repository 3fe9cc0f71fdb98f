"""Columns that give another column's uncertainty, told by the words in their names."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from gbdimpute.inputs.tables import as_typed
from gbdimpute.inputs.vocabulary import words

_SIDES = {
    "lower": "lower low lo lb lcl lci ll nl lwr l95 lo95 lower95 ci95l",
    "upper": "upper high hi ub ucl uci ul nu upr u95 hi95 upper95 ci95u up",
    "se": "se stderr",
}
_SIDE = {word: side for side, names in _SIDES.items() for word in names.split()}
_INTERVAL = {"ci", "ui", "cri", "ci95", "95ci", "interval"}
_NOISE = _INTERVAL | {"bound", "bounds", "limit", "conf", "confidence", "credible", "uncertainty"}
_NOISE |= {"estimate", "value", "rate", "%", "of", "the"}
_LEVELS = {"50", "80", "90", "95", "99"}
_WITH_VALUE = re.compile(
    r"(?!ci|ui|conf|cred|uncert)[^\W\d].*[(\[]", re.IGNORECASE
)  # Rate (95% CI)
_PERCENTILE = re.compile(r"(?:value_?)?p(\d{1,3}(?:[._]\d)?)|(\d{1,2}(?:\.\d)?) ?%", re.IGNORECASE)


class Bound(NamedTuple):
    kind: str  # percentile, interval, se or log_se
    percent: float  # a percentile's rank, or an interval's level
    owner: str | None  # the column it belongs to; None for whichever holds the value


def _stem(parts: Iterable[str]) -> str:
    # data.who.int names a figure X_N and its bounds X_NL and X_NU.
    return " ".join(word for word in parts if word not in _NOISE).removesuffix(" n")


def find_bounds(columns: Iterable[str]) -> dict[str, Bound]:
    """The columns of bounds and errors, such as lower, e_inc_100k_hi, log_se or VALUE_P2_5.

    >>> find_bounds(["rate", "low_birthweight", "90% CI upper"])
    {'90% CI upper': Bound(kind='percentile', percent=95.0, owner=None)}
    """
    found, marked = {}, {}
    owners: dict[str, str] = {}
    for name in columns:
        text = re.sub(r"\b(standard|std) err(or)?\b", "se", words(as_typed(name)))
        parts = re.sub(r"\b(logse|selog)\b", "log se", text).split()
        sides = [word for word in parts if word in _SIDE]
        if rank := _PERCENTILE.fullmatch(name):
            found[name] = Bound("percentile", float((rank[1] or rank[2]).replace("_", ".")), None)
        elif sides or (_INTERVAL.intersection(parts) and not _WITH_VALUE.match(name)):
            marked[name] = (parts, sides[-1] if sides else None)
        if name not in marked:
            owners.setdefault(_stem(parts), name)
    orphans: dict[str, dict[str, Bound]] = {}
    for name, (parts, word) in marked.items():
        side = _SIDE.get(word or "", "interval")
        rest = list(parts)
        if word:
            del rest[len(rest) - 1 - rest[::-1].index(word)]
        level = 95.0
        stated = [part for part in rest if part in _LEVELS]
        if stated and _stem(rest) not in owners:
            rest.remove(stated[-1])
            level = float(stated[-1])
        if side == "se" and ("log" in rest or "ln" in rest):
            side, rest = "log_se", [part for part in rest if part not in ("log", "ln")]
        percent = {"lower": 50 - level / 2, "upper": 50 + level / 2}.get(side, level)
        stem = _stem(rest)
        bound = Bound("percentile" if side in ("lower", "upper") else side, percent, None)
        if not stem:
            found[name] = bound
        elif owners.get(stem, name) != name:
            found[name] = bound._replace(owner=owners[stem])
        elif word and (parts[0] != word or _NOISE.intersection(parts)):
            orphans.setdefault(stem, {})[name] = bound
    for pair in orphans.values():  # inc_lo and inc_hi beside "Incidence"
        if {bound.percent > 50 for bound in pair.values() if bound.kind == "percentile"} == {0, 1}:
            found |= pair
    return found
