"""Whom a rate is about, as far as its file says: everyone, births or a part of the population."""

import re
from collections.abc import Iterable

from gbdimpute.inputs import vocabulary
from gbdimpute.inputs.ledger import Account
from gbdimpute.inputs.selection import levels
from gbdimpute.inputs.vocabulary import words

_GROUPS = (
    r"wom[ae]n|men|(fe)?males?|child(ren)?|adults?|adolescents?|girls|boys|infants?|pregnan\w*"
    r"|newborns?|elderly|urban|rural"
)
_AGES = r"age[ds]? \d+|(under|over) ?(\d\d?|five)s?\b(?! 000)|year olds?|\d\d? \d\d? years"
_PER = re.compile(
    r"(0|0 ?k|thousand|million) ?(live |total )?((?P<births>births)"
    r"|(?P<population>population|people|persons|inhabitants)(?! age| under| over| at| living)"
    rf"|(?P<part>({_GROUPS}|cases|patients|population|people|persons)\b))"
)
_PART = re.compile(rf"\b(({_GROUPS}|at risk|age (standardi[sz]ed|adjusted))\b|{_AGES})")
_OPEN_AGES = re.compile(r"\b[1-9]\d ?\+")
_ALL_AGES = re.compile(r"0+( (99|1\d\d))?( years)?")
_FAMILIES = ("sex", "age", "age_start", "dim1", "dim2", "dim3", "residence")


def counted(label: str) -> str | None:
    """`population`, `births` or `part`, if the label's unit says whom it counts.

    >>> counted("Deaths per 1,000 live births"), counted("Cases per 1000 population at risk")
    ('births', 'part')
    """
    found = _PER.search(words(label))
    return next(filter(found.group, _PER.groupindex)) if found else None


def naming_a_part(labels: Iterable[str]) -> str | None:
    """The first label that names a sex, an age or another part of the population.

    >>> naming_a_part(["Tuberculosis", "Coverage among 1-year-olds (%)"])
    'Coverage among 1-year-olds (%)'
    """
    return next((x for x in labels if _PART.search(words(x)) or _OPEN_AGES.search(x)), None)


def breakdown(account: Account) -> list[str]:
    """The sex, age or residence to which all rows in use belong, if they are not everyone."""
    texts = []
    for family in _FAMILIES:
        column = vocabulary.first(account.table.cells, vocabulary.DIMENSIONS[family])
        found = levels(account.table, column, account.live) if column else []
        if len(found) != 1 or words(column or "").endswith(" id"):
            continue
        said = words(found[0])
        is_aged = family.startswith("age") and re.search(r"\d", said)
        is_sexed = family == "sex" and said in ("f", "m", "fmle", "mle")
        is_all = "both" in said or _ALL_AGES.fullmatch(said)
        if (is_aged or is_sexed or naming_a_part(found)) and not is_all:
            texts.append(f"age {found[0]}" if said.isdigit() else found[0])
    return texts
