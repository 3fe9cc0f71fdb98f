"""How the run went and what went into it: diagnostics, priors, decisions and the ledger."""

from typing import Any

import pandas as pd

from gbdimpute.inputs.ledger import row_counts
from gbdimpute.models.priors import SHARE_DF, SHARE_SCALE
from gbdimpute.outputs.check import Validation
from gbdimpute.outputs.fit import Fit
from gbdimpute.outputs.report.blocks import Block, Cell, Text, counts, estimates, table
from gbdimpute.outputs.report.terms import term_text
from gbdimpute.outputs.wording import capitalised, file_text, list_text, setting_text

SHARE_PRIOR = (
    "share(w) is half-normal with scale w times s, where s² is common to those terms and "
    f"inverse-gamma({SHARE_DF / 2:g}, {SHARE_DF * SHARE_SCALE**2 / 2:g})"
)
_DIAGNOSTICS = {
    "points": "Values of the standard deviations evaluated",
    "effective_points": "Effective number of those values",
    "monte_carlo_error": "Monte Carlo error, in predictive standard deviations",
    "r_hat": "Largest R-hat (near 1 when the chains agree)",
    "ess_bulk": "Smallest effective sample size, bulk",
    "ess_tail": "Smallest effective sample size, tails",
    "divergences": "Divergent steps (should be 0)",
}


def diagnostics(result: Fit | Validation) -> list[Block]:
    run = result.run
    notes = [note.removesuffix(".") + "." for note in run["notes"]]
    decisions = result.decisions[result.decisions["decision"] != "noted"]
    settings = {name: value for name, value in run["settings"].items() if value not in ({}, [])}
    files = {each["name"]: file_text(each["name"]) for each in run["inputs"]}
    versions = ", ".join(f"{name} {version}" for name, version in run["versions"].items())
    return [
        *(Text(note, "item") for note in notes),
        *(_of_model(result) if isinstance(result, Fit) else []),
        *table(
            f"Automatic decisions ({len(decisions):,})",
            {capitalised(name): decisions[name] for name in decisions},
            "All are in decisions.csv.",
            is_folded=True,
        ),
        *table(
            "Settings",
            {
                "Option": settings,
                "Value": [setting_text(each, files) for each in settings.values()],
            },
            f"Run with {versions}.",
            is_folded=True,
        ),
    ]


def ledger(result: Fit | Validation) -> list[Block]:
    """A count of all rows, and a list of those not used as they came, the set-aside first."""
    inputs = pd.DataFrame(result.run["inputs"], columns=["role", "name", "sha256"])
    rows = result.ledger.assign(rows=row_counts(result.ledger))
    tally = rows.groupby(["file", "status"], sort=False)["rows"].sum().reset_index()
    changed = rows[rows["status"] != "used"]
    changed = changed.sort_values("status", key=lambda status: status != "set aside", kind="stable")
    outcomes = list_text(
        f"{n:,} {status}" for status, n in rows.groupby("status")["rows"].sum()[::-1].items() if n
    )
    reasons = changed.groupby(["status", "reason"])["rows"].sum().nlargest(10).reset_index()
    reasons = reasons[reasons["rows"] > 0]
    return [
        Text(f"Every input row is accounted for: {outcomes}. The full list is ledger.csv."),
        *table(
            "Rows by file",
            {
                "File": map(file_text, tally["file"]),
                "Outcome": tally["status"].map(capitalised),
                "Rows": counts(tally["rows"]),
            },
        ),
        *table(
            "The most common reasons",
            {
                "Outcome": reasons["status"].map(capitalised),
                "Reason": reasons["reason"],
                "Rows": counts(reasons["rows"]),
            },
        ),
        *table(
            "Rows and columns set aside or converted",
            {
                "File": map(file_text, changed["file"]),
                "Row": changed["row"],
                "Label": changed["label"],
                "Outcome": changed["status"].map(capitalised),
                "Reason": changed["reason"],
            },
            is_folded=True,
        ),
        *table(
            "Fingerprints of the inputs",
            {
                "Role": inputs["role"],
                "File": map(file_text, inputs["name"]),
                "SHA-256": inputs["sha256"],
            },
            is_folded=True,
        ),
    ]


def _of_model(fit: Fit) -> list[Block]:
    run, rows = fit.run, fit.parameters
    if rows.empty:
        return []
    checks = run["diagnostics"]
    meanings = [
        "Standard deviation: " * name.startswith("sd_") + term_text(run, name.removeprefix("sd_"))
        for name in rows["parameter"]
    ]
    has_shares = rows["prior"].str.startswith("share").any()
    return table(
        f"How “{run['model']}” was computed",
        {
            "Item": [_DIAGNOSTICS.get(key, capitalised(key.replace("_", " "))) for key in checks],
            "Value": [Cell(_figure(v)) for v in checks.values()],
        },
    ) + table(
        "Parameters and priors",
        {
            "Parameter": [
                Cell(name, capitalised(meaning) * (meaning != name), is_number=False)
                for name, meaning in zip(rows["parameter"], meanings, strict=True)
            ],
            "Median and 95% interval": estimates(rows, ""),
            "Prior": rows["prior"],
        },
        f"On the {run['link']} scale, with covariates transformed and standardised."
        + f" The prior {SHARE_PRIOR}." * bool(has_shares),
    )


def _figure(value: Any) -> str:
    if not isinstance(value, int | float):
        return str(value)
    return f"{value:,.0f}" if value >= 100 else f"{value:.4g}"
