import io
import subprocess
import sys
from dataclasses import replace

import districts
import matplotlib
import numpy as np
import pandas as pd
import pytest
import synthetic
from matplotlib.colors import to_hex

import gbdimpute as gi
from gbdimpute.errors import InputError
from gbdimpute.outputs.figures.canvas import Chart, rate_axis
from gbdimpute.outputs.figures.maps import _equal_earth, _shapes


@pytest.fixture(scope="module")
def fit():
    return gi.impute(synthetic.evidence("zeros"), "median", per=1000, disease_free=["NZL"])


@pytest.fixture(scope="module")
def check():
    return gi.validate(synthetic.evidence("zeros"), "median", quick=True)


def test_each_country_has_the_colour_of_its_class(fit):
    figure = fit.plot_map()
    legend, (land, dots) = figure.legends[0], figure.axes[0].collections
    names = {
        to_hex(patch.get_facecolor()): text.get_text().strip()
        for patch, text in zip(legend.get_patches(), legend.get_texts(), strict=True)
    }
    shapes, large = _shapes()
    small = [code for code in fit.units.index if code not in large]
    assert {"NRU", "MLT", "SGP", "MDV", "KNA"} <= set(small)
    drawn = [*zip(shapes, land.get_facecolor(), strict=True)]
    drawn += zip(small, dots.get_facecolor(), strict=True)
    rates = fit.countries.set_index("iso3")["median"]
    assert {code for code, _ in drawn} == {*rates.index, ""}
    for code, colour in drawn:
        name = names[to_hex(colour)]
        if code in ("", "NZL"):
            assert name == ("Disease-free" if code else "Not estimated")
        elif rates[code] == 0:
            assert name == "Zero"
        else:
            span = name.replace("Under", "0 to").replace("or more", "to inf")
            low, high = map(float, span.split(" to "))
            assert low <= rates[code] < high


def test_the_projection_keeps_areas():
    for corner in ([0, 0], [100, 60], [-170, -45]):
        origin, east, north = _equal_earth(corner + np.array([[0, 0], [1e-4, 0], [0, 1e-4]]))
        area = np.linalg.det([east - origin, north - origin]) / np.radians(1e-4) ** 2
        assert area == pytest.approx(np.cos(np.radians(corner[1])), rel=1e-4)


def test_zeros_stay_on_log_axes(fit, check):
    for figure, lines, count in (
        (fit.plot_intervals(), slice(-1, None), (fit.countries["status"] == "imputed").sum()),
        (check.plot_predictions("median"), slice(-2, None), 40),
    ):
        seen = 0
        for axes in figure.axes:
            assert axes.get_xticklabels()[0].get_text() == "0"
            x = np.concatenate([line.get_xdata() for line in axes.lines[lines]])
            seen += ((x > axes.get_xlim()[0]) & (x < axes.get_xlim()[1])).sum()
        assert seen == count


@pytest.mark.parametrize("rates", [[0, 0], [3, 3], [0, 7], [1e-30, 1e30], [0.41, 0.43]])
def test_a_rate_axis_holds_any_rates(rates):
    axes = Chart(3, 3, "").panel(1, 1, 1, 1)
    placed = rate_axis(axes, "y", rates, 4)(rates)
    low, high = axes.get_ylim()
    assert ((low < placed) & (placed < high)).all()
    assert 1 <= len(axes.get_yticks()) <= 5
    assert [p for p, rate in zip(placed, rates, strict=True) if rate] == [r for r in rates if r]


def test_calibration_counts_each_country_once(check):
    loo = pd.DataFrame({"model": "m", "iso3": list("AAAB"), "pit": [0.55, 0.55, 0.55, 0.99]})
    level, share = replace(check, loo=loo).plot_calibration().axes[0].lines[0].get_data()
    assert np.interp([0.05, 0.5, 0.95, 1], level, share) == pytest.approx([0, 0.5, 0.5, 1])


def test_comparison_puts_each_error_beside_its_model(check):
    axes = check.plot_comparison().axes[0]
    drawn = {y: x for line in axes.lines[1:] for x, y in line.get_xydata()}
    errors = np.exp(check.scores.set_index("model")["mae_log"])
    assert {text.get_text(): drawn[text.get_position()[1]] for text in axes.texts} == dict(errors)


def test_trends_of_countries_and_regions():
    fit = gi.impute(synthetic.evidence("panel", 12), "median", year="2008-2010")
    line = fit.plot_trend("Kenya", "FRA").axes[0].lines[0]
    assert list(line.get_ydata()) == list(fit.countries.query("iso3 == 'KEN'")["median"])
    regions = fit.plot_trend()
    assert len(regions.axes) == 7
    assert list(regions.axes[0].lines[0].get_ydata()) == list(fit.totals("world")["rate_median"])
    assert "2008" in fit.plot_map("tier", 2008).get_label()
    with pytest.raises(InputError, match="no 'Atlantis'"):
        fit.plot_trend("Atlantis")


def test_own_units_are_points_and_their_names_stay_text():
    names = [r"$\oops{$", "_low", *"abcdefghij"][::-1]
    units = districts.UNITS.assign(name=names, latitude=-17, longitude=[179, -179] * 6)
    fit = districts.fit(units=units)
    points = fit.plot_map().axes[0].collections[0].get_offsets()
    assert len(points) == 12
    assert np.ptp(points[:, 0]) == 2
    image = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        fit.plot_intervals().savefig(image, format="svg")
    assert r">$\oops{$</text>" in image.getvalue()


def test_what_cannot_be_drawn_is_refused_with_a_remedy(fit, check):
    for draw, message in (
        (districts.fit().plot_map, "latitude and a longitude"),
        (lambda: fit.plot_map("mean"), "estimate, uncertainty, tier"),
        (lambda: fit.plot_intervals(1999), "Choose from 2010"),
        (fit.plot_trend, "several years"),
        (lambda: check.plot_predictions("gp"), "Choose from median"),
        (check.plot_learning_curve, "learning_curve=True"),
    ):
        with pytest.raises(InputError, match=message):
            draw()


def test_a_figure_shows_in_a_notebook(check):
    formatters = pytest.importorskip("IPython.core.formatters")
    shown = formatters.DisplayFormatter().format(check.plot_comparison())[0]
    assert shown["image/png"].startswith(b"\x89PNG")


def test_drawing_needs_no_pyplot():
    code = (
        "import sys; from gbdimpute.outputs.figures.canvas import Chart; "
        "Chart(1, 1, '')._repr_png_(); assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
