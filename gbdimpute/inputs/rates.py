"""From a table's figures to rates in one unit, with their counts and errors."""

from __future__ import annotations

from dataclasses import fields, replace

import numpy as np

from gbdimpute.errors import InputError, listing
from gbdimpute.inputs import scale
from gbdimpute.inputs.columns import Roles
from gbdimpute.inputs.ledger import Account
from gbdimpute.inputs.messages import option, quoted
from gbdimpute.inputs.numerals import Numbers
from gbdimpute.inputs.totals import over_national, review_figures
from gbdimpute.inputs.uncertainty import read_uncertainty
from gbdimpute.reference.names import fold

NO_DENOMINATOR = (
    "a count without a denominator (for national totals, give --column denominator=population)"
)


@np.errstate(all="ignore")
def read_rates(
    account: Account, roles: Roles, per: float | None, proportion: bool
) -> dict[str, np.ndarray]:
    """The numeric columns of the evidence, for every row of the table."""
    cell = _value_cells(account, roles)
    value = cell.value
    cases = account.exact(roles.get("cases"))
    denominator = _denominators(account, roles, needed=np.isnan(value) & ~np.isnan(cases))
    denominator = denominator * _multiple(account, roles.get("denominator"))
    own_unit = account.exact(roles.get("per"))
    account.fault(value < 0, "a negative rate. Correct it, or leave the cell empty if unknown.")
    account.fault(cases < 0, "a negative number of cases. Correct it, or leave the cell empty.")
    account.fault(denominator <= 0, "the denominator is not above zero. Correct it.")
    account.fault(own_unit <= 0, f"{quoted(roles.get('per'))} is not above zero. Correct it.")
    account.fault(cell.above, "only upper limits such as <0.1 can be used. Give a figure.")
    account.fault(cell.below & (value == 0), "a limit must be above zero. Write 0 for a zero.")

    unit = None
    if roles.is_review:
        value, cases, own_unit = review_figures(account, value, cases, denominator, own_unit)
    elif not roles.get("value"):
        if not roles.get("denominator") and not roles.national:
            column = str(roles.get("cases"))
            raise InputError(*account.faults, scale.counts_refusal(account, column, quoted(column)))
    else:
        unit = _unit(account, roles, cell, cases, per)
        if roles.get("per"):
            lacking = np.isnan(own_unit) & ~np.isnan(value)
            account.fault(lacking, f"{quoted(roles.get('per'))} is empty. Give the value's unit.")
    size = _multiple(account, roles.get("cases") or (roles.national and roles.get("value")))
    if not roles.get("value") and _are_estimated(account, roles, cases, size):
        value, cases, own_unit = cases, np.full(len(cases), np.nan), denominator / size
    cases = cases * size
    if roles.national:
        value, cases, denominator, own_unit = over_national(
            account, roles, value, cases, denominator, own_unit, size
        )
    has_counts = ~np.isnan(cases) & (denominator > 0)
    is_total = np.isnan(value) & ~np.isnan(cases) & np.isnan(denominator)
    if roles.is_review and not roles.national:
        is_total |= ~np.isnan(value) & np.isnan(own_unit)
        _ask_about_totals(account, roles, is_total, usable=has_counts | ~np.isnan(value))
    is_total |= ~np.isnan(value) & np.isnan(own_unit) & (not roles.get("value"))
    account.set_aside(is_total, NO_DENOMINATOR)
    account.convert(
        ~np.isnan(cases) & ~has_counts, "its cases have no denominator and are not used"
    )
    account.fault(
        has_counts & (cases % 1 > 0),
        "the cases are not a whole number. Give counts as observed, or a rate with its bounds.",
    )

    if not has_counts[account.live].any():
        cases = np.full(len(value), np.nan)
    unit = per or unit or _common_unit(account, roles, own_unit, value)
    unit = unit or _implied_unit(account.live, value, cases, denominator)
    factor = np.where(
        np.isnan(own_unit) | np.isnan(value), 1.0, unit / np.where(own_unit > 0, own_unit, 1)
    )
    if roles.get("per"):
        for old in np.unique(own_unit[account.live & (factor != 1)])[:20]:
            if not roles.national or old in (10.0 ** np.arange(9)):
                account.convert(own_unit == old, f"from per {old:,.0f} to per {unit:,.0f}")
    exposure = np.where(has_counts, denominator / unit, np.nan)
    counted = cases / exposure
    # Without a value, bounds are in the unit of the result, except in a review sheet.
    per_case = np.where(np.isnan(value) & roles.is_review, np.nan, factor)
    centre = np.where(np.isnan(value), counted / per_case, np.where(cell.below, np.nan, value))
    errors = read_uncertainty(account, roles, centre, cell)
    errors = {name: x * (per_case if name != "log_se" else 1) for name, x in errors.items()}
    has_counts &= _agrees(account, roles, value, counted / factor, cell.below, unit)

    is_limit = cell.below & ~has_counts
    account.convert(is_limit, "read as below a limit")
    rates = {
        "value": np.where(has_counts, counted, np.where(is_limit, np.nan, value * factor)),
        **{name: np.where(is_limit, np.nan, values) for name, values in errors.items()},
        "cases": np.where(has_counts, cases, np.nan),
        "exposure": np.where(has_counts, exposure, np.nan),
        "denominator": denominator,
        "below": np.where(is_limit, value * factor, np.nan),
    }
    # The exact rate may lie a rounding error outside bounds that held the rounded one.
    rates["lower"] = np.where(rates["lower"] > rates["value"], rates["value"], rates["lower"])
    rates["upper"] = np.where(rates["upper"] < rates["value"], rates["value"], rates["upper"])
    is_infinite = np.logical_or.reduce([np.isinf(values) for values in rates.values()])
    account.fault(is_infinite, "a figure is too large. Correct it.")
    if proportion:
        _check_proportions(account, rates, per, unit)
    return rates


