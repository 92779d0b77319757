"""The `kind` of a node, and the class that it stands for."""

import importlib
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import TypeGuard

import msgspec

from gazewire.stream.errors import GazewireError, suggest
from gazewire.stream.node import Node
from gazewire.stream.part import Asset, Part
from gazewire.stream.world import Sink, Source

# Named, not imported, so that a process loads only the libraries of its own nodes.
BUILT_IN = {
    "file": "gazewire.session.file_source:FileSource",
    "lsl": "gazewire.nodes.sources.lsl:LslSource",
    "mouse": "gazewire.nodes.sources.mouse:MouseSource",
    "simulated": "gazewire.nodes.sources.simulated:SimulatedSource",
    "tobii": "gazewire.nodes.sources.tobii.source:TobiiSource",
    "webcam": "gazewire.nodes.sources.webcam.source:WebcamSource",
    "clock": "gazewire.nodes.clock.source:Clock",
    "areas": "gazewire.nodes.areas:Areas",
    "attention": "gazewire.nodes.attention.node:Attention",
    "fixations": "gazewire.nodes.fixations.node:Fixations",
    "quality": "gazewire.nodes.quality:Quality",
    "similarity": "gazewire.nodes.similarity.node:Similarity",
    "summary": "gazewire.nodes.summary.node:Summary",
    "sync": "gazewire.nodes.sync:Sync",
    "csv": "gazewire.sinks.csv:CsvSink",
    "dashboard": "gazewire.sinks.dashboard.sink:Dashboard",
    "mqtt": "gazewire.sinks.mqtt:MqttSink",
    "recorder": "gazewire.sinks.recorder:Recorder",
    "terminal": "gazewire.sinks.terminal:Terminal",
}


def find_kind(kind: str, folder: Path | None) -> type[Part]:
    """A built-in kind, or `module:Class`, looked for in its session file's `folder` first."""
    module, _, name = BUILT_IN.get(kind, kind).partition(":")
    if not name:
        raise GazewireError(f"no kind {kind!r}. {suggest(kind, BUILT_IN)}")
    loaded = importlib.import_module(module) if kind in BUILT_IN else _users_module(module, folder)
    if not hasattr(loaded, name):
        classes = [key for key, value in vars(loaded).items() if _is_kind(value)]
        where = getattr(loaded, "__file__", None) or module
        raise GazewireError(f"{where} has no class {name!r}. {suggest(name, classes)}".rstrip())
    if not _is_kind(found := getattr(loaded, name)):
        raise GazewireError(f"{kind} is not a subclass of gazewire.Node")
    if kind not in BUILT_IN:
        _check_settings(found)
    return found


def _check_settings(part: type[Part]) -> None:
    """State that was annotated in the class body has become a setting."""
    advice = "an annotated attribute is a setting; assign state in `begin` or `start`"
    try:
        info = msgspec.inspect.type_info(part)
    except (TypeError, NameError) as error:
        raise GazewireError(f"{part.__name__}: {error}; {advice}") from error
    for field in getattr(info, "fields", ()):
        custom = isinstance(field.type, msgspec.inspect.CustomType)
        if custom and not (issubclass(field.type.cls, Asset) or isinstance(Path(), field.type.cls)):
            raise GazewireError(
                f"{part.__name__}: a session file cannot hold `{field.name}`'s type; {advice}"
            )


def _is_kind(value: object) -> TypeGuard[type[Part]]:
    bases = (Node, Source, Sink)
    return isinstance(value, type) and issubclass(value, bases) and value not in bases


def _users_module(module: str, folder: Path | None) -> ModuleType:
    if folder is not None and str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        return importlib.import_module(module)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            if module.endswith(".py"):
                raise GazewireError(f"`kind`: write {module[:-3]}, without .py") from error
            if folder is None:
                raise GazewireError(f"no module {module!r} is installed") from error
            file = f"{module.replace('.', '/')}.py"
            raise GazewireError(
                f"no module {module!r}; put {file} beside the session file, in {folder}, or "
                "install its package"
            ) from error
        lines = [
            f" ({Path(frame.f_code.co_filename).name}, line {line})"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__") == module
        ]
        cause = error if isinstance(error, GazewireError) else f"{type(error).__name__}: {error}"
        raise GazewireError(f"cannot load {module}: {cause}{''.join(lines[-1:])}") from error
