"""Whether a path in an export means one of a participant's files.

An export gives it as it was typed, from an unknown folder and on any system.
"""

import re
from pathlib import Path

from gazewire.study.trials import plain_name


class TheirPaths:
    def __init__(self, theirs: set[Path], everyones: set[Path]) -> None:
        self._theirs = {end for path in theirs for end in _endings(str(path))}
        self._others = {end for path in everyones - theirs for end in _endings(str(path))}

    def names(self, written: str) -> bool:
        whole = next(iter(_endings(written)), ())
        return whole in self._theirs and whole not in self._others

    def resembles(self, written: str) -> bool:
        """Whether no other file's path ends more like it than one of theirs, as after a move."""
        endings = _endings(written)
        longest = next((end for end in endings if end in self._theirs or end in self._others), ())
        is_a_common_name = len(longest) == 1 < len(endings) and longest in self._others
        return longest in self._theirs and not is_a_common_name


def _endings(path: str) -> list[tuple[str, ...]]:
    """From the whole path down to the file's name."""
    parts = [part for part in re.split(r"[/\\]", plain_name(path)) if part.strip(".")]
    return [tuple(parts[start:]) for start in range(len(parts))]
