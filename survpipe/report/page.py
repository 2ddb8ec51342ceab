"""The report: one HTML file that loads nothing and shows only what a step wrote."""

from functools import partial
from typing import Any

from markupsafe import Markup

from survpipe.config.schema import Config
from survpipe.data import wording
from survpipe.data.tables import Tables
from survpipe.report.downloads import pack
from survpipe.report.findings import findings
from survpipe.report.rendering import render
from survpipe.report.rule_graph import lay_out
from survpipe.report.selection import drawn_groups
from survpipe.report.trust import trust

MOST_BYTES = 3_000_000
_MOST_DOWNLOAD_BYTES, _LEAST_DOWNLOAD_BYTES = 1_200_000, 300_000
_SLACK = 60_000  # the list of downloads, and its buttons
_DOWNLOADS = "<!--downloads-->"


class Figures:
    """SVG by name. It was escaped when it was drawn."""

    def __init__(self, svgs: dict[str, str]) -> None:
        self._svgs = svgs

    def __contains__(self, name: str) -> bool:
        return name in self._svgs

    def __getitem__(self, name: str) -> Markup:
        return Markup(self._svgs[name])

    def numbered(self, stem: str) -> list[str]:
        return [name for number in range(1, len(self._svgs) + 1) if (name := f"{stem}-{number}") in self._svgs]


def report_page(config: Config, tables: Tables, figures: Figures, provenance: dict[str, Any], calculator: Any) -> str:
    unit = config.data.time_unit
    with_groups = partial(
        render,
        "report.html",
        config=config,
        unit=unit,
        tables=tables,
        figures=figures,
        provenance=provenance,
        calculator=calculator,
        data=tables.first("data_summary"),
        model=tables.first("cox_summary"),
        forecast=tables.first("forecast_summary"),
        findings=findings(tables, unit),
        trust=trust(tables),
        graph=lay_out(provenance["rule_graph"]),
        money=partial(wording.money, currency=config.data.currency),
    )
    groups = drawn_groups(tables)
    # Groups are the one part that can outgrow the limit, so they give way to a line in a table.
    for shown in range(len(groups), -1, -1):
        page = with_groups(groups=groups[:shown])
        if (room := MOST_BYTES - _SLACK - len(page.encode())) >= _LEAST_DOWNLOAD_BYTES:
            break
    downloads = pack(tables.paths, max(_LEAST_DOWNLOAD_BYTES, min(room, _MOST_DOWNLOAD_BYTES)))
    return page.replace(_DOWNLOADS, render("download_list.html", downloads=downloads.values()))
