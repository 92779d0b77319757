"""The `lsl` source: gaze from other programs' LSL streams."""

import itertools
import operator
import queue
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec
import pylsl

from gazewire.nodes.sources.calibration import Calibration
from gazewire.nodes.sources.lsl_sender import LslSender
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Item, Notice
from gazewire.stream.intake import PATIENCE_S, Intake
from gazewire.stream.lsl.finder import Connection, Finder
from gazewire.stream.lsl.senders import recognise
from gazewire.stream.rows import GAZE, Floats, Schema
from gazewire.stream.stage import Direction, Origin, Stage
from gazewire.stream.world import Context, Source

MOST_VIEWERS = 200
MOST_CHANNELS = 1024
MOST_RATE_HZ = 20_000
FIXATION_PATIENCE_S = 10.0  # a fixation is sent when it ends, stamped with its start
POLL_S = 0.001
CHORES_EVERY_S = 0.05
TAKE_OVER_AFTER_S = 1.0
HICCUP_S = 1.0  # a sender that is silent for longer is not waited for at the end
_heard_at = operator.attrgetter("heard_at")


@dataclass
class _Seat:
    intake: Intake
    sender: LslSender | None = None
    source_id: str | None = None  # of its latest sender
    newest = heard_at = float("-inf")  # its latest sample's time, and when that came


def _has_gone(sender: LslSender, now: float, bearable_s: float) -> bool:
    return now - sender.heard_at > bearable_s and sender.connection.is_unresponsive