def _multiple(account: Account, column: str | None) -> float:
    """What a header such as "Population (thousands)" says that its figures are counted in."""
    size = scale.multiple_in(column or "")
    if size:
        account.convert(account.live, f"{quoted(column)} multiplied by {size:,.0f}")
    return size or 1.0


def _are_estimated(account: Account, roles: Roles, cases: np.ndarray, size: float) -> bool:
    """Estimated totals are no Poisson counts, so they become values, with their bounds."""
    if roles.is_review:
        return False
    if roles.national:
        return bool(roles.bounds or size > 1 or (cases[account.live] % 1 > 0).any())
    return size > 1 or any(bound.owner for bound in roles.bounds.values())


def _ask_about_totals(
    account: Account, roles: Roles, totals: np.ndarray, usable: np.ndarray
) -> None:
    """A review's odd incomplete row is set aside, but most of its evidence never is unasked."""
    lacking, rest = (totals & account.live).sum(), (usable & ~totals & account.live).sum()
    if lacking > rest and "denominator" not in roles.chosen:
        account.faults.append(
            f"{account.table.file}: {lacking} of {lacking + rest} figures have no denominator. "
            "Choose one:\n  --column denominator=population --per 100000   (they are cases a year "
            "in the whole country)\n  --column denominator=   (set them aside)"
        )


def _value_cells(account: Account, roles: Roles) -> Numbers:
    """The value, or where it is empty the published display or the median."""
    table = account.table
    cell = account.numbers(roles.get("value"))
    if name := roles.get("display") or roles.get("median"):
        other = account.numbers(name, ~cell.filled)
        use = ~cell.filled | other.below | other.above
        pairs = ((getattr(other, f.name), getattr(cell, f.name)) for f in fields(Numbers))
        cell = Numbers(*(np.where(use, *pair) for pair in pairs))
    if name := roles.get("prefix"):
        prefix = table.text(name)
        cell = replace(cell, below=cell.below | (prefix == "<"), above=cell.above | (prefix == ">"))
    return cell


def _denominators(account: Account, roles: Roles, needed: np.ndarray) -> np.ndarray:
    name = roles.get("denominator")
    if name and not roles.get("cases") and fold(name) != "denominator":
        name = name if "denominator" in roles.chosen else None
    # A review sheet's sample size is often a remark, which matters only beside a bare count.
    return account.exact(name, needed if roles.is_review else True)


