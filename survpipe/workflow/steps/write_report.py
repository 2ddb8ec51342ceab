"""Assembles the tables and figures into the page and the workbook."""

from pathlib import PurePosixPath

from survpipe.data.artefacts import CALCULATOR, HEADLINE, PROVENANCE
from survpipe.data.tables import Tables
from survpipe.report.findings.standing import headline
from survpipe.report.measures import Measures
from survpipe.report.page import Figures, report_page
from survpipe.report.shown_tables import ShownTables
from survpipe.report.workbooks.report import write_workbook
from survpipe.workflow.job import Job

_FORECAST_CHECK = "changes/forecast_check"


def run(job: Job) -> None:
    artefacts = job.artefacts()
    tables = ShownTables(job.tables())
    drawn = (name for name in artefacts if name.startswith("figures/"))
    svgs = {PurePosixPath(name).stem: job.path(name).read_text(encoding="utf-8") for name in drawn}
    if _FORECAST_CHECK in tables:
        svgs["forecast-check"] = _forecast_check(tables)
    calculator = job.read_json(CALCULATOR) if CALCULATOR in artefacts else None
    page = report_page(job.config, tables, Figures(svgs), job.read_json(PROVENANCE), calculator)
    job.write_text("report.html", page)
    measures = Measures.of(job.config)
    job.write_text(HEADLINE, headline(tables, measures))
    with job.output("report.xlsx") as path:
        write_workbook(path, job.config.title, tables, measures)


def _forecast_check(tables: Tables) -> str:
    """Drawn here, because it depends on the previous run and `figures/` depends on data and config alone."""
    from survpipe.report.figures import style, svg, validation

    with style.styled():
        drawing = validation.calibration(tables[_FORECAST_CHECK], "actual", "Last forecast, by risk decile")
        return svg.to_svg(drawing, "forecast-check")
