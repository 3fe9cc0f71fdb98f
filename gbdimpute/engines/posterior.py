"""What a fit gives back, whichever method or engine made it."""

from dataclasses import dataclass, field
from typing import Any

from gbdimpute.arrays import Floats
from gbdimpute.engines.quantiles import Quantiles

DRAWS = 4000


@dataclass(frozen=True)
class Posterior:
    """The targets on the link scale.

    Attributes:
        quantiles: Each target's own distribution.
        draws: Draws x targets. Their ranks say how the targets move together.
        parameters: Chains x draws of each SD (`sd_NAME`) and coefficient.
        diagnostics: The engine's name and its checks, as plain values.
    """

    quantiles: Quantiles
    draws: Floats
    parameters: dict[str, Floats] = field(default_factory=dict)
    diagnostics: dict[str, Any] = field(default_factory=dict)
