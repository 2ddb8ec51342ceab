"""The `events` section: dated side tables, such as usage and tickets."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from survpipe.config.section import OneOrMore, Section
from survpipe.config.source import Sql


class Events(Section):
    path: Path | None = Field(None, description="A CSV, TSV, Excel or Parquet file, relative to the config.")
    sql: Sql | None = Field(None, description="A database query, in place of `path`.")
    id: str = Field(description="The column with the customer's id, as in `data.id`.")
    date: str = Field(description="The day on which the row was known.")
    values: OneOrMore[str] = Field([], description="Columns of numbers. Rows are counted in any case.")
    name: str | None = Field(None, description="What the list's reasons call the table. Default: the file's name.")
    date_format: str | None = Field(None, description="As in `data`.")
    sheet: str | None = Field(None, description="As in `data`.")
    encoding: str | None = Field(None, description="As in `data`.")
    delimiter: str | None = Field(None, description="As in `data`.")
    decimal: Literal[".", ","] | None = Field(None, description="As in `data`.")

    @property
    def title(self) -> str:
        return self.name or (self.path.name.partition(".")[0] if self.path else "events")
