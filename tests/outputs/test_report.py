import base64
import html
import math
import re
from dataclasses import replace
from xml.etree import ElementTree

import districts
import matplotlib
import numpy as np
import pandas as pd
import pytest
import synthetic

import gbdimpute as gi
from gbdimpute.models.recipes import Recipe
from gbdimpute.outputs.report import accuracy, page, provenance
from gbdimpute.outputs.report.countries import country_table
from gbdimpute.outputs.report.methods import methods
from gbdimpute.outputs.wording import number_text, range_text


@pytest.fixture(scope="module")
def check():
    return gi.validate(districts.rates(), ["median", "random"], units=districts.UNITS, per=1000)


@pytest.fixture
def no_pictures(monkeypatch):
    """Drawing is most of a page's cost, and most tests read only its words."""
    monkeypatch.setattr(page, "pictures", lambda *_: [])


def words(source, section):
    inner = re.search(rf'<section id="{section}".*?</section>', source, re.S)[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", inner)).split())


def prose(fit, check=None):
    return " ".join(block.text for block in methods(fit, check))


def test_a_validation_shows_the_recommended_model_and_totals_under_each(check, tmp_path):
    curve = pd.DataFrame({"model": "random", "countries": [5, 6]})
    for name, value in {"": 0.5, "_lower": 0.0, "_upper": 0.9}.items():
        curve[f"mae_log{name}"] = curve[f"mae_rate{name}"] = value
    replace(check, learning_curve=curve).report(tmp_path / "new" / "page.html")
    assert [file.name for file in (tmp_path / "new").iterdir()] == ["page.html"]
    source = (tmp_path / "new" / "page.html").read_text(encoding="utf-8")
    assert re.findall('<section id="(\\w+)"', source) == [
        *("verdict", "comparison", "figures", "totals", "sensitivity", "countries"),
        *("checks", "diagnostics", "ledger", "methods"),
    ]
    world = check.fits[check.verdict.model].totals("world").iloc[0]
    assert str(check.verdict) in words(source, "verdict")
    assert range_text(world["cases_lower"], world["cases_upper"]) in words(source, "verdict")
    assert "not from the recommended" not in source
    for row in check.totals().itertuples():
        assert range_text(row.rate_lower, row.rate_upper) in words(source, "totals")
    images = re.findall('<img src="data:image/svg\\+xml;base64,([^"]+)" alt="([^"]+)"', source)
    assert len(images) == source.count("<img") == 5
    assert all(len(ElementTree.fromstring(base64.b64decode(data))) for data, _ in images)


def test_a_user_s_style_neither_changes_the_page_nor_is_changed():
    fit = districts.fit()
    with matplotlib.rc_context({"axes.facecolor": "black", "svg.fonttype": "path"}):
        styled = page.render(fit, None)
        assert matplotlib.rcParams["svg.fonttype"] == "path"
    assert styled == page.render(fit, None)


def test_a_failure_leaves_the_old_page(tmp_path, monkeypatch):
    path = tmp_path / "report.html"
    path.write_text("old", encoding="utf-8")
    monkeypatch.setattr(page, "render", lambda *_: "\ud800")
    with pytest.raises(UnicodeError):
        districts.fit().report(path)
    assert districts.snapshot(tmp_path) == {"report.html": b"old"}


@pytest.mark.usefixtures("no_pictures")
class TestFirstScreen:
    def test_numbers_of_another_model_than_the_recommended_say_so_first(self, check):
        other = next(name for name in check.fits if name != check.verdict.model)
        text = words(page.render(check.fits[other], check), "verdict")
        assert text.startswith(f"The estimates on this page come from “{other}”, not from the")
        error = np.exp(check.scores.set_index("model").loc[other, "mae_log"])
        assert f"Typical error of “{other}” × {number_text(error)}" in text

    def test_a_check_of_other_data_is_no_evidence(self, check):
        assert "run on other data" in page.render(districts.fit(districts.rates(1)), check)
        assert "run on other data" not in page.render(districts.fit(), check)

    def test_an_untested_fit_and_published_intervals_carry_warnings(self):
        source = page.render(districts.fit(interval="bootstrap"), None)
        assert "no test of the model" in words(source, "verdict")
        assert "too narrow" in words(source, "verdict")
        assert "11. Choice of model All of it: run gbdimpute validate" in words(source, "methods")

    def test_a_failed_hard_test_is_a_caution(self, check):
        stress = check.scores.assign(held_out="poorer", n=50, coverage=0.6)
        assert "held only 60%" in words(page.render(None, replace(check, stress=stress)), "verdict")

    def test_a_quick_validation_has_no_estimates(self, check):
        source = page.render(None, replace(check, fits={}))
        assert "made no estimates" in words(source, "verdict")
        assert '<section id="countries"' not in source

    def test_no_cases_without_a_unit_and_no_totals_without_populations(self):
        source = page.render(districts.fit(per=None), None)
        assert "Cases" not in source
        assert "number of cases" not in source
        bare = page.render(districts.fit(units=districts.UNITS[["code"]]), None)
        assert "There are no totals" in words(bare, "totals")

    def test_every_unit_observed(self):
        source = page.render(districts.fit(units=districts.UNITS[:8]), None)
        assert "No interval: every figure is fixed" in words(source, "verdict")
        assert "Nothing was imputed" in words(source, "sensitivity")

    def test_a_range_of_years_leads_with_the_last(self):
        table = pd.concat([districts.rates(), districts.rates(1).assign(year=2011)])
        fit = districts.fit(table, year="2010-2011")
        source, world = page.render(fit, None), fit.totals("world").set_index("year")
        assert f"population {number_text(world['rate_median'][2011])}" in words(source, "verdict")
        assert f"2010: {number_text(table['value'].iloc[0])}" in words(source, "countries")


def test_paired_differences_are_turned_to_start_with_the_recommended_model(check):
    errors = check.scores.set_index("model")["mae_log"]
    for best in errors.index:
        turned = replace(check, verdict=replace(check.verdict, model=best))
        for pair, difference, *_ in accuracy.comparison(turned, None)[2].rows:
            first, second = pair.text.split(" minus ")
            assert (first, difference.text) == (best, number_text(errors[first] - errors[second]))
            lower, upper = map(float, difference.note.split(" to "))
            assert lower < float(difference.text) < upper


def test_the_factors_shown_multiply_to_the_estimate():
    fit = districts.fit(model="random", disease_free=["D11"])
    rows = {row.code: row for row in country_table(fit).rows}
    for code, rate in fit.countries.query("status == 'imputed'")[["iso3", "median"]].to_numpy():
        factors = [float(text.lstrip("× ")) for _, text in rows[code].factors]
        assert math.prod(factors) == pytest.approx(rate, rel=0.005 * len(factors))
        assert "It borrows most from D0" in rows[code].reasons[1]
    assert "disease-free" in rows["D11"].reasons[0]
    assert "reported figure is kept" in rows["D00"].reasons[0]


@pytest.mark.parametrize(
    ("kind", "model", "said", "unsaid"),
    [
        ("exact", "median", ["median of those in its food cluster"], ["Bayesian", "prior"]),
        ("bounds", "random", ["known variance", "No covariates", "half_cauchy(1)"], ["as exact"]),
        ("binomial", "random", ["binomial likelihood", "logit scale"], ["Poisson", "kept as"]),
        ("zeros", "random", ["(12) were left-censored", "smallest positive"], ["Poisson"]),
        ("exact", Recipe("mixed", penalty=2), ["From 6 candidate", "penalty 2", "x0"], ["PyMC"]),
    ],
)
def test_the_methods_follow_the_run(kind, model, said, unsaid):
    text = prose(gi.impute(synthetic.evidence(kind), model, **synthetic.options(kind)))
    assert [phrase for phrase in said if phrase not in text] == []
    assert [phrase for phrase in unsaid if phrase in text] == []


def test_a_huge_ledger_is_counted_in_full_and_listed_in_part(check):
    ledger = pd.DataFrame({"row": range(50_000), "file": "/home/me/a.csv", "label": "x"})
    ledger = ledger.assign(status="converted", reason="from bounds").astype({"row": object})
    ledger.loc[49_999, ["row", "status", "reason"]] = "7 rows of 1 to 9", "set aside", "a region"
    summary, files, _, listed, _ = provenance.ledger(replace(check, ledger=ledger))
    assert "7 set aside and 49,999 converted" in summary.text
    assert files.rows[0][0].text == "a.csv"
    assert len(listed.rows) == 300
    assert listed.rows[0][-1].text == "a region"
