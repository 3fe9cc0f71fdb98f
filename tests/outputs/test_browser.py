import shutil
from dataclasses import replace

import pytest
import synthetic

import gbdimpute as gi

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")

SCRIPT, FORMULA = '"></title><script>document.title="ran"</script>', "=1+1"
NAMES = "#country-table tbody:not([hidden]) th button"


@pytest.fixture(scope="module")
def fit():
    fit = gi.impute(synthetic.evidence(), "median", per=100_000)
    names = {"Kenya": SCRIPT, "Peru": FORMULA, "Mali": "北京 $x^$"}
    return replace(
        fit,
        countries=fit.countries.replace({"country": names}),
        units=fit.units.replace({"country": names}),
        run=fit.run | {"label": SCRIPT},
    )


@pytest.fixture(scope="module")
def opened(fit, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    fit.report(path, gi.validate(synthetic.evidence(), "median", quick=True))
    assert path.stat().st_size < 2_000_000
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        page, faults = browser.new_page(offline=True), []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        own = (path.as_uri(), "data:")
        page.on("request", lambda each: each.url.startswith(own) or faults.append(each.url))
        page.goto(path.as_uri())
        yield page, faults
        browser.close()


@pytest.fixture
def page(opened):
    page, faults = opened
    page.fill("#search", "")
    yield page
    assert faults == []


def test_sorting_is_by_value(page, fit):
    rates = fit.countries.set_index("country")["median"]
    for order, sign in (("descending", -1), ("ascending", 1)):
        page.click("#country-table thead th:nth-child(2) button")
        assert page.get_attribute("[aria-sort]", "aria-sort") == order
        names = page.locator(NAMES).all_text_contents()
        assert len(names) == 194
        assert (sign * rates[names]).is_monotonic_increasing


def test_searching_ignores_case_and_accents_and_opens_the_reasons(page, fit):
    page.fill("#search", "Imputed")
    assert page.text_content("#found") == "154 of 194 shown"
    page.fill("#search", "COTE D")
    assert page.locator(NAMES).all_text_contents() == [fit.units.loc["CIV", "country"]]
    assert page.locator(".why:visible").count() == 0
    page.click(NAMES)
    assert page.locator(".why:visible").count() == 1


def test_labels_stay_text(page):
    assert page.title() == page.text_content("h1") == f"{SCRIPT}, 2010"
    assert page.locator("script").count() == 1
    for name in (SCRIPT, FORMULA):
        page.fill("#search", name)
        assert page.locator(NAMES).all_text_contents() == [name]


def test_every_figure_loads_and_the_page_fits_a_phone(page):
    assert page.evaluate("[...document.images].filter(i => i.naturalWidth && i.alt).length") == 7
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
