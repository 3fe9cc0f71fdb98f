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

from gbdimpute.arrays import Floats
from gbdimpute.engines.conditional import Conditional
from gbdimpute.engines.direct import direct_rows, moments, sharpened
from gbdimpute.engines.layout import Layout
from gbdimpute.engines.posterior import DRAWS, Posterior
from gbdimpute.engines.pymc_model import to_pymc
from gbdimpute.engines.quantiles import Quantiles
from gbdimpute.errors import FitError
from gbdimpute.models.description import Model
from gbdimpute.models.likelihood import Kind
from gbdimpute.models.priors import SMALLEST_SD

CHAINS = 4
# Tuning steps, draws per chain and target acceptance of each attempt.
ATTEMPTS = ((600, 1000, 0.9), (1500, 2500, 0.98), (3000, 5000, 0.998))
MAX_R_HAT = 1.01
MIN_EFFECTIVE = 400


def fit(model: Model, seed: int) -> Posterior:
    """The posterior of the targets, with joint draws."""
    trace, diagnostics = sample(model, seed)
    quantiles, draws = _targets(model, trace, None, seed)
    parameters = {f"sd_{t.name}": trace[f"sd_{t.name}"].to_numpy() for t in model.all_terms}
    for j, name in enumerate(model.active_coefficients):
        parameters[name] = trace["coefficients"].to_numpy()[..., j]
    return Posterior(quantiles, draws, parameters, diagnostics)


def predict(model: Model, known_variance: Floats, seed: int, rough: bool) -> Quantiles:
    """New rows at the targets, each with the study terms and its own known variance."""
    return _targets(model, sample(model, seed)[0], known_variance, seed)[0]


def sample(model: Model, seed: int) -> tuple[xr.Dataset, dict[str, Any]]:
    """Draws that pass the checks, and the checks' figures."""
    translated = to_pymc(model)
    watched = ["coefficients"] + ["latent"] * ("latent" in translated.named_vars)
    watched += [f"sd_{term.name}" for term in model.all_terms if term.prior.family != "fixed"]
    for attempt, (tune, draws, acceptance) in enumerate(ATTEMPTS, 1):
        # One core: a process pool would rerun a script without a main guard on Windows.
        with translated, _quiet():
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
            checked = trace[watched]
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
    levels = {logger: logger.level for logger in map(logging.getLogger, ("pymc", "pytensor"))}
    for logger in levels:
        logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(), redirect_stdout(sys.stderr):
            warnings.simplefilter("ignore")
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _targets(
    model: Model, trace: xr.Dataset, known: Floats | None, seed: int
) -> tuple[Quantiles, Floats]:
    """Given a draw of the SDs and of each row's true value, the targets are exactly normal."""
    rng, layout, rows = np.random.default_rng(seed), Layout(model), model.observations
    is_latent = rows.kind != Kind.MEASURED
    count = DRAWS // 2

    def thinned(name: str) -> Floats:
        values = trace[name].to_numpy()
        values = values.reshape(-1, *values.shape[2:])
        return values[np.linspace(0, len(values), count, endpoint=False).astype(int)]

    sds = np.column_stack([thinned(f"sd_{term.name}") for term in model.all_terms])
    values = np.tile(rows.value, (count, 1))
    if is_latent.any():
        values[:, is_latent] = thinned("latent")
    direct = direct_rows(model, np.flatnonzero(is_latent))
    results = []
    for chunk in layout.chunks(count):
        each = Conditional(layout, sds[chunk].clip(SMALLEST_SD), values[chunk], rows.variance)
        results.append((*moments(each, direct), each.sample(rng, DRAWS // count)[0]))
    mean, variance, draws = map(np.concatenate, zip(*results, strict=True))
    if known is not None:
        variance += model.row_variance(sds, known)

    draws, weight = draws.reshape(DRAWS, -1), np.ones((1, count))
    mean, variance = mean.T, variance.T
    # Where the draws fix a target almost exactly, their mixture is no smoother than they are.
    smooth = np.flatnonzero((variance.mean(axis=1) > 0.05 * mean.var(axis=1))[: draws.shape[1]])
    mixture = Quantiles.of_mixture(weight, mean[smooth], variance[smooth])
    rough = Quantiles.of_draws(draws).replacing(smooth, mixture)
    return sharpened(model, direct, rough, weight, mean, variance), draws
