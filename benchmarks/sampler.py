"""The `pymc` engine beside bambi: CPU seconds per 1,000 effective draws, with warm caches.

python benchmarks/sampler.py DATA_FOLDER [OUTCOME ...]    needs bambi

Both fit the random-effects model with the same priors, chains and draws. The effective size is
the least over the intercept and the two SDs. Without bambi, only divergences are counted.
"""

import importlib.util
import sys
import time

import arviz as az
import numpy as np
import outcomes

from gbdimpute.engines import pymc


def ours(method):
    checks = pymc.sample(method.model, 0)[1]
    return checks["ess_bulk"], checks["divergences"], checks["attempts"]


def bambi(method):
    import bambi as bmb

    data = method.data
    table = data.rows.join(data.units, on="iso3").assign(y=np.log(data.rows["value"]))
    priors = {
        "Intercept": bmb.Prior("Normal", mu=0, sigma=1000),
        "1|who_subregion": bmb.Prior("Normal", mu=0, sigma=bmb.Prior("HalfCauchy", beta=1)),
        "sigma": bmb.Prior("Uniform", lower=0, upper=10),
    }
    tune, draws, acceptance = pymc.ATTEMPTS[0]
    result = bmb.Model("y ~ (1|who_subregion)", table, priors=priors).fit(
        draws, tune, chains=4, cores=1, target_accept=acceptance, random_seed=1, progressbar=False
    )
    sizes = az.ess(result, var_names=["Intercept", "sigma", "1|who_subregion_sigma"])
    least = min(float(size) for size in sizes.data_vars.values())
    return least, int(result["sample_stats"]["diverging"].sum()), 1


if __name__ == "__main__":
    samplers = [ours, bambi] if importlib.util.find_spec("bambi") else [ours]
    for position, name in enumerate(sys.argv[2:] or ["homicide", "malaria_reported", "cholera"]):
        (method,) = outcomes.methods(outcomes.positive_values(sys.argv[1], name), ["random"])
        for sampler in samplers:
            if not position:
                sampler(method)
            start = time.process_time()
            effective, divergences, attempts = sampler(method)
            seconds = time.process_time() - start
            print(
                f"{name} {sampler.__name__}: {seconds:.1f} s, effective size {effective:.0f}, "
                f"{1000 * seconds / effective:.1f} s per 1,000; {divergences} divergences "
                f"in attempt {attempts}"
            )
