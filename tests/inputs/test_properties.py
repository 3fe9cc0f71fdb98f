"""Seeded properties of every reader, on synthetic tables. FUZZ_ROUNDS=1000 makes a long run."""

import csv
import datetime
import io
import os
import random
import zipfile

import pandas as pd
import pytest
import xlsxwriter

from gbdimpute import inputs, reference
from gbdimpute.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 5))
FORMATS = ("csv", "csv", "csv", "xlsx", "parquet")
MEMBERS = reference.members().loc[["KEN", "NAM", "COD", "COG", "CIV", "NER", "NGA", "KOR", "TUR"]]
UNITS = inputs.read_units(MEMBERS["country"].reset_index())
ODD = [
    *("", " ", "NA", "None", "nan", "-", "..", "0", "-1", "007", "1,5", "1,234", "1.234", "1 2"),
    *("1e308", "1e-320", "1e999", "9" * 400, "inf", "<0.1", "<0", ">5", "12%", "5 [9-1]", "٣", "²"),
    *("2005", "2003-2007", "2010-2001", "2005-03-01", "Total", "World", "Korea", "Peru", "999"),
    *("iso3", "value", "year", "lower", "se", "cases", "per", "sex", "p100", "95% CI", "2010"),
    *("#DIV/0!", "=1+1", '"', "a\nb", "a,b;c", "\ufeff", "\u200b", "x" * 300, "per 1" + "0" * 400),
    *(True, 1e308, -0.0, 2**70, datetime.date(2005, 1, 1), datetime.time(1, 30)),
]


def by_country(frame):
    return {code: sorted(map(repr, rows.to_numpy())) for code, rows in frame.groupby("iso3")}


def rates(path):
    found = inputs.read_evidence(path, UNITS, per=1000)
    return by_country(found.rows.drop(columns="row"))


def records(path):
    table = inputs.read_table(path).astype(str).replace(r"\.0$", "", regex=True)
    table = table.sort_index(axis=1)
    return by_country(table) if "iso3" in table else {}


def groups(path):
    table = inputs.read_units(UNITS.table.reset_index(), groups=path).table
    return by_country(table.sort_index(axis=1).reset_index())


def units(path):
    return by_country(inputs.read_units(path).table.sort_index(axis=1).reset_index())


def covariates(path):
    return by_country(inputs.read_covariates(path, UNITS)[0])


# Each reader gives what it found by country, from the cells that follow the country in row i.
READERS = {
    "rates": (rates, lambda i: {"year": 2000 + i, "value": i + 1.5, "lower": 1, "upper": 20}),
    "counts": (rates, lambda i: {"cases": i, "denominator": 900 + i, "study": f"Study {i}"}),
    "wide": (rates, lambda i: {"2005": i + 1.5, "2010": i + 2.25}),
    "covariates": (covariates, lambda i: {"year": 2005, "rain": i + 0.5, "heat": -i}),
    "indicators": (covariates, lambda i: {"indicator": "AB"[i % 2], "year": 2005, "value": i}),
    "denominators": (
        lambda path: by_country(inputs.read_denominators(path, UNITS)[0]),
        lambda i: {"year": 2005, "population": 5000 + i, "area": i + 0.5},
    ),
    "groups": (groups, lambda i: {"zone": f"Zone {i % 3}", "side": "NS"[i % 2]}),
    "list": (
        lambda path: dict.fromkeys(inputs.read_unit_list(path, UNITS), True),
        lambda i: {"disease_free": "yes" if i % 3 else "no"},
    ),
    "units": (units, lambda i: {"name": f"Unit {i}", "zone": "NS"[i % 2], "lat": i + 0.5}),
    "records": (records, lambda i: {"age": 30.5 + i, "end": "Died" if i % 3 else "Alive"}),
}


def table_for(name):
    cells = READERS[name][1]
    return [
        ["iso3", *cells(0)],
        *([code, *cells(i).values()] for i, code in enumerate(MEMBERS.index)),
    ]


