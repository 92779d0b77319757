"""What the supervisor and its workers say to each other, as lines of JSON on their pipes."""

import os
from typing import Any, Literal

import msgspec

from gazewire.stream.errors import GazewireError

HUNG_AFTER_S = 30.0
HURRY_S = 2.0  # from a second Ctrl-C to the end
HURRIED = "ended in a hurry: the results may be incomplete"


def hung_after_s() -> float:
    """How long a node may make no progress. Raise it to pause a node in a debugger."""
    text = os.environ.get("GAZEWIRE_HUNG_AFTER_S") or str(HUNG_AFTER_S)
    if not text.replace(".", "", 1).isdecimal() or not 1 <= float(text) <= 1e6:
        raise GazewireError(f"GAZEWIRE_HUNG_AFTER_S: {text!r} is not from 1 to 1000000 seconds")
    return float(text)


class Launch(msgspec.Struct):
    plan: str
    names: list[str]
    token: str
    restarts: int
    epoch: float | None  # known only after the first start
    pause_s: float  # before another try, in case a device or a disk needs time


class Order(msgspec.Struct):
    do: Literal["start", "stop", "give up", "hurry", "say", "exit"]
    names: list[str] = []
    text: str = ""
    stopped: list[str] = []  # with "say": the nodes that have been stopped for good
    epoch: float = 0.0


class News(msgspec.Struct):
    what: Literal["alive", "stuck", "ready", "ended", "result", "finished", "refused", "crashed"]
    names: list[str] = []  # the nodes that have ended, or the sources that are stuck
    text: str = ""  # a fault, the digest, or the line at which a node is stuck
    clock: float = 0.0  # the LSL clock, when ready
    result: dict[str, Any] = {}
