"""Classifying records that are incomplete, both in training and when they arrive."""

# Where `gbdimpute.records` finds each name, on first use.
PUBLIC_NAMES = {
    "CompatibleImputer": "measurement.compatible",
    "MeasurementError": "measurement.design",
    "WORKFLOWS": "prediction.workflow",
    "Workflow": "prediction.workflow",
    "compare": "prediction.comparison",
    "correct_association": "measurement.corrections",
    "correct_prevalence": "measurement.prevalence",
    "learn_holes": "prediction.holes",
    "synthetic_clinic": "prediction.synthetic",
    "synthetic_myopia": "prediction.synthetic",
    "train": "prediction.predictor",
}
