"""The report: one HTML file that loads nothing and shows only what a step wrote."""

from functools import partial
from typing import Any

from survpipe.config.schema import Config
from survpipe.data.tables import Tables
from survpipe.report import selection
from survpipe.report.downloads import pack
from survpipe.report.findings import advice, causes, changes, footing, outlook, reasons, standing, timing, trust
from survpipe.report.measures import Measures
from survpipe.report.rendering import render
from survpipe.report.rule_graph import lay_out

MOST_BYTES = 3_000_000
_MOST_DOWNLOAD_BYTES, _LEAST_DOWNLOAD_BYTES = 1_200_000, 300_000
_SLACK = 60_000  # the list of downloads, and its buttons
_DOWNLOADS = "<!--downloads-->"


class Figures(dict[str, str]):
    """SVG by name."""

    def numbered(self, stem: str) -> list[str]:
        return [self[name] for number in range(1, len(self) + 1) if (name := f"{stem}-{number}") in self]


def report_page(config: Config, tables: Tables, figures: Figures, provenance: dict[str, Any], calculator: Any) -> str:
    measures = Measures.of(config)
    with_groups = partial(
        render,
        "report.html",
        config=config,
        measures=measures,
        unit=measures.unit,
        tables=tables,
        figures=figures,
        provenance=provenance,
        calculator=calculator,
        data=tables.first("data_summary"),
        model=tables.first("cox_summary"),
        forecast=standing.usable_forecast(tables),
        graph=lay_out(provenance["rule_graph"]),
        selection=selection,
        standing=standing,
        footing=footing,
        outlook=outlook,
        reasons=reasons,
        timing=timing,
        causes=causes,
        advice=advice,
        changes=changes,
        trust=trust,
    )
    groups = selection.drawn_groups(tables)
    # Groups are the one part that can outgrow the limit, so they give way to a line in a table.
    for shown in range(len(groups), -1, -1):
        page = with_groups(groups=groups[:shown])
        if (room := MOST_BYTES - _SLACK - len(page.encode())) >= _LEAST_DOWNLOAD_BYTES:
            break
    downloads = pack(tables.paths, max(_LEAST_DOWNLOAD_BYTES, min(room, _MOST_DOWNLOAD_BYTES)))
    return page.replace(_DOWNLOADS, render("depth/download_list.html", downloads=downloads.values()))
