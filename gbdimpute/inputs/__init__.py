"""From files and frames to checked evidence, with a ledger of every row."""

from gbdimpute.inputs.first import (
    Evidence,
    Units,
    read_covariates,
    read_denominators,
    read_evidence,
    read_unit_list,
    read_units,
)
from gbdimpute.inputs.plain import read_table
from gbdimpute.inputs.reading import Reading
from gbdimpute.inputs.tables import Source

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
