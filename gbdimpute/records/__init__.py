"""Estimates and predictions from incomplete patient records. Names load on first use."""

from gbdimpute.lazy import loader

_HOMES = {
    "CompatibleImputer": "measurement.compatible",
    "Estimates": "rates",
    "MeasurementError": "measurement.design",
    "Scenario": "hiding",
    "Study": "studies",
    "WORKFLOWS": "prediction.workflow",
    "Workflow": "prediction.workflow",
    "associate": "associations",
    "check_overlap": "diagnostics",
    "compare": "prediction.comparison",
    "correct_association": "measurement.corrections",
    "correct_prevalence": "measurement.prevalence",
    "estimate": "rates",
    "importance": "diagnostics",
    "learn_holes": "prediction.holes",
    "little_test": "missingness",
    "patterns": "missingness",
    "pool": "pooling",
    "rogan_gladen": "thresholds",
    "simulate": "simulation",
    "synthetic_clinic": "synthetic",
    "synthetic_line_list": "synthetic",
    "synthetic_myopia": "synthetic",
    "synthetic_survey": "synthetic",
    "tipping_point": "sensitivity",
    "train": "prediction.predictor",
}
__all__ = list(_HOMES)
__getattr__ = loader(__name__, _HOMES)
