"""What each marker means for one viewer's trials.

| marker                  | between trials                   | within a trial             |
| ----------------------- | -------------------------------- | -------------------------- |
| start                   | begins one                       | ends it, and begins one    |
| stop, abort             | nothing                          | ends it                    |
| participant             | names the person of later trials | ends it, if it is another  |
| frame, pause, resume    | nothing                          | passed on                  |
| page, scroll, place ... | passed on, for the next trial    | passed on                  |
"""

import msgspec

from gazewire.stream.errors import GazewireError
from gazewire.stream.events import (
    Accuracy,
    Event,
    Frame,
    Notice,
    Page,
    Pause,
    Place,
    Resume,
    Scroll,
    Start,
    Stop,
)
from gazewire.stream.markers import Marker

JUST_BEFORE_S = 0.25
_NAMING = "participant "


class Trials:
    def __init__(self, viewer: str = "", default_stimulus: str = "") -> None:
        self.viewer, self._default_stimulus = viewer, default_stimulus
        self.participant = ""
        self.count = 0
        self.running: Start | None = None
        self.frames_held = False  # every frame is announced, so none is counted
        self._last_frame: int | None = None
        self._scenery: tuple[tuple[float, Event], ...] = ()  # the latest of a trial, with stamps

    def apply(self, marker: Marker, stamp: float, time: float) -> list[Event]:
        """The events for a marker that was sent at `stamp` and acts at `time`."""
        events = self._events(marker, stamp, time)
        if self.running and marker.verb in ("page", "place", "scroll"):
            others = [s for s in self._scenery if type(s[1]) is not type(events[0])]
            self._scenery = (*others, (stamp, events[0]))
        return events

    def _for_next_trial(self, stamp: float, time: float) -> list[Event]:
        """What came just before a `start` was meant for it, though another trial was running."""
        events = [event for sent, event in self._scenery if sent >= stamp - JUST_BEFORE_S]
        while events and isinstance(events[0], Scroll):  # of the page that is ending
            del events[0]
        return [msgspec.structs.replace(e, time=time, viewer=self.viewer) for e in events]

    def _events(self, marker: Marker, stamp: float, time: float) -> list[Event]:
        viewer, verb, numbers = self.viewer, marker.verb, marker.numbers
        if verb == "start":
            scenery = self._for_next_trial(stamp, time)
            ended = self.stop(time)
            stimulus = marker.text or self._default_stimulus
            start = Start(
                time=time,
                viewer=viewer,
                trial=self.count,
                stimulus=stimulus,
                stamp=stamp,
                participant=self.participant,
            )
            self.begin(start)
            return [*ended, *scenery, start]
        if verb in ("stop", "abort"):
            return self.stop(time, partial=verb == "abort", aborted=verb == "abort")
        if verb == "participant":
            ended = self.stop(time, partial=True) if marker.text != self.participant else []
            self.participant = marker.text
            text = f"{_NAMING}{marker.text}"
            return [*ended, Notice(time=time, viewer=viewer, text=text, level="info")]
        if verb == "frame" and self.running:
            index = int(numbers[0])
            self.frames_held |= self._last_frame in (index - 1, index)
            self._last_frame = index
            return [
                Frame(time=time, viewer=viewer, index=index, stamp=stamp, held=self.frames_held)
            ]
        if verb in ("pause", "resume") and self.running:
            return [(Pause if verb == "pause" else Resume)(time=time, viewer=viewer, stamp=stamp)]
        if verb == "page":
            return [_page(marker.text, time, viewer)]
        if verb == "scroll":
            return [Scroll(time=time, viewer=viewer, x=numbers[0], y=numbers[1])]
        if verb == "place":
            left, top, width, height = numbers
            if min(width, height) <= 0:
                raise GazewireError(f"the marker 'place {marker.text}' gives an empty rectangle")
            return [Place(time=time, viewer=viewer, rect=(left, top, width, height))]
        if verb == "accuracy":
            return [Accuracy(time=time, viewer=viewer, error_px=abs(numbers[0]))]
        if verb == "note":
            return [Notice(time=stamp, viewer=viewer, text=marker.text, level="note")]
        return []

    def begin(self, start: Start) -> None:
        self.running, self.count, self.participant = start, start.trial + 1, start.participant
        self.frames_held, self._last_frame = False, None

    def stop(self, time: float, partial: bool = False, aborted: bool = False) -> list[Event]:
        running, self.running, self._scenery = self.running, None, ()
        if running is None:
            return []
        return [Stop(time=time, viewer=self.viewer, partial=partial, aborted=aborted)]


def named_participant(event: Event) -> str | None:
    """Whom a `participant` marker named, if this is the clock's record of one."""
    if isinstance(event, Notice) and event.level == "info" and event.text.startswith(_NAMING):
        return event.text.removeprefix(_NAMING)
    return None


def _page(text: str, time: float, viewer: str) -> Page:
    if not text.startswith("{"):
        return Page(time=time, viewer=viewer, name=text)
    try:
        fields = msgspec.json.decode(text, type=dict)
        page = msgspec.convert({"name": ""} | fields | {"time": time, "viewer": viewer}, Page)
    except (msgspec.DecodeError, RecursionError) as error:
        raise GazewireError(f"a `page` marker is malformed: {error}") from error
    if len(page.boxes) != len(page.words) or len(page.sentences) not in (0, len(page.words)):
        raise GazewireError(
            f"the page {page.name!r} has {len(page.words)} words, {len(page.boxes)} boxes and "
            f"{len(page.sentences)} sentence numbers"
        )
    return page