def saved(rows, folder, kind, rng):
    path = folder / f"synthetic.{kind}"
    if kind == "xlsx":
        options = {"strings_to_formulas": False, "default_date_format": "yyyy-mm-dd"}
        with xlsxwriter.Workbook(path, options | {"in_memory": True}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    elif kind == "parquet":
        frame = pd.DataFrame(
            [dict(enumerate(row)) for row in rows[1:]], columns=range(len(rows[0]))
        )
        frame = frame.astype({i: "string" for i in frame if frame[i].dtype == object})
        frame.columns = [
            f"{x}{i}" if x in rows[0][:i] or str(x) in map(str, rows[0][:i]) else str(x)
            for i, x in enumerate(rows[0])
        ]
        frame.to_parquet(path)
    else:
        text = io.StringIO()
        ending, quoting = rng.choice(["\n", "\r\n"]), rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        style = {"delimiter": rng.choice(",;\t|"), "lineterminator": ending, "quoting": quoting}
        csv.writer(text, **style).writerows(rows)
        path.write_bytes(text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig"])))
    return path


def attempt(name, path):
    """The reader's result, or None for a refusal. Any other exception fails the test."""
    try:
        return READERS[name][0](path)
    except InputError:
        return None


def rounds(name, folder):
    """The clean table's result, with a generator and a copy of the table for each round."""
    clean = READERS[name][0](saved(table_for(name), folder, "csv", random.Random(0)))
    assert len(clean) >= 6
    return ((clean, random.Random(f"{name} {seed}"), table_for(name)) for seed in range(ROUNDS))


@pytest.mark.parametrize("name", READERS)
def test_order_spelling_and_format_change_nothing(name, tmp_path):
    for clean, rng, (header, *rows) in rounds(name, tmp_path):
        for row in rows if name not in ("units", "records") else ():
            country = MEMBERS.loc[row[0]]
            spelling = rng.choice([row[0], country["country"], country["iso2"]])
            row[0] = rng.choice([str.upper, str.title, " {} ".format])(spelling)
            header[0] = "country"
        rng.shuffle(rows)
        order = rng.sample(range(len(header)), len(header))
        rows = [[row[i] for i in order] for row in (header, *rows)]
        if (kind := rng.choice(FORMATS)) != "parquet":
            rows.insert(rng.randrange(1, len(rows)), [])
            rows[:0] = rng.choice([[], [["Synthetic figures, by country"], []]])
            rows += rng.choice([[], [[], ["Source: made up, for a test"], ["Note: a, b"]]])
        assert READERS[name][0](saved(rows, tmp_path, kind, rng)) == clean, rows


@pytest.mark.parametrize("name", READERS)
def test_an_odd_cell_is_refused_or_leaves_the_other_rows_alone(name, tmp_path):
    for clean, rng, rows in rounds(name, tmp_path):
        row = rng.choice(rows[1:])
        others = {code: found for code, found in clean.items() if code != row[0]}
        row[rng.randrange(len(row))] = rng.choice(ODD)
        found = attempt(name, saved(rows, tmp_path, rng.choice(FORMATS), rng))
        assert found is None or {code: found.get(code) for code in others} == others, row


@pytest.mark.parametrize("name", READERS)
def test_a_mangled_table_gives_a_result_or_a_refusal(name, tmp_path):
    for _, rng, rows in rounds(name, tmp_path):
        for _ in range(rng.randint(1, 6)):
            i, j = rng.randrange(len(rows)), rng.randrange(len(rows[0]) + 1)
            match rng.randrange(6):
                case 0 | 1:
                    rng.choice([rows[0], rows[i]])[j : j + 1] = [rng.choice(ODD)]
                case 2:
                    rows.insert(i, rng.choice([[*rows[i]], rng.choices(ODD, k=j)]))
                case 3:
                    rows = rows[: i + 1] if j else rows[i:]
                case 4:
                    cells = rng.choices(ODD, k=rng.choice([1, 3]))
                    rows = [[*row[:j], rng.choice(cells), *row[j:]] for row in rows]
                    rows[0][min(j, len(rows[0]) - 1)] = rng.choice(ODD)
                case 5:
                    rows = [row[:j] + row[j + 1 :] for row in rows]
        found = attempt(name, saved(rows, tmp_path, rng.choice(FORMATS), rng))
        assert found is None or isinstance(found, dict)


def damaged(content, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(content) + 1)
        new = rng.choice([b"", b'"', b"\n", b"\r", b",", b"9", b"\0", b"\x1a", rng.randbytes(1)])
        content = content[:at] + new + content[at + rng.choice([0, 1, 1, 1, 20, 10_000]) :]
    return content


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_gives_a_result_or_a_refusal(name, tmp_path):
    for _, rng, rows in rounds(name, tmp_path):
        path = saved(rows, tmp_path, rng.choice(FORMATS), rng)
        if path.suffix == ".xlsx" and rng.random() < 0.7:
            with (
                zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old,
                zipfile.ZipFile(path, "w") as new,
            ):
                part = rng.choice(["sheet1", "sheet1", "sharedStrings", "styles", "workbook.xml"])
                for member in old.namelist():
                    content = old.read(member)
                    new.writestr(member, damaged(content, rng) if part in member else content)
        else:
            path.write_bytes(damaged(path.read_bytes(), rng))
        if rng.random() < 0.1:
            path = path.replace(path.with_suffix(rng.choice([".zip", ".csv", ".xls", ".dta"])))
        found = attempt(name, path)
        assert found is None or isinstance(found, dict)
