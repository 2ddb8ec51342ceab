"""A simulated subscription business, as its billing system would export it: a row for each price of each subscription.

Customers leave only when a term ends. Their hazard is a product, so each covariate has one true hazard ratio.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats, Ints
from survpipe.data.units import add_months

FIRST_DAY, LAST_DAY = np.datetime64("2022-01-01"), np.datetime64("2025-06-30")
PRICE_RISE_DAY, PRICE_RISE, CHURN_AFTER_RISE = np.datetime64("2024-03-01"), 1.1, 1.35  # for the next three months

# Each level's share of sign-ups, and its hazard ratio.
PLANS = {"Starter": (0.5, 1.0), "Team": (0.35, 0.75), "Business": (0.15, 0.55)}
CHANNELS = {"Search": (0.45, 1.0), "Paid social": (0.3, 1.6), "Referral": (0.25, 0.7)}
# Here the ratio is of failed payments alone.
PAYMENT_METHODS = {"Card": (0.68, 1.0), "Prepaid card": (0.12, 5.0), "Direct debit": (0.2, 0.3)}
RATIO_PER_SEAT = 0.96

SEAT_PRICES = np.array([9.0, 15.0, 24.0])  # a month, by plan. A year costs ten months.
ANNUAL_SHARE = 0.35
MONTHLY_HAZARD, EARLY_EXCESS, RENEWAL_HAZARD = 0.036, 1.8, 0.26
FAILED_SHARE = 0.2  # of the churn of those who pay by card
CANCELLATIONS = {"Not using it": 0.45, "Too expensive": 0.35, "Switched provider": 0.2}
FAILED = "Payment failed"
RETURNING_SHARE = 0.08


def business_export(customers: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    days = (LAST_DAY - FIRST_DAY).astype(int)
    people = pd.DataFrame(
        {
            "customer_id": np.arange(1, customers + 1),
            "signed_up": FIRST_DAY + np.sort(days * rng.random(customers) ** 0.72).astype(int),  # sign-ups grow
            "term": np.where(rng.random(customers) < ANNUAL_SHARE, 12, 1),
            "plan": _draw(rng, PLANS, customers),
            "channel": _draw(rng, CHANNELS, customers),
            "payment_method": _draw(rng, PAYMENT_METHODS, customers),
            "seats": np.ceil(rng.gamma(1.6, 2.6, customers)).astype(int),
        }
    )
    first = pd.concat(_prices(rng, people))
    gone = first[first["cause"] != ""].sample(frac=RETURNING_SHARE, random_state=rng)
    back = gone.assign(signed_up=gone["end"] + pd.to_timedelta(rng.integers(45, 300, len(gone)), "D"))
    rows = pd.concat([first, *_prices(rng, back.loc[back["signed_up"] <= LAST_DAY, list(people)])])
    return _export(rows.sort_values(["customer_id", "start"], ignore_index=True))


def business_truth() -> pd.DataFrame:
    pooled = dict(zip(PAYMENT_METHODS, 1 - FAILED_SHARE + FAILED_SHARE * _ratios(PAYMENT_METHODS), strict=True))
    rows = [("Payment method", level, ratio) for level, ratio in pooled.items()] + [("Seats", "", RATIO_PER_SEAT)]
    for variable, levels in (("Plan", PLANS), ("Channel", CHANNELS)):
        rows += [(variable, level, ratio) for level, (_, ratio) in levels.items()]
    table = pd.DataFrame(rows, columns=["variable", "level", "coef"])
    return table.assign(period_start=np.nan, coef=np.log(table["coef"]))


def _prices(rng: np.random.Generator, people: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Follows everyone from term to term, and gives up each row when its price or its subscription ends."""
    open_rows, terms = people.assign(start=people["signed_up"], end=pd.NaT, notice=pd.NaT, cause=""), 0
    while size := len(open_rows):
        terms += 1
        due = add_months(open_rows["signed_up"].to_numpy("datetime64[D]"), terms * open_rows["term"].to_numpy())
        cancels, fails = _hazards(open_rows, terms, due)
        leaves = rng.exponential(size=size) < cancels + fails
        has_failed = rng.random(size) < fails / (cancels + fails)
        notice = due - np.where(has_failed, 0, rng.integers(1, np.where(open_rows["term"] == 1, 20, 60)))
        reason = np.where(has_failed, FAILED, rng.choice(list(CANCELLATIONS), size, p=list(CANCELLATIONS.values())))
        ends = leaves & (notice <= LAST_DAY)
        yield open_rows.assign(end=due, notice=notice, cause=reason)[ends]
        yield open_rows[~ends & (due > LAST_DAY)]

        renews, renewed = ~ends & (due <= LAST_DAY), _reconsidered(rng, open_rows)
        is_dearer = (open_rows["start"] < PRICE_RISE_DAY) & (due >= PRICE_RISE_DAY)
        changes = is_dearer | (renewed[["plan", "seats"]] != open_rows[["plan", "seats"]]).any(axis=1)
        yield open_rows.assign(end=due)[renews & changes]
        open_rows = renewed.assign(start=open_rows["start"].mask(changes, due))[renews]


