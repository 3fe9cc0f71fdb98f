"""Made version_1.nc from synthetic data. Keep that file: every later release must open it."""

from dataclasses import replace
from pathlib import Path

import districts

fit = districts.fit(model="random")
posterior = {name: draws[:, :50] for name, draws in fit.posterior.items()}
small = replace(fit, samples=fit.samples[:50], posterior=posterior)
small.save(Path(__file__).with_name("version_1.nc"))
