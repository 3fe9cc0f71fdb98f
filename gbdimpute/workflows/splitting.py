"""One job for each disease of a long table."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.inputs import read_units, selection
from gbdimpute.inputs.messages import at, quoted
from gbdimpute.inputs.tables import filled, only
from gbdimpute.workflows.jobs import Job
from gbdimpute.workflows.options import Options


def split(job: Job, name: str) -> Iterator[Job]:
    """Each job reads the whole table through `where`, so that messages give its real rows."""
    options = Options.of(job.options)
    units = read_units(options.units, groups=options.groups, reading=options.reading)
    table = only(units.gazetteer(options.reading).load(job.data, options.reading, is_data=True))
    if not (column := table.find(name)):
        raise InputError(table.no_column("--split", name))
    rows, where = filled(table.cells[column]), dict(options.where)
    if not rows.all():
        raise InputError(
            f"{at(table.file, table.rows[~rows].tolist())}: {quoted(column)} is empty, so no job "
            "would use these figures. Fill it in, or remove the rows."
        )
    for key in [key for key in where if table.find(key) == column]:
        rows = rows & selection.matching(table, key, where.pop(key))
    frame = (list(table.cells), table.titles, table.proven_mark, table.file)
    codes, texts = selection.level_codes(table, column)[rows], table.text(column)[rows]
    for members in pd.Series(codes).groupby(codes).indices.values():
        level = " ".join(texts[members[0]].split())
        own = table.cells.loc[table.rows[rows][members]].to_csv()
        yield replace(
            job,
            name=f"{job.name} {level}".strip(),
            options={**job.options, "where": where | {column: level}},
            part=hashlib.sha256(ascii((frame, own)).encode()).hexdigest(),
        )
