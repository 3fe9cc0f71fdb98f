import pytest

from gbdimpute.reference import members, names


def codes(text):
    return [place.code for place in names.lookup(text)]


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("COD", "Congo, Dem. Rep.|D.R. Congo|ZAR|Zaire|République démocratique du Congo|180"),
        ("COG", "Congo, Rep.|Congo|Republic of the Congo|Congo (Brazzaville)"),
        ("PRK", "Korea DPR|Korea, Dem. People's Rep.|Nordkorea|North Korea"),
        ("KOR", "Korea, Rep.|Republic of Korea|Corée du Sud"),
        ("NER", "Niger|NE|Níger"),
        ("NGA", "Nigeria| NIGERIA |Нигерия|尼日利亚|نيجيريا|Nigéria"),
        ("GNQ", "Guinea Ecuatorial|Äquatorialguinea|Guiné Equatorial"),
        ("TUR", "Türkiye|Turkey|TÜRKİYE|Turquie"),
        ("SWZ", "Swaziland|Eswatini"),
        ("AFG", "004|4|'004|af|afg"),
        ("CIV", "Côte d’Ivoire|Cote d'Ivoire|Ivory Coast"),
        ("VCT", "St. Vincent & the Grenadines"),
        ("FSM", "Micronesia, Fed. Sts.|Micronesia (Federated States of)"),
        ("YEM", "Yemen, Rep."),
        ("NAM", "NA|Namibie"),
        ("AND", "AND|ADO"),
    ],
)
def test_spellings(code, spellings):
    for spelling in spellings.split("|"):
        assert codes(spelling) == [code], spelling


def test_every_member_is_found_by_its_name_and_codes():
    for code, row in members().iterrows():
        for text in (code, row["country"], row["iso2"], str(row["m49"])):
            assert names.lookup(text) == ((code, row["country"], "member"),)


@pytest.mark.parametrize("text", ["Niger State", "Nigerria", "N/A", "Guinea Bisau Republic", ""])
def test_near_matches_are_not_matches(text):
    assert codes(text) == []


def test_near_matches_are_suggested():
    assert names.near("Nigerria")[0] == "NGA"


def test_korea_has_both_candidates():
    assert codes("Korea") == ["KOR", "PRK"]


@pytest.mark.parametrize(
    ("kind", "spellings"),
    [
        ("aggregate", "World|Southern Africa|Afrique australe|Africa (WHO)|Low income|SSF|001"),
        ("non-member", "Kosovo|Hong Kong|Taiwan (Province of China)|Puerto Rico|Scotland"),
        ("former state", "Serbia and Montenegro|Sudan (former)|USSR|736"),
    ],
)
def test_other_places_are_never_members(kind, spellings):
    for spelling in spellings.split("|"):
        assert [place.kind for place in names.lookup(spelling)] == [kind], spelling


def test_the_shipped_names_are_folded_as_the_code_folds():
    keys = [row[0] for row in names._rows("names.csv")]
    assert [names.fold(key) for key in keys] == keys
