"""A model description as a `pm.Model` with the true likelihood, and its draws as predictions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from gbdimpute.arrays import Floats, Ints, Mask
from gbdimpute.engines.sites import Sites
from gbdimpute.models.description import Model, Term
from gbdimpute.models.likelihood import Kind
from gbdimpute.models.priors import SHARE_DF, SHARE_SCALE, Prior


@dataclass(frozen=True)
class Effect:
    """A term in the directions that the rows inform; the others keep their prior.

    Attributes:
        basis: Points x rank, rotated within each group to make the rows' directions orthogonal.
        information: Groups x rank, about how precisely the rows measure each direction.
    """

    term: Term
    basis: Floats
    information: Floats

    @classmethod
    def of(cls, term: Term, rows: Ints, weight: Floats) -> Effect:
        basis = term.factor[term.level]
        rank = basis.shape[1]
        information = np.zeros((term.group.max() + 1, rank))
        for group in np.unique(term.group[rows]):
            own = term.group[rows] == group
            seen = basis[rows[own]]
            information[group], rotation = np.linalg.eigh((weight[own] * seen.T) @ seen)
            basis[term.group == group] = basis[term.group == group] @ rotation
        return cls(term, basis, information)

    @property
    def informed(self) -> Mask:
        return self.information > 1e-9 * self.information.max()


class Translation:
    """Terms with an effect of their own for every row join the likelihood; NUTS samples the rest.

    Each direction is non-centred while its SD is small beside the rows' precision and centred once
    it is large, so that neither sparse nor rich data make a funnel.
    """

    def __init__(self, model: Model) -> None:
        self.description, rows = model, model.observations
        self.start = Sites.start(rows)
        self.points = [model.cell] * len(model.terms) + [np.arange(len(rows))] * len(
            model.study_terms
        )
        self.own = [
            k
            for k, (term, points) in enumerate(zip(model.all_terms, self.points, strict=True))
            if term.factor.shape[1] == 1 and len(np.unique(term.group[points])) == len(points)
        ]
        weight = 1 / (self.start.variance + 0.3 * rows.working.var() + 1e-4)
        self.effects = {
            k: Effect.of(term, self.points[k], weight)
            for k, term in enumerate(model.all_terms)
            if k not in self.own
        }
        with pm.Model(coords={"coefficient": list(model.active_coefficients)}) as self.model:
            sds = self._standard_deviations()
            mean = pt.dot(model.design[model.cell][:, model.active], self._coefficients())
            for k, effect in self.effects.items():
                mean += self._effect(effect, sds[k], self.points[k])
            variance = sum(sds[k] ** 2 * self.loading(k, self.points[k]) ** 2 for k in self.own)
            self._likelihood(pm.Deterministic("shared", mean), variance)

    def loading(self, k: int, points: Ints) -> Floats:
        term = self.description.all_terms[k]
        return term.factor[term.level[points], 0]

    def _standard_deviations(self) -> list[Any]:
        terms = self.description.all_terms
        scale = None
        if any(term.prior.family == "share" for term in terms):
            square = pm.InverseGamma("scale_squared", SHARE_DF / 2, SHARE_DF * SHARE_SCALE**2 / 2)
            scale = pt.sqrt(square)
        return [_standard_deviation(f"sd_{term.name}", term.prior, scale) for term in terms]

    def _coefficients(self) -> Any:
        priors = list(self.description.active_coefficients.values())
        start = np.zeros(len(priors))
        start[0] = self.description.observations.working.mean()
        # The offset only starts the chains near the data; a flat prior is flat wherever it starts.
        free = pm.Flat("coefficients_offset", dims="coefficient")
        coefficients = pm.Deterministic("coefficients", start + free, dims="coefficient")
        if proper := [j for j, prior in enumerate(priors) if prior.family == "normal"]:
            mean, sd = np.array([priors[j].parameters for j in proper]).T
            density = pm.logp(pm.Normal.dist(mean, sd), coefficients[np.array(proper)])
            pm.Potential("coefficients_prior", density)
        return coefficients

    def _effect(self, effect: Effect, sd: Any, points: Ints) -> Any:
        name, (group, direction) = effect.term.name, np.nonzero(effect.informed)
        growth = pt.sqrt(1 + sd**2 * effect.information[group, direction])
        raw = pm.Normal(f"raw_{name}", 0, growth, shape=len(group))
        values = pm.Deterministic(f"effect_{name}", raw * sd / growth)
        row_group = effect.term.group[points]
        if len(points) * len(group) < 100_000:
            return pt.dot(
                effect.basis[points][:, direction] * (row_group[:, None] == group), values
            )
        table = pt.set_subtensor(pt.zeros(effect.informed.shape)[group, direction], values)
        return (effect.basis[points] * table[row_group]).sum(axis=1)

    def _likelihood(self, mean: Any, variance: Any) -> None:
        rows = self.description.observations
        sd = pt.sqrt(variance + rows.variance)
        if len(at := np.flatnonzero(rows.kind == Kind.MEASURED)):
            pm.Normal("measured", mean[at], sd[at], observed=rows.value[at])
        for kind, side in ((Kind.BELOW, 1), (Kind.ABOVE, -1)):
            if len(at := np.flatnonzero(rows.kind == kind)):
                score = side * (rows.value[at] - mean[at]) / sd[at]
                pm.Potential(kind.name.lower(), pm.logcdf(pm.Normal.dist(), score))
        if not len(at := np.flatnonzero(rows.kind == Kind.COUNT)):
            return
        # A large count pins its own rate, and a zero leaves it to the model: centre accordingly.
        pull = variance[at] * np.where(rows.is_positive, rows.count_information, 0.05)[at]
        raw = pm.Flat("raw_count", shape=len(at))
        scale = sd[at] / pt.sqrt(1 + pull)
        value = pm.Deterministic(
            "count_rate", (mean[at] + pull * rows.value[at]) / (1 + pull) + scale * raw
        )
        pm.Potential(
            "count_prior", pm.logp(pm.Normal.dist(mean[at], sd[at]), value) + pt.log(scale)
        )
        cases, exposure = rows.cases[at].astype("int64"), rows.exposure[at]
        if rows.link.whole is None:
            pm.Poisson("cases", exposure * pt.exp(value), observed=cases)
        else:
            pm.Binomial("cases", np.round(exposure).astype("int64"), logit_p=value, observed=cases)


def _standard_deviation(name: str, prior: Prior, scale: Any) -> Any:
    a, b = prior.parameters[0], prior.parameters[-1]
    match prior.family:
        case "half_normal":
            return pm.HalfNormal(name, a)
        case "share":
            return pm.HalfNormal(name, a * scale)
        case "half_cauchy":
            return pm.HalfCauchy(name, a)
        case "uniform":
            return pm.Uniform(
                name, a, b, initval=float(np.clip(1, 0.95 * a + 0.05 * b, (a + b) / 2))
            )
        case "log_normal":
            return pm.LogNormal(name, np.log(a), b)
        case "gamma_precision":
            return pm.Deterministic(name, pm.Gamma(f"precision_{name}", a, b) ** -0.5)
    return pm.Deterministic(name, pt.as_tensor(np.float64(a)))
