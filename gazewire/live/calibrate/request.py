"""What is asked of a calibration, and what comes of it."""

from typing import Annotated, Literal

import msgspec

from gazewire.stream.stage import Positive, Screen

Task = Literal["calibrate", "validate", "drift"]


class Station(msgspec.Struct, frozen=True, kw_only=True):
    """A source as the session file has it."""

    node: str
    kind: str
    screen: Screen
    file: str  # where an accepted calibration goes


class Request(msgspec.Struct, frozen=True, kw_only=True):
    task: Task = "calibrate"
    participant: Annotated[str, msgspec.Meta(max_length=200)] = ""
    points: Literal[5, 9, 13] | None = None
    viewer: str | None = None
    limit_deg: Positive | None = None


class Outcome(msgspec.Struct, frozen=True, kw_only=True):
    """An accepted calibration, validation or drift check."""

    task: Task
    viewer: str
    participant: str
    accuracy_deg: float
    precision_deg: float | None
    error_px: float
    valid: float  # the share of samples that had a position
    poor: str  # why it should not be trusted, if it was accepted all the same
    file: str | None  # a drift check stores nothing
    corrected: bool  # gaze is now shifted by the drift that was found
    live: bool  # a running session has recorded it
