import pytest

from gbdimpute.errors import InputError
from gbdimpute.inputs import Reading, read_evidence, read_units


@pytest.fixture(scope="session")
def who():
    return read_units()


@pytest.fixture
def save(tmp_path):
    def save(text, name="rates.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.fixture
def read(save, who):
    """Read CSV text, or any other source, as an outcome."""

    def read(source, *, per=None, proportion=False, adjust=(), units=who, **choices):
        return read_evidence(
            save(source) if isinstance(source, str) else source,
            units,
            reading=Reading(**choices),
            per=per,
            proportion=proportion,
            adjust=adjust,
        )

    return read


@pytest.fixture
def values(read):
    def values(source, **options):
        rows = read(source, **options).rows
        assert rows["iso3"].is_unique
        return dict(zip(rows["iso3"], rows["value"], strict=True))

    return values


@pytest.fixture
def refusal(read):
    def refusal(source, **options):
        with pytest.raises(InputError) as caught:
            read(source, **options)
        return str(caught.value)

    return refusal


@pytest.fixture
def workbook(tmp_path):
    def workbook(merge=None, **sheets):
        import openpyxl

        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
            if merge:
                sheet.merge_cells(merge)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook
