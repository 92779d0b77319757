"""Sources and sinks: the only parts that touch the world."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

from gazewire.stream.events import Event, Item
from gazewire.stream.part import Part
from gazewire.stream.rows import Schema
from gazewire.stream.session_clock import SessionClock
from gazewire.stream.stage import Stage

State = Literal["starting", "up", "down", "ended"]


@dataclass(frozen=True)
class Wire:
    """One node of the session, as the others see it."""

    kind: str  # as in the session file
    schema: Schema
    inputs: tuple[str, ...]
    describe: Callable[[], dict[str, Any]] = dict  # see Part.describe; loads the node if need be


class Playback(Protocol):
    """The controls of a paced replay. Safe to use from any thread."""

    speed: float
    paused: bool

    @property
    def span_s(self) -> tuple[float, float]: ...

    def seek(self, time: float) -> None: ...


@dataclass
class Context:
    """What a source or sink knows of its session."""

    session: str
    name: str
    stage: Stage
    clock: SessionClock
    wires: Mapping[str, Wire] = field(default_factory=dict)  # every node, the recorder included
    network: Literal["local", "lab"] = "local"
    recording: Path | None = None
    plan_json: str = ""  # the session with its defaults resolved
    restarted: bool = False  # after a crash; known before `open`
    heard_from_s: float = -math.inf  # after a restart, what is older than this is history
    marker_streams: Sequence[str] = ()  # that sinks of this session send
    playback: Playback | None = None  # set when a recording is being replayed
    send: Callable[[Event], None] = lambda event: None
    """Adds an event, usually a Notice, to this part's own recorded stream. Thread-safe."""
    health: Callable[[], Mapping[str, State]] = dict
    """The state of each node that this part hears, now. Thread-safe."""
    faults: Callable[[], Mapping[str, str]] = dict
    """Why each sink that is down cannot do its job, where it says. Thread-safe."""


class Source(Part):
    """Brings items into the session. All its methods are called from one thread."""

    finite: ClassVar[bool] = False  # ends by itself, and may be slowed down for a consumer

    def open(self, context: Context) -> None:
        """Connect, or raise GazewireError. `context.clock` runs only from the first `read`."""

    def viewers(self) -> Iterable[str]:
        """The viewers known so far, so that their streams can open before the first sample."""
        return ()

    def resume(self, recorded: Iterable[Item]) -> None:
        """After a crash, and after `open`: learn what the source had already sent."""

    def read(self, timeout_s: float) -> list[Item] | None:
        """The next items, waiting at most about `timeout_s` for some; None once it has ended."""
        raise NotImplementedError

    def is_behind(self, by_s: float) -> bool:
        """Whether gaze from over `by_s` ago may be on its way, which puts off the session's end."""
        return False

    def close(self) -> list[Item]:
        """Disconnect, and return the last items, with a Left for each viewer."""
        return []


class Sink(Part):
    """Takes items out of the session. It has its own process, so it delays no node."""

    takes_sources: ClassVar[bool] = False  # with no `inputs`, takes gaze and the clock as well
    pause_s: ClassVar[float] = 0.05  # how long items may gather before they are handed over
    sends_markers: ClassVar[bool] = False  # the clock listens to "<session>/<name>/markers"
    keeps_history: ClassVar[bool] = False  # so it need not be given the recording after a crash

    def open(self, context: Context) -> None:
        """Get ready, or raise GazewireError."""

    def write(self, node: str, items: Sequence[Item]) -> None:
        """Take one node's next items, in order for each viewer. They must not be changed.

        A sink that is restarted after a crash is given all that the recording holds first.
        """

    def input_ended(self, node: str) -> None:
        """A node has sent its last item."""

    def fault(self) -> str:
        """Why the sink cannot do its job just now, if so. Others see it as being down."""
        return ""

    def rewind(self) -> None:
        """A replay has jumped back: forget everything, as it will all come again."""

    def tick(self) -> None:
        """Called about ten times a second, never during `write`."""

    def can_close(self) -> bool:
        """Asked once all inputs have ended. Until it is true, the session waits and ticks."""
        return True

    def close(self) -> None:
        """All inputs have ended."""
