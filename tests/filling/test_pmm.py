import subprocess
import sys

import numpy as np
import pytest

from gbdimpute.errors import InputError
from gbdimpute.filling.chains import Chains, Layout, Visit
from gbdimpute.filling.linear import regress
from gbdimpute.filling.pmm import Donors, match, mean_of_pmm


def factor_table(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(rows, 3)) @ rng.normal(size=(3, columns))
    truth += 0.5 * rng.normal(size=truth.shape)
    return truth, np.where(rng.random(truth.shape) < 0.2, np.nan, truth)


@pytest.mark.parametrize("shape", [(150, 10), (33, 51)])
def test_hidden_values_come_back_better_than_by_the_mean(shape):
    truth, holed = factor_table(*shape)
    holes = np.isnan(holed)
    filled = mean_of_pmm(holed, m=10)
    assert (filled[~holes] == truth[~holes]).all()
    assert np.std((filled - truth)[holes]) < 0.7 * np.std((np.nanmean(holed, 0) - truth)[holes])


def test_units_do_not_matter():
    _, holed = factor_table(33, 51)
    unit = np.r_[1e13, 1e-9, np.ones(49)]
    assert mean_of_pmm(holed * unit, m=2) / unit == pytest.approx(mean_of_pmm(holed, m=2))


def test_nearly_collinear_columns_are_both_filled():
    filled = mean_of_pmm(np.array([[1.2, 2, 3, np.nan, 5], [100, np.nan, 300, 400, 500]]).T)
    assert 3 <= filled[3, 0] <= 5
    assert 100 <= filled[1, 1] <= 300


def test_constant_and_empty_columns():
    filled = mean_of_pmm(np.array([[1, 7, np.nan], [2, np.nan, np.nan], [np.nan, 7, np.nan]]))
    assert (filled[:, 1] == 7).all() and np.isnan(filled[:, 2]).all() and 1 <= filled[2, 0] <= 2


def test_infinite_values_are_refused():
    with pytest.raises(InputError, match="finite"):
        mean_of_pmm(np.array([[np.inf], [1], [np.nan]]))


def test_updated_cross_products_give_the_plain_regression():
    rng = np.random.default_rng(0)
    _, holed = factor_table(200, 5)
    holed[:, 4] = np.where(np.isnan(holed[:, 4]), np.nan, np.digitize(holed[:, 4], [-1, 1]))
    chains = Chains(holed, Layout(holed, np.array([0, 0, 0, 0, 3])), 3, rng)
    for column in chains.incomplete * 2:
        chains.update(column, match, rng)
    assert chains.gram == pytest.approx(chains.design.mT @ chains.design)
    visit = Visit(chains, 0)
    design = chains.design[2, visit.known]
    others = design[:, visit.predictors]
    plain = others @ np.linalg.lstsq(others, design[:, 1])[0]
    assert design @ regress(visit, rng).fitted[2] == pytest.approx(plain, abs=0.01)


def test_donors_are_the_five_nearest():
    rng = np.random.default_rng(0)
    pool = np.sort(rng.normal(size=40))
    donors = Donors(np.ones((1, 1)), pool[None], pool[None], None)
    for target in [-9, -0.3, 0.8, 9]:
        drawn = donors.draw(np.full((1, 600, 1), target), rng)
        assert set(drawn[0]) == set(pool[np.argsort(abs(pool - target))[:5]])


def test_tied_donors_all_take_part():
    group = np.repeat([0.0, 1], 200)
    values = np.c_[group, 1000 * group + np.arange(400)]
    values[::2, 1] = np.nan
    filled = mean_of_pmm(values, m=1)
    assert len(set(filled[::2, 1])) > 60
    assert ((filled[:, 1] > 1000) == group).all()


def test_import_stays_light():
    code = "import sys, gbdimpute.filling.pmm; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "scipy.stats", "numba"} & set(loaded)
