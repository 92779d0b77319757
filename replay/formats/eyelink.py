"""EyeLink ASC: samples a few megabytes at a time, and the few other lines one by one."""

import itertools
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from gazewire.files.table_text import TextFile
from gazewire.replay.formats.eyelink_trials import trial_cues
from gazewire.replay.formats.options import ReadOptions
from gazewire.replay.formats.parts import file_viewer
from gazewire.replay.formats.tracks import is_lost, ordered_track, restarts
from gazewire.replay.formats.trials import add_trials, has_trials, our_markers
from gazewire.replay.gaze_file import GazeFile
from gazewire.stream.errors import GazewireError
from gazewire.stream.lsl.senders import mean_of_eyes
from gazewire.stream.rows import Floats

if TYPE_CHECKING:
    import polars as pl

_NUMBER = r"(-?\d{1,15}(?:[.,]\d+)?)"
# A number after the stamp says how long before the message its event happened.
_MESSAGE = re.compile(rf"MSG\s+{_NUMBER}\s+(?:(-?\d{{1,6}})\s+(?=\S))?(.*)")
_COORDS = re.compile(r"(?:GAZE|DISPLAY)_COORDS[\s=]*" + r"[\s,]+".join([_NUMBER] * 4))
_FIXATION = re.compile(r"(?m)^(?:START\s|EFIX\s+([LR])" + rf"[ \t]+{_NUMBER}" * 5 + ")")
_CELLS = 7  # time, then x, y and pupil of up to two eyes


def is_asc(file: TextFile) -> bool:
    return bool(re.search(r"(?m)^(\*\* CONVERTED FROM|MSG\s+\d|START\s+\d+\s+[LR])", file.head))


@dataclass
class _Mode:
    """What holds from one line of the file on."""

    recording: bool = False
    both_eyes: bool = False
    half_ms: bool = False  # at 2000 Hz each stamp is printed twice
    left: float = 0.0
    top: float = 0.0
    y_sign: float = 1.0