def _unit(
    account: Account, roles: Roles, cell: Numbers, cases: np.ndarray, per: float | None
) -> float | None:
    """The unit that the file states for its values, after checking that they are rates."""
    file, column = account.table.file, str(roles.get("value"))
    counts = scale.count_evidence(account, roles, cell.value)
    both = account.live & (cases > 0) & ~np.isnan(cell.value)
    if (
        not counts
        and not roles.get("denominator")
        and both.any()
        and (cell.value == cases)[both].all()
    ):
        counts = f"a value equal to {quoted(roles.get('cases'))}"
    if counts and not roles.national and not roles.get("per"):
        account.faults.append(scale.counts_refusal(account, column, counts))
    stated = scale.stated_unit(account, roles, cell, per)
    if 100 in (per, stated and stated[0]) and scale.may_be_fractions(account, cell):
        account.faults.append(
            f"{file}: some cells are formatted as percentages, which stores 12% as 0.12. If those "
            f"of {quoted(column)} are, give --per 1. Otherwise save the sheet as CSV."
        )
    if (cell.percent & account.live).any():
        bare = ~cell.percent & (cell.value > 0)
        account.fault(bare, "no % sign, though other rows have one. Write all in one way.")
    if roles.national and not counts:
        account.faults.append(
            f"{file}: nothing says that {quoted(column)} holds counts. If it does, give "
            f"{option('column', f'cases={column}')} with --column denominator={roles.national}."
        )
    if stated is None or roles.get("per"):
        return None
    if per and not np.isclose(per, stated[0]):
        account.faults.append(
            f"{file}: {stated[1]} says that the values are per {stated[0]:,.0f}, but --per is "
            f"{per:,.10g}. Give --per {stated[0]:.0f}."
        )
    return stated[0]


def _common_unit(
    account: Account, roles: Roles, own_unit: np.ndarray, value: np.ndarray
) -> float | None:
    found = np.unique(own_unit[account.live & (own_unit > 0) & ~np.isnan(value)])
    if len(found) > 1 or (len(found) and not roles.get("per")):
        units = (
            "of national totals"
            if not roles.get("per")
            else listing(f"per {u:,.0f}" for u in found)
        )
        account.faults.append(
            f"{account.table.file}: the rows are in different units ({units}). Choose one to "
            "convert them to, such as --per 100000."
        )
    return float(found[-1]) if len(found) else None


def _implied_unit(
    live: np.ndarray, value: np.ndarray, cases: np.ndarray, denominator: np.ndarray
) -> float:
    rows = live & (value > 0) & (cases > 0) & (denominator > 0)
    if not rows.any():
        return 1.0
    return 10.0 ** np.round(np.median(np.log10(value[rows] * denominator[rows] / cases[rows])))


def _agrees(
    account: Account,
    roles: Roles,
    value: np.ndarray,
    counted: np.ndarray,
    below: np.ndarray,
    unit: float,
) -> np.ndarray:
    """Rows whose value is their cases over their denominator, as far as it was rounded."""
    given = value[account.live & (value > 0) & np.isfinite(value)]
    places = next((n for n in range(12) if np.allclose(given, given.round(n), 1e-9, 0)), 12)
    second_digit = 10.0 ** (np.floor(np.log10(value)) - 1)
    has_two_digits = np.isclose(value / second_digit, np.round(value / second_digit))
    step = np.fmax(10.0**-places, np.where(has_two_digits, second_digit, 0))
    gap = np.where(below, counted - value, np.abs(counted - value))
    differs = gap > step / 2 + 0.005 * value
    if roles.is_review:  # reviewers record adjusted rates beside raw counts
        account.convert(differs, "its rate is used, as its counts give another")
    elif (rows := np.flatnonzero(differs & account.live)).size:
        account.fault(
            differs,
            f"the value contradicts its counts: {value[rows[0]]:.6g} against "
            f"{counted[rows[0]]:.6g} per {unit:,.10g}. Correct them or --per, or use only the "
            "values (--column cases=) or only the counts (--column value=).",
        )
    return ~differs


def _check_proportions(
    account: Account, rates: dict[str, np.ndarray], per: float | None, unit: float
) -> None:
    if per is None and unit != 1:
        account.faults.append(
            f"{account.table.file}: the values are per {unit:,.0f}, not fractions of 1. "
            f"Give --per {unit:.0f}."
        )
        return
    too_many = rates["cases"] > rates["denominator"]
    account.fault(too_many, "more cases than the denominator, in a proportion. Correct them.")
    highest = np.fmax(np.fmax(rates["value"], rates["upper"]), rates["below"])
    account.fault(
        (highest > unit * (1 + 1e-12)) & ~too_many,
        f"a proportion or its bound is above {unit:,.10g}. Correct it, or give the unit: "
        "--per 100 for percentages.",
    )
