"""Finds the header below any title rows, and the configured columns in it."""

import re
from collections.abc import Collection, Iterable, Sequence

from survpipe.base.errors import suggestion
from survpipe.base.names import folded
from survpipe.ingest.formats.month_names import months_among
from survpipe.ingest.problems import Problems, printable

HEAD_ROWS = 200
_TITLE_ROWS = 12
_VALUE = re.compile(r"[\W\d_]*")  # no letter: a number, a date or nothing


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[int, tuple[int, int]]:
    """The header's place and its score: the first row with the most wanted names, then the most words."""
    names = set(map(folded, wanted))

    def score(row: Sequence[str]) -> tuple[int, int]:
        found = len(names.intersection(map(folded, row)))
        words = sum(not _VALUE.fullmatch(cell) for cell in row)
        # One name alone can be a coincidence, as in a title that says "Churn".
        return (found, 0) if found > 1 else (0, words)

    scores = [score(row) for row in rows]
    if not any(found for found, _ in scores):
        # Months may have no letters, so a title or a row of data may have as many words as their header.
        for place in (place for place, row in enumerate(rows[:_TITLE_ROWS]) if _has_months(row)):
            scores[place] = (0, sum(map(bool, rows[place])))
    best = max(scores, default=(0, 0))
    return (scores.index(best) if scores else 0), best


def is_data(row: Sequence[str]) -> bool:
    """Whether the likeliest header is half numbers and dates, so that the file has none."""
    values = sum(bool(cell.strip() and _VALUE.fullmatch(cell)) for cell in row)
    return 2 * values >= max(len(row), 2) and not _has_months(row)


def _has_months(row: Sequence[str]) -> bool:
    """Written without letters. With them, they count as words."""
    return bool(months_among([cell for cell in row if _VALUE.fullmatch(cell)]))


def locate(header: Sequence[str], mentions: Iterable[tuple[str, str]], problems: Problems) -> dict[str, int]:
    """The position of each mentioned column that can be found."""
    places: dict[str, list[int]] = {}
    for position, name in enumerate(header):
        places.setdefault(folded(name), []).append(position)
    positions = {}
    for key, name in mentions:
        found = places.get(folded(name), [])
        exact = [position for position in found if header[position].strip() == name]
        if len(found) == 1 or len(exact) == 1:
            positions[name] = (exact or found)[0]
        elif found:
            numbers = " and ".join(str(position + 1) for position in found)
            problems.append(f"{key} names '{name}', which heads columns {numbers}. Rename all but one of them.")
        else:
            valid = [printable(cell.strip()) for cell in header if cell.strip()]
            problems.append(f"{key} names '{name}', but there is no such column. {suggestion(name, valid)}")
    return positions
