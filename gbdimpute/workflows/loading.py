"""From the user's files and options to a checked data set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from gbdimpute import inputs
from gbdimpute.covariates import prepare
from gbdimpute.errors import InputError
from gbdimpute.inputs import Evidence, Source, Units
from gbdimpute.models.dataset import DECISION_COLUMNS, FEWEST_UNITS, Dataset
from gbdimpute.models.recipes import Recipe
from gbdimpute.workflows.denominators import check_scale, denominators, with_population
from gbdimpute.workflows.limits import check_positive, check_rates, check_sizes
from gbdimpute.workflows.measure import denominator_for, is_shipped, link_for
from gbdimpute.workflows.notes import censoring_note, covariate_note, default_year, time_note
from gbdimpute.workflows.options import MOST_YEARS, Options, listed
from gbdimpute.workflows.reading import UNGROUPED, read_covariates, read_data


@dataclass(frozen=True)
class Loaded:
    """The data set, and what a result needs besides.

    Attributes:
        units: All units, the disease-free ones included.
        denominators: Units x years to estimate; NaN where the units have none.
        notes: What the user should read with the result.
        can_impute: False if only the units with data have a cluster.
    """

    data: Dataset
    units: Units
    evidence: Evidence
    denominators: pd.DataFrame
    denominator: str
    ledger: pd.DataFrame
    decisions: pd.DataFrame
    notes: tuple[str, ...]
    can_impute: bool


def load(
    source: Source, options: Options, recipes: Sequence[Recipe], *, held_out_only: bool = False
) -> Loaded:
    """Read everything that these recipes need, and refuse what they cannot be fitted to.

    Predicting `held_out_only` takes one more country with data, and no cluster for the others.
    """
    years, fewest = options.years, FEWEST_UNITS + held_out_only
    clusters = list(dict.fromkeys(level for recipe in recipes for level in recipe.cluster))
    units, evidence = read_data(source, options, clusters, held_out_only=held_out_only)
    name = "the data" if isinstance(source, pd.DataFrame) else str(source)
    free = _disease_free(options, units)
    rows, ledger = _without_disease_free(evidence, free, name)
    check_sizes(rows, units, clusters, f"{name} ({evidence.summary()})", fewest)

    is_undated = rows["year"].isna().all()
    needs_covariates = any(recipe.uses_covariates for recipe in recipes)
    is_wanted = needs_covariates or (is_undated and not years)
    long, ledgers = read_covariates(options if is_wanted else Options(covariates="none"), units)
    link, on_scale = link_for(evidence, options)
    counted, on_whom = denominator_for(evidence, options)
    notes = [evidence.summary(), *on_scale, *on_whom]
    partial = [c for c in clusters if c in units.table and (units.table[c] == UNGROUPED).any()]
    notes += [
        f"Only countries with data have a {level}, so the models are compared but give no "
        "estimates or totals. For those, put every country in a group with --groups FILE."
        for level in partial
    ]
    if not years:
        year, why = default_year(rows, long, units.is_who)
        years = (year,)
        notes.append(f"Estimating {year}, {why}.")
    if is_undated and len(years) > 1:
        raise InputError(f"{name} has no years, so it cannot give a range. Give one --year.")
    rows = rows.assign(year=rows["year"].fillna(years[0]).astype(int))
    if rows.groupby("iso3")["study"].nunique().max() == 1:
        rows["study"] = ""  # labels that tell no country's rows apart only cite a source
    span = tuple(sorted({*years, *map(int, rows["year"])}))
    if len(span) > MOST_YEARS:
        raise InputError(f"{name} spans over {MOST_YEARS} years. Keep those nearest to the target.")
    if len(span) > 1:
        notes.append(time_note(rows, years))

    modelled = ~units.table.index.isin(free)
    data = Dataset(
        units=with_population(units, years[-1])[modelled],
        hierarchy=units.hierarchy,
        rows=_in_fixed_order(rows, options),
        years=years,
        span=span,
        link=link,
        limit=options.limit,
        is_sample=evidence.is_sample,
        adjust=_reference_levels(rows, options, name),
    )
    check_positive(data, name)
    check_scale(
        rows.set_index("iso3")["denominator"][rows["cases"].notna().to_numpy()],
        units,
        years[-1],
        name,
    )
    if "value" not in map(str.casefold, options.column):
        check_rates(data, name)
    decisions = []
    if needs_covariates and len(long):
        covariates = prepare(
            long,
            list(units.table.index),
            list(span),
            outcome=data.rows.groupby("iso3")["value"].mean().dropna(),
            include=listed(options.include),
            exclude=listed(options.exclude),
            max_missing=options.max_missing,
            components=options.components,
        )
        kept = replace(
            covariates, values=covariates.values[modelled], filled=covariates.filled[modelled]
        )
        data, decisions = replace(data, covariates=kept), [covariates.decisions]
        notes.append(covariate_note(long, len(covariates.names), years))
    elif needs_covariates and listed(options.include):
        raise InputError("--include names covariates, but there are none. Give --covariates FILE.")
    if data.observations.bare.any():
        notes.append(censoring_note(data))

    sizes, more_ledgers, more_notes = denominators(counted, units, years, options.reading, evidence)
    notes += more_notes
    stated = pd.DataFrame(
        [("inputs", "run", "noted", note) for note in notes], columns=DECISION_COLUMNS
    )
    return Loaded(
        data,
        units,
        evidence,
        sizes,
        str(counted) if is_shipped(counted) else "of the given denominator" * (counted is not None),
        pd.concat([ledger, *ledgers, *more_ledgers], ignore_index=True),
        pd.concat([stated, *decisions], ignore_index=True),
        tuple(notes),
        can_impute=not partial,
    )


def _disease_free(options: Options, units: Units) -> list[str]:
    if options.disease_free is None:
        return []
    return list(inputs.read_unit_list(options.disease_free, units, reading=options.reading))


def _without_disease_free(
    evidence: Evidence, free: list[str], name: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows, ledger = evidence.rows, evidence.ledger.copy()
    is_free = rows["iso3"].isin(free)
    contradicted = rows[is_free & ((rows["value"] > 0) | (rows["cases"] > 0))]
    if len(contradicted):
        raise InputError(
            *(
                f"{name}, row {row.row}: {row.iso3} has a rate of {row.value:g} but is listed as "
                "disease-free. Take it off the list, or remove the row."
                for row in contradicted.drop_duplicates("iso3").itertuples()
            )
        )
    is_listed = ledger["iso3"].isin(free) & (ledger["status"] != "set aside")
    ledger.loc[is_listed, ["status", "reason"]] = "set aside", "listed as disease-free"
    return rows[~is_free], ledger


def _in_fixed_order(rows: pd.DataFrame, options: Options) -> pd.DataFrame:
    """Values only break ties within a country, so no value can move another country's rows."""
    keys = ["iso3", "year", "study", *options.adjust, "value", "lower", "se", "log_se", "exposure"]
    return rows.sort_values(keys, kind="stable").reset_index(drop=True)


def _reference_levels(rows: pd.DataFrame, options: Options, name: str) -> dict[str, str]:
    levels = {}
    for column, wanted in options.adjust.items():
        found = sorted(set(rows[column]))
        matches = [level for level in found if level.casefold() == wanted.strip().casefold()]
        if not matches or len(found) > 30:
            cause = f"has no level {wanted!r}" if not matches else "has over 30 levels"
            raise InputError(
                f"{name}: the column {column!r} {cause}. Its levels are "
                f"{', '.join(map(repr, found[:30]))}. Give --adjust {column}=LEVEL."
            )
        levels[column] = matches[0]
    return levels
