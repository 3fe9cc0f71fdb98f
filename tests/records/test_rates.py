import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from gbdimpute import records
from gbdimpute.errors import InputError
from gbdimpute.records.cases import read_cases
from gbdimpute.records.learners import LEARNERS, event_chance, fit_learner
from gbdimpute.records.nuisance import Nuisance, Settings
from gbdimpute.records.rates import METHODS
from gbdimpute.records.scores import auc
from gbdimpute.records.thresholds import equal_error_threshold

BEST = {"methods": ["doubly-robust"]}


def line_list(rows=2000, seed=0):
    """The true rate is one half, and the known outcomes show about 0.41."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.normal(size=rows), "site": rng.choice(list("abc"), rows)})
    died = pd.Series(rng.random(rows) < expit(1.5 * table.x), dtype=float)
    return table.assign(died=died.mask(rng.random(rows) < expit(table.x - 0.5))), died


def first(*arguments, **options):
    return records.estimate(*arguments, **BEST | options).table.iloc[0]


def test_every_method_runs_and_the_sound_ones_remove_the_bias():
    table, died = line_list()
    found = records.estimate(table, "died", methods=METHODS, m=5).table.set_index("method")
    assert ((found.lower < found.estimate) & (found.estimate < found.upper)).all()
    sound = found.loc[
        ["doubly-robust", "mi", "ipw", "aipw", "mi-pmm", "mi-forest", "mi-knn", "mi-bpca"]
    ]
    assert (abs(sound.estimate - died.mean()) < 2.5 * sound.se).all()
    assert found.upper["complete-case"] < died.mean() - 0.03
    assert found.se["mi"] > found.se["single-chained"]


def test_the_recommended_interval_covers():
    runs = pd.DataFrame([first(line_list(800, seed)[0], "died") for seed in range(120)])
    assert abs(runs.estimate.mean() - 0.5) < 3 * runs.estimate.sem()
    assert ((runs.lower < 0.5) & (runs.upper > 0.5)).mean() > 0.95 - 2.6 * np.sqrt(0.0475 / 120)
    assert runs.se.median() == pytest.approx(runs.estimate.std(), rel=3 / np.sqrt(240))


def test_a_curve_and_an_interaction_do_not_bias_the_default():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(6000, 3)), columns=list("abc"))
    shape = np.tanh(table.a**2 - 1) + 0.7 * table.b * table.c
    ill = pd.Series(rng.random(6000) < expit(shape - 1), dtype=float)
    table["ill"] = ill.mask(rng.random(6000) < expit(shape - 0.5))
    best, plain = records.estimate(
        table, "ill", methods=["doubly-robust", "aipw"]
    ).table.itertuples()
    assert best.lower < ill.mean() < best.upper and plain.upper < ill.mean()


def test_holes_in_the_predictor_that_drives_the_loss_leave_no_bias():
    methods, errors = ["doubly-robust", "mi", "doubly-robust-recorded"], []
    for seed in range(12):
        table, died = line_list(2000, seed)
        holed = records.Scenario(["x"], 0.4).hide(table, seed)
        errors.append(
            records.estimate(holed, "died", methods=methods, m=5).table.estimate - died.mean()
        )
    z = pd.DataFrame(errors).mean() / pd.DataFrame(errors).sem()
    assert abs(z[0]) < 3 and abs(z[1]) < 3 and z[2] < -6


ROBUST = ["doubly-robust", "doubly-robust-imputed", "doubly-robust-recorded"]


def lost_by_the_record(rows):
    """The true rate is one half. A blank `x` has no bearing on follow-up."""
    rng, (table, died) = np.random.default_rng(1), line_list(rows)
    x = table.x.mask(rng.random(rows) < 0.4)
    return table.assign(x=x, died=died.mask(rng.random(rows) < expit(x.fillna(0) - 0.5)))


def test_the_default_covers_when_loss_is_decided_from_the_record():
    result = records.estimate(lost_by_the_record(12_000), "died", methods=ROBUST)
    both, imputed, recorded = result.table.itertuples()
    assert both.lower < 0.5 < imputed.lower and both.estimate == imputed.estimate
    assert (both.lower, both.upper) == (recorded.lower, imputed.upper)
    assert both.se == pytest.approx((both.upper - both.lower) / 3.92, rel=1e-4)
    assert result.table.bounded.tolist() == [True, False, False]
    notes = " ".join(result.notes)
    assert f"{imputed.estimate:.4g}" in notes and f"{recorded.estimate:.4g}" in notes
    assert "extrapolation" not in notes


def test_only_groups_where_the_holes_matter_are_bounded():
    table = lost_by_the_record(3000)
    table["died"] = table.died.mask(table.site == "a", line_list(3000)[1])
    found = records.estimate(table, "died", by="site", methods=ROBUST[:2]).table
    both, imputed = (found[found.method == name].set_index("group") for name in ROBUST[:2])
    assert both.bounded[list("abc")].tolist() == [False, True, True]
    assert both.loc["a"].drop("method").equals(imputed.loc["a"].drop("method"))


def test_a_note_names_the_intervals_that_ignore_the_doubt():
    warning = "the intervals of mi, complete-case ignore this doubt"
    table, _ = line_list()
    for doubtful in (lost_by_the_record(2000), table.assign(died=table.died.mask(table.x > 1))):
        assert warning in records.estimate(doubtful, "died", m=2).notes[-1]
        assert "doubt" not in repr(records.estimate(doubtful, "died", **BEST))
    assert "doubt" not in repr(records.estimate(table, "died", m=2))


@pytest.mark.parametrize(("by", "name"), [("site", "site"), ("method", "group")])
def test_groups_name_their_method(by, name):
    table = line_list(300)[0].rename(columns={"site": by})
    groups = records.estimate(table, "died", by=by, methods=["ipw", "aipw"]).by_group()
    assert list(groups) == [name, "method", "estimate", "se", "lower", "upper"]
    assert groups[name].tolist() == list("abc") and set(groups.method) == {"ipw"}


def test_sparse_noise_does_not_widen_the_interval():
    table, _ = line_list()
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(2000, 3))).add_prefix("test_")
    noisy = table.join(records.Scenario(list(noise), 0.98).hide(noise))
    assert first(noisy, "died").se == pytest.approx(first(table, "died").se, rel=0.1)


def test_bounds_count_the_unseen_cases_whose_predictor_is_a_hole():
    table, _ = line_list(4000)
    table["died"] = table.died.mask(unseen := table.x > 0.5)
    row = first(records.Scenario(["x"], 0.4).hide(table), "died")
    assert row.bounded and row.lower < 0.5 < row.upper and row.upper - row.lower > unseen.mean()


def test_no_row_informs_its_own_prediction():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 5))).assign(y=rng.choice([0, 1, np.nan], 600))
    cases = read_cases(table, "y")
    (fit,) = Nuisance(cases, Settings("forest")).imputed()
    assert auc(cases.outcome[cases.known], fit.risk[cases.known]) == pytest.approx(0.5, abs=0.09)


def test_a_complete_table_gives_the_plain_share():
    found = records.estimate(
        pd.DataFrame({"y": [1] * 30 + [0] * 70}), "y", methods=list(METHODS)[:6]
    ).table
    assert found.estimate.tolist() == pytest.approx([0.3] * 6)
    assert found.se.tolist() == pytest.approx([np.sqrt(0.21 / 99)] * 6)


@pytest.mark.parametrize(
    ("blind", "reason"),
    [
        ("x > 1", "x is 1"),
        ("site == 'b'", "site is b"),
        ("0.2 < x < 0.7", "x is from 0"),
        ("x + z > 1.2", "certain values of"),
        ("site == 'a' and z > 0", "certain values of"),
    ],
)
def test_without_overlap_the_interval_becomes_bounds(blind, reason):
    table, _ = line_list(4000)
    table["z"] = np.random.default_rng(5).normal(size=4000)
    unseen = table.eval(blind)
    result = records.estimate(table.assign(died=table.died.mask(unseen)), "died", **BEST)
    row = result.table.iloc[0]
    assert row.bounded and reason in repr(result) and row.lower < 0.5 < row.upper
    assert 0.6 * unseen.mean() < row.upper - row.lower < unseen.mean() + 0.15
    assert not first(table, "died").bounded


def test_groups_including_an_unobserved_and_an_unnamed_one():
    table, died = line_list()
    table.loc[:9, "site"], table.loc[:9, "died"], table.loc[10:29, "site"] = "d", np.nan, None
    result = records.estimate(table, "died", by="site")
    groups = result.by_group().set_index("site")
    assert list(groups.index) == list("abc")
    assert (abs(groups.estimate - died.groupby(table.site).mean()).dropna() < 2.5 * groups.se).all()
    lost = result.table[result.table.group == "d"]
    assert lost.estimate.isna().all() and lost[["lower", "upper"]].iloc[0].tolist() == [0, 1]
    assert result.table.n[0] == 2000 and result.table.method[:3].is_unique


def test_a_group_with_no_loss_keeps_its_own_share():
    table, died = line_list()
    whole = table.site == "a"
    found = records.estimate(
        table.assign(died=table.died.mask(whole, died)), "died", by="site", **BEST
    )
    assert found.by_group().estimate[0] == pytest.approx(died[whole].mean())


def test_sampling_weights_count():
    table, _ = line_list(6000)
    kept = (table.x < 0) | (np.arange(6000) % 4 == 0)
    row = first(table.assign(w=np.where(table.x < 0, 1, 4))[kept], "died", weights="w")
    assert row.lower < 0.5 < row.upper < 0.56


def test_two_stage_survey():
    survey = records.synthetic_survey()
    lost = records.Scenario(["confirmed"], 0.5, "mar", {"site=B": 1.5}, "screened=1").hide(survey)
    methods = ["doubly-robust", "mi", "ipw", "complete-case", "complete-case-naive"]
    found = records.estimate(lost, "confirmed", screen="screened", methods=methods).table
    assert found.estimate[:3].tolist() == pytest.approx([0.0094] * 3, abs=0.0006)
    assert found.estimate[3] == pytest.approx(
        873 / 56_172 * lost.confirmed[lost.screened == 1].mean()
    )
    assert found.estimate[4] < 0.005
    blank = lost.assign(confirmed=lost.confirmed.where(lost.screened == 1))
    assert first(blank, "confirmed", screen="screened").estimate == found.estimate[0]
    assert first(blank[:5000], "confirmed").upper > 0.9  # the design was not declared


def test_a_verified_sample_of_negatives_stands_for_the_rest():
    rng = np.random.default_rng(0)
    positive = rng.random(8000) < 0.1
    ill = pd.Series(rng.random(8000) < np.where(positive, 0.6, 0.1), dtype=float)
    table = pd.DataFrame({"test": positive, "ill": ill.where(positive | (rng.random(8000) < 0.05))})
    found = records.estimate(table, "ill", screen="test").table
    assert ((found.lower < 0.15) & (found.upper > 0.15) & (found.upper < 0.2)).all()


def test_awkward_columns_change_nothing():
    table, _ = line_list(500)
    messy = table.assign(
        constant=1,
        empty=np.nan,
        case_id=np.arange(500) * 2,
        name=[f"p{i}" for i in range(500)],
        copy=table.died,
    )
    result = records.estimate(messy, "died")
    pd.testing.assert_frame_equal(result.table, records.estimate(table, "died").table)
    assert all(name in " ".join(result.notes[1:]) for name in messy.columns[3:])
    methods = ["doubly-robust", "ipw", "aipw"]
    twice, once = (
        records.estimate(t, "died", methods=methods).table
        for t in (table.assign(z=1e13 * table.x), table)
    )
    assert twice.estimate.tolist() == pytest.approx(once.estimate, abs=0.005)


@pytest.mark.parametrize("value", [0, 1])
def test_an_outcome_with_one_class(value):
    table = line_list(200)[0].assign(died=np.resize([value, np.nan], 200))
    found = records.estimate(table, "died", methods=list(METHODS)[:5]).table
    assert found.estimate.tolist() == pytest.approx([value] * 5, abs=1e-6)
    assert (found.upper - found.lower).tolist() == pytest.approx([3.84 / 103.84] * 5, abs=0.001)
    for call in (
        records.tipping_point,
        records.importance,
        lambda *a: records.associate(*a, ["x"]),
    ):
        with pytest.raises(InputError, match="class"):
            call(table, "died")


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["Yes", "no ", "NO", None], {}, 1 / 3),
        ([True, False, False, None], {}, 1 / 3),
        (["Death", "Recover", "death", None], {"event": "Death"}, 2 / 3),
        (["Death", "Recover", "death", None], {}, 2 / 3),
        ([1, 2, 9, 2], {"event": "1", "unknown": "9"}, 1 / 3),
        (["died", "home", "ward", None], {"event": "died", "non_event": ["home", "ward"]}, 1 / 3),
        (["Severe", "Mild"], {}, "--event. It has: Mild, Severe"),
        ([1, 2], {}, "--event"),
        (["Death", "Recover"], {"event": "dead"}, "no value dead"),
        (["Death", "Unknown"], {"event": "Death"}, "whether Unknown means"),
        (["Death", "Recover", "Moved"], {"event": "Death"}, "whether Moved, Recover"),
        ([None, None], {}, "no known value"),
    ],
)
def test_the_event_is_never_guessed(cells, options, expected):
    table = pd.DataFrame({"y": cells * 10})
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            first(table, "y", **options)
    else:
        assert first(table, "y", **options).estimate == pytest.approx(expected, abs=0.01)


def test_associations_recover_the_slope():
    table, died = line_list(3000)
    table["z"] = table.x + np.random.default_rng(1).normal(size=3000)
    found = records.associate(table, "died", ["x", "site"]).table.query("term == 'x'")
    assert (
        found.method.iloc[0] == "doubly-robust"
        and (abs(found.estimate - 1.5) < 2.5 * found.se).all()
    )
    found = records.associate(
        table.assign(died=died, x=table.x.mask(table.index % 4 <= died)), "died", ["x"]
    ).table
    assert found.method[0] == "mi" and found.lower[1] < 1.5 < found.upper[1]


def test_associations_refuse_what_has_no_answer():
    table, _ = line_list(400)
    with pytest.raises(InputError, match=r"(?s)'one' is constant.*twice is constant or follows"):
        records.associate(table.assign(one=1, twice=2 * table.x), "died", ["x", "one", "twice"])
    table["died"] = table.died.mask((table.site == "c") & table.died.notna(), 0)
    result = records.associate(
        table, "died", ["x", "site"], methods=["doubly-robust", "mi", "ipw", "complete-case"]
    )
    assert (result.table.estimate.isna() == (result.table.term == "site=c")).all()
    assert "No finite estimate for site=c" in repr(result)


def test_tipping_point():
    table, _ = line_list()
    result = records.tipping_point(table, "died", reference=0.55)
    assert result.table.estimate.is_monotonic_increasing
    assert (
        result.table.set_index("delta").estimate[0] == first(table, "died", methods=["mi"]).estimate
    )
    there = records.tipping_point(table, "died", deltas=[result.tipping_point]).table
    assert there.upper.iloc[-1] == pytest.approx(0.55, abs=0.003)
    assert records.tipping_point(table, "died", reference=0.95).tipping_point is None


def test_threshold_equalises_the_errors():
    found = equal_error_threshold(np.array([0, 0, 0, 1, 0, 1, 1, 1]), np.arange(8) / 8)
    assert found == (0.5, 0.75, 0.75)


@pytest.mark.parametrize("name", ["adaptive", "logistic", "forest", "boosting", "bart", "network"])
def test_learners_predict_new_rows(name):
    if name == "bart":
        pytest.importorskip("stochtree")
    table, died = line_list(700)
    X, y = table[["x"]].assign(noise=np.arange(700) % 7 / 3).to_numpy(), died.to_numpy(int)
    chance = event_chance(fit_learner(name, X[:400], y[:400]), X[400:])
    assert auc(y[400:], chance) > 0.72 and abs(chance.mean() - 0.5) < 0.08


@pytest.mark.parametrize("name", ["boosting", "blend"])
def test_boosting_ignores_a_column_that_is_empty_in_training(name):
    table, died = line_list(100)
    empty, filled = (np.c_[table.x, np.full(100, value)] for value in (np.nan, 3))
    model = fit_learner(name, empty, died.to_numpy(int))
    assert auc(died.to_numpy(int), event_chance(model, filled)) > 0.72
    trees = getattr(model, "boosting_", model)
    assert (trees.predict_proba(empty) == trees.predict_proba(filled)).all()


def test_tuning_prefers_shrinkage_for_noise():
    rng = np.random.default_rng(0)
    model = fit_learner("logistic", rng.normal(size=(100, 30)), np.arange(100) % 2, tune=20)
    assert model.ridge == max(LEARNERS["logistic"].space["ridge"])


def test_results_show_text_as_text():
    table = line_list(200)[0].replace({"site": {"a": "<script>"}}).rename(columns={"x": "<b>"})
    page = records.estimate(table, "died", by="site")._repr_html_()
    assert "&lt;script&gt;" in page and "<script>" not in page and "<b>" not in page
