"""The files in which a study may keep someone's data."""

import glob
import os
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path

from gazewire.files.table_text import TextFile
from gazewire.session.file import relative_to
from gazewire.stream.errors import GazewireError

NOT_DATA = (".git", "__pycache__", "node_modules", "site-packages")
_PATH_SETTINGS = ("path", "model", "profile", "calibration", "video")


def study_files(folders: Sequence[str | os.PathLike[str]], unread: list[str]) -> list[Path]:
    """Those under `folders`, and those that their session files keep or use elsewhere."""
    seen: set[Path] = set()
    found: list[Path] = []
    for folder in map(Path, folders):
        if not folder.is_dir():
            raise GazewireError(f"{folder}: is not a folder")
        found += _walk(folder, seen, unread)
    for session in [path for path in found if path.suffix.lower() == ".toml"]:
        for place in _named_in(session):
            found += _walk(place, seen, unread) if place.is_dir() else _with_dated(place)
    # A recording is rescued to there from a full disk.
    stems = {path.stem for path in found if path.suffix == ".xdf"}
    rescued = Path(tempfile.gettempdir()).glob("*-*.xdf")
    found += [path for path in rescued if path.stem.rpartition("-")[0] in stems]
    return list(dict.fromkeys(path.resolve() for path in found))


def _walk(folder: Path, seen: set[Path], unread: list[str]) -> Iterator[Path]:
    tree = os.walk(folder, onerror=lambda error: unread.append(str(error)), followlinks=True)
    for root, inner, names in tree:
        if (real := Path(root).resolve()) in seen:
            inner.clear()
            continue
        seen.add(real)
        inner[:] = sorted(name for name in inner if name not in NOT_DATA)
        yield from (path for name in sorted(names) if (path := real / name).is_file())


def _named_in(session: Path) -> list[Path]:
    """Read as plain TOML, since loading a session would run the code of a lab's own nodes."""
    try:
        table = tomllib.loads(TextFile(session).read(2**20, "1 MiB").decode())
        names = [node.get(key) for node in table["nodes"].values() for key in _PATH_SETTINGS]
        texts = (name for name in (table.get("record"), *names) if name and isinstance(name, str))
        return list(map(relative_to(session.parent), texts))
    except (GazewireError, tomllib.TOMLDecodeError, RuntimeError, KeyError, AttributeError):
        return []  # it is no usable session file


def _with_dated(path: Path) -> list[Path]:
    """A file, and the earlier ones that `calibrate` keeps beside it."""
    dated = f"{glob.escape(path.stem)}-{'[0-9]' * 8}-*{glob.escape(path.suffix)}"
    return [one for one in (path, *sorted(path.parent.glob(dated))) if one.is_file()]
