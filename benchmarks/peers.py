"""The paper's validation side by side with JAGS, and with glmnet and lme4.

python benchmarks/peers.py DATA_FOLDER [lme4] [jags]

All sides get the 110 homicide rates and the same 51 filled covariates. Filling is timed against
mice in filling.py.
"""

import sys
import tempfile
from pathlib import Path

import outcomes
import pandas as pd
from timing import GBDIMPUTE, measure

COVARIATES = 51


def main(folder, peers, scratch):
    rates = outcomes.positive_values(folder, "homicide")
    (method,) = outcomes.methods(rates, ["mixed"], covariates=Path(folder, "covariates.csv"))
    units = method.data.units
    names = [f"x{j}" for j in range(COVARIATES)]
    covariates = pd.DataFrame(method.data.covariate_values[:, 0, :COVARIATES], units.index, names)
    rates.to_csv(scratch / "rates.csv", index=False)
    covariates.to_csv(scratch / "covariates.csv")
    rates.join(covariates.join(units), on="iso3").to_csv(scratch / "table.csv", index=False)

    ours = [
        *GBDIMPUTE,
        "validate",
        scratch / "rates.csv",
        "--covariates",
        scratch / "covariates.csv",
    ]
    ours += ["--model=median", "--model=random", "--model=mixed", "--no-report", "--out", scratch]
    for extra in ([], ["--quick"]):
        seconds, memory = measure(ours + extra, repeats=3)
        print(f"gbdimpute validate {' '.join(extra)}: {seconds:.2f} s, {memory:.0f} MB")
    print(pd.read_csv(scratch / "scores.csv")[["model", "mae_log"]].to_string(index=False))
    for peer in peers:
        script = Path(__file__).with_suffix(".R")
        theirs, memory = measure(
            ["Rscript", script, peer, scratch / "table.csv", scratch / "r.csv"]
        )
        print(f"{peer}: {theirs:.1f} s, {memory:.0f} MB; {theirs / seconds:.1f} times --quick")
        print(pd.read_csv(scratch / "r.csv").to_string(index=False))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2:] or ["lme4", "jags"], Path(scratch))
