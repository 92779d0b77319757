"""How the pages' markers and the mouse enter the session: as LSL streams, like any others."""

from collections import deque
from typing import Any
from urllib.parse import quote

from gazewire.stream.lsl.outlets import gaze_outlet, marker_outlet
from gazewire.stream.world import Context

MOST_HELD = 10_000
MOST_AHEAD_S = 0.1  # a frame is reported just before it is shown
_MARKERS = ""  # which no mouse is called


class HeldOutlet:
    """LSL drops what is pushed before anyone listens, so this holds it until someone does."""

    def __init__(self, outlet: Any) -> None:
        self._outlet = outlet
        self.held: deque[tuple[list[Any], float]] = deque(maxlen=MOST_HELD)

    def push(self, sample: list[Any], stamp: float) -> None:
        self.held.append((sample, stamp))
        self.flush()

    def flush(self) -> None:
        while self.held and self._outlet.have_consumers():
            self._outlet.push_sample(*self.held.popleft())


class Outlets:
    """A replay has none. A stamp is on the LSL clock, and None stands for now."""

    def __init__(self, context: Context, mice: list[str]) -> None:
        self._clock, session = context.clock, context.session
        self._outlets: dict[str, HeldOutlet] = {}
        if context.playback is None:
            self._outlets[_MARKERS] = HeldOutlet(marker_outlet(f"{session}/{context.name}/markers"))
            for mouse in mice:
                self._outlets[mouse] = HeldOutlet(gaze_outlet(f"{session}/{mouse}/pointer"))

    @property
    def holds_markers(self) -> bool:
        return _MARKERS in self._outlets and bool(self._outlets[_MARKERS].held)

    def believed(self, stamp: float | None) -> float:
        now = self._clock.local_clock()
        return now if stamp is None else min(stamp, now + MOST_AHEAD_S)

    def mark(self, viewer: str, text: str, stamp: float | None = None) -> None:
        addressed = f"@{quote(viewer, safe='')} {text}" if viewer else text
        self._outlets[_MARKERS].push([addressed], self.believed(stamp))

    def point(self, mouse: str, point: list[float], stamp: float) -> None:
        self._outlets[mouse].push(point, self.believed(stamp))

    def flush(self) -> None:
        for outlet in self._outlets.values():
            outlet.flush()
