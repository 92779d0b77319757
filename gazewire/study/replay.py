"""Recomputing a recording's results."""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gazewire.files.progress import progress
from gazewire.replay.check import Check
from gazewire.replay.formats import ReadOptions
from gazewire.replay.losses import Losses
from gazewire.replay.tally import Tally
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Item, Notice
from gazewire.stream.stage import Screen
from gazewire.study.replay_source import Replay

COUNTED_EARLY_GAZE = {"areas", "attention", "fixations"}  # in release 0.1

logger = logging.getLogger("gazewire")


@dataclass
class ReplayOutcome:
    digest: str
    results: list[dict[str, Any]]
    checked: int | None = None  # how many rows and events `check` found equal


def replay_recording(
    recording: str | os.PathLike[str],
    session: str | os.PathLike[str] | None = None,
    *,
    check: bool = False,
    late: bool = False,
    options: ReadOptions | None = None,
    screen: Screen | None = None,
) -> ReplayOutcome:
    """Recompute all results, as fast as possible.

    With `session`, that file's nodes and stimuli are used in place of the recorded ones, and
    `recording` may be any readable file of gaze. `late` also counts the rows that came too late for
    the live session. `check` raises GazewireError unless the results equal the recorded ones.
    """
    source = Replay(Path(recording), Path(session) if session else None, late, options, screen)
    run = ReplayRun(source, check)
    for block in progress(source.blocks(with_results=check), "Replaying"):
        for name, items in block.items():
            run.feed(name, items)
    return run.finish()


class ReplayRun:
    """One pass of the nodes over a Replay's items."""

    def __init__(
        self,
        source: Replay,
        check: bool = False,
        on_items: Callable[[str, list[Item]], None] | None = None,
    ) -> None:
        if check and source.recording is None:
            raise GazewireError(f"{source.path}: holds no recorded results to check against")
        self._source, self._on_items = source, on_items
        self._tally = Tally(source.plan)
        self._left_out = _leave_out_stopped(source)
        self._check = Check(source.plan.upstream()) if check else None
        self._losses = (
            Losses(source.recording, self._check) if source.recording and self._check else None
        )
        self._graph = source.graph(self._computed)

    def feed(self, name: str, items: list[Item]) -> None:
        if self._source.plan.nodes[name].role == "source":
            if self._on_items:
                self._on_items(name, items)
            self._graph.feed(name, items)
        elif self._check and name not in self._left_out:
            self._check.add(name, items, recorded=True)
        if self._losses:
            self._losses.add(name, items)

    def finish(self, complete: bool = True) -> ReplayOutcome:
        source = self._source
        for name in source.plan.named("source"):
            self._graph.end(name)
        for damage in source.recording.damage if source.recording else ():
            logger.warning("%s: %s", source.path, damage)
        outcome = ReplayOutcome(self._tally.digest.hex(), list(self._tally.results))
        if self._check and complete:
            outcome.checked = self._verdict(self._check)
        return outcome

    def _computed(self, name: str, items: list[Item]) -> None:
        if name not in self._source.only_shown:
            self._tally.add(name, items)
            if self._check:
                self._check.add(name, items, recorded=False)
        if self._on_items:
            self._on_items(name, items)
        else:
            for notice in (item for item in items if isinstance(item, Notice)):
                logger.warning("%s: %s", notice.viewer, notice.text)

    def _verdict(self, check: Check) -> int:
        source = self._source
        assert self._losses is not None
        tampered = self._losses.finish()
        differences, in_part = check.finish()
        differences = tampered + differences
        if differences:
            more = f" (and {len(differences) - 1} more)" if len(differences) > 1 else ""
            kinds = {source.plan.nodes[name].kind for name in check.differing_early}
            if changed := ", ".join(sorted(kinds & COUNTED_EARLY_GAZE)):
                more += (
                    f"\nThe method of {changed} has changed: gazewire 0.1 counted gaze from before "
                    "the stimulus's onset, which this recording has. If 0.1 recorded it, replay it "
                    "without --check for the corrected results."
                )
            raise GazewireError(
                f"{source.path}: the replay differs from the recording: {differences[0]}{more}"
            )
        text = f"All {check.compared} recorded rows and events are reproduced"
        if check.inexact:
            text += " to 1e-9; the last bits differ, as they may on another processor"
        if in_part:
            text += f"; {in_part} trial(s) could be compared only up to a gap in the recording"
        logger.info("%s.", text)
        return check.compared


def _leave_out_stopped(source: Replay) -> set[str]:
    """A user's node that kept raising or hanging would do so again."""
    plan, recording = source.plan, source.recording
    users = {name for name in plan.named("node") if ":" in plan.nodes[name].kind}
    if recording is None or plan is not recording.plan or not users:
        return set()
    stopped = users & recording.stopped_nodes()
    left_out = {name for name, feeders in plan.upstream().items() if stopped & {name, *feeders}}
    if left_out & source.parts.keys():
        logger.warning(
            "%s failed during the session, so the replay leaves out %s; to run it again, give the "
            "session file with --session",
            ", ".join(sorted(stopped)),
            ", ".join(sorted(left_out)),
        )
    source.parts = {name: part for name, part in source.parts.items() if name not in left_out}
    return left_out
