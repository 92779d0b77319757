"""Finding LSL streams and reading them."""

import fnmatch
import math
import re
import socket
from collections.abc import Collection
from typing import Any

import numpy as np
import pylsl
from pylsl.util import LostError
from pylsl.util import TimeoutError as LslTimeout

CONNECT_TIMEOUT_S, PATIENT_TIMEOUT_S = 3.0, 60.0
SEARCH_S = 0.12
MOST_ROWS_A_PULL = 16_384
LSL_ERRORS = (LostError, LslTimeout)

__all__ = ["LSL_ERRORS", "LostError"]


def find_streams(
    pattern: str = "*", seconds: float = SEARCH_S, but: Collection[str] = ()
) -> list[pylsl.StreamInfo]:
    """The streams whose names match, `but` those of some uids. Only `*` and `?` are special."""
    # Quotes would end the query's string, so it gets only the plain start of the name.
    plain_start = re.split(r"[^\w /.-]", pattern, maxsplit=1, flags=re.ASCII)[0]
    query = f"starts-with(name,'{plain_start}')"
    if but:
        uids = re.sub(r"[^\w -]", "", " ".join(but), flags=re.ASCII)
        query += f" and not(contains('{uids}',uid))"
    found = pylsl.resolve_bypred(query, 0, seconds)
    return [info for info in found if name_matches(info.name(), pattern)]


def name_matches(name: str, pattern: str) -> bool:
    return fnmatch.fnmatchcase(name, pattern.replace("[", "[[]"))


def open_inlet(info: pylsl.StreamInfo, samples: int, recover: bool = False) -> pylsl.StreamInlet:
    """An open inlet that buffers about `samples`, whatever rate the stream declares."""
    length = math.ceil(samples / (info.nominal_srate() or 100))
    inlet = pylsl.StreamInlet(info, max_buflen=length, recover=recover)
    inlet.info(CONNECT_TIMEOUT_S)  # or pull_chunk asks for it, and waits for ever on a dead sender
    # Another program may begin as soon as it sees a consumer, so giving up early would lose rows.
    inlet.open_stream(PATIENT_TIMEOUT_S if recover else CONNECT_TIMEOUT_S)
    return inlet


def pull_numbers(
    inlet: pylsl.StreamInlet, timeout_s: float, most: int = MOST_ROWS_A_PULL
) -> tuple[Any, Any] | None:
    """All that has arrived, waiting only for the first: one sample as a list and its stamp, which
    is quickest, or an array of several and an array of stamps.
    """
    first, stamp = inlet.pull_sample(timeout_s)
    if first is None:
        return None
    if not (more := inlet.samples_available()):
        return first, stamp
    try:
        rest, stamps = inlet.pull_chunk(0.0, min(more, most), as_numpy=True)
    except LostError:
        return first, stamp
    return np.concatenate(([first], rest), dtype=float), np.concatenate(([stamp], stamps))


def pull_texts(
    inlet: pylsl.StreamInlet, timeout_s: float, most: int = MOST_ROWS_A_PULL
) -> list[tuple[bytes, float]]:
    """The first channel of all that has arrived, with stamps, waiting only for the first."""
    inlet.as_numpy = True  # gives bytes, so that text in another encoding cannot raise
    pulled: list[tuple[bytes, float]] = []
    try:
        while len(pulled) < most and (not pulled or inlet.samples_available()):
            sample, stamp = inlet.pull_sample(0.0 if pulled else timeout_s)
            if sample is None:
                break
            value = sample[0]
            pulled.append((value if isinstance(value, bytes) else b"%.12g" % value, stamp))
    except LostError:
        if not pulled:
            raise
    return pulled


def visible_streams(but_of: str | None = None) -> str:
    """A sentence that lists what there is, apart from one session's own streams."""
    names = {info.name() for info in find_streams() if not info.type().startswith("gazewire.")}
    names = {name for name in names if not name.startswith(f"{but_of}/")} if but_of else names
    listed = ", ".join(map(repr, sorted(names)[:12]))
    return f"Visible: {listed}." if names else "No other program's stream is visible."


class ClockOffset:
    """What to add to a sender's stamps to put them on this machine's LSL clock."""

    def __init__(self, info: pylsl.StreamInfo) -> None:
        probe = pylsl.StreamInlet(info, max_buflen=1, recover=False)
        self.seconds, _, round_trip_s = probe.time_correction_ex(CONNECT_TIMEOUT_S)
        self.error_s: float = round_trip_s / 2
        self._probe: pylsl.StreamInlet | None = probe
        if info.hostname() == socket.gethostname() and abs(self.seconds) <= round_trip_s + 1e-4:
            self.seconds, self.error_s, self._probe = 0.0, 0.0, None  # the very same clock

    @property
    def remote(self) -> bool:
        return self._probe is not None

    def refresh(self) -> None:
        """Follow the drift between the two clocks, which liblsl measures in the background."""
        if self._probe is not None:
            try:
                self.seconds, _, round_trip_s = self._probe.time_correction_ex(0.0)
                self.error_s = round_trip_s / 2
            except LSL_ERRORS:
                pass  # keep the last estimate
