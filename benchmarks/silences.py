"""The forecast of a made-up log of visits, with and without each customer's silence. Prints a Markdown table."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from survpipe.config.reader import load_config
from survpipe.forecast.fitting import fit_forecaster
from survpipe.forecast.totals import churner_limits
from survpipe.ingest import read_customers
from tests.forecast.visitors import DATA, TODAY, time_to_churn, visits


def scores(seed, folder):
    log = visits(3000, seed)
    log[log["day"] <= TODAY].to_csv(folder / "visits.csv", index=False)
    (folder / "churn.yaml").write_text(f"data: {{{DATA}}}\ngroups: [plan]")
    config = load_config(folder / "churn.yaml")
    customers = read_customers(config).customers
    forecaster, _ = fit_forecaster(customers, config, None)
    active = customers.take(customers.is_active())
    for months in (1, 3, 5):
        left = time_to_churn(log, active) <= months
        for knows, each in (("no", forecaster.usual), ("yes", forecaster)):
            chance = each.chances(active, months).probability
            total, lower, upper = churner_limits(each, active, months)
            error, brier = abs(total / left.sum() - 1), np.mean((chance - left) ** 2)
            yield months, knows, error, roc_auc_score(left, chance), brier, lower <= left.sum() <= upper


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    with TemporaryDirectory() as folder:
        rows = [row for seed in range(parser.parse_args().seeds) for row in scores(seed, Path(folder))]
    print("| Months ahead | Knows the silence | Mean error of the total | AUC | Brier score | Limits held |")
    print("|---" * 6 + "|")
    for (months, knows), error, auc, brier, held in pd.DataFrame(rows).groupby([0, 1]).mean().itertuples():
        print(f"| {months} | {knows} | {error:.1%} | {auc:.2f} | {brier:.3f} | {held:.1%} |")


if __name__ == "__main__":
    main()
