"""XDF as LabRecorder writes it: other programs' gaze streams, with their marker streams."""

import itertools
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from gazewire.replay.formats.doubts import infer_units
from gazewire.replay.formats.options import ReadOptions
from gazewire.replay.formats.parts import file_viewer
from gazewire.replay.formats.tracks import ordered_track
from gazewire.replay.formats.trials import add_trials, our_markers, typical_interval
from gazewire.replay.gaze_file import GazeFile, Track
from gazewire.replay.xdf import XdfStream, read_xdf
from gazewire.stream.errors import GazewireError
from gazewire.stream.lsl.senders import Sender, UnstatedUnits, recognise
from gazewire.stream.rows import Floats

CLOCK_RESET_S = 1.0


def read(path: Path, options: ReadOptions) -> GazeFile:
    result = GazeFile(path, "xdf", [])
    streams: dict[int, XdfStream] = {}
    senders: dict[int, Sender | GazewireError | None] = {}
    unstated: set[str] = set()  # streams whose units are left to their values
    rows: dict[int, list[Floats]] = defaultdict(list)  # stamp, x, y, duration
    texts: dict[int, list[tuple[float, str]]] = defaultdict(list)
    damage: list[str] = []
    for block in read_xdf(path):
        streams = block.streams
        damage += block.damage
        for key, (stamps, values) in block.numbers.items():
            if key not in senders:
                senders[key] = _sender(streams[key], options, unstated)
            if isinstance(sender := senders[key], Sender):
                rows[key].append(np.column_stack([stamps, sender.gaze(values)]))
            elif "marker" in streams[key].type.lower() and streams[key].channels == 1:
                codes = (f"{code:.15g}" for code in values[:, 0])
                texts[key] += zip(stamps.tolist(), codes, strict=True)
        for key, samples in block.strings.items():
            texts[key] += [(stamp, cells[0]) for stamp, cells in samples if cells]
    faults = [str(sender) for sender in senders.values() if isinstance(sender, GazewireError)]
    if not rows:
        cause = faults[0] if faults else _no_gaze(streams, options)
        raise GazewireError("; ".join([f"{path}: {cause}", *damage[:1]]))
    units = {streams[key].name: s.units for key, s in senders.items() if isinstance(s, Sender)}
    if len(set(units.values())) > 1 or (unstated and len(units) > 1):
        raise GazewireError(f"{path}: has gaze streams {list(units)}; choose one with --stream")
    result.units = "px" if "pixels" in units.values() else "normalized"
    result.warnings += [*(f"left out: {fault}" for fault in faults), *damage[:10]]
    for key, stamped in texts.items():
        times = _on_one_clock(np.array([stamp for stamp, _ in stamped]), streams[key]).tolist()
        pairs = zip(times, stamped, strict=True)
        result.messages += [(time, text) for time, (_, text) in pairs if abs(time) < 1e11]
    result.messages.sort(key=lambda message: message[0])
    cues = our_markers(result.messages, options.markers, result.warnings)
    for name, gaze in _by_sender(rows, streams):
        viewer = name if len(units) > 1 else file_viewer(path)
        track = ordered_track(viewer, *gaze[np.abs(gaze[:, 0]) < 1e11].T.copy())
        add_trials(track, (cue for cue in cues if cue[1].viewer in ("", name) or len(units) == 1))
        if damage:
            _report_missing(track, name, result.warnings)
        result.tracks.append(track)
    for name in unstated:
        infer_units(result, f"the stream {name!r}")
    return result


def _sender(
    stream: XdfStream, options: ReadOptions, unstated: set[str]
) -> Sender | GazewireError | None:
    """None for a stream that is not meant."""
    kind = stream.type.lower()
    if (
        options.stream != stream.name
        if options.stream
        else "gaze" not in kind and "eye" not in kind
    ):
        return None
    try:
        return recognise(stream.xml, x=options.x, y=options.y, units=options.units)
    except UnstatedUnits:
        unstated.add(stream.name)
        return recognise(stream.xml, x=options.x, y=options.y, units="pixels")
    except GazewireError as error:
        return error


