"""Simulated subscribers, whose true effects are known. Churn times invert a piecewise-constant cumulative hazard."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from survpipe.base.arrays import Floats, Ints
from survpipe.ingest.simulated_business import business_export, business_truth

BASELINE_HAZARD = 0.035  # a month, for Annual and Basic at the mean charge
CONTRACTS, MONTHLY_SHARE, MONTHLY_RATIO = ["Annual", "Monthly"], 0.7, 1.7
PLANS, PLAN_RATIOS = ["Basic", "Standard", "Premium"], [1.0, 0.95, 0.65]
CHARGES, CHARGES_RATIO_PER_SD = (30.0, 150.0), 1.25
FOLLOW_UP = (12.0, 36.0)
FADING_RATIO, FADING_CUT = 4.0, 6.0
CURVATURE = 0.45  # log hazard ratio per squared standard deviation of charges
MEAN_MONTHS_TO_PLAN_CHANGE = 15.0

_MEAN_CHARGE, _SD_CHARGE = np.mean(CHARGES), np.ptp(CHARGES) / np.sqrt(12)


@dataclass(frozen=True)
class Simulation:
    customers: pd.DataFrame
    truth: pd.DataFrame  # variable, level, period_start, coef (per unit)
    truth_curve: pd.DataFrame | None  # variable, value, log_hazard_ratio (against the mean), where the effect is bent


def simulate(customers: int = 1000, seed: int = 123, scenario: str = "clean") -> Simulation:
    """In `plan_changes` a customer who changes plan has two rows, and `entry` says where each begins."""
    if scenario == "business":
        return Simulation(business_export(customers, seed), business_truth(), None)
    rng = np.random.default_rng(seed)
    contract = (rng.random(customers) < MONTHLY_SHARE).astype(np.int8)
    plan = rng.integers(len(PLANS), size=customers, dtype=np.int8)
    charges = rng.uniform(*CHARGES, customers).round(2)
    tolerance = rng.exponential(size=customers)  # the cumulative hazard at which each customer leaves
    last_seen = rng.uniform(*FOLLOW_UP, customers)

    def hazard(monthly_ratio: float, plan: Ints) -> Floats:
        ratio = monthly_ratio**contract * np.take(PLAN_RATIOS, plan) * np.exp(_charges_effect(charges, scenario))
        return BASELINE_HAZARD * ratio

    change, next_plan = np.full(customers, FADING_CUT), plan
    if scenario == "plan_changes":
        change = _rounded(rng.exponential(MEAN_MONTHS_TO_PLAN_CHANGE, customers))
        next_plan = (plan + rng.integers(1, len(PLANS), size=customers, dtype=np.int8)) % len(PLANS)
    early_ratio, late_ratio = (FADING_RATIO, 1.0) if scenario == "fading" else (MONTHLY_RATIO, MONTHLY_RATIO)
    early, late = hazard(early_ratio, plan), hazard(late_ratio, next_plan)
    leaves = np.where(tolerance <= early * change, tolerance / early, change + (tolerance - early * change) / late)
    table = pd.DataFrame(
        {
            "customer_id": np.arange(1, customers + 1),
            "contract_type": pd.Categorical.from_codes(contract, CONTRACTS),
            "service_plan": pd.Categorical.from_codes(plan, PLANS),
            "monthly_charges": charges,
            "churn": (leaves <= last_seen).astype(np.int8),
            "tenure": _rounded(np.minimum(leaves, last_seen)),
        }
    )
    if scenario == "plan_changes":
        table = _split_at(table, change, next_plan)
    return Simulation(table, _truth(scenario), _truth_curve() if scenario == "curved" else None)


def _rounded(months: Floats) -> Floats:
    return np.maximum(months.round(1), 0.1)


def _charges_effect(charges: Floats, scenario: str) -> Floats:
    z = (charges - _MEAN_CHARGE) / _SD_CHARGE
    return CURVATURE * z**2 if scenario == "curved" else np.log(CHARGES_RATIO_PER_SD) * z


def _split_at(table: pd.DataFrame, change: Floats, next_plan: Ints) -> pd.DataFrame:
    changed = change < table["tenure"]
    before = table.assign(entry=0.0, tenure=np.minimum(table["tenure"], change), churn=table["churn"].mask(changed, 0))
    after = table.assign(entry=change, service_plan=pd.Categorical.from_codes(next_plan, PLANS))[changed]
    return pd.concat([before, after]).sort_values("customer_id", kind="stable", ignore_index=True)


def _truth(scenario: str) -> pd.DataFrame:
    periods = {0.0: FADING_RATIO, FADING_CUT: 1.0} if scenario == "fading" else {np.nan: MONTHLY_RATIO}
    rows = [
        ("contract_type", level, start, np.log(ratio))
        for start, monthly in periods.items()
        for level, ratio in zip(CONTRACTS, (1.0, monthly), strict=True)
    ]
    rows += [("service_plan", level, np.nan, np.log(ratio)) for level, ratio in zip(PLANS, PLAN_RATIOS, strict=True)]
    if scenario != "curved":
        rows.append(("monthly_charges", "", np.nan, np.log(CHARGES_RATIO_PER_SD) / _SD_CHARGE))
    return pd.DataFrame(rows, columns=["variable", "level", "period_start", "coef"])


def _truth_curve() -> pd.DataFrame:
    charges = np.linspace(*CHARGES, 61)
    effect = _charges_effect(charges, "curved")
    return pd.DataFrame({"variable": "monthly_charges", "value": charges, "log_hazard_ratio": effect})
