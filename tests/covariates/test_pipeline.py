import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from gbdimpute import reference
from gbdimpute.covariates import prepare
from gbdimpute.covariates.years import nearest
from gbdimpute.errors import InputError

COLUMNS = ["iso3", "year", "covariate", "value"]


def synthetic(n=33, p=6, holes=0.1, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    values[rng.random((n, p)) < holes] = np.nan
    return pd.DataFrame(values, [f"U{i:03}" for i in range(n)], [f"x{j:02}" for j in range(p)])


def as_long(wide, year=2005):
    long = wide.rename_axis("iso3").reset_index().melt("iso3", var_name="covariate")
    return long.assign(year=year)


def run(wide, **options):
    return prepare(as_long(wide), list(wide.index), [2005], imputations=5, **options)


def dropped(result):
    rows = result.decisions.query("decision == 'dropped'")
    return dict(zip(rows["subject"], rows["step"], strict=True))


def column(result, name):
    return result.values[:, 0, result.names.index(name)]


def test_nearest_year_equals_a_plain_search():
    rng = np.random.default_rng(0)
    cells = pd.MultiIndex.from_product([list("ABCDZ"), [np.nan, *range(1990, 2012)], list("uvw")])
    long = cells.to_frame(index=False, name=COLUMNS[:3]).sample(40, random_state=0)
    long["value"] = rng.normal(size=40)
    units, years = list("DBCAE"), range(1985, 2016)
    matched = nearest(long, units, years)
    for (i, t, j), value in np.ndenumerate(matched.values):
        rows = [r for r in long.to_numpy() if (r[0], r[2]) == (units[i], matched.names[j])]
        rows.sort(key=lambda r: (np.isnan(r[1]), abs(r[1] - years[t]), -r[1]))
        expected = (rows[0][3], rows[0][1]) if rows else (np.nan, np.nan)
        np.testing.assert_equal((value, matched.true_years[i, t, j]), expected)


def test_distance_from_the_target_is_recorded():
    wide = synthetic(p=3, holes=0)
    long = pd.concat(as_long(wide.iloc[:, [j]], y) for j, y in enumerate([2005, 2014, np.nan]))
    rows = prepare(long, wide.index, [2005]).decisions.query("step == 'year'")
    assert rows["decision"].tolist() == ["target year", "nearest year", "timeless"]
    assert "from 2014" in rows["reason"].iloc[1] and "at most 9" in rows["reason"].iloc[1]


def test_each_screen_drops_by_name_and_labels_stay_aligned():
    wide = synthetic(holes=0)
    rates = np.exp(wide["x00"] + wide["x01"] + wide["x02"])
    wide = wide.assign(
        a_empty=np.nan,
        a_flat=0.1,
        a_copy=rates * 100,
        a_sparse=wide["x04"].where(np.arange(33) > 8),
        a_twin=-wide["x03"].where(np.arange(33) > 0),
    )
    result = run(wide, outcome=rates, exclude=["x05"])
    assert dropped(result) == {
        "x05": "exclude",
        "a_empty": "empty",
        "a_flat": "constant",
        "a_copy": "copy",
        "a_sparse": "missingness",
        "a_twin": "correlation",
    }
    for name in result.names:
        assert np.corrcoef(column(result, name), wide[name])[0, 1] > 0.9


def test_the_outcome_reaches_nothing_else():
    wide = synthetic()
    outcome = np.exp(synthetic(seed=1, holes=0)["x00"])
    np.testing.assert_array_equal(run(wide, outcome=outcome).values, run(wide).values)


def test_skewed_covariates_are_logged():
    normal = synthetic(n=150, p=4, holes=0)
    wide = np.exp(normal[["x00", "x01"]]).assign(x02=normal["x02"], x03=np.sinh(normal["x03"] + 1))
    wide.loc["U000", "x01"] = 0
    result = run(wide)
    steps = result.decisions.query("step == 'transform'").set_index("subject")["decision"]
    assert steps.str[:7].to_dict() == {"x00": "log(x)", "x01": "log(x +", "x03": "asinh(x"}
    assert np.corrcoef(column(result, "x00"), normal["x00"])[0, 1] == pytest.approx(1)


@pytest.mark.parametrize(("n", "p"), [(5, 3), (5, 40), (33, 51), (33, 90)])
def test_units_and_row_order_do_not_matter(n, p, tmp_path, monkeypatch):
    wide = np.exp(synthetic(n, p))
    first = run(wide)
    monkeypatch.setenv("GBDIMPUTE_CACHE", str(tmp_path))
    wide["x00"] *= 1e13
    wide["x01"] *= 1e-13
    wide["x02"] *= 1e200
    shuffled = as_long(wide).sample(frac=1, random_state=0)
    second = prepare(shuffled, wide.index[::-1], [2005], imputations=5)
    assert first.names and first.names == second.names
    np.testing.assert_allclose(first.values, second.values[::-1], atol=1e-9)
    np.testing.assert_array_equal(first.filled, second.filled[::-1])
    np.testing.assert_allclose(first.values.mean(axis=0), 0, atol=1e-9)
    np.testing.assert_allclose(first.values.std(axis=0), 1)


@pytest.mark.parametrize("p", [12, 80])
def test_filling_recovers_hidden_values(p):
    truth, wide = synthetic(150, p, holes=0), synthetic(150, p)
    result = run(wide)
    np.testing.assert_array_equal(result.filled, wide.isna())
    assert (
        np.corrcoef(result.values[:, 0][result.filled], truth.to_numpy()[result.filled])[0, 1] > 0.5
    )


def test_nearly_collinear_columns_are_both_filled():
    wide = pd.DataFrame({"x": [1.2, 2, 3, None, 5], "y": [100, None, 300, 400, 500]}, list("ABCDE"))
    result = run(wide, max_correlation=1)
    assert result.filled.sum(axis=0).tolist() == [1, 1] and np.isfinite(result.values).all()


def test_a_filled_unit_is_constant_over_the_years_and_is_named():
    wide = synthetic(holes=0)
    wide.loc["U003"] = np.nan
    long = pd.concat([as_long(wide, 2000), as_long(wide + 1, 2010)])
    result = prepare(long, wide.index, [2000, 2010], imputations=5)
    change = result.values[:, 1] - result.values[:, 0]
    assert not change[3].any() and (np.delete(change, 3, axis=0) > 0).all()
    assert result.decisions.query("decision == 'mostly filled'")["subject"].tolist() == ["U003"]


def test_forced_covariates_pass_every_screen_and_stay_out_of_the_components():
    wide = synthetic(holes=0)
    wide["z"] = wide["x00"].where(np.arange(33) > 15)
    result = run(wide, include=["z"], components=2)
    assert (result.names, result.forced) == (("z", "pc1", "pc2"), (0,))
    assert dropped(result) == {"x00": "correlation"}
    rest = run(wide.iloc[:, 1:6]).values[:, 0]
    leading = rest @ np.linalg.eigh(rest.T @ rest)[1][:, -1]
    assert abs(np.corrcoef(column(result, "pc1"), leading)[0, 1]) == pytest.approx(1)


def test_components_stop_at_the_rank():
    assert len(run(synthetic(5, 30, holes=0), components=10).names) == 4


def test_nothing_in_or_nothing_left():
    empty = prepare(pd.DataFrame(columns=COLUMNS), ["A", "B"], [2005], components=2)
    assert (empty.values.shape, empty.filled.shape, len(empty.decisions)) == ((2, 1, 0), (2, 0), 0)
    assert run(synthetic(holes=1)).values.shape == (33, 1, 0)


def test_bad_settings_are_reported_together():
    with pytest.raises(InputError) as caught:
        run(synthetic(), include=["X01", "x02"], exclude=["rain", "x02"], max_missing=26)
    assert len(caught.value.faults) == 4
    assert "Did you mean 'x01'" in caught.value.faults[0]
    with pytest.raises(InputError, match="'flat' cannot be included"):
        run(synthetic().assign(flat=1), include=["flat"])


@pytest.mark.parametrize(
    ("value", "year", "cause"), [(9, 2005, "two diff"), (np.inf, 2006, "infin")]
)
def test_ambiguous_values_are_refused(value, year, cause):
    long = as_long(synthetic(holes=0))
    with pytest.raises(InputError, match=f"'x00' .*{cause}.* U000 in {year}"):
        prepare(pd.concat([long, long[:1].assign(value=value, year=year)]), ["U000"], [2005])


def test_the_starter_set_holds_no_copy_of_the_demo_outcome():
    rates = pd.read_csv(reference.example("tuberculosis"), index_col="iso3")["value"]
    units = reference.members().index
    result = prepare(reference.starter_covariates(), units, [2005], outcome=rates, imputations=2)
    assert len(result.names) >= 40 and set(dropped(result).values()) == {"correlation"}


def test_no_heavy_module_is_imported():
    script = """
import sys
from gbdimpute import covariates, reference
covariates.prepare(reference.starter_covariates(), reference.members().index, [2005], imputations=2)
sys.exit(", ".join({"numba", "sklearn", "scipy.stats"} & set(sys.modules)) or 0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
