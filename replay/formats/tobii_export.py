"""What the exports of Tobii Pro Lab and Tobii Studio share: samples with events between them."""

import itertools
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gazewire.files.table import Table
from gazewire.files.table_header import Header, column_key
from gazewire.files.table_text import TextFile
from gazewire.replay.formats.doubts import refuse_fractions, refuse_odd_rate
from gazewire.replay.formats.options import SECONDS, ReadOptions
from gazewire.replay.formats.parts import Part, gather
from gazewire.replay.formats.tracks import ordered_track, restarts, span_cues
from gazewire.replay.formats.trials import (
    STOP,
    Cue,
    add_trials,
    has_trials,
    our_markers,
    start_of,
    typical_interval,
)
from gazewire.replay.gaze_file import GazeFile, Track
from gazewire.stream.errors import GazewireError
from gazewire.stream.lsl.senders import mean_of_eyes
from gazewire.stream.rows import Floats

if TYPE_CHECKING:
    import polars as pl

_VALIDITY = ("valid|0|1", "invalid|2|3|4")  # Pro Lab has words, and Studio codes
_NO_STIMULUS = ("no media", "eyetracker calibration")
_STIMULUS_EVENT = re.compile(
    r"(?:.*stimulus|image|movie|video|instruction|pdf|url|screenrec|question)"
    r"(?:(start|started)|end|ended|stopped)"
)


@dataclass(frozen=True)
class Dialect:
    """Column names, as patterns of their keys. `{eye}` and `{axis}` are filled in."""

    format: str
    times: tuple[str, ...]  # the usual clock, and others that may have been exported in its place
    eye_point: str
    point: str
    validity: str
    stimulus: str
    events: tuple[tuple[str, str], ...]  # an event's kind, and its text
    participant: str = "participant ?name"
    recording: str = "recording ?name"
    zero_is_lost: bool = False

    def eyes(self, header: Header) -> list[tuple[str, str]]:
        """The x and y columns of each eye, left first, or else of the combined point."""
        for patterns in ([self.eye_point] * 2, [self.point]):
            pairs = [
                [header.find(pattern.format(eye=eye, axis=axis)) for axis in "xy"]
                for pattern, eye in zip(patterns, ("left", "right"), strict=False)
            ]
            if all(map(all, pairs)) or (pairs[1:] and not header.find(self.point.format(axis="x"))):
                return [(x, y) for x, y in pairs if x and y]
        return []

    def matches(self, header: Header, options: ReadOptions) -> bool:
        return bool((options.time or header.find(*self.times)) and self.eyes(header))

    def read(self, file: TextFile, header: Header, options: ReadOptions) -> GazeFile:
        export = _Export(self, file, header, options)
        for part in export.parts():
            export.result.tracks += export.tracks(part)
        if options.units is None:  # labs' own scripts borrow these column names
            refuse_fractions(export.result)
        return export.result


