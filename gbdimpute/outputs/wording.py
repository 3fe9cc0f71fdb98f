"""Numbers and units as a reader should see them."""

import math
from typing import Any


def number_text(value: float) -> str:
    """Three significant digits, with separators and no exponent within any sane range."""
    if not math.isfinite(value):
        return ""
    if value == 0 or not 1e-6 <= abs(value) < 1e15:
        return f"{value:.3g}"
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.{max(0, 2 - math.floor(math.log10(abs(rounded))))}f}"


def interval_text(row: Any, prefix: str = "") -> str:
    median, lower, upper = (number_text(row[prefix + end]) for end in ("median", "lower", "upper"))
    return f"{median} (95% interval {lower} to {upper})"


def unit_text(run: dict[str, Any]) -> str:
    if run["per"] is None:
        return "as a proportion" if run["link"] == "logit" else "in the input's unit"
    return f"per {run['per']:,.10g} {run['denominator']}"


def years_text(run: dict[str, Any]) -> str:
    first, last = run["years"][0], run["years"][-1]
    return str(first) if first == last else f"{first} to {last}"
