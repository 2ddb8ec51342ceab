"""What the rows of a file without dates give away. Each check returns its evidence and remedy, or None."""

import numpy as np

from survpipe.base.arrays import Bools, Floats, Ints
from survpipe.config.source import Data
from survpipe.data.customers import Customers
from survpipe.ingest.histories.result import Histories
from survpipe.ingest.problems import Doubt, quoted

_FEWEST = 20
_BY_CHANCE = 1e-4


def totals_row(histories: Histories, data: Data) -> str | None:
    """One sum is proof enough. A mean is not, so those count only where chance can hardly explain them all."""
    customers = histories.customers
    if customers.row[-1] != histories.tally.read or len(customers) < _FEWEST // 2:
        return None
    roles = {data.duration: customers.duration, data.revenue: customers.revenue, data.count: histories.counts}
    columns = {name: values for name, values in (roles | dict(customers.numbers)).items() if values is not None}
    sums, means, chance = [], [], 1.0
    for name, values in columns.items():
        last, others = float(values[-1]), values[:-1][np.isfinite(values[:-1])]
        if np.count_nonzero(others) < 5 or not np.isfinite(last):
            continue
        if (others >= 0).all() and _is_rounded(last, others.sum()) and last > 2 * others.max():
            sums.append(name)
        elif _is_rounded(last, others.mean()) and np.ptp(others):
            means.append(name)
            chance *= (np.count_nonzero(np.abs(others - last) <= _half_a_digit(last)) + 1) / len(values)
    if not sums and not (len(means) > 1 and len(means) == len(columns) and chance < _BY_CHANCE):
        return None
    what = f"sum of the others in column '{sums[0]}'" if sums else f"mean of the others in column '{means[0]}'"
    label = customers.id.iloc[-1]
    text = f"the last row (data row {customers.row[-1]}) holds the {what}. If it is a row of totals, delete it"
    if data.id and label.isalpha():
        return Doubt(f"{text}, or set data.ignore: {{{data.id}: [{quoted(label)}]}}.", ignore={data.id: [label]})
    return f"{text}."


def _half_a_digit(written: float) -> float:
    decimals = next((digits for digits in range(7) if round(written, digits) == written), 2)
    return 0.5 * 10.0**-decimals


def _is_rounded(written: float, exact: Floats) -> bool:
    return bool(abs(written - exact) <= _half_a_digit(written) + 1e-9 * abs(exact))


def repeated_tenures(customers: Customers, data: Data) -> str | None:
    if data.entry or data.rows == "snapshots" or customers.facts.repeats == "none":
        return None
    rises = rises_of(customers.customer, customers.duration, customers.event)
    if not (sign := sign_of_sightings(*rises) or _one_outcome(*rises[1:])):
        return None
    return Doubt(
        f"the ids in column '{data.id}' repeat, with column '{data.duration}' rising {sign}. If each row is the same "
        "customer at a later time, set data.rows: snapshots.",
        rows="snapshots",
    )


def sign_of_sightings(steps: Floats, before: Bools, after: Bools) -> str | None:
    """How the rows of one id show a single customer growing older, and not several subscriptions."""
    if not len(steps):
        return None
    step = float(np.nanmedian(steps))
    if np.mean(np.abs(steps - step) <= 0.1 * step) >= 0.8:
        return f"by {step:g} from row to row"
    # Of two separate subscriptions the shorter often ends, and a customer who came back is never active twice.
    ends_first, ends_last = np.count_nonzero(before & ~after), np.count_nonzero(after & ~before)
    if ends_last >= max(_FEWEST, 3 * int(ends_first)) and np.count_nonzero(~before & ~after) >= ends_last / 2:
        return "until the row that says churned"
    return None


def _one_outcome(before: Bools, after: Bools) -> str | None:
    """No proof of sightings: products that were bought one by one may all end together."""
    is_shared = min(after.sum(), (~after).sum()) >= _FEWEST and np.mean(before == after) > 0.98
    return "under one outcome for each id" if is_shared else None


def rises_of(customer: Ints, duration: Floats, event: Bools) -> tuple[Floats, Bools, Bools]:
    """From each row to its id's next: the step in tenure, and both outcomes. Empty if few rise."""
    order = np.lexsort((duration, customer))
    repeats = np.diff(customer[order]) == 0
    steps = np.diff(duration[order])
    repeats &= repeats.sum() >= max(_FEWEST, 0.1 * len(customer)) and bool(np.mean(steps[repeats] > 0) > 0.5)
    return steps[repeats], event[order[:-1]][repeats], event[order[1:]][repeats]
