"""From files and frames to checked evidence, with a ledger of every row. See docs/inputs.md."""

from gbdimpute.inputs.denominators import read_denominators
from gbdimpute.inputs.evidence import Evidence, read_evidence
from gbdimpute.inputs.indicators import read_covariates
from gbdimpute.inputs.lists import read_unit_list
from gbdimpute.inputs.plain import read_table
from gbdimpute.inputs.reading import Reading
from gbdimpute.inputs.sources import Source
from gbdimpute.inputs.units import Units, read_units

__all__ = [
    "Evidence",
    "Reading",
    "Source",
    "Units",
    "read_covariates",
    "read_denominators",
    "read_evidence",
    "read_table",
    "read_unit_list",
    "read_units",
]
