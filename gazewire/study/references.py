"""The tracks of one stimulus as one point for each viewer and frame."""

import numpy as np

from gazewire.nodes.similarity.held_out import shared_frames
from gazewire.nodes.similarity.model import References, clip_scale
from gazewire.stream.errors import GazewireError
from gazewire.study.manifest import Entry
from gazewire.study.sigma import Sigma
from gazewire.study.track_reader import ListedTrack

MOST_POINTS = 100_000_000  # frames x viewers of one stimulus
FEWEST_TELLING_POINTS = 5


def references_of(tracks: list[ListedTrack], classes: list[str], sigma: Sigma) -> References:
    tracks.sort(key=lambda track: classes.index(track.entry.class_name))
    model = next((track for track in tracks if track.clip.size), tracks[0])
    name, clip = model.entry.stimulus, model.clip
    for track in tracks:
        if track.clip.fps != clip.fps or track.clip.size not in (None, clip.size):
            raise GazewireError(
                f"{track.entry.where}: {name!r} has another frame rate or size than in "
                f"{model.entry.file}; pass --fps, or a --session with [stimuli.{name}]"
            )
    first = int(min(track.gaze[:, 2].min() for track in tracks))
    count = int(max(track.gaze[:, 2].max() for track in tracks)) + 1 - first
    if count * len(tracks) > MOST_POINTS:
        raise GazewireError(
            f"{name!r} has {len(tracks)} viewers of {count:,} frames, over the limit of "
            f"{MOST_POINTS:,} points; are times in seconds from its onset? Else pass --frames"
        )
    points = np.full((count, len(tracks), 2), np.nan)
    for column, track in enumerate(tracks):
        frame, earliest = np.unique(track.gaze[:, 2], return_index=True)  # a seek may repeat one
        points[frame.astype(int) - first, column] = track.gaze[earliest, :2]
    _refuse_copies(tracks)
    class_index = np.array([classes.index(track.entry.class_name) for track in tracks])
    if not shared_frames(np.isfinite(points[..., 0]), class_index).any():
        raise GazewireError(
            f"{model.entry.where}: no frame of {name!r} has gaze of every class; times must be "
            "seconds from the stimulus's onset"
        )
    errors_px = [track.error_px * clip_scale(track.clip) for track in tracks if track.error_px]
    error_px = float(np.median(errors_px or 0))
    return References(
        fps=clip.fps,
        size=clip.size,
        rect=clip.rect,
        sigma_px=sigma.in_stimulus_px(name, clip, model.screen, error_px, points),
        error_px=error_px,
        first_frame=first,
        points=points,
        class_index=class_index,
        people=[track.entry.person for track in tracks],
        file_hashes=[track.file_hash for track in tracks],
    )


def _refuse_copies(tracks: list[ListedTrack]) -> None:
    """One track under two names would be scored against itself. Tracks of a few points may agree
    by chance, and a class that is all one track, such as an ideal observer's, is meant to."""
    digests = [hash(track.gaze.tobytes()) for track in tracks]
    kinds: dict[str, set[int]] = {}
    for track, digest in zip(tracks, digests, strict=True):
        kinds.setdefault(track.entry.class_name, set()).add(digest)
    seen: dict[int, Entry] = {}
    for track, digest in zip(tracks, digests, strict=True):
        entry, other = track.entry, seen.setdefault(digest, track.entry)
        if (
            other.person != entry.person
            and len(kinds[entry.class_name] | kinds[other.class_name]) > 1
            and len(np.unique(track.gaze[:, :2], axis=0)) >= FEWEST_TELLING_POINTS
        ):
            raise GazewireError(
                f"{entry.where}: {entry.file} holds the very same gaze as {other.file}, under "
                "another viewer's name"
            )
