"""Maps of the estimate, its uncertainty and its evidence."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex
from matplotlib.patches import Patch
from matplotlib.path import Path

from gbdimpute import reference
from gbdimpute.arrays import Floats
from gbdimpute.errors import InputError
from gbdimpute.outputs.figures.canvas import GREY, INK, Chart, tick_text
from gbdimpute.outputs.fit import Fit
from gbdimpute.outputs.reasons import TIERS
from gbdimpute.outputs.wording import capitalised, places_text, title_text, unit_text

Classes = tuple[pd.Series, dict[str, str]]  # each unit's class, and each class's colour in order

BORDERS = "Outlines (Natural Earth) imply no opinion on any border or territory's status."
_FREE, _OTHER_LAND = "Disease-free", "Not estimated"
_TIER_COLOURS = ("#08519c", "#6baed6", "#fee391", "#fe9929", "#993404", "#ffffff")
_RATIOS = (2, 5, 10, 20, 50, 100)
_SMALL = 5e-4  # on the unit sphere: about 20,000 square km, a few pixels


def world_map(fit: Fit, what: str = "estimate", year: int | None = None) -> Chart:
    """Countries on an equal-area map, small states as dots; a user's own units as dots alone."""
    rows, run = fit.in_year(year).countries.set_index("iso3"), fit.run
    kinds = {
        "estimate": (_by_estimate, f"Estimate {unit_text(run)}"),
        "uncertainty": (_by_uncertainty, "Upper end of the 95% interval divided by its lower end"),
        "tier": (_by_tier, "The nearest data behind each estimate"),
    }
    if what not in kinds:
        raise InputError(f"There is no map of {what!r}. Choose from {', '.join(kinds)}.")
    if not has_map(fit):
        raise InputError(
            "These units have no coordinates, so they cannot be mapped. Give every unit a "
            "latitude and a longitude in the units file, or use plot_intervals()."
        )
    classify, subject = kinds[what]
    classes, colours = classify(rows)
    classes = classes.mask(rows["status"] == "disease_free", _FREE)
    counts = classes.value_counts()
    colours = {k: c for k, c in (colours | {_FREE: "#ffffff"}).items() if k in counts}
    title = f"{title_text(run)}, {rows['year'].iloc[0]}"
    tally = "; ".join(f"{name}: {counts[name]}" for name in colours)
    chart = Chart(6.2, 3.95, f"Map. {title}. {subject}. Number of {places_text(run)}: {tally}.")
    chart.heading(title)
    chart.write(0.05, 3.57, subject)
    axes = chart.panel(0.05, 0.76, 6.1, 2.72)
    axes.set_axis_off()
    if run["who_members"]:
        _draw_countries(axes, classes.map(colours), fit.units)
        colours[_OTHER_LAND] = "#d9d9d9"
        chart.write(3.1, 0.06, f"Dots are small states. {BORDERS}", size=7, ha="center", color=GREY)
    else:
        _draw_points(axes, classes.map(colours), fit.units)
    patches = [Patch(facecolor=colour, edgecolor=GREY, lw=0.4) for colour in colours.values()]
    fitting = int(6 / (0.45 + 0.062 * max(map(len, colours))))
    lines = -(-len(colours) // fitting)
    chart.key(patches, list(colours), 0.42 - 0.09 * lines, -(-len(colours) // lines))
    return chart


def has_map(fit: Fit) -> bool:
    return bool(fit.units.reindex(columns=["latitude", "longitude"]).notna().all(axis=None))


def _by_estimate(rows: pd.DataFrame) -> Classes:
    """About equally many units in each class, at round numbers."""
    rate = rows["median"]
    positive = rate[rate > 0]
    cuts = positive.quantile(np.arange(1, 7) / 7).dropna()
    for digits in (1, 2, 3):
        edges = sorted({float(f"{cut:.{digits}g}") for cut in cuts})
        if len(edges) >= 5:
            break
    edges = [edge for edge in edges if edge > positive.min()]
    classes, colours = _binned(rate, edges, "YlGnBu")
    return classes.mask(rate == 0, "Zero"), {"Zero": "#f7e6ef"} | colours


def _by_uncertainty(rows: pd.DataFrame) -> Classes:
    classes, colours = _binned(rows["upper"] / rows["lower"], _RATIOS, "YlOrBr")
    fixed, open_ended = "No interval", "From zero"
    classes = classes.mask(rows["lower"] == 0, open_ended).mask(rows["fixed"], fixed)
    return classes, {fixed: "#9ecae1"} | colours | {open_ended: "#807dba"}


def _by_tier(rows: pd.DataFrame) -> Classes:
    colours = dict(zip(map(capitalised, TIERS), _TIER_COLOURS, strict=True))
    return rows["tier"].map(capitalised), colours


def _binned(values: pd.Series, edges: Sequence[float], scheme: str) -> Classes:
    ends = [tick_text(edge) for edge in edges]
    names = ["Above zero"]
    if ends:
        inner = [f"{low} to {high}" for low, high in pairwise(ends)]
        names = [f"Under {ends[0]}", *inner, f"{ends[-1]} or more"]
    colours = map(to_hex, colormaps[scheme](np.linspace(0.1, 0.92, len(names))))
    classes = np.array(names)[np.searchsorted(edges, values, side="right")]
    return pd.Series(classes, values.index), dict(zip(names, colours, strict=True))


def _draw_countries(axes: Axes, colours: pd.Series, units: pd.DataFrame) -> None:
    shapes, large = _shapes()
    fills = colours.reindex(list(shapes)).fillna("#d9d9d9").tolist()
    land = PathCollection(list(shapes.values()), facecolors=fills, edgecolors=GREY, linewidths=0.2)
    land.set_transform(axes.transData)
    axes.add_collection(land, autolim=False)
    small = units.loc[[code for code in colours.index if code not in large]]
    dots = _apart(_equal_earth(small[["longitude", "latitude"]].to_numpy(float)), 0.052)
    axes.scatter(
        dots[:, 0], dots[:, 1], 14, colours[small.index].tolist(), edgecolors=INK, linewidths=0.4
    )
    axes.set(xlim=(-2.72, 2.76), ylim=(-1.08, 1.33), aspect="equal")


def _draw_points(axes: Axes, colours: pd.Series, units: pd.DataFrame) -> None:
    east, north = units.loc[colours.index, ["longitude", "latitude"]].to_numpy(float).T
    if np.ptp(east % 360) < np.ptp(east) - 1:  # the units straddle the antimeridian
        east = east % 360
    size = np.clip(6000 / len(colours), 8, 90)
    axes.scatter(east, north, size, colours.tolist(), edgecolors=INK, linewidths=0.4, clip_on=False)
    axes.set_aspect(1 / max(np.cos(np.radians(north.mean())), 0.2), adjustable="datalim")


@cache
def _shapes() -> tuple[dict[str, Path], set[str]]:
    """One path for each country, and the countries that are large enough to see."""
    shapes, large = {}, set()
    for code, outline in reference.outlines().items():
        rings = [_equal_earth(ring) for ring in outline]
        shapes[code] = Path.make_compound_path(*(Path(ring, closed=True) for ring in rings))
        areas = [abs(r[:-1, 0] @ r[1:, 1] - r[1:, 0] @ r[:-1, 1]) / 2 for r in rings]
        if max(areas) > _SMALL:
            large.add(code)
    return shapes, large


def _equal_earth(degrees: Floats) -> Floats:
    """The projection of Šavrič, Patterson and Jenny (2019), from longitude and latitude."""
    longitude, latitude = np.radians(degrees).T
    angle = np.arcsin(np.sqrt(3) / 2 * np.sin(latitude))
    powers, weights = np.array([1, 3, 7, 9]), np.array([1.340264, -0.081106, 0.000893, 0.003796])
    terms = angle[:, None] ** (powers - 1) * weights
    east = 2 / np.sqrt(3) * longitude * np.cos(angle) / (terms @ powers)
    return np.column_stack([east, angle * terms.sum(axis=1)])


def _apart(points: Floats, distance: float) -> Floats:
    """Nudge dots until none hides another, as they would in the Caribbean."""
    for _ in range(40):
        offset = points[:, None] - points
        length = np.maximum(np.linalg.norm(offset, axis=2, keepdims=True), 1e-9)
        points = points + (offset / length * np.maximum(distance - length, 0)).sum(axis=1) / 3
    return points
