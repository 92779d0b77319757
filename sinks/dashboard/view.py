"""What one dashboard tab is sent.

A tab asks for each update after it has drawn the one before, and gets the sections of the present
state that differ from those it holds. So nothing queues for a slow tab, and a new one gets it all.
"""

import math
import time
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from gazewire.sinks.dashboard import status
from gazewire.sinks.dashboard.board import Board, Viewer
from gazewire.sinks.dashboard.booths import Booths
from gazewire.stream.world import State

DETAIL_EVERY_S, FIGURES_EVERY_S = 0.1, 0.2  # gaze goes with every update


class View:
    """`model` is the similarity node's description, and `session` what never changes."""

    def __init__(
        self, board: Board, booths: Booths, session: dict[str, Any], model: dict[str, Any]
    ) -> None:
        self._board, self._booths, self._session, self._model = board, booths, session, model
        self._held: dict[str, Any] = {}
        self._changes, self._focus = -1, ""
        self._detail_at = self._figures_at = -math.inf

    def has_news(self, focus: str) -> bool:
        return self._board.changes != self._changes or self._detail_due(focus)

    def update(self, focus: str) -> dict[str, Any]:
        board = self._board
        detail_due = self._detail_due(focus)
        context = board.context
        health, faults, now_s = context.health(), context.faults(), context.clock.now()
        with board.lock:
            self._changes, self._focus = board.changes, focus
            if focus not in board.viewers:  # the first who has gaze to show
                ranked = sorted(
                    board.viewers, key=lambda n: (board.viewers[n].sampled_s is None, n)
                )
                focus = ranked[0] if ranked else ""
            sections = self._motion(focus)
            at_once = focus != self._held.get("focus") or board.ended
            if detail_due or at_once:
                self._detail_at = time.monotonic()
                sections |= self._detail(focus)
            if at_once or self._detail_at >= self._figures_at + FIGURES_EVERY_S:
                self._figures_at = self._detail_at
                sections |= self._figures(health, faults, now_s)
        news = {
            key: value
            for key, value in sections.items()
            if key not in self._held or (self._held[key] is not value and self._held[key] != value)
        }
        self._held |= news
        return news

    def _detail_due(self, focus: str) -> bool:
        overdue = time.monotonic() >= self._detail_at + DETAIL_EVERY_S
        return overdue or focus != self._focus or self._board.ended

    def _motion(self, focus: str) -> dict[str, Any]:
        board, epoch = self._board, self._board.context.clock.epoch
        gaze = {
            name: (viewer.x, viewer.y, viewer.sampled_s + epoch, self._frame(name, viewer))
            for name, viewer in board.viewers.items()
            if viewer.sampled_s is not None
        }
        frame = gaze[focus][3] if focus in gaze else None
        return {"gaze": gaze, "scroll": board.trial(focus).scroll, "heat": self._heat(focus, frame)}

    def _frame(self, name: str, viewer: Viewer) -> int | None:
        trial = self._board.trial(name)
        if trial.start is None:
            return None
        if "frames" in self._board.drawn:
            return viewer.frame
        # With no sync node, a rough count is enough to draw the video by.
        index, since_s = 0, trial.began_s(viewer.onset_s)
        if trial.frame is not None:
            index, since_s = trial.frame.index, trial.frame.stamp
        counting = trial.running and not trial.paused and not (trial.frame and trial.frame.held)
        elapsed_s = max((viewer.sampled_s or 0) - since_s, 0) * counting
        return index + int(elapsed_s * self._booths.stimuli[trial.start.stimulus].fps)

    def _heat(self, focus: str, frame: int | None) -> dict[str, Any] | None:
        """Each reference viewer's x, y and class in this frame."""
        start = self._board.trial(focus).start
        references = start and self._model.get("references", {}).get(start.stimulus)
        if not references or frame is None:
            return None
        if not 0 <= (row := frame - references["first_frame"]) < len(references["points"]):
            return None
        table = np.column_stack((references["points"][row], references["class_index"]))
        return {"sigma_px": references["sigma_px"], "points": table.astype("<f4").tobytes()}

    def _figures(
        self, health: Mapping[str, State], faults: Mapping[str, str], now_s: float
    ) -> dict[str, Any]:
        board, playback = self._board, self._board.context.playback
        cards = [status.card(board, name, now_s) for name in board.viewers]
        alarms = status.alarms(board, cards, health, faults, now_s) + self._booths.alarms()
        return {
            "session": self._session,
            "now_s": now_s,
            "ended": board.ended,
            "recording": status.recording_state(board, health),
            "cards": cards,
            "alarms": [] if board.ended else alarms,
            "health": dict(health),
            "counts": dict(board.counts),
            "log": list(board.log),
            "pages": self._booths.problems(),
            "named": dict(board.named),
            "running": board.trial("").running or any(each["running"] for each in cards),
            "replay": playback
            and {"paused": playback.paused, "speed": playback.speed, "span_s": playback.span_s},
        }

    def _detail(self, focus: str) -> dict[str, Any]:
        viewer, trial = self._board.viewers.get(focus, Viewer()), self._board.trial(focus)
        exhibit = trial.start and self._booths.stimuli[trial.start.stimulus]
        reading, summary = viewer.reading, viewer.summary
        layout = reading and reading.layout
        return {
            "focus": focus,
            "exhibit": exhibit and msgspec.structs.replace(exhibit, html=""),
            "trace": viewer.scores and viewer.scores.trace(),
            "verdict": viewer.scores and viewer.scores.verdict,
            "layout": layout if reading else trial.page,
            "seconds": reading and reading.seconds(),
            "summary": summary
            if summary and layout and summary["page"] == layout["name"]
            else None,
        }
