"""Figures of a fit and of a validation. Each is a matplotlib `Figure`; its label is alt text."""

from gbdimpute.outputs.figures.accuracy import calibration, comparison, learning_curve, predictions
from gbdimpute.outputs.figures.maps import world_map
from gbdimpute.outputs.figures.rates import intervals, trend

__all__ = [
    "calibration",
    "comparison",
    "intervals",
    "learning_curve",
    "predictions",
    "trend",
    "world_map",
]
