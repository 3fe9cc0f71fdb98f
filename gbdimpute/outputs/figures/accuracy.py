"""How well the models predicted countries that they had not seen."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gbdimpute.errors import InputError
from gbdimpute.outputs.check import Validation
from gbdimpute.outputs.figures.canvas import (
    BLUE,
    FAINT,
    GREY,
    ORANGE,
    PALETTE,
    Chart,
    literal,
    rate_axis,
    row_labels,
    shortened,
    tick_text,
    whiskers,
)
from gbdimpute.outputs.wording import number_text, percent_text, places_text, unit_text

_MOST_WHISKERS = 400
_MOST_VECTOR_POINTS = 1500


def predictions(check: Validation, model: str | None = None) -> Chart:
    """Figure 1 of McDonald et al. (2015), with each prediction made without its country."""
    model, models = model or check.verdict.model, list(check.scores["model"])
    if model not in models:
        raise InputError(f"The model {model!r} was not validated. Choose from {', '.join(models)}.")
    rows = check.loo[check.loo["model"] == model]
    # A value such as "<0.1" has no number of its own, and is drawn with the zeros.
    has_limits, rows = rows["observed"].isna().any(), rows.fillna({"observed": 0})
    is_inside = rows["observed"].between(rows["lower"], rows["upper"]).to_numpy()
    alt = (
        f"Observed against predicted rates under {model}: {is_inside.sum():,} of {len(rows):,} "
        "values lie inside their 95% interval."
    )
    chart = Chart(4.4, 4.6, alt)
    chart.heading(f"Held-out predictions of {model}")
    axes = chart.panel(0.75, 0.85, 3.45, 3.4)
    rates = rows[["observed", "median"]]
    place = rate_axis(axes, "x", rates, 6)
    rate_axis(axes, "y", rates, 6)
    observed, median = place(rates).T
    if len(rows) <= _MOST_WHISKERS:
        ends = np.maximum(rows[["lower", "upper"]].to_numpy().T, place(0))
        whiskers(axes, (observed, observed), list(ends), color=GREY, lw=0.6, alpha=0.35)
    axes.plot(axes.get_xlim(), axes.get_xlim(), color=GREY, lw=0.8, ls="--")
    is_dense = len(rows) > _MOST_VECTOR_POINTS
    style: dict[str, Any] = {"ms": 2 if is_dense else 4, "mew": 0, "rasterized": is_dense}
    handles = [
        axes.plot(observed[chosen], median[chosen], marker, color=colour, alpha=0.85, **style)[0]
        for chosen, marker, colour in ((is_inside, "o", BLUE), (~is_inside, "D", ORANGE))
    ]
    limits = "; below a limit at 0" * bool(has_limits)
    axes.set_xlabel(literal(f"Observed, {unit_text(check.run)}{limits}"))
    axes.set_ylabel("Predicted (both on log scales)")
    chart.key(handles, ["Inside its 95% interval", "Outside"], 0.03, 2)
    for handle in chart.legends[0].get_lines():
        handle.set_markersize(4)
    return chart


def comparison(check: Validation) -> Chart:
    """Each model's typical error, with its bootstrap interval, and its coverage."""
    scores = check.scores.sort_values("mae_log", kind="stable")
    names, position = list(scores["model"]), np.arange(len(scores))
    error, lower, upper = np.exp(scores[["mae_log", "mae_log_lower", "mae_log_upper"]].to_numpy().T)
    alt = "; ".join(
        f"{name}: off by a factor of {number_text(factor)}, coverage {percent_text(share)}"
        for name, factor, share in zip(names, error, scores["coverage"], strict=True)
    )
    height = 0.27 * len(names) + 0.1
    chart = Chart(7.2, height + 0.9, f"Models compared. {alt}.")
    chart.heading("Error and coverage of each model")
    left, right = chart.panel(2.1, 0.55, 2.6, height), chart.panel(5.05, 0.55, 1.9, height)
    whiskers(left, (lower, upper), (position, position), color=GREY, lw=1.2)
    right.axvline(0.95, color=GREY, lw=0.8, ls="--")
    is_chosen = (scores["model"] == check.verdict.model).to_numpy()
    for axes, values in ((left, error), (right, scores["coverage"].to_numpy())):
        axes.plot(values[~is_chosen], position[~is_chosen], "o", color=BLUE, clip_on=False)
        star = axes.plot(values[is_chosen], position[is_chosen], "D", color=ORANGE, clip_on=False)
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.xaxis.grid(color=FAINT, lw=0.6)
    row_labels(left, [shortened(name, 30) for name in names])
    row_labels(right, [])
    left.set_xlim(left=1)
    left.set_xlabel("Typical error, as a factor (1 is perfect)")
    right.set(xlim=(min(0.8, scores["coverage"].min() - 0.03), 1), xlabel="Coverage (aim: 95%)")
    right.xaxis.set_major_formatter(PercentFormatter(1, 0))
    chart.legend(star, ["Recommended"], loc="upper right", frameon=False, fontsize=9, borderpad=0)
    return chart


