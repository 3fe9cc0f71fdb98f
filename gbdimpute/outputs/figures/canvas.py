"""What all figures share: colours, fixed layouts, and a log axis with a place for zero."""

import io
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike

from gbdimpute.arrays import Floats

# Okabe and Ito's colours, which stay apart under the common forms of colour blindness.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
BLUE, ORANGE = PALETTE[:2]
INK, GREY, FAINT = "#1d2733", "#66707c", "#e3e6ea"
FONT = 9


class Chart(Figure):
    """A figure that shows itself in a notebook, which a plain one does only after pyplot loads."""

    def __init__(self, width: float, height: float, alt: str) -> None:
        super().__init__((width, height), facecolor="white")
        self.set_layout_engine("none")
        self.set_label(alt)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=120)
        return image.getvalue()

    def panel(self, left: float, bottom: float, width: float, height: float) -> Axes:
        """Axes placed in inches: measuring text to lay them out would double the drawing time."""
        across, up = self.get_size_inches()
        axes = self.add_axes((left / across, bottom / up, width / across, height / up))
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(labelsize=FONT, color=GREY, labelcolor=INK, length=3)
        axes.set_axisbelow(True)
        # With a position given, matplotlib does not measure every tick to place the title.
        axes.set_title("", y=1)
        axes.xaxis.set_label_coords(0.5, -0.27 / height)
        axes.yaxis.set_label_coords(-0.55 / width, 0.5)
        for axis in (axes.xaxis, axes.yaxis):
            axis.label.set(fontsize=FONT, color=INK)
        return axes

    def write(self, left: float, bottom: float, text: str, **style: Any) -> None:
        across, up = self.get_size_inches()
        self.text(left / across, bottom / up, literal(text), {"size": FONT, "color": INK} | style)

    def heading(self, text: str) -> None:
        width, height = self.get_size_inches()
        self.write(0.05, height - 0.2, shortened(text, int(width * 11.5)), size=10, weight="bold")

    def key(
        self, handles: Sequence[Any], labels: Sequence[str], bottom: float, columns: int
    ) -> None:
        self.legend(
            handles,
            [f" {literal(label)}" for label in labels],  # a leading underscore would hide one
            loc="lower center",
            bbox_to_anchor=(0.5, bottom / self.get_figheight()),
            ncols=columns,
            frameon=False,
            fontsize=FONT,
            labelcolor=INK,
            borderaxespad=0,
            handlelength=1.6,
            handletextpad=0.2,
            columnspacing=1.2,
        )


def literal(text: str) -> str:
    """A user's text, safe from being read as mathematics and from breaking an SVG file."""
    return "".join(c if c.isprintable() else " " for c in text).replace("$", r"\$")


def shortened(text: str, length: int) -> str:
    """Cut in the middle, since similar names tend to differ at their ends."""
    tail = length // 3
    return text if len(text) <= length else f"{text[: length - tail - 1]}…{text[-tail:]}"


def tick_text(value: float, _position: object = None) -> str:
    return f"{value:,.10g}" if abs(value) < 1e7 else f"{value:g}"


def rate_axis(
    axes: Axes, which: str, values: ArrayLike, most_ticks: int = 7
) -> Callable[[ArrayLike], Floats]:
    """Make axis `x` or `y` logarithmic, and return the function that places rates on it.

    Zeros get a tick of their own, beyond a dotted line.
    """
    rates = np.asarray(values, float)
    positive = np.log10(rates[np.isfinite(rates) & (rates > 0)])
    low, high = (positive.min(), positive.max()) if len(positive) else (0.0, 0.0)
    margin = max(0.03 * (high - low), (0.8 - (high - low)) / 2)
    low, high = low - margin, high + margin
    decades = np.arange(np.floor(low), np.ceil(high) + 1)
    for steps in ((1, 2, 5), (1, 3), (1,)):
        ticks = np.outer(10**decades, steps).ravel()
        ticks = ticks[(ticks >= 10**low) & (ticks <= 10**high)]
        if len(ticks) <= most_ticks:
            break
    ticks = ticks[:: -(-len(ticks) // most_ticks)]
    labels, zero = [tick_text(tick) for tick in ticks], 10**low
    if (rates == 0).any():
        gap = (high - low) / most_ticks / 2
        (axes.axvline if which == "x" else axes.axhline)(10**low, color=GREY, ls=":", lw=0.8)
        zero = 10 ** (low - gap)
        # A label just beyond the dotted line would run into the zero's.
        is_clear = ticks > 10 ** (low + gap / 2)
        ticks, labels = np.r_[zero, ticks[is_clear]], ["0", *np.array(labels)[is_clear]]
        low -= 1.6 * gap
    axes.set(**{f"{which}scale": "log", f"{which}lim": (10**low, 10**high)})
    axis: Axis = getattr(axes, f"{which}axis")
    axis.set_minor_locator(NullLocator())
    axis.set_ticks(ticks, labels)
    axis.grid(color=FAINT, lw=0.6)
    return lambda rates: np.clip(np.asarray(rates, float), zero, 10**high)


def whiskers(axes: Axes, x: Sequence[ArrayLike], y: Sequence[ArrayLike], **style: Any) -> None:
    """Segments between the two ends in `x` and `y`, as one line with gaps: cheaper than many."""
    gaps = np.full(np.shape(x[0]), np.nan)
    path = [np.column_stack([*ends, gaps]).ravel() for ends in (x, y)]
    axes.plot(*path, solid_capstyle="butt", **style)


def row_labels(axes: Axes, labels: Sequence[str], size: float = FONT) -> None:
    """Name rows 0, 1, ... from the top down."""
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    place = axes.get_yaxis_transform()
    style: dict[str, Any] = {"ha": "right", "va": "center_baseline", "size": size, "color": INK}
    for row, label in enumerate(labels):
        axes.text(-0.02, row, literal(label), transform=place, **style)
