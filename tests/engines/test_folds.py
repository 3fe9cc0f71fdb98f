"""Shortcut folds against real refits, and no trace of a held-out value in its prediction."""

import numpy as np
import pytest
from synthetic import evidence, gap, method, method_on, options

from gbdimpute.engines import reweighting
from gbdimpute.engines.integration import AIM
from gbdimpute.engines.search import Search

# Two independent estimates, each with an error of at most AIM, three standard errors apart.
MONTE_CARLO = 3 * np.sqrt(2) * AIM


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        ("gp", "exact"),
        ("mixed", "bounds"),
        ("mixed", "counts"),
        ("random", "zeros"),
        ("random", "binomial"),
        ("random", "studies"),
        ("random", "panel"),
    ],
)
def test_shortcut_folds_equal_refits(model, kind):
    each = method_on(model, kind, countries=30)
    shortcut, units = each.leave_one_out(), each.data.row_unit
    for unit in np.unique(units)[::10]:
        assert gap(shortcut[units == unit], each.predict(units == unit)) < MONTE_CARLO


def with_outlier(table, position):
    is_outlier = table["iso3"] == table["iso3"].iloc[position]
    columns = table.columns.intersection(["value", "lower", "upper", "cases"])
    changed = table.copy()
    changed.loc[is_outlier, columns] *= 1000
    return changed


@pytest.mark.parametrize(
    ("model", "kind", "tolerance"),
    [
        ("median", "exact", 1e-12),
        ("median", "zeros", 1e-12),
        ("random", "exact", 1e-12),
        ("mixed", "exact", 1e-12),
        ("gp", "exact", MONTE_CARLO),
        ("mixed", "bounds", MONTE_CARLO),
        ("random", "counts", MONTE_CARLO),
        ("random", "zeros", MONTE_CARLO),
    ],
)
def test_a_thousandfold_value_does_not_move_its_own_prediction(model, kind, tolerance):
    table = evidence(kind, countries=30)
    size = table["cases" if kind == "counts" else "value"]
    position = int(np.argmin(size.where(size > 0, np.inf)))  # it also sets the censoring limit
    before, after = (
        method(model, each, **options(kind)).leave_one_out()[[position]]
        for each in (table, with_outlier(table, position))
    )
    assert gap(after, before) < tolerance


def test_reweighting_equals_the_grid_even_for_an_outlier():
    each = method("random", with_outlier(evidence(countries=30), 4))
    shortcut, weak = reweighting.leave_one_out(Search(each.model), np.ones((30, 1), bool), seed=1)
    assert not len(weak)
    assert gap(shortcut, each.leave_one_out()) < 3 * AIM


def test_selecting_once_leaks_which_is_why_it_is_not_the_default():
    table = evidence(countries=20)
    each = method("paper-2015", table, **options("exact"))
    honest = method("mixed", table, **options("exact"))
    folds = [each.data.row_unit == unit for unit in each.data.row_unit]
    assert {tuple(each.selected(rows)) for rows in folds} == {tuple(each.selected(each.no_rows))}
    assert len({honest.chooser.without(rows).inflation for rows in folds}) > 1
