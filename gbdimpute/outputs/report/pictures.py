"""The report's figures, as images inside the page."""

import base64
import io
import re
import threading
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from gbdimpute.outputs.check import Validation
from gbdimpute.outputs.figures.maps import has_map
from gbdimpute.outputs.fit import Fit
from gbdimpute.outputs.report.blocks import Block, Picture
from gbdimpute.outputs.wording import places_text

# Text stays text, so the browser supplies any script; the salt makes the same run the same page.
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "gbdimpute", "font.sans-serif": ["DejaVu Sans"]}
_DRAWING = threading.Lock()


def pictures(fit: Fit | None, check: Validation | None, model: str) -> list[Block]:
    """Drawn with matplotlib's own defaults, whatever style the user has set."""
    style: Any = {k: v for k, v in matplotlib.rcParamsDefault.items() if k != "backend"} | _SVG
    with _DRAWING, matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        return [*(_of_fit(fit) if fit else ()), *(_of_check(check, model) if check else ())]


def _of_fit(fit: Fit) -> Iterator[Picture]:
    place = places_text(fit.run, 1)
    if has_map(fit):
        captions = {
            "estimate": f"Reported and imputed rates together. Read it with the next two maps: a "
            f"colour does not show how well a {place}'s rate is known.",
            "uncertainty": "The darker the brown, the less is known. A reported figure with no "
            "interval is taken as it is, which does not make it exact.",
            "tier": f"Where the evidence comes from. In yellow to brown, the {place} has no data "
            "of its own.",
        }
        yield from (_picture(fit.plot_map(what), caption) for what, caption in captions.items())
    caption = "Highest first. Where the lines overlap, the order should not be read as a ranking."
    yield _picture(fit.plot_intervals(), caption)
    if len(fit.run["years"]) > 1 and fit.has_denominators:
        yield _picture(fit.plot_trend(), "Years without data follow the model, not a measurement.")


def _of_check(check: Validation, model: str) -> Iterator[Picture]:
    yield _picture(
        check.plot_predictions(model if model in set(check.scores["model"]) else None),
        f"Each value was predicted without any data from its {places_text(check.run, 1)}. A "
        "perfect prediction lies on the dashed line.",
    )
    yield _picture(
        check.plot_calibration(),
        "A line in the grey band is right, within chance. Below it the intervals are too narrow, "
        "and above it too wide.",
    )
    yield _picture(
        check.plot_comparison(),
        "Lines are 95% intervals of the error. They can overlap even where one model is reliably "
        "better: the paired differences decide that.",
    )
    if len(check.learning_curve):
        yield _picture(
            check.plot_learning_curve(),
            "The model was fitted to random subsets of the data and predicted the rest. The band "
            "holds 95% of the subsets, and widens at the right, where few are left to predict.",
        )


def _picture(chart: Figure, caption: str) -> Picture:
    buffer = io.StringIO()
    undated = {"Date": None, "Creator": None}
    chart.savefig(buffer, format="svg", dpi=200, transparent=True, metadata=undated)
    svg = re.sub(r'<path d="[^"]*"', _compact, buffer.getvalue())
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    width = chart.get_figwidth()
    size = "half" if width < 5 else "full" if width < 7 else "full wide"
    return Picture(source, str(chart.get_label()), caption, size)


def _compact(path: re.Match[str]) -> str:
    """A hundredth of a point is finer than any printer, and halves a map's size."""
    return re.sub(r"(?<=\.\d\d)\d+", "", path[0]).replace(" \nL", "")
