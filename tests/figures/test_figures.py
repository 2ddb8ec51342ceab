from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd

from survpipe.report.figures import curves, style, svg

TEXT = "{http://www.w3.org/2000/svg}text"


def survival_svg(levels, rows=5):
    time = np.linspace(0.01, 12, rows)
    curve = pd.DataFrame({"time": time, "survival": np.exp(-time / 9)})
    curve = curve.assign(lower=curve["survival"] * 0.9, upper=curve["survival"] ** 0.9)
    at_risk = pd.DataFrame({"time": [0, 6, 12], "n_risk": [2_500_000, 120_000, 7]})
    with style.styled():
        drawing = curves.survival(dict.fromkeys(levels, curve), dict.fromkeys(levels, at_risk), "plan", "months")
        return svg.to_svg(drawing, "one")


def test_labels_stay_text_whatever_they_hold():
    levels = ["$5 {a} $9", "<b>&amp;</b>", "_hidden", "東京", 'x="1.234" id="a"', "<!-- a --> <metadata>"]
    texts = [element.text for element in ElementTree.fromstring(survival_svg(levels)).iter(TEXT)]
    assert set(levels) <= set(texts)


def test_each_count_at_risk_stands_under_its_tick():
    places = {element.text: element.get("x") for element in ElementTree.fromstring(survival_svg(["a"])).iter(TEXT)}
    assert [places[count] for count in ("2.5M", "120K", "7")] == [places[tick] for tick in ("0", "6", "12")]


def test_a_figure_does_not_grow_with_the_data():
    assert len(survival_svg(["a"], rows=500_000)) < 20_000


def test_thinning_keeps_a_cliff():
    table = pd.DataFrame({"time": np.arange(10_000.0), "survival": np.linspace(1, 0.9, 10_000)})
    table.loc[7777:, "survival"] -= 0.3
    assert 7777 in style.thinned(table, "time", "survival").index


def test_the_same_table_gives_the_same_bytes_whatever_the_users_settings():
    plain = survival_svg(["a", "b"])
    with mpl.rc_context({"lines.linewidth": 9, "axes.facecolor": "red", "text.usetex": True}):
        assert survival_svg(["a", "b"]) == plain
