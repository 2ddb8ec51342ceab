"""What the model estimated: hazard ratios, spline curves and the penalty's path."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from survpipe.data import wording
from survpipe.report.figures import style
from survpipe.report.figures.style import Drawing

MOST_ROWS = 40


def forest(coefficients: pd.DataFrame, unit: str) -> Drawing:
    """Hazard ratios with their limits, and with the true values where the table has them."""
    strength = (
        np.log(coefficients["hazard_ratio"]).abs() if coefficients["p_value"].isna().all() else -coefficients["p_value"]
    )
    shown = coefficients.loc[strength.nlargest(MOST_ROWS).index.sort_values()]
    labels, headings, references, places = _forest_rows(shown, unit)
    figure, axes = style.canvas(0.9 + (0.235 if len(labels) > 10 else 0.28) * len(labels))
    estimate = shown["hazard_ratio"]
    colours = np.select([shown["lower"] > 1, shown["upper"] < 1], [style.VERMILION, style.BLUE], style.GREY)
    axes.hlines(places, shown["lower"], shown["upper"], color=colours, linewidth=1.8)
    legend = {}
    axes.scatter(estimate, places, color=colours, s=26, marker="s", zorder=3)
    if "true_hazard_ratio" in shown:
        truth = axes.scatter(shown["true_hazard_ratio"], places, marker="D", s=24, fc="none", ec=style.INK, zorder=4)
        legend = {"Estimate": Line2D([], [], color=style.GREY, marker="s", markersize=5), "True value": truth}
    axes.axvline(1, color=style.GREY, linewidth=0.9)
    axes.plot(np.ones(len(references)), references, "o", color=style.GREY, markersize=3.5)
    axes.set(xscale="log", xlabel="Hazard ratio (log scale)", ylim=(len(labels) - 0.4, -0.6))
    axes.set_yticks(range(len(labels)), labels, fontsize=8.5)
    for heading in headings:
        axes.get_yticklabels()[heading].set(fontweight="bold", color=style.INK)
    axes.grid(False, axis="y")
    axes.grid(True, axis="x")
    axes.spines["left"].set_visible(False)
    _keep_in_view(axes, estimate)
    style.plain_log_axis(axes.xaxis)
    has_limits = shown["lower"].notna().any()
    return Drawing(figure, "Hazard ratios with 95% limits" if has_limits else "Hazard ratios", legend)


def _forest_rows(shown: pd.DataFrame, unit: str) -> tuple[list[str], list[int], list[int], list[int]]:
    """The label of each row, and which rows are headings, reference levels and estimates."""
    labels: list[str] = []
    headings, references, places = [], [], []
    for variable, rows in shown.groupby("variable", sort=False):
        first = next(rows.itertuples())
        is_alone = len(rows) == 1 and not first.level
        headings.append(len(labels))
        if not is_alone:
            labels.append(style.shortened(variable, 28))
        if first.reference:
            references.append(len(labels))
            labels.append(f"{style.shortened(first.reference, 20)} (reference)")
        for row in rows.assign(reference="").itertuples():
            places.append(len(labels))
            contrast = wording.contrast(row, unit)
            labels.append(f"{style.shortened(variable, 22)}, {contrast}" if is_alone else style.shortened(contrast, 36))
    return labels, headings, references, places


def _keep_in_view(axes: Axes, estimate: pd.Series) -> None:
    """One vast interval must not squeeze the others into a line."""
    low, high = axes.get_xlim()
    axes.set_xlim(max(low, min(estimate.min(), 1) / 30), min(high, max(estimate.max(), 1) * 30))


def spline(curve: pd.DataFrame, truth: pd.DataFrame, unit: str) -> Drawing:
    variable = curve["variable"].iloc[0]
    figure, axes = style.canvas(3.1)
    lines = {}
    for place, (start, rows) in enumerate(curve.groupby("period_start", dropna=False)):
        label = wording.period(start, rows["period_end"].iloc[0], unit) or "Estimate"
        style.band(axes, rows["value"], rows, style.line(place)["color"])
        [lines[label]] = axes.plot(rows["value"], rows["hazard_ratio"], **style.line(place))
    if len(truth):
        at_mean = np.interp(curve["reference_value"].iloc[0], truth["value"], truth["log_hazard_ratio"])
        true_ratio = np.exp(truth["log_hazard_ratio"] - at_mean)
        [lines["True curve"]] = axes.plot(truth["value"], true_ratio, ":", color=style.INK)
    style.guide(axes, 1)
    axes.set(yscale="log", xlabel=style.shortened(variable, 50), ylabel="Hazard ratio against the average")
    style.plain_log_axis(axes.yaxis)
    return Drawing(figure, f"Hazard ratio across {variable}", lines if len(lines) > 1 else {})


def penalty_path(path: pd.DataFrame, chosen: float) -> Drawing:
    figure, axes = style.canvas(3.3)
    lines = path.groupby(["variable", "level", "period_start"], dropna=False, sort=False)
    largest = sorted((rows for _, rows in lines), key=lambda rows: -rows["scaled_coef"].abs().sum())[:MOST_ROWS]
    named = {}
    for rows in largest[style.MOST_LINES :]:
        axes.plot(rows["strength"], rows["scaled_coef"], color="#c3cbd3", linewidth=0.8)
    for place, rows in enumerate(largest[: style.MOST_LINES]):
        label = wording.term(rows["variable"].iloc[0], rows["level"].iloc[0])
        [named[label]] = axes.plot(rows["strength"], rows["scaled_coef"], **style.line(place))
    _strength_axis(axes, chosen, "Coefficient per standard deviation")
    return Drawing(figure, "Coefficients along the penalty's path", named)


def penalty_error(table: pd.DataFrame, chosen: float) -> Drawing:
    figure, axes = style.canvas(3.3)
    limits = {"lower": table["error"] - table["std_error"], "upper": table["error"] + table["std_error"]}
    style.band(axes, table["strength"], limits)
    axes.plot(table["strength"], table["error"], color=style.BLUE)
    _strength_axis(axes, chosen, "Cross-validated deviance")
    return Drawing(figure, "Cross-validated error by penalty strength")


def _strength_axis(axes: Axes, chosen: float, y_label: str) -> None:
    axes.axvline(chosen, color=style.INK, linewidth=0.9, linestyle=(0, (3, 3)))
    axes.set(xscale="log", xlabel="Penalty strength (dashed: the one used)", ylabel=y_label)
    style.plain_log_axis(axes.xaxis)
