"""Finding every file that holds one participant's data."""

import difflib
import html
import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gazewire.files.output import spreadsheet_text
from gazewire.files.progress import progress
from gazewire.files.table_text import TextFile
from gazewire.nodes.similarity.model import Model
from gazewire.session.assets import FOLDER
from gazewire.stream.errors import GazewireError
from gazewire.study.people import People, people_in
from gazewire.study.places import study_files
from gazewire.study.their_paths import TheirPaths
from gazewire.study.trials import file_hash, plain_name

CLOSED = (
    ".zip",
    ".7z",
    ".rar",
    ".tar",
    ".tgz",
    ".tar.gz",
    ".xlsx",
    ".xls",
    ".ods",
    ".xdf.gz",
    ".xdfz",
)


@dataclass
class Holding:
    path: Path
    kind: str
    others: list[str]  # the other people whose data it holds
    note: str = ""


@dataclass
class Withdrawal:
    participant: str
    files: list[Holding] = field(default_factory=list)
    retrain: list[Path] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)  # why each could not be searched
    unopened: list[Path] = field(default_factory=list)  # archives and spreadsheets
    similar: list[str] = field(default_factory=list)  # other names that may be theirs


def find_participant(
    participant: str, folders: Sequence[str | os.PathLike[str]] = (".",)
) -> Withdrawal:
    """List the files under `folders` that hold a participant's data. Nothing is changed.

    Names are compared whatever their case. docs/privacy.md says how each kind of file is told.
    """
    if not participant.strip():
        raise GazewireError("the participant's name is empty")
    found = Withdrawal(participant)
    paths = study_files(folders, found.unread)
    found.unopened = [path for path in paths if path.name.lower().endswith(CLOSED)]
    contents: dict[Path, People] = {}
    for path in progress(paths, "Searching"):
        try:
            if path not in found.unopened and (people := people_in(path)):
                contents[path] = people
        except (GazewireError, OSError) as error:
            found.unread.append(str(error))
    search = _Search(participant, paths, contents)
    for path in dict.fromkeys([*paths, *search.listed]):
        try:
            if holding := search.holding(path):
                found.files.append(holding)
        except (GazewireError, OSError) as error:
            found.unread.append(str(error))
    found.retrain = [holding.path for holding in found.files if holding.kind == "model"]
    found.similar = search.similar_names()
    found.unread = list(dict.fromkeys(found.unread))
    return found


def _beside(manifest: Path, file: str) -> Path:
    return (manifest.parent / file.replace("\\", "/")).resolve()


class _Search:
    def __init__(self, participant: str, paths: list[Path], contents: dict[Path, People]) -> None:
        self._contents = contents
        self._name = plain_name(participant)
        forms = (participant, spreadsheet_text(participant), f"sub-{participant}")
        self._spellings = set(map(plain_name, forms))
        self._word = re.compile(rf"(?<![^\W_]){re.escape(self._name)}(?![^\W_])")
        self._bids_folders = {
            table.parent / folder
            for table, people in contents.items()
            for name, folder in people.folders.items()
            if folder and self._is_them(name)
        }
        self.listed: dict[Path, set[str]] = {}  # what manifests say is theirs, with all its people
        everyones: dict[Path, set[str]] = {}
        for manifest, people in contents.items():
            for name, file in people.files if people.kind == "manifest" else ():
                path = _beside(manifest, file)
                everyones.setdefault(path, set()).add(name)
                if self._is_them(name) and path.is_file():
                    self.listed[path] = everyones[path]
        # A model or an export may know such a file's person by another name.
        self._only_theirs = set(filter(self._is_only_theirs, [*self.listed, *contents]))
        self._their_paths = TheirPaths(self._only_theirs, {*paths, *everyones})
        self._hashes = {file_hash(path) for path in self._only_theirs}

    def holding(self, path: Path) -> Holding | None:
        people = self._contents.get(path) or People("gaze file" if path in self.listed else "file")
        names, kind, note = people.names | self.listed.get(path, set()), people.kind, ""
        theirs = set(filter(self._is_them, names)) | self._other_names(path, people)
        if kind == "manifest" and theirs:
            rows = (lines for (name, _), lines in people.files.items() if name in theirs)
            note = "lines " + ", ".join(str(n) for n in sorted(n for ns in rows for n in ns))
        elif path.parent.name == FOLDER and kind in ("model", "reader profile"):
            kind, note = f"{kind} copy", "recordings that used it need it to be replayed"
        if not theirs:
            if path in self.listed:
                note = "a manifest gives it as theirs"
            elif any(map(self._is_them, people.aliases)):
                note = "has a seat of this name"
            elif self._bids_folders.intersection(path.parents):
                kind, note = "gaze file", "in their folder of a BIDS dataset"
            elif kind != "manifest" and (
                alike := {file for _, file in people.files if self._their_paths.resembles(file)}
            ):
                note = f"may be theirs, if {min(alike)} means a file of theirs"
            elif self._mentions(path):
                kind, note = "file", "their name is in its path or text"
            else:
                return None
        return Holding(path, kind, sorted(names - theirs), note)

    def similar_names(self) -> list[str]:
        """Such as "P-07" or "p7" for "p07"; if their own is nowhere, also the nearest ones."""

        def bare(name: str) -> str:
            letters = re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", plain_name(name)))
            return re.sub(r"(?<!\d)0+(?=\d)", "", letters)

        names = {name for people in self._contents.values() for name in people.names}
        others = sorted(name for name in names if not self._is_them(name))
        if len(others) < len(names):
            return [name for name in others if bare(name) == bare(self._name)]
        by_form = {bare(name): name for name in others}
        return [by_form[form] for form in difflib.get_close_matches(bare(self._name), by_form)]

    def _is_them(self, name: str) -> bool:
        return plain_name(name) in self._spellings

    def _is_only_theirs(self, path: Path) -> bool:
        """Of one person by its own contents, and by the manifests that list it."""
        own = self._contents[path].names if path in self._contents else set()
        listed = self.listed.get(path, set())
        return len(own) < 2 and all(map(self._is_them, listed or own or {""}))

    def _other_names(self, path: Path, people: People) -> set[str]:
        if people.kind == "model" and self._hashes:
            return {
                person
                for each in Model.read(path).contents.references.values()
                for person, hashed in zip(each.people, each.file_hashes, strict=True)
                if hashed in self._hashes
            }
        if path in self._only_theirs:
            return people.names
        if people.kind == "manifest":
            return {n for n, file in people.files if _beside(path, file) in self._only_theirs}
        return {name for name, file in people.files if self._their_paths.names(file)}

    def _mentions(self, path: Path) -> bool:
        # Two folders, as in a BIDS dataset's sub-NAME/beh/FILE.
        if self._word.search(plain_name("/".join(path.parts[-3:]))):
            return True
        if (suffix := path.suffix.lower()) not in (".html", ".json"):
            return False
        for text in map(bytes.decode, TextFile(path).blocks()):
            if suffix == ".json":  # only as a whole string, since a code may be a number
                if f'"{self._name}"' in plain_name(text):
                    return True
            elif self._word.search(plain_name(html.unescape(re.sub(r"<[^<>]*>", " ", text)))):
                return True
        return False
