"""The report's sections in order, and the page that holds them."""

from dataclasses import replace
from pathlib import Path

from gbdimpute.files import atomic
from gbdimpute.outputs.check import Validation
from gbdimpute.outputs.fit import Fit
from gbdimpute.outputs.pages import filled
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
    fit = fit or (check.fits.get(check.verdict.model) if check else None)
    result = fit or check
    assert result is not None, "a report needs a fit or a validation"
    run = result.run
    model = check.verdict.model if check and not fit else run["model"]
    latest = fit and fit.in_year()
    totals = burden.totals(latest) if latest and latest.has_denominators else None
    others = {name: each.in_year() for name, each in check.fits.items()} if check else {}
    by_model = check and replace(check, fits=others).totals()
    sections = {
        "comparison": ("Models compared", check and accuracy.comparison(check, by_model)),
        "figures": ("Figures", pictures(fit, check, model)),
        "totals": ("Totals", burden.total_tables(latest, totals) + burden.by_model(run, by_model)),
        "sensitivity": ("Missing data", latest and burden.sensitivity(latest)),
        "countries": (capitalised(places_text(run)), fit and [country_table(fit)]),
        "checks": ("Further checks", check and accuracy.further_checks(check, model)),
        "diagnostics": ("Diagnostics", provenance.diagnostics(result)),
        "ledger": ("Ledger", provenance.ledger(result)),
        "methods": ("Methods", methods(fit, check) + checklist(fit, check)),
    }
    return filled(
        "report.html",
        title=title_text(run),
        years=years_text(run),
        unit=unit_text(run),
        run=run,
        headline=headline(fit, check, totals),
        sections={name: section for name, section in sections.items() if section[1]},
    )
