"""Estimates with their intervals, across countries and over years."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from gbdimpute.errors import InputError
from gbdimpute.outputs.figures.canvas import (
    BLUE,
    ORANGE,
    Chart,
    rate_axis,
    row_labels,
    shortened,
    tick_text,
    whiskers,
)
from gbdimpute.outputs.fit import Fit
from gbdimpute.outputs.wording import (
    group_text,
    number_text,
    places_text,
    title_text,
    unit_text,
    years_text,
)

MOST_NAMES = 200
MOST_PANELS = 12
_ENDS = ["median", "lower", "upper"]


def intervals(fit: Fit, year: int | None = None) -> Chart:
    """Figure 2 of McDonald et al. (2015), highest first. With nothing imputed, every country."""
    rows, run = fit.in_year(year).countries, fit.run
    is_imputed = rows["status"] == "imputed"
    rows = rows[is_imputed | (not is_imputed.any())]
    rows = rows.sort_values("median", ascending=False, kind="stable")
    count, names = len(rows), rows["country"].astype(str).tolist()
    title = f"{count:,} {'imputed ' * bool(is_imputed.any())}{places_text(run, count)}"
    title = f"Estimates and 95% intervals for {title}, {rows['year'].iloc[0]}"
    first, last = map(number_text, rows["median"].iloc[[0, -1]])
    columns = 2 if 24 < count <= MOST_NAMES else 1
    length = -(-count // columns)
    height = 0.125 * length + 0.15 if count <= MOST_NAMES else 4
    is_tall = height > 4
    chart = Chart(
        7.2,
        height + 0.9 + 0.2 * is_tall,
        f"{title}: from {first} in {names[0]} to {last} in {names[-1]}.",
    )
    chart.heading(title)
    for column in range(columns):
        part = slice(column * length, (column + 1) * length)
        axes = chart.panel(1.55 + 3.6 * column, 0.55, 7.2 / columns - 1.72, height)
        place = rate_axis(axes, "x", rows[_ENDS], 8 // columns)
        median, lower, upper = place(rows[_ENDS].iloc[part]).T
        position = np.arange(len(median))
        whiskers(axes, (lower, upper), (position, position), color=BLUE, lw=1.2, alpha=0.55)
        axes.plot(median, position, "o", color=BLUE, ms=3.2)
        axes.set_ylim(length - 0.2, -0.8)
        axes.tick_params(labeltop=is_tall)
        row_labels(axes, [shortened(name, 26) for name in names[part] if count <= MOST_NAMES], 7.5)
    chart.write(3.6, 0.08, f"Rate {unit_text(run)} (log scale)", ha="center")
    return chart


def trend(fit: Fit, countries: Sequence[str] = ()) -> Chart:
    """A panel for each country named, with its data; else for the world and each region."""
    run = fit.run
    if len(run["years"]) < 2:
        raise InputError("A trend needs several years. Estimate a range, such as year='2000-2020'.")
    panels = _of_countries(fit, countries) if countries else _of_regions(fit)
    columns = min(len(panels), 4 if len(panels) in (7, 8) or len(panels) > 9 else 3)
    lines, width = -(-len(panels) // columns), 7.1 / columns
    height = 1.6 if lines > 1 else 2.6
    changes = "; ".join(
        f"{name}: from {' to '.join(map(number_text, rows['median'].iloc[[0, -1]]))}"
        for name, rows, _ in panels
    )
    title = f"{title_text(run)}, {years_text(run)}"
    chart = Chart(7.2, lines * height + 0.5, f"Trends. {title}. {changes}.")
    chart.heading(title)
    key = f"Rate {unit_text(run)}, with 95% intervals{' and data' * bool(countries)}."
    chart.write(0.05, lines * height + 0.12, f"{key} Each panel has its own scale.")
    for k, (name, rows, seen) in enumerate(panels):
        left, bottom = 0.52 + k % columns * width, (lines - 1 - k // columns) * height + 0.3
        axes = chart.panel(left, bottom, width - 0.58, height - 0.58)
        axes.fill_between(rows["year"], rows["lower"], rows["upper"], color=BLUE, alpha=0.2, lw=0)
        axes.plot(rows["year"], rows["median"], color=BLUE)
        axes.plot(seen["year"], seen["value"], "o", color=ORANGE, ms=3, clip_on=False)
        axes.set_ylim(0, 1.08 * max([rows["upper"].max(), *seen["value"].dropna()]) or 1)
        axes.xaxis.set_major_locator(MaxNLocator(8 // columns, integer=True, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter("{x:.0f}")
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(tick_text)
        name = shortened(name, int(width * 16))
        chart.write(left - 0.3, bottom + height - 0.5, name, size=8)
    return chart


def _of_countries(fit: Fit, wanted: Sequence[str]) -> list[tuple[str, pd.DataFrame, pd.DataFrame]]:
    names = fit.units["country"]
    codes = {name: code for code, name in names.items()} | {code: code for code in names.index}
    faults = [
        f"There is no {each!r} in the country table. Give its code or its name as listed there."
        for each in wanted
        if each not in codes
    ]
    if len(wanted) > MOST_PANELS:
        faults.append(f"A figure holds at most {MOST_PANELS} trends, not {len(wanted)}.")
    if faults:
        raise InputError(*faults)
    rows, seen = fit.countries, fit.evidence
    return [
        (str(names[code]), rows[rows["iso3"] == code], seen[seen["iso3"] == code])
        for code in map(codes.get, wanted)
    ]


def _of_regions(fit: Fit) -> list[tuple[str, pd.DataFrame, pd.DataFrame]]:
    levels = [name for name in fit.run["hierarchy"][:1] if fit.units[name].nunique() < MOST_PANELS]
    totals = fit.totals("world", *levels).rename(columns={f"rate_{end}": end for end in _ENDS})
    return [
        (group_text(fit.run, *key), rows, fit.evidence[:0])
        for key, rows in totals.groupby(["level", "group"], sort=False)
    ]
