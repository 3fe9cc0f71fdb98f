"""Time and memory to read large and small files, beside pandas.read_csv.

    python benchmarks/reading.py [--megabytes 200]

The files are synthetic: a wide one laid out like the World Bank's bulk download, a long one like
FAO's, and a million patient records. Each reader runs in a fresh process (Linux only, for its
peak memory); the best CPU time of three is shown, imports of pandas excluded.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from gbdimpute.reference import members

MEASURE = """
import re, sys, time
import pandas as pd
path = sys.argv[1]
start = time.process_time()
{code}
seconds = time.process_time() - start
print(seconds, int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1e6)
"""
OURS = "from gbdimpute.inputs import *; "
READERS = {
    "pandas": "pd.read_csv(path)",
    "covariates": OURS + "read_covariates(path, read_units())",
    "one outcome": OURS
    + "read_evidence(path, read_units(), reading=Reading(where={'Indicator Code': 'SYN.7'}))",
    "evidence": OURS + "read_evidence(path, read_units())",
    "table": OURS + "read_table(path)",
}


def places() -> pd.DataFrame:
    table = members()["country"].reset_index()
    others = [("WLD", "World"), ("HKG", "Hong Kong SAR, China"), ("SSF", "Sub-Saharan Africa")]
    table = pd.concat([table, pd.DataFrame(others, columns=table.columns)], ignore_index=True)
    return table.set_axis(["Country Code", "Country Name"], axis=1)


def write_indicators(path: Path, megabytes: float, *, wide: bool) -> None:
    rng = np.random.default_rng(0)
    years = [str(year) for year in range(1960, 2024)]
    values = rng.lognormal(3, 2, (len(places()), len(years)))
    values[rng.random(values.shape) < 0.6] = np.nan
    block = places().assign(**{"Indicator Name": "NAME", "Indicator Code": "SYN.NUMBER"})
    block = block.join(pd.DataFrame(values, columns=years))
    if not wide:
        block = block.melt(list(block)[:4], var_name="Year", value_name="Value").dropna()
    header, rows = block.to_csv(index=False, float_format="%.15g").split("\n", 1)
    rows = rows.replace("NAME", "Synthetic indicator NUMBER (% of something else)")
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(header + "\n")
        for number in range(round(megabytes * 1e6 / len(rows))):
            file.write(rows.replace("NUMBER", str(number)))


def write_records(path: Path) -> None:
    rng = np.random.default_rng(0)
    size = 50_000
    columns = {f"x{i}": rng.normal(50, 10, size).round(2) for i in range(12)}
    columns |= {f"c{i}": rng.choice(["mild", "severe", "None"], size) for i in range(8)}
    block = pd.DataFrame(columns).mask(rng.random((size, 20)) < 0.1)
    header, rows = block.to_csv(index=False, na_rep="NA").split("\n", 1)
    path.write_text(header + "\n" + rows * 20, encoding="utf-8", newline="")


def measure(reader: str, path: Path) -> tuple[float, float]:
    command = [sys.executable, "-c", MEASURE.format(code=READERS[reader]), str(path)]
    runs = [subprocess.run(command, stdout=subprocess.PIPE, check=True) for _ in range(3)]
    return min((float(run.stdout.split()[0]), float(run.stdout.split()[1])) for run in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=float, default=200)
    megabytes = parser.parse_args().megabytes
    with tempfile.TemporaryDirectory() as folder:
        wide, long, records, small = (
            Path(folder, f"{name}.csv") for name in ("wide", "long", "records", "small")
        )
        write_indicators(wide, megabytes, wide=True)
        write_indicators(long, megabytes, wide=False)
        write_records(records)
        places()[["Country Name"]].assign(value=1.5).to_csv(small, index=False)
        print("file, MB, reader, CPU seconds, times pandas, peak GB")
        for path, readers in (
            (wide, ["covariates", "one outcome"]),
            (long, ["covariates", "one outcome"]),
            (records, ["table"]),
            (small, ["evidence"]),
        ):
            results = {reader: measure(reader, path) for reader in ("pandas", *readers)}
            for reader, (seconds, peak) in results.items():
                print(
                    f"{path.stem}, {path.stat().st_size / 1e6:.0f}, {reader}, {seconds:.3f}, "
                    f"{seconds / results['pandas'][0]:.2f}, {peak:.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
