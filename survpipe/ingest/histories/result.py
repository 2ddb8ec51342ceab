"""What reading the rows gives, with dates or without."""

from dataclasses import dataclass, field

import numpy as np

from survpipe.base.arrays import Ints
from survpipe.data.customers import Customers
from survpipe.ingest.histories.exclusions import Tally
from survpipe.ingest.parsing.cells import Column


@dataclass(frozen=True)
class Histories:
    """The customer table, still without its covariates."""

    customers: Customers
    tally: Tally
    read_as: dict[str, str]
    pick: Ints | slice  # for each row of the table, its place in the covariates' columns
    endings: dict[str, Column]  # the cause and the kept columns, with a cell for each row of the table
    places: Ints  # where in the source each row of the table is
    counts: Ints | None = None  # `data.count`
    is_split: bool = False  # spells were cut wherever something might change
    sequence: dict[str, np.ndarray] | None = None  # see `Joined`
    doubts: dict[str, str] = field(default_factory=dict)  # by the check's name: what the rows gave away