class _Export:
    def __init__(self, dialect: Dialect, file: TextFile, header: Header, options: ReadOptions):
        self.dialect, self.file, self.header, self.options = dialect, file, header, options
        # Only head-worn trackers give a point in three dimensions.
        on_screen = not header.find("gaze point 3d x.*")
        self.result = GazeFile(file.path, dialect.format, [], on_screen=on_screen)
        self.time = options.time or header.find(*dialect.times) or ""
        self.on_trackers_clock = column_key(self.time).startswith("eyetracker")
        self.eyes = dialect.eyes(header)
        sides = {eye: header.find(dialect.validity.format(eye=eye)) for eye in ("left", "right")}
        self.validity = {eye: name for eye, name in sides.items() if name}
        self.stimulus = options.trial_column or header.find(dialect.stimulus)
        kinds = ((header.find(kind), header.find(text)) for kind, text in dialect.events)
        self.events = [(kind, text) for kind, text in kinds if kind]
        self.mouse = header.find("mouse position x.*")
        self.screen = [
            header.find(f"recording ?resolution{side}") for side in ("", " width.*", " height.*")
        ]
        above = "\n".join(file.head.split("\n", header.line)[: header.line - 1])
        if size := re.search(r"(?i)recording resolution:\W*(\d+ x \d+)", above):
            self._set_screen(size[1])
        named = re.search(r"(?im)^participant:[\s,;]*?([^\s,;].*?)[\s,;]*$", above)
        self.participant = named[1] if named else ""

    def parts(self) -> list[Part]:
        columns = [*self.eyes, *self.events, self.validity.values(), self.screen]
        return gather(
            self.file,
            self.header,
            [self.time, "sensor", self.mouse, self.stimulus, *itertools.chain(*columns)],
            self._read_rows,
            self.result.warnings,
            self.options.participant_column or self.header.find(self.dialect.participant),
            self.header.find(self.dialect.recording),
        )

    def _set_screen(self, text: str) -> None:
        if not (size := re.match(r"\s*([1-9]\d{1,4})(?:[.,]0+)? x ([1-9]\d{1,4})", text)):
            return
        self.result.screen_px = self.result.screen_px or (float(size[1]), float(size[2]))

    def _read_rows(self, table: Table, part: Part) -> None:
        if len(table):
            self._set_screen(" x ".join(table.cells(name)[0] or "" for name in self.screen if name))
        if self.on_trackers_clock:  # which events and the mouse do not have
            table = table.where(table.cells(self.time).is_not_null())
        for kind, text in self.events:
            part.add_events(table, self.time, kind, text)
        if "sensor" in table:
            table = table.where(table.matches("sensor", "eye ?tracker"))
        elif self.validity:
            table = table.where(~table.matches(next(iter(self.validity.values())), ""))
        else:
            for name in filter(None, [self.mouse, *(kind for kind, _ in self.events)]):
                table = table.where(table.matches(name, "") | self._has_gaze(table))
        x, y = mean_of_eyes([self._eye(table, *names) for names in self.eyes])
        part.add(table, self.stimulus, time=table.numbers(self.time), x=x, y=y)

    def _has_gaze(self, table: Table) -> "pl.Series":
        """Studio puts an event in the row of a sample."""
        return (
            table.cells(self.eyes[0][0]).is_not_null() | table.cells(self.eyes[-1][0]).is_not_null()
        )

    def _eye(self, table: Table, x_name: str, y_name: str) -> tuple[Floats, Floats]:
        x, y = table.numbers(x_name, missing_ok=True), table.numbers(y_name, missing_ok=True)
        sides = [eye for eye in ("left", "right") if eye in x_name.lower()] or ["left", "right"]
        if all(eye in self.validity for eye in sides):
            valid = [table.flags(self.validity[eye], *_VALIDITY) for eye in sides]
            x[~np.any(valid, axis=0)] = np.nan
        elif self.dialect.zero_is_lost:
            x[(x <= 0) & (y <= 0)] = np.nan
        return x, y

    def tracks(self, part: Part) -> list[Track]:
        """Several, where the clock begins again because recordings were exported unnamed."""
        time, x, y, lines = part.take("time"), part.take("x"), part.take("y"), part.lines
        stated = re.search(r"[\[(](ms|.s)[\])]", column_key(self.time))
        # Trackers run at 30 to 1,200 Hz: 33 ms at most, or 833 microseconds at least.
        micro = stated[1] != "ms" if stated else typical_interval(time) > 200
        per_second = SECONDS[self.options.time_unit or ("us" if micro else "ms")]
        time /= per_second
        refuse_odd_rate(self.file.path, self.time, time, self.options)
        edges = [0, *restarts(time), len(time)]
        if len(edges) > 1000:
            raise GazewireError(f"{self.file.path}, line {lines[edges[1]]}: time keeps going back")
        events: list[list[tuple[float, str, str]]] = [[] for _ in edges[1:]]
        for line, stamp, kind, text in part.events:
            number = max(int(lines[edges[:-1]].searchsorted(line)) - 1, 0)
            last = edges[number + 1] - 1
            if line > lines[last] and stamp / per_second < time[last] - 1 and last + 1 < len(time):
                number += 1
            events[number].append((stamp / per_second, kind, text))
        part.participant = part.participant or self.participant
        tracks = []
        for (begin, end), own in zip(itertools.pairwise(edges), events, strict=True):
            cues = self._cues(own)
            if not has_trials(cues) or self.options.trial_column:
                cues = self._shown(part, time, begin, end)
            rows = slice(begin, end)
            track = ordered_track(part.viewer(self.file.path), time[rows], x[rows], y[rows])
            track.participant = part.participant
            tracks.append(add_trials(track, cues))
        return tracks

    def _cues(self, events: list[tuple[float, str, str]]) -> list[Cue]:
        """The stimulus events, unless the experiment logged markers of its own."""
        names = self.options.markers
        messages = [(time, f"{kind} {text}".strip()) for time, kind, text in events]
        self.result.messages += messages
        if has_trials(cues := our_markers(messages, names, self.result.warnings)):
            return cues
        showing = None
        for time, kind, text in events:
            if not (match := _STIMULUS_EVENT.fullmatch(kind.lower())):
                continue
            if match[1]:
                showing = text
                cues.append((time, start_of(text or kind[: match.start(1)], names)))
            elif text in (showing, ""):  # the end of one may be logged after the start of the next
                cues.append((time, STOP))
        return cues

    def _shown(self, part: Part, time: Floats, begin: int, end: int) -> list[Cue]:
        spans = [
            (slice(max(rows.start, begin), min(rows.stop, end)), name)
            for rows, name in part.spans()
            if rows.start < end and rows.stop > begin and name.lower() not in _NO_STIMULUS
        ]
        onsets = [time.item(rows.start) for rows, _ in spans]
        return span_cues(time, spans, onsets, self.options.markers)