class LslSource(Source):
    """`stream` is a name, whose sender is this node's viewer, or a pattern with `*` or `?`, whose
    senders are viewers named after their streams.
    """

    stream: Annotated[str, msgspec.Meta(min_length=1)]
    x: str | int | None = None
    y: str | int | None = None
    units: Literal["pixels", "normalized"] | None = None
    origin: Origin = "top-left"
    y_direction: Direction | None = None
    patience_s: Annotated[float, msgspec.Meta(gt=0, le=60)] = PATIENCE_S
    calibration: Calibration | None = None

    def schema(self) -> Schema:
        return GAZE

    def check(self, stage: Stage) -> None:
        if self.calibration:
            self.calibration.check("lsl", stage.screen)

    def open(self, context: Context) -> None:
        self._context, self._clock = context, context.clock
        self._many = "*" in self.stream or "?" in self.stream
        self._found: queue.SimpleQueue[Connection | GazewireError] = queue.SimpleQueue()
        self._refused: set[str] = set()
        self._seats: dict[str, _Seat] = {}
        self._senders: dict[LslSender, _Seat | None] = {}  # no seat until its first sample
        self._flowing: list[LslSender] = []
        self._chores_at = float("-inf")
        self._finder = Finder(self.stream, self._found.put, context, self._is_wanted)

    def viewers(self) -> Iterable[str]:
        if not self._many:
            return [self._context.name]
        return [self._viewer_of(sender) for sender in self._senders]

    def resume(self, recorded: Iterable[Item]) -> None:
        for item in recorded:
            if item.viewer and not isinstance(item, Notice):
                if item.viewer not in self._seats:
                    self._seats[item.viewer] = self._new_seat(item.viewer)
                self._seats[item.viewer].intake.resume([item])

    def read(self, timeout_s: float) -> list[Item]:
        items = self._gather(min(timeout_s, CHORES_EVERY_S))
        if (now := self._clock.now()) >= self._chores_at:
            self._chores_at = now + CHORES_EVERY_S
            items += self._chores(now)
        return self.calibration.announce(items) if self.calibration else items

    def is_behind(self, by_s: float) -> bool:
        now = self._clock.now()
        seats = (seat for seat in self._seats.values() if seat.sender)
        return any(seat.newest < now - by_s and now - seat.heard_at < HICCUP_S for seat in seats)

    def close(self) -> list[Item]:
        self._finder.close()
        self._chores_at = float("-inf")
        items = self.read(0) + self.read(0)
        for seat in self._seats.values():
            if (sender := seat.sender) and _has_gone(sender, self._clock.now(), HICCUP_S):
                items += self._gone(seat, sender)
                if sender.connection.is_frozen:
                    items += seat.intake.gap("its sender was frozen at the end")
            items += seat.intake.leave()
        self._senders.clear()
        return items

    def _gather(self, timeout_s: float) -> list[Item]:
        """Waits on the sender that was heard longest ago, as it is likely to be the next. With
        several, it also wakes every millisecond, in case another comes first.
        """
        items: list[Item] = []
        senders = self._senders
        if not senders:
            time.sleep(timeout_s)
            return items
        if len(senders) > 1:  # while all are silent, nothing is at stake
            timeout_s = min(timeout_s, POLL_S if self._flowing else 20 * POLL_S)
        awaited = min(self._flowing or senders, key=_heard_at)
        if (data := awaited.pull(timeout_s)) is not None:
            items += self._take(awaited, data)
        for sender in list(senders) if len(senders) > 1 else ():
            waiting = sender is not awaited and sender.inlet.samples_available()
            if waiting and sender in senders and (data := sender.pull(0.0)) is not None:
                items += self._take(sender, data)
        return items

    def _take(self, sender: LslSender, data: Floats) -> list[Item]:
        seat = self._senders.get(sender)
        if seat is not None:
            seat.newest, seat.heard_at = data.item(-1), sender.heard_at
            if len(data) >= sender.connection.capacity:  # liblsl drops the oldest, and says nothing
                gap = seat.intake.gap("the source fell so far behind that its buffer overflowed")
                return gap + seat.intake.take(data, sender.heard_at)
            return seat.intake.take(data, sender.heard_at)
        seat, items = self._seat(sender)
        data = data[data[:, -1] > sender.not_before]
        if seat.source_id is not None:
            items += seat.intake.sender_restarted(data.item(0, -1) if len(data) else seat.newest)
        seat.source_id = sender.connection.source_id
        return items + self._take(sender, data) if len(data) else items

    def _seat(self, sender: LslSender) -> tuple[_Seat, list[Item]]:
        """The viewer's seat if its sender has gone or fallen silent, and otherwise another."""
        items: list[Item] = []
        name, connection, now = self._viewer_of(sender), sender.connection, self._clock.now()
        for viewer in itertools.chain([name], (f"{name}-{n}" for n in itertools.count(2))):
            if viewer not in self._seats:
                self._seats[viewer] = self._new_seat(viewer)
                if viewer != name:
                    text = f"two senders are named {connection.name!r}; the second is "
                    items.append(self._notice(f"{text}recorded as the viewer {viewer!r}", "error"))
            seat = self._seats[viewer]
            former = seat.sender
            if not former or former.connection.is_away or now - former.heard_at > TAKE_OVER_AFTER_S:
                break
        if former:
            while (rest := former.pull(0.0)) is not None:
                items += self._take(former, rest)
            items += self._gone(seat, former)
            self._senders[former] = None
            if former.connection.is_away:
                self._drop(former)
        overlaps = seat.heard_at + self._clock.epoch > connection.opened_at
        if overlaps and seat.source_id == connection.source_id:
            sender.not_before = seat.newest  # liblsl had moved the old inlet to the new sender
        if sender.layout.has_duration:
            seat.intake.patience_s = max(self.patience_s, FIXATION_PATIENCE_S)
        seat.sender, self._senders[sender] = sender, seat
        return seat, items

    def _drop(self, sender: LslSender) -> list[Item]:
        seat = self._senders.pop(sender, None)
        self._flowing = [other for other in self._flowing if other is not sender]
        self._finder.forget(sender.connection)
        if seat is None:
            return []
        seat.sender = None
        text = f"{sender.connection.name!r} has exited"
        return [*self._gone(seat, sender), self._notice(text, "info")]

    def _gone(self, seat: _Seat, sender: LslSender) -> list[Item]:
        return seat.intake.sender_gone(sender.connection.answered_at - self._clock.epoch)

    def _chores(self, now: float) -> list[Item]:
        items: list[Item] = []
        while not self._found.empty():
            try:
                items.append(self._admit(self._found.get()))
            except GazewireError as error:
                if not (self._many or self._seats):
                    raise
                items.append(self._notice(str(error), "error"))
        for sender in filter(self._senders.__contains__, list(self._senders)):
            connection = sender.connection
            connection.flowing = (
                now - sender.heard_at < 2 * CHORES_EVERY_S and not connection.is_away
            )
            items += [
                self._notice(f"{connection.name!r} {text}", "warning") for text in sender.faults
            ]
            sender.faults.clear()
            is_silent = now - sender.heard_at > CHORES_EVERY_S
            if connection.exited and is_silent:
                if (rest := sender.pull(0.0)) is None:
                    items += self._drop(sender)
                else:
                    items += self._take(sender, rest)
            elif is_silent and (seat := self._senders[sender]):
                bearable_s = 0.0 if connection.unreachable else seat.intake.patience_s
                if _has_gone(sender, now, bearable_s):
                    items += self._gone(seat, sender)
        self._flowing = [sender for sender in self._senders if sender.connection.flowing]
        for seat in self._seats.values():
            items += seat.intake.idle(now)
        silent = any(now - s.heard_at > 0.2 and s.connection.misses for s in self._senders)
        vacant = any(seat.sender is None for seat in self._seats.values())
        self._finder.eager = silent or vacant or not self._senders
        return items

    def _admit(self, connection: Connection | GazewireError) -> Notice:
        if isinstance(connection, GazewireError):
            raise connection
        screen = self._context.stage.screen
        assert screen is not None
        try:
            if len(self._senders) >= MOST_VIEWERS:
                raise GazewireError(
                    f"{connection.name!r} is past the limit of {MOST_VIEWERS} senders"
                )
            layout = recognise(connection.xml, x=self.x, y=self.y, units=self.units)
        except GazewireError:
            connection.inlet.close_stream()
            raise
        x0, y0, sign = screen.axes(self.origin, self.y_direction)
        width, height = screen.pixels if layout.units == "normalized" else (1.0, 1.0)
        mapping = (x0, width, y0, sign * height)
        self._senders[LslSender(connection, layout, mapping, self._clock)] = None
        text = (
            f"reading {connection.name!r}: {layout.description}"
            + ", fixations" * layout.has_duration
        )
        if connection.offset.remote:
            text += f"; its clock is known to {1000 * connection.offset.error_s:.2f} ms"
        return self._notice(text, "info")

    def _is_wanted(self, info: pylsl.StreamInfo) -> bool:
        """Runs in the finder's thread, before any buffer is made for the stream."""
        ours = info.name().startswith(f"{self._context.session}/")
        numeric = info.channel_format() != pylsl.cf_string and info.channel_count() > 1
        if self._many and (ours or not numeric or info.type().startswith("gazewire.")):
            return False
        if info.channel_count() <= MOST_CHANNELS and info.nominal_srate() <= MOST_RATE_HZ:
            return True
        if info.uid() not in self._refused:
            self._refused.add(info.uid())
            self._found.put(
                GazewireError(
                    f"{info.name()!r} declares {info.channel_count()} channels at "
                    f"{info.nominal_srate():g} Hz; the limits are {MOST_CHANNELS} channels and "
                    f"{MOST_RATE_HZ:,} Hz"
                )
            )
        return False

    def _viewer_of(self, sender: LslSender) -> str:
        return sender.connection.name if self._many else self._context.name

    def _new_seat(self, viewer: str) -> _Seat:
        return _Seat(Intake(viewer, self._context.stage.screen, patience_s=self.patience_s))

    def _notice(self, text: str, level: Literal["info", "warning", "error"]) -> Notice:
        return Notice(time=self._clock.now(), text=text, level=level)