def calibration(check: Validation) -> Chart:
    """The share of held-out values inside the central interval of every width."""
    levels, curves = np.linspace(0, 1, 41), {}
    for model, rows in check.loo.groupby("model", sort=False):
        weights = 1 / rows.groupby("iso3")["iso3"].transform("size")
        is_inside = np.abs(2 * rows["pit"].to_numpy()[:, None] - 1) <= levels
        curves[str(model)] = np.average(is_inside, axis=0, weights=weights)
    halves = "; ".join(f"{name}: {percent_text(curve[20])}" for name, curve in curves.items())
    columns = 3 if len(curves) <= 3 and max(map(len, curves)) < 15 else 2
    key = 0.19 * -(-len(curves) // columns)
    height = max(4.6, 3.6 + key)
    chart = Chart(4.4, height, f"Calibration. Values inside the 50% interval: {halves}.")
    chart.heading("Do the intervals hold what they claim?")
    axes = chart.panel(0.75, 0.66 + key, 3.45, height - 1.01 - key)
    chance = 1.96 * np.sqrt(levels * (1 - levels) / check.scores["n"].iloc[0])
    axes.fill_between(levels, levels - chance, levels + chance, color=FAINT, lw=0)
    handles = []
    for k, (name, curve) in enumerate(curves.items()):
        colour, dashes = PALETTE[k % len(PALETTE)], ("-", "--", ":", "-.")[k % 4]
        width = 2.2 if name == check.verdict.model else 1.2
        handles += axes.plot(levels, curve, color=colour, ls=dashes, lw=width)
    axes.set(xlim=(0, 1), ylim=(0, 1.005))
    axes.set(xlabel="Level of the interval", ylabel="Held-out values inside it")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, 0))
    chart.key(handles, [shortened(name, 26) for name in curves], 0.03, columns)
    return chart


def learning_curve(check: Validation) -> Chart:
    """Figure 4 of McDonald et al. (2015), on the rate scale and as a factor."""
    curve, run = check.learning_curve, check.run
    if curve.empty:
        raise InputError(
            "There is no learning curve. Validate with learning_curve=True, on at least 18 "
            "countries with data."
        )
    size, title = curve["countries"], f"Error of {curve['model'].iloc[0]} as the data grow"
    ends = [f"{number_text(np.exp(curve['mae_log'].iloc[k]))} with {size.iloc[k]}" for k in (0, -1)]
    chart = Chart(7.2, 3, f"{title}: a factor of {' and '.join(ends)} {places_text(run)}.")
    chart.heading(title)
    panels = {"log": "Typical error, as a factor", "rate": f"Mean error, {unit_text(run)}"}
    for k, (scale, label) in enumerate(panels.items()):
        axes = chart.panel(0.6 + 3.6 * k, 0.55, 2.85, 1.9)
        errors = curve[[f"mae_{scale}{end}" for end in ("", "_lower", "_upper")]].to_numpy().T
        errors = np.exp(errors) if scale == "log" else errors
        # One wild subset of a few countries can be off a thousandfold.
        if errors.max() > 10 * errors.min():
            errors = rate_axis(axes, "y", errors, 6)(errors)
            label += " (log scale)"
        else:
            axes.yaxis.set_major_formatter(tick_text)
        axes.fill_between(size, *errors[1:], color=BLUE, alpha=0.2, lw=0)
        axes.plot(size, errors[0], "o-", color=BLUE, ms=3)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axes.set_xlabel(f"Number of {places_text(run)} with data")
        chart.write(0.05 + 3.6 * k, 2.55, label)
    return chart
