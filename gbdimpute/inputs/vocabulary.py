"""What publishers and analysts call their columns. Names are folded, and best first."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

from gbdimpute.reference.names import fold


def _names(text: str) -> tuple[str, ...]:
    return tuple(map(fold, text.split()))


NUMERIC_CODES = _names(
    "m49 m49_code iso_numeric iso_n3 iso3n area_code_m49 dim_geo_code_m49 un_code geo_area_code"
)
PLACES = NUMERIC_CODES + _names(
    """iso3 iso3_code iso3c iso_a3 iso_alpha3 iso3_alpha_code alpha3 iso iso_code country_iso3
    country_code ref_location_iso3 area_code_iso3 spatial_dim_value_code spatial_dim ref_area
    iso2 iso2_code iso2c alpha2 country country_name countries geo_name_short geo_area_name
    country_or_area country_territory countries_territories_areas member_state nation
    pays pais страна 国家 البلد"""
)
# These may as well hold a disease code, a study site or square kilometres.
PERHAPS_PLACES = _names(
    """code entity location_name location ref_location location_code area geo economy land staat
    name territory unit place"""
)
LEVELS = _names("location_type dim_geo_code_type ref_loc_level spatial_dim_type")
GROUP_LEVEL = re.compile(r"region(al)?$|global|world|income|continent", re.IGNORECASE)

ROLES = {
    "year": _names(
        """year dim_time time_dim time_period period time mid_year data_year study_year ref_year
        reference_year survey_year years yr année año ano jahr год date"""
    ),
    "year_start": _names("ref_year_start year_start start_year first_year year_from"),
    "year_end": _names("ref_year_end year_end end_year last_year year_to"),
    "cases": _names("cases value_x events numerator n_cases case_count positives deaths count"),
    "denominator": _names(
        """denominator ref_sample_size sample_size person_years denom exposure n tested
        population pop live_births births"""
    ),
    "study": _names("study study_id source_id study_name source_author author citation reference"),
    "per": _names("value_denom per"),
}
# The column with the figure, and the one that shows it as published, such as "<0.1".
VALUES = _names(
    "fact_value_numeric numeric_value numeric value obs_value val value_mean valeur valor wert"
)
DISPLAYS = _names("display_value value")
PREFIXES = _names("fact_value_numeric_prefix")
RATE_WORDS = re.compile(
    r"\b(rates?|ratio|per|100 ?k|percent(age)?|pct|prct|proportion|share|prevalence|incidence"
    r"|coverage|cfr|fraction)\b|%"
)
COUNT_WORDS = re.compile(r"\b(number|num|count|counts|population total|total population)\b")
PERHAPS_COUNT_WORDS = re.compile(r"\b(cases|deaths|events|notifications)\b")

# Rows that differ in one of these measure different things.
DIMENSIONS = {
    "indicator": _names(
        """indicator indicator_name series_name ind_name series_description series variable gho
        indicator_code series_code ind_code covariate"""
    ),
    "cause": _names("cause_name cause disease opt_disease pathogen hazard outcome cause_id"),
    "risk": _names("rei_name rei rei_id"),
    "item": _names("item item_code"),
    "element": _names("element element_code"),
    "measure": _names("measure_name measure measure_id"),
    "metric": _names("metric_name metric metric_id"),
    "sex": _names("sex_name sex dim_sex ref_sex gender sex_id sexe sexo geschlecht"),
    "age": _names("age_name age_group_name age_group age dim_age age_id age_group_id"),
    "age_start": _names("ref_age_start age_start"),
    "age_end": _names("ref_age_end age_end"),
    "dim1": _names("dim1 dim1_value_code"),
    "dim2": _names("dim2 dim2_value_code"),
    "dim3": _names("dim3 dim3_value_code"),
    "residence": _names("residence residence_area_type dim_deg_urb"),
    "scenario": _names("scenario scenario_name variant"),
    "unit": _names("unit units unit_of_measure unit_measure fact_value_uom value_unit"),
}
DIMENSION_NAMES = tuple(name for names in DIMENSIONS.values() for name in names)
SUBJECTS = ("indicator", "cause", "risk", "item", "element", "measure")
EVERYONE = ("", *_names("0 both both_sexes all all_sexes all_ages total btsx"))

IDS = re.compile(
    r"\b(id|uuid|code( \w+)?|flag)$|^(unnamed \d+|column 1|index|row|no|source year)$|^is latest"
)
REMARKS = re.compile(r"\b(flag|notes?|comments?|footnotes?|remarks?|url|modified|prefix)\b")


def words(name: str) -> str:
    """A header as lower-case words: FactValueNumericLow is "fact value numeric low"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W_]+|%", spaced.casefold()))


def is_row_label(name: str) -> bool:
    """Whether this is the nameless column of row numbers that R and pandas write."""
    return words(name) == "column 1" or words(name).startswith("unnamed")


def among(columns: Iterable[str], names: Iterable[str]) -> list[str]:
    """The columns with one of these names, best first."""
    folded = [(fold(column), column) for column in columns]
    return [column for name in names for key, column in folded if key == name]


def first(columns: Iterable[str], names: Iterable[str]) -> str | None:
    return next(iter(among(columns, names)), None)
