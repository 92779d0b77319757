"""A table of the targets shown in a video's frames, and what the camera saw of each."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from gazewire.files.progress import progress
from gazewire.files.table import Table, read_table
from gazewire.nodes.sources.webcam.face import FaceTracker, Sighting
from gazewire.nodes.sources.webcam.fitting import FEWEST_TARGETS, SETTLE_S, Visit
from gazewire.nodes.sources.webcam.video import Video
from gazewire.stream.errors import GazewireError, suggest
from gazewire.stream.stage import Screen


def read_targets(path: Path, screen: Screen, person: str | None) -> tuple[list[Visit], str]:
    """One person's visits to the targets, and their name."""
    table = read_table(path, ["file", "frame", "x", "y"], ["time", "person"])
    table, person = _rows_of(table, person)
    return list(_visits(table, screen)), person


def _rows_of(table: Table, person: str | None) -> tuple[Table, str]:
    people = sorted(set(table.text("person")) - {""}) if "person" in table else []
    if person is None and len(people) > 1:
        raise GazewireError(
            f"{table.path}: has {len(people)} people, and a calibration is one person's; "
            f"choose with --person, such as {people[0]!r}"
        )
    if person is None or not people:
        return table, person or "".join(people)
    if person not in people:
        raise GazewireError(f"{table.path}: has no person {person!r}. {suggest(person, people)}")
    return table.where(table.cells("person").fill_null("").str.strip_chars() == person), person


def _visits(table: Table, screen: Screen) -> Iterator[Visit]:
    """Each stay on a target, without the frames in which the eyes may still be travelling."""
    frames, x, y = (table.numbers(name) for name in ("frame", "x", "y"))
    points, times = x + 1j * y, table.numbers("time") if "time" in table else None
    width, height = screen.pixels
    _refuse(table, (frames < 0) | (frames % 1 != 0), "frame is not a whole number from 0")
    outside = (x < 0) | (x > width) | (y < 0) | (y > height)
    _refuse(table, outside, f"the target is off the screen of {width:g} x {height:g} pixels")
    if (count := len(set(points))) < FEWEST_TARGETS:
        raise GazewireError(
            f"{table.path}: has {count} targets, and needs at least {FEWEST_TARGETS}"
        )
    if max(np.ptp(x) / width, np.ptp(y) / height) < 0.1:
        raise GazewireError(f"{table.path}: the targets lie close together; are x and y in pixels?")
    by_file: dict[str, dict[int, int]] = {}
    for row, (name, frame) in enumerate(zip(table.text("file"), frames.tolist(), strict=True)):
        earlier = by_file.setdefault(name, {}).setdefault(int(frame), row)
        if points[earlier] != points[row]:
            raise GazewireError(
                f"{table.path}, line {table.line(row)}: frame {frame:.0f} has another target on "
                f"line {table.line(earlier)}"
            )
    for name, rows in by_file.items():
        seen = _sightings(table, name, rows)
        for target, run in groupby(seen, lambda entry: points[entry[0]]):
            stay = list(run)
            clock = np.array([stamp if times is None else times[row] for row, stamp, _ in stay])
            clock -= clock[0]
            _refuse(table, np.diff(clock, prepend=0) < 0, "time goes back", [e[0] for e in stay])
            first = min(int(clock.searchsorted(SETTLE_S)), len(stay) // 2)
            sightings = [sighting for _, _, sighting in stay[first:] if sighting]
            yield Visit(complex(target), max(clock[-1] - clock[first], 0.03), sightings)


def _sightings(
    table: Table, name: str, rows: dict[int, int]
) -> list[tuple[int, float, Sighting | None]]:
    """The row, the video's own time and what is seen, for each frame that `rows` lists."""
    try:
        video = Video(table.path.parent / name.replace("\\", "/"))
    except GazewireError as error:
        line = table.line(min(rows.values()))
        raise GazewireError(f"{table.path}, line {line}: {error}") from error
    face, last, seen = FaceTracker(), max(rows), []
    frame = 0
    for frame, (time, picture) in enumerate(progress(video, "Fitting", last + 1)):
        if frame in rows:
            seen.append((rows[frame], time, face.see(picture)))
        if frame == last:
            return seen
    raise GazewireError(
        f"{table.path}, line {table.line(rows[last])}: there is no frame {last} in {name}, which "
        f"has {frame + 1}, counted from 0"
    )


def _refuse(table: Table, wrong: np.ndarray, cause: str, rows: Sequence[int] = ()) -> None:
    if wrong.any():
        at = int(wrong.argmax())
        raise GazewireError(f"{table.path}, line {table.line(rows[at] if rows else at)}: {cause}")
