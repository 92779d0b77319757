"""From a table of the session file to a checked object, and back."""

import math
import re
import sys
import typing
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from gazewire.stream.errors import GazewireError, suggest
from gazewire.stream.node import Node
from gazewire.stream.part import Asset, Part

T = TypeVar("T")
Locate = Callable[[str], Path]
_TYPE_WORDS = {
    "`str`": "text in quotes",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "a table",
}


def convert(table: Mapping[str, Any], into: type[T], place: str, locate: Locate) -> T:
    """`place` begins any message, and `locate` turns a file's name into its path."""

    def load(kind: type, value: Any) -> Any:
        if isinstance(value, kind):
            return value
        if not isinstance(value, str):
            raise TypeError("Expected a file's name in quotes")
        if not issubclass(kind, Asset):
            return locate(value)
        path = locate(value)
        asset = kind.read(path)
        asset.path = path
        return asset

    try:
        given = dict(table)
        for field in msgspec.structs.fields(typing.cast(Any, into)):
            # msgspec would take an asset that is also a Struct for a table.
            kinds = (k for k in (field.type, *typing.get_args(field.type)) if isinstance(k, type))
            kind = next((k for k in kinds if issubclass(k, Asset)), None)
            key = field.encode_name
            if kind and isinstance(given.get(key), str):
                given[key] = load(kind, given[key])
            elif isinstance(field.default, Path):
                given.setdefault(key, str(field.default))
            elif typing.get_origin(field.type) is dict and isinstance(given.get(key), dict):
                entry_type = typing.get_args(field.type)[1]
                if isinstance(entry_type, msgspec.StructMeta):  # msgspec would not name the entry
                    given[key] = {
                        name: convert(
                            entry, typing.cast(Any, entry_type), f"`{key}.{name}`", locate
                        )
                        if isinstance(entry, dict)
                        else entry
                        for name, entry in given[key].items()
                    }
        return msgspec.convert(given, into, dec_hook=load)
    except msgspec.ValidationError as error:
        raise GazewireError(f"{place}: {_explain(str(error), into)}") from error
    except GazewireError as error:
        raise GazewireError(f"{place}: {error}") from error


def resolved_settings(part: Part, name_asset: Callable[[Path], Path]) -> dict[str, Any]:
    """Every setting, defaults included, as plain data."""

    def plain(value: Any) -> Any:
        if isinstance(value, Asset):
            assert value.path is not None
            return str(name_asset(value.path))
        if isinstance(value, dict):
            return {key: plain(entry) for key, entry in value.items()}
        if isinstance(value, list | tuple):
            return [plain(entry) for entry in value]
        if isinstance(value, float) and math.isinf(value):
            return math.copysign(sys.float_info.max, value)  # JSON has no infinity
        return msgspec.to_builtins(value, enc_hook=str)

    fields = msgspec.structs.fields(part)
    return {field.encode_name: plain(getattr(part, field.name)) for field in fields}


def _explain(message: str, root: type) -> str:
    message, _, location = message.partition(" - at `$")
    location = location.rstrip("`").lstrip(".")
    where = f"`{location}`: " if location else ""
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", message, re.DOTALL):
        keys = [field.encode_name for field in getattr(_type_at(root, location), "fields", ())]
        if not location and issubclass(root, Part):
            default = vars(root).get(unknown[1])
            if isinstance(default, int | float | str) and not hasattr(Node, unknown[1]):
                return (
                    f"{unknown[1]!r} is a setting only with a type; in {root.__name__}, write "
                    f"`{unknown[1]}: {type(default).__name__} = {default!r}`"
                )
            keys += ["kind", "inputs", "process"]
        return f"{where}no key {unknown[1]!r}. {suggest(unknown[1], keys)}"
    if missing := re.fullmatch(r"Object missing required field `(.*)`", message):
        return f"{where}needs the key {missing[1]!r}"
    if wrong := re.fullmatch(r"Invalid enum value '?(.*?)'?", message):
        values = map(str, getattr(_type_at(root, location), "values", ()))
        return f"{where}cannot be {wrong[1]!r}. {suggest(wrong[1], values)}"
    message = message.replace(" | null", "")
    for name, words in _TYPE_WORDS.items():
        message = message.replace(name, words)
    return where + message[0].lower() + message[1:]


def _type_at(root: type, location: str) -> Any:
    """What msgspec knows of the type at a location such as `areas[...].rect`."""

    def bare(info: Any) -> Any:
        while inner := getattr(info, "types", None) or getattr(info, "type", None):
            info = inner[0] if isinstance(inner, tuple) else inner
        return info

    info = bare(msgspec.inspect.type_info(root))
    for step in re.findall(r"\[[^]]*]|[^.[]+", location):
        fields = {field.encode_name: field.type for field in getattr(info, "fields", ())}
        inside = getattr(info, "value_type", None) or getattr(info, "item_type", None)
        info = bare(fields.get(step, inside))
    return info
