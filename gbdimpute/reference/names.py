"""Country names and codes, matched exactly after folding. A near match is only a suggestion.

data/build_names.py builds the two tables behind this module.
"""

from __future__ import annotations

import csv
import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from gbdimpute.reference.shipped import TABLES

_WORDS = {"the": "", "of": "", "and": "", "st": "saint", "sts": "states", "isl": "islands"}
_WORDS |= {"rep": "republic", "dem": "democratic", "fed": "federated"}
_GROUP_WORDS = re.compile(
    r"\b(income|countries|regions?|sdi|ida|ibrd|small states|dividend|economies|oecd)\b|^wb_"
)


class Place(NamedTuple):
    code: str
    name: str
    kind: str  # member, non-member, former state or aggregate


AGGREGATE = Place("", "a group of countries", "aggregate")


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    """Drop case, accents, spaces, punctuation and filler words.

    >>> fold("São Tomé & Príncipe") == fold("SAO TOME AND PRINCIPE")
    True
    """
    if not text.isascii():
        text = "".join(
            c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
        ).replace("ı", "i")
    words = re.findall(r"[^\W_]+", text.casefold())
    return "".join(_WORDS.get(word, word) for word in words) if len(words) > 1 else "".join(words)


def _rows(name: str) -> list[list[str]]:
    with (TABLES / name).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


@cache
def _codes() -> dict[str, Place]:
    return {
        spelling: Place(code, name, kind)
        for code, name, kind, others in _rows("places.csv")
        for spelling in (code, *others.split())
    }


@cache
def _names() -> dict[str, str]:
    return {row[0]: row[1] for row in _rows("names.csv")}


def by_code(text: str) -> Place | None:
    """The place with this ISO2, ISO3, M49, World Bank or retired code."""
    code = text.strip().lstrip("'").upper()  # FAO writes '004 to keep Excel off the zeros
    if re.fullmatch(r"[0-9]{1,3}(\.0)?", code):
        code = code.removesuffix(".0").zfill(3)
    return _codes().get(code)


def by_name(text: str) -> tuple[Place, ...]:
    """The places with this name: none if it is unknown, several if it is ambiguous."""
    codes = _names().get(fold(text), "").split()
    return tuple(_codes()[code] if code != "*" else AGGREGATE for code in codes)


@lru_cache(maxsize=4096)
def lookup(text: str) -> tuple[Place, ...]:
    """The places that a code or a name may mean.

    >>> [place.code for place in lookup("Congo, Dem. Rep.")], len(lookup("Korea"))
    (['COD'], 2)
    """
    place = by_code(text)
    if places := (place,) if place else by_name(text):
        return places
    qualified = _names().get(fold(re.sub(r"\(.*\)| - .*", "", text)))  # Africa (WHO)
    return (AGGREGATE,) if qualified == "*" or _GROUP_WORDS.search(text.casefold()) else ()


def near(text: str, spellings: Mapping[str, Sequence[str]] | None = None) -> list[str]:
    """Codes of up to three places spelled much like `text`, for a message to suggest."""
    from difflib import get_close_matches

    if spellings is None:
        spellings = {key: codes.split() for key, codes in _names().items() if codes != "*"}
    keys = get_close_matches(fold(text), spellings, n=3, cutoff=0.8)
    return list(dict.fromkeys(code for key in keys for code in spellings[key] if code != "*"))[:3]
