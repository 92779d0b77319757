import logging
import re
import time

import msgspec
import numpy as np
import pytest

from gazewire.sinks.terminal import Terminal
from gazewire.stream.events import Gap, Notice, Report, Start, Stop
from gazewire.stream.rows import CLOCK, GAZE, Rows, Schema, gaze_rows
from gazewire.stream.session_clock import SessionClock
from gazewire.stream.stage import Stage
from gazewire.stream.world import Context, Wire
from support import wait_for

SCORES = Schema("similarity", ("mean_expert", "mean_novice"))
WORDS = Schema("words", ("page", "word", "seconds"))
VIEWER = "a-long-viewer-1"


@pytest.fixture
def terminal():
    wires = {"eyes": Wire("lsl", GAZE, ()), "clock": Wire("clock", CLOCK, ())}
    wires |= {schema.kind: Wire(schema.kind, schema, ("eyes",)) for schema in (SCORES, WORDS)}
    sink = Terminal()
    sink.open(Context("pilot", "terminal", Stage(), SessionClock(time.monotonic), wires))
    yield sink
    sink.close()


def start(trial):
    return Start(time=trial, stamp=trial, viewer=VIEWER, trial=trial, stimulus="beach")


def test_a_trial_for_a_misspelt_viewer_is_reported_once(terminal, caplog, monkeypatch):
    monkeypatch.setattr("gazewire.sinks.terminal.SPAN_S", 0)
    misspelt = [msgspec.structs.replace(start(n), viewer="a-long-viewer1") for n in range(2)]
    terminal.write("clock", [start(0), misspelt[0]])
    terminal.write("eyes", [gaze_rows(VIEWER, 0, 1, 1)])
    wait_for(lambda: terminal.tick() or caplog.messages, "the warning")
    terminal.write("clock", misspelt[1:])
    terminal.tick()
    (warning,) = caplog.messages
    assert "started for 'a-long-viewer1'" in warning and f"Did you mean '{VIEWER}'" in warning


def test_a_viewer_takes_one_line_of_80_columns(terminal, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    for key, value in {"COLUMNS": "80", "TERM": "xterm"}.items():
        monkeypatch.setenv(key, value)
    for node in ("similarity", "words"):  # the second lags a trial behind the first
        terminal.write(node, [start(0), Stop(time=1, viewer=VIEWER), start(1)])
    page = {"page": 0, "words": ["a", "[red]word", "x" * 40]}
    terminal.write("words", [Report(time=1, viewer=VIEWER, name="page", values=page)])
    terminal.write("words", [Rows.of(WORDS, VIEWER, [1] * 3, 0, [0, 1, 2], [0.1, 0.7, 0.2])])
    terminal.write("similarity", [Rows.of(SCORES, VIEWER, 1, 0.5, 0.25)])
    shown = []

    def drawn():
        for second in (2 * len(shown), 2 * len(shown) + 1):
            gaze = gaze_rows(VIEWER, second + np.arange(100) / 100, [np.nan, 1, 1, 1] * 25, 1)
            terminal.write("eyes", [gaze])
        terminal.tick()
        shown.append(re.sub(r"\x1b\[[\d;?]*\w", "", capsys.readouterr().err))
        return [line for line in "".join(shown).splitlines() if VIEWER in line]

    line = wait_for(drawn, "the table")[0]
    terminal.close()
    expected = f"{VIEWER} #1 beach 100 Hz 25% 0.500 0.250 [red]word 0.7 s"
    assert " ".join(line.split()).startswith(expected)
    assert len(line) <= 80


def lines(terminal, caplog, monkeypatch):
    monkeypatch.setattr("gazewire.sinks.terminal.LOG_EVERY_S", 0)
    with caplog.at_level(logging.INFO):
        terminal.tick()
    return caplog.messages


def page(*words):
    return Report(time=0, viewer=VIEWER, name="page", values={"page": 0, "words": words})


def test_a_slower_nodes_last_results_do_not_pass_for_the_next_trials(terminal, caplog, monkeypatch):
    terminal.write("words", [start(0), page("an", "old", "page")])
    terminal.write("similarity", [start(0)])
    terminal.write("eyes", [start(0), Stop(time=1, viewer=VIEWER), start(1)])
    verdict = Report(time=1, viewer=VIEWER, name="verdict", values={"verdict": "expert"})
    terminal.write("similarity", [Rows.of(SCORES, VIEWER, 1, 0.5, 0.25), verdict, start(1)])
    terminal.write("words", [Rows.of(WORDS, VIEWER, 1, 0, 2, 9.0), start(1), page("new")])
    terminal.write("words", [Rows.of(WORDS, VIEWER, 2, 0, 0, 0.5)])
    (line,) = lines(terminal, caplog, monkeypatch)
    assert line == f"{VIEWER}: trial #1 beach; rate silent; most read new 0.5 s"


def test_another_nodes_report_called_page_is_not_taken_for_a_text(terminal, caplog, monkeypatch):
    terminal.write("similarity", [start(0), Report(time=1, viewer=VIEWER, name="page")])
    assert "#0 beach" in lines(terminal, caplog, monkeypatch)[0]


def test_a_calibration_is_a_gap_only_within_a_trial(terminal, caplog):
    terminal.write("eyes", [Gap(time=0, viewer=VIEWER, cause="calibration dots begin here")])
    terminal.write("eyes", [Gap(time=0, viewer=VIEWER, cause="unplugged")])
    terminal.write("words", [start(0)])
    terminal.write("eyes", [Gap(time=1, viewer=VIEWER, cause="calibration dots end here")])
    causes = [message.partition("a gap: ")[2] for message in caplog.messages]
    assert causes == ["unplugged", "calibration dots end here"]


def test_a_long_notice_is_shortened(terminal, caplog):
    terminal.write("eyes", [Notice(time=0, text="x" * 2**20)])
    assert caplog.messages == [f"eyes: {'x' * 1000}..."]


def test_a_notice_is_said_once_and_sends_the_terminal_no_command(terminal, caplog):
    for node in ("similarity", "words"):
        terminal.write(node, [Notice(time=0, viewer="p01", text="\x1b[2Jgone", level="error")])
    assert caplog.record_tuples == [("gazewire", logging.ERROR, "p01: ?[2Jgone")]
