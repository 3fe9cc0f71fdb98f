import errno
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import districts
import pytest
from districts import snapshot

import gbdimpute as gi
from gbdimpute.cli import main
from gbdimpute.files import staged
from gbdimpute.outputs import folder
from gbdimpute.outputs.folder import is_intact, read_records, write_folder


@pytest.fixture
def impute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    districts.UNITS.to_csv("units.csv", index=False)
    districts.rates().to_csv("rates.csv", index=False)
    common = ["--units", "units.csv", "--model", "median", "--no-report"]
    return lambda *more, data="rates.csv", out="out": main(
        ["impute", data, "--out", out, *common, *more]
    )


def test_exports_are_written_on_request_and_never_go_stale(impute):
    extras = {"countries.xlsx", "countries.parquet", "fit.nc"}
    assert impute("--export", "xlsx", "--export", "parquet", "--export", "netcdf") == 0
    assert extras <= set(snapshot(Path("out"))) <= set(folder.FILES)
    Path("out/mine.txt").write_text("kept")
    assert impute() == 0
    assert set(snapshot(Path("out"))) & {*extras, "mine.txt"} == {"mine.txt"}


def test_impute_and_validate_share_a_folder(tmp_path):
    fit = districts.fit()
    check = gi.validate(districts.rates(), "median", units=districts.UNITS, quick=True)
    write_folder(tmp_path, fit, None, report=False, exports=["xlsx"])
    write_folder(tmp_path, None, check, report=False)
    assert gi.diff(tmp_path, fit).countries.empty
    write_folder(tmp_path, fit, None, report=False)
    assert (tmp_path / "scores.csv").exists()
    assert not (tmp_path / "countries.xlsx").exists()


def test_an_input_is_never_overwritten(impute, capsys):
    Path("rates.csv").rename("evidence.csv")
    before = snapshot(Path())
    assert impute(data="evidence.csv", out=".") == 2
    assert "evidence.csv is an input" in capsys.readouterr().err
    assert snapshot(Path()) == before
    Path("evidence.csv").rename("rows.csv")
    assert main(["check", "rows.csv", "--units", "units.csv", "--out", "."]) == 2
    assert Path("rows.csv").read_bytes() == before["evidence.csv"]


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (OSError(errno.ENOSPC, "full"), 1, f"out: {os.strerror(errno.ENOSPC)}"),
        (KeyboardInterrupt(), 130, "Interrupted"),
    ],
)
def test_a_failed_write_changes_nothing(impute, monkeypatch, capsys, error, status, message):
    def fail(*_):
        raise error

    impute()
    before = snapshot(Path())
    monkeypatch.setattr(folder, "export", fail)
    assert impute("--per", "100", "--export", "xlsx") == status
    assert message in capsys.readouterr().err
    assert impute("--export", "xlsx", out="new") == status
    assert snapshot(Path()) == before


def test_a_file_that_is_open_elsewhere_leaves_the_old_run_whole(impute, monkeypatch, capsys):
    impute()
    before, move = snapshot(Path()), Path.replace

    def as_on_windows(source, target):
        if Path("out/ledger.csv") in (source, target):
            raise PermissionError(errno.EACCES, "In use", "ledger.csv")
        return move(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    assert impute("--per", "100") == 1
    assert "ledger.csv: In use" in capsys.readouterr().err
    assert snapshot(Path()) == before


def test_an_unusable_folder_is_refused_before_the_work(impute, monkeypatch, capsys):
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    for out, cause in (("rates.csv/out", "not a folder"), ("out", "read-only")):
        with pytest.raises(SystemExit, match="2"):
            impute(out=out)
        assert cause in capsys.readouterr().err


def test_a_damaged_record_is_ignored_and_names_nothing_to_delete(impute):
    impute()
    out = Path("out")
    assert is_intact(out, read_records(out)[0])
    assert not is_intact(out, read_records(out)[0] | {"per": 10})
    for text in ("", "[1]", '{"files": 3}', '{"files": ["countries.csv", "../rates.csv"]}'):
        (out / "run.json").write_text(text)
        assert read_records(out) == []
    assert impute() == 0
    assert Path("rates.csv").exists()


def test_the_next_run_removes_what_a_killed_one_left(impute, monkeypatch):
    impute(out="clean")
    Path("out/.partial-x").mkdir(parents=True)
    Path("out/.partial-x/countries.csv").write_text("iso3,cou")
    monkeypatch.setattr(folder, "PATIENCE", 0)
    assert impute() == 0
    assert snapshot(Path("out")) == snapshot(Path("clean"))


def test_a_run_that_is_still_writing_may_finish(impute, monkeypatch):
    with ExitStack() as other:
        (other.enter_context(staged("out")) / "theirs.txt").write_text("whole")
        monkeypatch.setattr(folder.time, "sleep", lambda _: other.close())
        assert impute() == 0
    assert Path("out/theirs.txt").read_text() == "whole"


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.usefixtures("impute")
def test_a_terminated_run_leaves_nothing():
    code = (
        "import signal; from gbdimpute import cli; from gbdimpute.outputs import folder\n"
        "folder.export = lambda *_: signal.raise_signal(signal.SIGTERM)\n"
        "cli.main()"
    )
    arguments = "impute rates.csv --out out --units units.csv --model median --no-report"
    done = subprocess.run([sys.executable, "-c", code, *arguments.split(), "--export=xlsx"])
    assert done.returncode == 143
    assert not Path("out").exists()
