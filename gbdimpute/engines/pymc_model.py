"""A model description as a `pm.Model` with the true likelihood.

Every form names its SDs `sd_TERM` and its fixed effects `coefficients`. Counts and censored rows
have their true values, on the link scale, in `latent`.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from gbdimpute.arrays import Floats, Ints
from gbdimpute.engines.sites import Sites
from gbdimpute.models.description import Model, Term
from gbdimpute.models.likelihood import Kind, Observations
from gbdimpute.models.priors import SHARE_DF, SHARE_SCALE, Prior

_MOST_JOINT_ROWS = 400
_ZERO_INFORMATION = 0.05  # a zero only bounds its rate; this shapes the sampler's scales alone


def to_pymc(model: Model) -> pm.Model:
    """Several kernels, or a country and its studies, can explain the same rows, which leaves NUTS
    a ridge to crawl along. While the rows are few, one multivariate normal over them is safer.
    """
    has_kernels = any(term.factor.shape[1] > 1 for term in model.terms)
    is_ridged = has_kernels or model.study_terms
    form = _joint if is_ridged and len(model.cell) <= _MOST_JOINT_ROWS else _by_effects
    rows = model.observations
    variance = np.where(rows.is_positive, Sites.start(rows).variance, 1 / _ZERO_INFORMATION)
    weight = 1 / (variance + 0.3 * rows.working.var() + 1e-4)
    points = [model.cell] * len(model.terms) + [np.arange(len(rows))] * len(model.study_terms)
    terms = [term.take(at) for term, at in zip(model.all_terms, points, strict=True)]
    with pm.Model(coords={"coefficient": list(model.active_coefficients)}) as result:
        form(model, list(zip(terms, _standard_deviations(terms), strict=True)), weight)
    return result


def _joint(model: Model, terms: list[tuple[Term, Any]], weight: Floats) -> None:
    rows = model.observations
    everyone = np.arange(len(rows))
    kernels = np.array([term.covariance(everyone).ravel() for term, _ in terms])
    covariance = pt.dot(pt.stack([sd**2 for _, sd in terms]), kernels).reshape((len(rows),) * 2)
    mean = _fixed_effects(model, weight, None)
    covariance += np.diag(rows.variance + 1e-8)
    unknown = np.flatnonzero(rows.kind != Kind.MEASURED)
    if not len(unknown):
        pm.MvNormal("measured", mean, cov=covariance, observed=rows.value)
        return
    rest = rows.take(unknown)
    raw = pm.Flat("raw_latent", shape=len(unknown))
    side = (rest.kind == Kind.ABOVE).astype(float) - (rest.kind == Kind.BELOW)
    # Softplus keeps a censored value beyond its limit without squeezing its far tail.
    step = np.where(side, 0, rest.count_information**-0.5) * raw + side * pt.softplus(raw)
    latent = pm.Deterministic("latent", rest.value + step)
    values = pt.set_subtensor(pt.as_tensor(rows.value)[unknown], latent)
    jacobian = -(np.abs(side) * pt.softplus(-raw)).sum()
    pm.Potential("rates", pm.logp(pm.MvNormal.dist(mean, cov=covariance), values) + jacobian)
    _counts(rest, latent)


def _by_effects(model: Model, terms: list[tuple[Term, Any]], weight: Floats) -> None:
    """Terms with an effect of their own for every row join the likelihood; the rest are sampled."""
    rows = model.observations
    design = model.design[model.cell][:, model.active]
    variance, effects = pt.as_tensor(rows.variance), []
    for term, sd in terms:
        if len(np.unique(term.group)) == len(rows):
            variance += sd**2 * (term.factor[term.level] ** 2).sum(axis=1)
        else:
            effects.append(_effect(term, sd, weight, design))
    mean, sd = _fixed_effects(model, weight, sum(effects) if effects else None), pt.sqrt(variance)
    if len(at := np.flatnonzero(rows.kind == Kind.MEASURED)):
        pm.Normal("measured", mean[at], sd[at], observed=rows.value[at])
    if not len(at := np.flatnonzero(rows.kind != Kind.MEASURED)):
        return
    rest, mean, sd = rows.take(at), mean[at], sd[at]
    raw = pm.Flat("raw_latent", shape=len(at))
    # A large count pins its own rate, and a zero leaves it to the model: centre accordingly.
    pull = sd**2 * np.where(rest.is_positive, rest.count_information, _ZERO_INFORMATION)
    scale = sd / pt.sqrt(1 + pull)
    counted = (mean + pull * rest.value) / (1 + pull) + scale * raw
    side = (rest.kind == Kind.ABOVE).astype(float) - (rest.kind == Kind.BELOW)
    beyond = raw + side * (mean - rest.value) / sd
    is_count = side == 0
    censored = rest.value + side * sd * pt.softplus(beyond)
    latent = pm.Deterministic("latent", pt.switch(is_count, counted, censored))
    jacobian = pt.switch(is_count, pt.log(scale), pt.log(sd) - pt.softplus(-beyond))
    pm.Potential("rates", pm.logp(pm.Normal.dist(mean, sd), latent) + jacobian)
    _counts(rest, latent)


def _counts(rows: Observations, latent: Any) -> None:
    if not len(at := np.flatnonzero(rows.kind == Kind.COUNT)):
        return
    cases, exposure = rows.cases[at].astype("int64"), rows.exposure[at]
    if rows.link.whole is None:
        pm.Poisson("cases", exposure * pt.exp(latent[at]), observed=cases)
    else:
        pm.Binomial("cases", np.round(exposure).astype("int64"), logit_p=latent[at], observed=cases)


def _effect(term: Term, sd: Any, weight: Floats, design: Floats) -> Any:
    """A term at the rows, in the orthogonal directions that they inform.

    Each direction is non-centred while its SD is small beside the rows' precision and centred
    once it is large, so that neither sparse nor rich data make a funnel.
    """
    basis = term.factor[term.level]
    information = np.zeros((term.group.max() + 1, basis.shape[1]))
    for each in np.unique(term.group):
        own = term.group == each
        information[each], rotation = np.linalg.eigh((weight[own] * basis[own].T) @ basis[own])
        basis[own] = basis[own] @ rotation
    group, direction = np.nonzero(information > 1e-9 * information.max())

    def values(information: Floats) -> Any:
        growth = pt.sqrt(1 + sd**2 * information)
        return pm.Normal(f"raw_{term.name}", 0, growth, shape=len(group)) * sd / growth

    if len(basis) * len(group) >= 1_000_000:
        table = pt.zeros(information.shape)[group, direction]
        table = pt.set_subtensor(table, values(information[group, direction]))
        return (basis * table[term.group]).sum(axis=1)
    # What the fixed effects can mimic, such as a shift of all clusters, the rows do not inform.
    dense, root = basis[:, direction] * (term.group[:, None] == group), np.sqrt(weight)[:, None]
    rest = root * (dense - design @ np.linalg.lstsq(root * design, root * dense)[0])
    information, rotation = np.linalg.eigh(rest.T @ rest)
    return pt.dot(dense @ rotation, values(np.maximum(information, 0)))


def _fixed_effects(model: Model, weight: Floats, effects: Any) -> Any:
    """The rows' mean. What is sampled is the whitened distance from a least-squares fit.

    That is a linear change of variables, and it frees the coefficients from each other and from
    the effects.
    """
    design, outcome = model.design[model.cell][:, model.active], model.observations.working
    priors = list(model.active_coefficients.values())
    centre, sd = np.array([prior.parameters or (0, 1e3) for prior in priors]).T
    covariance = np.linalg.inv((weight * design.T) @ design + np.diag(sd**-2.0))
    hat = covariance @ (weight * design.T)
    raw = pm.Flat("raw_coefficients", dims="coefficient")
    start = hat @ outcome + covariance @ (centre / sd**2)
    values = start + pt.dot(np.linalg.cholesky(covariance), raw)
    if effects is not None:
        values -= pt.dot(hat, effects)
    coefficients = pm.Deterministic("coefficients", values, dims="coefficient")
    proper: Ints = np.flatnonzero([prior.family == "normal" for prior in priors])
    if len(proper):
        prior = pm.Normal.dist(centre[proper], sd[proper])
        pm.Potential("coefficients_prior", pm.logp(prior, coefficients[proper]))
    return pt.dot(design, coefficients) + (0 if effects is None else effects)


def _standard_deviations(terms: list[Term]) -> list[Any]:
    scale = None
    if any(term.prior.family == "share" for term in terms):
        square = pm.InverseGamma("scale_squared", SHARE_DF / 2, SHARE_DF * SHARE_SCALE**2 / 2)
        scale = pt.sqrt(square)
    return [_standard_deviation(f"sd_{term.name}", term.prior, scale) for term in terms]


def _standard_deviation(name: str, prior: Prior, scale: Any) -> Any:
    a, b = prior.parameters[0], prior.parameters[-1]
    match prior.family:
        case "half_normal":
            return _half_normal(name, a)
        case "share":
            return _half_normal(name, a * scale)
        case "half_cauchy":
            return pm.HalfCauchy(name, a)
        case "uniform":
            start = float(np.clip(1, 0.95 * a + 0.05 * b, (a + b) / 2))
            return pm.Uniform(name, a, b, initval=start)
        case "log_normal":
            return pm.LogNormal(name, np.log(a), b)
        case "gamma_precision":
            return pm.Deterministic(name, pm.Gamma(f"precision_{name}", a, b) ** -0.5)
    return pm.Deterministic(name, pt.as_tensor(np.float64(a)))


def _half_normal(name: str, scale: Any) -> Any:
    """On the softplus scale, as the log's steep upper wall makes NUTS diverge."""
    return pm.HalfNormal(name, scale, default_transform=pm.distributions.transforms.log_exp_m1)