def _no_gaze(streams: dict[int, XdfStream], options: ReadOptions) -> str:
    found = ", ".join(f"{one.name!r} (type {one.type!r})" for one in list(streams.values())[:20])
    wanted = f"stream {options.stream!r}" if options.stream else "gaze stream"
    return f"has no {wanted} with samples; its streams, for --stream, are: {found or 'none'}"


def _by_sender(
    rows: dict[int, list[Floats]], streams: dict[int, XdfStream]
) -> list[tuple[str, Floats]]:
    """Streams of one name are a sender that restarted, unless they ran at the same time."""
    senders: list[tuple[str, Floats]] = []
    for key in sorted(rows):
        name, gaze = streams[key].name, np.concatenate(rows.pop(key))
        gaze[:, 0] = _on_one_clock(gaze[:, 0], streams[key])
        for place, (other_name, other) in enumerate(senders):
            if other_name == name and (other[-1, 0] <= gaze[0, 0] or gaze[-1, 0] <= other[0, 0]):
                senders[place] = (name, np.concatenate([other, gaze]))
                break
        else:
            senders.append((name, gaze))
    return senders


def _on_one_clock(stamps: Floats, stream: XdfStream) -> Floats:
    """Adds the clock offsets. Stamps are never smoothed, so intervals stay as recorded."""
    offsets = np.array(stream.clock_offsets).reshape(-1, 2)
    offsets = offsets[(np.abs(offsets) < 1e11).all(axis=1)]
    if not len(offsets):
        return stamps
    stamps = np.where(np.abs(stamps) < 1e11, stamps, np.nan)
    resets = np.flatnonzero(np.abs(np.diff(offsets[:, 1])) > CLOCK_RESET_S) + 1
    eras = np.split(offsets, resets)
    if len(eras) == 1:
        return stamps + _fitted(offsets, stamps)
    # The sender's clock was reset. Its stamps jump there too, and eras follow one another.
    jumps = np.flatnonzero(np.abs(np.diff(stamps)) > CLOCK_RESET_S) + 1
    moved, era = stamps.copy(), 0
    for begin, end in itertools.pairwise([0, *jumps.tolist(), len(stamps)]):
        if begin and stamps[begin] < stamps[begin - 1]:
            era = min(era + 1, len(eras) - 1)
        away = [max(one[0, 0] - stamps[begin], stamps[begin] - one[-1, 0], 0) for one in eras[era:]]
        era += int(np.argmin(away))
        moved[begin:end] += _fitted(eras[era], stamps[begin:end])
    return moved


def _fitted(offsets: Floats, stamps: Floats) -> Floats:
    """A line through the offsets by medians, since a busy network spoils single measurements."""
    when, offset = offsets.T
    half = len(when) // 2
    apart = when[len(when) - half :] - when[:half]
    slope = 0.0
    if half >= 2 and (apart > 0).all():
        slope = float(np.median((offset[-half:] - offset[:half]) / apart))
    # Held beyond the measurements, for a sender whose stamps are on some other clock.
    since = np.clip(stamps, when.min() - 60, when.max() + 60) - when[0]
    fitted: Floats = np.median(offset - slope * (when - when[0])) + slope * since
    return fitted


def _report_missing(track: Track, name: str, warnings: list[str]) -> None:
    """Says which gaze a damaged file lacks, and makes the trials there partial."""
    time = track.time
    gaps = np.flatnonzero(np.diff(time) > max(0.25, 5 * typical_interval(time)))
    for row in gaps[np.argsort(time[gaps] - time[gaps + 1])][:5]:
        begin, end = time[row] - time[0], time[row + 1] - time[0]
        warnings.append(
            f"{name!r} has no samples from {begin:.2f} s to {end:.2f} s after its first"
        )
    for place, trial in enumerate(track.trials):
        if ((time[gaps] < trial.stop_s) & (time[gaps + 1] > trial.start_s)).any():
            track.trials[place] = replace(trial, partial=True)
