"""A thread that reads a camera without pause, so that the newest frame is always at hand."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from gazewire.nodes.sources.webcam.networks import Picture
from gazewire.nodes.sources.webcam.video import Video, silence_opencv
from gazewire.stream.errors import GazewireError

RETRY_S = 0.5
HUNG_AFTER_S = 15.0  # OpenCV itself gives up on a read after 10 s, unless the driver holds it
OLDEST_STAMP_S = 1.0

Frame = tuple[float, Picture]  # with its capture time
Clock = Callable[[], float]


class Capture:
    """Frames that are not taken before the next one comes are dropped, and never queue up."""

    def __init__(self, device: str) -> None:
        self.device = device
        self._stopping = threading.Event()
        self._changed = threading.Condition()
        self._newest: Frame | None = None
        self._thread: threading.Thread | None = None
        self._ended = False
        self._failure: Exception | None = None

    def take(self, now: Clock, timeout_s: float) -> Frame | None:
        """The newest frame, stamped by `now`'s clock, or None. The first call starts reading."""
        if self._thread is None:
            self._thread = threading.Thread(
                target=self._read, args=(now, self._stopping), daemon=True
            )
            self._thread.start()
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._ended, timeout_s)
            frame, self._newest = self._newest, None
        if self._failure:
            raise GazewireError(f"{self.device} failed: {self._failure}") from self._failure
        return frame

    @property
    def ended(self) -> bool:
        return self._ended and self._newest is None

    def close(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join(2)  # a driver may hang for longer on a camera that is gone

    def _frames(self, now: Clock, stopping: threading.Event) -> Iterator[Frame]:
        raise NotImplementedError

    def _read(self, now: Clock, stopping: threading.Event) -> None:
        failure = None
        try:
            for frame in self._frames(now, stopping):
                with self._changed:
                    self._newest = frame
                    self._changed.notify()
        except Exception as error:
            failure = error
        if not stopping.is_set():  # else another thread may have taken over
            with self._changed:
                self._ended, self._failure = True, failure
                self._changed.notify()


class VideoCapture(Capture):
    """Plays a file at its own pace, as a camera would have delivered it."""

    def __init__(self, path: Path) -> None:
        super().__init__(path.name)
        self._video = Video(path)

    def _frames(self, now: Clock, stopping: threading.Event) -> Iterator[Frame]:
        began = now()
        for seconds, picture in self._video:
            if stopping.wait(max(began + seconds - now(), 0)):
                return
            yield began + seconds, picture


class CameraCapture(Capture):
    """Keeps trying a camera that has gone away, or whose driver does not answer."""

    def __init__(self, camera: int | str, size: tuple[int, int]) -> None:
        super().__init__(f"camera {camera}")
        self._camera, self._size = camera, size
        silence_opencv()
        # With these on, Windows can take a minute to open a camera.
        os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")
        self._first = self._connect()  # here, since macOS asks permission on the main thread only
        self._answered_at = math.inf
        if self._first is None:
            raise GazewireError(
                f"{self.device} gives no picture. Plug it in, close any other program that uses "
                "it, and allow camera access in the system's privacy settings; or choose another "
                "with the source's `camera` setting, counting from 0"
            )

    def take(self, now: Clock, timeout_s: float) -> Frame | None:
        if time.monotonic() > self._answered_at + HUNG_AFTER_S:
            # A thread cannot be ended, so it is left to let go of the camera if it ever returns.
            self._stopping.set()
            self._stopping, self._thread, self._answered_at = threading.Event(), None, math.inf
        return super().take(now, timeout_s)

    def close(self) -> None:
        super().close()
        if self._first:
            self._first.release()

    def _connect(self) -> "cv2.VideoCapture | None":
        capture = cv2.VideoCapture(self._camera)
        # Uncompressed, USB 2 carries only about ten such frames a second.
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._size[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._size[1])
        if capture.grab():  # a busy camera may open, and then give nothing
            return capture
        capture.release()
        return None

    def _frames(self, now: Clock, stopping: threading.Event) -> Iterator[Frame]:
        capture, self._first = self._first, None
        while True:
            self._answered_at = time.monotonic()
            if capture:
                try:
                    yield from self._until_gone(capture, now, stopping)
                finally:
                    capture.release()
            if stopping.wait(RETRY_S):
                return
            capture = self._connect()

    def _until_gone(
        self, capture: cv2.VideoCapture, now: Clock, stopping: threading.Event
    ) -> Iterator[Frame]:
        while capture.grab() and not stopping.is_set():
            self._answered_at = time.monotonic()
            # Video4Linux stamps frames by the monotonic clock. Elsewhere arrival is all there is.
            age_s = time.monotonic() - capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            captured = now() - (age_s if 0 <= age_s < OLDEST_STAMP_S else 0)
            try:
                found, picture = capture.retrieve()
            except cv2.error:  # cameras send an empty JPEG now and then
                continue
            if found:
                yield captured, np.asarray(picture, np.uint8)
