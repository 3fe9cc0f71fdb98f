"""Estimates and predictions from incomplete patient records. Names load on first use."""

from importlib import import_module
from typing import Any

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


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
