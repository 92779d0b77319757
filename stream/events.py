"""Everything in a stream that is not a row of numbers. On the wire, each is one JSON object.

An event's `time` is when it acts. Where it also has a `stamp`, that is when it really happened,
which is earlier if its marker arrived late.
"""

from typing import Any, Literal

import msgspec

from gazewire.stream.rows import Rows

BEGINNING = -1e15  # earlier than any sample; JSON has no infinity
# The names of the Reports that are meant for the nodes' host, and not for the nodes.
ADDRESSED = "addressed"  # from now on, the clock runs this viewer's trials apart
SENDER_GONE = "sender gone"  # it is cut off, or has exited, which may be its normal end
LATE_GAZE = "late gaze"  # the rows from `since` to `until` came too late to count
FOUND_PARTIAL = "found partial"  # from a host: a trial that it had ended as whole lacks gaze
SENDER_RESTARTED = "its sender has restarted"  # the cause of a Gap at a new sender's first sample


class _Event(msgspec.Struct, tag=str.lower, kw_only=True, omit_defaults=True):
    time: float
    viewer: str = ""  # from the clock, "" addresses all viewers who have had no event of their own
    number: int = 0  # shares its count with the viewer's rows


class Joined(_Event, kw_only=True):
    """A viewer's first item."""

    onset: float  # where a trial with no start marker begins
    own_trials: bool = False  # the stream brings its own trials, so the clock does not apply


class Left(_Event, kw_only=True):
    """A viewer's last item."""


class Heartbeat(_Event, kw_only=True):
    """A promise that nothing older than `time` will follow. It takes no number of its own."""

    others: tuple[str, ...] = ()  # further viewers to whom the clock makes the same promise


class Gap(_Event, kw_only=True):
    """Items are missing here, because a source or the recorder was down."""

    cause: str
    missing: int = 0  # how many numbers the gap stands for, if that is known


class Start(_Event, kw_only=True):
    """A trial begins. Trials count from 0 for each viewer."""

    trial: int
    stimulus: str
    stamp: float
    participant: str = ""
    automatic: bool = False  # lasts from the viewer's onset until they leave


class Stop(_Event, kw_only=True):
    partial: bool = False  # cut short, aborted, or with a gap
    aborted: bool = False


class Frame(_Event, kw_only=True):
    """The video's frame `index` appeared at `stamp`."""

    index: int
    stamp: float
    held: bool = False  # it stays until the next Frame, instead of counting on at the clip's rate


class Pause(_Event, kw_only=True):
    stamp: float


class Resume(_Event, kw_only=True):
    stamp: float


class Place(_Event, kw_only=True):
    """Where the stimulus really is: left, top, width and height in screen pixels."""

    rect: tuple[float, float, float, float]


class Page(_Event, kw_only=True):
    """The text now on show. Without `words`, it names a layout of the session file.

    A Page with the name of an earlier one, and the same words, is a reflow or a return to it.
    """

    name: str
    words: tuple[str, ...] = ()
    boxes: tuple[tuple[float, float, float, float], ...] = ()  # left, top, right, bottom
    sentences: tuple[int, ...] = ()  # for each word


class Scroll(_Event, kw_only=True):
    """Page position = screen position + (x, y)."""

    x: float
    y: float


class Accuracy(_Event, kw_only=True):
    """The tracker's error, as a validation measured it."""

    error_px: float
    values: dict[str, Any] = {}


class Report(_Event, kw_only=True):
    """A node's finding, such as a "verdict", or the "result" that closes a trial."""

    name: str
    values: dict[str, Any] = {}
    marker: str = ""  # also goes out on the node's marker stream


class Notice(_Event, kw_only=True):
    """A message for the experimenter, or a note by them. It changes no result."""

    text: str
    level: Literal["note", "info", "warning", "error"] = "warning"


Event = (
    Joined
    | Left
    | Heartbeat
    | Gap
    | Start
    | Stop
    | Frame
    | Pause
    | Resume
    | Place
    | Page
    | Scroll
    | Accuracy
    | Report
    | Notice
)
Item = Rows | Event


def start_time(item: Item) -> float:
    return float(item.data[0, -1]) if isinstance(item, Rows) else item.time


def end_time(item: Item) -> float:
    return float(item.data[-1, -1]) if isinstance(item, Rows) else item.time
