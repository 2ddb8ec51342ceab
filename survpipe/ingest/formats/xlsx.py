"""What the workbook library does not tell about an .xlsx file: its size, its calendar and its missing results."""

import re
import zipfile
from functools import reduce
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from survpipe.base.errors import Refusal
from survpipe.ingest import limits

_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"([^>]*)><f\b(?:[^>]*/>|[^<]*</f>)(?:<v>([^<]*))?')
_BOOK = "xl/workbook.xml"


def check_size(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell in a far corner can take all the memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        limits.check_size(sum(part.file_size for part in parts), path.stat().st_size, limits.MAX_WORKBOOK_BYTES)
        for part in (part for part in parts if part.filename.startswith("xl/worksheets/")):
            with archive.open(part) as file:
                extent = _EXTENT.search(file.read(4096))
            if extent and _column_number(extent[1]) * int(extent[2]) > limits.MAX_SHEET_CELLS:
                raise Refusal(
                    f"has a sheet that reaches cell {(extent[1] + extent[2]).decode()}, and the limit is "
                    f"{limits.MAX_SHEET_CELLS:,} cells. Delete the rows and columns beyond the table."
                )


def counts_from_1904(path: Path) -> bool:
    return re.search(rb'date1904="(?:1|true)"', _part(path, _BOOK)) is not None


def uncalculated(path: Path, sheet: str) -> dict[int, str]:
    """For each column, from 0, a cell whose formula has no stored result, as when a program wrote the file."""
    if not (book := _part(path, _BOOK)):
        return {}
    entry = next(it for it in ElementTree.fromstring(book).iterfind(".//{*}sheet") if it.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(_part(path, "xl/_rels/workbook.xml.rels"))
    target = PurePosixPath("/xl", next(it.attrib["Target"] for it in links if it.get("Id") == link))
    # Some programs store 0 for every result, and ask the spreadsheet to calculate on opening.
    no_result = (b"", b"0") if b'fullCalcOnLoad="1"' in book else (b"",)
    missing: dict[bytes, bytes] = {}
    calculated = set()
    for cell in _FORMULA.finditer(_part(path, str(target).lstrip("/"))):
        if (cell[4] or b"") not in no_result or b't="str"' in cell[3]:
            calculated.add(cell[1])
        else:
            missing.setdefault(cell[1], cell[2])
    return {_column_number(key) - 1: (key + row).decode() for key, row in missing.items() if key not in calculated}


def _part(path: Path, name: str) -> bytes:
    """Empty in other kinds of workbook."""
    if not zipfile.is_zipfile(path):
        return b""
    with zipfile.ZipFile(path) as archive:
        return archive.read(name) if name in archive.namelist() else b""


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - 64, letters, 0)
