"""A model readied for integration: its posterior mode, and a normal approximation at any SDs."""

from dataclasses import replace

import numpy as np

from gbdimpute.arrays import Floats
from gbdimpute.engines.conditional import Conditional
from gbdimpute.engines.integration import Proposal, find_mode
from gbdimpute.engines.layout import Layout
from gbdimpute.engines.sites import Sites
from gbdimpute.models.description import Model
from gbdimpute.models.priors import JointPrior

# Summed squares of the sites' errors, in posterior SDs. A held-out row hardly feels them, but the
# lower bounds in a cluster of zeros do.
FOR_HELD_OUT, FOR_ESTIMATES = 0.15, 0.01


class Search:
    """`hint` is the mode of a like model, from which this one's is a few cheap steps away."""

    def __init__(self, model: Model, hint: Proposal | None = None) -> None:
        self.model = model
        self.prior = JointPrior([term.prior for term in model.all_terms])
        self.sites = Sites.start(model.observations)
        layout = Layout(replace(model, targets=model.targets[:0]))

        def follow(sds: Floats) -> None:
            self.sites = self.sites.settled(layout, sds, tolerance=0.03)

        def log_likelihood(sds: Floats) -> float:
            return self.sites.condition(layout, sds).log_likelihood

        self.mode = find_mode(self.prior, log_likelihood, follow, hint)
        self.sds = self.prior.at(self.mode.centre[None])[0][0]
        self.sites = self.sites.settled(layout, self.sds)

    def at(
        self, layout: Layout, sds: Floats, tolerance: float = FOR_HELD_OUT
    ) -> tuple[Conditional, Floats]:
        """The posterior at these SDs, and each row's correction to its log likelihood."""
        sites = self.sites
        if not len(sites.free):
            return sites.condition(layout, sds), np.zeros(len(sites.value))
        # The corrected likelihood is second order in the sites' error, so near enough will do.
        for _ in range(8):
            fit = sites.condition(layout, sds)
            sites, correction, changes = sites.refined(fit, 0.85)
            if changes @ changes < tolerance * max(1, len(sites.value) / 200):
                break
        return fit, correction
