"""Wording shared by every refusal: rows, cells and options ready to paste."""

from __future__ import annotations

import re
from collections.abc import Iterable

from gbdimpute.errors import listing


def at(file: str, rows: Iterable[object]) -> str:
    """Where a fault is: ``rates.csv, rows 3, 9``."""
    distinct = list(dict.fromkeys(rows))
    return f"{file}, row{'s' * (len(distinct) != 1)} {listing(distinct)}"


def quoted(cell: object) -> str:
    text = " ".join(str(cell).split())
    return f'"{text[:77]}..."' if len(text) > 80 else f'"{text}"'


def option(flag: str, argument: str) -> str:
    """An option as typed. Double quotes where they are safe, since Windows knows no others."""
    if re.fullmatch(r"[\w.,=/:+-]+", argument):
        return f"--{flag} {argument}"
    if re.search(r'["`!\\]|\$[\w({$@*#?-]', argument):
        return f"--{flag} '" + argument.replace("'", "'\\''") + "'"
    return f'--{flag} "{argument}"'


def choices(flag: str, arguments: Iterable[str], limit: int = 60) -> str:
    """One option a line, to end a message."""
    return "\n  " + listing((option(flag, text) for text in arguments), limit, "\n  ")
