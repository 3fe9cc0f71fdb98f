"""What the values measure: their scale and whom they count, from the options and the file."""

import re

from gbdimpute.errors import InputError
from gbdimpute.inputs import Evidence, Source, subgroups
from gbdimpute.inputs.messages import quoted
from gbdimpute.models.links import Link
from gbdimpute.workflows.options import Options

_SHARE = re.compile(r"%|percent|per cent|\bpct|prct|proportion", re.IGNORECASE)


def link_for(evidence: Evidence, options: Options) -> tuple[Link, list[str]]:
    """The logit where asked for, or where the file says that its values are shares of a whole."""
    unit, words = evidence.stated or (None, "")
    if options.proportion is not None:
        return Link((options.per or 1.0) if options.proportion else None), []
    highest = evidence.rows[["value", "upper", "below"]].max(axis=None)
    if unit in (1, 100) and _SHARE.search(words) and highest <= unit:
        return Link(unit), [f"Values are modelled as proportions, going by {words}."]
    return Link(), []


def whom(evidence: Evidence) -> str | None:
    """`population`, `births` or `part` of the population, if the file says."""
    return subgroups.counted(evidence.stated[1]) if evidence.stated else None


def is_shipped(denominator: Source | None) -> bool:
    return isinstance(denominator, str) and denominator in ("population", "births")


def denominator_for(evidence: Evidence, options: Options) -> tuple[Source | None, list[str]]:
    """The user's choice, unless the file's own words contradict it; else what they say.

    None if the file or the label names a part of the population, whose size is not shipped.
    """
    unit, words = evidence.stated or (None, "")
    said, given = whom(evidence), options.denominator
    notes = []
    if unit and unit > 100 and options.per is None:
        notes.append(f"The file says per {unit:,.0f}. Give --per {unit:.0f} for case counts.")
    if given is not None and not is_shipped(given):
        return given, notes
    if said == "part" and given is not None and options.per is not None:
        raise InputError(
            f"The rate is for part of the population ({words}), so the whole would give wrong "
            "case counts. Give their numbers with --denominator FILE, or leave out --per."
        )
    part = evidence.part or subgroups.naming_a_part([options.label or ""])
    part = words if said == "part" else part and quoted(part)
    if part and said != "births" and given is None:
        return None, [
            *notes,
            f"There are no totals or case counts, as the rate is not the whole population's "
            f"({part}). Give the numbers that it applies to with --denominator FILE, or use "
            "everyone's all the same with --denominator population.",
        ]
    if said in ("population", "births") and given not in (None, said):
        raise InputError(f"--denominator {given} contradicts {words}. Give --denominator {said}.")
    if said == "births" and given is None:
        notes.append(f"Totals are per births, going by {words}.")
    return given or ("births" if said == "births" else "population"), notes
