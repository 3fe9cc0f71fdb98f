"""What a file says about its own unit: per how many, or counts rather than rates."""

from __future__ import annotations

import math
import re
import unicodedata

import numpy as np

from gbdimpute.inputs import vocabulary
from gbdimpute.inputs.columns import Roles
from gbdimpute.inputs.ledger import Account
from gbdimpute.inputs.messages import option, quoted
from gbdimpute.inputs.numerals import Numbers
from gbdimpute.inputs.selection import levels
from gbdimpute.inputs.vocabulary import words

_SIZES = {"ten": 1e1, "hundred": 1e2, "k": 1e3, "thousand": 1e3, "lakh": 1e5, "billion": 1e9}
_SIZES |= dict.fromkeys(("mn", "mio", "million"), 1e6)
_WORD = f"(?:{'|'.join(_SIZES)})"
_SIZE = rf"(?:10*(?: 0{{2,3}})*|(?!k){_WORD})(?: ?{_WORD})*"  # 100 000, 100k, ten thousand
_PER = re.compile(rf"\b(?:per|pour|por|pro|je) ?(?:one |a )?({_SIZE})\b")
# Words that give a unit, unlike those of "towns with 10 000 people" or "over a million".
_MULTIPLE = rf"\b(?:in |^(?={_SIZE}( \w+)?$)|(?={_SIZE}(s\b|$))|(?<!\d )(?={_WORD} pe))"
_THRESHOLD = rf"\b(over|under|above|below|than|least) (a |one )?{_SIZE}\b"
_POWER = re.compile(r"(?:10\^|(?<![^\W_])1e\+?0?|10(?=[²³⁴-⁹]))(.)", re.IGNORECASE)
_IHME_METRICS = {"rate": 1e5, "percent": 1.0}  # IHME's "Percent" is a fraction


def unit_in(text: str) -> float | None:
    """The multiplier that a label states.

    >>> unit_in("Deaths (per 100 000 live births)"), unit_in("cfr_pct"), unit_in("Rate (95% CI)")
    (100000.0, 100.0, None)
    """
    text = _POWER.sub(lambda power: "1" + "0" * unicodedata.digit(power[1], 0), text)
    text = re.sub(r"(?<=[a-z])\s*/\s*(?=10)|^/(?=10)", " per ", text, flags=re.IGNORECASE)
    text = words(text.replace("‰", " per 1000 "))
    text = re.sub(r"\d+ % (?=[cu]i\b|cri|conf|cred|uncert)", "", text)
    if (per := _PER.search(text)) and 100 <= _size(per[1]) <= 1e9:
        return _size(per[1])
    if re.search(r"\b100k\b", text):
        return 1e5
    return 100.0 if re.search(r"%|\b(percent|per cent|percentage|pct|prct)\b", text) else None


def multiple_in(text: str) -> float | None:
    """What a label says its figures are counted in.

    >>> multiple_in("Births ('000)"), multiple_in("In millions"), multiple_in("Over a million")
    (1000.0, 1000000.0, None)
    """
    for part in re.split(r"[(\[|:]|, ", text):
        said = re.sub(r"(?<!\d )\b000", "1000", re.sub(_THRESHOLD, "", words(part)))
        found = re.search(rf"{_MULTIPLE}(?P<size>{_SIZE})s?\b", said)
        if found and 1000 <= _size(found["size"]) <= 1e9:
            return _size(found["size"])
    return None


def _size(text: str) -> float:
    digits = re.sub(r"\D", "", text)
    return math.prod(map(_SIZES.__getitem__, re.findall(_WORD, text)), start=float(digits or 1))


def describe(account: Account, families: tuple[str, ...]) -> list[str]:
    """What the rows in use all say in these dimensions, such as their indicator's name."""
    texts: list[str] = []
    for family in families:
        column = vocabulary.first(account.table.cells, vocabulary.DIMENSIONS[family])
        if column and len(found := levels(account.table, column, account.live)) == 1:
            texts += filter(None, found)
    return texts


def is_estimate(account: Account, roles: Roles) -> bool:
    """Whether this is the table that `records estimate` writes."""
    names = set(map(str.casefold, account.table.cells))
    return roles.get("value") == "estimate" and {"method", "se", "lower", "upper"} <= names


def may_be_fractions(account: Account, cell: Numbers) -> bool:
    """Whether the values may be those of cells that show 0.12 as 12%."""
    is_other = (cell.percent | (cell.value > 2)) & account.live
    return account.table.has_percent_style and not is_other.any()


def stated_unit(
    account: Account, roles: Roles, cell: Numbers, per: float | None
) -> tuple[float, str] | None:
    """The unit of the value column, and the words that give it, in full."""
    if per == 1 and may_be_fractions(account, cell):
        return None
    if (cell.percent & account.live).any():
        return 100.0, "the % sign"
    for metric in describe(account, ("metric",)):
        if roles.get("value") == "val" and metric.casefold() in _IHME_METRICS:
            return _IHME_METRICS[metric.casefold()], f"IHME's metric {metric}"
    texts = [roles.get("value") or "", *describe(account, ("unit", "metric", *vocabulary.SUBJECTS))]
    for text in texts:
        if unit := unit_in(text):
            return unit, f'"{text}"'
    titles = {unit: text for text in account.table.titles if (unit := unit_in(text))}
    if len(titles) == 1 and roles.get("value"):
        return next((unit, f'"{text}"') for unit, text in titles.items())
    if is_estimate(account, roles) and not (cell.value > 1).any():
        return 1.0, "a table of estimated proportions"
    return None


def count_evidence(account: Account, roles: Roles, value: np.ndarray) -> str | None:
    """The words which say that the value column holds counts, if any do."""
    name = roles.get("value") or ""
    for text in describe(account, ("metric", "unit")):
        if words(text) in ("number", "count", "counts", "cases", "deaths", "persons", "no"):
            return quoted(text)
    labels = [name, *describe(account, ("indicator",))]
    if any(map(unit_in, [*labels, *describe(account, ("unit",))])):
        return None
    is_whole = not (value[account.live] % 1 > 0).any()
    for text in labels:
        said = words(text)
        if re.search(r"\b(per|rates?|ratio)\b", said):
            return None
        if vocabulary.COUNT_WORDS.search(said):
            return quoted(text)
        if vocabulary.PERHAPS_COUNT_WORDS.search(said) and not vocabulary.RATE_WORDS.search(said):
            return quoted(text) if is_whole or "value" not in roles.chosen else None
    return None


def counts_refusal(account: Account, column: str, evidence: str) -> str:
    return (
        f"{account.table.file}: {evidence} marks counts, and counts are never taken for rates. "
        "Give a file of rates, or add a denominator column and give "
        f"{option('column', f'cases={column}')}. If they are national totals for all ages and "
        "both sexes, --column denominator=population divides them by each country's population."
    )
