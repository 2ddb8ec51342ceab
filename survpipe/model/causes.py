"""Why customers left: the causes that are common enough to study, and the same Cox model for each."""

import re
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd

from survpipe.data.customers import Customers
from survpipe.model.fitted import FittedModel
from survpipe.stats.cox.fit import ChiSquareTest
from survpipe.stats.cox.information import Information

OTHER = "other"
FEWEST_CHURNERS = 10
_LEAST_SHARE = 0.02
_MOST_CAUSES = 8


def pooled_causes(customers: Customers) -> pd.Categorical:
    """Each churner's cause, with the commonest first among the categories. Two or more rare ones become "other"."""
    assert customers.cause is not None
    names, codes = customers.cause.categories, np.where(customers.event, customers.cause.codes, -1)
    counts = pd.Series(np.bincount(codes[codes >= 0], minlength=len(names)), names)
    counts = counts[counts > 0].sort_index().sort_values(ascending=False, kind="stable")
    is_rare = (counts < max(FEWEST_CHURNERS, _LEAST_SHARE * counts.sum())) | (counts.index.str.casefold() == OTHER)
    is_rare.iloc[_MOST_CAUSES:] = True
    is_rare.iloc[:1] = counts.index[:1].str.casefold() == OTHER
    shown = pd.Series(counts.index, counts.index).mask(is_rare & (is_rare.sum() > 1), OTHER)
    order = counts.groupby(shown, sort=False).sum().sort_values(ascending=False, kind="stable").index
    return pd.Categorical.from_codes(np.append(order.get_indexer(shown.reindex(names)), -1)[codes], order)


def is_failed_payment(cause: str) -> bool:
    return _payment_failure().search(re.sub(r"[_\-]", " ", cause.casefold())) is not None


def contrast_tests(fits: list[FittedModel]) -> dict[str, ChiSquareTest]:
    """For each term, Wald's test that it has one effect on all causes. The causes' estimates are independent."""
    tests = {}
    for term, span in fits[0].design.spans():
        columns = np.arange(span.start, span.stop)
        # Each column is compared among the causes that could estimate it, each against the first of them.
        known = np.array([fit.status[span] == "ok" for fit in fits])
        first = known.argmax(axis=0)
        known[first, np.arange(len(columns))] = False
        cause, column = np.nonzero(known)
        difference, covariance = np.zeros(len(cause)), np.zeros((len(cause), len(cause)))
        for place, fit in enumerate(fits):
            sign, chosen = 1.0 * (cause == place) - (first[column] == place), columns[column]
            difference += sign * np.nan_to_num(fit.coef[chosen])
            covariance += np.outer(sign, sign) * fit.covariance[np.ix_(chosen, chosen)]
        tests[term.name] = ChiSquareTest.of(*Information(covariance, np.diag(covariance)).quadratic_form(difference))
    return tests


@cache
def _payment_failure() -> re.Pattern[str]:
    lines = files("survpipe.model").joinpath("payment_failures.txt").read_text(encoding="utf-8").splitlines()
    return re.compile("|".join(line for line in lines if not line.startswith("#")))
