"""`marginal` against PyMC's true likelihood, and what a PyMC refit of every fold would cost.

python benchmarks/engines.py DATA_FOLDER random:measles gp:cholera gp:homicide:33 ...

Each case is MODEL:OUTCOME, or MODEL:OUTCOME:COUNTRIES for a random subset of positive values.
--long samples five times as much, so that PyMC's own error hardly counts in the gap.
"""

import sys
import time
from pathlib import Path

import numpy as np
import outcomes
import pandas as pd
from threadpoolctl import threadpool_limits

from gbdimpute.engines import pymc


def compare(folder, model, outcome, countries=None):
    table = pd.read_csv(Path(folder, "outcomes", f"{outcome}.csv"))
    if countries:
        table = outcomes.positive_values(folder, outcome).sample(int(countries), random_state=0)
    (method,) = outcomes.methods(table, [model], engine="marginal")
    start = time.process_time()
    fast = method.fit().quantiles
    method.leave_one_out()
    middle = time.process_time()
    sampled = pymc.fit(method.model, 0)
    seconds = time.process_time() - middle
    ends = [np.column_stack([q.lower, q.median, q.upper]) for q in (fast, sampled.quantiles)]
    gaps = np.abs(ends[0] - ends[1]) / np.maximum(fast.sd, 0.01)[:, None]
    has_data = method.model.target_has_data
    print(
        f"{model} on {outcome}, {len(table)} countries. Gap in predictive SDs, largest (RMS): "
        f"imputed {gaps[~has_data].max():.3f} ({np.sqrt((gaps[~has_data] ** 2).mean()):.3f}), "
        f"observed {gaps[has_data].max():.3f} ({np.sqrt((gaps[has_data] ** 2).mean()):.3f}). "
        f"CPU: marginal fit and all folds {middle - start:.1f} s, one PyMC fit {seconds:.0f} s, "
        f"so {seconds * (len(table) + 1) / (middle - start):.0f} times. {sampled.diagnostics}"
    )


if __name__ == "__main__":
    if "--long" in sys.argv:
        sys.argv.remove("--long")
        pymc.ATTEMPTS = ((1000, 5000, 0.9), *pymc.ATTEMPTS[1:])
    with threadpool_limits(1):
        for case in sys.argv[2:]:
            compare(sys.argv[1], *case.split(":"))
