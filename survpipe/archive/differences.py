"""How a recomputed file differs from the recorded one."""

import filecmp
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

# Another processor or library may add in another order, which moves the last digits.
RELATIVE_TOLERANCE = 1e-8
ABSOLUTE_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Difference:
    text: str
    is_material: bool


def compare_file(recorded: Path, recomputed: Path | None) -> Difference | None:
    """None if the bytes are the same. A figure only draws its table, so the tables decide."""
    is_table = recorded.suffix in (".csv", ".parquet")
    if recomputed is None:
        return Difference("not written this time", is_table)
    if filecmp.cmp(recorded, recomputed, shallow=False):
        return None
    if not is_table:
        return Difference("drawn differently", is_material=False)
    then, now = _read(recorded), _read(recomputed)
    if len(then) != len(now):
        return Difference(f"has {len(now):,} rows, and had {len(then):,}", is_material=True)
    if differing := [name for name in then if name not in now or not _agree(then[name], now[name])]:
        return Difference(f"differs in {', '.join(differing)}", is_material=True)
    return Difference("the recorded values, up to rounding", is_material=False)


def _read(path: Path) -> "pd.DataFrame":
    import pandas as pd

    from survpipe.data.tables import read_csv

    return read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)


def _agree(then: "pd.Series", now: "pd.Series") -> bool:
    import numpy as np

    if {then.dtype.kind, now.dtype.kind} in ({"f"}, {"f", "i"}):
        return np.allclose(now, then, RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE, equal_nan=True)
    return then.astype(object).equals(now.astype(object))
