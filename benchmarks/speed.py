"""CPU time and peak memory of every feature, from the command line and from Python.

python benchmarks/speed.py [--only WORD] [--peers DATA_FOLDER]

Inputs are synthetic, at a small size and at ten times its rows. Each figure is a whole process,
imports included, with warm caches. --peers also runs the side-by-side comparisons with R and JAGS.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import GBDIMPUTE, measure

from gbdimpute import reference

HERE = Path(__file__).parent
RECORDS = "from gbdimpute.inputs import read_table; t = read_table(d); "
# Feature: its input, its command line and the same job in Python. {d} is the input file.
FEATURES = {
    "check": ("rates", "check {d}", "gi.check(d)"),
    "impute": ("rates", "impute {d} --no-report", "gi.impute(d)"),
    "impute with report": ("rates", "impute {d}", "gi.impute(d).report(out + '/r.html')"),
    "impute with exports": (
        "rates",
        "impute {d} --no-report --export xlsx --export netcdf",
        "f = gi.impute(d); f.export(out + '/f.xlsx'); f.save(out + '/f.nc')",
    ),
    "impute counts": ("counts", "impute {d} --no-report", "gi.impute(d)"),
    "impute studies": ("studies", "impute {d} --no-report", "gi.impute(d)"),
    "impute panel": ("panel", "impute {d} --no-report", "gi.impute(d)"),
    "validate": ("rates", "validate {d} --no-report", "gi.validate(d)"),
    "batch": (
        "diseases",
        "batch {d} --split disease --model random --no-report --workers 1",
        "gi.batch(d, out, split='disease', model='random', report=False, workers=1)",
    ),
    "records fill": (
        "records",
        "records fill {d} --method pmm --m 5",
        RECORDS + "list(gi.filling.make_imputer('pmm', m=5).fit(t).draws())",
    ),
    "records estimate": (
        "records",
        "records estimate {d} --outcome died",
        RECORDS + "gi.records.estimate(t, 'died')",
    ),
    "records predict": (
        "records",
        "records predict {d} --outcome died --new {d}",
        RECORDS + "gi.records.train(t, 'died').predict(t)",
    ),
}


def synthetic(kind, scale):
    rng, members = np.random.default_rng(scale), reference.members()
    level = rng.normal(2, 1, 14)[pd.factorize(members["who_subregion"])[0]] + rng.normal(
        0, 0.6, 194
    )
    if kind == "records":
        x = rng.normal(size=(500 * scale, 8)) @ rng.normal(size=(8, 8))
        table = (
            pd.DataFrame(x).add_prefix("x").assign(died=1.0 * (rng.logistic(size=len(x)) < x[:, 0]))
        )
        return table.mask(rng.random(table.shape) < 0.2).round(3)
    # Countries stop at 194, so rows per country grow instead where a table may have several.
    countries, repeats = {"rates": (18 * scale, 1), "counts": (18 * scale, 1)}.get(
        kind, (100, 2 * scale)
    )
    unit = np.repeat(rng.choice(194, countries, replace=False), repeats)
    position = np.tile(np.arange(repeats), countries)
    value = np.exp(level[unit] + rng.normal(0, 0.2, len(unit)))
    table = pd.DataFrame({"iso3": members.index[unit], "year": 2015, "value": value})
    if kind == "counts":
        return table.drop(columns="value").assign(cases=rng.poisson(value / 5), denominator=20_000)
    extra = {
        "studies": {"study": position // 2, "log_se": 0.1},
        "panel": {"year": 2015 - position},
        "diseases": {"disease": [f"d{k}" for k in position]},
    }
    return table.assign(**extra.get(kind, {}))


def default_runs(scratch):
    """The shipped real examples, against the cost of imports that no run can avoid."""
    floor = measure([sys.executable, "-c", "import pandas, scipy.linalg, scipy.special"], 5)[0]
    helping = measure([*GBDIMPUTE, "--help"], 5)[0]
    print(f"importing pandas and SciPy {floor:.2f} s; --help {helping:.2f} s")
    print("| example | `impute --no-report` | times the imports | the report adds |")
    print("|---|---|---|---|")
    for name, example in reference.EXAMPLES.items():
        line = [*GBDIMPUTE, "impute", reference.example(name), "--out", scratch / name]
        line += ["--per", example.per, "--denominator", example.denominator]
        bare, whole = measure([*line, "--no-report"], 3)[0], measure(line, 2)[0]
        print(f"| `{name}` | {bare:.1f} s | {bare / floor:.1f} | {whole - bare:.1f} s |")


def features(only, scratch):
    print("| feature | rows | command line | Python | peak memory |\n|---|---|---|---|---|")
    for name, (kind, command, code) in FEATURES.items():
        for scale in (1, 10) if only in name else ():
            table, path = synthetic(kind, scale), scratch / "data.csv"
            table.to_csv(path, index=False)
            line = [*GBDIMPUTE, *(word.format(d=path) for word in command.split()), "--out"]
            if scale == 1:
                measure([*line, tempfile.mkdtemp(dir=scratch)])
            ours = measure([*line, tempfile.mkdtemp(dir=scratch)])
            script = f"import sys, gbdimpute as gi; d, out = sys.argv[1:]; {code}"
            python = measure([sys.executable, "-c", script, path, tempfile.mkdtemp(dir=scratch)])
            seconds, memory = f"{ours[0]:.1f} s | {python[0]:.1f} s", max(ours[1], python[1])
            print(f"| {name} | {len(table):,} | {seconds} | {memory:.0f} MB |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="")
    parser.add_argument("--peers", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if not arguments.only:
            default_runs(Path(scratch))
        features(arguments.only, Path(scratch))
    if folder := arguments.peers:
        for script, *rest in (
            ["peers.py", folder],
            ["filling.py", "covariates"],
            ["filling.py", "peers", folder / "records" / "benchmark"],
            ["measurement.py", "smcfcs"],
            ["reading.py"],
            ["sampler.py", folder],
        ):
            subprocess.run([sys.executable, HERE / script, *rest], check=False)
