"""The business over time: customers and revenue so far, and the forecast that runs on from them."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from survpipe.data import wording
from survpipe.report.figures import style
from survpipe.report.figures.style import Drawing
from survpipe.report.findings.standing import MOVEMENTS
from survpipe.report.measures import Measures

_MOVEMENT_COLOURS = (style.INDIGO, style.SKY, style.TEAL, style.ORANGE, "#f6c391", style.SILVER)


def so_far(history: pd.DataFrame, path: pd.DataFrame, column: str, measures: Measures) -> Drawing:
    """`column` is `customers` or `revenue`. The forecast's first point is today, which the history runs up to."""
    axes, legend = style.canvas(230), {}
    days, values = _days(history["month"]), history[column].to_numpy(dtype=float)
    ends = days
    if len(path):
        ahead, expected = _days(path["date_text"]), _expected(path, column, measures)
        is_past = days < ahead[0]
        days, values = np.r_[days[is_past], ahead[0]], np.r_[values[is_past], expected["value"].iloc[0]]
        ends = np.r_[days, ahead]
    # The last weeks of a log still count those who have stopped paying, and so look better than they will prove.
    settled = max(int((~history["provisional"]).sum()), 1) if history["provisional"].any() else len(days)
    axes.fill_between(days[:settled], values[:settled], color=style.INDIGO, alpha=0.07, linewidth=0)
    [legend["So far"]] = axes.plot(days[:settled], values[:settled], color=style.INDIGO)
    if settled < len(days):
        [legend["With overdue payments"]] = axes.plot(days[settled - 1 :], values[settled - 1 :], ":", color=style.GREY)
    if len(path):
        [legend["Forecast, before new sign-ups"]] = axes.plot(ahead, expected["value"], "--", color=style.ORANGE)
        legend["95% limits"] = style.band(axes, ahead, expected, style.ORANGE)
    axes.plot(days[-1:], values[-1:], "o", color=style.INDIGO, markersize=8)
    months = np.arange(*(np.array([ends[0], ends[-1]], dtype="datetime64[D]").astype("datetime64[M]") + 1))
    if len(months):
        style.month_axis(axes, months.astype("datetime64[D]").astype(int), months)
    else:
        style.ticks(axes.xaxis, days[-1:], [wording.day(np.datetime64(int(days[-1]), "D"))])
    axes.set_xlim(ends[0], max(ends[-1], ends[0] + 1))
    _amount_axis(axes, column, measures)
    return Drawing(axes, f"{column.capitalize()} by month", legend if len(path) else {})


def path_ahead(path: pd.DataFrame, measures: Measures) -> Drawing:
    axes, gone = style.canvas(), path["customers"].iloc[0] - _expected(path, "customers", measures)
    style.band(axes, path["time"], gone, style.ORANGE)
    axes.plot(path["time"], gone["value"], color=style.ORANGE)
    _ahead_axis(axes, path, measures)
    axes.set(xlim=(0, path["time"].max()), ylabel="Gone by then")
    _amount_axis(axes, "customers", measures)
    return Drawing(axes, "Today’s customers who are expected to have left, with 95% limits")


def _expected(path: pd.DataFrame, column: str, measures: Measures) -> pd.DataFrame:
    table = path[[column, f"{column}_lower", f"{column}_upper"]].set_axis(["value", "lower", "upper"], axis=1)
    return table * (measures.units_per_period if column == "revenue" else 1)


def movements(table: pd.DataFrame, measures: Measures) -> Drawing:
    """Gains stack upwards and losses downwards."""
    axes, places, legend = style.canvas(220), np.arange(len(table)), {}
    gained, lost = np.zeros(len(table)), np.zeros(len(table))
    for (column, label), colour in zip(MOVEMENTS.items(), _MOVEMENT_COLOURS, strict=True):
        if (amounts := table[column].to_numpy()).any():
            base = gained if amounts.sum() > 0 else lost
            legend[label] = style.bars(axes, places, base + amounts, colour, bottom=base.copy(), width=0.62)
            base += amounts
    axes.axhline(0, color=style.GREY, linewidth=1)
    net = table["closing"] - table["opening"]
    [legend["Net change"]] = axes.plot(places, net, "o", color=style.INK, mfc="white", mew=1.5, markersize=7)
    axes.set_xlim(-0.6, len(table) - 0.4)
    style.month_axis(axes, places, table["month"])
    style.money_axis(axes.yaxis, measures.currency)
    return Drawing(axes, "Monthly revenue gained and lost in each month", legend)


def renewals(table: pd.DataFrame, measures: Measures) -> Drawing:
    axes, width = style.canvas(), 0.62 * table["time"].max() / table["step"].max()
    legend = {
        "Due for renewal": style.bars(axes, table["time"], table["renewals"], style.LILAC, width=width),
        "Expected to leave": style.bars(axes, table["time"], table["expected_churners"], style.ORANGE, width=width),
    }
    _ahead_axis(axes, table, measures)
    _amount_axis(axes, "customers", measures)
    return Drawing(axes, "Contracts that are coming up for renewal", legend)


def deciles(table: pd.DataFrame) -> Drawing:
    axes, colours = style.canvas(110), np.where(table["decile"] == 1, style.ORANGE, style.LILAC)
    style.bars(axes, table["decile"], table["mean_probability"], colours)
    style.ticks(axes.xaxis, table["decile"], [wording.count(decile) for decile in table["decile"]])
    style.percent_axis(axes.yaxis)
    axes.set(xlabel="Tenths, riskiest first", ylabel="Chance of leaving", ylim=0)
    return Drawing(axes, "The chance of leaving in each tenth of the customers")


def backtests(table: pd.DataFrame) -> Drawing:
    """Each trial's forecast with its limits, beside what happened."""
    axes, places = style.canvas(), np.arange(len(table))
    label = "Forecast, with 95% limits" if table["lower"].notna().any() else "Forecast"
    legend = {label: style.bars(axes, places, table["predicted"], style.LILAC, width=0.45)}
    axes.vlines(places, table["lower"], table["upper"], color=style.INDIGO, linewidth=1.5)
    [legend["Really left"]] = axes.plot(places, table["actual"], "o", color=style.INK, markersize=8)
    labels = [
        wording.month(row.origin_text, short=True) if row.origin_text else f"Fold {place}"
        for place, row in enumerate(table.itertuples(), start=1)
    ]
    style.ticks(axes.xaxis, places, labels)
    style.number_axis(axes.yaxis, whole=True)
    axes.set(xlim=(-0.6, len(table) - 0.4), ylim=0)
    return Drawing(axes, "Leavers forecast, and those who really left", legend)


def _days(dates: pd.Series) -> np.ndarray:
    return np.array(list(dates), dtype="datetime64[D]").astype(int)


def _ahead_axis(axes: Axes, table: pd.DataFrame, measures: Measures) -> None:
    if table["date_text"].all():
        style.month_axis(axes, table["time"], table["date_text"])
    else:
        style.tenure_axis(axes, table["time"].max(), measures.unit)
        axes.set(xlabel=f"{measures.unit.capitalize()} from now", xlim=(0, 1.05 * table["time"].max()))


def _amount_axis(axes: Axes, column: str, measures: Measures) -> None:
    """From zero, so that a small change looks small."""
    axes.set_ylim(0, 1.05 * max(axes.dataLim.y1, 1))
    if column == "revenue":
        style.money_axis(axes.yaxis, measures.currency)
    else:
        style.number_axis(axes.yaxis, whole=True)
