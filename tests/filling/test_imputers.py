"""One contract, over every imputer."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from gbdimpute.errors import InputError
from gbdimpute.filling import IMPUTERS, ChainedImputer, convergence, make_imputer, plot_convergence
from gbdimpute.filling.forest import fit_forest
from gbdimpute.records import pool
from gbdimpute.records.scores import cell_errors

LEARNING = ["chained", "pmm", "linear", "forest", "missforest", "knn", "sequential-knn", "bpca"]
every_imputer = pytest.mark.parametrize("name", IMPUTERS)


def tables(rows=160, seed=0):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=rows)
    noisy = z + 0.25 * rng.normal(size=(5, rows))
    complete = pd.DataFrame(
        {
            "whole": noisy[0],
            "big": 1e13 + 1e12 * noisy[1],
            "count": (10 * noisy[2]).round(),
            "sick": np.where(noisy[3] > 0, "yes", "None"),
            "stage": pd.cut(noisy[4], [-9, -0.5, 0.5, 9], labels=["c", "a", "b"]),
        }
    )
    holes = (rng.random(complete.shape) < 0.2) & (complete.columns != "whole")
    return complete, complete.mask(holes)


def fitted(name, table, m=None, **options):
    quick = {"iterations": 3} if IMPUTERS[name][0] == "ChainedImputer" else {}
    imputer = make_imputer(name, m or (3 if quick else 1), **quick, **options)
    return imputer.fit(table, np.arange(len(table)) % 2)


@every_imputer
@pytest.mark.parametrize("m", [1, 2])
def test_holes_are_filled_and_nothing_else_changes(name, m):
    _, holed = tables()
    before = holed.copy()
    draws = list(fitted(name, holed, m).draws())
    pd.testing.assert_frame_equal(holed, before)
    assert len(draws) == m and (m == 1 or not draws[0].equals(draws[1]))
    for table in draws:
        assert table.notna().all().all() and set(table.sick) == {"yes", "None"}
        pd.testing.assert_frame_equal(table.mask(holed.isna()), holed)
    pd.testing.assert_frame_equal(draws[0], next(fitted(name, holed, m).draws()))


@pytest.mark.parametrize("name", LEARNING)
def test_hidden_values_come_back_in_training_and_new_rows(name):
    (complete, holed), (new, new_holed) = tables(), tables(seed=1)
    imputer = fitted(name, holed)
    for truth, table, filled in [
        (complete, holed, imputer.fit_transform(holed)),
        (new, new_holed, imputer.transform(new_holed)),
    ]:
        errors = cell_errors(truth, table, [filled])
        assert errors["nrmse"] < 0.6 and errors["misclassified"] < 0.35


@every_imputer
def test_one_new_row_is_filled_and_learns_nothing_from_others(name):
    imputer, new = fitted(name, tables()[1]), tables(seed=1)[1]
    new.loc[0, ["whole", "count"]] = np.nan
    assert imputer.transform(new.iloc[:1]).notna().all().all()
    assert imputer.transform(pd.DataFrame([dict.fromkeys(new)])).notna().all().all()
    other = new.assign(whole=new.whole.where(new.index == 0, new.whole + 5))
    revived = pickle.loads(pickle.dumps(imputer))
    pd.testing.assert_frame_equal(
        revived.transform(other)[:1], imputer.transform(new)[:1], rtol=1e-10
    )


@every_imputer
def test_awkward_columns(name):
    complete, holed = tables(60)
    holed = holed.assign(
        constant=np.where(holed.big.isna(), np.nan, 7),
        empty=np.nan,
        twice=2 * complete["count"].mask(holed.sick.isna()),
        copy=holed.whole,
        patient_id=np.arange(60) * 3,
        name=[None, *(f"person {i}" for i in range(59))],
    )
    imputer = fitted(name, holed)
    filled = next(imputer.draws())
    assert (filled.constant == 7).all() and filled["empty"].isna().all()
    assert filled.name.isna().sum() == 1 and filled.twice.abs().max() < 150
    assert [note.split("'")[1] for note in imputer.schema_.notes] == [
        "constant",
        "empty",
        "patient_id",
        "name",
    ]


@every_imputer
@pytest.mark.parametrize(
    "table",
    [
        {"x": [1.0, None, 3, 8]},
        {"x": ["a", None, "b", "a"]},
        {"x": [1.2, 2, 3, None, 5], "y": [100, None, 300, 400, 500]},
        {"x": [1.0, 2, None, None], "y": [None, None, 5.0, 6]},
        {"x": [1.0, None], "y": ["a", None]},
        {"x": [1.0, 2, 4], "y": [2.0, 3, 1]},
    ],
)
def test_tiny_tables(name, table):
    frame = pd.DataFrame(table)
    assert fitted(name, frame).transform(frame).notna().all().all()


def test_arrays_pipelines_and_pandas_output():
    complete, holed = tables()
    X, y = holed[["whole", "count"]], complete.big
    model = clone(make_pipeline(make_imputer("pmm", 2), LinearRegression())).fit(X.to_numpy(), y)
    assert model.score(X.to_numpy(), y) > 0.8
    assert list(make_imputer("mean").set_output(transform="pandas").fit_transform(X)) == list(X)


def test_simple_statistics():
    frame, y = pd.DataFrame({"x": [1, 1, 4, 10, None, None]}), list("aabbab")
    expected = {"mean": [4, 4], "median": [2.5, 2.5], "mode": [1, 1], "class-mean": [1, 7]}
    for name, values in expected.items():
        assert make_imputer(name).fit_transform(frame, y).x[4:].tolist() == values
    assert make_imputer("class-mean").fit(frame, y).transform(frame).x[4:].tolist() == [4, 4]


def test_dtypes_dates_and_unseen_levels():
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None, 3, 5], dtype="Int64"),
            "flag": pd.array([True, True, None, False], dtype="boolean"),
            "day": ["2020-01-01", "2020-01-03", "2020-01-05", None],
            "when": pd.to_datetime(["2020-01-01", None, "2020-01-03", "2020-01-05"]),
            "place": ["a", "b", "a", None],
        },
        index=[5, 5, 2, 9],
    )
    imputer = make_imputer("median").fit(frame)
    filled = imputer.transform(frame.assign(place=["z", "b", "a", None]))
    assert filled.dtypes.equals(frame.dtypes) and filled.index.equals(frame.index)
    assert filled.iloc[3].tolist() == [5, False, "2020-01-03", pd.Timestamp("2020-01-05"), "a"]
    assert filled.place.iloc[0] == "z" and filled.when.iloc[1] == pd.Timestamp("2020-01-03")


DAYS = pd.Series(np.arange(30) * 7 % 20)
DATES = pd.Timestamp("2020-01-01") + pd.to_timedelta(DAYS, unit="D")


@pytest.mark.parametrize(
    "cells",
    [
        DATES - DATES[0],
        DATES.dt.tz_localize("Africa/Nairobi"),
        DATES.dt.to_period("D"),
        DATES.dt.date.astype("date32[pyarrow]"),
        DAYS.astype("int64[pyarrow]"),
        DAYS.astype("float32") / 7,
    ],
    ids=lambda cells: str(cells.dtype),
)
def test_a_donors_value_comes_back_in_its_own_type(cells):
    holed = pd.DataFrame({"cells": cells.mask(DAYS.index % 5 == 4), "x": DAYS % 7})
    filled = next(fitted("pmm", holed).draws()).cells
    assert filled.dtype == cells.dtype and set(filled) <= set(holed.cells.dropna())


def test_integers_too_long_for_a_float_are_untouched():
    long = DAYS.astype("Int64") * 1001 + 2**60
    filled = make_imputer("median").fit_transform(pd.DataFrame({"n": long.mask(DAYS == 7)})).n
    assert filled[DAYS != 7].equals(long[DAYS != 7])


def test_a_mistyped_year_is_refused_by_row():
    dates = DATES.astype(str).mask(DAYS.index == 3, "0220-01-05")
    with pytest.raises(InputError, match="row 3: 0220-01-05"):
        make_imputer("mean").fit(dates.to_frame("onset"))


def test_stray_words_and_infinities_are_reported_together():
    frame = pd.DataFrame({"age": [*map(str, range(20, 40)), "?"], "dose": [np.inf, *range(20)]})
    with pytest.raises(InputError, match=r"(?s)'age', row 20: \?.*'dose', row 0: inf"):
        make_imputer("mean").fit(frame)


def test_sequential_neighbours_use_earlier_fills():
    _, holed = tables()
    numbers = holed[["whole", "big", "count"]]
    first, second = sorted(["big", "count"], key=lambda name: numbers[name].isna().sum())
    staged = numbers.assign(**{first: make_imputer("knn").fit_transform(numbers)[first]})
    expected = make_imputer("knn").fit_transform(staged)[second]
    assert make_imputer("sequential-knn").fit_transform(numbers)[second].tolist() == pytest.approx(
        expected
    )


def test_delta_moves_numbers_and_log_odds():
    rng = np.random.default_rng(0)
    half = np.r_[rng.normal(size=1000), np.full(1000, np.nan)]
    for cells, delta in [(half, 2), (np.sign(half).clip(0), 1)]:
        plain, moved = (
            np.mean([t[1000:] for t in ChainedImputer(delta={0: d}).fit(cells[:, None]).complete()])
            for d in (0, delta)
        )
        change = moved - plain if delta == 2 else np.log(moved / (1 - moved) * (1 - plain) / plain)
        assert change == pytest.approx(delta, abs=0.06)
    with pytest.raises(InputError, match="log odds for one of: None, yes"):
        ChainedImputer(delta={"sick": 1}).fit(tables()[1])


@pytest.mark.parametrize("name", ["linear", "pmm"])
@pytest.mark.parametrize("discrete", [False, True])
def test_pooled_intervals_cover(name, discrete):
    rng, covered, runs = np.random.default_rng(1), 0, 150
    for seed in range(runs):
        x = rng.choice([-1.0, 1], 200) if discrete else rng.normal(size=200)
        y = np.where(rng.random(200) < 0.4 + 0.2 * np.sign(x), np.nan, x + rng.normal(size=200))
        draws = [t[:, 1] for t in make_imputer(name, 10, seed=seed).fit(np.c_[x, y]).complete()]
        row = pool(np.mean(draws, axis=1), np.var(draws, axis=1, ddof=1) / 200, 199).iloc[0]
        covered += row.lower < 0 < row.upper
    assert abs(covered / runs - 0.95) < 2.6 * np.sqrt(0.95 * 0.05 / runs)


def test_convergence_flags_a_chain_that_is_still_moving():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1500)
    near = x + 0.3 * rng.normal(size=(2, 1500))
    slow = np.c_[x, *np.where((x > -0.5) & (rng.random((2, 1500)) < 0.97), np.nan, near)]
    slow[x > 0.5, 0] = np.where(rng.random((x > 0.5).sum()) < 0.5, np.nan, x[x > 0.5])
    assert convergence(ChainedImputer("linear", iterations=4).fit(slow)).is_unsettled.any()
    assert ChainedImputer("linear").fit(slow).iterations_ == 50
    settled = ChainedImputer("pmm").fit(tables()[1])
    assert settled.iterations_ == 10
    assert not convergence(settled).is_unsettled.any() and convergence(settled).rhat.max() < 1.2
    assert len(plot_convergence(settled).axes) == 8


@pytest.mark.parametrize("classes", [0, 3])
def test_a_tree_matches_scikit_learn(classes):
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    rng = np.random.default_rng(0)
    X = rng.normal(size=(250, 4))
    y = X[:, 0] * X[:, 1] + X[:, 2]
    y = np.digitize(y, [-0.5, 0.5]) if classes else y
    forest = fit_forest(X, y, classes, np.random.default_rng(1), trees=1, tried=4, least_leaf=25)
    twin = np.random.default_rng(1)
    twin.integers(2**62, size=1)
    sample = twin.integers(250, size=250)
    found, gaps = forest.predict(X[sample]), []
    for tie_break in range(8):  # two splits of class counts can be exactly as good
        kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
        tree = kind(min_samples_leaf=25, random_state=tie_break).fit(X[sample], y[sample])
        expected = tree.predict_proba(X[sample]) if classes else tree.predict(X[sample])[:, None]
        gaps.append(abs(found - expected).max())
    assert min(gaps) < 1e-6
