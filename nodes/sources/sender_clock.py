"""Moves another program's stamps onto the session's clock, and mistrusts them."""

import math
import time

from gazewire.stream.session_clock import SessionClock

OTHER_CLOCK_S = 120.0  # a stamp this far from now is on some other clock
JUMP_S = 1.0


def unix_age_s(stamp: float, clock: SessionClock, within_s: float) -> float | None:
    """How old a stamp on the session's clock is, if it was really Unix time all along."""
    age_s = time.time() - (stamp + clock.epoch)
    return age_s if abs(age_s) < within_s else None


class SenderClock:
    """`shift` is what to add to stamps that LSL has already moved onto this machine's clock."""

    def __init__(self, clock: SessionClock) -> None:
        self._clock = clock
        self.shift = self._earlier_shift = 0.0
        self._newest = self._newest_at = -math.inf
        self._behind_since: float | None = None

    def look(self, first: float, last: float, now: float) -> str:
        """Judge a run of stamps with no jump in it, before `shift`. Says what was put right."""
        first, last = first + self.shift, last + self.shift
        step = first - self._newest
        if -JUMP_S < step < JUMP_S:
            self._newest, self._newest_at, self._behind_since = last, now, None
            return ""
        fault = self._fault(first, last, now)
        if fault:
            stamp, is_first = last - self.shift, self._newest == -math.inf
            age_s = unix_age_s(stamp, self._clock, JUMP_S) if is_first else None
            is_back = not is_first and abs(stamp + self._earlier_shift - now) < JUMP_S
            shift = self._earlier_shift if is_back else now - stamp - (age_s or 0.0)
            self._earlier_shift, self.shift = self.shift, shift
            last = stamp + shift
            if age_s is not None:
                fault = "stamps with Unix time, which is converted; use pylsl.local_clock()"
            elif is_back:
                fault += ", to its earlier clock, so its times are exact again"
            else:
                fault += (
                    ", so its times now count from a sample's arrival, and may be a little late"
                )
        if fault or step > 0:
            self._newest, self._newest_at, self._behind_since = last, now, None
        return fault

    def _fault(self, first: float, last: float, now: float) -> str:
        if self._newest == -math.inf:
            far = min(abs(first - now), abs(last - now)) > OTHER_CLOCK_S
            return "does not stamp with the LSL clock" if far else ""
        step = first - self._newest
        if step > 0:
            # A file played faster than real time runs ahead all along, and may have pauses.
            kept_time = self._newest < self._newest_at + JUMP_S / 4
            jumped = first > now + (JUMP_S if kept_time else math.inf) or step > 86_400
            return f"jumped ahead by {first - now:.3g} s" if jumped else ""
        # One old sample is late. A whole stream of them has had its clock set back.
        self._behind_since = self._behind_since or now
        lasting = now - self._behind_since > JUMP_S / 4 and now - self._newest_at > JUMP_S / 4
        return f"jumped back by {now - last:.3g} s" if lasting or step < -OTHER_CLOCK_S else ""
