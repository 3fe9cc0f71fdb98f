"""What every record-level result has in common."""

from __future__ import annotations

import html
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A table, and notes on each decision taken and each thing that a reader should know."""

    table: pd.DataFrame
    notes: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        return self.table.copy()

    def _shown(self) -> pd.DataFrame:
        return self.table.dropna(axis=1, how="all")

    def __repr__(self) -> str:
        text = self._shown().to_string(
            index=False, float_format="{:.4g}".format, na_rep="", max_rows=80
        )
        return "\n".join([text, *self.notes])

    def _repr_html_(self) -> str:
        table = self._shown().to_html(
            index=False, float_format="{:.4g}".format, na_rep="", max_rows=80
        )
        return table + "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)
