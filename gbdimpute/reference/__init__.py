"""Shipped facts about the 194 WHO Member States. data/SOURCES.md credits their publishers."""

from gbdimpute.reference.examples import EXAMPLES, Example, example
from gbdimpute.reference.shipped import (
    covariate_labels,
    members,
    outlines,
    populations,
    starter_covariates,
)

__all__ = [
    "EXAMPLES",
    "Example",
    "covariate_labels",
    "example",
    "members",
    "outlines",
    "populations",
    "starter_covariates",
]
