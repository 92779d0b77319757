"""The `tobii` source."""

import contextlib
import math
import time
from collections.abc import Iterable

import numpy as np

from gazewire.nodes.sources.calibration import Calibration
from gazewire.nodes.sources.tobii.calibrator import TobiiCalibrator, apply_calibration
from gazewire.nodes.sources.tobii.samples import SCHEMA, SIDES, Eye, clock_offset_s, to_rows
from gazewire.nodes.sources.tobii.sdk import Connection, connect, doing
from gazewire.stream.calibration import Calibrator
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Item, Notice
from gazewire.stream.intake import PATIENCE_S, Intake
from gazewire.stream.rows import Schema
from gazewire.stream.stage import Positive, Screen, Stage
from gazewire.stream.world import Context, Source

POLL_S = 0.001  # TittaPy has no callback
TEND_EVERY_S = 0.1
CLOCK_STEP_S = 1e-4  # a smaller change in the offset is noise of the measurement
_DISTANCES = [SCHEMA.columns.index(f"{side}_distance") for side in SIDES]
_TROUBLES = {
    "device_faults": "reports a fault",
    "device_warnings": "reports a warning",
    "stream_buffer_overflow": "dropped samples",
}


class TobiiSource(Source):
    """Gaze from a Tobii Pro tracker, whose rate and calibration change only if they are set."""

    serial: str | None = None
    address: str | None = None
    rate_hz: Positive | None = None
    eye: Eye = "both"
    calibration: Calibration | None = None
    search_s: Positive = 10.0
    patience_s: Positive = PATIENCE_S

    def probe(self) -> str:
        """Reach the tracker and change nothing, or raise GazewireError saying what to do."""
        return f"{self._find().device} answers"

    def schema(self) -> Schema:
        return SCHEMA

    def check(self, stage: Stage) -> None:
        screen = _screen(stage)
        if self.calibration:
            self.calibration.check("tobii", screen)

    def open(self, context: Context) -> None:
        self.check(context.stage)
        self.screen = _screen(context.stage)
        self._clock, self._viewer = context.clock, context.name
        self._intake = Intake(context.name, self.screen, SCHEMA, self.patience_s)
        self.connection = self._find()
        self.calibration_data = self.calibration.data if self.calibration else b""
        self._set_up()
        self.lost = self._was_away = False
        self._offset_s = self._heard_at = self._tended_at = self._tried_at = -math.inf
        self._newest = np.full(len(SCHEMA.columns), np.nan)

    def viewers(self) -> Iterable[str]:
        return (self._viewer,)

    def resume(self, recorded: Iterable[Item]) -> None:
        self._intake.resume(recorded)

    def read(self, timeout_s: float) -> list[Item]:
        now = self._clock.now()
        deadline = now + timeout_s
        if self._heard_at == -math.inf:
            self._heard_at = now
            self._follow_clock()
        while not (items := self._take(now)) and now < deadline:
            time.sleep(POLL_S)
            now = self._clock.now()
        if now >= self._tended_at + TEND_EVERY_S:
            self._tended_at = now
            items += self._tend(now)
        return items + self._intake.idle(now)

    def close(self) -> list[Item]:
        items = self._take(self._clock.now()) if self._heard_at > -math.inf else []
        self._disconnect()
        return items + self._intake.leave()

    def calibrator(self) -> Calibrator:
        return TobiiCalibrator(self)

    @property
    def distance_mm(self) -> float | None:
        known = [float(mm) for mm in self._newest[_DISTANCES] if math.isfinite(mm)]
        return sum(known) / len(known) if known else None

    def _find(self) -> Connection:
        """The tracker, if the settings suit it. Nothing on it is changed."""
        found, stored = connect(self.serial, self.address, self.search_s), self.calibration
        if stored and stored.data and stored.device != found.device:
            raise GazewireError(
                f"{stored.path}: was made with {stored.device}, not {found.device}; "
                "run `gazewire calibrate` again"
            )
        with doing("tell its rates"):
            rates = sorted({found.tracker.frequency, *found.tracker.supported_frequencies})
        if self.rate_hz is not None and self.rate_hz not in rates:
            listed = ", ".join(f"{rate:g}" for rate in rates)
            raise GazewireError(f"rate_hz = {self.rate_hz:g}: {found.device} runs at {listed} Hz")
        return found

    def _set_up(self) -> None:
        """Also after unplugging, which may have made the tracker forget its settings."""
        tracker = self.connection.tracker
        with doing("start"):
            if self.rate_hz is not None and self.rate_hz != tracker.frequency:
                tracker.frequency = self.rate_hz
            if self.calibration_data:
                apply_calibration(self.connection, self.calibration_data)
            if tracker.has_stream("eye_openness"):
                tracker.set_include_eye_openness_in_gaze(True)
            if not tracker.start("gaze"):
                raise RuntimeError("it gives no gaze")

    def _disconnect(self) -> None:
        with contextlib.suppress(RuntimeError):
            self.connection.tracker.leave_calibration_mode(False)
            self.connection.tracker.stop("gaze", True)

    def _take(self, now: float) -> list[Item]:
        samples = self.connection.tracker.consume_N("gaze")
        if not len(samples["system_time_stamp"]):
            return []
        self._heard_at = now
        data = to_rows(samples, self.screen.pixels, self.eye, self._offset_s)
        if data.item(0, -1) < self._clock.began:
            data = data[data[:, -1] >= self._clock.began]
            if not len(data):
                return []
        self._newest = data[-1]
        items = self._intake.take(data, now)
        if self._was_away:
            # A gap dates from the latest sample, so only now does it reach a trial begun meanwhile.
            self._was_away = False
            items += self._intake.gap("the tracker was away until now")
        return self.calibration.announce(items) if self.calibration else items

    def _follow_clock(self) -> None:
        offset_s = clock_offset_s(self._clock.now, self.connection.sdk.get_system_timestamp)
        if abs(offset_s - self._offset_s) > CLOCK_STEP_S:
            self._offset_s = offset_s

    def _tend(self, now: float) -> list[Item]:
        """Keep up with the clock, the tracker's notifications and the connection."""
        self._follow_clock()
        items: list[Item] = []
        news = self.connection.tracker.consume_N("notification")
        kinds = [kind.name for kind in news["notification_type"]]
        for kind, detail in zip(kinds, news["errors_or_warnings"], strict=True):
            if kind in _TROUBLES:
                text = f"the tracker {_TROUBLES[kind]}" + (f": {detail}" if detail else "")
                items.append(Notice(time=now, viewer=self._viewer, text=text))
        if "stream_buffer_overflow" in kinds:
            items += self._intake.gap("the tracker dropped samples")
        silent = now - self._heard_at > self.patience_s
        if not self.lost and (silent or "connection_lost" in kinds):
            self.lost, self._tried_at = True, now
            text = f"lost {self.connection.device}; check its cable. Gaze resumes when it is back"
            items += self._intake.gap("the connection to the tracker was lost")
            items.append(Notice(time=now, viewer=self._viewer, text=text, level="error"))
        if self.lost:
            items += self._recover(now)
        return items

    def _recover(self, now: float) -> list[Item]:
        """The SDK often restores the connection by itself. If it does not, make a new one."""
        restored = self._heard_at > self._tried_at
        if not restored and now < self._tried_at + self.patience_s:
            return []
        try:
            if not restored:
                fresh = connect(self.connection.serial, self.address, patience_s=0)
                self._disconnect()
                self.connection = fresh
            self._set_up()
        except GazewireError:
            return []
        finally:
            self._tried_at = self._clock.now()
        self.lost, self._was_away, self._heard_at = False, True, self._tried_at
        text = f"{self.connection.device} is back"
        return [Notice(time=now, viewer=self._viewer, text=text, level="info")]


def _screen(stage: Stage) -> Screen:
    if stage.screen is None:
        raise GazewireError("a Tobii gives fractions of the screen, so [screen] needs `pixels`")
    return stage.screen
