"""What a source does so that it can be calibrated.

One attempt is `enter`, `collect` for each target, `compute`, `data`, and always `leave`. The
source's ordinary gaze is then validated on other targets, and unless the result is accepted,
`restore` undoes it. A source with no calibrator of its own can still be validated.

Every method is called from the source's thread, between two of its `read` calls, and must return
soon. Slow work goes on in the background: after each call, the source is read until `busy` is
false. Any method may raise GazewireError, whose text is shown as the reason for the failure.
"""

from typing import Protocol, runtime_checkable

import msgspec

Point = tuple[float, float]
DOTS = "calibration dots"  # begins the cause of a Gap that matters only to a trial under way


class Guide(msgspec.Struct, frozen=True, kw_only=True):
    """Where the person sits, as in a mirror: fractions of the device's view from its top left."""

    eyes: tuple[Point, ...] = ()
    landmarks: tuple[Point, ...] = ()  # drawn as small dots; never an image
    aspect: float = 4 / 3  # the view's width over its height
    distance_mm: float | None = None
    advice: str = ""  # such as "Move closer."; empty when all is well


class Target(msgspec.Struct, frozen=True, kw_only=True):
    """A dot in screen pixels, which stays still at least from `start` to `stop` in session time.

    It appeared `Calibrator.settle_s` before `start`, so the eyes should have arrived.
    """

    x_px: float
    y_px: float
    start: float
    stop: float
    moving_head: bool = False  # the person was asked to keep looking while moving their head


class Calibrator:
    """The defaults describe a tracker that is calibrated elsewhere, and only validated here."""

    device = ""  # for people, such as a model and a serial number
    points = 0  # the usual number of targets: 5, 9 or 13, or 0 if it cannot be calibrated
    settle_s = 0.7
    look_s = 0.8
    validate_s = 1.0  # in place of `look_s`, on a validation target
    head_movement_s = 0.0  # the length of a last target, looked at with the head moving
    limit_deg = 1.5  # a validation with a larger error is called poor

    def guide(self) -> Guide | None:
        """The newest position, or None if the device does not tell."""
        return None

    def enter(self) -> None:
        """Begin an attempt, forgetting the targets of any earlier one."""

    def collect(self, target: Target) -> None:
        """Called at `target.start`. The dot stays until `target.stop`, and while `busy`."""

    def compute(self) -> None:
        """Fit the collected targets, and use the fit for all gaze from now on."""

    def data(self) -> bytes:
        """What `compute` found, in the source's own encoding, to be stored."""
        return b""

    def leave(self) -> None:
        """End the attempt, however far it got."""

    def restore(self) -> None:
        """Go back to the calibration that was in use when this calibrator was made."""

    def shift(self, x_px: float, y_px: float) -> bool:
        """Add this to all gaze from now on, after a drift check. False if that is not done."""
        return False

    def busy(self) -> bool:
        """Whether the last call's work is still going on."""
        return False

    def close(self) -> None:
        """The visit to the page is over."""


@runtime_checkable
class Calibratable(Protocol):
    """A Source with this method is calibrated by `gazewire calibrate`."""

    def calibrator(self) -> Calibrator:
        """A new calibrator. Called after `open`, once for each visit to the page."""
