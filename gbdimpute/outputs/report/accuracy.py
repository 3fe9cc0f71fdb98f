"""The tables of held-out accuracy."""

from typing import Any

import numpy as np
import pandas as pd

from gbdimpute.outputs.check import Validation
from gbdimpute.outputs.report.blocks import (
    Block,
    Cell,
    Text,
    by_income,
    counts,
    estimates,
    groups,
    numbers,
    percents,
    table,
)
from gbdimpute.outputs.report.terms import covariate_text, model_text
from gbdimpute.outputs.wording import capitalised, percent_text, places_text, unit_text
from gbdimpute.validation.summaries import SIGNIFICANT

HOLD_OUTS = {"region": "a whole region", "poorer": "the poorer countries"}
_UNSETTLED = {False: "Could be chance", True: "The mean and the ranks disagree"}
_LOW = "A coverage marked ▼ is lower than chance explains."


def comparison(check: Validation, totals: pd.DataFrame | None) -> list[Block]:
    """Tables 1 and 2 of McDonald et al. (2015), and the paired tests behind the verdict."""
    run, best = check.run, check.verdict.model
    scale = next(iter(run["recipes"].values()))["compare_on"]
    scores = check.scores.sort_values(f"mae_{scale}", kind="stable")
    errors = [f"mae_log{end}" for end in ("", "_lower", "_upper")]
    columns = {
        "Model": [
            Cell(
                name + " (recommended)" * (name == best), capitalised(model_text(run, name)), False
            )
            for name in scores["model"]
        ],
        "Typical error, as a factor": estimates(np.exp(scores[errors]), *errors),
        "Coverage": _coverage(scores),
        "Mean absolute error": estimates(scores, "mae_rate", "mae_rate_lower", "mae_rate_upper"),
        "Interval score": numbers(scores["interval_score"]),
    }
    if totals is not None and len(totals):
        world = totals[totals["level"] == "world"].set_index("model").reindex(scores["model"])
        columns[f"Overall rate, {run['years'][-1]}"] = estimates(world, "rate_")
    odds = " in the odds" * (run["link"] == "logit")
    pairs = check.comparisons
    is_main = pairs[["model_a", "model_b"]].isin([best]).any(axis=1) & (pairs["scale"] == scale)
    return [
        Text(
            f"Each of the {scores['n'].iloc[0]:,} {places_text(run)} with data was left out in "
            "turn and predicted from the others. Smaller errors are better, and coverage, the "
            "share of values inside their 95% interval, should be near 95%."
        ),
        *table(
            "Accuracy on held-out data",
            columns,
            f"Small print gives 95% intervals. A factor of 2{odds} means double or half. Absolute "
            f"errors and rates are {unit_text(run)}. The interval score adds a penalty for misses "
            f"to the intervals' width: lower is better. {_LOW}",
        ),
        *_pairs(f"Is the difference from “{best}” real?", pairs[is_main], best, is_folded=False),
        *_pairs("The other paired differences", pairs[~is_main], best, is_folded=True),
    ]


def further_checks(check: Validation, shown: str) -> list[Block]:
    run, stress, selection = check.run, check.stress, check.selection
    model = shown if shown in set(check.scores["model"]) else check.verdict.model
    parts = by_income(check.coverage[check.coverage["model"] == model])
    blocks = table(
        f"Does “{model}” hold everywhere?",
        {"Group": groups(run, parts)} | _scores(run, parts),
        f"In a small group, one miss moves the coverage a long way. {_LOW}",
    )
    if len(stress):
        blocks += table(
            "Harder tests: many left out at once",
            {
                "Left out": [capitalised(HOLD_OUTS.get(name, name)) for name in stress["held_out"]],
                "Model": stress["model"],
                **_scores(run, stress),
            },
            "Data are seldom missing at random, so these tests may be nearer the real task. "
            f"Poorer means low or lower-middle income. {_LOW}",
        )
    for name, every in selection.groupby("model", sort=False):
        rows = every[every["in_final_model"] | (every["share_of_folds"] >= 0.1)]
        blocks += table(
            f"Covariates selected by “{name}”",
            {
                "Covariate": [covariate_text(run, each) for each in rows["covariate"]],
                "Share of folds": percents(rows["share_of_folds"]),
                "In the final model": np.where(rows["in_final_model"], "Yes", "No"),
            },
            "A covariate that comes and goes between folds is weak evidence. None is shown to be "
            "a cause. Those chosen in under 10% of folds are in selection.csv.",
            is_folded=name != model,
        )
    scores = check.scores
    return blocks + table(
        "More scores",
        {
            "Model": scores["model"],
            "CRPS": numbers(scores["crps"]),
            "Log score": numbers(scores["log_score"]),
            "Mean interval width": numbers(scores["width_log"]),
        },
        f"On the {run['link']} scale. The two scores judge the whole prediction: lower is better.",
        is_folded=True,
    )


def covers_too_few(scores: pd.DataFrame) -> pd.Series:
    """More than two standard errors short of 95%."""
    return scores["coverage"] < 0.95 - 2 * np.sqrt(0.95 * 0.05 / scores["n"])


def _scores(run: dict[str, Any], scores: pd.DataFrame) -> dict[str, list[Cell]]:
    return {
        capitalised(places_text(run)): counts(scores["n"]),
        "Typical error, as a factor": numbers(np.exp(scores["mae_log"])),
        "Coverage": _coverage(scores),
    }


def _coverage(scores: pd.DataFrame) -> list[Cell]:
    return [
        Cell("▼ " * is_low + percent_text(share), is_flagged=is_low)
        for share, is_low in zip(scores["coverage"], covers_too_few(scores), strict=True)
    ]


def _pairs(title: str, pairs: pd.DataFrame, first: str, *, is_folded: bool) -> list[Block]:
    ends = ["mean_difference", "difference_lower", "difference_upper"]
    pairs, is_turned = pairs.copy(), pairs["model_b"] == first
    pairs.loc[is_turned, ends] = -pairs.loc[is_turned, [ends[0], ends[2], ends[1]]].to_numpy()
    pairs.loc[is_turned, "model_b"] = pairs["model_a"]
    pairs.loc[is_turned, "model_a"] = first
    scale = "" if is_folded or pairs.empty else f"{pairs['scale'].iloc[0]} "
    p = pairs["p_bonferroni"]
    return table(
        title,
        {
            "Pair": [f"{a} minus {b}" for a, b in pairs[["model_a", "model_b"]].to_numpy()],
            "Scale": pairs["scale"] if is_folded else [""] * len(pairs),
            f"Difference in {scale}error": estimates(pairs, *ends),
            "Adjusted p": [Cell("<0.001" if each < 0.001 else f"{each:.2g}") for each in p],
            "Reading": [
                f"{name} is better" if name else _UNSETTLED[each < SIGNIFICANT]
                for name, each in zip(pairs["better"], p, strict=True)
            ],
        },
        "Below zero favours the first of the pair. The p-values are from Wilcoxon's signed-rank "
        "test, adjusted for the number of pairs; the intervals are not adjusted.",
        is_folded=is_folded,
    )
