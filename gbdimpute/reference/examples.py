"""Real outcomes to try the package on."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from gbdimpute.errors import InputError
from gbdimpute.reference.shipped import TABLES


@dataclass(frozen=True)
class Example:
    """What an example's values mean: cases per `per` of `denominator`, up to `year`."""

    label: str
    per: int
    denominator: str
    year: int


EXAMPLES = {
    "tuberculosis": Example(
        "Notified new smear-positive tuberculosis", 100_000, "population", 2005
    ),
    # Counts. The denominator is people of all ages, so that totals count the right cases.
    "tuberculosis_children": Example(
        "Notified new smear-positive tuberculosis in children under 15", 100_000, "population", 2012
    ),
    "tuberculosis_panel": Example(
        "Notified new smear-positive tuberculosis, 2000 to 2012", 100_000, "population", 2012
    ),
    "extrapulmonary_tuberculosis": Example(
        "Notified new extrapulmonary tuberculosis", 100_000, "population", 2012
    ),
    "hiv_deaths": Example("Estimated deaths from HIV/AIDS", 100_000, "population", 2014),
    "maternal_mortality": Example("Estimated maternal deaths", 100_000, "births", 2010),
}


def example(name: str) -> Path:
    """The CSV file of one of `EXAMPLES`.

    >>> example("tuberculosis").name
    'tuberculosis.csv'
    """
    if name not in EXAMPLES:
        raise InputError(f"There is no example {name!r}. Choose one of: {', '.join(EXAMPLES)}.")
    return TABLES / "examples" / f"{name}.csv"
