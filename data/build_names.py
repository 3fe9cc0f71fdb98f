"""The tables of country codes and names.

Names come from the UN's lists, through OCHA, and from Unicode CLDR. The lists below add other
publishers' spellings, former names and aggregates; they are model-written.
"""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator

import pandas as pd
from build_members import members
from packages import all_territories, fetch

from gbdimpute.reference.names import fold

LOCALES = ("en", "en_GB", "fr", "es", "es_419", "ru", "zh", "zh_Hant", "ar", "pt", "pt_PT", "de")
UN_NAMES = r"Term$|Short|Formal|^M49 "
ARTICLE = r"\s*\((?:the|les?|la|l'|el|los|las)\)|^(?:les?|la|el|los|las) |^l'"

SPELLINGS = """
ARE: U.A.E.; Emirates
ATG: Antigua
BEN: Dahomey
BFA: Upper Volta; Burkina
BIH: Bosnia
BLR: Byelorussia; Belorussia; Weißrussland
BLZ: British Honduras
BRN: Brunei
CAF: Centrafrique
CHN: China, mainland; Mainland China; China, People's Rep. of; PR China
CIV: Ivory Coast; Elfenbeinküste; Costa de Marfil; Costa do Marfim
COD: DRC; RDC; Zaire; Congo DR; RD Congo; DR Kongo; Congo-Kinshasa; Democratic Republic Congo
COD: Demokratische Republik Kongo; República Democrática do Congo; Dem. Congo; Rép. dém. du Congo
COG: Congo, Rep.; Congo Republic; Congo-Brazzaville; Republik Kongo; Kongo; République du Congo
COG: República del Congo; República do Congo
CPV: Cape Verde; Kap Verde
CZE: Czech Republic; République tchèque; República Checa; Tschechische Republik
EGY: Egypt, Arab Rep.
FSM: Micronesia, Fed. Sts.; Micronesia (country); Micronesia, FS
GBR: Great Britain; Britain; U.K.; Großbritannien; United Kingdom of Great Britain & N. Ireland
IRL: Republic of Ireland; Eire
IRN: Iran, Islamic Rep.; IR Iran
KGZ: Kyrgyz Republic; Kirghizia
KHM: Kampuchea
KNA: St. Kitts; Saint Christopher and Nevis
KOR: Korea, Rep.; Korea, South; S. Korea; Republik Korea
LAO: Lao; Lao P.D.R.; Laos PDR
LBY: Libyan Arab Jamahiriya
LKA: Ceylon
MDA: Moldavia; Moldau; Moldawien
MKD: Macedonia; Macedonia, FYR; FYR Macedonia; TFYR Macedonia; FYROM; Mazedonien; Macédoine
MKD: The former Yugoslav Republic of Macedonia; Macedonia, the former Yugoslav Republic of
MMR: Burma; Birmanie; Birma; Burma (Myanmar)
NLD: Holland; Netherlands (Kingdom of the)
NRU: Republic of Nauru
PRK: Korea DPR; DPR Korea; Korea, North; N. Korea; Korea, Dem. People's Rep.; Korea, Dem. Rep.
RUS: Russian Fed.; Russische Föderation; Federação Russa
SVK: Slovak Republic
SWZ: Swaziland; Swasiland; Suazilandia; Swazilandia; Свазиленд; 斯威士兰
SWZ: Eswatini (Swaziland)
TLS: East Timor; Osttimor
TUR: Türkiye, Republic of; Turkey; Turkiye; Türkei
TZA: Tanzania, United Rep.; UR Tanzania
USA: Estados Unidos da América; U.S.; U.S.A.; EE. UU.; Vereinigte Staaten von Amerika
VCT: St. Vincent
VEN: Venezuela, RB
VNM: Vietnam
YEM: Yemen, Rep.
SOM: Somalia, Fed. Rep.
STP: São Tomé
PRI: Puerto Rico (US)
ZWE: Southern Rhodesia
BES: Bonaire; Caribbean Netherlands
FLK: Falkland Islands; Falkland Islands (Malvinas)
FRO: Faeroe Islands
HKG: Hong Kong SAR, China; China, Hong Kong SAR; Hong Kong SAR; Hong Kong, China
HKG: Hong Kong Special Administrative Region of China
MAC: Macau; Macao SAR, China; China, Macao SAR; Macao SAR; Macao, China
MAC: Macao Special Administrative Region of China
MAF: Saint Martin
PSE: Palestine; West Bank and Gaza; West Bank and Gaza Strip; West Bank; Gaza Strip
PSE: occupied Palestinian territory, including east Jerusalem
SXM: Sint Maarten
TWN: Taiwan; Taiwan, China; Chinese Taipei; China, Taiwan Province of
VAT: Vatican
VIR: Virgin Islands; US Virgin Islands
XKX: Kosovo (under UNSC res. 1244)
XKX: Kosovo (in accordance with UN Security Council resolution 1244 (1999))
"""
AMBIGUOUS = {
    "KOR PRK": "Korea; Corée; Corea; Coreia; Корея; كوريا",
    "USA *": "America",
}
OTHER_CODES = """
AND: ADO
BEN: DHY
BFA: HVO
COD: ZAR; ZR
GBR: UK
GRC: EL
IMN: IMY
MMR: BUR
PSE: WBG
ROU: ROM
TLS: TMP; TP
VUT: NHB
XKX: KSV; XKO; XKK; UNK; OWID_KOS; 412
ZWE: RHO
CHI: JG; 830
ANT: 530
"""
# code, its other codes: names
FORMER = """
SCG 891: Serbia and Montenegro; Serbia and Montenegro (former)
YUG YU 890 OWID_YGS: Yugoslavia; Yugoslav SFR
SUN SU 810 OWID_USS: USSR; Soviet Union
CSK 200 OWID_CZS: Czechoslovakia
DDR 278 OWID_GDR: East Germany; German Democratic Republic
280 OWID_GFR: West Germany
YMD 720 OWID_YPR: South Yemen; Democratic Yemen; Yemen People's Republic
886 OWID_YAR: North Yemen; Yemen Arab Republic
736 SDN736 SDF: Sudan (former); Former Sudan; Sudan (until 2011)
230: Ethiopia PDR; Ethiopia (former)
058: Belgium-Luxembourg
582: Pacific Islands Trust Territory
"""
PARTS = """
GB-ENG: England; England and Wales
GB-SCT: Scotland
GB-WLS: Wales
GB-NIR: Northern Ireland
TZ-ZAN: Zanzibar
OWID_CYN: Northern Cyprus
OWID_SML: Somaliland
"""
AGGREGATE_CODES = """
AFE AFW ARB CEB CSS EAP EAR EAS ECA ECS EMU EUU FCS HIC HPC IBD IBT IDA IDB IDX INX LAC LCN LDC
LIC LMC LMY LTE MEA MIC MNA NAC NOC OEC OED OSS PRE PSS PST SAS SSA SSF SST TEA TEC TLA TMN TSA
TSS UMC WLD 1A 1W 4E 7E 8S B8 EU F1 OE S1 S2 S3 S4 T2 T3 T4 T5 T6 T7 V1 V2 V3 V4 XC XD XE XF XG
XH XI XJ XL XM XN XO XP XQ XT XU XY Z4 Z7 ZF ZG ZH ZI ZJ ZQ ZT AFR AMR EMR EUR SEA SEAR WPR AFRO
AMRO EMRO EURO SEARO WPRO PAHO OWID_WRL 097 159 199 432 722 900
"""
AGGREGATES = """
Global; Total; Grand total; All; Overall; Worldwide; World total; Average; Mean; Median; National
Rest of the world; Eastern Mediterranean; South-East Asia; Western Pacific; Arab World; Euro area
Africa Eastern and Southern; Africa Western and Central; Eastern and Southern Africa
West and Central Africa; Western and Central Africa; Central Africa; East Africa; West Africa
North Africa; Central Europe and the Baltics; East Asia & Pacific; Europe & Central Asia
Fragile and conflict affected situations; Latin America & Caribbean; Middle East & North Africa
Middle East, North Africa, Afghanistan & Pakistan; Middle East; Not classified; South Asia
East Asia; Andean Latin America; Central Europe; Central Latin America; Southern Latin America
Tropical Latin America; Central Sub-Saharan Africa; Eastern Sub-Saharan Africa; Asia Pacific
Southern Sub-Saharan Africa; Western Sub-Saharan Africa; North Africa and Middle East
Central Europe, Eastern Europe, and Central Asia; Southeast Asia, East Asia, and Oceania
Australia and New Zealand; Central and Southern Asia; Eastern and South-Eastern Asia
Europe and Northern America; Northern Africa and Western Asia; Eastern Europe and Central Asia
Small Island Developing States; African Union; Commonwealth; G20; EU27; EU28; South-Eastern Asia
"""


