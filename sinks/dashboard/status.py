"""Judges each viewer and node from the board, and words the alarms."""

import math
import statistics
from collections.abc import Mapping
from typing import Any

from gazewire.sinks.dashboard.board import Board, Viewer
from gazewire.stream.rows import GAZE
from gazewire.stream.world import State

LOST_AFTER_S = 1.0  # longer than any blink
SILENT_AFTER_S = 1.5
FIRST_GAZE_WITHIN_S = 5.0
POOR_LOSS = 0.4  # more than one blink takes of a second
ERROR_SHOWN_S = 30.0
MOST_NAMES = 6
RECORDER = "recorder"


def rounded(value: float | None, digits: int) -> float | None:
    return None if value is None or not math.isfinite(value) else round(value, digits)


def viewer_state(board: Board, name: str, now_s: float) -> str:
    viewer = board.viewers[name]
    if viewer.left:
        return "left"
    if viewer.sampled_s is None:
        return "waiting"
    state = "poor" if viewer.quality.get("loss", 0) > POOR_LOSS else "good"
    if now_s - viewer.heard_s > SILENT_AFTER_S:
        state = "silent"
    elif viewer.sampled_s - viewer.valid_s > LOST_AFTER_S:
        state = "lost"
    trial = board.trial(name)
    # A hand leaves the mouse whenever nothing is on show, and a file may hold only its trials.
    resting = (name in board.mice or viewer.own_trials) and (trial.paused or not trial.running)
    return "waiting" if resting and state != "good" else state


def card(board: Board, name: str, now_s: float) -> dict[str, Any]:
    """What the list and the grid show of one viewer."""
    viewer, trial = board.viewers[name], board.trial(name)
    state = viewer_state(board, name, now_s)
    flowing = state in ("good", "poor", "lost")
    quality = viewer.quality if flowing else {}
    start = trial.start if viewer.sampled_s is not None else None
    return {
        "name": name,
        "state": state,
        "seated": not viewer.own_trials and name not in board.mice,  # could watch a page
        "rate_hz": rounded(quality.get("rate_hz"), 0),
        "loss": rounded(quality.get("loss"), 2),
        "precision_px": rounded(quality.get("precision_px"), 1),
        "precision_deg": rounded(quality.get("precision_deg"), 2),
        "latency_ms": _latency_ms(viewer) if flowing else None,
        "trial": start and start.trial,
        "stimulus": start and start.stimulus,
        "participant": start.participant if start else "",
        "running": bool(start) and trial.running and not viewer.left,
        "paused": trial.paused,
        "rect": start and (trial.rect or board.context.stage.clip(start.stimulus).rect),
        "verdict": viewer.scores and viewer.scores.verdict and viewer.scores.verdict["verdict"],
        "seen": viewer.reading and rounded(viewer.reading.share_seen(), 2),
    }


def _latency_ms(viewer: Viewer) -> float | None:
    latency_s = statistics.median(viewer.latencies_s or [math.nan])
    # A file played faster than it was recorded runs ahead of the clock.
    return rounded(max(latency_s, 0) * 1000, 0) if latency_s > -0.01 else None


def alarms(
    board: Board,
    cards: list[dict[str, Any]],
    health: Mapping[str, State],
    faults: Mapping[str, str],
    now_s: float,
) -> list[str]:
    """The worst comes first."""
    context, found = board.context, []
    if recording_state(board, health) == "stopped":
        advice = f": {faults.get(RECORDER)}. Data waits in memory, so mend this before the end"
        found.append("Recording has stopped" + advice * (RECORDER in faults))
    down = [name for name, state in health.items() if state == "down" and name != RECORDER]
    heard = {viewer.source for viewer in board.viewers.values()}
    unheard = [
        name
        for name, wire in board.inputs.items()
        if wire.schema.kind == GAZE.kind
        and name not in heard
        and health.get(name) == "up"
        and now_s > context.clock.began + FIRST_GAZE_WITHIN_S
    ]
    for what, names in (
        ("Node down", down),
        ("No gaze yet", unheard),
        ("Source silent", [each["name"] for each in cards if each["state"] == "silent"]),
        ("Gaze lost", [each["name"] for each in cards if each["state"] == "lost"]),
    ):
        if names:
            more = f" and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else ""
            found.append(f"{what}: {', '.join(names[:MOST_NAMES])}{more}")
    recent = {node: e for node, e in board.errors.items() if now_s < e.time + ERROR_SHOWN_S}
    found += [f"{node}: {fault}" for node, fault in faults.items() if node != RECORDER]
    return found + [f"{node}: {error.text}" for node, error in recent.items()]


def recording_state(board: Board, health: Mapping[str, State]) -> str:
    if board.context.playback is not None:
        return "replay"
    if board.context.recording is None:
        return "off"
    state = health.get(RECORDER)
    if state == "down":
        return "stopped"
    if state != "ended":
        return "on"
    wires = board.context.wires
    sources = (name for name in wires if wires[name].schema.kind == GAZE.kind)
    return "stopped" if any(health.get(name) == "up" for name in sources) else "ended"
