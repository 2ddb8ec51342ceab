"""What the model estimated: hazard ratios, spline curves and the penalty's path."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from survpipe.data import wording
from survpipe.report.figures import style
from survpipe.report.figures.style import Drawing
from survpipe.report.selection import MOST_RATIOS

_LONGEST = 26  # letters in a label


def forest(coefficients: pd.DataFrame, unit: str) -> Drawing:
    """Hazard ratios with their limits, and with the true values where the table has them."""
    strength = (
        np.log(coefficients["hazard_ratio"]).abs() if coefficients["p_value"].isna().all() else -coefficients["p_value"]
    )
    shown = coefficients.loc[strength.nlargest(MOST_RATIOS).index.sort_values()]
    labels, headings, references, places = _forest_rows(shown, unit)
    axes, estimate, legend = style.rows(labels, 17 if len(labels) > 20 else 20), shown["hazard_ratio"], {}
    axes.hlines(places, 0, 1, transform=axes.get_yaxis_transform(), color=style.FAINT, linewidth=1)
    axes.axvline(1, color=style.GREY, linewidth=1)
    axes.plot(np.ones(len(references)), references, "o", color=style.GREY, markersize=4)
    colours = np.select([shown["lower"] > 1, shown["upper"] < 1], [style.ORANGE, style.INDIGO], style.GREY)
    axes.hlines(places, shown["lower"], shown["upper"], color=colours)
    for colour in sorted(set(colours)):
        axes.plot(estimate[colours == colour], np.array(places)[colours == colour], "o", color=colour, markersize=8)
    if "true_hazard_ratio" in shown:
        truth = shown["true_hazard_ratio"]
        [legend["True value"]] = axes.plot(truth, places, "o", color=style.INK, mfc="none", mew=1.2, markersize=11)
    axes.set(xscale="log", xlabel="Hazard ratio (log scale)")
    _keep_in_view(axes, estimate)
    style.plain_log_axis(axes.xaxis)
    description = "Hazard ratios with 95% limits" if shown["lower"].notna().any() else "Hazard ratios"
    return Drawing(axes, description, legend, grid="x", headings=headings)


def _forest_rows(shown: pd.DataFrame, unit: str) -> tuple[list[str], list[int], list[int], list[int]]:
    """The label of each row, and which rows are headings, reference levels and estimates."""
    labels: list[str] = []
    headings, references, places = [], [], []
    for variable, rows in shown.groupby("variable", sort=False):
        headings.append(len(labels))
        labels.append(style.shortened(variable, 22))
        first = next(rows.itertuples())
        # One short comparison, such as "Yes vs No", needs no row for its reference.
        if (reference := first.reference) and (len(rows) > 1 or len(wording.contrast(first, unit)) > _LONGEST):
            rows = rows.assign(reference="")
            references.append(len(labels))
            labels.append(f"{style.shortened(reference, 18)} (ref.)")
        for row in rows.itertuples():
            places.append(len(labels))
            labels.append(style.shortened(wording.contrast(row, unit), _LONGEST))
    return labels, headings, references, places


def _keep_in_view(axes: Axes, estimate: pd.Series) -> None:
    """One vast interval must not squeeze the others into a line."""
    low, high = axes.get_xlim()
    axes.set_xlim(max(low, min(estimate.min(), 1) / 30), min(high, max(estimate.max(), 1) * 30))


def spline(curve: pd.DataFrame, truth: pd.DataFrame, unit: str) -> Drawing:
    variable = curve["variable"].iloc[0]
    axes = style.canvas()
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
    axes.set(yscale="log", xlabel=style.shortened(variable, 36), ylabel="Hazard ratio against the average")
    style.plain_log_axis(axes.yaxis)
    return Drawing(axes, f"Hazard ratio across {variable}", lines if len(lines) > 1 else {})


def penalty_path(path: pd.DataFrame, chosen: float) -> Drawing:
    axes = style.canvas()
    lines = path.groupby(["variable", "level", "period_start"], dropna=False, sort=False)
    largest = sorted((rows for _, rows in lines), key=lambda rows: -rows["scaled_coef"].abs().sum())[:MOST_RATIOS]
    named = {}
    for rows in largest[style.MOST_LINES :]:
        axes.plot(rows["strength"], rows["scaled_coef"], color=style.SILVER, linewidth=0.8)
    for place, rows in enumerate(largest[: style.MOST_LINES]):
        label = wording.term(rows["variable"].iloc[0], rows["level"].iloc[0])
        [named[label]] = axes.plot(rows["strength"], rows["scaled_coef"], **style.line(place))
    _strength_axis(axes, chosen, "Coefficient per standard deviation")
    return Drawing(axes, "Coefficients along the penalty's path", named)


def penalty_error(table: pd.DataFrame, chosen: float) -> Drawing:
    axes = style.canvas()
    limits = {"lower": table["error"] - table["std_error"], "upper": table["error"] + table["std_error"]}
    style.band(axes, table["strength"], limits)
    axes.plot(table["strength"], table["error"], color=style.INDIGO)
    _strength_axis(axes, chosen, "Cross-validated deviance")
    return Drawing(axes, "Cross-validated error by penalty strength")


def _strength_axis(axes: Axes, chosen: float, y_label: str) -> None:
    axes.axvline(chosen, color=style.INK, linewidth=0.9, linestyle=(0, (3, 3)))
    axes.set(xscale="log", xlabel="Penalty strength", ylabel=y_label)
    style.plain_log_axis(axes.xaxis)