def _hazards(rows: pd.DataFrame, terms: int, due: np.ndarray) -> tuple[Floats, Floats]:
    """Of cancelling, and of a failed payment, at the end of this term."""
    monthly = MONTHLY_HAZARD * (1 + EARLY_EXCESS * 0.5 ** (terms - 1))
    hazard = np.where(rows["term"] == 1, monthly, RENEWAL_HAZARD * 0.8 ** (terms - 1))
    hazard *= _ratios(PLANS)[rows["plan"]] * _ratios(CHANNELS)[rows["channel"]]
    hazard *= RATIO_PER_SEAT ** rows["seats"].to_numpy()
    hazard *= np.where((due >= PRICE_RISE_DAY) & (due < PRICE_RISE_DAY + 92), CHURN_AFTER_RISE, 1)
    return hazard * (1 - FAILED_SHARE), hazard * FAILED_SHARE * _ratios(PAYMENT_METHODS)[rows["payment_method"]]


def _reconsidered(rng: np.random.Generator, rows: pd.DataFrame) -> pd.DataFrame:
    """On renewing, some add or drop seats, and a few change plan."""
    chance = np.where(rows["term"] == 1, 0.06, 0.5)
    seats = rng.choice([-2, -1, 1, 2, 3], len(rows), p=[0.08, 0.2, 0.4, 0.2, 0.12]) * (rng.random(len(rows)) < chance)
    plan = rng.choice([-1, 1], len(rows), p=[0.25, 0.75]) * (rng.random(len(rows)) < chance / 6)
    return rows.assign(seats=(rows["seats"] + seats).clip(lower=1), plan=(rows["plan"] + plan).clip(0, len(PLANS) - 1))


def _export(rows: pd.DataFrame) -> pd.DataFrame:
    is_annual = rows["term"] == 12
    price = SEAT_PRICES[rows["plan"]] * np.where(is_annual, 10, 1)
    levels = {"plan": PLANS, "channel": CHANNELS, "payment_method": PAYMENT_METHODS}
    return pd.DataFrame(
        {
            "customer_id": rows["customer_id"],
            **{f"{name}_date": pd.to_datetime(rows[name]).dt.date for name in ("start", "end", "notice")},
            "cancel_reason": rows["cause"],
            "contract": np.where(is_annual, "Annual", "Monthly"),
            **{name: pd.Categorical.from_codes(rows[name], list(names)) for name, names in levels.items()},
            "seats": rows["seats"],
            "seat_price": (price * np.where(rows["start"] >= PRICE_RISE_DAY, PRICE_RISE, 1)).round(2),
        }
    ).rename(columns=lambda name: name.replace("_", " ").capitalize())


def _draw(rng: np.random.Generator, levels: dict[str, tuple[float, float]], size: int) -> Ints:
    return rng.choice(len(levels), size, p=[share for share, _ in levels.values()])


def _ratios(levels: dict[str, tuple[float, float]]) -> Floats:
    return np.array([ratio for _, ratio in levels.values()])
