"""The 18 items of GATHER (Stevens et al. 2016, Lancet 388:e19), and who supplies each."""

from gbdimpute.outputs.check import Validation
from gbdimpute.outputs.fit import Fit
from gbdimpute.outputs.report.blocks import Block, table

# The item, what the run supplies, what the author adds, and the result that the first needs.
_ITEMS = (
    ("Indicator and population", "Unit, places and years", "Definition, ages and sexes", "fit"),
    ("Funding", "", "The sources of funding", ""),
    ("How the data were found", "", "The search, and how the data were obtained", ""),
    ("Inclusion and exclusion", "Rows set aside: Ledger", "Criteria applied before this run", ""),
    ("Data sources", "Files and row counts: Ledger", "Each source's reference and methods", ""),
    ("Biases in the data", "", "Under-reporting, and differences between sources", ""),
    ("Other inputs", "Their handling: Diagnostics", "Sources of covariates and denominators", ""),
    ("Inputs as a file", "evidence.csv", "Where it is published, with its sources", "fit"),
    ("Overview of the analysis", "Methods", "", "fit"),
    ("Steps of the analysis", "Methods and Diagnostics", "Earlier cleaning, and equations", "fit"),
    ("Choice of model", "Models compared", "", "check"),
    ("Performance and sensitivity", "Models compared, and Further checks", "", "check"),
    ("Sources of uncertainty", "Methods", "", "fit"),
    ("Access to the code", "Version and settings: run.json", "Where the code can be obtained", ""),
    ("Estimates as a file", "countries.csv and totals.csv", "Where they are published", "fit"),
    ("Uncertainty of the estimates", "95% intervals", "", "fit"),
    ("Interpretation", "", "Comparison with other evidence and earlier estimates", ""),
    ("Limitations", "Missing data, and Methods", "Limits of the data and assumptions", "fit"),
)


def checklist(fit: Fit | None, check: Validation | None) -> list[Block]:
    lacking = {
        "fit": "" if fit else "All of it: run gbdimpute impute",
        "check": "" if check else "All of it: run gbdimpute validate",
        "": "",
    }
    return table(
        "GATHER reporting checklist",
        {
            "Item": [f"{number}. {item[0]}" for number, item in enumerate(_ITEMS, 1)],
            "This run supplies": ["" if lacking[needs] else here for _, here, _, needs in _ITEMS],
            "The author must add": [lacking[needs] or rest for _, _, rest, needs in _ITEMS],
        },
        "After the Guidelines for Accurate and Transparent Health Estimates Reporting (Stevens et "
        "al. 2016, Lancet 388:e19).",
    )
