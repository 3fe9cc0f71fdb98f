"""The `pymc` engine: NUTS, checked through ArviZ, and tried harder until the checks pass."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import arviz as az
import numpy as np
import pymc as pm
import xarray as xr
from scipy.special import log_ndtr, ndtri_exp

from gbdimpute.arrays import Floats
from gbdimpute.engines.posterior import DRAWS, Posterior
from gbdimpute.engines.pymc_model import Translation
from gbdimpute.engines.quantiles import Quantiles
from gbdimpute.errors import FitError
from gbdimpute.models.description import Model
from gbdimpute.models.likelihood import Kind

CHAINS = 4
# Tuning steps, draws per chain and target acceptance of each attempt.
ATTEMPTS = ((700, 1000, 0.9), (1500, 2500, 0.98), (3000, 5000, 0.998))
MAX_R_HAT = 1.01
MIN_EFFECTIVE = 400


def fit(model: Model, seed: int) -> Posterior:
    """The posterior of the targets, with joint draws."""
    translation = Translation(model)
    trace, diagnostics = sample(translation, seed)
    quantiles, draws = _targets(translation, trace, None, np.random.default_rng(seed))
    parameters = {f"sd_{t.name}": trace[f"sd_{t.name}"].to_numpy() for t in model.all_terms}
    for j, name in enumerate(model.active_coefficients):
        parameters[name] = trace["coefficients"].to_numpy()[..., j]
    thinned = np.linspace(0, len(draws), DRAWS, endpoint=False).astype(int)
    return Posterior(quantiles, draws[thinned], parameters, diagnostics)


def predict(model: Model, known_variance: Floats, seed: int) -> Quantiles:
    """New rows at the targets, each with the study terms and its own known variance."""
    translation = Translation(model)
    trace = sample(translation, seed)[0]
    return _targets(translation, trace, known_variance, np.random.default_rng(seed))[0]


def sample(translation: Translation, seed: int) -> tuple[xr.Dataset, dict[str, Any]]:
    """Draws that pass the checks, and the checks' figures."""
    model = translation.description
    watched = ["coefficients", "shared"]
    watched += [f"sd_{term.name}" for term in model.all_terms if term.prior.family != "fixed"]
    for attempt, (tune, draws, acceptance) in enumerate(ATTEMPTS, 1):
        # One core: a process pool would rerun a script without a main guard on Windows.
        with translation.model, _quiet():
            result = pm.sample(
                draws,
                tune=tune,
                chains=CHAINS,
                cores=1,
                target_accept=acceptance,
                random_seed=seed + attempt,
                nuts_sampler="pymc",
                progressbar=sys.stderr.isatty(),
                compute_convergence_checks=False,
            )
            trace = xr.Dataset(dict(result["posterior"].data_vars))
            # A spread of rows stands for them all; the checks cost a pass over each one.
            stride = max(1, len(model.cell) // 20)
            checked = trace[watched].isel({trace["shared"].dims[-1]: slice(None, None, stride)})
            checks = {
                "r_hat": _extreme(az.rhat(checked), np.max),
                "ess_bulk": _extreme(az.ess(checked, method="bulk"), np.min),
                "ess_tail": _extreme(az.ess(checked, method="tail", prob=(0.05, 0.95)), np.min),
                "divergences": int(result["sample_stats"]["diverging"].sum()),
            }
        if (
            checks["r_hat"] <= MAX_R_HAT
            and min(checks["ess_bulk"], checks["ess_tail"]) >= MIN_EFFECTIVE
            and not checks["divergences"]
        ):
            effort = {"attempts": attempt, "chains": CHAINS, "draws_per_chain": draws}
            return trace, {"engine": "pymc", **checks, **effort}
    raise FitError(
        f"The sampler failed its checks in {len(ATTEMPTS)} attempts: R-hat {checks['r_hat']:.3f}, "
        f"effective size {min(checks['ess_bulk'], checks['ess_tail']):.0f}, "
        f"{checks['divergences']} divergences. Nothing was exported. "
        "Try more informative priors, a simpler model or more data."
    )


def _extreme(statistics: Any, pick: Any) -> float:
    return round(float(pick([pick(v.to_numpy()) for v in statistics.data_vars.values()])), 4)


@contextmanager
def _quiet() -> Iterator[None]:
    """Keep PyMC's chatter out, since the checks above replace it, and its bars off stdout."""
    logger = logging.getLogger("pymc")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(), redirect_stdout(sys.stderr):
            warnings.simplefilter("ignore")
            yield
    finally:
        logger.setLevel(level)


def _targets(
    translation: Translation, trace: xr.Dataset, known: Floats | None, rng: np.random.Generator
) -> tuple[Quantiles, Floats]:
    """Add what was not sampled: directions that no row informs, and the rows' own effects."""
    model = translation.description
    targets, has_data = model.targets, model.target_has_data

    def flat(name: str) -> Floats:
        values = trace[name].to_numpy()
        return values.reshape(-1, *values.shape[2:])

    sds = np.column_stack([flat(f"sd_{term.name}") for term in model.all_terms])
    mean = flat("coefficients") @ model.design[targets][:, model.active].T
    variance, fresh = np.zeros((2, *mean.shape))
    own = _own_effects(translation, sds, flat, rng)
    for k, term in enumerate(model.terms):
        group, sd = term.group[targets], sds[:, k, None]
        shown = has_data | (model.own_variance or not model.is_local(term))
        if k in own:
            loading = translation.loading(k, targets) * shown
            variance += (sd * loading) ** 2
            fresh += own[k][:, group] * loading
            continue
        effect = translation.effects[k]
        sampled, owner = flat(f"effect_{term.name}"), np.nonzero(effect.informed)[0]
        for each in np.unique(group):
            at = (group == each) & shown
            basis, informed = effect.basis[targets[at]].T, effect.informed[each]
            mean[:, at] += sampled[:, owner == each] @ basis[informed]
            variance[:, at] += sd**2 * (basis[~informed] ** 2).sum(axis=0)
            fresh[:, at] += (
                sd * rng.standard_normal((len(sd), (~informed).sum())) @ basis[~informed]
            )
    if known is not None and model.own_variance:
        variance += model.study_variance(sds)[:, None] + known

    draws = mean + fresh
    quantiles = Quantiles.of_draws(draws)
    smooth = ~has_data & (variance.mean(axis=0) > 0.05 * mean.var(axis=0))
    mixture = Quantiles.of_mixture(np.ones(1), mean.T[smooth], variance.T[smooth])
    return quantiles.replacing(smooth, mixture), draws


def _own_effects(
    translation: Translation, sds: Floats, flat: Any, rng: np.random.Generator
) -> dict[int, Floats]:
    """Draws x groups of the terms that joined the likelihood, given what each row showed."""
    model, rows = translation.description, translation.description.observations
    shared = flat("shared")
    effects, scales = {}, {}
    prior = np.sqrt(rows.variance) * rng.standard_normal(shared.shape)
    for k in translation.own:
        group, points = model.all_terms[k].group, translation.points[k]
        effects[k] = sds[:, k, None] * rng.standard_normal((len(sds), group.max() + 1))
        scales[k] = sds[:, k, None] * translation.loading(k, points)
        prior += effects[k][:, group[points]] * translation.loading(k, points)
    variance = sum(scale**2 for scale in scales.values()) + rows.variance

    residual = rows.value - shared
    if (counts := rows.kind == Kind.COUNT).any():
        residual[:, counts] = flat("count_rate") - shared[:, counts]
    for kind, side in ((Kind.BELOW, 1), (Kind.ABOVE, -1)):
        at = rows.kind == kind
        sd = side * np.sqrt(variance[:, at])
        below = log_ndtr(residual[:, at] / sd) - rng.standard_exponential(sd.shape)
        residual[:, at] = sd * ndtri_exp(below)
    for k, scale in scales.items():
        group = model.all_terms[k].group[translation.points[k]]
        effects[k][:, group] += sds[:, k, None] * scale * (residual - prior) / variance
    return effects
