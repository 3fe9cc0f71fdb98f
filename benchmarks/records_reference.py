"""Agreement with R on published data sets.

python benchmarks/records_reference.py FOLDER

FOLDER holds reference.json, with R's results, and the CSV files that it names.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from gbdimpute import records
from gbdimpute.filling import ChainedImputer
from gbdimpute.records.nuisance import Response
from gbdimpute.records.scores import auc
from gbdimpute.validation.summaries import signed_rank_p

FOLDER = Path(sys.argv[1])
R = json.loads((FOLDER / "reference.json").read_text(encoding="utf-8"))


def read(case):
    return pd.read_csv(FOLDER / Path(case["file"]).name)[case["columns"]]


def rubin():
    for case in R["rubin"]["cases"].values():
        row = records.pool(case["Q"], case["U"], float(case["n"]) - case["k"]).iloc[0]
        ours = [
            row.estimate,
            row.within,
            row["between"],
            row.se**2,
            row.df,
            row.fmi,
            row.lower,
            row.upper,
        ]
        yield ours, [*(case[key] for key in ("qbar", "ubar", "b", "t", "df", "fmi")), *case["ci95"]]


def weighting():
    case = R["ipw_nwtco"]
    raw = pd.read_csv(FOLDER / "nwtco.csv").merge(pd.read_csv(FOLDER / "nwtco_mask.csv"))
    table = pd.DataFrame({"local": raw.instit == 2, "rel": raw.rel, "late": raw.stage >= 3}).astype(
        int
    )
    table["age_years"] = raw.age / 12
    weights = Response(table.to_numpy(), raw.observed.to_numpy() == 1).weights
    yield [weights.sum(), weights.max()], [case["weight_sum"], case["weight_max"]]
    table["y"] = (raw.histol == 2).astype(float).where(raw.observed == 1)
    derived, terms = case["derived"], ["y", "late", "age_years"]
    unbiased = np.sqrt(len(table) / (len(table) - 1))  # R's stacked errors omit this factor

    ipw, aipw, plain = records.estimate(
        table, "y", methods=["ipw", "aipw", "complete-case"]
    ).table.itertuples()
    yield (
        [ipw.estimate, ipw.se / unbiased],
        [case["prevalence"]["estimate"], derived["prevalence_se_stacked"]],
    )
    yield [aipw.estimate, aipw.se], [derived["aipw"], derived["aipw_se"]]
    yield plain.estimate, case["complete_case_prevalence"]
    fit = records.associate(table, "rel", terms, methods=["ipw"]).table
    yield fit.estimate, [row["estimate"] for row in case["regression"]]
    yield fit.se / unbiased, derived["regression_se_stacked"]

    seen, fixed = table.assign(w=weights).dropna(), {"weights": "w", "methods": ["complete-case"]}
    yield records.estimate(seen, "y", **fixed).table.se, case["prevalence"]["se_survey"]
    yield (
        records.associate(seen, "rel", terms, **fixed).table.se,
        [row["se_survey"] for row in case["regression"]],
    )


def hand_till():
    case = R["hand_till"]
    yield (
        auc(pd.factorize(np.array(case["y"]))[0], np.array(case["probabilities"])),
        case["auc_probabilities"],
    )


def signed_rank():
    for case in R["wilcoxon_signed_rank"]["cases"].values():
        yield (
            signed_rank_p(np.array(case["differences"], dtype=float)),
            case["two.sided"]["exact_requested"],
        )


def little():
    for case in R["little_mcar"]["cases"].values():
        test = records.little_test(read(case))
        yield (
            [test.statistic, test.df, test.patterns],
            [case[key] for key in ("statistic", "df", "missing.patterns")],
        )


def rogan_gladen():
    for case in R["rogan_gladen"]["cases"].values():
        given = [case[key] for key in ("positive", "tested", "sensitivity", "specificity")]
        yield records.rogan_gladen(*given), [case["estimate"], *case["ci95_wilson"]]
        yield records.rogan_gladen(*given, "clopper-pearson")[1:], case["ci95_clopper_pearson"]


def least_squares(table, outcome, terms):
    design = np.c_[np.ones(len(table)), table[terms]]
    coefficients, squares = np.linalg.lstsq(design, table[outcome])[:2]
    return coefficients, np.diag(np.linalg.inv(design.T @ design)) * squares / (
        len(table) - design.shape[1]
    )


def pooled_regressions():
    """Differences in units of the two sides' joint Monte Carlo error; 4 is the limit."""
    for name, case in R["pooled_regression"]["cases"].items():
        method, kinds = (
            case["method"].replace("norm", "linear"),
            dict.fromkeys(case["columns"], "number"),
        )
        tables = list(ChainedImputer(method, case["m"], kinds=kinds).fit(read(case)).draws())
        for formula, rows in case["models"].items():
            outcome, terms = formula.split(" ~ ")
            fits = np.array([least_squares(table, outcome, terms.split(" + ")) for table in tables])
            theirs, m = pd.DataFrame(rows), len(fits)
            ours = records.pool(fits[:, 0], fits[:, 1], theirs.dfcom[0])
            left_out = [records.pool(*np.delete(fits, i, 0).swapaxes(0, 1)).se for i in range(m)]
            se_error = np.sqrt(m - 1) * np.std(left_out, axis=0)
            gaps = (
                (ours.estimate - theirs.estimate)
                / np.hypot(ours.mc_error, theirs.mc_error_estimate),
                (ours.se - theirs.se) / np.hypot(se_error, theirs.mc_error_se),
            )
            estimates, errors = (gap.abs().max() for gap in gaps)
            print(f"{name}, {formula}: estimates {estimates:.1f}, errors {errors:.1f}")


if __name__ == "__main__":
    for check in (rubin, weighting, hand_till, signed_rank, little, rogan_gladen):
        gaps = [np.max(abs(np.subtract(a, b)) / np.maximum(np.abs(b), 1e-300)) for a, b in check()]
        print(f"{check.__name__}: largest relative difference {max(gaps):.1e}")
    pooled_regressions()
