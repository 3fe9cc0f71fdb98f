"""The report's sections in order, and the page that holds them."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import jinja2

from gbdimpute.files import atomic
from gbdimpute.outputs.check import Validation
from gbdimpute.outputs.fit import Fit
from gbdimpute.outputs.report import accuracy, burden, provenance
from gbdimpute.outputs.report.countries import country_table
from gbdimpute.outputs.report.gather import checklist
from gbdimpute.outputs.report.headline import headline
from gbdimpute.outputs.report.methods import methods
from gbdimpute.outputs.report.pictures import pictures
from gbdimpute.outputs.wording import capitalised, places_text, title_text, unit_text, years_text


def write_report(path: str | Path, fit: Fit | None, check: Validation | None) -> None:
    """Write the page whole or not at all. Without `fit` it shows the recommended model's."""
    page = render(fit, check)
    with atomic(path) as scratch:
        scratch.write_text(page, encoding="utf-8", newline="\n")


def render(fit: Fit | None, check: Validation | None) -> str:
    if fit is not None:
        run, model = fit.run, fit.run["model"]
    elif check is not None:
        run, model = check.run, check.verdict.model
        fit = check.fits.get(model)
    else:
        raise ValueError("A report needs a fit or a validation.")
    latest = fit and _last_year(fit)
    totals = burden.totals(latest) if latest and latest.has_denominators else None
    others = {name: _last_year(each) for name, each in check.fits.items()} if check else {}
    by_model = check and replace(check, fits=others).totals()
    sections = {
        "comparison": ("Models compared", check and accuracy.comparison(check, by_model)),
        "figures": ("Figures", pictures(fit, check, model)),
        "totals": ("Totals", burden.total_tables(latest, totals) + burden.by_model(run, by_model)),
        "sensitivity": ("Missing data", latest and burden.sensitivity(latest)),
        "countries": (capitalised(places_text(run)), fit and [country_table(fit)]),
        "checks": ("Further checks", check and accuracy.further_checks(check, model)),
        "diagnostics": ("Diagnostics", provenance.diagnostics(fit, check)),
        "ledger": ("Ledger", provenance.ledger(fit or check)),
        "methods": ("Methods", methods(fit, check) + checklist(fit, check)),
    }
    return _template().render(
        title=title_text(run),
        years=years_text(run),
        unit=unit_text(run),
        run=run,
        headline=headline(fit, check, totals),
        sections={name: section for name, section in sections.items() if section[1]},
    )


def _last_year(fit: Fit) -> Fit:
    """The tables show one year, so the others need not be summed."""
    years = fit.run["years"][-1:]
    rows = (fit.countries["year"] == years[0]).to_numpy()
    countries = fit.countries[rows].reset_index(drop=True)
    return replace(
        fit, countries=countries, samples=fit.samples[:, rows], run=fit.run | {"years": years}
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html")
