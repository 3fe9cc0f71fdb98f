import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import districts
import pandas as pd
import pytest
from districts import snapshot
from filelock import FileLock

import gbdimpute as gi
from gbdimpute.cli import main
from gbdimpute.workflows import jobs, workers
from gbdimpute.workflows.batch import folder_names
from gbdimpute.workflows.job_files import read_jobs

DEFAULTS = '[defaults]\nmodel = "median"\nunits = "units.csv"\nper = 1000\nno-report = true\n'
NAMES = ["=1+1", "<script>", "../x", "plain"]


def job_file(folder, names=NAMES, more=""):
    districts.UNITS.to_csv(folder / "units.csv", index=False)
    text = DEFAULTS
    for seed, name in enumerate(names):
        districts.rates(seed).to_csv(folder / f"{seed}.csv", index=False)
        text += f'[[job]]\nname = {json.dumps(name)}\ndata = "{seed}.csv"\n'
    (folder / "jobs.toml").write_text(text + more, encoding="utf-8")
    return folder / "jobs.toml"


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """A job file, and its results from one worker."""
    folder = tmp_path_factory.mktemp("batch")
    return job_file(folder), gi.batch(folder / "jobs.toml", folder / "out", workers=1)


@pytest.fixture
def expected(reference):
    return snapshot(reference[0].parent / "out")


def test_a_job_gives_what_impute_gives(reference):
    result, fit = reference[1], districts.fit(districts.rates(2))
    for table, own in ((result.countries, fit.countries), (result.totals, fit.totals())):
        assert list(table["job"].unique()) == NAMES
        found = table[table["job"] == "../x"].reset_index(drop=True)
        pd.testing.assert_frame_equal(found[list(own)], own, check_exact=True, check_dtype=False)


def test_names_stay_text_and_inside_the_folder(reference, expected):
    beside = {path.name for path in reference[0].parent.iterdir()}
    assert beside == {"jobs.toml", "units.csv", "out", *(f"{i}.csv" for i in range(4))}
    assert all(f"{folder}/countries.csv" in expected for folder in reference[1].jobs["folder"])
    for name in ("countries.csv", "totals.csv", "jobs.csv"):
        assert b"\n'=1+1," in expected[name] and b"\n=" not in expected[name]
    assert b"&lt;script&gt;" in expected["index.html"]
    assert b"<script" not in expected["index.html"]


def test_folder_names_suit_every_system():
    plain = ["TB", "E. coli (STEC)", "Fièvre", "结核"]
    awkward = ["tb", "CON", "nul.txt", "a.", "a ", "..", "/", "C:\\x", "a\nb", "Index.html"]
    names = [*plain, *awkward, "𠀀" * 300]
    folders = folder_names(names)
    assert folders[:4] == plain
    assert all(folder.replace("-", "").isalnum() for folder in folders[4:])
    assert not set(folders) & set(awkward)
    assert len({folder.casefold() for folder in folders}) == len(names)
    assert max(len(folder.encode()) for folder in folders) < 255


def test_only_what_changed_runs_again(tmp_path, monkeypatch):
    recipe = '[[job]]\nname = "b"\ndata = "0.csv"\nmodel = "own.toml"\ndisease-free = "free.txt"\n'
    path, out = job_file(tmp_path, ["a"], recipe), tmp_path / "out"
    (tmp_path / "own.toml").write_text('method = "median"')
    (tmp_path / "free.txt").write_text("D10")

    def skipped(**options):
        result = gi.batch(path, out, workers=1, **options)
        assert not result.failures()
        return result.skipped

    assert (skipped(), skipped()) == (0, 2)
    clean = snapshot(out)
    for name in ("a/totals.csv", "b/run.json"):
        (out / name).write_bytes(clean[name].replace(b"2010", b"2011"))
        assert skipped() == 1
    (out / "a/ledger.csv").unlink()
    (out / "countries.csv").write_text("damaged")
    assert skipped() == 1
    assert snapshot(out) == clean
    for name, text in (("own.toml", 'method = "median"\ncluster = "world"'), ("free.txt", "D11")):
        (tmp_path / name).write_text(text)
        assert skipped() == 1
    shutil.copytree(tmp_path, tmp_path / "moved")
    assert gi.batch(tmp_path / "moved/jobs.toml", tmp_path / "moved/out").skipped == 2

    job = read_jobs(path, {})[0]
    assert job.is_current(out / "a")
    for change in ({"seed": 1}, {"export": "xlsx"}, {"report": True}, {"validate": True}):
        assert not read_jobs(path, change)[0].is_current(out / "a")
    monkeypatch.setattr(jobs, "__version__", "next")
    assert not job.is_current(out / "a")


