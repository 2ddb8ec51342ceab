"""Runs from Python, and on a terminal."""

import os
import pty
import subprocess
from contextlib import suppress
from html import unescape

import pandas as pd
import pytest

import survpipe
from tests.workflow.support import SURVPIPE, export

KEYS = {"data": {"id": "id", "start_date": "joined", "end_date": "left", "as_of": "2024-01-31"}, "horizons": [3, 12]}


def test_a_data_frame_gives_what_its_file_gives(first_run, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame = export().astype({"joined": "M8[s]"}).set_index("id")
    result, stored = survpipe.run(KEYS, frame), survpipe.load(first_run.out)
    pd.testing.assert_frame_equal(result.tables["retention"], stored.tables["retention"])
    chances = result.forecaster.chances(result.active_customers, 3).probability
    assert sorted(chances) == pytest.approx(sorted(stored.action_list["churn_probability"]), rel=1e-5)
    assert result.score(frame.assign(id=frame.index))["churn_probability"].tolist() == pytest.approx(
        result.action_list["churn_probability"], rel=1e-5
    )
    assert result.summary["finding"] in unescape(unescape(result._repr_html_()))
    assert (list(tmp_path.iterdir()), capsys.readouterr().out) == ([], "")


def test_bad_input_raises_a_refusal_and_a_damaged_run_does_not_load(done):
    with pytest.raises(survpipe.Refusal, match="horizons"):
        survpipe.run(KEYS | {"horizons": [-1]}, export())
    (done.latest.folder / "tables/retention.csv").write_text("edited")
    with pytest.raises(survpipe.Failure, match="verify"):
        survpipe.load(done.latest.folder)


def test_a_terminal_gets_a_bar_and_the_headline(done):
    done.configure(title="Again")
    ours, theirs = pty.openpty()
    shown, environment = b"", os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with (
        subprocess.Popen([*SURVPIPE, *done.arguments()], stdout=theirs, env=environment),
        os.fdopen(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := screen.read(4096):
                shown += chunk
    assert "━" in shown.decode() and b": started" not in shown
    assert shown.decode().splitlines()[-2].endswith(done.summary["finding"])
