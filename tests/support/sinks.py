"""Driving a sink with no session around it."""

import time

import numpy as np

from gazewire.stream.events import FOUND_PARTIAL, Report, Start, Stop
from gazewire.stream.rows import Rows, Schema
from gazewire.stream.session_clock import SessionClock
from gazewire.stream.stage import Stage
from gazewire.stream.world import Context

SCORES = Schema("similarity", ("score", "frame", "trial"))


def open_sink(sink, session="pilot"):
    """Returns the list that the sink's notices go to."""
    notices = []
    sink.check(Stage())
    sink.open(Context(session, "out", Stage(), SessionClock(time.monotonic), send=notices.append))
    return notices


def scored_trial(viewer="p01", trial=0, rows=3, partial=False, **result):
    """A start, rows of which the first has no score, a verdict, a result and a stop."""
    began, frames = 10.0 * trial, np.arange(rows)
    scores = np.where(frames, 1 / (frames + 2), np.nan)
    result = {"verdict": "expert", "similarity": {"expert": 0.5, "novice": 0.25}, **result}
    who = {"viewer": viewer, "participant": "anna"}
    return [
        Start(time=began, stamp=began, trial=trial, stimulus="beach", **who),
        Rows.of(SCORES, viewer, began + frames / rows, scores, frames, trial),
        Report(time=began + 1, viewer=viewer, name="verdict", values={"verdict": "expert"}),
        Report(time=began + 2, viewer=viewer, name="result", values=result),
        Stop(time=began + 2, viewer=viewer, partial=partial),
    ]


def found_partial(trial, viewer="p01"):
    which = {"participant": "anna", "trial": trial, "stimulus": "beach"}
    return Report(time=10.0 * trial + 11, viewer=viewer, name=FOUND_PARTIAL, values=which)
