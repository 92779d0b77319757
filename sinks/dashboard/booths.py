"""The participants' pages: who has one, what it shows, and the markers that its reports become.

Only a page can say when a stimulus appeared, so it is told to show it, and its report becomes the
`start` marker. All of this runs in the server's thread.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from gazewire.sinks.dashboard import messages
from gazewire.sinks.dashboard.board import Board
from gazewire.sinks.dashboard.handover import Handover
from gazewire.sinks.dashboard.outlets import Outlets
from gazewire.sinks.dashboard.stimuli import Exhibit, Stimuli
from gazewire.stream.errors import GazewireError, suggest

SAME_STAMP_S = 0.005


@dataclass(eq=False)
class Booth:
    """One participant's page. Its viewer is "" if all viewers watch it together."""

    viewer: str
    tell: Callable[[dict[str, Any]], None]
    problem: str = "It is still loading."
    exhibit: Exhibit | None = None
    started: float | None = None  # the stamp of its trial's start

    def clear(self) -> None:
        self.exhibit = self.started = None
        self.tell({"type": "clear"})


class Booths:
    """`self_paced` is a viewer who may start their own trials, as every mouse viewer may."""

    def __init__(
        self,
        board: Board,
        stimuli: Stimuli,
        outlets: Outlets,
        handover: Handover,
        self_paced: str | None,
    ) -> None:
        self.seated: dict[str, Booth] = {}
        self.stimuli = stimuli
        self._board, self._context = board, board.context
        self._outlets, self._handover, self._self_paced = outlets, handover, self_paced
        self._waiting: set[Booth] = set()
        # A page ends its stimulus with its connection, and its last reports may be lost.
        self._cut_off = sorted(handover.kept.showing)
        for viewer in self._cut_off:
            outlets.mark(viewer, "abort")

    def problems(self) -> dict[str, str]:
        return {viewer: booth.problem for viewer, booth in self.seated.items()}

    def alarms(self) -> list[str]:
        return [
            f"{_page_of(booth.viewer)} is paused. {booth.problem}"
            for booth in self.seated.values()
            if booth.exhibit and booth.problem and booth.viewer not in self._board.mice
        ]

    def tick(self) -> None:
        while self._cut_off:
            page = _page_of(self._cut_off.pop())
            text = f"{page} lost the dashboard in mid-trial, so the trial is aborted"
            self._board.say("error", text)
        for booth in [each for each in self._waiting if each.viewer in self._board.viewers]:
            self._waiting.remove(booth)
            self.enter(booth)
        for booth in self.seated.values():
            trial = self._board.trial(booth.viewer)
            if booth.started is not None and (start := trial.start):
                later_s = start.stamp + self._context.clock.epoch - booth.started
                if later_s > SAME_STAMP_S or (later_s > -SAME_STAMP_S and not trial.running):
                    booth.clear()  # another program has ended the trial
        if not self._outlets.holds_markers:
            showing = (viewer for viewer, booth in self.seated.items() if booth.exhibit)
            self._handover.keep(showing=frozenset(showing))

    def enter(self, booth: Booth) -> None:
        """A page whose viewer has yet to appear waits for them."""
        viewer, viewers = booth.viewer, self._board.viewers.copy()
        if refusal := self._refusal(viewer):
            booth.tell({"type": "refuse", "text": refusal})
        elif not viewer or viewer in viewers:
            self._seat(booth)
        else:
            self._waiting.add(booth)
            hint = suggest(viewer, viewers)
            booth.tell({"type": "wait", "text": f"No viewer is called {viewer!r} yet. {hint}"})

    def leave(self, booth: Booth) -> None:
        self._waiting.discard(booth)
        if self.seated.get(booth.viewer) is booth:
            del self.seated[booth.viewer]
            if booth.started is not None and not self._board.ended:
                self._outlets.mark(booth.viewer, "abort")
                text = f"{_page_of(booth.viewer)} was closed in mid-trial, so the trial is aborted"
                self._board.say("warning" if booth.viewer in self._board.mice else "error", text)

    def in_trial(self, booth: Booth) -> bool:
        return booth.started is not None or self._board.trial(booth.viewer).running

    def present(self, booths: list[Booth], stimulus: str, stamp: float | None) -> None:
        """On all of these pages, or with a GazewireError on none."""
        exhibit = self.stimuli[stimulus]
        for booth in booths:
            if booth.problem:
                raise GazewireError(f"{_page_of(booth.viewer)} is not ready. {booth.problem}")
            if exhibit.problem:
                raise GazewireError(f"{exhibit.problem}.")
        self._handover.keep(showing=self._handover.kept.showing | {b.viewer for b in booths})
        for booth in booths:
            if self.in_trial(booth):  # the new place and page must not fall into it
                self._outlets.mark(booth.viewer, "stop", stamp)
            booth.exhibit, booth.started = exhibit, None
            booth.tell({"type": "present", "exhibit": exhibit})

    def report(self, booth: Booth, message: messages.FromParticipant) -> None:
        viewer, exhibit, mark = booth.viewer, booth.exhibit, self._outlets.mark
        if self.seated.get(viewer) is not booth:
            return
        if isinstance(message, messages.Ready):
            booth.problem = message.problem
        elif isinstance(message, messages.Pointer) and viewer in self._board.mice:
            point = [math.nan if value is None else value for value in (message.x, message.y)]
            self._outlets.point(viewer, point, message.stamp)
        elif isinstance(message, messages.Ask) and self._may_choose(viewer):
            self.present([booth], message.stimulus, None)
        elif isinstance(message, messages.Failure):
            self._board.say("error", message.text, viewer)
            if booth.started is not None:
                mark(viewer, "abort")
            booth.exhibit = booth.started = None
        elif isinstance(message, messages.Layout) and exhibit:
            text = {"words": message.words, "sentences": message.sentences()}
            page = {"name": exhibit.name, "boxes": message.boxes, **text}
            mark(viewer, f"page {msgspec.json.encode(page).decode()}", message.stamp)
        elif isinstance(message, messages.Mark) and exhibit:
            words = [f"{value:.10g}" for value in message.values]
            if message.verb == "start":
                booth.started, words = self._outlets.believed(message.stamp), [exhibit.name]
            elif message.verb == "stop":
                if booth.started is None:
                    return  # of the stimulus before, which ended just as this one was ordered
                booth.exhibit = booth.started = None
            mark(viewer, " ".join([message.verb, *words]), message.stamp)

    def _refusal(self, viewer: str) -> str:
        if self._context.playback is not None:
            return "This is a replay, so nobody can take part."
        if any(bool(other) != bool(viewer) for other in self.seated):
            return "A page for all viewers and pages for single viewers cannot be open at once."
        if (earlier := self.seated.get(viewer)) and earlier.exhibit and not earlier.problem:
            return f"{_page_of(viewer)} is open elsewhere, in mid-trial."
        return "" if self._context.stage.screen else "The session file needs a [screen]."

    def _seat(self, booth: Booth) -> None:
        stage = self._context.stage
        if earlier := self.seated.get(booth.viewer):
            earlier.tell({"type": "refuse", "text": "It was opened in another window."})
            self.leave(earlier)
        self.seated[booth.viewer] = booth
        may_choose = self._may_choose(booth.viewer)
        choices = [name for name in stage.stimuli if may_choose and self.stimuli[name].kind]
        booth.tell(
            {
                "type": "welcome",
                "session": self._context.session,
                "screen": stage.screen and stage.screen.pixels,
                "mouse": booth.viewer in self._board.mice,
                "self_paced": may_choose,
                "choices": choices,
                "first": stage.first_stimulus in choices and stage.first_stimulus,
            }
        )

    def _may_choose(self, viewer: str) -> bool:
        return viewer in self._board.mice or viewer == self._self_paced


def _page_of(viewer: str) -> str:
    return f"The page of {viewer}" if viewer else "The participants' page"
