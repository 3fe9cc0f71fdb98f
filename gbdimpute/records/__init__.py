"""Estimates and predictions from incomplete patient records. Names load on first use."""

from gbdimpute.filling.lazy import loader
from gbdimpute.records.prediction import PUBLIC_NAMES

_HOMES = {
    "Estimates": "rates",
    "Scenario": "hiding",
    "Study": "studies",
    "associate": "associations",
    "check_overlap": "diagnostics",
    "estimate": "rates",
    "importance": "diagnostics",
    "little_test": "diagnostics",
    "patterns": "diagnostics",
    "pool": "pooling",
    "rogan_gladen": "thresholds",
    "simulate": "simulation",
    "synthetic_line_list": "synthetic",
    "synthetic_survey": "synthetic",
    "tipping_point": "sensitivity",
    **PUBLIC_NAMES,
}
__all__ = list(_HOMES)
__getattr__ = loader(__name__, _HOMES)