def test_a_job_that_now_fails_leaves_no_numbers_and_stops_no_other(tmp_path, capsys):
    path, out = job_file(tmp_path, ["a", "b"]), tmp_path / "out"
    command = ["batch", str(path), "--out", str(out), "--workers", "1"]
    assert main(command) == 0
    (out / "a/mine.txt").write_text("kept")
    districts.rates().assign(value=-1).to_csv(tmp_path / "0.csv", index=False)
    assert main(command) == 1
    assert "Job 'a' failed: 0.csv, rows 2" in capsys.readouterr().err
    assert list(snapshot(out / "a")) == ["mine.txt"]
    assert pd.read_csv(out / "jobs.csv")["status"].tolist() == ["failed", "done"]
    assert set(pd.read_csv(out / "countries.csv")["job"]) == {"b"}
    (tmp_path / "1.csv").unlink()
    assert main(command) == 1
    assert pd.read_csv(out / "totals.csv").empty
    assert not (out / "b").exists()


def test_a_job_validates_and_exports(tmp_path):
    path = job_file(tmp_path, ["a"], 'validate = ["median:world"]\nquick = true\nexport = "netcdf"')
    result = gi.batch(path, tmp_path / "out")
    scores = pd.read_csv(tmp_path / "out/a/scores.csv")
    assert scores["model"].tolist() == ["median", "median:world", "global_median"]
    assert "Use " in result.jobs["verdict"].item()
    assert gi.load(tmp_path / "out/a/fit.nc").run["label"] == "a"


def test_a_job_s_own_label_titles_its_results(tmp_path):
    gi.batch(job_file(tmp_path, ["a"], 'label = "Deaths from a"'), tmp_path / "out")
    assert json.loads((tmp_path / "out/a/run.json").read_text())["label"] == "Deaths from a"


def test_a_long_table_is_split_and_only_an_edited_part_runs_again(tmp_path):
    parts = [districts.rates(0).assign(disease="TB"), districts.rates(1).assign(disease="a|b")]
    table, path = pd.concat(parts, ignore_index=True), tmp_path / "long.csv"
    table.loc[3, "disease"] = "tb"

    def run():
        table.to_csv(path, index=False)
        options = {"model": "median", "units": districts.UNITS, "report": False, "workers": 1}
        return gi.batch(path, tmp_path / "out", split="Disease", **options)

    result = run()
    assert result.jobs["job"].tolist() == ["TB", "a|b"]
    assert result.countries["reported"].dropna().tolist() == table["value"].tolist()
    table.loc[10, "value"] = -1
    result = run()
    assert result.skipped == 1
    assert "long.csv, row 12" in result.failures()[0]
    table.loc[5, "disease"] = ""
    with pytest.raises(gi.InputError, match=r"row 7: .* is empty"):
        run()


def test_every_fault_of_a_job_file_is_named_at_once(tmp_path, capsys):
    (tmp_path / "jobs.toml").write_text(
        'per = 1\n[defaults]\nmodle = "gp"\n'
        '[[job]]\nname = "a"\nper = "many"\nexport = "pdf"\n'
        '[[job]]\nname = "a"\ndata = 3\nyear = 20005\nreport = true\nno_report = true\n'
    )
    assert main(["batch", str(tmp_path / "jobs.toml"), "--out", str(tmp_path / "out")]) == 2
    message = capsys.readouterr().err
    causes = ["is outside", "Did you mean model", "add data", "per must", "export must"]
    causes += ["data must", "20005", "set twice", "2 jobs are called"]
    assert [cause for cause in causes if cause not in message] == []
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "text", ["", "[job]\nname = 'a'", "job = [1]", "[[defaults]]", "a = " + "[" * 5000, "\0"]
)
def test_what_is_no_job_file_is_refused(text, tmp_path):
    (tmp_path / "jobs.toml").write_text(text)
    with pytest.raises(gi.InputError, match=r"jobs\.toml"):
        read_jobs(tmp_path / "jobs.toml", {})


