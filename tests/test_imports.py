"""Imports run one way, and the light commands stay light."""

import ast
import subprocess
import sys
from pathlib import Path

import gbdimpute

PACKAGE = Path(gbdimpute.__file__).parent
# A layer imports only from itself, from later ranks and from the modules at the package's root.
RANKS = [
    {"cli"},
    {"workflows"},
    {"outputs"},
    {"validation"},
    {"engines"},
    {"models"},
    {"covariates", "records"},
    {"filling", "inputs"},
    {"reference"},
]
RANK = {layer: rank for rank, layers in enumerate(RANKS) for layer in layers}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_run_one_way():
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0]
        if layer == "__main__.py":
            continue
        for root, target, *_ in (name for name in imported(path) if len(name) > 1):
            is_other = root == "gbdimpute" and target in RANK and target != layer
            if is_other and RANK[target] <= RANK.get(layer, len(RANKS)):
                wrong.append(f"{path} imports {target}")
    assert not wrong


def test_only_the_engine_and_the_export_touch_pymc_and_arviz():
    users = {
        path.relative_to(PACKAGE).as_posix()
        for path in PACKAGE.rglob("*.py")
        if any(name[0] in ("pymc", "pytensor", "arviz") for name in imported(path))
    }
    # `imputing` names pm.Model in an annotation only.
    allowed = {
        "engines/pymc.py",
        "engines/pymc_model.py",
        "outputs/arviz.py",
        "workflows/imputing.py",
    }
    assert users <= allowed


def modules_after(arguments):
    code = (
        "import sys, contextlib; from gbdimpute.cli import main\n"
        "with contextlib.suppress(SystemExit): main(sys.argv[1:])\n"
        "print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, check=True)
    return set(done.stdout.decode().splitlines()[-1].split())


def test_help_and_a_default_fit_load_nothing_that_they_do_not_need(tmp_path):
    assert "numpy" not in modules_after(["--help"])
    data = gbdimpute.example("hiv_deaths")
    loaded = modules_after(["impute", str(data), "--no-report", "--out", str(tmp_path)])
    assert (tmp_path / "countries.csv").exists()
    assert not loaded & {"pymc", "arviz", "sklearn", "numba", "matplotlib", "xarray", "scipy.stats"}
