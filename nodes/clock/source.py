"""The `clock` source: listens to marker streams, and tells the nodes what is on show."""

import contextlib
import functools
import queue
from collections.abc import Callable, Iterable
from typing import Annotated

import msgspec

from gazewire.nodes.clock.lanes import Lanes
from gazewire.nodes.clock.listener import MarkerListener
from gazewire.nodes.sources.sender_clock import OTHER_CLOCK_S, unix_age_s
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Item, Notice, Start, Stop
from gazewire.stream.intake import PATIENCE_S
from gazewire.stream.markers import VERBS, parse_marker
from gazewire.stream.rows import CLOCK, Schema
from gazewire.stream.stage import DEFAULT_FPS, Fps, Stage
from gazewire.stream.stalls import Stalls
from gazewire.stream.world import Context, Source

LATE_S = 0.25  # a marker that acts this long after its stamp is worth a warning
MOST_AHEAD_S = 86_400.0  # a file that is played faster than real time runs ahead
EVERYONE = "*"


class Clock(Source):
    """`markers` names a marker stream, several, or one for each viewer in a table."""

    markers: str | list[str] | dict[str, str] | None = None
    stimulus: str | None = None  # starts each viewer at their first sample
    fps: Fps = DEFAULT_FPS
    names: dict[str, str] = {}  # a lab's own markers, to ours  # noqa: RUF012
    patience_s: Annotated[float, msgspec.Meta(gt=0, le=60)] = PATIENCE_S

    def schema(self) -> Schema:
        return CLOCK

    def check(self, stage: Stage) -> None:
        for theirs, ours in self.names.items():
            if (ours.split() or [""])[0].lower() not in VERBS:
                raise GazewireError(
                    f"`names`: {theirs!r} = {ours!r} must begin with one of {', '.join(VERBS)}"
                )

    def open(self, context: Context) -> None:
        self._context = context
        self._lanes, self._stalls = Lanes(context.stage, self.patience_s), Stalls()
        self._due: list[Item] = [*self._lanes.begin()]
        self._inbox: queue.SimpleQueue[Callable[[], list[Item]]] = queue.SimpleQueue()
        self._warned: set[str] = set()
        self._listeners = [self._listener(*binding) for binding in self._bindings().items()]

    def resume(self, recorded: Iterable[Item]) -> None:
        self._lanes.resume(recorded)
        self._due = []
        if people := self._lanes.participants:
            self._due = self._warn_once(
                f"markers sent while the clock was down are lost, so trials still count for "
                f"{', '.join(people)}; send `participant` again if that has changed"
            )

    def read(self, timeout_s: float) -> list[Item]:
        clock = self._context.clock
        items, self._due = self._due, []
        heard_until = self._stalls.heard_until(clock.now())
        wait_s = min(timeout_s, self._lanes.next_beat - heard_until)
        with contextlib.suppress(queue.Empty):
            items += self._inbox.get(timeout=max(wait_s, 0))()
        while not self._inbox.empty():
            items += self._inbox.get()()
        return [*items, *self._lanes.beat(self._stalls.heard_until(clock.now()))]

    def close(self) -> list[Item]:
        items = self.read(0)
        for listener in self._listeners:
            listener.close()
        return [*items, *self._lanes.end(self._context.clock.now())]

    def _bindings(self) -> dict[str, list[str]]:
        """Each stream's viewers, where "" is everyone."""
        given = self.markers or []
        pairs = (
            given.items()
            if isinstance(given, dict)
            else [(EVERYONE, stream) for stream in ([given] if isinstance(given, str) else given)]
        )
        bindings: dict[str, list[str]] = {stream: [""] for stream in self._context.marker_streams}
        for viewer, stream in pairs:
            bindings.setdefault(stream, []).append("" if viewer == EVERYONE else viewer)
        return bindings

    def _listener(self, stream: str, viewers: list[str]) -> MarkerListener:
        def on_marker(text: bytes, stamp: float) -> None:
            for viewer in viewers:
                self._inbox.put(functools.partial(self._take, stream, viewer, text, stamp))

        def on_exit(next_run_at: float) -> None:
            self._inbox.put(functools.partial(self._sender_exited, stream, viewers, next_run_at))

        is_ours = stream in self._context.marker_streams
        return MarkerListener(stream, None if is_ours else self._context, on_marker, on_exit)

    def _sender_exited(self, stream: str, viewers: list[str], next_run_at: float) -> list[Item]:
        """The news can be so late that the program's next run has already begun a trial."""
        running = filter(None, map(self._lanes.running, viewers))
        next_run_s = next_run_at - self._context.clock.epoch
        if all(start.automatic or start.time > next_run_s for start in running):
            return []
        text = f"{stream!r} has exited in mid-trial; the trial goes on until the next marker"
        return [Notice(time=self._context.clock.now(), text=text)]

    def _take(self, stream: str, viewer: str, raw: bytes, stamp: float) -> list[Item]:
        clock = self._context.clock
        now, stamp = clock.now(), stamp - clock.epoch
        items: list[Item] = []
        if not now - OTHER_CLOCK_S < stamp < now + MOST_AHEAD_S:
            age_s = unix_age_s(stamp, clock, within_s=self.patience_s)
            stamp = now - (age_s or 0.0)
            remedy = "counted from their arrival" if age_s is None else "converted from Unix time"
            items += self._warn_once(
                f"{stream!r} does not stamp with pylsl.local_clock(), so its markers are {remedy}"
            )
        try:
            return items + self._apply(stream, viewer, raw.decode(errors="replace"), stamp)
        except GazewireError as error:
            failure = Notice(time=now, viewer=viewer, text=f"{stream}: {error}", level="error")
            return [*items, failure]

    def _apply(self, stream: str, viewer: str, text: str, stamp: float) -> list[Item]:
        marker = parse_marker(text, self.names)
        as_sent = Notice(time=stamp, viewer=viewer, text=f"marker {text}", level="info")
        if marker is None:
            return [
                as_sent,
                *self._warn_once(
                    f"{stream!r} sends markers that are recorded but run no trial; to give them a "
                    "meaning, map them in the clock's `names`"
                ),
            ]
        if viewer and marker.viewer not in ("", viewer):
            return []
        marker = marker._replace(viewer=viewer or marker.viewer)
        was_running = self._lanes.running(marker.viewer)
        items: list[Item] = [*self._lanes.apply(marker, stamp)]
        acted_at = max((e.time for e in items if isinstance(e, Start | Stop)), default=stamp)
        if acted_at > stamp + LATE_S:
            now, late_s = self._context.clock.now(), acted_at - stamp
            said = f"{text[:80]!r} acts {late_s:.2f} s after its stamp, as it came too late"
            items.append(Notice(time=now, viewer=viewer, text=f"{stream}: the marker {said}"))
        if VERBS[marker.verb] == 0 and marker.text:  # no event keeps these words
            items.append(as_sent)
        if marker.verb == "participant" and was_running and was_running.automatic:
            items += self._warn_once(
                "`participant` has ended the trial that the clock's `stimulus` began, so no gaze "
                "is scored until a `start` marker"
            )
        return items

    def _warn_once(self, text: str) -> list[Item]:
        if text in self._warned:
            return []
        self._warned.add(text)
        return [Notice(time=self._context.clock.now(), text=text)]
