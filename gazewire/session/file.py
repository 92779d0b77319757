"""Reads a session file, without yet loading its nodes or their files."""

import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from gazewire.files.table_text import TextFile
from gazewire.session.kinds import find_kind
from gazewire.session.settings import Locate, convert
from gazewire.stream.errors import GazewireError
from gazewire.stream.part import Part
from gazewire.stream.stage import DEFAULT_FPS, Fps, Screen, Stage, Stimulus

MOST_BYTES = 2**20
MOST_NODES = 256
RECORDINGS = "recordings"
_AT_HOME = re.compile(r"~($|.*[/\\])")  # Windows would take ~draft.txt for a user's home
_NAME = re.compile(r"[^/\\*?\x00-\x1f]{1,64}")


class _File(msgspec.Struct, forbid_unknown_fields=True):
    screen: Screen
    nodes: dict[str, dict[str, Any]] = {}
    name: str | None = None
    record: str | bool = True
    network: Literal["local", "lab"] = "local"
    stimuli: dict[str, dict[str, Any]] = {}


class _Wiring(msgspec.Struct):
    kind: str
    inputs: list[str] | None = None
    process: str | None = None


class _ClockDefaults(msgspec.Struct):
    fps: Fps = DEFAULT_FPS
    stimulus: str | None = None


@dataclass
class NodeSpec:
    """A `[nodes.NAME]` table."""

    kind: str
    settings: dict[str, Any]
    place: str  # for messages
    folder: Path | None  # in which a user's own module may be
    locate: Locate
    inputs: list[str] | None = None
    process: str | None = None

    def find_class(self) -> type[Part]:
        try:
            return find_kind(self.kind, self.folder)
        except GazewireError as error:
            raise GazewireError(f"{self.place}: {error}") from error

    def build(self, **overrides: Any) -> Part:
        return convert(self.settings | overrides, self.find_class(), self.place, self.locate)


@dataclass
class Session:
    path: Path
    name: str
    record: Path | None  # the folder for recordings
    network: Literal["local", "lab"]
    stage: Stage
    nodes: dict[str, NodeSpec]

    @property
    def folder(self) -> Path:
        return self.path.resolve().parent

    def add(self, name: str, kind: str, **settings: Any) -> None:
        """Add a node that the session needs and the file does not have."""
        if name in self.nodes:
            raise GazewireError(
                f"{self.nodes[name].place}: the session needs this name for a {kind} node; "
                "choose another"
            )
        place = f"{self.path}: [nodes.{name}]"
        self.nodes[name] = NodeSpec(kind, settings, place, self.folder, relative_to(self.folder))


def relative_to(folder: Path) -> Locate:
    def locate(name: str) -> Path:
        if "\0" in name:
            raise GazewireError(f"{name!r} cannot be a file's name")
        if _AT_HOME.match(name):
            name = os.path.expanduser(name)  # noqa: PTH111 (Path's raises at an unknown user)
        return Path(os.path.normpath(folder / name))

    return locate


def load_session(path: str | os.PathLike[str]) -> Session:
    """Read a session file. Paths in it are relative to the file."""
    path = Path(path)
    folder = path.resolve().parent
    locate = relative_to(folder)
    file = convert(_read_toml(path), _File, str(path), locate)
    if len(file.nodes) > MOST_NODES:
        raise GazewireError(f"{path}: has {len(file.nodes)} nodes; the limit is {MOST_NODES}")
    name = path.stem if file.name is None else file.name
    _check_name(name, f"{path}: `name`")
    nodes = {}
    clock = _ClockDefaults()
    for node, table in file.nodes.items():
        place = f"{path}: [nodes.{node}]"
        _check_name(node, place)
        wiring = convert(table, _Wiring, place, locate)
        settings = {
            key: value for key, value in table.items() if key not in _Wiring.__struct_fields__
        }
        nodes[node] = NodeSpec(
            wiring.kind, settings, place, folder, locate, wiring.inputs, wiring.process
        )
        if wiring.kind == "clock":
            clock = convert(table, _ClockDefaults, place, locate)
    stimuli = {
        stimulus: convert(table, Stimulus, f"{path}: [stimuli.{stimulus}]", locate)
        for stimulus, table in file.stimuli.items()
    }
    record = RECORDINGS if file.record is True else file.record
    return Session(
        path,
        name,
        None if record is False else locate(record),
        file.network,
        Stage(file.screen, stimuli, clock.fps, clock.stimulus),
        nodes,
    )


def _read_toml(path: Path) -> dict[str, Any]:
    if path.suffix.lower() == ".xdf":
        raise GazewireError(
            f"{path}: is a recording, not a session file; `gazewire replay` runs it again"
        )
    text = TextFile(path).read(MOST_BYTES, "1 MiB for a session file").decode()
    try:
        return tomllib.loads(text)
    except RecursionError as error:
        raise GazewireError(f"{path}: is nested too deeply") from error
    except ValueError as error:  # a number of thousands of digits is no TOMLDecodeError
        raise GazewireError(f"{path}: is not valid TOML: {_explain(str(error), text)}") from error


def _explain(message: str, text: str) -> str:
    """Adds the line that tomllib's message points at, and the likely slip."""
    number = re.search(r"at line (\d+)", message)
    line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
    if number:
        shown = "".join(c if c.isprintable() else "?" for c in line.replace("\t", " ").strip())
        message += f": `{shown[:80]}`"
    if re.search("[‘’‚“”„«»]", line.partition("#")[0]):
        return f'{message}; use straight quotes, as in "text"'
    if "hex" in message or "\\" in message:
        return f"{message}; write a Windows path with / or in 'single quotes'"
    if re.fullmatch(r"[^=]+=\s*[^\W\d][^\"']*", line.partition("#")[0]):
        return f"{message}; text needs quotes, and true and false are in lower case"
    return message


def _check_name(name: str, place: str) -> None:
    if not _NAME.fullmatch(name):
        raise GazewireError(f"{place}: a name has 1 to 64 characters, and none of / \\ * ?")
