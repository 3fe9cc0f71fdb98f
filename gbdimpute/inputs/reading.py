"""The user's choices where a file leaves something open."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from gbdimpute.errors import InputError


@dataclass(frozen=True)
class Reading:
    """How to read the data: --column, --where, --name, --sheet and --decimal.

    >>> Reading(columns={"value": "e_inc_100k"}, where={"year": 2005}).sheet is None
    True
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    where: Mapping[str, object] = field(default_factory=dict)
    names: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal {self.decimal}: the decimal mark is either . or ,")


AS_IT_IS = Reading()
