"""Whose data a file holds, told from its contents."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from gazewire.files.stored import is_stored, stored_people
from gazewire.files.table import read_blocks
from gazewire.files.table_header import SPACES, Header, possible_headers
from gazewire.files.table_text import TextFile
from gazewire.replay.formats import eyelink, jspsych, read_gaze_file
from gazewire.replay.formats.parts import PERSON
from gazewire.replay.recording import Recording, is_recording
from gazewire.replay.xdf import is_xdf
from gazewire.stream.events import Accuracy, Joined, Notice, Start
from gazewire.study.manifest import REQUIRED

TEXTS = (".csv", ".tsv", ".txt", ".asc", ".json", ".gz")
_PERSON = ("source name", *PERSON)
# The first gaze may follow a long calibration. Other JSON, such as a package's, may name WebGazer.
_WEBGAZER = re.compile(r'webgazer_data|"trial_type": ?"webgazer')
_ASC_PERSON = re.compile(
    rb"(?im)^MSG[ \t][-\d., \t]+"
    rb"(?:participant|!V TRIAL_VAR (?:participant|subject)(?:_id|_nr)?) (.+)"
)


@dataclass
class People:
    kind: str
    names: set[str] = field(default_factory=set)
    aliases: set[str] = field(default_factory=set)  # seats and labels of people who have a name
    files: dict[tuple[str, str], list[int]] = field(default_factory=dict)
    """The (person, file) pairs that it names, with their lines if it is a manifest."""
    folders: dict[str, str] = field(default_factory=dict)  # of a BIDS dataset, by person


def people_in(path: Path) -> People | None:
    """None for a file that names nobody in a way that gazewire knows."""
    if is_stored(path):
        kind, names = stored_people(path)
        return People(kind, set(names))
    if is_xdf(path):
        return _of_recording(Recording(path)) if is_recording(path) else _of_gaze_file(path)
    if path.suffix.lower() not in TEXTS:
        return None
    text = TextFile(path)
    if jspsych.is_json(text):
        return _of_gaze_file(path) if _WEBGAZER.search(text.head) else None
    if eyelink.is_asc(text):
        named = (name for block in text.blocks() for name in _ASC_PERSON.findall(block))
        return People("gaze file", {name.decode().strip() for name in named})
    for header in possible_headers(text):
        if len(header.names) < 2 or header.separator == SPACES:
            continue
        if header.keys[0] == "participant:":  # above the table of Tobii Studio 2
            return People("gaze file", {header.names[1]} - {""})
        if header.find("viewer", *_PERSON):
            return _of_table(text, header)
    return None


def _of_recording(recording: Recording) -> People:
    people, seats = People("recording"), set()
    sitters: dict[str, set[str]] = defaultdict(set)  # by seat, where "" is every seat
    for _, items in recording.read(recording.plan.named("source")):
        for item in items:
            if isinstance(item, Joined):
                seats.add(item.viewer)
            elif isinstance(item, Start) and not item.automatic:
                sitters[item.viewer].add(item.participant)
            elif isinstance(item, Accuracy):
                people.names.add(item.values.get("participant", ""))
            elif isinstance(item, Notice) and item.level == "info":
                # Gaze is recorded from this marker on, even if no trial follows.
                sitters[item.viewer].update(re.findall(r"(?s)^participant (.+)", item.text))
    for seat in seats:
        names = sitters[seat] | sitters[""]
        people.names |= {name or seat for name in names or {""}}
    for name, node in recording.plan.nodes.items():
        if node.kind == "file":
            people.files[name, str(node.settings.get("path", ""))] = []
    people.names.discard("")
    people.aliases = seats - people.names
    return people


def _of_gaze_file(path: Path) -> People:
    people = People("gaze file")
    for track in read_gaze_file(path).tracks:
        names = {trial.participant for trial in track.trials} or {""}
        people.names |= {name or track.participant or track.viewer for name in names}
    return people


def _of_table(text: TextFile, header: Header) -> People:
    is_manifest = all(name in header for name in REQUIRED) and "participant" not in header
    people = People("manifest" if is_manifest else "table")
    person = header.find(*_PERSON)
    label = "participant_id" if "source_name" in header else None  # in our BIDS datasets
    columns = [name for name in (person, "viewer", "file", label) if name and name in header]
    for table in read_blocks(text, header, columns, warnings=[]):
        for cells, rows in table.groups(columns).items():
            row = dict(zip(columns, cells, strict=True))
            name = row.get(person or "") or row.get("viewer", "")
            people.names.add(name)
            people.aliases.add(row.get("viewer", ""))
            if label and label in row:
                people.folders[name] = row[label]
            lines = people.files.setdefault((name, row.get("file", "")), [])
            lines += rows.lines().tolist() if is_manifest else []
    people.names.discard("")
    people.aliases -= people.names
    return people