class _Reader:
    def __init__(self, file: TextFile) -> None:
        self.result = GazeFile(file.path, "eyelink-asc", [])
        self.mode = _Mode()
        self.line = 1
        self.parts: list[tuple[Floats, Floats, Floats]] = []
        self.broken = self.broken_line = 0  # how many samples, and the line of the first
        self.last_ms = np.nan

    def block(self, block: bytes) -> None:
        if not block.endswith(b"\n"):
            whole = block[: block.rfind(b"\n") + 1]
            last, before = block[len(whole) :], whole[whole.rfind(b"\n", 0, -1) + 1 :]
            cut = last[:1].isdigit() and before[:1].isdigit()
            cut = cut and len(last.split()) < len(before.split())
            block = whole + (b"0\n" if cut else last + b"\n")  # "0" counts as a broken sample
        data = np.frombuffer(block, np.uint8)
        ends = np.flatnonzero(data == 10)
        starts = np.concatenate([[0], ends[:-1] + 1])
        first = data[starts]
        samples = np.flatnonzero((first >= 48) & (first <= 57))
        some = samples[:: len(samples) // 20 + 1]
        examples = b"".join(block[starts[row] : ends[row]] for row in some)
        cells = _cells(block, samples, examples)
        pair = first.astype(np.uint16) << 8 | data[np.minimum(starts + 1, ends)]
        wanted = [int.from_bytes(word[:2]) for word in (b"MSG", b"START", b"SAMPLES", b"END")]
        done = 0
        for row in [*np.flatnonzero(np.isin(pair, wanted)).tolist(), len(starts)]:
            text = block[starts[row] : ends[row]].decode() if row < len(starts) else ""
            if not text.startswith("MSG") or "_COORDS" in text:
                upto = int(samples.searchsorted(row))
                if self.mode.recording and upto > done:
                    self._samples(cells[:, done:upto], samples[done:upto] + self.line)
                done = upto
            self._other(text, self.line + row)
        self.line += len(starts)

    def _samples(self, cells: Floats, lines: NDArray[np.intp]) -> None:
        # A SAMPLES line may promise a second eye whose columns are not there.
        both = self.mode.both_eyes and np.isinf(cells[4:]).any(axis=0).mean() < 0.5
        whole = ~np.isinf(cells[: 6 if both else 3]).any(axis=0) & np.isfinite(cells[0])
        if not whole.all():
            self.broken += int((~whole).sum())
            self.broken_line = self.broken_line or int(lines[~whole][0])
            cells = cells[:, whole]
        x, y = mean_of_eyes(
            [
                (np.where(is_lost(cells[at]), np.nan, cells[at]), cells[at + 1])
                for at in ((1, 4) if both else (1,))
            ]
        )
        time = cells[0].copy()
        if self.mode.half_ms and len(time):
            time[np.diff(time, prepend=self.last_ms) == 0] += 0.5
            self.last_ms = time[-1]
        self.parts.append((time / 1000, x - self.mode.left, (y - self.mode.top) * self.mode.y_sign))

    def _other(self, text: str, line: int) -> None:
        if message := _MESSAGE.match(text):
            time_ms = _float(message[1]) - int(message[2] or 0)
            self.result.messages.append((time_ms / 1000, message[3].strip()))
            if coords := _COORDS.match(message[3]):
                self._screen(*map(_float, coords.groups()))
            return
        verb, *words = text.split() or [""]
        if verb in ("START", "SAMPLES"):
            self.mode.recording = True
            self.mode.both_eyes = "LEFT" in words and "RIGHT" in words
        elif verb == "END":
            self.mode.recording = False
        if verb == "SAMPLES":
            self.mode.half_ms = bool(re.search(r"RATE\s+2000", text))
            if kind := {"HREF": "head-referenced", "PUPIL": "raw camera"}.get("".join(words[:1])):
                raise GazewireError(
                    f"{self.result.path}, line {line}: samples are {words[0]} ({kind}) "
                    "coordinates, not gaze on the screen; convert the EDF again with `edf2asc -sg`"
                )

    def _screen(self, left: float, top: float, right: float, bottom: float) -> None:
        width, height = right - left, abs(bottom - top)
        if width > 1 and height > 1:
            # The last pixel should be given, but some programs give the full size.
            self.result.screen_px = (width + width % 2, height + height % 2)
            self.mode.left, self.mode.top = left, top
            self.mode.y_sign = 1.0 if bottom > top else -1.0


def _float(number: str) -> float:
    return float(number.replace(",", "."))


def _cells(block: bytes, rows: NDArray[np.intp], examples: bytes) -> Floats:
    """The first cells of the given lines: NaN for EyeLink's ".", and inf for any other text."""
    import polars as pl

    if not len(rows):
        return np.empty((_CELLS, 0))
    if b"\t" not in examples or b"," in examples:  # edf2asc follows the system's decimal mark
        block = re.sub(rb"[ \t]+", b"\t", block.replace(b",", b"."))
    names = [str(place) for place in range(_CELLS)]
    frame = pl.read_csv(
        "\t".join(names).encode() + b"\n" + block,
        separator="\t",
        quote_char=None,
        schema=dict.fromkeys(names, pl.String),
        truncate_ragged_lines=True,
    )
    numbers = frame.select(_number(pl.col(name)) for name in names).to_numpy(order="fortran")
    return numbers.T[:, rows]


def _number(cell: "pl.Expr") -> "pl.Expr":
    import polars as pl

    text = cell.str.strip_chars(" ")
    other = pl.when(text == ".").then(np.nan).otherwise(np.inf)
    return text.cast(pl.Float64, strict=False).fill_null(other)


def _fixations(file: TextFile, mode: _Mode) -> tuple[Floats, ...]:
    """For a file converted with events only: in each recording block, one eye's fixations.

    That is the eye with most in the whole file, unless the block followed only the other.
    """
    found = []
    for block in file.blocks():
        if re.search(rb"(?m)^EVENTS\s+HREF", block):
            raise GazewireError(
                f"{file.path}: events are HREF (head-referenced), not on the screen"
            )
        found += _FIXATION.findall(block.decode().replace(",", "."))
    main_eye = max("LR", key=[row[0] for row in found].count)
    kept = []
    for _, group in itertools.groupby(found, lambda row: bool(row[0])):
        rows = [row for row in group if row[0]]
        kept += [row[1:] for row in [row for row in rows if row[0] == main_eye] or rows]
    start, _, duration, x, y = np.array(kept, float).reshape(-1, 5).T
    return start / 1000, x - mode.left, (y - mode.top) * mode.y_sign, duration / 1000


def read(file: TextFile, options: ReadOptions) -> GazeFile:
    reader = _Reader(file)
    for block in file.blocks():
        reader.block(block)
    result = reader.result
    if reader.broken:
        result.warnings.append(
            f"left out {reader.broken} broken sample(s), the first in line {reader.broken_line}"
        )
    columns = [np.concatenate(parts) for parts in zip(*reader.parts, strict=True)]
    time, *rest = columns or _fixations(file, reader.mode)
    for row in restarts(time):
        raise GazewireError(
            f"{file.path}: time goes back from {time[row - 1] * 1000:.0f} to {time[row] * 1000:.0f}"
            " ms, as in several recordings joined into one; read each by itself"
        )
    track = ordered_track(file_viewer(file.path), time, *rest)
    cues = our_markers(result.messages, options.markers, result.warnings)
    if not has_trials(cues):
        cues += trial_cues(result.messages, track.time, options)
    result.tracks.append(add_trials(track, cues))
    return result