def entries(text: str) -> Iterator[tuple[str, list[str]]]:
    for line in text.strip().splitlines():
        code, names = line.split(": ", 1)
        yield code, names.split("; ")


def turned(name: str) -> set[str]:
    """A name with and without its article, and "Iran (Republic of)" also as "Republic of Iran"."""
    bare = re.sub(ARTICLE, "", name, flags=re.IGNORECASE)
    forms = {name, bare}
    if parts := re.fullmatch(r"(.+?)(?:, | \()(.+ (?:of|of the|de|du|d'))\)?", bare):
        forms.add(f"{parts[2]} {parts[1]}")
    return forms


def places_and_names() -> tuple[pd.DataFrame, pd.DataFrame]:
    sys.path.insert(0, str(fetch("babel")))
    from babel import Locale

    who = members()["country"]
    places: dict[str, tuple[str, str]] = {"WLD": ("a group of countries", "aggregate")}
    codes: dict[str, list[str]] = defaultdict(list, WLD=AGGREGATE_CODES.split())
    names: dict[str, set[str]] = defaultdict(set)

    def add(code: str, spellings: Iterable[str]) -> None:
        for spelling in filter(None, spellings):
            for form in turned(spelling):
                names[fold(form)].add(code)

    un = all_territories()
    territories = [Locale.parse(locale).territories for locale in LOCALES]
    for _, row in un.iterrows():
        m49 = row["m49 numerical code"] and row["m49 numerical code"].zfill(3)
        code = row["ISO 3166-1 Alpha 3-Codes"] or row["x Alpha3 codes"] or m49
        iso2 = row["ISO 3166-1 Alpha 2-Codes"] or row["x Alpha2 codes"]
        name = who.get(code, row["Preferred Term"])
        places[code] = (name, "member" if code in who else "non-member")
        codes[code] += [iso2, m49]
        add(code, [name, *row.filter(regex=UN_NAMES), *(t.get(iso2) for t in territories)])
        if code not in who:
            add(code, [re.sub(r" \(.*", "", name)])
    for text, kind in ((FORMER, "former state"), (PARTS, "non-member")):
        for head, spellings in entries(text):
            code, *others = head.split()
            places[code], codes[code] = (spellings[0], kind), others
            add(code, spellings)
    for code, spellings in entries(SPELLINGS):
        add(code, spellings)
    for code, others in entries(OTHER_CODES):
        codes[code] += others

    regions = [code for code in territories[0] if code.isdigit()]
    codes["WLD"] += regions
    groups = [t[code] for t in territories for code in (*regions, "EU", "EZ") if code in t]
    groups += [*un.filter(like="egion Name").to_numpy().ravel(), *re.split(r"; |\n", AGGREGATES)]
    for key in filter(None, map(fold, groups)):
        names.setdefault(key, {"*"})  # Micronesia is a country first
    for candidates, spellings in AMBIGUOUS.items():
        names.update({fold(name): set(candidates.split()) for name in spellings.split("; ")})

    table = [
        [code, *places[code], " ".join(sorted(set(codes[code]) - {"", code}))] for code in places
    ]
    every = [other for code, _, _, others in table for other in (code, *others.split())]
    if len(every) != len(set(every)):
        raise ValueError("Two places share a code.")
    spelled = [[key, " ".join(sorted(names[key]))] for key in sorted(names) if key]
    return (
        pd.DataFrame(sorted(table), columns=["code", "name", "kind", "other_codes"]),
        pd.DataFrame(spelled, columns=["folded_name", "codes"]),
    )
