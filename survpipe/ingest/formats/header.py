"""Finds the header below any title rows, and the configured columns in it."""

import re
from collections.abc import Collection, Iterable, Sequence

from survpipe.base.errors import suggestion
from survpipe.base.names import folded
from survpipe.ingest.problems import Problems, printable

HEAD_ROWS = 200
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
    best = max(scores, default=(0, 0))
    return (scores.index(best) if scores else 0), best


def is_data(row: Sequence[str]) -> bool:
    """Whether the likeliest header is half numbers and dates, so that the file has none."""
    return 2 * sum(bool(cell.strip() and _VALUE.fullmatch(cell)) for cell in row) >= max(len(row), 2)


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
