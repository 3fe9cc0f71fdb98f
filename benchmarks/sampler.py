"""The `pymc` engine beside bambi, and its checks on every real outcome.

python benchmarks/sampler.py DATA_FOLDER [OUTCOME ...]                  needs bambi
python benchmarks/sampler.py DATA_FOLDER [OUTCOME ...] --checks MODEL

Beside bambi, both fit the random-effects model to the positive values with the same priors, chains
and draws. The figure is CPU seconds per 1,000 effective draws, with warm caches, and the effective
size is the least over the intercept and the two SDs. --checks takes each file as it comes.
"""

import argparse
import time
from pathlib import Path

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


def beside_bambi(folder, names):
    for position, name in enumerate(names):
        (method,) = outcomes.methods(outcomes.positive_values(folder, name), ["random"])
        for sampler in (ours, bambi):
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


def checks(folder, names, model):
    for name in names:
        (method,) = outcomes.methods(folder / "outcomes" / f"{name}.csv", [model])
        start = time.process_time()
        found = pymc.sample(method.model, 0)[1]
        print(model, name, f"{time.process_time() - start:.0f} s", found, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--checks", metavar="MODEL")
    arguments = parser.parse_args()
    folder, names = arguments.folder, arguments.names
    if arguments.checks:
        checks(folder, names or outcomes.index(folder)["name"], arguments.checks)
    else:
        beside_bambi(folder, names or ["homicide", "malaria_reported", "cholera"])
