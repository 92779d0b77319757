"""Watches for other programs' streams, connects to each as it appears, and sees when it ends."""

import math
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pylsl

from gazewire.stream.events import Notice
from gazewire.stream.lsl.inlets import (
    CONNECT_TIMEOUT_S,
    LSL_ERRORS,
    SEARCH_S,
    ClockOffset,
    LostError,
    find_streams,
    open_inlet,
    visible_streams,
)
from gazewire.stream.world import Context

# An inlet's buffer costs 16 bytes a sample up front, and a pattern may match hundreds of senders.
BUFFERED_FOR_A_NAME, BUFFERED_FOR_A_PATTERN = 360_000, 16_000
EAGER_PAUSE_S, CALM_PAUSE_S = 0.2, 0.6
MISSING_AFTER_S = 3.0
DOUBT_AFTER_S = 0.5
MISSES_UNTIL_REPLACED = 50  # for a sender behind a firewall, which never says that it is gone
FAILURES_UNTIL_REPORTED = 2


@dataclass(eq=False)
class Connection:
    name: str
    uid: str
    source_id: str
    info: pylsl.StreamInfo
    xml: str
    inlet: pylsl.StreamInlet
    offset: ClockOffset
    capacity: int  # how many samples the inlet buffers
    opened_at: float  # on the LSL clock; nothing sent earlier comes through it
    answered_at: float = -math.inf  # the start of the latest search that found it
    misses: int = 0  # searches in a row that did not find it
    flowing: bool = False  # set by its reader; such a stream need not answer searches
    unreachable: bool = False  # at the latest probe
    exited: bool = False  # not merely frozen or cut off; read the rest, then `forget` it
    probed_since: float = math.inf  # while a probe awaits its answer

    @property
    def is_away(self) -> bool:
        return self.exited or self.misses > 0

    @property
    def is_unresponsive(self) -> bool:
        """It is `unreachable`, or will prove so unless it answers soon."""
        return self.unreachable or pylsl.local_clock() - self.probed_since > DOUBT_AFTER_S

    @property
    def is_frozen(self) -> bool:
        """On another machine, a sender that has exited may look the same, so this cannot tell."""
        return self.unreachable and not (self.exited or self.offset.remote)


