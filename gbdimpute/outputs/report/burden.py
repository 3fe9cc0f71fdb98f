"""The tables of totals, and of how far they rest on the countries without data."""

from typing import Any

import numpy as np
import pandas as pd

from gbdimpute.outputs.fit import Fit
from gbdimpute.outputs.report.blocks import (
    Block,
    Cell,
    Text,
    by_income,
    estimates,
    groups,
    numbers,
    percents,
    table,
)
from gbdimpute.outputs.report.terms import covariate_text
from gbdimpute.outputs.sensitivity import STUDY_LOG_SE
from gbdimpute.outputs.wording import (
    capitalised,
    grouping_text,
    list_text,
    number_text,
    places_text,
    unit_text,
)

_SHOWN = 8


def totals(fit: Fit) -> pd.DataFrame:
    """The world first, then each level of the hierarchy and the income groups."""
    levels = [*fit.run["hierarchy"], *({"income_group"} & set(fit.run["groupings"]))]
    return by_income(fit.totals("world", *dict.fromkeys(levels)))


def total_tables(fit: Fit | None, totals: pd.DataFrame | None) -> list[Block]:
    if fit is None:
        return []
    run = fit.run
    if totals is None:
        why = "the numbers of people that the rates apply to are not known"
        return [Text(f"There are no totals, as {why}. Give them with --denominator.")]
    text = (
        f"Totals for {run['years'][0]} are summed draw by draw, so their intervals allow for "
        f"errors that {places_text(run)} share. Medians need not add up exactly."
    )
    if not run["per"]:
        text += " There are no case counts, as the rate's unit was not given (--per)."
    blocks: list[Block] = [Text(text)]
    levels = list(totals["level"].unique())
    for level in levels[1:] or levels:
        is_first = len(blocks) == 1
        rows = totals[totals["level"].isin([level, "world"] if is_first else [level])]
        blocks += table(
            f"By {grouping_text(level)}" if level != "world" else "Overall",
            {
                "Group": groups(run, rows),
                f"Rate {unit_text(run)}": estimates(rows, "rate_"),
                "Cases": estimates(rows, "cases_"),
                "Imputed share": percents(rows["imputed_share"]),
                "Fixed share": percents(rows["fixed_share"]),
                "Take care": [_flags(fit, row) for row in rows.itertuples()],
            },
            "Small print gives 95% intervals. The shares are of the total: imputed for lack of "
            "data, and fixed at a reported figure whose error the interval leaves out.",
            is_folded=not is_first,
        )
    return blocks


def left_out(fit: Fit, total: Any) -> str:
    return list_text(fit.units.loc[total.left_out.split("; "), "country"])


def by_model(run: dict[str, Any], totals: pd.DataFrame | None) -> list[Block]:
    if totals is None or totals.empty:
        return []
    models = dict(list(totals.groupby("model", sort=False)))
    columns = {"Group ": groups(run, next(iter(models.values())))}
    return table(
        f"The rate under each model, {run['years'][-1]}",
        columns
        | {name.replace(":", ": "): estimates(rows, "rate_") for name, rows in models.items()},
        f"Rates are {unit_text(run)}. Where the models disagree, the choice of method matters.",
    )


def sensitivity(fit: Fit) -> list[Block]:
    places = places_text(fit.run)
    if not (fit.countries["status"] == "imputed").any():
        return [Text(f"Nothing was imputed: none of the {places} lacks data.")]
    blocks: list[Block] = [
        Text(
            f"The model assumes that {places} without data are like similar ones with data. No "
            "test can confirm that, so this section shows how much rests on it."
        ),
        *_who_is_missing(fit),
    ]
    return blocks + (_what_if(fit) + _priorities(fit) if fit.has_denominators else [])


def _who_is_missing(fit: Fit) -> list[Block]:
    run, rows, balance = fit.run, by_income(fit.missingness()), fit.balance.head(_SHOWN)
    sizes = rows[["with_data", "countries"]].to_numpy()
    size = run["denominator"] if run["denominator"] in ("population", "births") else "denominator"
    return table(
        "Who has data",
        {
            "Group": groups(run, rows),
            "With data": [Cell(f"{seen:,} of {count:,}") for seen, count in sizes],
            f"Share of {size} covered": percents(rows["denominator_share_with_data"]),
            "Median rate, with data": numbers(rows["median_with"]),
            "Median rate, imputed": numbers(rows["median_without"]),
        },
    ) + table(
        f"How the {places_text(run)} without data differ most",
        {
            "Covariate": [covariate_text(run, name) for name in balance["covariate"]],
            "Without data": [
                Cell(f"{number_text(abs(gap))} {'higher' if gap > 0 else 'lower'}")
                for gap in balance["difference"]
            ],
        },
        "In standard deviations. Above about 0.5, the two sets are quite different.",
    )


def _what_if(fit: Fit) -> list[Block]:
    run, shifted, tipping = fit.run, fit.sensitivity(factors=(0.5, 1, 2)), fit.tipping_points()
    what = "odds" if run["link"] == "logit" else "rates"

    def factors(column: str) -> list[Cell]:
        return [Cell(f"× {number_text(f)}" if f > 0 else "Holds") for f in tipping[column]]

    return table(
        f"If the imputed {what} were wrong",
        {
            f"True {what}": ["Half as high", "As estimated", "Twice as high"],
            f"Overall rate {unit_text(run)}": estimates(shifted, "rate_"),
            "Cases": estimates(shifted, "cases_"),
        },
    ) + table(
        "What it would take to change a conclusion",
        {
            "Conclusion": tipping["conclusion"],
            "If lower, fails at": factors("factor_down"),
            "If higher, fails at": factors("factor_up"),
        },
        f"The factor multiplies all imputed {what} at once. “Holds” means up to a hundredfold.",
    )


def _priorities(fit: Fit) -> list[Block]:
    rows = fit.priorities().query("narrowing >= 0.005").head(_SHOWN)
    return table(
        "Where one new study would help most",
        {
            capitalised(places_text(fit.run, 1)): rows["country"],
            "Has data now": np.where(rows["status"] == "observed", "Yes", "No"),
            "Narrows the overall interval by": percents(rows["narrowing"]),
        },
        f"Expected, for a national study with about {STUDY_LOG_SE**-2:.0f} cases.",
    )


def _flags(fit: Fit, row: Any) -> str:
    flags = [f"Driven by {fit.units.loc[row.driven_by, 'country']}"] if row.driven_by else []
    flags += ["long upper tail"] * row.tail_driven
    return capitalised(
        "; ".join(flags + ([f"without {left_out(fit, row)}"] if row.left_out else []))
    )
