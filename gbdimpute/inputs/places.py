"""Which unit each row is about. Nothing is guessed: a doubtful name is a fault."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError, listing
from gbdimpute.inputs import vocabulary
from gbdimpute.inputs.groups import combine, examples
from gbdimpute.inputs.ledger import Account
from gbdimpute.inputs.messages import at, option, quoted
from gbdimpute.inputs.reading import Reading
from gbdimpute.inputs.sources import Source, load_all
from gbdimpute.inputs.tables import Table, as_text
from gbdimpute.reference import names
from gbdimpute.reference.names import fold

# Each is one country's proper name, but also stands for another country, a region or a blank.
_DOUBTFUL = ("congo", "kongo", "micronesia", "na")
_GROUP = "an aggregate"


class Match(NamedTuple):
    """A unit's code, or why the row is set aside, or neither if the text is not known."""

    code: str = ""
    aside: str = ""
    candidates: tuple[str, ...] = ()
    is_override: bool = False


class Gazetteer:
    """Finds units by their own codes and names and, if they are countries, by any known one."""

    def __init__(
        self, display: pd.Series, overrides: Mapping[str, str], headers: Sequence[str], is_who: bool
    ) -> None:
        self.display = dict(zip(display.index.tolist(), display.tolist(), strict=True))
        self.headers, self.is_who = tuple(map(fold, headers)), is_who
        # The unit's code, by ISO3 code.
        self.countries = {c: c for c in self.display} if is_who else _as_countries(self.display)
        self.own: dict[str, list[str]] = {}
        for code, name in () if is_who else self.display.items():
            for key in {fold(code), fold(name)}:
                self.own.setdefault(key, []).append(code)
        self.overrides: dict[str, Match] = {}
        self.overrides = {fold(as_text(x)): self._chosen(x, code) for x, code in overrides.items()}

    def _chosen(self, spelling: str, target: str) -> Match:
        is_ignored = target.strip().casefold() == "ignore"
        match = Match(aside="ignored by --name") if is_ignored else self.match(target)
        if not match.code and not match.aside:
            given = option("name", f"{spelling}={target}")
            raise InputError(f"{given}: {quoted(target)} is not known. Give a code, or ignore.")
        return match._replace(is_override=True)

    def match(self, text: str) -> Match:
        key = fold(text)
        if key in self.overrides:
            return self.overrides[key]
        if text in self.display:
            return Match(text)
        if codes := self.own.get(key):
            return Match(codes[0]) if len(codes) == 1 else Match(candidates=tuple(codes))
        # To a list of districts, GA is a mistyped code rather than Gabon, and Nothern Region
        # is a mistyped name rather than a group of countries.
        places = names.lookup(text) if self.countries else names.by_name(text)
        if len(places) != 1:
            found = (self.countries.get(place.code) for place in places)
            return Match(candidates=tuple(filter(None, found)))
        place = places[0]
        if place.code in self.countries:
            return Match(self.countries[place.code])
        if place.kind in ("aggregate", "former state"):
            return Match(aside=_GROUP if place.kind == "aggregate" else "a former state")
        return Match(aside="not a WHO Member State" if self.is_who else "not among the units")

    def refusal(self, text: str) -> str:
        """Why a text is not accepted, and the --name options that would settle it."""
        codes = list(self.match(text).candidates)
        cause = "is ambiguous. It could be"
        padded = [code for code in self.display if code.lstrip("0") == text]
        if not codes and padded:
            codes, cause = padded, "may have lost its leading zeros in a spreadsheet. Did you mean"
        if not codes:
            near = names.near(text, None if self.countries else self.own)
            codes = [self.countries.get(code, code) for code in near]
            codes = [code for code in codes if code in self.display]
            cause = f"is an unknown {'country' if self.is_who else 'unit'}. Did you mean"
        if codes:
            known = " or ".join(f"{self.display[code]} ({code})" for code in codes)
            cause += f" {known}{'?' if cause.endswith('mean') else '.'}"
        cause = cause.removesuffix(" Did you mean")
        return f"{quoted(text)} {cause} Correct it, or give {_remedies(text, codes or ['CODE'])}"

    def load(self, source: Source, reading: Reading, *, is_data: bool = False) -> list[Table]:
        """A source's tables. The sheet and columns that the user chose are the data's alone."""
        known = {*vocabulary.PLACES, *vocabulary.PERHAPS_PLACES, *self.headers}
        if is_data:
            known.update(fold(name) for name in reading.columns.values() if name)
        tables = load_all(
            source,
            sheet=reading.sheet if is_data else None,
            decimal=reading.decimal,
            is_header=lambda row: any(fold(cell) in known for cell in row),
        )
        if is_data or not reading.decimal:
            return tables
        # --decimal was meant for the data, so another file's own evidence comes first.
        return [replace(table, decimal=table.proven_mark or table.decimal) for table in tables]

    def columns(self, table: Table) -> list[str]:
        """The columns that name the rows' units."""
        cells = table.cells
        sure = vocabulary.among(cells, self.headers)
        sure = sure or vocabulary.among(cells, vocabulary.PLACES if self.countries else ["iso3"])
        if not self.countries:
            sure += [c for c in vocabulary.among(cells, ["country"]) if self._share(table, c, True)]
        perhaps = vocabulary.among(cells, vocabulary.PERHAPS_PLACES)
        perhaps = [name for name in perhaps if not table.is_numeric(name)]
        found = sure + [name for name in perhaps if self._share(table, name) >= 0.5]
        # FAO and IHME number countries in their own ways, which look like M49.
        worded = [
            name
            for name in dict.fromkeys(found)
            if fold(name) in (*vocabulary.NUMERIC_CODES, *self.headers)
            or not table.is_numeric(name)
        ]
        if found:
            return worded or found[:1]
        shares = {name: self._share(table, name) for name in cells if not table.is_numeric(name)}
        best = max(shares, key=shares.__getitem__, default=None)
        if best is not None and shares[best] >= 0.5:
            if self.match(best).code and best.casefold() not in ("id", "no", "co"):
                raise InputError(
                    f"{at(table.file, [table.rows[0] - 1])}: the table starts with data "
                    f"({quoted(best)}). Add a row of column names, such as iso3,value."
                )
            return [best]
        if fallback := perhaps or vocabulary.among(cells, ["code", "country"]):
            return fallback[:1]
        raise InputError(
            f"{table.file}: no column names the countries. Call one of "
            f"{listing(map(quoted, cells), 20)} iso3 or country, or give --column country=NAME."
        )

    def _share(self, table: Table, name: str, of_units: bool = False) -> float:
        texts = [text for text in table.distinct(name)[1] if text][:500]
        matches = [self.match(text) for text in texts]
        hits = sum(bool(match.code or (match.aside and not of_units)) for match in matches)
        return hits / max(len(matches), 1)

    def locate(self, account: Account, columns: Sequence[str]) -> None:
        """Give each row its label and code, set non-members aside, and note unknown names."""
        table = account.table
        distinct = [table.distinct(name) for name in columns]
        group = combine(*(codes for codes, _ in distinct))
        spelled = [tuple(texts[codes[i]] for codes, texts in distinct) for i in examples(group)]
        doubts = [
            self._doubts(name, texts) for name, (_, texts) in zip(columns, distinct, strict=True)
        ]
        results = [self._settle(cells, doubts) for cells in spelled]
        labels = [" / ".join(dict.fromkeys(filter(None, cells))) for cells in spelled]
        account.name_rows(group, labels, [match.code for match, _ in results])

        if level := vocabulary.first(table.cells, vocabulary.LEVELS):
            account.set_aside(table.test(level, vocabulary.GROUP_LEVEL.search), _GROUP)
            is_part = table.test(level, lambda text: fold(text) == "subnational")
            account.convert(is_part, "a sub-national study, used for its country")
        reasons = np.array([match.aside for match, _ in results], dtype=object)
        for why in sorted(set(reasons) - {""}):
            account.set_aside((reasons == why)[group], why)
        if "" in labels and (unnamed := (account.labels == "")[group] & account.live).any():
            for name in (name for name in table.cells if not table.is_numeric(name)):
                is_group = table.test(name, lambda text: self.match(text).aside == _GROUP)
                account.set_aside(unnamed & is_group, _GROUP)
        is_failed = np.array([fault is not None for _, fault in results])
        if is_failed.any():
            failed = pd.unique(group[is_failed[group] & account.live])
            for i in failed[:30]:
                account.fault(group == i, results[i][1] or self._unknown(spelled[i]))
            account.fault(np.isin(group, failed[30:]), "more names that are not known.")
            account.set_aside(is_failed[group], "not known")

    def _unknown(self, cells: Sequence[str]) -> str:
        texts = sorted(filter(None, cells), key=len)
        if not texts:
            return "a value without a country. Fill in the country on every row."
        return self.refusal(texts[-1])

    def _doubts(self, column: str, texts: np.ndarray) -> dict[str, str]:
        """Spellings that the rest of their column casts doubt on, with the code they would get."""
        doubts = {}
        for text in texts:
            if fold(text) in _DOUBTFUL and not (match := self.match(text)).is_override:
                rest = [other for other in texts if other and fold(other) != fold(text)]
                is_blank = fold(text) == "na" and (
                    text.upper() != "NA"
                    or ("3" in column and bool(rest) and all(len(other) != 2 for other in rest))
                )
                if match.code and (is_blank or match.code in {self.match(t).code for t in rest}):
                    doubts[text] = match.code
        return doubts

    def _settle(
        self, cells: Sequence[str], doubts: Sequence[Mapping[str, str]]
    ) -> tuple[Match, str | None]:
        """What a row's code and name say together, and the fault if any ("" for unknown)."""
        found = {text: self.match(text) for text in cells if text}
        if chosen := [match for match in found.values() if match.is_override]:
            return chosen[0], None
        doubted = {
            text: doubt[text] for text, doubt in zip(cells, doubts, strict=True) if text in doubt
        }
        known = {t: m for t, m in found.items() if (m.code or m.aside) and t not in doubted}
        codes = {match.code for match in known.values()}
        # A lone Congo beside COD, or NA beside Kosovo, gives way to the other column.
        if len(codes) > 1:
            known = {t: m for t, m in known.items() if fold(t) not in _DOUBTFUL}
            codes = {match.code for match in known.values()}
        if len(codes) == 1:
            return next(iter(known.values())), None
        if codes:
            # FAO's 159 is China with Hong Kong and Taiwan; 736 is Sudan before 2011.
            for text, match in known.items():
                if match.aside and text.lstrip("'").isdigit():
                    return match, None
            name = max(known, key=len)
            both, remedies = " and ".join(map(quoted, known)), _remedies(name, sorted(codes - {""}))
            return Match(), f"{both} are different places. Correct one, or give {remedies}"
        for text, code in doubted.items():
            return Match(), (
                f"{quoted(text)} may not mean {self.display[code]} here, to judge by the other "
                f"rows. Give {_remedies(text, [code, 'CODE'])}"
            )
        if any(text.startswith("OWID_") for text in found):
            return Match(aside=_GROUP), None
        return Match(), ""


def _remedies(text: str, codes: Sequence[str]) -> str:
    return " or ".join(option("name", f"{text}={code}") for code in [*codes, "ignore"])


def _as_countries(display: Mapping[str, str]) -> dict[str, str]:
    """The units by ISO3 code if they are countries and territories, else nothing."""
    countries = {}
    for code, name in display.items():
        by_code, by_name = names.lookup(code), names.lookup(name)
        # A district numbered 4 is not Afghanistan, nor is Kenema, coded KEN, Kenya.
        agrees = len(by_code) == 1 and by_name == by_code and not name.isdigit()
        if agrees and by_code[0].kind != "aggregate":
            countries[by_code[0].code] = code
    if len(countries) < 0.8 * len(display):
        return {}
    return {c: c for c in display if (place := names.by_code(c)) and place.code == c} | countries
