"""Opens any file of gaze, our own recordings included, for batch work."""

from pathlib import Path

from gazewire.replay.feed import Feed, file_feed
from gazewire.replay.formats import ReadOptions, own_recording, read_gaze_file
from gazewire.replay.recorded_feed import recording_feed
from gazewire.stream.stage import Screen


def open_feed(path: Path, options: ReadOptions | None = None, screen: Screen | None = None) -> Feed:
    options = options or ReadOptions()
    if recording := own_recording(path, options):
        return recording_feed(recording)
    return file_feed(read_gaze_file(path, options, screen), screen)
