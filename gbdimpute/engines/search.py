"""A model readied for integration: its posterior mode, and its normal approximation there."""

from dataclasses import replace

import numpy as np

from gbdimpute.arrays import Floats
from gbdimpute.engines.layout import Layout
from gbdimpute.engines.proposal import Proposal, find_mode
from gbdimpute.engines.sites import Sites
from gbdimpute.models.description import Model
from gbdimpute.models.priors import JointPrior


class Search:
    """`hint` is the mode of a like model, from which this one's is a few cheap steps away."""

    def __init__(self, model: Model, hint: Proposal | None = None) -> None:
        self.model = model
        self.prior = JointPrior([term.prior for term in model.all_terms])
        self.sites = Sites.start(model.observations)
        layout = Layout(replace(model, targets=model.targets[:0]))

        def follow(sds: Floats) -> None:
            self.sites = self.sites.settled(layout, sds, tolerance=0.03)

        @np.errstate(all="ignore")
        def log_likelihood(sds: Floats) -> Floats:
            fits = (self.sites.condition(layout, sds[chunk]) for chunk in layout.chunks(len(sds)))
            return np.concatenate([fit.log_likelihood for fit in fits])

        self.mode = find_mode(self.prior, log_likelihood, follow, hint)
        self.sds = self.prior.at(self.mode.centre[None])[0][0]
        self.sites = self.sites.settled(layout, self.sds)
