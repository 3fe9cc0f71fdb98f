import pandas as pd
import pytest

from gbdimpute.errors import InputError
from gbdimpute.inputs import Reading, read_unit_list, read_units

DISTRICTS = """code,district,province,zone,population
KEN,Kenema,East,A,600
BO,Bo,South,A,570
GA,Gbangba,south,A,30
D4,Port Loko,North,B,610
D5,Kambia,North,B,340
"""


def test_unknown_names_are_all_refused_with_suggestions(refusal):
    message = refusal("country,value\nKorea,1\nNiger State,2\nNigerria,3\nNiger,4\n")
    korea, state, typo = message.splitlines()
    assert "row 2" in korea and "--name Korea=KOR or --name Korea=PRK" in korea
    assert "row 3" in state and '--name "Niger State=ignore"' in state
    assert "Did you mean Nigeria (NGA)" in typo


def test_overrides(values, refusal):
    text = "country,value\nKorea,1\nNiger State,2\n"
    assert values(text, names={"korea": "KOR", "Niger State": "ignore"}) == {"KOR": 1}
    assert "is not known" in refusal(text, names={"Korea": "XYZ"})


def test_aggregates_and_non_members_are_counted(read):
    evidence = read("country,value\nWorld,1\nSouthern Africa,2\nKosovo,3\nHong Kong,4\nChina,5\n")
    assert evidence.rows["iso3"].tolist() == ["CHN"]
    assert evidence.ledger["status"].tolist() == ["set aside"] * 4 + ["used"]
    assert evidence.summary() == (
        "rates.csv: 1 of 5 rows used, from 1 country; 4 set aside: 2 an aggregate; "
        "2 not a WHO Member State."
    )


def test_na_is_namibia_only_where_it_can_be(values, refusal):
    assert values("country,value\nNA,1.2\nKE,NA\n") == {"NAM": 1.2}
    assert "--name NA=NAM" in refusal("iso3,value\nNA,1.2\nKEN,3\n")
    assert "--name NA=NAM" in refusal("country,value\nNA,1.2\nNamibia,3\n")
    assert values("iso3,country,value\nNA,Kosovo,1\nKEN,Kenya,3\n") == {"KEN": 3}


def test_congo_beside_the_republic_is_doubted(refusal):
    assert "may not mean Congo" in refusal('country,value\nCongo,1\n"Congo, Rep.",2\n')


def test_a_code_and_a_name_must_agree(refusal, values):
    assert "different places" in refusal("iso3,country,value\nNER,Nigeria,1\n")
    assert "different places" in refusal("iso3,country,value\nCHN,Hong Kong,1\n")
    assert values("iso3,country,value\n,Peru,1\nKEN,Kenia Rep,2\n") == {"PER": 1, "KEN": 2}


def test_a_publishers_own_numbers_are_not_m49(values):
    assert values("Country Code,Country,Value\n4,Algeria,1\n") == {"DZA": 1}
    assert values("country,value\n004,1\n") == {"AFG": 1}


def test_a_study_site_is_not_a_country(values):
    text = "country,location,value\nUSA,Georgia,1\nKenya,Kisumu,2\nPeru,Lima,3\n"
    assert values(text) == {"USA": 1, "KEN": 2, "PER": 3}
    assert values("country,location,value\nUSA,Georgia,1\n", columns={"country": "country"})


def test_a_value_needs_a_country(refusal):
    assert "row 3: a value without a country" in refusal("iso3,value\nKEN,1\n,2\n")


def test_own_units(save, values, refusal):
    units = read_units(save(DISTRICTS, "units.csv"))
    assert (units.hierarchy, units.is_who) == (("zone", "province"), False)
    assert units.table.loc["GA"].tolist() == ["Gbangba", "South", "A", 30]
    assert values("district,value\nkenema,1\nGA,2\nTotal,3\n", units=units) == {"KEN": 1, "GA": 2}
    assert values("district,value\nKenya,1\nBo,2\n", units=units) == {"BO": 2}
    assert "Did you mean Kambia (D5)" in refusal("district,value\nKambya,1\n", units=units)
    assert "unknown unit" in refusal("code,value\nPE,1\n", units=units)


def test_own_territories_keep_their_other_names(values):
    units = read_units(pd.DataFrame({"iso3": ["HKG", "PRI", "KEN"]}))
    text = 'country,value\n"Hong Kong SAR, China",1\nPorto Rico,2\nPeru,3\n'
    assert values(text, units=units) == {"HKG": 1, "PRI": 2}
    assert units.hierarchy == ()


def test_faulty_units(save):
    with pytest.raises(InputError, match=r"(?s)rows 5, 7.*repeated.*row 7.*is empty"):
        read_units(save(DISTRICTS + "D4,Tonko,,B,1\n"))


def test_own_groups(who):
    groups = pd.DataFrame({"country": who.table["country"], "belt": who.table["latitude"] // 30})
    groups = groups.reset_index(drop=True)
    units = read_units(groups=groups)
    assert units.table.loc["NOR", "belt"] == "2"
    assert (units.groupings[-1], units.hierarchy) == ("belt", who.hierarchy)
    with pytest.raises(InputError, match="no group for AFG"):
        read_units(groups=groups[1:])
    with pytest.raises(InputError, match="in two groups"):
        read_units(groups=pd.concat([groups, groups[:1].assign(belt=9)]))


def test_lists(who, save, workbook):
    for source in (
        "Korea, Rep., Iceland,NZ, isl",
        ["Korea, Rep.", "ISL", "New Zealand"],
        save("Korea, Rep.\nIceland\n\nNZL\n", "a.txt"),
        str(save('country\n"Korea, Rep."\nIceland\nNZL\n', "b.csv")),
        save("iso3,disease_free\nKOR,yes\nKEN,no\nISL,yes\nNZL,yes\n", "c.csv"),
        workbook(List=[["KOR"], ["ISL"], ["NZL"]]),
        pd.DataFrame({"iso3": ["KOR", "ISL", "NZL"]}),
    ):
        assert read_unit_list(source, who) == ["KOR", "ISL", "NZL"]
    assert read_unit_list("Korea", who, reading=Reading(names={"Korea": "PRK"})) == ["PRK"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("Korea", "ambiguous"), ("Europe", "an aggregate"), ("free.csv", "no such file")],
)
def test_faulty_lists(who, text, cause):
    with pytest.raises(InputError, match=cause):
        read_unit_list(text, who)


def test_a_mistyped_district_is_not_taken_for_an_aggregate(refusal, save):
    units = read_units(save("name\nNorthern Region\nVolta Region\n", "units.csv"))
    text = "name,value\nNothern Region,1\nVolta Region,2\n"
    assert "Did you mean Northern Region" in refusal(text, units=units)