def test_paths_follow_the_job_file_and_filters_add_up(tmp_path):
    (tmp_path / "jobs.toml").write_text(
        '[defaults]\ndata = "d.csv"\nwhere = ["sex=both"]\ncovariates = ["starter", "c.csv"]\n'
        '[[job]]\nname = "a"\nwhere.age = ["0-4", "5-9"]\ndenominator = "births"\n'
        'disease_free = "St. Lucia, ISL"\nmax-missing = 0.5\n'
    )
    (job,) = read_jobs(tmp_path / "jobs.toml", {})
    assert job.data == tmp_path / "d.csv"
    assert job.options == {
        "where": {"sex": "both", "age": "0-4|5-9"},
        "covariates": ["starter", tmp_path / "c.csv"],
        "denominator": "births",
        "disease_free": "St. Lucia, ISL",
        "max_missing": 0.5,
    }


def test_a_recipe_on_the_command_line_is_found_from_there(tmp_path):
    (job,) = read_jobs(job_file(tmp_path, ["a"]), {"model": "own.toml", "validate": ["gp"]})
    assert (job.model, job.rivals) == (str(Path.cwd() / "own.toml"), ("gp",))


def test_the_example_job_file_names_real_files():
    found = read_jobs(Path(__file__).parents[2] / "data/examples/jobs.toml", {})
    assert len(found) == 4
    assert all(file.is_file() for job in found for file in job.files())


def test_inputs_and_a_running_batch_are_left_alone(tmp_path):
    path = job_file(tmp_path, [], '[[job]]\nname = "a"\ndata = "a/evidence.csv"')
    with pytest.raises(gi.InputError, match="is an input"):
        gi.batch(path, tmp_path)
    (tmp_path / "out" / workers.LOCKS).mkdir(parents=True)
    lock = FileLock(tmp_path / "out" / workers.LOCKS / ".batch")
    with lock, pytest.raises(gi.InputError, match="Another batch"):
        gi.batch(path, tmp_path / "out")


def test_two_workers_from_a_script_with_no_main_guard(reference, expected, tmp_path):
    (tmp_path / "script.py").write_text(
        "import multiprocessing, sys, gbdimpute as gi\n"
        "multiprocessing.set_start_method('spawn')\n"
        "print('started')\n"
        "gi.batch(sys.argv[1], 'out', workers=2)\n"
    )
    command = [sys.executable, "script.py", reference[0]]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout) == (0, "started\n"), done.stderr
    assert snapshot(tmp_path / "out") == expected


def test_a_dask_cluster_gives_the_same_files(reference, expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=2, processes=False, **settings) as cluster:
        gi.batch(reference[0], tmp_path, scheduler=cluster.scheduler_address)
    assert snapshot(tmp_path) == expected


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_stopped_batch_resumes(name, reference, expected, tmp_path):
    command = [sys.executable, "-m", "gbdimpute", "batch", reference[0], "--out", tmp_path]
    with subprocess.Popen(
        [*command, "--workers", "1"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # background jobs ignore it
    ) as run:
        assert run.stderr.readline().startswith("[1/4]")
        run.send_signal(getattr(signal, name))
        assert "Traceback" not in run.stderr.read()
    assert run.returncode == {"SIGKILL": -9, "SIGINT": 130}[name]
    (tmp_path / "plain/.partial-x").mkdir(parents=True)
    (tmp_path / "plain/.partial-x/countries.csv").write_text("iso3,cou")
    assert 1 <= gi.batch(reference[0], tmp_path, workers=1).skipped < 4
    assert snapshot(tmp_path) == expected


def test_a_dead_worker_fails_only_its_own_job(tmp_path):
    class Stub:
        def run(self, folder):
            if folder.name == "1":
                os._exit(1)

    (tmp_path / workers.LOCKS).mkdir()
    errors = dict(workers.locally({tmp_path / str(i): Stub() for i in range(5)}, 2))
    assert len(errors) == 5
    assert [folder.name for folder, error in errors.items() if "died" in error] == ["1"]
