"""Numbers and units as a reader should see them."""

import math
import re
from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import Any

from gbdimpute import reference

UNNAMED = "Estimated rates"
INCOMES = ("low", "lower middle", "upper middle", "high")
SHORTCUTS = {
    "bootstrap": "intervals for the median only",
    "subregion_mean": "intervals for the group's mean only",
    "given_selection": "intervals that take the selection as given",
}
_GROUPINGS = {
    "world": "world",
    "who_region": "WHO region",
    "who_subregion": "WHO subregion",
    "gems_cluster": "food cluster",
    "ferg2_subregion": "FERG 2025 subregion",
    "gbd_region": "GBD region",
    "gbd_super_region": "GBD super-region",
    "income_group": "income group",
}
_WHO_REGIONS = {
    "AFR": "Africa",
    "AMR": "Americas",
    "EMR": "Eastern Mediterranean",
    "EUR": "Europe",
    "SEAR": "South-East Asia",
    "WPR": "Western Pacific",
}


def number_text(value: float) -> str:
    """Three significant digits, with separators and no exponent within any sane range."""
    if not math.isfinite(value):
        return ""
    if value == 0 or not 1e-6 <= abs(value) < 1e15:
        return f"{value:.3g}"
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.{max(0, 2 - math.floor(math.log10(abs(rounded))))}f}"


def percent_text(share: float) -> str:
    """Whole percents that never round something to nothing, or nearly all to all."""
    if not math.isfinite(share):
        return ""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def range_text(lower: float, upper: float) -> str:
    return f"{number_text(lower)} to {number_text(upper)}"


def vagueness_text(lower: float, upper: float) -> list[str]:
    """A caution for a total that the data hardly bound, as with few countries and many zeros."""
    if upper <= 100 * lower or lower <= 0:
        return []
    span = number_text(upper / lower)
    return [f"Do not quote the total: its interval spans a factor of {span}, so it says little."]


def unit_text(run: dict[str, Any]) -> str:
    if run["per"] is None:
        shares = {1: "as a proportion", 100: "percent"}
        return shares.get(run.get("whole") or 0, "in the input's unit")
    return f"per {run['per']:,.10g} {run['denominator']}".strip()


def years_text(run: dict[str, Any]) -> str:
    first, last = run["years"][0], run["years"][-1]
    return str(first) if first == last else f"{first} to {last}"


def title_text(run: dict[str, Any]) -> str:
    """What was estimated. A shipped example is labelled by its file, but has a proper name."""
    label, sources = run["label"], [each["name"] for each in run["inputs"]]
    if label in reference.EXAMPLES and str(reference.example(label)) in sources:
        return re.sub(r", \d{4} to \d{4}$", "", reference.EXAMPLES[label].label)
    return UNNAMED if label.casefold() in ("", "value", "data", "the data", "dataframe") else label


def setting_text(value: Any, files: dict[str, str]) -> str:
    """With what to call each of the run's `files`."""
    if isinstance(value, dict):
        value = [f"{name}={item}" for name, item in sorted(value.items())]
    if isinstance(value, list):
        return ", ".join(setting_text(item, files) for item in value)
    text = "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)
    return files.get(text, text)


def file_text(path: object) -> str:
    """Without its folders, which are nobody's business once a page is sent on."""
    return PureWindowsPath(str(path)).name


def places_text(run: dict[str, Any], count: int = 2) -> str:
    """The noun for `count` of the run's units."""
    one, several = ("country", "countries") if run["who_members"] else ("unit", "units")
    return one if count == 1 else several


def grouping_text(level: str) -> str:
    return _GROUPINGS.get(level, level)


def group_text(run: dict[str, Any], level: str, group: object) -> str:
    if level == "world":
        return "World" if run["who_members"] else "All units"
    if level == "who_region" and group in _WHO_REGIONS:
        return f"{_WHO_REGIONS[str(group)]} ({group})"
    is_income = level == "income_group" and group in INCOMES
    return capitalised(f"{group} income") if is_income else str(group)


def list_text(items: Iterable[str]) -> str:
    *others, last = list(items) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
