"""The steps that a person goes through on the page.

Each is a generator that yields whenever it waits, so that the source goes on being read, and
recorded, in between.
"""

import collections
import math
import random
from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

import numpy as np

from gazewire.nodes.sources.calibration import Validation
from gazewire.nodes.sources.validation import CALIBRATION_TARGETS, CENTRE, judge, look_at
from gazewire.sinks.calibration.page import CalibrationPage, Command
from gazewire.stream.calibration import Calibrator, Guide, Point, Target
from gazewire.stream.errors import GazewireError
from gazewire.stream.rows import Floats, Rows
from gazewire.stream.stage import Screen

T = TypeVar("T")
Step = Generator[None, None, T]

GUIDE_EVERY_S = 1 / 15
SILENT_S = 1.0
LAST_SAMPLES_S = 2.0  # how long the samples of the last target may take to arrive
STUCK_S = 30.0
KEEP_S = 120.0


class Cancelled(Exception):
    """The person left the page."""


class Steps:
    def __init__(
        self,
        page: CalibrationPage,
        calibrator: Calibrator,
        screen: Screen,
        now: Callable[[], float],
    ) -> None:
        self._page, self._calibrator, self._screen, self._now = page, calibrator, screen, now
        self._gaze: collections.deque[Floats] = collections.deque()  # x, y, time
        self._newest = self._heard_at = -math.inf
        self._number = 0

    def take(self, rows: Rows) -> None:
        self._gaze.append(np.column_stack((rows["x"], rows["y"], rows.time)))
        self._newest, self._heard_at = max(self._newest, rows.data.item(-1)), self._now()
        while self._gaze and self._gaze[0].item(-1) < self._newest - KEEP_S:
            self._gaze.popleft()

    def position(self, **details: object) -> Step[Command]:
        """Guide the person into place, until they start."""
        due = -math.inf
        while True:
            ready = self._now() - self._heard_at < SILENT_S
            if self._now() >= due:
                due = self._now() + GUIDE_EVERY_S
                gaze = self._gaze[-1][-1, :2] if ready and self._gaze else None
                self._page.show("position", guide=self._guide(), ready=ready, gaze=gaze, **details)
            command = self._command()
            if command and command.do == "start" and self._gaze:
                return command
            yield

    def calibrate(self, points: int) -> Step[bytes]:
        calibrator = self._calibrator
        places = [CENTRE, *_shuffled(CALIBRATION_TARGETS[points])]
        try:
            self._page.show("wait")
            calibrator.enter()
            yield from self._finish_work()
            for place in places:
                target = yield from self._target(place, calibrator.collect)
            if calibrator.head_movement_s:
                target = yield from self._target(CENTRE, calibrator.collect, moving_head=True)
            self._page.show("wait")
            yield from self._samples_of(target)
            calibrator.compute()
            yield from self._finish_work()
            return calibrator.data()
        finally:
            calibrator.leave()

    def validate(self, places: Sequence[Point]) -> Step[Validation]:
        targets = []
        for place in _shuffled(places):
            targets.append((yield from self._target(place)))
        yield from self._samples_of(targets[-1])
        gaze = np.concatenate(self._gaze)
        looks = [look_at(target, gaze, self._screen) for target in targets]
        return judge(looks, self._calibrator.limit_deg)

    def choice(self, *offered: str) -> Step[str]:
        while not (command := self._command()) or command.do not in offered:
            yield
        return command.do

    def _guide(self) -> Guide | None:
        try:
            return self._calibrator.guide()
        except GazewireError as error:
            return Guide(advice=str(error))

    def _target(
        self,
        place: Point,
        collect: Callable[[Target], None] | None = None,
        moving_head: bool = False,
    ) -> Step[Target]:
        """A dot's time counts from when the page says that it is there."""
        calibrator = self._calibrator
        self._number += 1
        self._page.show(
            "target",
            number=self._number,
            place=place,
            settle_s=calibrator.settle_s,
            moving_head=moving_head,
        )
        shown = Command("shown", number=self._number)
        yield from self._until(lambda command: command == shown, "the page did not show the dot")
        start = self._now() + calibrator.settle_s
        if moving_head:
            length_s = calibrator.head_movement_s
        else:
            length_s = calibrator.look_s if collect else calibrator.validate_s
        x_px, y_px = (share * size for share, size in zip(place, self._screen.pixels, strict=True))
        target = Target(
            x_px=x_px, y_px=y_px, start=start, stop=start + length_s, moving_head=moving_head
        )
        yield from self._until(lambda _: self._now() >= target.start)
        if collect:
            collect(target)
        yield from self._until(lambda _: self._now() >= target.stop)
        yield from self._finish_work()
        return target

    def _samples_of(self, target: Target) -> Step[None]:
        yield from self._until(
            lambda _: self._newest >= target.stop or self._now() > target.stop + LAST_SAMPLES_S
        )

    def _finish_work(self) -> Step[None]:
        yield from self._until(lambda _: not self._calibrator.busy(), "the tracker did not answer")

    def _until(self, done: Callable[[Command | None], bool], stuck: str = "") -> Step[None]:
        deadline = self._now() + STUCK_S
        while not done(command := self._command()):
            if command and command.do == "interrupt":
                raise GazewireError("it was interrupted, or the page left the screen")
            if stuck and self._now() > deadline:
                raise GazewireError(stuck)
            yield

    def _command(self) -> Command | None:
        command = self._page.command()
        if command and command.do == "cancel":
            raise Cancelled
        return command


def _shuffled(places: Sequence[Point]) -> list[Point]:
    """So that nobody can look ahead to the next dot."""
    return random.sample(places, len(places))