class Finder:
    """Calls `on_found` from its own threads. It searches more often while `eager` is true."""

    def __init__(
        self,
        pattern: str,
        on_found: Callable[[Connection], None],
        report_to: Context | None = None,
        wanted: Callable[[pylsl.StreamInfo], bool] = lambda info: True,
    ) -> None:
        self._pattern, self._on_found, self._wanted = pattern, on_found, wanted
        is_pattern = "*" in pattern or "?" in pattern
        self._capacity = BUFFERED_FOR_A_PATTERN if is_pattern else BUFFERED_FOR_A_NAME
        self._known: dict[str, Connection | None] = {}  # None while it is being connected
        self._failures: dict[str, int] = {}
        self._closed = threading.Event()
        self.eager = True
        self._context = report_to
        threading.Thread(target=self._search, daemon=True).start()

    def forget(self, connection: Connection) -> None:
        """Keep no reference to it either: until its inlet is destroyed, liblsl searches for the
        sender without rest, and a dozen such searches drown ours.
        """
        self._known.pop(connection.uid, None)

    def close(self) -> None:
        self._closed.set()

    def _search(self) -> None:
        missing_at: float | None = pylsl.local_clock() + MISSING_AFTER_S
        rounds = 0
        while not self._closed.is_set():
            rounds += 1
            flowing = [uid for uid, known in list(self._known.items()) if known and known.flowing]
            seconds = SEARCH_S if rounds % 5 else 4 * SEARCH_S  # a busy machine answers late
            began_at = pylsl.local_clock()
            found = {i.uid(): i for i in find_streams(self._pattern, seconds, but=flowing)}
            for uid, info in found.items():
                if uid not in self._known and self._wanted(info):
                    self._known[uid], missing_at = None, None
                    threading.Thread(target=self._connect, args=[info], daemon=True).start()
            self._mind_connections(found, flowing, began_at)
            if missing_at and pylsl.local_clock() > missing_at:
                missing_at = None
                self._report_missing()
            self._closed.wait(EAGER_PAUSE_S if self.eager else CALM_PAUSE_S)

    def _mind_connections(
        self, found: Mapping[str, pylsl.StreamInfo], flowing: list[str], searched_at: float
    ) -> None:
        known = dict(self._known)
        connections = [connection for connection in known.values() if connection]
        for connection in connections:
            is_there = connection.uid in found or connection.uid in flowing
            connection.misses = 0 if is_there else connection.misses + 1
            if is_there:
                connection.unreachable, connection.answered_at = False, searched_at
            connection.offset.refresh()
        present = {connection.name for connection in connections if not connection.misses}
        hosts = {info.hostname() for info in found.values()}
        # liblsl may have moved an old inlet to its successor, which then takes it for a consumer.
        awaited = {found[uid].source_id() for uid in found.keys() & known if not known[uid]}
        for connection in connections:
            if not connection.misses or connection.source_id in awaited:
                continue
            if connection.misses > MISSES_UNTIL_REPLACED and connection.name in present:
                connection.exited = True
            if connection.probed_since == math.inf and not connection.exited:
                connection.probed_since = pylsl.local_clock()
                arguments = [connection, connection.info.hostname() in hosts]
                threading.Thread(target=_probe, args=arguments, daemon=True).start()

    def _connect(self, info: pylsl.StreamInfo) -> None:
        uid, now = info.uid(), pylsl.local_clock()
        try:
            # All that needs an answer comes first: a sender may push its last and exit at once.
            offset = ClockOffset(info)
            # Without `recover`, liblsl throws away what is unread when the sender exits.
            inlet = open_inlet(info, self._capacity, recover=True)
            xml = inlet.info(CONNECT_TIMEOUT_S).as_xml()
        except LSL_ERRORS:
            self._report_failure(info)
            del self._known[uid]
            return
        self._failures.pop(uid, None)
        self._probe_namesakes(info)
        self._known[uid] = connection = Connection(
            info.name(), uid, info.source_id(), info, xml, inlet, offset, self._capacity, now
        )
        self._on_found(connection)

    def _probe_namesakes(self, info: pylsl.StreamInfo) -> None:
        """An inlet that liblsl has moved to the new sender flows as if nothing had happened."""
        for other in list(self._known.values()):
            if other and other.name == info.name() and not (other.misses or other.exited):
                _probe(other, other.info.hostname() == info.hostname())

    def _report_missing(self) -> None:
        if context := self._context:
            advice = ' For streams of other machines, set network = "lab".' * (
                context.network == "local"
            )
            self._say(
                f"waiting for the LSL stream {self._pattern!r}; start the program that sends it. "
                f"{visible_streams(but_of=context.session)}{advice}"
            )

    def _report_failure(self, info: pylsl.StreamInfo) -> None:
        count = self._failures[info.uid()] = self._failures.get(info.uid(), 0) + 1
        if count == FAILURES_UNTIL_REPORTED:
            self._say(
                f"{info.name()!r} on {info.hostname()} answers searches, but takes no connection; "
                "allow its program through that machine's firewall, for TCP and UDP"
            )

    def _say(self, text: str) -> None:
        if context := self._context:
            context.send(Notice(time=context.clock.now(), text=text))


def _probe(connection: Connection, its_host_answers: bool) -> None:
    """Asks the sender's own port. Silence is no sign of an exit: it may be frozen, or cut off."""
    try:
        inlet = pylsl.StreamInlet(connection.info, max_buflen=1, recover=False)
        connection.exited |= inlet.info(CONNECT_TIMEOUT_S).uid() != connection.uid
        connection.unreachable = False
    except LSL_ERRORS as error:
        connection.unreachable = True
        # liblsl says the same of a refusal and of having no route, after which TCP brings the rest.
        is_refused = its_host_answers or not connection.offset.remote
        connection.exited |= isinstance(error, LostError) and is_refused
    connection.probed_since = math.inf
